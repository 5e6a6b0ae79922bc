"""The longitudinal paper's Tables 1 and 2, and designs that the published model fails."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import pybartcausal as pbc
from pybartcausal.datasets import Simulated, dgp1, dgp2
from validation.study import Scores, arguments, average_scores, replicate, report, row_scores

AS_PUBLISHED: dict[str, Any] = {"chains": 1, "burn": 500, "draws": 500, "thin": 1}
PRESETS: dict[str, dict[str, Any]] = {"default": {}, "paper": {"preset": "paper", **AS_PUBLISHED}}


def fit(
    data: pd.DataFrame, seed: int, formula: str = "y ~ . | z", time: str = "wave", **options: Any
) -> Any:
    return pbc.lbcf(formula, data, id="id", time=time, seed=seed, n_jobs=1, **options)


def train_and_test(seed: int, **design: Any) -> tuple[Simulated, Simulated]:
    """500 units of DGP1 to fit, and 1,000 new ones to score."""
    rng = np.random.default_rng([1, seed])
    return dgp1(500, rng, **design), dgp1(1000, rng, **design)


def differences(data: pd.DataFrame) -> pd.DataFrame:
    """One row per unit: the change in the outcome, and everything known before it."""
    first, second = (data[data["wave"] == wave].set_index("id") for wave in (1, 2))
    wide = first.filter(like="x").add_suffix("_1").join(second.filter(like="x").add_suffix("_2"))
    return wide.assign(y1=first["y"], z=second["z"], change=second["y"] - first["y"])


def dgp1_scores(growth: pd.DataFrame, effect: pd.DataFrame, test: Simulated) -> Scores:
    truth = test.truth.dropna()
    scores = row_scores("growth", growth, truth["growth"]) | row_scores(
        "effect", effect, truth["effect"]
    )
    residual = test.data["y"][test.data["wave"] == 1].to_numpy() - truth["baseline"]
    estimate, baseline = growth["estimate"].to_numpy(), truth["baseline"]
    scores["false slope"] = np.polyfit(residual, estimate - truth["growth"], 1)[0]
    slopes = [np.polyfit(baseline, values, 1)[0] for values in (estimate, truth["growth"])]
    return scores | {"real slope / truth": slopes[0] / slopes[1]}


def two_waves(seed: int, on_differences: bool = False, **design: Any) -> dict[str, Scores]:
    train, test = train_and_test(seed, **design)
    scores = {}
    for name, options in PRESETS.items():
        model = fit(train.data, seed, **options)
        frames = model.growth(test.data).to_frame(), model.effects(test.data).to_frame()
        scores[name] = dgp1_scores(*frames, test)
    if on_differences:
        old, new = differences(train.data), differences(test.data)
        common: dict[str, Any] = {"seed": seed, "n_jobs": 1, "preset": "paper", **AS_PUBLISHED}
        bart = pbc.s_learner(
            "change ~ . | z", old, trees=200, prior=pbc.BartPrior.of("paper"), **common
        )
        bcf = pbc.bcf("change ~ . | z", old, trees=(170, 30), **common)
        for name, model in {"BART": bart, "BCF": bcf}.items():
            frames = model.baseline(new).to_frame(), model.effects(new).to_frame()
            scores[name] = dgp1_scores(*frames, test)
    return scores


def wave_scores(model: Any, truth: pd.Series, time: str) -> Scores:
    """Scores of the ATE overall and in each wave, and of each row's effect."""
    effects = model.effects().to_frame()
    truth = truth[effects.index]
    scores = average_scores("ATE", model.ate().to_frame().iloc[0], truth.mean())
    waves = truth.groupby(model.data[time]).mean()
    for wave, row in model.ate(by=time).to_frame().iterrows():
        scores |= average_scores(f"wave {wave}", row, waves[wave])
    return scores | row_scores("effect", effects, truth)


def true_linear_model(data: pd.DataFrame) -> Scores:
    """Least squares on the terms that generate DGP2: wave by wave, and pooled."""
    units = data.groupby("id")
    terms = data.assign(earlier=units["A"].shift(), total=units["L"].cumsum(), one=1.0)
    later = terms[terms["time"] > 1]
    scores = {}
    for name, rows in [("ATE", later), *((f"wave {t}", g) for t, g in later.groupby("time"))]:
        design = rows[["A", "earlier", "total", "U", "one"]]
        scores[f"{name} error"] = abs(np.linalg.lstsq(design, rows["Y"])[0][0] - 1)
    return scores


