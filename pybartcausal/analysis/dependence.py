"""How a fit's quantity moves with one input or two: on average, and row by row."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.arguments import whole_number
from pybartcausal.design import Column, DataError, Table
from pybartcausal.design.columns.labels import label_of, match_labels
from pybartcausal.design.errors import listing, suggestion
from pybartcausal.explain.dependence import Dependence
from pybartcausal.fits.base import Fit
from pybartcausal.plots import explanation
from pybartcausal.plots.labels import quantity, tree_fit
from pybartcausal.posterior.draws import Posterior

QUANTILES = (0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
MAX_POINTS = 10_000


class _Rows:
    """A quantity at the rows to be averaged over, ready for any input to be moved."""

    def __init__(self, fit: Fit, of: str | None, newdata: Any, given: dict[str, Any]) -> None:
        self.fit = fit = tree_fit(fit)
        self.of = of or fit._main_quantity
        self.index, waves = fit._row_sets(self.of, newdata, **given)
        self.row_sets = list(waves.values())
        mass = sum(row_set.weights.sum() for row_set in self.row_sets)
        if not mass:
            raise DataError(f"No rows have an estimable {self.of}.")
        draws = fit.chains.total // len(self.row_sets[0].surfaces)
        self.parts = [
            [
                Dependence(surface, table, row_set.weights / mass, draws)
                for surface, table in zip(row_set.surfaces, row_set.tables, strict=True)
            ]
            for row_set in self.row_sets
        ]
        self.columns = {c.name: c for row_set in self.row_sets for c in row_set.tables[0].columns}
        self.derived = fit._indicators
        self.indicators = self.derived.keys() - getattr(fit, "variables", ())
        """Whether an outcome was seen, and whether a unit had come in."""

    def inputs(self, variable: str) -> list[str]:
        """The inputs that move with a variable: in a panel, those of every wave."""
        own = (name for name in self.columns if name not in self.indicators)
        names = [n for n in own if variable in (self.derived.get(n, n), self.fit._variable_of(n))]
        if not names:
            known = dict.fromkeys(self.fit._variable_of(name) for name in self.columns)
            raise DataError(
                f"The {self.of} has no input {variable!r}, only {listing(known)}."
                f"{suggestion(str(variable), known)}"
            )
        return names

    def axis(self, variable: str, grid: Any, quantiles: Sequence[float]) -> pd.Series:
        """A variable's points, as the numbers or codes that the model takes, under their labels."""
        names = self.inputs(variable)
        levels = self.columns[names[0]].levels
        tables = [row_set.tables[0] for row_set in self.row_sets]
        seen = np.concatenate([table[name] for table in tables for name in names if name in table])
        points = np.unique(seen := seen[~np.isnan(seen)])
        if grid is not None:
            points = _given_points(variable, grid, levels)
        elif levels is None and len(points) > len(quantiles):
            points = np.unique(np.quantile(seen, quantiles))
        if not len(points):
            raise DataError(f"There are no values of {variable!r} to move it over.")
        labels = points if levels is None else [levels[int(code)] for code in points]
        return pd.Series(points, pd.Index(labels, name=variable), float)

    def grid(self, axes: list[pd.Series]) -> tuple[Table, pd.Index]:
        """Every combination of the axes' points."""
        if np.prod([len(axis) for axis in axes]) > MAX_POINTS:
            raise ValueError(f"The grid has over {MAX_POINTS:,} points, which is the limit.")
        crossed = np.meshgrid(*axes, indexing="ij")
        names = [self.inputs(str(axis.index.name)) for axis in axes]
        values = [points.ravel() for points, own in zip(crossed, names, strict=True) for _ in own]
        table = Table(tuple(Column(name) for own in names for name in own), np.array(values))
        for name in sorted(self.indicators & self.columns.keys()):
            if (
                self.derived[name] in table
                and self.fit._variable_of(name) == self.fit.recipe.outcome.name
            ):
                table = table.with_values(name, 1.0)
        labels = [axis.index for axis in axes]
        return table, labels[0] if len(axes) == 1 else pd.MultiIndex.from_product(labels)

    def average(self, axes: list[pd.Series]) -> Posterior:
        grid, index = self.grid(axes)
        draws = sum(np.concatenate([part.total(grid) for part in parts]) for parts in self.parts)
        return Posterior.of(np.asarray(draws), index, self.fit.chains, f"the mean {self.of}")


def _given_points(variable: str, grid: Any, levels: tuple[str, ...] | None) -> NDArray:
    values = pd.Series(np.atleast_1d(np.asarray(grid, object)))
    if levels is None:
        points = pd.to_numeric(values, errors="coerce").to_numpy(float)
        bad, kind = ~np.isfinite(points), "a finite number"
    else:
        points = match_labels(tuple(map(label_of, values)), levels)
        bad, kind = points < 0, f"one of {listing(levels)}"
    if bad.any():
        raise DataError(
            f"The grid of {variable!r} has {listing(values[bad])}, which is not {kind}."
        )
    return points


