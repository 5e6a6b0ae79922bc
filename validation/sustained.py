"""The effect of a whole course of treatment, where treatment changes later covariates.

`lbcf(...).sustained()` is scored at the last wave beside `gest` and `ltmle`. The truth is the
sample's: each unit is run under both courses with the same noise. `gest`'s model of the effect is
right in the designs whose effect has no moderator and whose outcome is numeric.
"""

import time
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit, ndtr

import pybartcausal as pbc
from validation.study import Scores, arguments, average_scores, replicate, report_errors, row_scores

SHORT: dict[str, Any] = {"chains": 1, "burn": 400, "draws": 200, "thin": 4}


@dataclass(frozen=True)
class Design:
    units: int = 500
    waves: int = 4
    through_x: float = 0.6
    """What treatment adds to the next wave's x."""
    memory: float = 0.4
    """The slope of the outcome on the one before."""
    level: float = 0.0
    """The sd of each unit's own lasting level."""
    curved: bool = False
    moderated: bool = False
    two_valued_x: bool = False
    absorbing: bool = False
    binary: bool = False


DESIGNS = {
    "linear": Design(),
    "moderated": Design(moderated=True, level=0.7, memory=0.0),
    "two-valued covariate": Design(two_valued_x=True, waves=3),
}
SET_ASIDE = {
    "curved": Design(curved=True, through_x=-0.5, level=0.5),
    "absorbing": Design(absorbing=True, moderated=True, waves=5, units=400),
    "binary": Design(binary=True, waves=3, units=700),
}


def run(design: Design, seed: int, arm: int | None = None) -> tuple[pd.DataFrame, NDArray]:
    """A panel under its natural course or in one `arm`, and each row's mean outcome."""
    rng, n = np.random.default_rng([7, seed]), design.units
    a, b, x, w, level = rng.standard_normal((5, n))
    y, z, rows, means = np.zeros(n), np.zeros(n), [], []
    for wave in range(design.waves):
        x = 0.5 * x + design.through_x * z + 0.2 * y + 0.3 * a + 0.8 * rng.standard_normal(n)
        x = 2.0 * (x > 0.3) - 1 if design.two_valued_x else x
        w = 0.6 * w + 0.8 * rng.standard_normal(n)
        curve = design.curved * (np.abs(x) + 0.7 * np.sin(2 * b))
        odds = 0.5 * x - 0.2 * y + 0.3 * b + 0.6 * curve + 0.5 * z - 0.4 - design.absorbing
        drawn = np.maximum(rng.random(n) < expit(odds), z * design.absorbing)
        z = (drawn if arm is None else np.full(n, arm)) * float(wave > 0)
        effect = 0.5 + design.moderated * (0.4 * a + 0.5 * (b > 0))
        mean = design.memory * y + 0.6 * x + 0.3 * w + 0.4 * b + curve + effect * z
        y = mean + design.level * level + rng.standard_normal(n)
        if design.binary:
            mean, y = ndtr(mean), 1.0 * (y > 0)
        columns = {"a": a, "b": b, "x": x, "w": w, "z": z if wave else np.nan, "y": y}
        rows.append(pd.DataFrame({"id": np.arange(n), "wave": wave, **columns}))
        means.append(mean)
    return pd.concat(rows, ignore_index=True), np.concatenate(means)


def one(design: Design, options: dict[str, Any], seed: int) -> dict[str, Scores]:
    data = run(design, seed)[0]
    effects = pd.Series(run(design, seed, 1)[1] - run(design, seed, 0)[1])
    truth, keys = effects.iloc[-design.units :].mean(), {"id": "id", "time": "wave"}
    formula, start = "y ~ a + b + x + w | z", time.process_time()
    common: dict[str, Any] = {**keys, "seed": seed, "n_jobs": 1}
    fit = pbc.lbcf(formula, data, **common, **options)
    fitted = time.process_time()
    last = fit.sustained(by="wave").to_frame().iloc[-1]
    share = (time.process_time() - fitted) / (fitted - start)
    rows = fit.sustained_effects().to_frame()
    scores = {"lbcf": average_scores("last", last, truth) | {"time / fit's": share}}
    scores["lbcf"] |= row_scores("rows", rows, effects[rows.index])
    peers = {"ltmle": pbc.ltmle(formula, data, **common).ate()}
    if not (design.binary or design.absorbing):
        peers["gest"] = pbc.gest(formula, data, **common).sustained()
    return scores | {
        name: average_scores("last", own.to_frame().iloc[0], truth) for name, own in peers.items()
    }


def main() -> None:
    designs = DESIGNS | SET_ASIDE
    parser = arguments(__doc__, designs, 100)
    parser.add_argument("--short", action="store_true", help="one chain of 1,200 sweeps")
    given = parser.parse_args()
    seeds = range(given.first_seed, given.first_seed + given.replications)
    for name in given.cases or designs:
        study = partial(one, designs[name], SHORT if given.short else {})
        report_errors(name, replicate(study, seeds, given.jobs))


if __name__ == "__main__":
    main()
