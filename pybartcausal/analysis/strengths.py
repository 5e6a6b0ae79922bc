"""How strong a confounder each observed covariate would be, had it not been measured.

Additive regressions of the outcome and of the propensity's logit stand in for refits without each
covariate. They miss what a covariate adds only through interactions.
"""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, logit

from pybartcausal.analysis.result import Result
from pybartcausal.design import Column

MOST_COVARIATES = 30
_MOST_ROWS, _ROWS_PER_COVARIATE, _MOST_LEVELS = 20_000, 15, 100


def covariate_strengths(held: Result) -> pd.DataFrame:
    """The strength with the `treatment` and the `outcome` of the covariates that matter most."""
    step = -(-len(held.scores) // _MOST_ROWS)
    fit, rows, scores = held.fit, held.rows[::step], held.scores.iloc[::step]
    table, own = fit._effect_covariates().take(rows), fit.effect_rows[rows]
    root = np.sqrt(scores["weight"].to_numpy() / scores["weight"].mean())
    y, chance = fit.y[own], scores["propensity"].to_numpy()
    targets = np.column_stack([y, logit(chance)]) * root[:, None]
    waves = 1.0 * (scores["wave"].to_numpy()[:, None] == scores["wave"].unique()) * root[:, None]
    blocks = {
        column.name: _basis(column, values) * root[:, None]
        for column, values in zip(table.columns, table.values, strict=True)
    }
    blocks = _strongest(blocks, _residual(waves, targets))
    arms = np.column_stack([waves, np.where(np.isnan(fit.z[own]), chance, fit.z[own]) * root])
    outcome = _unique_parts(blocks, arms, targets[:, 0])
    treatment = _unique_parts(blocks, waves, targets[:, 1])
    noise, spread = np.mean((root * scores["residual"]) ** 2), _spread(chance, root)
    strengths = {}
    for name, block in blocks.items():
        explained = max(np.mean(outcome[name] ** 2) - noise * block.shape[1] / len(y), 0)
        part = treatment[name] / root
        # The mean of a logistic curve over a normal part, by the usual probit approximation.
        without = expit((logit(chance) - part) / np.sqrt(1 + np.pi * part.var() / 8))
        share = 1 - _spread(fit.treatment.bounded(without), root) / spread
        strengths[name] = max(share, 0), explained / (explained + noise)
    frame = pd.DataFrame.from_dict(strengths, "index", float, ["treatment", "outcome"])
    return frame.iloc[np.argsort(-frame.prod(axis=1) - 1e-9 * frame["outcome"])].rename_axis(
        "covariate"
    )


def _spread(chance: NDArray, root: NDArray) -> float:
    return float(np.mean(root**2 / (chance * (1 - chance))))


def _basis(column: Column, values: NDArray) -> NDArray:
    """Rows × terms: a factor's indicators, or a line that bends at the thirds; and the gaps."""
    known = ~np.isnan(values)
    if column.levels is not None:
        common = np.argsort(-np.bincount(values[known].astype(int), minlength=len(column.levels)))
        terms = 1.0 * (values == common[1:_MOST_LEVELS, None])
    else:
        knots = np.unique(np.quantile(values[known] if known.any() else 0, [0, 1 / 3, 2 / 3]))
        terms = np.nan_to_num(np.maximum(values - knots[:, None], 0))
    terms = np.vstack([terms, ~known])
    terms = terms[np.ptp(terms, axis=1) > 0]
    return ((terms - terms.mean(axis=1, keepdims=True)) / terms.std(axis=1, keepdims=True)).T


def _residual(x: NDArray, y: NDArray) -> NDArray:
    return y - x @ np.linalg.lstsq(x.T @ x, x.T @ y, rcond=1e-10)[0]


def _strongest(blocks: dict[str, NDArray], targets: NDArray) -> dict[str, NDArray]:
    """As many covariates as the rows can bear, by what each explains alone."""
    total = np.maximum((targets**2).sum(axis=0), 1e-12)
    left = {
        name: ((_residual(block, targets) ** 2).sum(axis=0) / total).sum()
        for name, block in blocks.items()
        if block.size
    }
    most = min(MOST_COVARIATES, len(targets) // _ROWS_PER_COVARIATE)
    return {name: blocks[name] for name in sorted(left, key=left.__getitem__)[:most]}


def _unique_parts(blocks: dict[str, NDArray], always: NDArray, y: NDArray) -> dict[str, NDArray]:
    """For each block, the part of the fitted values that the others cannot supply."""
    whole = _residual(np.hstack([always, *blocks.values()]), y)
    return {
        name: _residual(np.hstack([always, *(blocks[n] for n in blocks if n != name)]), y) - whole
        for name in blocks
    }
