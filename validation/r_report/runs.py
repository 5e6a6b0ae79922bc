"""R's side of a case, run now or replayed from a recording, and the case's three checks."""

import json
import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from r_compat.adapters import RWarning
from r_compat.adapters.packages import require
from r_compat.comparison.verdicts import worst
from validation.r_report.cases import Case, Run

RECORDED = Path(__file__).parents[1] / "recorded" / "r_report"


@dataclass(frozen=True)
class RRuns:
    """Two runs of R with different seeds."""

    version: str
    runs: list[Run]
    source: str
    """Whether they are "live" or "recorded"."""


def live(case: Case) -> RRuns:
    version = require(case.package)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*influence curve only", RWarning)  # as asked
        return RRuns(version, [case.theirs(seed) for seed in (1, 2)], "live")


def _fingerprint(case: Case) -> float:
    return float(np.nansum(np.abs(case.data.select_dtypes("number").to_numpy(float))))


def record(case: Case, theirs: RRuns) -> None:
    contents = {"version": theirs.version, "data": _fingerprint(case), "runs": theirs.runs}
    RECORDED.mkdir(exist_ok=True)
    (RECORDED / f"{case.name}.json").write_text(json.dumps(contents, separators=(",", ":")) + "\n")


def replay(case: Case) -> RRuns:
    contents = json.loads((RECORDED / f"{case.name}.json").read_text())
    if not np.isclose(contents["data"], _fingerprint(case), rtol=1e-9):
        raise ValueError(f"{case.name} was recorded on other data. Run with --record.")
    return RRuns(contents["version"], contents["runs"], "recorded")


def check(case: Case, theirs: RRuns) -> dict[str, Any]:
    """A line of the report. We and R's second run must pass, and the wrong model must not."""
    first, second = theirs.runs
    tables = {
        "ours": case.judge(case.ours(), first),
        "R again": case.judge(second, first, both_r=True),
        "wrong prior": case.judge(case.ours(wrong=True), first),
    }
    verdicts = {name: worst(table["verdict"]) for name, table in tables.items()}
    passed = verdicts["ours"] in ("agree", "close") and verdicts["R again"] == "agree"
    return {
        "case": case.name,
        "R's side": f"{theirs.version}, {theirs.source}",
        **{name: f"{verdicts[name]} ({table['gap'].max():.2g})" for name, table in tables.items()},
        "passed": passed and verdicts["wrong prior"] == "differ",
    }
