"""Predictions, intervals and draws of a `bartMachine` fit."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal import Posterior
from pybartcausal.design import DataError, row_labels
from pybartcausal.design.columns.labels import label_of, match_labels
from pybartcausal.design.errors import listing
from pybartcausal.design.row_options import checked_values
from pybartcausal.engine.trees import LEAF
from pybartcausal.posterior.convergence import Chains
from r_compat.bartMachine.machine import BartMachine
from r_compat.spelling.arguments import choice, count, number
from r_compat.spelling.results import Fields, burn_in, stacked, tree_numbers, with_noise


def predict(
    object: BartMachine,
    new_data: Any,
    type: str = "prob",
    prob_rule_class: float | None = None,
    verbose: bool = True,
) -> NDArray | pd.Categorical:
    """Posterior means. For classes, the chance of `y_levels[0]`, or with `"class"` the labels."""
    mean = object.posterior(new_data).mean().to_numpy(copy=True)
    if choice("type", type, "prob", "class") == "prob" or object.y_levels is None:
        return mean
    rule = None if prob_rule_class is None else number("prob_rule_class", prob_rule_class, 0, 1)
    return object.classes(mean, rule)


def bart_predict_for_test_data(
    bart_machine: BartMachine,
    Xtest: Any,
    ytest: Any,
    prob_rule_class: float | None = None,
    verbose: bool = True,
) -> Fields:
    """Predictions with their errors, or with their confusion matrix."""
    frame, levels = bart_machine.data.features.coding.recipe.frame(Xtest), bart_machine.y_levels
    if levels is None:
        y = checked_values(frame, ytest, "ytest")
    else:
        codes, seen = pd.factorize(row_labels(frame, ytest, "ytest"), use_na_sentinel=False)
        known = match_labels([*map(label_of, seen)], [*map(label_of, levels)])
        if (known < 0).any():
            raise DataError(f"ytest has {listing(seen[known < 0])}, not {listing(levels)}.")
        y = 1.0 - known[codes]
    predicted = np.asarray(predict(bart_machine, frame))
    return Fields(**bart_machine.errors(y, predicted, prob_rule_class))


def bart_machine_get_posterior(
    bart_machine: BartMachine, new_data: Any, verbose: bool = True
) -> Fields:
    """`y_hat`, the matrix `X`, and `y_hat_posterior_samples` as rows × draws."""
    table, index = bart_machine.data.features.read(new_data)
    draws = stacked(bart_machine.native.evaluate("outcome", table, index)).T
    matrix = table.to_frame().set_axis(index)
    return Fields(y_hat=draws.mean(axis=1), X=matrix, y_hat_posterior_samples=draws)


def calc_credible_intervals(
    bart_machine: BartMachine, new_data: Any, ci_conf: float = 0.95
) -> NDArray:
    """Rows × (lower, upper), for the mean."""
    table = bart_machine.posterior(new_data).to_frame(number("ci_conf", ci_conf, 0, 1))
    return table[["lower", "upper"]].to_numpy(copy=True)


def calc_prediction_intervals(
    bart_machine: BartMachine,
    new_data: Any,
    pi_conf: float = 0.95,
    num_samples_per_data_point: int = 1000,
) -> NDArray:
    """Rows × (lower, upper), for a new outcome."""
    sigma, mean = _sigma(bart_machine), bart_machine.posterior(new_data)
    size, rng = count("num_samples_per_data_point", num_samples_per_data_point), bart_machine.rng
    chosen = np.resize(rng.permutation(len(sigma)), size)
    blocks = ((rows, with_noise(b[chosen], sigma[chosen, None], rng)) for rows, b in mean.blocks())
    outcomes = Posterior(blocks.__iter__, mean.index, Chains(1, size), "outcome")
    return outcomes.to_frame(number("pi_conf", pi_conf, 0, 1))[["lower", "upper"]].to_numpy(
        copy=True
    )


def _sigma(fit: BartMachine) -> NDArray:
    if fit.y_levels is not None:
        raise TypeError("A classification has no noise variance, and no prediction intervals.")
    return fit.native.scalars["sigma"]


def get_sigsqs(
    bart_machine: BartMachine,
    after_burn_in: bool = True,
    plot_hist: bool = False,
    plot_CI: float = 0.95,
    plot_sigma: bool = False,
    verbose: bool = True,
) -> NDArray:
    """Draws of σ²."""
    sigma = _sigma(bart_machine)
    if plot_hist:
        from pybartcausal.plots.charts import histogram

        shown, tail = sigma ** (1 if plot_sigma else 2), (1 - number("plot_CI", plot_CI, 0, 1)) / 2
        title = "{:g}% interval: {:.4g} to {:.4g}"
        title = title.format(100 * plot_CI, *np.quantile(shown, [tail, 1 - tail]))
        histogram(shown, "σ" if plot_sigma else "σ²", "Draws", title=title)
    if not after_burn_in:
        sigma = np.concatenate([burn_in(bart_machine.native)["sigma"], sigma])
    return sigma**2


def get_var_counts_over_chain(bart_machine: BartMachine, type: str = "splits") -> pd.DataFrame:
    """Draws × columns: the `"splits"` on each column, or the `"trees"` that have one."""
    part = bart_machine.native.forests["forest"]
    counts = part.split_counts()
    if choice("type", type, "splits", "trees") == "splits":
        return counts
    splits, width = part.forest.column != LEAF, len(part.coder.inputs)
    source = part.coder.grid.source[part.forest.column[splits]]
    tree, column = np.divmod(np.unique(tree_numbers(part)[splits] * width + source), width)
    cells = np.bincount(tree // bart_machine.num_trees * width + column, minlength=counts.size)
    return pd.DataFrame(cells.reshape(counts.shape), columns=counts.columns)


def get_var_props_over_chain(bart_machine: BartMachine, type: str = "splits") -> pd.Series:
    """Each column's share of those counts."""
    counts = get_var_counts_over_chain(bart_machine, type).sum()
    return counts / max(counts.sum(), 1)
