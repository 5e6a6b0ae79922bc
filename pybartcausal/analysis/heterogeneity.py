"""Whether the effect really varies, and whether the model ranks rows by it."""

from functools import partial
from itertools import pairwise
from math import sqrt
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.result import Result
from pybartcausal.analysis.rows import waves_of, weights_of
from pybartcausal.analysis.scores import normal_intervals, scored, weighted_mean
from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError
from pybartcausal.fits.base import Fit
from pybartcausal.plots import assessment, charts
from pybartcausal.plots.labels import causal, quantity

SHARED_FOLDS = sqrt(2)
"""Each fold's noise is ranked by models of the other folds, and helps to rank theirs. Every pair of
rows thus enters a contrast twice, which doubles its variance when nothing truly varies."""
DESCRIPTIVE = (
    "Descriptive only: predicted effects are ranked by themselves, so they differ whatever the "
    "truth. For evidence that effects vary, use heterogeneity_test()."
)


class _Ranking:
    """Rows in order of predicted effect, largest first, within each fold and wave.

    Each row covers a span of its stratum's weight. Tied rows share one span.
    """

    def __init__(self, scores: pd.DataFrame) -> None:
        self.score, self.weight = scores["score"].to_numpy(), scores["weight"].to_numpy()
        self.stratum = scores.groupby(["fold", "wave"]).ngroup().to_numpy()
        ties = pd.Series(self.weight).groupby([self.stratum, -scores["effect"].to_numpy()])
        shares = ties.sum() / ties.sum().groupby(level=0).transform("sum")
        self.span = shares.to_numpy()[ties.ngroup()]
        self.start = shares.groupby(level=0).cumsum().to_numpy()[ties.ngroup()] - self.span
        self.overall, self.influence = weighted_mean(self.score, self.weight)

    def top(self, share: float) -> NDArray:
        """How much of each row is among the top `share`."""
        return np.clip((share - self.start) / self.span, 0, 1)

    def excess(self, members: NDArray) -> tuple[float, NDArray]:
        """The mean of `members` × score beyond that of a random choice, with its influences."""
        centred = members - np.average(members, weights=self.weight)
        value, influence = weighted_mean(centred * (self.score - self.overall), self.weight)
        return value, SHARED_FOLDS * influence

    def total(self, members: NDArray) -> tuple[float, NDArray]:
        """The mean of `members` × score, with its influences."""
        share, (value, influence) = np.average(members, weights=self.weight), self.excess(members)
        return value + share * self.overall, influence + share * self.influence

    def groups(self, count: int) -> list[NDArray]:
        """Membership of equal groups, from the lowest predicted effects up."""
        if whole_number("groups", count, 2) * 5 > len(self.score):
            raise DataError(f"{len(self.score):,} rows are too few for {count:,} groups.")
        return [self.top(a) - self.top(b) for a, b in pairwise(np.linspace(1, 0, count + 1))]


def _one_sided(row: pd.Series) -> float:
    return NormalDist().cdf(-row["estimate"] / row["sd"]) if row["sd"] > 0 else 1.0


def heterogeneity_test(source: Fit | Result, *, level: float = 0.95, **options: Any) -> Result:
    """Test whether the effect varies, by regressing held-out scores on held-out predicted effects.

    The slope is 0 if the predictions tell nothing, and 1 if they vary by the right amount. The
    scores are the R-learner's, weighted by (z − propensity)², so that rows without a counterpart
    count for little and extreme propensities do no harm.
    `source` is a fit, with `options` for `held_out_scores`, or that function's result.
    The result has the one-sided `p_value`, and `slope`.
    """
    held = scored(source, options)
    scores = held.scores
    stratum = _Ranking(scores).stratum
    surprise = held.fit.z[held.fit.effect_rows[held.rows]] - scores["propensity"].to_numpy()
    weight, effect = scores["weight"].to_numpy() * surprise**2, scores["effect"].to_numpy()
    x, y = (
        own - (np.bincount(stratum, weight * own) / np.bincount(stratum, weight))[stratum]
        for own in (effect, effect + scores["residual"].to_numpy() / surprise)
    )
    slope, influence = np.nan, np.full(len(x), np.nan)
    if x.std() > 1e-9 * y.std():
        slope = (weight * x) @ y / ((weight * x) @ x)
        # Residuals under no slope: a fitted one would swallow the noise of an arm of few rows.
        influence = SHARED_FOLDS * weight * x * y / ((weight * x) @ x)
    table = normal_intervals({"slope": (slope, influence)}, scores, level)
    table["p_value"] = p_value = _one_sided(table.iloc[0])
    return Result(
        title=f"Test of heterogeneity in {held.fit.heading}",
        lines=held.lines,
        tables={"slope": table},
        captions={"slope": "Scores against predicted effects, both held out"},
        notes=("A small p-value is evidence that the effect varies. A large one proves nothing.",),
        details={"p_value": p_value, "held_out": held},
        drawings={"groups": partial(_draw_groups, held, level)},
    )


