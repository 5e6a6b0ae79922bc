"""Staggered adoption: `did` beside Callaway and Sant'Anna's doubly robust estimator.

That estimator is written out here, with linear and logistic models and the not-yet-treated as
controls. The truth is the sample's. `--grf` also scores the rows' effects of R's grf, with a causal
forest on each cohort's change from its last untreated wave to each later one.
"""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

import pybartcausal as pbc
from validation.study import Scores, arguments, average_scores, replicate, report_errors, row_scores

SHORT: dict[str, Any] = {"chains": 1, "burn": 300, "draws": 400, "thin": 2}
COVARIATES = ["a", "b", "c", "d"]
FORMULA = "y ~ a + b + c + d | z"


@dataclass(frozen=True)
class Design:
    units: int = 400
    waves: int = 7
    persistence: float = 0.0
    """The errors' autoregression; 1 is a random walk."""
    curved: int = 0
    """Which of two nonlinear trends there is, if either."""
    never: bool = True
    missing: float = 0.0
    clusters: int = 0
    """Units adopt, and have shocks, in so many clusters."""
    uneven: bool = False
    """Whether the noise is skewed, and wider for units that tend to adopt."""
    pre_trend: float = 0.0


DESIGNS = {
    "linear": Design(),
    "random walk": Design(persistence=1.0),
    "curved": Design(curved=1, persistence=0.5),
    "clusters": Design(clusters=16, persistence=0.3),
    "pre-trend": Design(pre_trend=0.15),
}
SET_ASIDE = {
    "no never-treated, gaps": Design(never=False, missing=0.15, persistence=0.6, waves=8),
    "curved over time": Design(curved=2, units=600, waves=6, persistence=0.2),
    "small": Design(units=50, waves=10, persistence=0.8),
    "uneven": Design(uneven=True, units=300, waves=5, persistence=0.4),
    "ten clusters": Design(clusters=10, units=300, persistence=0.7, waves=8),
}


def simulate(design: Design, seed: int) -> pd.DataFrame:
    """A long panel, with each row's true `effect` and its `since`."""
    rng, n, waves = np.random.default_rng([8, seed]), design.units, design.waves
    a, b, c, level = rng.standard_normal((4, n))
    d, time = rng.integers(2, size=n), np.arange(waves)[:, None]
    curve = [0.0 * a, a**2 - 1 + 1.5 * (b * c > 0), 2 * np.abs(b) + np.sin(2 * a) - 1.6]
    lean = 0.4 * a - 0.3 * b + 0.6 * level + 0.6 * curve[design.curved] + rng.logistic(size=n)
    cluster = np.arange(n) % (design.clusters or n)
    lean = lean[cluster]
    starts = np.unique(np.linspace(2, waves - 1, 4).round().astype(int))
    edges = np.linspace(0, 0.6 if design.never else 1, len(starts) + 1)[1:]
    rank = pd.Series(-lean).rank(pct=True).to_numpy()
    cohort = np.append(starts, waves)[np.searchsorted(edges, rank)]

    shocks = rng.standard_normal((waves, n))
    if design.uneven:
        shocks = (rng.standard_exponential((waves, n)) - 1) * np.exp(0.3 * level + 0.3 * a)
    if design.clusters:
        shocks += 0.4 * rng.standard_normal((waves, design.clusters))[:, cluster]
    for wave in range(1, waves):
        shocks[wave] += design.persistence * shocks[wave - 1]
    shape = time + 1.5 * np.sin(time) if design.curved == 2 else time
    trend = (0.3 * a + 0.2 * d - 0.15 * b + 0.5 * curve[design.curved]) * shape + np.cos(time)
    trend = trend + design.pre_trend * time * (cohort < waves)
    since = time - cohort
    effect = (since >= 0) * (1 + 0.5 * b + 0.6 * (c > 0) + 0.2 * since - 0.1 * (cohort - 2))
    y = 2 * level + a + trend + effect + shocks
    columns = {"id": np.arange(n), "wave": time, "a": a, "b": b, "c": c, "d": d, "y": y}
    columns |= {"z": 1 * (since >= 0), "effect": effect, "event": since, "cluster": cluster}
    frame = pd.DataFrame({k: np.broadcast_to(v, y.shape).ravel() for k, v in columns.items()})
    return frame[rng.random(len(frame)) >= design.missing]


