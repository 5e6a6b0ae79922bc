"""Exact interventional SHAP values of any of a fit's quantities."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError
from pybartcausal.engine.simd import WORD
from pybartcausal.explain.product_shapley import ProductShapley, product_shapleys
from pybartcausal.explain.row_sets import RowSet
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import as_text
from pybartcausal.predictors.expansion import MEAN_PIECES, ProductExpansion, Rows, has_link, nested
from pybartcausal.predictors.surface import Surface
from pybartcausal.printing import printable

BLOCK_CELLS = 4_000_000
"""Draws × inputs × rows computed at once."""
MOST_WORDS = 32


class MixedScales(ValueError):
    """A quantity such as the X-learner's effect under a link, which has no Shapley values."""


class Shap:
    """How far each input moves each row's value from `base`, the mean over the background.

    The values are exact Shapley values of the interventional game: inputs outside a coalition are
    taken together from a background row. `base` plus a row of `to_frame()` is that row's posterior
    mean, on the probit or log scale if `latent`. Nothing is computed until asked for.
    """

    def __init__(
        self,
        fit: Any,
        newdata: Any = None,
        of: str | None = None,
        *,
        background: Any = None,
        by_wave: bool = False,
        **given: Any,
    ) -> None:
        self.fit, self.of = fit, of or fit._main_quantity
        self.index, self._row_sets = fit._row_sets(self.of, newdata, **given)
        self._background = fit._row_sets(self.of, background)[1]
        for wave in self._row_sets:
            if wave not in self._background or not self._background[wave].weights.any():
                raise DataError(f"The background has no rows with the {self.of} to be explained.")
        surfaces = [row_set.surfaces[0] for row_set in self._row_sets.values()]
        self.latent = any(map(has_link, surfaces))
        if self.latent and any(_mixes_scales(one) for outer in surfaces for one in nested(outer)):
            raise MixedScales(
                f"This fit's {self.of} adds means to trees, so it is a sum of parts on no "
                "scale. Explain of='control', or fit bart_ite or bcf."
            )
        used = dict.fromkeys(name for surface in surfaces for name in surface.inputs)
        self._players = fit._players(used, by_wave)
        self.inputs = pd.Index(self._players.names, name="input")

    def take(self, positions: NDArray) -> "Shap":
        """The explanation of the rows at these increasing positions alone."""
        part = object.__new__(type(self))
        vars(part).update({k: v for k, v in vars(self).items() if k not in ("_means", "data")})
        part.index, part._row_sets = self.index[positions], {}
        for wave, row_set in self._row_sets.items():
            if len(own := np.flatnonzero(np.isin(row_set.items, positions))):
                items = np.searchsorted(positions, row_set.items[own])
                tables = [table.take(own) for table in row_set.tables]
                part._row_sets[wave] = RowSet(items, row_set.weights[own], row_set.surfaces, tables)
        return part

    def _products(self, wave: int, mean: bool) -> list[list[ProductShapley]]:
        """For each plausible value."""
        background, out = self._background[wave], []
        weights = background.weights / background.weights.sum()
        draws = self.fit.chains.total // len(background.surfaces)
        for member, surface in enumerate(background.surfaces):
            tables = background.tables[member], self._row_sets[wave].tables[member]
            products = ProductExpansion(tables, draws, self._players.number).products(surface)
            rows, each = Rows(tables[0]), (one.mean() if mean else one for one in products)
            out.append(
                [
                    game
                    for one in each
                    for game in product_shapleys(one, self._players, rows, weights)
                ]
            )
        return out

    def _blocks(self, mean: bool) -> Iterator[tuple[NDArray, NDArray, NDArray]]:
        """Rows' positions, their base (draws) and their values (draws × inputs × rows)."""
        chains, inputs = self.fit.chains, len(self.inputs)
        sets = max((len(own.surfaces) for own in self._row_sets.values()), default=1)
        draws = 1 if mean else chains.total // sets
        words = BLOCK_CELLS // (max(draws * sets, MEAN_PIECES) * (inputs + 1) * WORD)
        size = WORD * min(max(words, 1), MOST_WORDS)
        for wave, row_set in reversed(self._row_sets.items()):  # the last is first to meet a limit
            members = self._products(wave, mean)
            base = np.concatenate([sum((g.base for g in own), np.zeros(draws)) for own in members])
            for start in range(0, len(row_set.items), size):
                items = row_set.items[start : start + size]
                shape = (sets, draws, inputs, len(items))
                out = np.zeros(shape, np.float64 if mean else np.float32)
                for own, table, values in zip(members, row_set.tables, out, strict=True):
                    rows = Rows(table.take(slice(start, start + size)))
                    for game in own:
                        game.add_to(values, rows)
                yield items, base, out.reshape(-1, inputs, len(items))

    @cached_property
    def _means(self) -> tuple[NDArray, NDArray]:
        bases = np.full(len(self.index), np.nan)
        values = np.full((len(self.index), len(self.inputs)), np.nan)
        for items, base, block in self._blocks(mean=True):
            bases[items], values[items] = base.mean(), block.mean(axis=0).T
        return bases, values

    def to_frame(self) -> pd.DataFrame:
        """The posterior mean of each value (rows × inputs)."""
        return pd.DataFrame(self._means[1], self.index, self.inputs, copy=True)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return self.to_frame().to_numpy(dtype)

    @property
    def base(self) -> pd.Series:
        """For each row, the background's mean value. In a panel it is that of the row's wave."""
        return pd.Series(self._means[0], self.index, name="base", copy=True)

    @property
    def posterior(self) -> Posterior:
        """The posterior of every value, with an item for each row and input."""
        rows = self.index.to_flat_index()
        index = pd.MultiIndex.from_product([rows, self.inputs], names=[rows.name, "input"])
        return Posterior(self._cells, index, self.fit.chains, f"SHAP of {self.of}")

    def _cells(self) -> Iterator[tuple[NDArray, NDArray]]:
        inputs, left = np.arange(len(self.inputs))[:, None], np.ones(len(self.index), bool)
        for items, _, block in self._blocks(mean=False):
            left[items] = False
            yield (items * len(inputs) + inputs).ravel(), block.reshape(len(block), -1)
        for item in np.flatnonzero(left):  # in a wave that is not estimable
            blank = np.full((self.fit.chains.total, len(inputs)), np.nan)
            yield item * len(inputs) + inputs.ravel(), blank

    def intervals(self, level: float = 0.95) -> pd.DataFrame:
        """The `estimate`, `sd`, `lower` and `upper` of each value, by row and input."""
        return self.posterior.to_frame(level)

    def importance(self, level: float | None = 0.95) -> pd.DataFrame:
        """Each input's mean absolute value over the rows, largest first.

        `of_mean` is that of `to_frame()`. The other columns describe it draw by draw, where the
        posterior's spread adds to it; `level=None` leaves them out, which is much quicker.
        """
        table = self.to_frame().abs().mean().to_frame("of_mean")
        if level is not None:
            sums = np.zeros((self.fit.chains.total, len(self.inputs)))
            for _, _, block in self._blocks(mean=False):
                sums += np.abs(block, out=block).sum(axis=2)
            draws = sums / (self.base.count() or np.nan)
            posterior = Posterior.of(draws, self.inputs, self.fit.chains, "")
            table = table.join(posterior.to_frame(level))
        return table.sort_values("of_mean", ascending=False, kind="stable")

    @cached_property
    def data(self) -> pd.DataFrame:
        """The inputs' own values, where they were read. In a panel, the latest value seen."""
        parts = [self._values(row_set) for row_set in self._row_sets.values()]
        whole = pd.concat(parts) if parts else pd.DataFrame()
        return whole.reindex(range(len(self.index)), columns=self.inputs).set_axis(self.index)

    def _values(self, row_set: RowSet) -> pd.DataFrame:
        table, names = row_set.tables[0], self._players.names
        order = self.fit._in_time_order(table.names)
        numbers = {name: self._players.number(name) for name in order}
        latest = {names[number]: name for name, number in numbers.items() if number < len(names)}
        frame = table.select(latest.values()).to_frame()
        return frame.set_axis(list(latest), axis=1).set_axis(row_set.items)

    def to_explanation(self) -> Any:
        """The posterior means as a `shap.Explanation`, for that package's plots."""
        import shap

        data = self.data
        codes = data.select_dtypes("category").apply(lambda c: c.cat.codes.where(c.notna()))
        return shap.Explanation(
            values=self.to_frame().to_numpy(),
            base_values=self.base.to_numpy(),
            data=data.assign(**codes).to_numpy(float),
            display_data=data.to_numpy(object),
            feature_names=self.inputs.tolist(),
        )

    def __repr__(self) -> str:
        scale = f" on the {self.fit.family.link} scale" if self.latent else ""
        head = (
            f"SHAP values of the {self.of}{scale}: {len(self.index):,} rows × {len(self.inputs):,}"
        )
        table = as_text(self.importance(None).head(10).set_axis(["Mean |SHAP|"], axis=1))
        more = "See .to_frame(), .base, .intervals() and .importance()"
        return printable(f"{head} inputs\n{table}\n{more}")


def _mixes_scales(surface: Surface) -> bool:
    linked = {isinstance(a.source, Surface) and has_link(a.source) for a in surface.addends}
    mixed = surface.link == "identity" and len(linked) > 1
    return mixed or surface.link in ("bounded", "non-negative")
