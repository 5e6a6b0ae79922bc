"""The accuracy and coverage of causal estimators, on simulated designs and on public benchmarks.

With --data FOLDER, the cases acic and ihdp read FOLDER/acic2016 (x.csv.gz, and settings*.csv.gz
with setting, row, z, y, mu0, mu1) and FOLDER/ihdp/ihdp.csv.gz (replication, row, z, y, mu0, mu1
and covariates x1, x2, ...). The case psid reads FOLDER/realcause/psid.csv.gz (eight covariates,
effect, and z0, y0 to z9, y9). The method grf needs R.
"""

import time
from collections.abc import Callable, Mapping
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat import adapters
from validation.designs import DESIGNS, Sample, smooth
from validation.outcome_designs import SET_ASIDE, TUNING
from validation.study import Scores, arguments, average_scores, replicate, report, row_scores

METHODS: dict[str, Callable[..., Any]] = {
    "bcf": pbc.bcf,
    "bcf-paper": partial(pbc.bcf, preset="paper"),
    "bart_ite": pbc.bart_ite,
    "bart_ite-paper": partial(pbc.bart_ite, preset="paper"),
    "s_learner": pbc.s_learner,
    "x_learner": pbc.x_learner,
    "linear": pbc.linear_interaction,
    "grf": lambda formula, data, seed, n_jobs: adapters.grf(formula, data, seed=seed),
}
SIMULATED: dict[str, Callable[..., Sample]] = {
    **DESIGNS,
    **TUNING,
    **SET_ASIDE,
    "large": partial(smooth, n=50_000),
}


def simulated(design: str, seed: int) -> Sample:
    return SIMULATED[design](np.random.default_rng([5, seed]))


@cache
def benchmark(folder: Path, name: str) -> dict[int, Sample]:
    """The data sets of a public benchmark, by setting or replication."""
    if name == "psid":
        rows = pd.read_csv(folder / "realcause" / "psid.csv.gz")
        return {
            n: Sample(
                rows.iloc[:, :8].assign(y=rows[f"y{n}"], z=rows[f"z{n}"]), rows["effect"].to_numpy()
            )
            for n in range(10)
        }
    if name == "ihdp":
        rows, key = pd.read_csv(folder / "ihdp" / "ihdp.csv.gz"), "replication"
    else:
        files = sorted((folder / "acic2016").glob("settings*.csv.gz"))
        covariates = pd.read_csv(folder / "acic2016" / "x.csv.gz")
        rows, key = pd.concat(map(pd.read_csv, files)).join(covariates, on="row"), "setting"
    return {
        number: Sample(own.filter(regex=r"^(y|z|x_?\d+)$"), (own["mu1"] - own["mu0"]).to_numpy())
        for number, own in rows.groupby(key)
    }


def published(folder: Path, name: str, number: int) -> Sample:
    return benchmark(folder, name)[number]


def score(
    source: Callable[[int], Sample], methods: Mapping[str, Callable[..., Any]], seed: int
) -> dict[str, Scores]:
    data, effect = source(seed)
    scores = {}
    for name, method in methods.items():
        began = time.process_time()
        fit = method("y ~ . | z", data, seed=seed, n_jobs=1)
        rows = row_scores("effect", fit.effects().to_frame(), effect)
        scores[name] = rows | {"CPU seconds": time.process_time() - began}
        for estimand, truth in {"ate": effect.mean(), "att": effect[data["z"] == 1].mean()}.items():
            average = fit.ate(estimand).to_frame().iloc[0]
            scores[name] |= average_scores(estimand.upper(), average, truth)
    return scores


if __name__ == "__main__":
    parser = arguments(__doc__, [*SIMULATED, "acic", "ihdp", "psid"], 200)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=["bcf", "bcf-paper"])
    parser.add_argument("--data", type=Path, help="the folder of the public benchmarks")
    given = parser.parse_args()
    chosen = {name: METHODS[name] for name in given.methods}
    for case in given.cases or (["acic", "ihdp", "psid"] if given.data else DESIGNS):
        seeds = list(range(given.first_seed, given.first_seed + given.replications))
        source = partial(simulated, case)
        if case not in SIMULATED:
            seeds, source = list(benchmark(given.data, case)), partial(published, given.data, case)
        report(case, replicate(partial(score, source, chosen), seeds, given.jobs))
