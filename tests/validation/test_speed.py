from functools import partial

import pytest

from validation.speed.cases import Case
from validation.speed.contenders import BART
from validation.speed.problems import regression
from validation.speed.timing import run, schedule_of


def test_a_schedule_has_the_sweeps_asked_for():
    assert [schedule_of(sweeps).sweeps for sweeps in (100, 500, 1000, 2000)] == [
        100,
        500,
        1000,
        2000,
    ]
    assert schedule_of(2000).draws == 250


@pytest.mark.r
def test_a_case_scores_us_and_the_chosen_peer():
    table = run(Case(partial(regression, 200), 0, BART), schedule_of(60), ["dbarts"], repeats=1)
    assert list(table.index) == ["ours", "dbarts"]
    assert table.loc["ours", "fit ×"] == 1
    assert (table["RMSE"] < 3).all()  # Friedman's function has an sd of 4.9
