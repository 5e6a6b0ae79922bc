import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pybartcausal.design import Column, Table
from r_compat.spelling.arguments import count, dotted, positions, subset_rows
from r_compat.spelling.matrices import native_frame
from r_compat.spelling.results import Fields, by_chain


@dotted
def example(n_trees=1, lambda_=2):
    return n_trees, lambda_


def test_dotted_names_and_python_keywords():
    assert example(**{"n.trees": 5, "lambda": 7}) == (5, 7)
    with pytest.raises(TypeError, match="n_trees is given twice"):
        example(n_trees=1, **{"n.trees": 5})
    with pytest.raises(TypeError, match="n_tres"):
        example(**{"n.tres": 5})


def test_fields_answer_to_dots_and_survive_pickling():
    fields = pickle.loads(pickle.dumps(Fields(yhat_test=3)))
    assert fields["yhat.test"] == getattr(fields, "yhat.test") == 3
    with pytest.raises(KeyError):
        fields["yhat"]
    assert not hasattr(fields, "yhat.train")


@pytest.mark.parametrize("bad", [2.5, True, "3", 0, np.nan])
def test_counts_are_whole_doubles_or_integers(bad):
    assert count("ntree", 200.0) == 200
    with pytest.raises(ValueError, match="ntree"):
        count("ntree", bad)


def test_numbers_count_from_one():
    assert positions("j", [2.0, "a"], ["a", "b"]) == [1, 0]
    with pytest.raises(ValueError, match="counts from 1"):
        positions("j", 0, ["a", "b"])


def test_subset_is_a_mask_or_a_condition_but_never_row_numbers():
    frame = pd.DataFrame({"a": [1.0, np.nan, 3.0]})
    assert subset_rows(frame, "a > 2").tolist() == [False, False, True]
    assert subset_rows(frame, [True, False, True]).tolist() == [True, False, True]
    with pytest.raises(ValueError, match="row numbers"):
        subset_rows(frame, [1, 1, 1])


@given(st.integers(-(10**6), 10**6), st.integers(1, 1000), st.lists(st.booleans(), max_size=50))
def test_a_two_valued_outcome_becomes_continuous_within_float32(low, gap, high):
    y = low + gap * np.array([0.0, 1.0, 0.0, *high])
    table = Table((Column("y"),), np.zeros((1, len(y))))
    name, frame = native_frame(table, pd.RangeIndex(len(y)), y, "y", False)
    assert frame[name].nunique() > 2
    assert np.abs(frame[name] - y).max() < gap * np.finfo(np.float32).eps


@given(st.integers(2, 4), st.integers(1, 5))
def test_chains_are_stacked_not_interleaved(chains, draws):
    out = by_chain(np.repeat(np.arange(chains), draws), chains, False)
    assert (out == np.arange(chains)[:, None]).all()
