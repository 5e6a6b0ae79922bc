from dataclasses import replace

import pytest

from validation.r_report import runs
from validation.r_report.cases import CASES, PanelCase

QUICK = [
    name
    for name, case in CASES.items()
    if isinstance(case, PanelCase) or (case.size <= 300 and case.package != "dbarts")
]
"""dbarts is run live by the adapter's own tests."""


@pytest.mark.parametrize("name", QUICK)
def test_we_match_the_recording_and_a_wrong_prior_does_not(name):
    line = runs.check(CASES[name], runs.replay(CASES[name]))
    assert line["passed"], line
    assert line["R's side"].endswith("recorded")


def test_every_case_has_a_recording_of_its_own_data():
    assert {path.stem for path in runs.RECORDED.iterdir()} == set(CASES)
    assert {runs.replay(case).source for case in CASES.values()} == {"recorded"}
    case = replace(CASES["bcf-200"])
    case.data["y"] += 0.01
    with pytest.raises(ValueError, match="other data"):
        runs.replay(case)
