"""A file as people save it gives the clean file's table, or a message that names the cause."""

import datetime as dt
import re

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal import DataError, read
from pybartcausal.design import build
from pybartcausal.readers.formats import read_file
from pybartcausal.readers.request import Request

ROWS = [
    ["town", "income", "day", "z", "y"],
    ["Zürich", "1200", "2020-03-01", "Yes", "1234.5"],
    ["None", "950", "2020-12-25", "No", "-0.25"],
    ["Cork", "", "2021-01-02", "Yes", "3"],
    ["Cork", "1250300", "2021-01-02", "No", "4.125"],
]


def joined(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(row) + end for row in rows)


CLEAN = joined()
EUROPEAN = joined(separator=";").replace(".", ",")
SAME = {
    "byte-order mark": "\ufeff" + CLEAN,
    "Excel's Unicode text": joined(separator="\t").encode("utf-16"),
    "a formula's error": CLEAN.replace("Cork,,", "Cork,#DIV/0!,"),
    "month first, as one date shows": CLEAN.replace("2020-03-01", "3/1/2020")
    .replace("2020-12-25", "12/25/2020")
    .replace("2021-01-02", "1/2/2021"),
    "a loss in brackets": CLEAN.replace("-0.25", "(0.25)"),
    "a late minus": CLEAN.replace("-0.25", "0.25-"),
    "wide digits": CLEAN.replace("950", "９５０"),
    "thousands, as the decimal mark shows": EUROPEAN.replace("1200", "1.200"),
    "a currency": re.sub(r",(\d+),2", r",$\1,2", CLEAN),
    "decimal commas in quotes": '"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1],
    "Windows": joined(end="\r\n"),
    "old Mac": joined(end="\r"),
    "no last line end": CLEAN.strip(),
    "semicolons": joined(separator=";"),
    "tabs": joined(separator="\t"),
    "bars": joined(separator="|"),
    "separator line": "sep=;\n" + EUROPEAN,
    "decimal commas": EUROPEAN,
    "points in thousands": EUROPEAN.replace("1234,", "1.234,").replace("1200", "1.200"),
    "spaces in thousands": EUROPEAN.replace("1250300", "1\xa0250\xa0300"),
    "commas in thousands": CLEAN.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "spaces": joined(separator=" , ", end=" \n"),
    "quoted": '"' + joined(separator='","', end='"\n"')[:-1],
    "trailing separators": joined(end=",\n"),
    "empty rows": "\n" + joined(end="\n\n,,,,\n"),
    "title": 'A study; 2020\n"of y,\nby z"\nOutcome:,y\n\n' + CLEAN,
    "letter case": CLEAN.replace("Yes", "YES", 1).replace("No,", "no,", 1),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "minus sign": CLEAN.replace("-0.25", "−0.25"),
    "words for missing": CLEAN.replace("Cork,,", "Cork,n/a,"),
    "Stata's missing": CLEAN.replace("Cork,,", "Cork,.,"),
    "months in words": CLEAN.replace("2020-03-01", "1 March 2020")
    .replace("2020-12-25", "25 Dec 2020")
    .replace("2021-01-02", "2 Jan 2021"),
    "Stata's dates, among others": CLEAN.replace("2020-12-25", "25dec2020").replace(
        "2020-03-01", "Mar 2020"
    ),
    "write.csv": joined([[f'"{n or ""}"', *row] for n, row in enumerate(ROWS)]),
    "write.table": joined(ROWS[:1] + [[f"r{n}", *row] for n, row in enumerate(ROWS[1:])]),
}
REFUSED = {
    "not UTF-8.*encoding='cp1252'": CLEAN.encode("cp1252"),
    "is empty": " \n",
    "no rows": joined(ROWS[:1]),
    "Row 3 has 4 cells": CLEAN.replace("950,", ""),
    "Row 6 is marked 'Total'": CLEAN + "Total,1,,,2\n",
    "Column 6 has no name.*row 5": CLEAN.replace("4.125", "4,125"),
    "Row 5002 has 6 cells": joined(ROWS[:1] + ROWS[1:] * 1250) + "Cork,1,2020-01-01,No,4,5\n",
    "one column.*separator=' '": joined(separator=" "),
    "never closed": CLEAN.replace("Cork", '"Cork', 1),
    "'1.200' could have a decimal point": "z;y\nYes;1.200\nNo;950\n",
    "holds '-0,25'.*decimal=','": EUROPEAN.replace("950", "9.5"),
    "'income' looks numeric but holds '\\$950'": CLEAN.replace("950", "$950"),
    "'income' looks numeric but holds 'refused'": CLEAN.replace("950", "refused"),
    "'y' looks numeric but holds '-0,25'": CLEAN.replace("-0.25", '"-0,25"'),
    "more than one column named 'income'": CLEAN.replace("town", "income"),
    "day and month": "day,z,y\n01/02/2020,Yes,1\n03/02/2020,No,2\n04/02/2020,No,3\n",
}


def understood(path, **options):
    """What a model would be given."""
    design = build("y ~ . | z", read(path, **options), causal=True)
    return design.covariates.to_frame().assign(y=design.outcome, z=design.treatment)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "data.CSV"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def test_the_clean_file(saved):
    assert understood(saved(CLEAN)).astype(object).fillna("-").to_dict("list") == {
        "town": ["Zürich", "None", "Cork", "Cork"],
        "income": [1200, 950, "-", 1250300],
        "day": [18322, 18621, 18629, 18629],
        "y": [1234.5, -0.25, 3, 4.125],
        "z": [1, 0, 1, 0],
    }


