"""Small fits of every kind, made once and shared by the tests of analyses, plots and SHAP."""

import warnings
from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import pybartcausal as pbc

SMALL = {"chains": 2, "burn": 60, "draws": 15, "thin": 1, "seed": 1, "n_jobs": 1}
CAUSAL = "y ~ a + b + g | z"


def cross_section(n=300, seed=0):
    """`a` confounds and moderates, `b` has gaps, and `g` is a factor with a level seen once."""
    rng = np.random.default_rng(seed)
    a, b, noise = rng.normal(size=(3, n))
    g = rng.choice(["p", "q", "r"], n).astype(object)
    g[0] = "rare"
    chance = expit(0.7 * a)
    z = rng.random(n) < chance
    effect = 1 + 2 * (a > 0)
    y = a + 2 * (a > 0) * (b > 0) + (g == "q") + z * effect + 0.5 * rng.normal(size=n)
    b[rng.random(n) < 0.05] = np.nan
    columns = {"y": y, "a": a, "b": b, "g": g, "noise": noise, "z": z, "e": chance}
    columns |= {"event": np.where(y > np.median(y), "yes", "no"), "truth": effect}
    columns |= {"site": rng.integers(4, size=n), "shift": rng.normal(0, 0.1, n)}
    return pd.DataFrame(columns | {"w": rng.uniform(0.5, 2, n)}, np.arange(n)[::-1] * 2)


def panel(units=120, seed=0):
    """Three waves in shuffled rows, with late entry, drop-out, and gaps in `A`, `L` and `Y`."""
    data = pbc.datasets.dgp2(units, seed).data
    data = data[~((data["id"] <= 8) & (data["time"] == 1))]
    data = data[~((data["id"] > units - 8) & (data["time"] == 3))]
    data = data.assign(A=data["A"].mask((data["id"] == 20) & (data["time"] == 2)), e=0.75)
    data["L"] = data["L"].mask((data["id"] % 7 == 0) & (data["time"] == 2))
    data["Y"] = data["Y"].mask((data["id"] % 30 == 1) & (data["time"] == 2))
    return data.assign(Y2=data["Y"] + 0.5).sample(frac=1, random_state=seed)


def _recipes():
    data, given = cross_section(), {"propensity": "e", **SMALL}
    learner, forests = {"trees": 10, **given}, {"trees": (10, 10), **given}
    waves = {"id": "id", "time": "time", "trees": (8, 8, 8), **given}
    extras = {"group": "site", "offset": "shift", "precision_weights": "w"}
    classes = data.assign(school=np.arange(len(data)) % 15, y2=data["y"] + data["shift"])
    nested = {"group": ["school", "school:site"], "plausible_values": ["y", "y2"]}
    return {
        "bart": (pbc.bart, "y ~ a + b + g + noise", data, {"trees": 20, **SMALL}),
        "probit": (pbc.bart, "event ~ a + b + g", data, {"trees": 10, **SMALL}),
        "grouped": (pbc.bart, "y ~ a + b", data, {"trees": 10, **extras, **SMALL}),
        "bcf": (pbc.bcf, CAUSAL, data, forests),
        "bcf paper": (pbc.bcf, CAUSAL, data, {"preset": "paper", "survey_weights": "w", **forests}),
        "bcf probit": (pbc.bcf, "event ~ a + b + g | z", data, forests),
        "bcf in classes": (pbc.bcf, CAUSAL, classes, {**nested, **forests, "chains": 1}),
        "bart_ite": (pbc.bart_ite, CAUSAL, data, learner),
        "s_learner": (pbc.s_learner, CAUSAL, data, learner),
        "x_learner": (pbc.x_learner, CAUSAL, data, learner),
        "linear": (pbc.linear_interaction, CAUSAL, data, given),
        "lbcf": (pbc.lbcf, "Y ~ L + U | A", panel(), waves),
        "plausible": (pbc.lbcf, "Y ~ L | A", panel(), {"plausible_values": ["Y", "Y2"], **waves}),
    }


KINDS = list(_recipes())
CAUSAL_KINDS = KINDS[3:]
CROSS_SECTIONS = KINDS[:-2]


@cache
def fit_of(kind):
    estimator, formula, data, options = _recipes()[kind]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pbc.OverlapWarning)
        return estimator(formula, data, **options)
