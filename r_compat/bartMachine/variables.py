"""Which columns matter and how, over `pybartcausal.analysis`. Each result has its `native` one."""

from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat.bartMachine.machine import BartMachine
from r_compat.spelling.arguments import LEVELS, choice, count, number, positions, refuse, several
from r_compat.spelling.results import Fields, stacked


def _top(num_var_plot: float) -> int | None:
    return None if num_var_plot == np.inf else count("num_var_plot", num_var_plot)


def _progress(verbose: bool) -> bool | None:
    return None if verbose else False


def investigate_var_importance(
    bart_machine: BartMachine,
    type: str = "splits",
    plot: bool = True,
    num_replicates_for_avg: int = 5,
    num_trees_bottleneck: int = 20,
    num_var_plot: float = np.inf,
    bottom_margin: float = 10,
    verbose: bool = True,
) -> Fields:
    """`avg_var_props` and `sd_var_props` over refits with few trees, largest first."""
    by_tree = choice("type", type, "splits", "trees") == "trees"
    refuse(by_tree, "type='trees'", "get_var_props_over_chain has it, for one fit.")
    result = pbc.analysis.inclusion(
        bart_machine.native,
        count("num_replicates_for_avg", num_replicates_for_avg),
        trees=count("num_trees_bottleneck", num_trees_bottleneck),
        progress=_progress(verbose),
    )
    return Fields(
        avg_var_props=result.shares["estimate"],
        sd_var_props=result.shares["sd"],
        plot=result.plot(top=_top(num_var_plot)) if plot else None,
        native=result,
    )


def var_selection_by_permute(
    bart_machine: BartMachine,
    num_reps_for_avg: int = 10,
    num_permute_samples: int = 100,
    num_trees_for_permute: int = 20,
    alpha: float = 0.05,
    plot: bool = True,
    num_var_plot: float = np.inf,
    bottom_margin: float = 10,
    verbose: bool = True,
) -> Fields:
    """The columns that pass each of three thresholds, by name and by R's number."""
    result = pbc.analysis.variable_selection(
        bart_machine.native,
        count("num_permute_samples", num_permute_samples, 2),
        count("num_reps_for_avg", num_reps_for_avg),
        alpha=number("alpha", alpha, 0, 1),
        trees=count("num_trees_for_permute", num_trees_for_permute),
        progress=_progress(verbose),
    )
    columns, shares, chosen = pd.Index(bart_machine.data.x.names), result.thresholds["share"], {}
    for rule, names in result.selected.items():
        chosen[f"important_vars_{rule}_names"] = names
        chosen[f"important_vars_{rule}_col_nums"] = columns.get_indexer(names) + 1
    return Fields(
        **chosen,
        var_true_props_avg=shares,
        permute_mat=result.permutations[shares.index],
        plot=result.plot(top=_top(num_var_plot)) if plot else None,
        native=result,
    )


def cov_importance_test(
    bart_machine: BartMachine,
    covariates: Any = None,
    num_permutation_samples: int = 100,
    plot: bool = True,
    verbose: bool = True,
) -> Fields:
    """Shuffle these columns, or y, and refit. A factor's name stands for all its indicators."""
    classes = bart_machine.y_levels is not None
    other_rule = classes and bart_machine.prob_rule_class != 0.5
    refuse(other_rule, "This test with prob_rule_class other than 0.5", "refit with 0.5.")
    names = None if covariates is None else _columns(bart_machine, covariates)
    total = count("num_permutation_samples", num_permutation_samples)
    result = pbc.analysis.importance_test(
        bart_machine.native, names, total, progress=_progress(verbose)
    )
    measure = "error_rate" if classes else "r2"
    null, observed = result.permutations[measure].to_numpy(), float(result.observed[measure])
    pval = float(1 + np.sum(null <= observed)) / (total + 1) if classes else result.p_value
    ax = None
    if plot:
        what = "Misclassification error" if classes else "Pseudo-R²"
        mark = "Observed", observed
        ax = pbc.plots.charts.histogram(null, what, "Permutations", mark, f"p = {pval:.3g}")
    return Fields(
        permutation_samples_of_error=null,
        observed_error_estimate=observed,
        pval=pval,
        plot=ax,
        native=result,
    )