def partial_dependence(
    fit: Fit,
    variables: str | tuple[str, str] | list[str | tuple[str, str]] | None = None,
    of: str | None = None,
    *,
    grid: Any = None,
    quantiles: Sequence[float] = QUANTILES,
    newdata: Any = None,
    level: float = 0.95,
    **given: Any,
) -> Result:
    """The mean of a quantity over the rows, with an input set to each value of a grid.

    Args:
        fit: Any fit. Its other inputs, the propensity among them, stay as they are.
        variables: An input's name, a tuple of two to move together, or a list of either. By
            default, each covariate. In a panel `"x"` moves every wave's value, `"x[2]"` one.
        of: By default `"effect"`, or for `bart`, `"outcome"`. `"latent"` is `bart`'s probit scale.
        grid: The values of a single variable, or a dictionary of them by variable.
        quantiles: Where to put the other grids. An input with no more values gets them all.
        newdata: The rows to average over, with `given` as for `predict`. By default, the fit's.
        level: Of the bands.

    The result has `curves`, and by variable its `posteriors`, which hold the draws.
    """
    rows = _Rows(fit, of, newdata, given)
    if variables is None:
        present = {rows.fit._variable_of(name) for name in rows.columns}
        variables = [column.name for column in fit.recipe.columns if column.name in present]
    keys = variables if isinstance(variables, list) else [variables]
    groups = {key: key if isinstance(key, tuple) else (key,) for key in keys}
    names = list(dict.fromkeys(name for group in groups.values() for name in group))
    if not groups or any(
        len({*group}) != len(group) or len(group) > 2 for group in groups.values()
    ):
        raise ValueError("variables must be a name, a tuple of two names, or a list of those.")
    if grid is not None and not isinstance(grid, Mapping):
        if len(names) > 1:
            raise ValueError("With several variables, grid must be a dictionary by variable.")
        grid = {names[0]: grid}
    for name in (grid or {}).keys() - set(names):
        raise ValueError(f"grid names {name!r}, which is not among the variables.")
    axes = {name: rows.axis(name, (grid or {}).get(name), quantiles) for name in names}
    posteriors = {key: rows.average([axes[n] for n in group]) for key, group in groups.items()}
    tables = {" × ".join(groups[key]): own.to_frame(level) for key, own in posteriors.items()}
    what = f"{quantity(fit, rows.of)} (mean)"
    flat = {name: table.set_axis(table.index.to_flat_index()) for name, table in tables.items()}
    curves = (
        pd.concat(flat, names=["variable", "value"])
        if len(keys) > 1
        else next(iter(tables.values()))
    )
    return Result(
        title=f"Partial dependence in {fit.heading}",
        tables={"curves": curves},
        captions={"curves": f"{what}, with {100 * level:g}% intervals"},
        details={"posteriors": posteriors},
        drawings={name: partial(explanation.dependence, t, what) for name, t in tables.items()},
    )


def ice(
    fit: Fit,
    variable: str,
    of: str | None = None,
    *,
    rows: int = 50,
    grid: Any = None,
    quantiles: Sequence[float] = QUANTILES,
    newdata: Any = None,
    level: float = 0.95,
    seed: int = 0,
    **given: Any,
) -> Result:
    """Individual conditional expectations: partial dependence for each of `rows` random rows.

    Other arguments are as for `partial_dependence`. The result has `average` over all rows,
    `curves` (rows × points), and `intervals` and `posterior` by row and point.
    """
    source = _Rows(fit, of, newdata, given)
    axis = source.axis(variable, grid, quantiles)
    points, labels = source.grid([axis])
    items = np.concatenate([row_set.items for row_set in source.row_sets])
    rng = np.random.default_rng(whole_number("seed", seed, 0))
    chosen = np.sort(rng.permutation(items)[: whole_number("rows", rows, 1)])
    names = source.index[chosen].to_flat_index()
    index = pd.MultiIndex.from_product([names, labels])
    posterior = Posterior(partial(_each, source, points, chosen), index, fit.chains, source.of)
    intervals, average = posterior.to_frame(level), source.average([axis]).to_frame(level)
    curves = pd.DataFrame(intervals["estimate"].to_numpy().reshape(len(chosen), -1), names, labels)
    what = quantity(fit, source.of)
    return Result(
        title=f"Individual curves of {len(chosen):,} rows in {fit.heading}",
        tables={"average": average},
        captions={"average": f"{what}: the mean over all rows"},
        details={"curves": curves, "intervals": intervals, "posterior": posterior},
        drawings={"curves": partial(explanation.individual, curves, average, what)},
    )


def _each(source: _Rows, grid: Table, chosen: NDArray) -> Iterator[tuple[NDArray, NDArray]]:
    for row_set, parts in zip(source.row_sets, source.parts, strict=True):
        own = np.flatnonzero(np.isin(row_set.items, chosen))
        first = np.searchsorted(chosen, row_set.items[own]) * grid.rows
        for blocks in zip(*(part.each(grid, part.table.take(own)) for part in parts), strict=True):
            rows, point, _ = blocks[0]
            yield first[rows] + point, np.concatenate([values for _, _, values in blocks])
