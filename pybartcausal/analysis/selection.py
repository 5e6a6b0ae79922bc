"""Which inputs the trees use, and whether that is more than chance."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.analysis.evaluation import scores
from pybartcausal.analysis.priors import prior_of, trees_only
from pybartcausal.analysis.repeats import RepeatOptions, Repeats
from pybartcausal.analysis.result import Result
from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError
from pybartcausal.design.errors import listing, suggestion
from pybartcausal.engine.explain.boxes import nested_pairs
from pybartcausal.fits.base import Fit
from pybartcausal.plots import charts, explanation
from pybartcausal.plots.labels import TreeFit, tree_fit
from pybartcausal.posterior.intervals import check_level
from pybartcausal.predictors.forest import TreePart

FEW_TREES = 20
"""With few trees, inputs must compete for splits (Chipman, George and McCulloch 2010)."""
MAX_PAIRED = 2000
SHARE = "Share of splits"


def _forests(fit: TreeFit, forest: str | None) -> Iterator[TreePart]:
    named = fit._forest_kinds()
    if not named:
        raise TypeError("This fit has no trees, and so no splits to count.")
    if forest is not None and forest not in named:
        raise ValueError(f"forest must be one of {list(named)}, not {forest!r}")
    return (part for name, parts in named.items() if forest in (None, name) for part in parts)


def _inputs(fit: TreeFit, forest: str | None) -> pd.Index:
    names = (fit._variable_of(name) for part in _forests(fit, forest) for name in part.inputs)
    return pd.Index(list(dict.fromkeys(names)), name="input")


def _shares(fit: TreeFit, forest: str | None) -> pd.Series:
    counts = pd.concat([part.split_counts().sum() for part in _forests(fit, forest)])
    counts = counts.groupby(fit._variable_of, sort=False).sum()
    return counts / max(counts.sum(), 1)


def _pairs(fit: TreeFit, forest: str | None) -> pd.DataFrame:
    """For each pair of inputs, the trees per draw in which one is split on below the other."""
    names = _inputs(fit, forest)
    counts = np.zeros((len(names), len(names)))
    for part in _forests(fit, forest):
        labels = names.get_indexer([fit._variable_of(name) for name in part.coder.inputs])
        counts += nested_pairs(part.forest, labels[part.coder.grid.source], len(names))
    return pd.DataFrame(counts / fit.chains.total, names, names)


def _with_few_trees(fit: Fit, forest: str | None, options: RepeatOptions) -> Repeats:
    """The refits. Linear terms are switched off, or they would take the plainest inputs' splits."""
    fit = tree_fit(fit)
    _forests(fit, forest)
    forests = {"bcf": 2, "lbcf": 3, "did": 2}.get(fit.call.estimator)
    model = Repeats(fit, options, trees=(FEW_TREES,) * forests if forests else FEW_TREES)
    if options.get("prior") is None:
        model.changes["prior"] = trees_only(prior_of(model))
    return model


def _measure(model: Repeats, measure: Callable, shuffle: list[Any], number: int) -> Any:
    rng = model.rng(2, bool(shuffle), number)
    return measure(model.refit(rng, model.shuffled(shuffle, rng) if shuffle else None))


def _repeat(
    model: Repeats, measure: Callable, refits: int, shuffle: Sequence = (), permutations: int = 0
) -> list[Any]:
    """The measure of each plain refit, and then of each with the columns `shuffle` permuted."""
    jobs: list[tuple] = [(measure, [], number) for number in range(refits)]
    jobs += [(measure, list(shuffle), number) for number in range(permutations)]
    return model.run(_measure, jobs, "Permutations" if shuffle else "Refits")


def _share_table(model: Repeats, fit: Fit, forest: str | None, *counts: Any) -> pd.DataFrame:
    rows = _repeat(model, partial(_shares, forest=forest), *counts)
    return pd.DataFrame(rows).reindex(columns=_inputs(tree_fit(fit), forest)).fillna(0.0)


def inclusion(
    fit: Fit, refits: int = 5, *, forest: str | None = None, **options: Unpack[RepeatOptions]
) -> Result:
    """Each input's share of the splits, over `refits` fits with 20 `trees` in each forest.

    `forest` names one column of `fit.importance()`; by default all are pooled. The result has
    `shares` (mean and sd, largest first) and `replicates` (refits × inputs).
    """
    model = _with_few_trees(fit, forest, options)
    each = _share_table(model, fit, forest, whole_number("refits", refits, 1))
    table = pd.DataFrame({"estimate": each.mean(), "sd": each.std()})
    table = table.sort_values("estimate", ascending=False, kind="stable")
    ends = table.assign(lower=each.min(), upper=each.max())
    title = f"Mean and range over {refits} refits"
    return Result(
        title=f"Inclusion proportions of {fit.call.formula}, over {refits} refits",
        tables={"shares": table},
        details={"replicates": each},
        drawings={"shares": partial(charts.intervals, ends, SHARE, "Input", title=title, top=20)},
    )