def _columns(fit: BartMachine, wanted: Any) -> list[str]:
    names, out = fit.data.x.names, []
    for one in several(wanted):
        own = [entry.name for entry in fit.data.features.coding.entries if entry.source == one]
        out += own or [names[at] for at in positions("covariates", one, names)]
    return out


def interaction_investigator(
    bart_machine: BartMachine,
    plot: bool = True,
    num_replicates_for_avg: int = 5,
    num_trees_bottleneck: int = 20,
    num_var_plot: float = 50,
    cut_bottom: float | None = None,
    bottom_margin: float = 10,
    verbose: bool = True,
) -> Fields:
    """For each pair of columns, the trees in all draws that split on one below the other."""
    result = pbc.analysis.interactions(
        bart_machine.native,
        count("num_replicates_for_avg", num_replicates_for_avg),
        trees=count("num_trees_bottleneck", num_trees_bottleneck),
        progress=_progress(verbose),
    )
    names, draws = result.counts.index.rename(None), bart_machine.native.chains.total
    counts = np.rint(result.replicates * draws).astype(int)
    first, second = np.triu_indices(len(names))
    pairs = pd.DataFrame(counts[:, first, second])
    long = pd.DataFrame({"var1": names[first], "var2": names[second]})
    long = long.assign(avg_interaction=pairs.mean(), se_interaction=pairs.std())
    matrices = np.full((2, len(names), len(names)), np.nan)
    matrices[:, first, second] = long[["avg_interaction", "se_interaction"]].T
    top = _top(num_var_plot)
    if cut_bottom is not None:
        top = max(round((top or len(long)) * number("cut_bottom", cut_bottom, 0, 1)), 1)
    return Fields(
        interaction_counts=np.moveaxis(counts, 0, -1),
        interaction_counts_avg=pd.DataFrame(matrices[0], names, names),
        interaction_counts_sd=pd.DataFrame(matrices[1], names, names),
        interaction_counts_avg_and_sd_long=long.sort_values(
            "avg_interaction", ascending=False, kind="stable", ignore_index=True
        ),
        plot=result.plot(top=top) if plot else None,
        native=result,
    )


def pd_plot(
    bart_machine: BartMachine,
    j: int | str,
    levs: Any = LEVELS,
    lower_ci: float = 0.025,
    upper_ci: float = 0.975,
    prop_data: float = 1.0,
    verbose: bool = True,
) -> Fields:
    """Partial dependence on a column of the matrix; for classes, on the probit scale."""
    native, x = bart_machine.native, bart_machine.data.x
    (name,) = (x.names[at] for at in positions("j", j, x.names))
    points, rows = np.unique(np.nanquantile(x[name], several(levs))), None
    if prop_data != 1:
        size = max(round(x.rows * number("prop_data", prop_data, 0, 1)), 1)
        rows = native.data.iloc[bart_machine.rng.choice(x.rows, size, replace=False)]
    result = pbc.analysis.partial_dependence(native, name, "latent", grid=points, newdata=rows)
    draws = stacked(result.posteriors[name]).T
    mean, (lower, upper) = draws.mean(axis=1), np.quantile(draws, [lower_ci, upper_ci], axis=1)
    curve = {"estimate": mean, "lower": lower, "upper": upper}
    what = "Partial effect" + " (probit scale)" * (bart_machine.y_levels is not None)
    return Fields(
        x_j_quants=points,
        bart_avg_predictions_by_quantile=mean,
        bart_avg_predictions_by_quantile_by_gibbs=draws,
        bart_avg_predictions_lower=lower,
        bart_avg_predictions_upper=upper,
        prop_data=prop_data,
        plot=pbc.plots.explanation.dependence(
            pd.DataFrame(curve, pd.Index(points, name=name)), what
        ),
        native=result,
    )
