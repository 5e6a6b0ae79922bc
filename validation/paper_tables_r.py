"""The longitudinal paper's Tables 1 and 2 with its comparators in R, beside the published LBCF.

Needs R with bartCause, bcf, grf, gesttools and ltmle. `table2` has no intervals for gesttools;
`table2-bootstrap` adds them, slowly.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.datasets import dgp2
from r_compat import adapters
from validation import longitudinal
from validation.gmethods import table2 as published
from validation.gmethods.record import run_gesttools
from validation.longitudinal import AS_PUBLISHED, differences, train_and_test
from validation.study import Scores, arguments, average_scores, replicate, report, row_scores

RESAMPLES = 200


def table1(seed: int) -> dict[str, Scores]:
    """DGP1. R's methods are fitted to the change in the outcome, with the paper's trees.

    Each has a propensity from dbarts. With its own estimate, grf would have far more bias.
    """
    train, test = train_and_test(seed)
    old, new, truth = differences(train.data), differences(test.data), test.truth.dropna()
    formula = "change ~ . | z"
    options: dict[str, Any] = {"seed": seed, **AS_PUBLISHED}
    lbcf = longitudinal.fit(train.data, preset="paper", **options)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "bcf: A low", adapters.RWarning)  # the paper's burn-in
        bart = adapters.bartCause(formula, old, trees=200, **options)
        bcf = adapters.bcf(formula, old, trees=(170, 30), **options)
    grf = adapters.grf(formula, old, trees=200, propensity=bcf.propensity, seed=seed)
    found: dict[str, dict[str, Any]] = {
        "LBCF": {"growth": lbcf.growth(test.data), "effect": lbcf.effects(test.data)},
        "BART": {"growth": bart.baseline(new), "effect": bart.effects(new)},
        "BCF": {"growth": bcf.baseline(new), "effect": bcf.effects(new)},
        "GRF": {"effect": grf.effects(new)},
    }
    scores: dict[str, Scores] = {method: {} for method in found}
    for method, quantities in found.items():
        for name, values in quantities.items():
            scores[method] |= row_scores(name, values.to_frame(), truth[name])
    return scores


def gesttools(seed: int, resamples: int = 0) -> dict[str, Scores]:
    """The paper's call of gesttools on `table2`'s data. Only resamples give it an interval."""
    call = published.arguments(np.random.default_rng([2, seed]))
    answer = run_gesttools("gestMultiple", call, resamples, seed)
    row = {"estimate": answer["psi"][0]}
    if not resamples:
        return {"gesttools": {"ATE error": abs(row["estimate"] - 1)}}
    row["lower"], row["upper"] = np.quantile(answer["replicates"][:, 0], [0.025, 0.975])
    return {"gesttools": average_scores("ATE", pd.Series(row), 1.0)}


def table2(seed: int) -> dict[str, Scores]:
    """DGP2, where a wave's treatment raises that wave's outcome by 1."""
    data = dgp2(500, np.random.default_rng([2, seed])).data
    formula = "Y ~ U + L | A"
    panel: dict[str, Any] = {"id": "id", "time": "time"}
    scores = gesttools(seed)
    lbcf = longitudinal.fit(data, seed, formula, "time", preset="paper", **AS_PUBLISHED)
    for wave, row in lbcf.ate(by="time").to_frame().iterrows():
        scores[f"LBCF, wave {wave}"] = average_scores("ATE", row, 1.0)
    if data.groupby("id")["A"].max().all():  # with no unit never treated, LTMLE counts as a miss
        return scores | {"LTMLE": {"ATE coverage": 0.0}}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", adapters.RWarning)  # few units are never treated
        ltmle = adapters.ltmle(formula, data, regime=[0, 0, 1], reference=[0, 0, 0], **panel)
    return scores | {"LTMLE": average_scores("ATE", ltmle.ate().to_frame().iloc[0], 1.0)}


CASES: dict[str, Callable[[int], dict[str, Scores]]] = {
    "table1": table1,
    "table2": table2,
    "table2-bootstrap": partial(gesttools, resamples=RESAMPLES),
}

if __name__ == "__main__":
    given = arguments(__doc__, CASES, 20).parse_args()
    for case in given.cases or CASES:
        seeds = range(given.first_seed, given.first_seed + given.replications)
        report(case, replicate(CASES[case], seeds, given.jobs))
