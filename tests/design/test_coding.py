import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from pybartcausal.design import DataError, build


def code(z, **options):
    frame = pd.DataFrame({"z": z, "y": np.sqrt(np.arange(len(z)))})
    return build("y ~ 1 | z", frame, causal=True, **options)


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize(
    ("event", "reference"),
    [
        (1, 0),
        (True, False),
        (2.5, -1),
        ("10", "2"),
        ("TRUE", "FALSE"),
        ("Y", "n"),
        ("Treated", "untreated"),
        ("aspirin", "Placebo"),
        ("Coaching", "Control group"),
        ("employed", "unemployed"),
        ("married", "not married"),
        ("exposed", "other"),
        ("1. Yes", "2. No"),
        ("[1] Ja", "[2] Nein"),
    ],
)
def test_the_event_is_found_however_it_is_spelt(event, reference, categorical):
    values = pd.Series([event, reference, None, event], dtype=object)
    if categorical:
        values = pd.Categorical(values, categories=[event, reference])
    design = build("y ~ 1 | z", {"y": values, "z": values}, causal=True)
    assert_array_equal(design.outcome, [1, 0, np.nan, 1])
    assert_array_equal(design.treatment, design.outcome)
    levels = (str(reference), str(event))
    assert design.recipe.outcome.levels == design.recipe.treatment.levels == levels
    assert design.recipe.read_treatment({"z": [event]}).tolist() == [1]
    assert design.recipe.read_outcome({"y": [reference]}).tolist() == [0]


def test_other_labels_go_by_order():
    assert code(["Pear", "apple", "Pear"]).recipe.treatment.levels == ("apple", "Pear")
    declared = pd.Categorical(["pear", "apple", "pear"], ["pear", "unused", "apple"])
    assert code(declared).recipe.treatment.levels == ("pear", "apple")


def test_case_and_spaces_do_not_make_levels():
    design = code(["Drug", "drug ", "DRUG", " none", ""])
    assert_array_equal(design.treatment, [1, 1, 1, 0, np.nan])
    assert design.recipe.read_treatment({"z": ["None", "dRuG"]}).tolist() == [0, 1]


@pytest.mark.parametrize(
    ("z", "message"),
    [
        (np.linspace(0, 3, 20), "20, from 0 to 3"),
        ([0, 1, 2], "3: 0, 1, 2"),
        (["a", "b", "c"], "3: 'a', 'b', 'c'"),
        ([1, 1, np.nan], "is 1 in every row"),
        (["Yes", "yes", "YES"], "constant"),
        (["1", "NA", "1"], "looks like a missing value"),
        ([None, None, None], "missing in every row"),
    ],
)
def test_unsupported_treatments(z, message):
    with pytest.raises(DataError, match=f"treatment 'z'.*{message}"):
        code(z)


def test_doses_and_arms_where_allowed():
    doses = code([0, 1.5, 3], binary_treatment=False)
    assert (doses.treatment.tolist(), doses.recipe.treatment.levels) == ([0, 1.5, 3], None)
    for arms in (["c", "a", "b"], ["30", "4", "10"]):
        assert code(arms, binary_treatment=False).treatment.tolist() == [2, 0, 1]


@pytest.mark.parametrize(
    ("y", "message"),
    [
        ([3.0, 3.0, 3.0], "constant"),
        ([np.nan] * 3, "missing in every row"),
        (["a", "b", "c"], "numeric or have two values"),
        ([1, np.inf, 2], "infinite in row 1"),
        (["1.5", "2", "refused"], "looks numeric but holds 'refused'"),
    ],
)
def test_unsupported_outcomes(y, message):
    with pytest.raises(DataError, match=f"'y'.*{message}"):
        build("y ~ x", {"y": y, "x": [1, 5, 3]}, causal=False)


def test_an_outcome_of_numbers_stored_as_text():
    assert build("y ~ x", {"y": ["3", "1", "20"], "x": [1, 5, 3]}, causal=False).outcome[2] == 20


@pytest.mark.parametrize(
    ("arms", "control", "levels"),
    [
        (["drug", "standard"], "Standard", ("standard", "drug")),
        (["control", "treated"], "treated", ("treated", "control")),
        ([1.0, 2.0], 2, ("2", "1")),
        ([True, False], True, ("True", "False")),
        (["a", "b", "c"], "b", ("b", "a", "c")),
        ([1, 2, 3], "3", ("3", "1", "2")),
    ],
)
def test_the_control_arm_can_be_chosen(arms, control, levels):
    data = {"y": np.arange(6.0), "z": (arms * 3)[:6]}
    design = build("y ~ 1 | z", data, causal=True, binary_treatment=False, control=control)
    assert design.recipe.treatment.levels == levels
    assert design.recipe.read_treatment(data).tolist() == design.treatment.tolist()
    with pytest.raises(DataError, match="control arm 'other' is not among the values of 'z'"):
        build("y ~ 1 | z", data, causal=True, binary_treatment=False, control="other")
