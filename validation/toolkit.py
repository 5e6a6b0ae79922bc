"""The size and power of the test of heterogeneity, and the importance test on pure noise.

    python -m validation.toolkit [case ...] [--replications 200] [--full]

Treatment is confounded in every design, and the propensity is estimated. Fits are one chain of 600
sweeps unless `--full` asks for the default sampler.
"""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import expit, ndtr

import pybartcausal as pbc
from validation.study import Scores, arguments, replicate, report

ROWS = 500
SHORT = {"chains": 1, "burn": 300, "draws": 60, "thin": 5}


def smooth(seed: int, varying: bool) -> pd.DataFrame:
    """Two covariates drive treatment and outcome. A varying effect has the noise's sd, 1."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(6, ROWS))
    z = rng.random(ROWS) < expit(0.8 * x[0] + 0.5 * x[1])
    mean = 2 * x[0] + x[1] + np.sin(2 * x[2]) + 0.5 * x[0] * x[3]
    effect = 1 + varying * (0.6 * x[0] + 0.8 * np.sign(x[4]))
    return (
        pd.DataFrame(x.T).add_prefix("x").assign(z=z, y=mean + z * effect + rng.normal(size=ROWS))
    )


def targeted(seed: int, varying: bool) -> pd.DataFrame:
    """After Hahn, Murray and Carvalho: treatment closely follows a nonlinear baseline."""
    rng = np.random.default_rng(seed)
    x = np.vstack([rng.normal(size=(3, ROWS)), rng.integers(2, size=ROWS)])
    group = rng.integers(3, size=ROWS)
    mean = -6 + np.array([2, -1, -4])[group] + 6 * np.abs(x[2] - 1)
    chance = 0.8 * ndtr(3 * mean / mean.std() - 0.5 * x[0]) + 0.05 + rng.random(ROWS) / 10
    z, effect = rng.random(ROWS) < chance, 1 + 2 * x[1] * x[3] if varying else 1
    frame = pd.DataFrame(x.T).add_prefix("x").assign(group=pd.Categorical(group))
    return frame.assign(z=z, y=mean + z * effect + rng.normal(size=ROWS))


def three_treated(seed: int, varying: bool) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(4, 300))
    z = np.argsort(np.argsort(-x[0] / 2 - rng.gumbel(size=300))) < 3
    y = x[0] + np.sin(x[1]) + z * (1 + varying * x[2]) + rng.normal(size=300)
    return pd.DataFrame(x.T).add_prefix("x").assign(z=z, y=y)


def uneven(seed: int, varying: bool) -> pd.DataFrame:
    """The noise is skewed, and its sd grows steeply with a confounder and with treatment."""
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(5, ROWS))
    z = rng.random(ROWS) < expit(0.8 * x[0] - 0.7)
    noise = (rng.gamma(4, 0.5, ROWS) - 2) * np.exp(0.8 * x[0]) * (1 + z / 2)
    y = x[0] + np.abs(x[1]) + z * (1 + varying * x[2]) + noise
    return pd.DataFrame(x.T).add_prefix("x").assign(z=z, y=y)


def _tests(fit: Any, varying: bool) -> dict[str, Scores]:
    """The true effect is 1 in every group unless it is `varying`."""
    analysis = pbc.analysis
    held = analysis.held_out_scores(fit, n_jobs=1)
    gate, qini = analysis.gate(held), analysis.uplift(held).areas.loc["Qini"]
    scores = {
        "default test rejects": analysis.heterogeneity_test(held).p_value < 0.05,
        "GATE gap rejects": gate.gap["p_value"].iloc[0] < 0.05,
        "Qini rejects": qini["estimate"] > 1.645 * qini["sd"],
        "descriptive ANOVA rejects": analysis.effect_anova(fit).anova["p_value"].iloc[0] < 0.05,
    }
    if not varying:
        scores["GATE coverage"] = ((gate.groups["lower"] < 1) & (gate.groups["upper"] > 1)).mean()
    return {fit.call.estimator: {name: float(value) for name, value in scores.items()}}


def _cross_section(design: Any, varying: bool, seed: int, sampler: dict) -> dict[str, Scores]:
    return _tests(
        pbc.bcf("y ~ . | z", design(seed, varying), seed=seed, n_jobs=1, **sampler), varying
    )


def _panel(seed: int, sampler: dict) -> dict[str, Scores]:
    data = pbc.datasets.dgp2(ROWS // 2, seed).data
    fit = pbc.lbcf("Y ~ U + L | A", data, id="id", time="time", seed=seed, n_jobs=1, **sampler)
    return _tests(fit, False)


def _noise(seed: int, sampler: dict) -> dict[str, Scores]:
    """Small fits and 19 permutations, so that a p-value is one of 0.05, 0.10, ..., 1."""
    data = pd.DataFrame(np.random.default_rng(seed).normal(size=(100, 5)), columns=list("abcdy"))
    fit = pbc.bart("y ~ .", data, trees=20, chains=1, burn=50, draws=50, thin=1, seed=seed)
    out = {}
    for name, covariates in (("all inputs", None), ("one input", "a")):
        p = pbc.analysis.importance_test(fit, covariates, 19, n_jobs=1).p_value
        out[name] = {"p": p, **{f"p ≤ {cut}": float(p <= cut) for cut in (0.05, 0.25, 0.5, 0.75)}}
    return out


CASES: dict[str, Any] = {
    "smooth-constant": partial(_cross_section, smooth, False),
    "smooth-varying": partial(_cross_section, smooth, True),
    "targeted-constant": partial(_cross_section, targeted, False),
    "targeted-varying": partial(_cross_section, targeted, True),
    "three-treated-constant": partial(_cross_section, three_treated, False),
    "uneven-constant": partial(_cross_section, uneven, False),
    "panel-constant": _panel,
    "noise": _noise,
}


def summarise(case: str, scores: pd.DataFrame) -> None:
    report(case, scores)
    for name, own in scores["p"].groupby("method") if "p" in scores else ():
        counts = np.bincount(np.round(20 * own).astype(int) - 1, minlength=20)
        print(
            f"{name}: chi-square test of uniform p-values, p = {stats.chisquare(counts).pvalue:.2f}"
        )


def main() -> None:
    parser = arguments(__doc__, CASES, 200)
    parser.add_argument("--full", action="store_true", help="use the default sampler")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.replications)
    for case in given.cases or CASES:
        one = partial(CASES[case], sampler={} if given.full else SHORT)
        summarise(case, replicate(one, seeds, given.jobs))


if __name__ == "__main__":
    main()
