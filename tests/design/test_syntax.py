import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.design import FormulaError
from pybartcausal.design.formula.syntax import Node, parse, quote


@given(st.text(max_size=8))
def test_any_column_name_can_be_quoted(name):
    assert parse(quote(name)) == Node("name", name)


@given(st.lists(st.sampled_from([*"ab1.+-*/^:!&|<(),=`'", "log(", "%in%", " "]), max_size=8))
def test_text_is_refused_or_prints_as_itself(pieces):
    with contextlib.suppress(FormulaError):
        node = parse("".join(pieces))
        try:
            again = parse(node.source)
        except FormulaError as error:
            pytest.fail(str(error))
        assert again == node


def test_spacing_does_not_change_a_name():
    assert parse("I( a**2+log( b ,base=2 ) )").label == "I(a^2 + log(b, base = 2))"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("y ~ a +", "ends too soon"),
        ("y ~ log(a", "ends too soon"),
        ("y ~ my column", "backticks"),
        ("y ~ `open", "unexpected '`'"),
        ("y ~ d$a", "without its frame"),
        ("y ~ I((a) = 1)", "Compare with =="),
        ("(" * 5000, "nested more than 100"),
        (None, "is text"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_syntax_errors_say_what_is_wrong(text, message):
    with pytest.raises(FormulaError, match=message):
        parse(text)
