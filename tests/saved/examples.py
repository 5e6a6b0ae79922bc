"""A small fit of each kind, and what a user would ask of it."""

import warnings
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

import pybartcausal as pbc

FIXTURES = Path(__file__).with_name("fixtures")
SMALL = {"chains": 2, "burn": 20, "draws": 8, "thin": 1, "seed": 1, "n_jobs": 1, "progress": False}
PANEL = {"id": "id", "time": "time"}
CAUSAL = "y ~ scale(x) + log(size) + region + gappy | z"


def people(n=60, seed=0):
    rng = np.random.default_rng(seed)
    x, z = rng.normal(size=n), rng.random(n) < 0.5
    frame = {
        "name": [f"Person {number}" for number in range(n)],
        "x": x,
        "size": rng.integers(1, 50, n),
        "region": rng.choice(["north", "south", "west"], n),
        "gappy": np.where(rng.random(n) < 0.2, np.nan, rng.random(n)),
        "school": rng.choice(list("abcd"), n),
        "weight": rng.uniform(0.5, 2, n),
        "z": np.where(z, "yes", "no"),
        "y": x + 2 * z + rng.normal(size=n),
    }
    return pd.DataFrame(frame, pd.Index(np.arange(n) * 3, name="row"))


def panel(n=60, seed=0):
    frame = pbc.datasets.gesttools_panel(n, seed)
    return frame.assign(Y2=frame["Y"] + np.cos(np.arange(len(frame))), name="Person")


def gappy_panel():
    """`L` is missing at one wave or the other for some units, so each fills the other's gaps."""
    frame = panel().query("time < 3")
    return frame.assign(L=frame["L"].mask(np.arange(len(frame)) % 7 == 0))


def adopters():
    frame = panel()
    return frame.assign(A=(frame["A"] * (frame["time"] > 1)).groupby(frame["id"]).cummax())


def _tiny_propensity():
    return pbc.BartPrior(max_depth=1, sparse=True, linear=True)


MAKERS = {
    "bart": lambda: pbc.bart("y ~ . - name", people(), trees=5, group="school", **SMALL),
    "probit": lambda: pbc.bart(
        "z ~ x + region", people(), trees=5, offset=0.1, prior=pbc.BartPrior(k=3), **SMALL
    ),
    "bcf": lambda: pbc.bcf(
        CAUSAL,
        people(),
        trees=(5, 3),
        survey_weights=people()["weight"].to_numpy(),
        prior=pbc.BcfPrior(propensity=_tiny_propensity()),
        **SMALL,
    ),
    "bcf-paper": lambda: pbc.bcf(
        "y ~ x + region | z | x", people(), trees=(5, 3), preset="paper", propensity=0.5, **SMALL
    ),
    "bart_ite": lambda: pbc.bart_ite(CAUSAL, people(), trees=5, propensity=0.5, **SMALL),
    "s_learner": lambda: pbc.s_learner(CAUSAL, people(), trees=5, propensity=0.5, **SMALL),
    "x_learner": lambda: pbc.x_learner(CAUSAL, people(), trees=5, propensity=0.5, **SMALL),
    "linear_interaction": lambda: pbc.linear_interaction(
        CAUSAL, people(), propensity=0.5, precision_weights="weight", chains=2, draws=8, seed=1
    ),
    "lbcf": lambda: pbc.lbcf(
        "Y ~ U + lag(L) | A",
        panel().query("time < 3"),
        trees=(3, 3, 2),
        prior=pbc.LbcfPrior(propensity=_tiny_propensity()),
        **PANEL,
        **SMALL,
    ),
    "lbcf-plausible": lambda: pbc.lbcf(
        "Y ~ U + L | A",
        panel(),
        trees=(3, 3, 2),
        plausible_values=["Y", "Y2"],
        propensity=0.5,
        **PANEL,
        **SMALL | {"chains": 1},
    ),
    "lbcf-gaps": lambda: pbc.lbcf(
        "Y ~ U + L | A",
        gappy_panel(),
        trees=(3, 3, 2),
        prior=pbc.LbcfPrior(propensity=_tiny_propensity()),
        **PANEL,
        **SMALL,
    ),
    "did": lambda: pbc.did(
        "Y ~ U + L | A",
        adopters(),
        trees=(3, 2),
        prior=pbc.DidPrior(propensity=_tiny_propensity()),
        **PANEL,
        **SMALL,
    ),
    "gest": lambda: pbc.gest("Y ~ U + L | A", panel(100), bootstrap=20, seed=1, **PANEL),
    "ltmle": lambda: pbc.ltmle("Y ~ U + L | A", panel(200), reference=[1, 1, 0], **PANEL),
}


@cache
def fitted(kind):
    with warnings.catch_warnings(action="ignore"):
        return MAKERS[kind]()


def answers(fit):
    """What a user would ask of a fit, as plain numbers. New rows are raw and need no generator."""
    with warnings.catch_warnings(action="ignore"):
        if not hasattr(fit, "predict"):
            return {"ate": fit.ate().to_frame().to_numpy().ravel().tolist()}
        new = fit.data.iloc[:12]
        if "x" in new:
            new = new.assign(x=np.linspace(-1, 1, 12))
        if isinstance(fit, pbc.DidFit):
            found = {"events": fit.event_study().mean()}
        else:
            found = {"new": fit.predict(new).to_frame(), "fitted": fit.predict().mean().iloc[:12]}
        if hasattr(fit, "ate"):
            found |= {"ate": fit.ate(method="model").to_frame(), "effects": fit.effects(new).mean()}
    return {name: values.to_numpy().ravel().tolist() for name, values in found.items()}


def printed(fit):
    with warnings.catch_warnings(action="ignore"):
        return [repr(fit), repr(fit.summary())]
