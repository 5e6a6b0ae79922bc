"""Trees that dbarts fitted, as one of our own fits."""

import os
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table, as_frame
from pybartcausal.design.columns.table import indicator_names
from pybartcausal.design.formula.syntax import quote
from pybartcausal.families import family_of
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading, unused_name
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.adapters.fits import RBartFit, scalars_of
from r_compat.adapters.imported_trees import Meaning, Nodes, in_batches, tree_part
from r_compat.adapters.packages import interface
from r_compat.adapters.session import Answer, call


def from_dbarts(r_fit: Any, data: Any = None) -> BartFit:
    """Load the trees of a dbarts fit, to predict and explain them with no further need of R.

    Args:
        r_fit: What `dbarts::bart` or `bart2` returned, with its trees kept: an rpy2 object or the
            path of an `.rds` file. A fit by `r_compat.adapters.dbarts` serves too.
        data: The frame that was fitted. With it, the inputs are the formula's terms and a factor
            is one input. Without it, they are the columns of dbarts' own matrix.

    Unlike dbarts' `predict`, the result adds the fit's offset. One that varies is needed for new
    rows too, as `offset=`.
    """
    if isinstance(r_fit, RBartFit):
        export = call("dbarts", "export", model=r_fit.r)
        per_row = {key: r_fit.call.options[key] for key in ("offset", "precision_weights")}
        reading = CrossSectionReading(r_fit.call.formula, r_fit.data, None, False, **per_row)
    else:
        if not isinstance(r_fit, str | os.PathLike | interface().Sexp):
            raise TypeError(f"r_fit must be an R object or a path, not {type(r_fit).__name__}.")
        model = os.fspath(r_fit) if isinstance(r_fit, os.PathLike) else r_fit
        export = call("dbarts", "export", model=model)
        reading = _reading(export, data)
    table = reading.rows()[0]
    meanings = _meanings(export, table)

    chains, draws, trees, burn, thin = map(int, export["counts"])
    nodes = Nodes(export["column"].astype(np.intp) - 1, export["value"], export["count"])
    if not nodes.value.any():
        raise DataError(
            "The fit's trees are empty. R saves them only after `invisible(fit$fit$state)`."
        )
    part = tree_part(nodes, trees, meanings, table.select(reading.recipe.confounders))
    offset = 0.0 if export["offset"] is None else export["offset"]
    outcome = Outcome(export["y"], family_of(export["binary"][0]), offset).scaled(
        True, centred=False
    )
    total = Surface.of(in_batches(part, trees))
    _check(
        outcome.latent(total), table, export["first"].reshape(chains * draws, -1), outcome.spread
    )
    if (name := reading.name_of("offset")) is None:  # then any offset is the same in every row
        outcome = replace(outcome, centre=outcome.centre + np.mean(offset))
    latent = outcome.latent(total, name)
    sampler = Sampler(chains, burn * thin, draws, thin)
    return BartFit(
        title=f"{outcome.family.model_title} from dbarts",
        surfaces={"outcome": outcome.mean(latent), "latent": latent},
        scalars=scalars_of(export, "sigma", "k"),
        forests={"forest": part},
        **reading.fields("bart", sampler, trees=trees, prior=_prior(export), preset="paper"),
    )


def _column_names(export: Answer) -> list[str]:
    """dbarts' names for its columns, or `x1`, `x2`, ... if it has none that tell them apart."""
    names, count = export["names"] or [], export["x"].shape[1]
    distinct = len(set(filter(None, names))) == count
    return names if distinct else [f"x{at}" for at in range(1, count + 1)]


def _reading(export: Answer, data: Any) -> CrossSectionReading:
    names, rows = _column_names(export), len(export["y"])
    frame = pd.DataFrame(export["x"], columns=names) if data is None else as_frame(data)
    if len(frame) != rows:
        raise DataError(
            f"dbarts used {rows:,} rows, and the data have {len(frame):,}. Pass only those that "
            "it used: it drops rows with a missing value."
        )
    terms = names if data is None else export["terms"] or names
    # A term that is no column is an expression such as log(x), which our formulas read too.
    sources = [quote(term) if term in frame else term for term in terms]
    outcome, offset = unused_name("y", list(frame.columns)), export["offset"]
    return CrossSectionReading(
        f"{quote(outcome)} ~ {' + '.join(sources)}",
        frame.assign(**{outcome: export["y"]}),
        None,
        False,
        offset=offset if offset is not None and np.ptp(offset) > 0 else None,
        precision_weights=export["weights"],
    )


def _meanings(export: Answer, table: Table) -> list[Meaning]:
    """What each of dbarts' columns is among our inputs, found by its values and then its name."""
    candidates = [(column, None) for column in table.columns] + [
        (column, level) for column in table.columns for level in range(len(column.levels or ()))
    ]
    meanings = []
    for name, values in zip(_column_names(export), export["x"].T, strict=True):
        named = [(c, level) for c, level in candidates if _is_named(name, c, level)]
        for column, level in named + candidates:
            ours = table[column.name] if level is None else table[column.name] == level
            if np.allclose(ours, values, rtol=1e-9, atol=0):
                meanings.append(Meaning(column.name, level))
                break
        else:
            raise DataError(
                f"Nothing in the data has the values of dbarts' column {name!r}. Pass the rows "
                "that were fitted, in their order, and with its factors as categories."
            )
    return meanings


def _is_named(name: str, column: Any, level: int | None) -> bool:
    """Whether dbarts or our adapter would give a column, or a level's indicator, that name."""
    if level is None:
        return name.strip("`") == column.name
    return name in (f"{column.name}.{column.levels[level]}", indicator_names(column, level)[0])


def _check(trees: Surface, table: Table, expected: NDArray, spread: float) -> None:
    """A sampler whose outcome or offset was replaced has a scale that we cannot know."""
    first = table.take(slice(expected.shape[1]))
    ours = np.hstack([block for _, block in trees.blocks(first, len(expected))])
    if np.abs(ours - expected).max() > 1e-4 * spread:
        raise DataError(
            "The trees do not give dbarts' own predictions. Were its data changed after fitting?"
        )


def _prior(export: Answer) -> BartPrior:
    """The prior, as far as `refit` and `compare` can have it."""
    (base, power), noise, k = export["shape"], export["noise"], export["fixed_k"]
    prior = replace(BartPrior.of("paper"), base=base, power=power)
    if noise is not None:
        prior = replace(prior, noise=NoisePrior(df=noise[0], quantile=noise[1]))
    if k is not None:
        return replace(prior, k=k[0])
    degrees, scale = export["learnt_k"]
    return replace(prior, k_df=2 * degrees - 1, k_scale=scale)