def comparisons(data: pd.DataFrame) -> Any:
    """For each cohort and later wave: its rows, and covariates, arm and change beside controls'."""
    y = data.pivot(index="id", columns="wave", values="y")
    units = data.assign(cohort=data["wave"] - data["event"]).groupby("id").first()
    for (event, wave), rows in data[data["z"] == 1].groupby(["event", "wave"]):
        change, arm = y[wave] - y[wave - event - 1], units["cohort"] == wave - event
        keep = change.notna() & (arm | (units["cohort"] > wave))
        if arm[keep].any() and (~arm[keep]).sum() > len(COVARIATES) + 1:
            rows = rows[keep[rows["id"]].to_numpy()].sort_values("id")
            yield (
                rows,
                units.loc[keep, COVARIATES].to_numpy(float),
                arm[keep].to_numpy(),
                change[keep].to_numpy(),
            )


def doubly_robust(x: NDArray, arm: NDArray, change: NDArray) -> float:
    x = np.column_stack([np.ones(len(x)), x])
    slopes = np.zeros(x.shape[1])
    for _ in range(12):
        chance = expit(x @ slopes)
        information = (x.T * chance * (1 - chance)) @ x + 1e-3 * np.eye(len(slopes))
        slopes += np.linalg.solve(information, x.T @ (arm - chance) - 1e-3 * slopes)
    left = change - x @ np.linalg.lstsq(x[~arm], change[~arm])[0]
    return left[arm].mean() - np.average(left[~arm], weights=np.exp(x[~arm] @ slopes))


def grf_effects(x: NDArray, arm: NDArray, change: NDArray) -> NDArray:
    from rpy2 import robjects

    forest = robjects.r(
        "function(x, w, y) predict(grf::causal_forest(matrix(x, length(y)), y, w, "
        "num.trees = 300, num.threads = 1, seed = 1))$predictions"
    )
    vectors = (robjects.FloatVector(own) for own in (x.T.ravel(), 1.0 * arm, change))
    return np.array(forest(*vectors))[arm]


def one(design: Design, options: dict[str, Any], grf: bool, seed: int) -> dict[str, Scores]:
    data, group = simulate(design, seed), "cluster" if design.clusters else None
    fit = pbc.did(FORMULA, data, id="id", time="wave", group=group, seed=seed, n_jobs=1, **options)
    att, study = fit.ate(), fit.event_study().to_frame()
    rows = data.loc[att.rows.index[att.rows]]
    truth, leads = rows.groupby("event")["effect"].mean(), study[study.index < 0]
    ours = average_scores("ATT", att.to_frame().iloc[0], rows["effect"].mean())
    events = row_scores(
        "events", study[study.index >= 0], truth.to_numpy()[: (study.index >= 0).sum()]
    )
    ours |= {"events error": events["events RMSE"], "events coverage": events["events coverage"]}
    ours["leads reject"] = ((leads["lower"] > 0) | (leads["upper"] < 0)).mean()
    ours["joint test rejects"] = float(fit.placebo_test() < 0.05)
    each = row_scores("rows", fit.effects().to_frame().loc[rows.index], rows["effect"])
    ours |= {"rows error": each["rows RMSE"], "rows coverage": each["rows coverage"]}

    cells = list(comparisons(data))
    rows = pd.concat(
        [own.assign(error=doubly_robust(*rest) - own["effect"]) for own, *rest in cells]
    )
    by_event = rows.groupby("event")["error"].mean()
    peer = {"ATT error": abs(rows["error"].mean()), "events error": np.sqrt(np.mean(by_event**2))}
    scores = {"did": ours, "doubly robust": peer}
    if grf:
        errors = np.concatenate([grf_effects(*rest) - own["effect"] for own, *rest in cells])
        scores["grf"] = {"rows error": np.sqrt(np.nanmean(errors**2))}
    return scores


def main() -> None:
    designs = DESIGNS | SET_ASIDE
    parser = arguments(__doc__, designs, 100)
    parser.add_argument("--short", action="store_true", help="one chain of 1,100 sweeps")
    parser.add_argument("--grf", action="store_true", help="score R's grf too")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.replications)
    for name in given.cases or designs:
        study = partial(one, designs[name], SHORT if given.short else {}, given.grf)
        report_errors(name, replicate(study, seeds, given.jobs))


if __name__ == "__main__":
    main()
