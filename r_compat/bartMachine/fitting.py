"""`bartMachine`, and its prior in native terms."""

import inspect
import time
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat.bartMachine.data import Data, read
from r_compat.bartMachine.machine import BartMachine, residual_share
from r_compat.spelling.arguments import choice, count, number, refuse, run_options
from r_compat.spelling.matrices import native_frame, terms

_REFUSED = {
    "debug_log": "nothing is written to disk.",
    "print_tree_illustrations": "nothing is written to disk.",
    "interaction_constraints": "any column may be split on below any other.",
    "covariates_to_permute": "cov_importance_test does the shuffling.",
    "impute_missingness_with_rf_impute": "set use_missing_data=True, or impute beforehand.",
}


def bartMachine(
    X: Any = None,
    y: Any = None,
    Xy: Any = None,
    num_trees: int = 50,
    num_burn_in: int = 250,
    num_iterations_after_burn_in: int = 1000,
    alpha: float = 0.95,
    beta: float = 2.0,
    k: float = 2.0,
    q: float = 0.9,
    nu: float = 3.0,
    prob_rule_class: float = 0.5,
    mh_prob_steps: Any = (2.5 / 9, 2.5 / 9, 4 / 9),
    debug_log: bool = False,
    run_in_sample: bool = True,
    s_sq_y: str = "mse",
    sig_sq_est: float | None = None,
    print_tree_illustrations: bool = False,
    cov_prior_vec: Any = None,
    interaction_constraints: Any = None,
    use_missing_data: bool = False,
    covariates_to_permute: Any = None,
    num_rand_samps_in_library: int = 10000,
    use_missing_data_dummies_as_covars: bool = False,
    replace_missing_data_with_x_j_bar: bool = False,
    impute_missingness_with_rf_impute: bool = False,
    impute_missingness_with_x_j_bar_for_lm: bool = True,
    mem_cache_for_speed: bool = True,
    flush_indices_to_save_RAM: bool = True,
    serialize: bool = False,
    seed: int | None = None,
    use_xoshiro: bool = False,
    verbose: bool = True,
) -> BartMachine:
    """Regression for a numeric y, even of 0 and 1; probit for labels, categories or booleans."""
    return build(dict(locals()))


def set_bart_machine_num_cores(num_cores: int, verbose: bool = True) -> None:
    """Accepted, with no effect: a fit is one chain, and refits use every core."""
    count("num_cores", num_cores)


def arguments(**given: Any) -> dict[str, Any]:
    """Every argument of `bartMachine`."""
    bound = inspect.signature(bartMachine).bind(**given)
    bound.apply_defaults()
    return dict(bound.arguments)


def build(given: dict[str, Any], sample: bool = True) -> BartMachine:
    """The fit. Without `sample` it has one draw, and only serves as the pattern of refits."""
    began, settings = time.perf_counter(), dict(given)
    for name, why in _REFUSED.items():
        refuse(given[name] is not None and given[name] is not False, name, why)
    by_mean = given["impute_missingness_with_x_j_bar_for_lm"]
    refuse(not by_mean, "impute_missingness_with_x_j_bar_for_lm=False", "gaps count as the mean.")
    number("prob_rule_class", given["prob_rule_class"], 0, 1)
    X, y, Xy = (settings.pop(name) for name in ("X", "y", "Xy"))
    data = read(
        X,
        y,
        Xy,
        given["use_missing_data"],
        given["replace_missing_data_with_x_j_bar"],
        given["use_missing_data_dummies_as_covars"],
    )
    options, names = sampling(given, data), list(data.x.names)
    name, frame = native_frame(data.x, data.X.index, data.y, "y", bool(data.levels))
    brief: dict[str, Any] = {} if sample else {"burn": 0, "draws": 1}
    native = pbc.bart(
        f"{name} ~ {terms(names)}",
        frame,
        preset="paper",
        **options | brief,
        **run_options(given["seed"], 1, given["verbose"]),
    )
    classes = data.levels and pd.Categorical.from_codes(
        1 - data.y.astype(int), pd.Index(data.levels)
    )
    settings |= {
        "X": data.X,
        "y": data.y if data.levels is None else classes,
        "y_levels": data.levels and list(data.levels),
        "pred_type": "classification" if data.levels else "regression",
        "n": data.x.rows,
        "p": len(names),
        "training_data_features": data.features.coding.names,
        "training_data_features_with_missing_features": names,
        "num_trees": options["trees"],
        "cov_prior_vec": np.array([options["prior"].split_weights.get(n, 1.0) for n in names]),
        "num_burn_in": options["burn"],
        "num_iterations_after_burn_in": options["draws"],
        "num_gibbs": options["burn"] + options["draws"],
        "num_cores": 1,
        "time_to_build": time.perf_counter() - began,
    }
    return BartMachine(native, data, settings)


def sampling(given: dict[str, Any], data: Data) -> dict[str, Any]:
    """The native keywords that decide the posterior and the chain's length."""
    if np.shape(given["mh_prob_steps"]) != (3,):
        raise ValueError("mh_prob_steps needs the chances of grow, prune and change.")
    grow, prune, change = given["mh_prob_steps"]
    prior = replace(
        pbc.BartPrior.of("paper"),
        base=number("alpha", given["alpha"], 0, 1),
        power=given["beta"],
        k=number("k", given["k"]),
        noise=_noise(given, data),
        split_weights=_split_weights(given["cov_prior_vec"], data),
        moves=pbc.Moves(grow, prune, change / 2, change / 2, 0.0),
        cuts=pbc.Cuts("quantile"),  # as near as a grid comes to a cut at any value seen
    )
    return {
        "trees": count("num_trees", given["num_trees"]),
        "prior": prior,
        "chains": 1,
        "burn": count("num_burn_in", given["num_burn_in"], 0),
        "draws": count("num_iterations_after_burn_in", given["num_iterations_after_burn_in"]),
        "thin": 1,
    }


def _noise(given: dict[str, Any], data: Data) -> pbc.NoisePrior:
    """No guess is fixed from the data, so that a refit to a fold or a shuffle makes its own."""
    from scipy.special import chdtrc, chdtri

    nu, q = number("nu", given["nu"]), number("q", given["q"], 0, 1)
    kind = choice("s_sq_y", given["s_sq_y"], "mse", "var")
    if given["sig_sq_est"] is not None:
        return pbc.NoisePrior(
            df=nu, quantile=q, guess=number("sig_sq_est", given["sig_sq_est"]) ** 0.5
        )
    if kind == "var":
        return pbc.NoisePrior(df=nu, quantile=q, scale=chdtri(nu, q) / nu)
    # The quantile at which the native guess gives the same prior as bartMachine's smaller one.
    return pbc.NoisePrior(df=nu, quantile=float(chdtrc(nu, chdtri(nu, q) * residual_share(data))))


def _split_weights(given: Any, data: Data) -> dict[str, float]:
    """By default a factor's indicators share one column's weight."""
    entries, names = data.features.coding.entries, data.x.names
    if given is None:
        levels = Counter(entry.source for entry in entries)
        return {e.name: 1 / levels[e.source] for e in entries if e.level is not None}
    if len(given) not in (len(entries), len(names)):
        raise ValueError(f"cov_prior_vec needs a weight for each of {list(names)}, in that order.")
    return {name: number("cov_prior_vec", own) for name, own in zip(names, given, strict=False)}
