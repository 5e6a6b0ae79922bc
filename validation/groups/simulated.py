"""Coverage and error where the truth is known."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from validation.groups import designs
from validation.groups.references import clustered, in_r
from validation.study import Scores, replicate, report

SHORT: dict[str, Any] = {"chains": 1, "burn": 400, "draws": 300, "thin": 2, "n_jobs": 1}
"""A tenth of the default sweeps, under the default priors."""
FORMULA, LINEAR = "y ~ trait + x1 + x2 | z", "y ~ z + trait + x1 + x2"
Study = Callable[[str, range, int], None]


def scores(found: pd.Series, truth: float) -> Scores:
    return {
        "squared error": (found["estimate"] - truth) ** 2,
        "sd": found["sd"],
        "coverage": float(found["lower"] <= truth <= found["upper"]),
    }


def _cluster_trial(seed: int, **design: Any) -> dict[str, Scores]:
    data = designs.cluster_trial(np.random.default_rng(seed), **design)
    fit, truth = pbc.bcf(FORMULA, data, group="school", seed=seed, **SHORT), data["effect"].mean()
    poor = {"poor overlap": fit.overlap()["poor"].mean()}
    return {
        "ate": scores(fit.ate().to_frame().iloc[0], truth) | poor,
        "doubly_robust": scores(fit.doubly_robust().iloc[0], truth),
        "least squares": scores(clustered(LINEAR, data), truth),
    }


def cluster_trial(name: str, seeds: range, jobs: int, **design: Any) -> None:
    report(name, found := replicate(partial(_cluster_trial, **design), seeds, jobs))
    means = found.groupby("method").mean()
    ratios = (means / means.loc["least squares"]).loc["ate"]
    print(f"RMSE ratio {ratios['squared error'] ** 0.5:.3f}, sd ratio {ratios['sd']:.3f}")


def _sites(seed: int, spread: float) -> dict[str, Scores]:
    data = designs.multisite_trial(np.random.default_rng(seed), spread=spread)
    fit = pbc.bcf(FORMULA, data, group="school", propensity=0.5, seed=seed, **SHORT)
    table, truth = fit.groups(), data.groupby("school")["effect"].mean()
    sites = {
        "squared error": ((table["effect"] - truth) ** 2).mean(),
        "coverage": truth.between(table["effect_lower"], table["effect_upper"]).mean(),
        "spread": table["effect"].std(),
    }
    return {
        "sites": sites,
        "sample": scores(fit.ate().to_frame().iloc[0], truth.mean()),
        "population": scores(fit.ate(target="population").to_frame().iloc[0], 0.5),
    }


LME4 = """
    do.call(rbind, lapply(split(d, d$seed), function(own) {
        fit <- suppressMessages(lme4::lmer(y ~ z + trait + x1 + x2 + (z | school), own))
        found <- coef(fit)$school$z
        truth <- tapply(own$effect, own$school, mean)
        data.frame(error = mean((found - truth)^2), spread = sd(found))
    }))
"""


def sites(name: str, seeds: range, jobs: int, spread: float) -> None:
    report(name, found := replicate(partial(_sites, spread=spread), seeds, jobs))
    each = {
        seed: designs.multisite_trial(np.random.default_rng(seed), spread=spread) for seed in seeds
    }
    lme4 = in_r(LME4, pd.concat(each, names=["seed"]).reset_index("seed")).mean()
    ratio = found.xs("sites", level="method")["squared error"].mean() / lme4["error"]
    print(f"RMSE over lme4's {ratio**0.5:.3f}; lme4's spread {lme4['spread']:.3f}")


SURVEY = """
    suppressMessages(library(survey))
    do.call(rbind, lapply(split(d, d$seed), function(own) {
        design <- %s
        data.frame(sd = SE(svyglm(y ~ z + x1 + x2, design))[["z"]])
    }))
"""
_REPLICATES = (
    "suppressWarnings(svrepdesign(data = own, weights = ~weight, repweights = '^rep', %s))"
)
SURVEYS = {
    "JK1": _REPLICATES % "type = 'JK1', scale = 79 / 80",
    "JK2": _REPLICATES % "type = 'JK2'",
    "JKn": _REPLICATES % "type = 'JKn', scale = 1, rscales = rep(0.5, 80)",
    "BRR": _REPLICATES % "type = 'BRR'",
    "Fay": _REPLICATES % "type = 'Fay', rho = 0.5",
    "strata": "svydesign(~school, strata = ~stratum, weights = ~weight, data = own)",
}


def surveys(name: str, seeds: range, jobs: int) -> None:
    """The ATE's sd over that of `svyglm`, for each kind of design."""
    ratios = {}
    for kind, design in SURVEYS.items():
        each = {seed: designs.survey(np.random.default_rng(seed)) for seed in seeds}
        options: dict[str, Any] = {"strata": "stratum", "psu": "school"}
        if kind != "strata":
            each = {seed: designs.with_replicates(data, kind) for seed, data in each.items()}
            options = {"replicate_weights": "rep*"}
        options |= {"survey_weights": "weight", "propensity": 0.5, "seed": 0, **SHORT}
        fits = (pbc.bcf("y ~ x1 + x2 | z", data, **options) for data in each.values())
        ours = np.array([fit.ate().to_frame()["sd"].item() for fit in fits])
        stacked = pd.concat(each, names=["seed"]).reset_index("seed")
        ratios[kind] = ours / in_r(SURVEY % design, stacked)["sd"]
    print(f"\n{name}, {len(seeds)} replications")
    print(pd.DataFrame(ratios).agg(["mean", "min", "max"]).round(3).to_string())


STUDIES: dict[str, Study] = {
    "clusters": cluster_trial,
    "twelve": partial(cluster_trial, schools=12),
    "unequal": partial(cluster_trial, unequal=True),
    "binary": partial(cluster_trial, binary=True),
    "sites": partial(sites, spread=0.7),
    "equal-sites": partial(sites, spread=0.0),
    "surveys": surveys,
}
