"""Draw every plot to a folder, to be looked at, and print the seconds that each took.

    python -m validation.toolkit_plots FOLDER [name ...] [--rows 100000] [--columns 60]

The columns' names hold `$` and `_`, and one is long.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

import pybartcausal as pbc
from pybartcausal import analysis, plots

OUTCOME, DOSE, PLACE = "pay_$2$k", "_cost $a^$", "_site$_$"
SAMPLER: dict[str, Any] = {"chains": 2, "burn": 40, "draws": 20, "thin": 1, "seed": 1, "n_jobs": 1}


def study(rows: int, columns: int) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    long = "how_often_the_respondent_felt_unable_to_cope_in_the_last_month"
    names = [DOSE, long, *(f"item_{number}" for number in range(columns - 4))]
    x = rng.normal(size=(len(names), rows))
    data = pd.DataFrame(x.T, columns=names).assign(e=expit(x[0] / 2 + x[1] / 2))
    data[PLACE] = pd.Categorical(rng.integers(columns, size=rows)).rename_categories("${}_$".format)
    data["sex"], data["z"] = rng.choice(["_f", "$m$"], rows), rng.random(rows) < data["e"]
    effect = 1 + np.tanh(2 * x[0]) + 0.5 * (data["sex"] == "_f")
    data[OUTCOME] = x[0] + x[1] * (x[2] > 0) + data["z"] * effect + rng.normal(size=rows)
    return data


def gallery(rows: int, columns: int) -> dict[str, Callable[..., Any]]:
    """For each plot or analysis, a function that fits what it needs and lists its drawings."""
    data, one = study(rows, columns), {"n_jobs": 1}
    formula, causal = f"`{OUTCOME}` ~ . | z", {"propensity": "e", **SAMPLER}
    bcf = cache(lambda: pbc.bcf(formula, data, trees=(20, 10), **causal))
    bart = cache(lambda: pbc.bart(f"`{OUTCOME}` ~ . - e", data, trees=20, **SAMPLER))
    small = cache(lambda: pbc.refit(bcf(), trees=(5, 2)))
    panel = data.assign(id=np.arange(rows) // 2, **{"wave_$t$": np.arange(rows) % 2 + 2009})
    panel[OUTCOME] += np.arange(rows) % 2 * 2
    waves: dict[str, Any] = {"id": "id", "time": "wave_$t$", "trees": (10, 10, 10), **causal}
    lbcf = cache(lambda: pbc.lbcf(formula, panel, **waves))
    held = cache(lambda: analysis.held_out_scores(bcf(), 2, n_jobs=1))
    arguments: dict[str, tuple] = {
        "subgroups": (PLACE,),
        "effect_against": (DOSE,),
        "shap_against": (PLACE,),
        "shap_row": (0,),
        "steps": (0,),
    }
    out: dict[str, Callable[..., Any]] = {}
    for name in plots.__all__:
        fit = lbcf if name.startswith(("growth", "traject", "steps")) else bcf
        out[name] = partial(_plot, getattr(plots, name), fit, arguments.get(name, ()))
    sites = cache(lambda: pbc.refit(small(), formula=f"`{OUTCOME}` ~ sex | z", group=PLACE))
    out["groups"] = partial(_plot, plots.groups, sites, ())
    unit, wave = np.divmod(np.arange(rows), 6)
    adopters = data.assign(id=unit, **{"wave_$t$": wave}, z=wave > 2 + unit % 3)
    keys: dict[str, Any] = {"id": "id", "time": "wave_$t$", **SAMPLER}
    did = cache(lambda: pbc.did(f"`{OUTCOME}` ~ sex | z", adopters, **keys))
    out["event_study"] = partial(_plot, plots.event_study, did, ())
    out["held_out_scores"] = lambda: [held().plot]
    results: list[tuple[Any, Callable[[], Any], tuple, dict]] = [
        (analysis.cross_validate, bart, (2,), one),
        (analysis.two_stage_search, bart, ([5, 10], [1, 3], [0.8, 0.95], [2, 3]), one),
        (analysis.prediction_intervals, bart, (), {}),
        (analysis.residual_checks, bcf, (), {}),
        (analysis.inclusion, bart, (2,), one),
        (analysis.variable_selection, bart, (3, 1), one),
        (analysis.importance_test, bart, (DOSE, 3), one),
        (analysis.interactions, bart, (0,), {}),
        (analysis.partial_dependence, bcf, ([DOSE, PLACE, (DOSE, "sex")],), {}),
        (analysis.ice, bcf, (DOSE,), {}),
        *((f, held, (), {}) for f in (analysis.gate, analysis.uplift, analysis.sensitivity)),
        (analysis.effect_curve, bcf, (DOSE, "sex"), {}),
        (analysis.bootstrap, bcf, (2,), one),
        (analysis.compare, lambda: {"$a_1$": bcf(), "_b": small()}, (), {}),
        *((f, bcf, (), {}) for f in (analysis.effect_anova, analysis.effect_regression)),
        *((f, bcf, (), {}) for f in (analysis.interval_width, analysis.who_benefits)),
        *((f, bcf, (), {}) for f in (analysis.matched, analysis.balance, analysis.factorability)),
    ]
    for function, source, positional, keywords in results:
        out[function.__name__] = partial(_results, function, source, positional, keywords)
    return out


def _plot(function: Any, fit: Callable[[], Any], arguments: tuple) -> list[Callable[..., Any]]:
    return [partial(function, fit(), *arguments)]


def _results(function: Any, source: Any, arguments: tuple, keywords: dict) -> list[Callable]:
    result = function(source(), *arguments, **keywords)
    return [partial(result.plot, kind) for kind in result.drawings]


def main() -> None:
    from matplotlib import pyplot

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--rows", type=int, default=100_000)
    parser.add_argument("--columns", type=int, default=60)
    given = parser.parse_args()
    given.folder.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", pbc.ConvergenceWarning)
    everything = gallery(given.rows, given.columns)
    for name in given.names or everything:
        start = time.perf_counter()
        for number, draw in enumerate(everything[name]()):
            draw().figure.savefig(given.folder / f"{name}_{number}.png", dpi=80)
            pyplot.close("all")
        print(f"{name}: {time.perf_counter() - start:.1f} s", flush=True)


if __name__ == "__main__":
    main()