@pytest.mark.parametrize("name", SAME)
def test_variants_give_the_clean_result(name, saved):
    pd.testing.assert_frame_equal(understood(saved(SAME[name])), understood(saved(CLEAN)))
    path = saved(SAME[name])  # the command line also knows which names it is looking for
    pd.testing.assert_frame_equal(read_file(path, Request(frozenset("yz"))).frame, read(path))


def test_a_header_may_have_fewer_words_than_the_rows(saved):
    assert list(read(saved(",town,z\nfirst,Cork,Yes\nsecond,Bern,No\n"))) == ["town", "z"]
    assert list(read(saved("Title\nid,2019,2020\na,1,2\nb,3,4\n"))) == ["id", "2019", "2020"]


def test_october_does_not_become_january(saved):
    frame = read(saved("t,x\n2019.9,1.5\n2019.10,1.25\n"))
    assert frame.to_dict("list") == {"t": ["2019.9", "2019.10"], "x": [1.5, 1.25]}


@pytest.mark.parametrize("words", REFUSED)
def test_the_rest_are_refused_with_the_cause(words, saved):
    with pytest.raises(DataError, match=words):
        understood(saved(REFUSED[words]))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace("2020-03-01", "01.03.2020"), {"date_format": "%d.%m.%Y"}),
        (CLEAN.encode("cp1252"), {"encoding": "cp1252"}),
        (EUROPEAN.replace("1200", "1.200"), {"thousands": "."}),
        ('"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1], {"decimal": ","}),
        (CLEAN.replace("Cork,,", "Cork,refused,"), {"missing": ("refused",)}),
        (CLEAN.replace("Cork,,", "Cork,-9.0,"), {"missing": {"income": [-8, -9], "town": 950}}),
    ],
)
def test_options_settle_them(content, options, saved):
    pd.testing.assert_frame_equal(understood(saved(content), **options), understood(saved(CLEAN)))


@pytest.mark.parametrize("note", ["Source: a survey", "```"])
def test_a_note_under_the_table_is_no_observation(note, saved):
    with pytest.warns(UserWarning, match="Left out row 7"):
        found = understood(saved(f"{CLEAN}\n{note}\n"))
    pd.testing.assert_frame_equal(found, understood(saved(CLEAN)))


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.replace("y\n", "y\n,EUR,,,kg\n"), "row 2, with words.*'EUR' under 'income'"),
        (CLEAN.replace("y\n", "y\nTown,Pay,Day,Arm,Mass\n,EUR,,,kg\n"), r"2 rows \(2, 3\)"),
        (CLEAN + "Total,1252450,,,\nMean,417483,,,\n", r"2 rows \(6, 7\), marked 'Total'"),
    ],
)
def test_units_and_marked_totals_are_left_out_and_named(content, words, saved):
    with pytest.warns(UserWarning, match=f"Left out {words}"):
        found = understood(saved(content))
    pd.testing.assert_frame_equal(found, understood(saved(CLEAN)))


@pytest.mark.parametrize("foot", ["210,,287", "10.5,,14.35", ",,287", "10.5,,14.4\n5.9,,12.8"])
def test_totals_without_a_label_are_no_observation(foot, saved):
    rows = "x,z,y\n" + "".join(f"{x},{x % 2},{x * x / 10}\n" for x in range(1, 21))
    with pytest.raises(DataError, match="Row 22 holds the sums or means"):
        understood(saved(rows + foot))
    for observation in ("10.5,1,14.35", "10.5,,20", ",,14.4"):
        assert len(read(saved(rows + observation))) == 21


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    frame = read(saved("Title\n\ny,z\n1,0\n\n2,1\n"))
    assert frame.index.tolist() == [4, 6]


@given(
    st.lists(st.integers(-(10**9), 10**9), min_size=1, max_size=6),
    st.sampled_from([",.", ";.", ";,", "\t.", "\t,"]),
    st.booleans(),
)
def test_numbers_survive_any_marks(tmp_path_factory, cents, marks, grouped):
    numbers, (separator, decimal) = [cent / 100 for cent in cents], marks
    swap = str.maketrans(".,", ",." if decimal == "," else ".,")
    texts = [format(number, ",.2f" if grouped else ".2f").translate(swap) for number in numbers]
    path = tmp_path_factory.getbasetemp() / "numbers.csv"
    pd.DataFrame({"x": 1, "y": texts}).to_csv(path, sep=separator, index=False)
    assert read(path)["y"].tolist() == pytest.approx(numbers)


def _cell(text):
    if text[:2] == "20":
        return dt.date.fromisoformat(text)
    return float(text) if text[-1:].isdigit() else text or None


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


TYPED = [list(map(_cell, row)) for row in ROWS]


@pytest.mark.parametrize(
    "sheets",
    [
        {"data": TYPED},
        {"all as text": ROWS},
        {"notes": [["About y"]], "data": [["Title"], [], *([None, *row] for row in TYPED)]},
        {"gaps": [*TYPED[:2], [], [" "], *TYPED[2:]]},
    ],
)
def test_workbooks(sheets, tmp_path, saved):
    found = understood(workbook(tmp_path / "data.xlsx", **sheets))
    pd.testing.assert_frame_equal(found, understood(saved(CLEAN)))


def test_two_likely_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "data.xlsx", old=TYPED[:4], new=TYPED)
    with pytest.raises(DataError, match="sheet= among 'old', 'new'"):
        understood(path)
    assert len(understood(path, sheet="new")) == 4
