"""Each package's whole fitting call, at the same trees, sweeps and kept draws, on one chain.

All keep their trees and none computes fitted values, except R's bcf and stochtree, which always do.
The regressions use the published prior (k = 2, base 0.95, power 2), 200 trees and 100 even cuts as
far as the package allows, and the package's own mix of moves: bartz and stochtree only grow and
prune. R's times are taken by R's own clock, so they leave out moving the data there.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pybartcausal as pbc
from pybartcausal.sampling.run.chain import Schedule
from r_compat import adapters
from validation.speed.problems import Problem

TREES = 200


@dataclass(frozen=True)
class Fitted:
    predict: Callable[[pd.DataFrame], NDArray] | None
    """Every draw (draws × rows) for new rows."""
    seconds: float | None = None
    """The time by the package's own clock, if that is to be used."""


Contender = Callable[[Problem, Schedule, int], Fitted]


def formula_call(estimator: Callable[..., Any], quantity: str | None, **keywords: Any) -> Contender:
    """One of our estimators or adapters; `quantity` names the method that is scored, if any."""

    def fit(problem: Problem, schedule: Schedule, seed: int) -> Fitted:
        sweeps = {"burn": schedule.burn, "draws": schedule.draws, "thin": schedule.thin}
        options = {**problem.options, **sweeps, **keywords}
        model = estimator(problem.formula, problem.train, chains=1, n_jobs=1, seed=seed, **options)
        seconds = getattr(model, "seconds", None)
        if quantity is None:
            return Fitted(None, seconds)
        return Fitted(lambda rows: getattr(model, quantity)(rows).draws[0], seconds)

    return fit


def _weights(problem: Problem) -> NDArray | None:
    name = problem.options.get("precision_weights")
    return problem.train[name].to_numpy(copy=True) if name else None


def bartz(problem: Problem, schedule: Schedule, seed: int) -> Fitted:
    """bartz on the CPU. Its trees stop at its default of five splits deep."""
    import jax
    from bartz import Bart
    from bartz.prepcovars import RangeEvenBinner

    weights = _weights(problem)
    model = Bart(
        problem.matrix(problem.train).T.astype(np.float32),
        problem.train["y"].to_numpy(np.float32),
        outcome_type="binary" if problem.binary else "continuous",
        error_scale=None if weights is None else (weights**-0.5).astype(np.float32),
        binner=partial(RangeEvenBinner, max_bins=101),
        num_trees=TREES,
        n_burn=schedule.burn,
        n_save=schedule.draws,
        n_skip=schedule.thin,
        num_chains=None,
        printevery=None,
        seed=seed,
    )
    jax.block_until_ready(model)

    def predict(rows: pd.DataFrame) -> NDArray:
        x = problem.matrix(rows).T.astype(np.float32)
        return np.asarray(model.predict(x, kind="mean_samples"))

    return Fitted(predict)


def stochtree(problem: Problem, schedule: Schedule, seed: int, variance_trees: int = 0) -> Fitted:
    """stochtree's MCMC without its grow-from-root start, and with the leaf variance fixed."""
    from stochtree import BARTModel, OutcomeModel

    y, model = problem.train["y"].to_numpy(), BARTModel()
    general = {"keep_every": schedule.thin, "random_seed": seed, "num_threads": 1}
    if problem.binary:
        general["outcome_model"] = OutcomeModel(outcome="binary", link="probit")
    general["sample_sigma2_global"] = not (problem.binary or variance_trees)
    span = 6.0 if problem.binary else np.ptp(y) / y.std()
    leaves = {"sample_sigma2_leaf": False, "sigma2_leaf_init": float((span / 4) ** 2 / TREES)}
    model.sample(
        problem.matrix(problem.train),
        y,
        observation_weights=_weights(problem),
        num_gfr=0,
        num_burnin=schedule.burn,
        num_mcmc=schedule.draws,
        general_params=general,
        mean_forest_params={"num_trees": TREES, "min_samples_leaf": 1, **leaves},
        variance_forest_params={"num_trees": variance_trees},
    )
    scale = "probability" if problem.binary else "linear"

    def predict(rows: pd.DataFrame) -> NDArray:
        return np.asarray(model.predict(problem.matrix(rows), terms="y_hat", scale=scale)).T

    return Fitted(predict)


BART: dict[str, Contender] = {
    "ours": formula_call(pbc.bart, "predict", trees=TREES, preset="paper"),
    "dbarts": formula_call(adapters.dbarts, "predict", trees=TREES),
    "bartz": bartz,
    "stochtree": stochtree,
}
UNEVEN = replace(pbc.BartPrior.of("paper"), noise=pbc.NoisePrior(trees=20))
VARIANCE_FOREST: dict[str, Contender] = {
    "ours": formula_call(pbc.bart, "predict", trees=TREES, prior=UNEVEN, family="normal"),
    "stochtree": partial(stochtree, variance_trees=UNEVEN.noise.trees),
}
BCF: dict[str, Contender] = {
    "ours": formula_call(pbc.bcf, "effects", preset="paper"),
    "bcf": formula_call(adapters.bcf, "effects"),
    "bcf-no-output": formula_call(adapters.bcf, None, keep_trees=False),
}
"""200 + 50 trees. R's bcf writes its trees to files; told not to, it cannot predict."""
COMPILED_PER_SHAPE = ("bartz",)
"""Contenders that compile anew for each size of data and run, so the warm-up has to be in full."""
