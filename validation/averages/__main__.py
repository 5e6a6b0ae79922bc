"""The coverage and error of bcf's averages, beside the plain mean's and, with R, grf's."""

import argparse
import warnings
from typing import Any

import numpy as np
from joblib import Parallel, delayed

from validation.averages import scoring
from validation.averages.designs import SET_ASIDE, TUNING, Study
from validation.designs import DESIGNS
from validation.study import arguments

CASES: dict[str, Any] = {**DESIGNS, **TUNING, **SET_ASIDE}


def simulated(case: str, seed: int) -> Study:
    """Each design has its own random numbers, so that their results are independent."""
    return Study(*CASES[case](np.random.default_rng([seed, *case.encode()])))


def score(case: str, seed: int, given: argparse.Namespace) -> dict:
    study = simulated(case, seed)
    with warnings.catch_warnings(action="ignore"):
        found = scoring.ours(study, seed, **(scoring.SHORT if given.short else {}))
        return found | (scoring.grf(study, seed, given.grf) if given.grf else {})


if __name__ == "__main__":
    parser = arguments(__doc__, CASES, 100)
    parser.add_argument("--short", action="store_true", help="run one short chain")
    parser.add_argument("--grf", type=int, metavar="TREES", help="also run R's grf")
    given = parser.parse_args()
    for case in given.cases or CASES:
        seeds = range(given.first_seed, given.first_seed + given.replications)
        found = Parallel(given.jobs)(delayed(score)(case, seed, given) for seed in seeds)
        print(f"\n{case}\n{scoring.table(found).round(3).to_string()}", flush=True)