def table2(seed: int) -> dict[str, Scores]:
    panel = dgp2(500, np.random.default_rng([2, seed]))
    scores = {
        name: wave_scores(
            fit(panel.data, seed, "Y ~ U + L | A", "time", **options), panel.truth["effect"], "time"
        )
        for name, options in PRESETS.items()
    }
    return scores | {"true linear model": true_linear_model(panel.data)}


def gaps(seed: int) -> dict[str, Scores]:
    """DGP1 with 20% of treatments and 5% of covariates missing, and 15% selective drop-out."""
    rng = np.random.default_rng([3, seed])
    panel = dgp1(500, rng)
    data = panel.data.copy()
    covariates = data.filter(like="x")
    data[covariates.columns] = covariates.mask(rng.random(covariates.shape) < 0.05)
    data["z"] = data["z"].mask(rng.random(len(data)) < 0.2)
    earlier = data["y"].shift()[data["wave"] == 2]
    leaves = rng.random(500) < expit(-2.04 - (earlier - earlier.mean()) / earlier.std())
    data = data.drop(earlier.index[leaves])
    return {
        name: wave_scores(fit(data, seed, **options), panel.truth["effect"], "wave")
        for name, options in PRESETS.items()
    }


def fading_panel(units: int, waves: int, seed: int, fade: float = 0.5) -> Simulated:
    """Units with a level of their own, sticky treatment that follows the last outcome, and an
    effect that varies over units and waves. Each wave keeps the share `fade` of earlier effects."""
    rng = np.random.default_rng([4, seed])
    steady, level = rng.normal(size=(3, units)), rng.normal(0, 0.7, units)
    x, y, z, carried = rng.normal(size=units), np.zeros(units), np.zeros(units), np.zeros(units)
    rows = []
    for wave in range(waves):
        x = 0.7 * x + 0.7 * rng.normal(size=units)
        z = (rng.random(units) < expit(z - 0.8 + 0.5 * x + 0.4 * (y - y.mean()))) * float(wave > 0)
        effect = 0.5 + 0.15 * np.sin(wave) + 0.4 * (steady[1] > 0)
        carried = fade * carried + z * effect
        y = np.sin(2 * steady[0]) + 0.1 * wave * (1 + steady[2]) + 0.5 * x + 0.3 * np.abs(x)
        y = y + level + carried + rng.normal(0, 0.7, units)
        columns = {
            "id": np.arange(units),
            "wave": wave + 1,
            "y": y,
            "z": z,
            "x": x,
            "effect": effect,
        }
        rows.append(pd.DataFrame(columns | {f"u{j + 1}": steady[j] for j in range(3)}))
    data = pd.concat(rows, ignore_index=True)
    return Simulated(data.drop(columns="effect"), data[["effect"]])


def fading(seed: int, waves: int, fade: float) -> dict[str, Scores]:
    panel = fading_panel(500, waves, seed, fade)
    scores = {}
    for name, options in PRESETS.items():
        each = pd.Series(
            wave_scores(fit(panel.data, seed, **options), panel.truth["effect"], "wave")
        )
        scores[name] = (
            each.groupby(lambda key: key.translate(_NO_DIGITS), sort=False).mean().to_dict()
        )
    return scores


_NO_DIGITS = str.maketrans("", "", "0123456789")

CASES: dict[str, Callable[[int], dict[str, Scores]]] = {
    "table1": partial(two_waves, on_differences=True),
    "unit-effect": partial(two_waves, noise=2.0, unit_sd=4.0),
    "selection": partial(two_waves, noise=2.0, unit_sd=4.0, select_on_outcome=True),
    "table2": table2,
    "gaps": gaps,
    "fading": partial(fading, waves=4, fade=0.3),
    "building": partial(fading, waves=4, fade=1.3),
    "twenty-waves": partial(fading, waves=20, fade=0.5),
}

if __name__ == "__main__":
    given = arguments(__doc__, CASES, 200).parse_args()
    for case in given.cases or CASES:
        seeds = range(given.first_seed, given.first_seed + given.replications)
        report(case, replicate(CASES[case], seeds, given.jobs))
