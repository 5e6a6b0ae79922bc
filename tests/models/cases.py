"""Small data sets, and quick fits of every estimator through one call."""

import warnings

import numpy as np
import pandas as pd
from scipy.special import expit

import pybartcausal as pbc

QUICK = {"chains": 2, "burn": 60, "draws": 20, "thin": 1, "seed": 1, "n_jobs": 1}
THOROUGH = {"burn": 300, "draws": 100, "thin": 2}
FORESTS = ["bcf", "bart_ite", "s_learner", "x_learner"]
CROSS_SECTION = [*FORESTS, "linear_interaction"]
CAUSAL = [*CROSS_SECTION, "lbcf"]
EVERY = ["bart", *CAUSAL]
TREES = {"bcf": {"trees": (20, 10)}, "lbcf": {"trees": (15, 10, 10)}, "linear_interaction": {}}


def people(n=160, seed=0, effect=lambda data: 2.0, noise=0.5):
    """Rows in which `x1` confounds, with the true propensity `p` and `effect`."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"x1": rng.integers(-8, 9, n) / 4, "x2": rng.integers(4, size=n) * 1.0})
    data["kind"], data["p"] = rng.choice(["a", "b", "c"], n), expit(data["x1"] / 2)
    data["z"], data["effect"] = 1 * (rng.random(n) < data["p"]), effect(data)
    data["y"] = data["x1"] + (data["kind"] == "b") + data["z"] * data["effect"]
    data["y"] += rng.normal(0, noise, n)
    return data


def two_waves(data, outcome="y"):
    """A panel whose second wave is `data`. The first has the same covariates."""
    second = data.assign(unit=np.arange(len(data)), wave=2)
    first = second.assign(wave=1)
    if outcome in data:
        first[outcome] = data[outcome].iloc[np.arange(len(data)) * 7 % len(data)].array
    return pd.concat([first.drop(columns="z", errors="ignore"), second])


def fit(name, data, covariates="x1 + x2 + kind", **options):
    """Fit any estimator to a cross-section. For `bart` the treatment is one more covariate."""
    options = {**QUICK, **TREES.get(name, {"trees": 20}), **options}
    if name == "bart":
        return pbc.bart(f"y ~ {covariates} + z", data, **options)
    options.setdefault("propensity", "p")
    if name == "lbcf":
        data, options = two_waves(data), {**options, "id": "unit", "time": "wave"}
    return getattr(pbc, name)(f"y ~ {covariates} | z", data, **options)


def new_rows(name, data):
    return two_waves(data) if name == "lbcf" else data


def main(fitted, newdata=None, **given):
    """The quantity that an estimator is for, with one item per row of a cross-section."""
    name = fitted.call.estimator
    method = fitted.predict if name == "bart" else fitted.effects
    return method(None if newdata is None else new_rows(name, newdata), **given)


def same(one, other):
    return np.array_equal(one.draws, other.draws, equal_nan=True)


def report(fitted):
    """The printed summary on one line. Chains this short need not agree."""
    with warnings.catch_warnings(action="ignore", category=pbc.ConvergenceWarning):
        return " ".join(str(fitted.summary()).split())


def panel(n=120, waves=4, seed=0, effects=(1.0, 2.0, 3.0)):
    """Units with a persistent level, whose effects, one per later wave, last."""
    rng = np.random.default_rng(seed)
    sex, x = rng.integers(2, size=n), rng.normal(size=(waves, n))
    chance = expit(x / 2)
    z = 1.0 * (rng.random((waves, n)) < chance)
    steps = 1 + x / 2 + z * np.array([0, *effects[: waves - 1]])[:, None]
    y = sex + rng.normal(0, 0.5, n) + steps.cumsum(axis=0) + rng.normal(0, 0.4, (waves, n))
    keys = {"id": np.arange(n).repeat(waves), "t": np.tile(np.arange(1, waves + 1), n)}
    wide = {"y": y, "z": z, "x": x, "p": chance}
    columns = {name: values.T.ravel() for name, values in wide.items()}
    return pd.DataFrame(keys | columns | {"sex": np.array(["f", "m"])[sex].repeat(waves)})


def fit_panel(data, formula="y ~ x + sex | z", **options):
    keys = {"id": "id", "time": "t", "propensity": "p"}
    return pbc.lbcf(formula, data, **{**QUICK, **TREES["lbcf"], **keys, **options})