def _draw_groups(held: Result, level: float, ax: Any = None, groups: int = 4) -> Any:
    return gate(held, groups, level=level).plot(ax=ax)


def gate(source: Fit | Result, groups: int = 5, *, level: float = 0.95, **options: Any) -> Result:
    """The average effect in equal groups of held-out predicted effect, from doubly robust scores.

    `source` is as for `heterogeneity_test`. The result has `groups`, lowest first, and `gap`, the
    top group's effect less the bottom one's, with a one-sided p-value.
    """
    held = scored(source, options)
    scores, ranking = held.scores, _Ranking(held.scores)
    members = ranking.groups(groups)
    estimates = {number: ranking.total(groups * own) for number, own in enumerate(members, 1)}
    table = normal_intervals(estimates, scores, level).rename_axis("group")
    table["predicted"] = [np.average(scores["effect"], weights=ranking.weight * m) for m in members]
    contrast = ranking.excess(groups * (members[-1] - members[0]))
    gap = normal_intervals({"top - bottom": contrast}, scores, level)
    gap["p_value"] = _one_sided(gap.iloc[0])
    return Result(
        title=f"Group average effects in {held.fit.heading}",
        lines=held.lines,
        tables={"groups": table, "gap": gap},
        captions={"groups": f"By held-out predicted effect, with {100 * level:g}% intervals"},
        details={"held_out": held},
        drawings={"groups": partial(assessment.groups, table, quantity(held.fit))},
    )


def _own_effects(fit: Fit | Result) -> pd.DataFrame:
    """In-sample predicted effects in the place of scores."""
    fit = causal(fit)
    effect = fit.effects().mean().to_numpy()
    columns = {"effect": effect, "score": effect, "weight": weights_of(fit), "wave": waves_of(fit)}
    return pd.DataFrame(columns).assign(fold=1, unit=0).query("weight > 0")


def uplift(
    source: Fit | Result, *, descriptive: bool = False, level: float = 0.95, **options: Any
) -> Result:
    """The gain per row from treating the share of rows with the largest predicted effects.

    `source` is as for `heterogeneity_test`. The result has the `uplift` curve, the `qini` curve
    (its excess over treating as many rows at random), and their `areas`: the AUUC and the Qini
    coefficient. With `descriptive`, the fit's own predicted effects replace the held-out scores.
    """
    if descriptive and options:
        raise TypeError(f"Unexpected keyword {next(iter(options))!r}: nothing is refitted.")
    held = None if descriptive else scored(source, options)
    fit, scores = (held.fit, held.scores) if held else (causal(source), _own_effects(source))
    ranking, shares = _Ranking(scores), np.linspace(0, 1, 51)
    height = 1 - ranking.start - ranking.span / 2
    estimates: dict[str, dict[Any, tuple[float, NDArray]]] = {
        "areas": {"AUUC": ranking.total(height), "Qini": ranking.excess(height)},
        "uplift": {share: ranking.total(ranking.top(share)) for share in shares},
        "qini": {share: ranking.excess(ranking.top(share)) for share in shares},
    }
    tables = {name: normal_intervals(own, scores, level) for name, own in estimates.items()}
    if descriptive:
        tables = {name: table[["estimate"]] for name, table in tables.items()}
    areas = tables.pop("areas")
    basis = "descriptive" if descriptive else "held out"
    draw = {
        name: partial(assessment.gain, tables[name], name, fit, f"{area} {value:.3g} ({basis})")
        for name, (area, value) in zip(tables, areas["estimate"].items(), strict=True)
    }
    return Result(
        title=f"Uplift of {fit.heading} ({basis})",
        lines=held.lines if held else (),
        tables={"areas": areas},
        notes=(DESCRIPTIVE,) * descriptive,
        details={name: table.rename_axis("share") for name, table in tables.items()},
        drawings=dict(draw),
    )


def effect_anova(fit: Fit, groups: int = 5) -> Result:
    """The BART-ITE paper's ANOVA of predicted effects across their own quantile groups.

    It describes the predictions, and tests nothing. The result has `groups` and `anova`.
    """
    from scipy.stats import f_oneway

    effects = _own_effects(fit)["effect"]
    codes = pd.qcut(effects, whole_number("groups", groups, 2), labels=False, duplicates="drop")
    if codes.nunique() < 2:
        raise DataError("The predicted effects do not vary enough to be put in groups.")
    grouped = effects.groupby((codes + 1).rename("group"))
    table = grouped.agg(rows="size", estimate="mean", lowest="min", highest="max")
    anova = tuple(f_oneway(*(own for _, own in grouped)))
    ends = table.rename(columns={"lowest": "lower", "highest": "upper"})
    words = quantity(fit), "Group of predicted effect", None, "Mean and range (descriptive)"
    return Result(
        title=f"Descriptive ANOVA of the predicted effects of {fit.heading}",
        tables={"groups": table, "anova": pd.DataFrame([anova], ["descriptive"], ["F", "p_value"])},
        notes=(DESCRIPTIVE,),
        drawings={"groups": partial(charts.intervals, ends, *words)},
    )
