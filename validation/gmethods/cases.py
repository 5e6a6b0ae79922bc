"""The data and the calls on which R's gesttools and ltmle were recorded."""

import itertools
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import expit

RECORDED = Path(__file__).parents[1] / "recorded" / "gmethods"
WAVES = 4
Case = dict[str, Any]


def simulate(units: int = 500, seed: int = 1) -> pd.DataFrame:
    """One panel with three kinds of exposure, two kinds of outcome and two kinds of drop-out."""
    rng = np.random.default_rng(seed)
    u, level, binary, dose = rng.normal(size=units), *np.zeros((3, units))
    waves = []
    for time in range(1, WAVES + 1):
        level = 0.5 * level + 0.4 * binary + 0.2 * dose + 0.3 * u + 0.7 * rng.normal(size=units)
        binary = rng.binomial(1, expit(0.5 * level + 0.4 * binary - 0.3 * level**2))
        dose = 0.3 * level + 0.2 * dose + 0.2 * level**2 + rng.normal(size=units)
        grade = np.digitize(0.6 * level + rng.logistic(size=units), [-0.6, 0.8])
        signal = binary + 0.4 * dose + 0.5 * grade + 0.2 * binary * level + level + u
        wave = {
            "id": np.arange(1, units + 1),
            "time": time,
            "U": u,
            "L": level,
            "binary": binary,
            "continuous": dose,
            "factor": np.array(list("abc"))[grade],
            "score": signal + rng.normal(size=units),
            "event": rng.binomial(1, expit(0.25 * signal - 0.2)),
            "lost": rng.binomial(1, expit(-2.6 + 0.4 * level + 0.3 * binary)),
            "leaves": rng.binomial(1, expit(-2.8 + 0.2 * signal)),
        }
        waves.append(pd.DataFrame(wave))
    return pd.concat(waves).sort_values(["id", "time"]).round(3)


def recorded_panel() -> pd.DataFrame:
    """The stored output of `simulate`, which a new numpy could not be trusted to repeat."""
    return pd.read_csv(RECORDED / "panel.csv", dtype={"factor": "category"})


def recorded(package: str) -> list[Case]:
    """The cases of "gesttools" or "ltmle", each with R's answer."""
    return json.loads((RECORDED / f"{package}.json").read_text())["cases"]


def gest_cases() -> list[Case]:
    """Every function, type, exposure and outcome, with and without censoring."""
    grid = itertools.product(
        [("gestSingle", WAVES), ("gestMultiple", WAVES), ("gestMultiple", 2)],
        [1, 2, 3, 4],
        ["binary", "continuous", "factor"],
        ["score", "event"],
        [False, True],
    )
    keys = ("function", "cutoff", "type", "exposure", "outcome", "censored")
    return [dict(zip(keys, (*call, *rest), strict=True)) for call, *rest in grid]


def gest_arguments(case: Case, panel: pd.DataFrame) -> dict[str, Any]:
    """The arguments of the call, in gesttools' spelling."""
    data = panel[["id", "time", "U", "L"]].assign(
        A=panel[case["exposure"]], Y=panel[case["outcome"]]
    )
    data["Lag1A"] = (
        data.groupby("id")["A"].shift().fillna("a" if case["exposure"] == "factor" else 0)
    )
    data["L2"] = data["L"] ** 2
    if case["censored"]:
        data["C"] = panel.groupby("id")["lost"].cummax()
        gone = data.groupby("id")["C"].shift(fill_value=0) == 1
        data = data.assign(**{c: data[c].mask(gone) for c in ("A", "L", "L2", "Lag1A")})
        data["Y"] = data["Y"].mask(data["C"] == 1)
    single = case["function"] == "gestSingle"
    if single:
        data["Y"] = data.groupby("id")["Y"].transform("last", skipna=False)
    modified = case["type"] in (2, 4)
    models = ["Y~A+L+U+Lag1A" + "+A:L" * modified] * WAVES
    if case["type"] > 2:  # R stops at a lag that is constant, as it is on the first wave's rows
        models[0 if single else -1] = models[0].replace("+Lag1A", "")
    return {
        "data": data,
        "idvar": "id",
        "timevar": "time",
        "Yn": "Y",
        "An": "A",
        "outcomemodels": models,
        "propensitymodel": "A~L+L2+U+as.factor(time)+Lag1A",
        "type": case["type"],
        **({"Cn": "C", "censoringmodel": "C~L+U+as.factor(time)"} if case["censored"] else {}),
        **({"EfmVar": "L"} if modified else {}),
        **({} if single else {"cutoff": case["cutoff"]}),
    }


