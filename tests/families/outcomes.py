"""Small studies with an outcome of each family, and the truth."""

from functools import cache

import numpy as np
import pandas as pd
from scipy.special import expit

import pybartcausal as pbc

SHORT = {"chains": 2, "burn": 300, "draws": 50, "thin": 4, "seed": 1, "n_jobs": 1}
TINY = {"chains": 2, "burn": 40, "draws": 10, "thin": 1, "seed": 1, "n_jobs": 1}
FAMILY_OF = {"uneven": "normal", "visits": "count", "cost": "positive", "spent": "positive"}


def study(n=800, seed=0):
    """Each outcome has its mean in `<name> mean`, and its effect in `<name> effect`."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=(3, n))
    z, years = 1 * (rng.random(n) < expit(0.5 * a)), rng.uniform(0.5, 4, n)
    data = pd.DataFrame({"a": a, "b": b, "c": c, "z": z, "e": expit(0.5 * a), "years": years})
    arm = np.arange(2)[:, None]
    level, chance = np.exp(0.6 * a + 0.4 * arm), expit(b + 0.5 * arm)
    means = {"uneven": a + arm * (1 + b / 2), "visits": level, "cost": 50 * level}
    for name, both in (means | {"spent": 50 * level * chance}).items():
        data[f"{name} mean"], data[f"{name} effect"] = np.choose(z, both), both[1] - both[0]
    data["uneven"] = data["uneven mean"] + np.exp(0.8 * c) * rng.normal(size=n)
    data["visits"] = rng.poisson(data["visits mean"] * rng.gamma(3, 1 / 3, n))
    data["cost"] = data["cost mean"] * rng.gamma(2, 0.5, n)
    data["spent"] = data["cost"] * (rng.random(n) < np.choose(z, chance))
    return data


def panel(units=300, seed=0):
    """Three waves. Treatment multiplies that wave's mean by 1.5, and adds 0.7 to its logit."""
    rng = np.random.default_rng(seed)
    data = pd.DataFrame({"id": np.arange(units).repeat(3), "t": np.tile([1, 2, 3], units)})
    data["a"], n = rng.normal(size=units).repeat(3), 3 * units
    data["z"] = 1 * (rng.random(n) < 0.5) * (data["t"] > 1)
    level, logit = 2 * np.exp(0.6 * data["a"]), 2 * data["a"]
    mean = level * 1.5 ** data["z"]
    data["visits"], data["cost"] = rng.poisson(mean), mean * rng.gamma(2, 0.5, n)
    data["spent"] = data["cost"] * (rng.random(n) < 0.5) * 2
    data["event"] = 1 * (rng.random(n) < expit(logit + 0.7 * data["z"]))
    effects = dict.fromkeys(("visits", "cost", "spent"), level / 2)
    effects["event"] = expit(logit + 0.7) - expit(logit)
    return data.assign(**{f"{name} effect": own for name, own in effects.items()})


@cache
def fitted(name):
    return pbc.bcf(f"{name} ~ a + b + c | z", study(), propensity="e", **SHORT)


@cache
def fitted_panel(name):
    return pbc.lbcf(f"{name} ~ a | z", panel(), id="id", time="t", propensity=0.5, **SHORT)


def is_near(posterior, truth):
    table = posterior.to_frame()
    return (abs(table["estimate"] - truth) < 4 * table["sd"]).all()
