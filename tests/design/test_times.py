"""However a panel's times are spelt, its waves are in their true order or it is refused."""

import datetime as dt
from functools import partial

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.design import DataError, Panel
from pybartcausal.design.columns.labels import label_of

SPELLINGS = {
    "2019.10": lambda d: f"{d.year}.{d.month}",
    "2019.1 for October": lambda d: float(f"{d.year}.{d.month}"),
    "2019.09": lambda d: float(f"{d:%Y.%m}"),
    "9.2019": lambda d: f"{d.month}.{d.year}",
    "9.2019 as a number": lambda d: float(f"{d.month}.{d.year}"),
    "decimal years": lambda d: round(d.year + (d.month - 1) / 12, 2),
    "92019": lambda d: int(f"{d.month}{d.year}"),
    "20199": lambda d: int(f"{d.year}{d.month}"),
    "919": lambda d: int(f"{d:%m%y}"),
    "ddmmyy": lambda d: int(f"{d:%d%m%y}"),
    "ddmmyyyy": lambda d: int(f"{d:%d%m%Y}"),
    "mmddyyyy": lambda d: int(f"{d:%m%d%Y}"),
    "m2019.10": lambda d: f"m{d.year}.{d.month}",
    "Stata's days": lambda d: (d - dt.date(1960, 1, 1)).days,
    "Excel's days": lambda d: (d - dt.date(1899, 12, 30)).days,
    "2019m9": lambda d: f"{d.year}m{d.month}",
    **{
        form: lambda d, form=form: format(d, form)
        for form in [
            "%Y%m%d",
            "%Y-%m",
            "%m/%Y",
            "%m/%y",
            "%b%Y",
            "%B-%Y",
            "%b-%y",
            "%d/%m/%Y",
            "%m/%d/%y",
            "%d-%b-%y",
        ]
    },
}


def panel_of(times, units=6):
    return pd.DataFrame([(i, t) for i in range(units) for t in times], columns=["i", "t"])


def waves(times):
    return Panel.of(panel_of(times), "i", "t").wave[: len(times)].tolist()


@pytest.mark.parametrize("spelling", SPELLINGS)
@given(
    st.integers(1995 * 12, 2025 * 12),
    st.lists(st.integers(1, 7), min_size=2, max_size=5),
    st.integers(1, 28),
)
def test_any_spelling_gives_the_true_order_or_an_error(spelling, start, steps, day):
    months = np.cumsum([start, *steps]).tolist()
    times = [SPELLINGS[spelling](dt.date(month // 12, month % 12 + 1, day)) for month in months]
    try:
        found = waves(times)
    except DataError:
        return
    assert found == list(range(len(times)))


@given(st.sampled_from(list(SPELLINGS.values())), st.integers(2018 * 12, 2020 * 12))
def test_so_the_fit_is_the_same_or_is_refused(spell, start):
    data = pbc.datasets.gesttools_panel(150, seed=0)
    times = {t: spell(dt.date((start + t) // 12, (start + t) % 12 + 1, 5)) for t in (1, 2, 3)}
    fit = partial(pbc.gest, "Y ~ L | A", id="id", time="time", nuisance="linear")
    try:
        found = fit(data.assign(time=data["time"].map(times)))
    except DataError:
        return
    assert f"Order of time: {', '.join(map(label_of, times.values()))}" in found.summary().lines
    np.testing.assert_allclose(found.ate().to_frame(), fit(data).ate().to_frame())


@pytest.mark.parametrize(
    "times",
    [
        ["2019.8", "2019.9", "2019.10", "2019.11"],
        [92019, 122019, 32020],
        ["92019", "122019", "32020"],
        [20199, 201912, 20203],
        [5112019, 2032020],
        ["Q4 2019", "Q1 2020"],
        ["12/31/2019", "1/1/2020"],
        ["t-1", "t0", "t+1"],
        ["1 month", "6 months", "12 months"],
        ["9:30", "10:15"],
        [2019.1, 2019.2, 2020.1, 2020.2],
        [2019.25, 2019.5, 2019.75, 2020.0],
        [0, 3, 6, 12],
        [1, 3, 6, 12],
        [0, 7, 30, 90, 365],
    ],
)
def test_what_has_one_order_is_read(times):
    frame = panel_of(times).sample(frac=1, random_state=0)
    assert Panel.of(frame, "i", "t").times.tolist() == times


@pytest.mark.parametrize(
    ("times", "readings"),
    [
        (["2019.8", "2019.9", "2019.11"], "run '2019.11', '2019.8'.* run '2019.8', '2019.9'"),
        ([2019.8, 2019.9, 2019.1], "October they run '2019.8', '2019.9', '2019.1'"),
        (["FY98", "FY99", "FY00"], "as years they run 'FY98'"),
        ([11, 12, 1, 2], "as months they run '11'"),
        (["2 years before", "1 year before"], "backwards"),
        (["01/02/2020", "02/01/2020"], "%d/%m/%Y they run .*%m/%d/%Y they run"),
    ],
)
def test_two_orders_are_both_shown(times, readings):
    with pytest.raises(DataError, match=readings):
        Panel.of(panel_of(times).sample(frac=1, random_state=0), "i", "t")


def visits(enrolment, jitter):
    rng = np.random.default_rng(0)
    frame = panel_of([1, 2, 3, 4], units=60)
    days = 90 * frame["t"] + rng.integers(-jitter, jitter + 1, len(frame))
    days += rng.integers(0, enrolment + 1, 60)[frame["i"]]
    return frame.assign(day=pd.Timestamp("2020-01-01") + pd.to_timedelta(days, unit="D"))


@pytest.mark.parametrize(("enrolment", "jitter"), [(0, 3), (0, 1), (2000, 10)])
def test_own_visit_dates_are_refused_and_can_be_numbered(enrolment, jitter):
    frame = visits(enrolment, jitter).drop([1, 6, 11])
    with pytest.raises(DataError, match=r"number_visits\(data, id='i', time='day'\)"):
        Panel.of(frame, "i", "day")
    frame = frame.sample(frac=1, random_state=0)
    assert pbc.number_visits(frame, id="i", time="day")["day"].tolist() == frame["t"].tolist()


def test_one_late_visit_does_not_make_a_wave():
    frame = visits(0, 0)
    frame.loc[1, "day"] += pd.Timedelta(days=1)
    with pytest.raises(DataError, match="not waves that the units share"):
        Panel.of(frame, "i", "day")
    with pytest.raises(DataError, match="two dates of one unit for the same visit"):
        pbc.number_visits(pd.concat([frame, frame[:1]]), id="i", time="day")


def test_a_rotating_panel_has_shared_waves():
    frame = panel_of([1, 2, 3], units=200)
    assert len(Panel.of(frame.assign(t=frame["t"] + frame["i"] % 20), "i", "t").times) == 22