def ltmle_cases() -> list[Case]:
    """Both kinds of outcome, at every wave or the last, under each kind of drop-out.

    Then rules on the history, and deaths.
    """
    grid = itertools.product(
        ["score", "event"],
        [True, False],
        [[], ["lost"], ["leaves"], ["lost", "leaves"]],
        [[[1, 1, 1, 1], [0, 0, 0, 0]], [[0, 0, 1, 1], [0, 0, 1, 0]]],
    )
    keys = ("outcome", "repeated", "dropout", "regimes")
    dynamic: Any = itertools.product(
        ["score", "event", "death"],
        [[], ["lost"], ["leaves"], ["lost", "leaves"]],
        [[[1, 1, 1, 1], [0, 0, 0, 0]], ["L > 0", 0], ["L > -0.5", "L > 0.7"]],
    )
    return [dict(zip(keys, values, strict=True)) for values in grid] + [
        dict(zip(keys, (outcome, True, dropout, regimes), strict=True))
        for outcome, dropout, regimes in dynamic
        if outcome == "death" or isinstance(regimes[0], str)
    ]


def ltmle_panel(case: Case, panel: pd.DataFrame) -> pd.DataFrame:
    """The long panel. A unit that is `lost` lacks that outcome; one that `leaves`, the next row.

    Its rows end at a `death`.
    """
    panel = panel.assign(death=panel["event"] * (panel["score"] > 2.5))
    data = panel[["id", "time", "U", "L"]].assign(A=panel["binary"], Y=panel[case["outcome"]])
    if "lost" in case["dropout"]:
        data["Y"] = data["Y"].mask(panel["lost"] == 1)
    if not case["repeated"]:
        data["Y"] = data["Y"].where(data["time"] == WAVES)
    ends = panel[case["dropout"] + ["death"] * (case["outcome"] == "death")].sum(axis=1)
    return data[ends.groupby(panel["id"]).cumsum() == ends]


def ltmle_wide(case: Case, panel: pd.DataFrame) -> pd.DataFrame:
    """The same panel for R: a column per node, in time order. C nodes are 1 if censored."""
    wide = ltmle_panel(case, panel).pivot(index="id", columns="time")
    nodes = {"U": wide["U", 1]}
    for t in range(1, WAVES + 1):
        nodes |= {f"L{t}": wide["L", t], f"A{t}": wide["A", t]}
        if case["repeated"] or t == WAVES:
            if "lost" in case["dropout"]:
                nodes[f"Clost{t}"] = wide["Y", t].isna().astype(int)
            nodes[f"Y{t}"] = wide["Y", t]
        if t < WAVES and (
            "leaves" in case["dropout"] or (case["dropout"] and not case["repeated"])
        ):
            nodes[f"Cleaves{t}"] = wide["A", t + 1].isna().astype(int)
    frame = pd.DataFrame(nodes)
    for t in range(1, WAVES if case["outcome"] == "death" else 0):  # R wants later Y nodes to be 1
        later = frame.columns[frame.columns.get_loc(f"Y{t}") + 1 :]
        for node in later:
            frame[node] = frame[node].mask(frame[f"Y{t}"] == 1, 1 if node[0] == "Y" else np.nan)
    return frame