def variable_selection(
    fit: Fit,
    permutations: int = 100,
    refits: int = 10,
    *,
    alpha: float = 0.05,
    forest: str | None = None,
    **options: Unpack[RepeatOptions],
) -> Result:
    """Inputs whose share of the splits beats that under a shuffled outcome (Bleich et al. 2014).

    The `local` rule holds each input to its own 1 − `alpha` quantile. `global_se` (mean + c·sd) and
    `global_max` (the largest share of each permutation) allow for looking at every input.
    The result has `thresholds`, `selected` (names by rule), `replicates` and `permutations`.
    """
    check_level(1 - alpha)
    model = _with_few_trees(fit, forest, options)
    refits, count = whole_number("refits", refits, 1), whole_number("permutations", permutations, 2)
    both = _share_table(model, fit, forest, refits, _outcome(model), count)
    each, null = both[:refits], both[refits:].reset_index(drop=True)
    reach = ((null - null.mean()) / null.std()).max(axis=1).quantile(1 - alpha)
    table = pd.DataFrame({"share": each.mean(), "local": null.quantile(1 - alpha)})
    table["global_se"] = null.mean() + max(1.0, reach) * null.std()
    table["global_max"] = null.max(axis=1).quantile(1 - alpha)
    table = table.sort_values("share", ascending=False, kind="stable")
    selected = {
        rule: table.index[table["share"] > table[rule]].tolist() for rule in table.columns[1:]
    }
    shown = table.set_axis(
        ["Observed", "Local limit", "Global SE limit", "Global max limit"], axis=1
    )
    return Result(
        title=f"Variable selection for {fit.call.formula}, by {permutations} permutations",
        lines=tuple(f"Selected by {k}: {', '.join(v) or 'none'}" for k, v in selected.items()),
        tables={"thresholds": table},
        captions={"thresholds": "Share of splits, and the limit under each rule"},
        details={"selected": selected, "replicates": each, "permutations": null},
        drawings={"thresholds": partial(charts.dots, shown, SHARE, "Input", top=20)},
    )


def _outcome(model: Repeats) -> list[Any]:
    """The outcome's columns, with the weights and offset that belong to it."""
    own = [model.options.get(option) for option in ("precision_weights", "offset")]
    return [*model.outcome_columns, *model.columns(name for name in own if isinstance(name, str))]


def _in_sample(fit: TreeFit) -> dict[str, float]:
    return scores(np.where(fit.used, fit.y, np.nan), fit.predict().mean().to_numpy(), fit.family)


def importance_test(
    fit: Fit,
    covariates: str | Sequence[str] | None = None,
    permutations: int = 100,
    **options: Unpack[RepeatOptions],
) -> Result:
    """Test whether these columns matter, by shuffling them together and refitting.

    With none named, the outcome is shuffled, which tests all inputs at once. The statistic is each
    fit's R² on its own data. The result has `p_value`, `observed` and `permutations`.
    """
    model = Repeats(fit, options)
    names = [covariates] if isinstance(covariates, str) else covariates
    for name in (name for name in map(str, () if names is None else names)):
        if name not in fit.recipe.variables:
            near = suggestion(name, fit.recipe.variables)
            raise DataError(f"{name!r} is not a column that the covariates are read from.{near}")
    shuffle = _outcome(model) if names is None else model.columns(map(str, names))
    if not shuffle:
        raise ValueError("covariates is empty. Leave it out to test all inputs at once.")
    count = whole_number("permutations", permutations, 1)
    # A fresh fit with the same settings, so that under the null it is one of the permutations.
    fresh, *shuffled = _repeat(model, _in_sample, 1, shuffle, count)
    observed, null = pd.Series(fresh).drop("rows"), pd.DataFrame(shuffled).drop(columns="rows")
    p_value = float(1 + (null["r2"] >= observed["r2"]).sum()) / (count + 1)
    what = "the outcome" if names is None else listing(names)
    table = pd.DataFrame(
        {"r2": observed["r2"], "shuffled": null["r2"].mean(), "p_value": p_value}, [what]
    )
    mark, xlabel = ("Observed", observed["r2"]), f"R² with {what} shuffled"
    return Result(
        title=f"Importance test for {fit.call.formula}, by {count} permutations",
        tables={"test": table},
        captions={"test": "In-sample R² as observed and when shuffled"},
        details={"p_value": p_value, "observed": observed, "permutations": null},
        drawings={
            "null": partial(
                charts.histogram, null["r2"], xlabel, "Permutations", mark, f"p = {p_value:.3g}"
            )
        },
    )


def interactions(
    fit: Fit, refits: int = 5, *, forest: str | None = None, **options: Unpack[RepeatOptions]
) -> Result:
    """For each pair of inputs, the trees per draw that split on one below the other.

    The refits are as for `inclusion`; with `refits=0` the fit's own trees are counted. The result
    has `pairs` (most frequent first), `counts` (inputs × inputs; the diagonal is an input below
    itself) and `replicates` (refits × inputs × inputs).
    """
    model, names = _with_few_trees(fit, forest, options), _inputs(tree_fit(fit), forest)
    if not 2 <= len(names) <= MAX_PAIRED:
        raise DataError(f"Pairs are counted among 2 to {MAX_PAIRED:,} inputs, not {len(names):,}.")
    measure, count = partial(_pairs, forest=forest), whole_number("refits", refits, 0)
    frames = _repeat(model, measure, count) if count else [measure(tree_fit(fit))]
    each: NDArray = np.array([one.reindex(names, columns=names, fill_value=0.0) for one in frames])
    first, second = np.triu_indices(len(names), 1)
    index = pd.MultiIndex.from_arrays([names[first], names[second]], names=["first", "second"])
    pairs = pd.DataFrame(each[:, first, second].T, index)
    table = pd.DataFrame({"estimate": pairs.mean(axis=1), "sd": pairs.std(axis=1)})
    ends = table.assign(lower=pairs.min(axis=1), upper=pairs.max(axis=1))
    order, what = np.argsort(-table["estimate"].to_numpy(), kind="stable"), "Trees per draw"
    counts = pd.DataFrame(each.mean(axis=0), names, names)
    return Result(
        title=f"Interactions in {fit.call.formula}",
        tables={"pairs": table.iloc[order]},
        captions={"pairs": "Trees per draw that split on one input below the other"},
        details={"counts": counts, "replicates": each},
        drawings={
            "pairs": partial(charts.intervals, ends.iloc[order], what, "Pair of inputs", top=20),
            "matrix": partial(explanation.pairs, counts, what),
        },
    )
