"""A file as people save it gives the clean file's table, or a message that names the cause."""

import datetime as dt

import openpyxl
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal import DataError
from pybartcausal.cli.readers import read_table
from pybartcausal.cli.request import Request
from pybartcausal.design import build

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
    "not utf-8 text.*--encoding cp1252": CLEAN.encode("cp1252"),
    "NUL characters": CLEAN.replace("ü", "u").encode("utf-16-le"),
    "is empty": " \n",
    "no rows": joined(ROWS[:1]),
    "Row 3 has 4 cells": CLEAN.replace("950,", ""),
    "Row 6 is marked 'Total'": CLEAN + "Total,1,,,2\n",
    "Column 6 has no name.*row 5": CLEAN.replace("4.125", "4,125"),
    "Row 5002 has 6 cells": joined(ROWS[:1] + ROWS[1:] * 1250) + "Cork,1,2020-01-01,No,4,5\n",
    "Row 2 has words.*'EUR' under 'income'": CLEAN.replace("y\n", "y\n,EUR,,,kg\n"),
    "one column.*--separator space": joined(separator=" "),
    "never closed": CLEAN.replace("Cork", '"Cork', 1),
    "'1.200' could have a decimal point": "z;y\nYes;1.200\nNo;950\n",
    "'1.200', but the file has decimal commas": EUROPEAN.replace("1200", "1.200"),
    "'income' looks numeric but holds 'refused'": CLEAN.replace("950", "refused"),
    "'y' looks numeric but holds '-0,25'": CLEAN.replace("-0.25", '"-0,25"'),
    "more than one column named 'income'": CLEAN.replace("town", "income"),
    "day and month": "day,z,y\n01/02/2020,Yes,1\n03/02/2020,No,2\n04/02/2020,No,3\n",
}


def understood(path, **options):
    """What a model would be given."""
    frame = read_table(path, Request(frozenset("yz"), **options))
    design = build("y ~ . | z", frame, causal=True)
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


@pytest.mark.parametrize("words", REFUSED)
def test_the_rest_are_refused_with_the_cause(words, saved):
    with pytest.raises(DataError, match=words):
        understood(saved(REFUSED[words]))


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (CLEAN.replace("2020-03-01", "01.03.2020"), {"date_format": "%d.%m.%Y"}),
        (CLEAN.encode("utf-16"), {"encoding": "utf-16"}),
        (EUROPEAN.replace("1200", "1.200"), {"thousands": "."}),
        ('"' + EUROPEAN.replace(";", '","').replace("\n", '"\n"')[:-1], {"decimal": ","}),
        (CLEAN.replace("Cork,,", "Cork,refused,"), {"missing": ("refused",)}),
        (CLEAN.replace("Cork,,", "Cork,-9.0,"), {"missing": ("-8,-9", "town=950")}),
    ],
)
def test_options_settle_them(content, options, saved):
    pd.testing.assert_frame_equal(understood(saved(content), **options), understood(saved(CLEAN)))


@pytest.mark.parametrize("note", ["Source: a survey", "```"])
def test_a_note_under_the_table_is_no_observation(note, saved):
    with pytest.warns(UserWarning, match="Left out row 7"):
        found = understood(saved(f"{CLEAN}\n{note}\n"))
    pd.testing.assert_frame_equal(found, understood(saved(CLEAN)))


@pytest.mark.parametrize("foot", ["210,,287", "10.5,,14.35", ",,287", "10.5,,14.4\n5.9,,12.8"])
def test_totals_without_a_label_are_no_observation(foot, saved):
    rows = "x,z,y\n" + "".join(f"{x},{x % 2},{x * x / 10}\n" for x in range(1, 21))
    with pytest.raises(DataError, match="Row 22 holds the sums or means"):
        understood(saved(rows + foot))
    for observation in ("10.5,1,14.35", "10.5,,20", ",,14.4"):
        assert len(read_table(saved(rows + observation), Request())) == 21


def test_rows_are_numbered_as_a_spreadsheet_shows_them(saved):
    frame = read_table(saved("Title\n\ny,z\n1,0\n\n2,1\n"), Request(frozenset("y")))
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
    assert read_table(path, Request(frozenset("y")))["y"].tolist() == pytest.approx(numbers)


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
    with pytest.raises(DataError, match="--sheet among 'old', 'new'"):
        understood(path)
    assert len(understood(path, sheet="new")) == 4
