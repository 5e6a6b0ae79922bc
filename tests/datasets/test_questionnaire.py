import numpy as np
import pandas as pd

import pybartcausal as pbc
from pybartcausal.datasets.questionnaire import SCALES


def test_it_is_shaped_like_the_study():
    data = pbc.datasets.questionnaire(seed=1).data
    scales = data[list(SCALES)]
    assert scales.shape == (383, 11)
    assert scales.isin(range(1, 11)).all(axis=None)
    assert (data["high_employment"] == (data["employment"] >= 7)).all()
    assert pbc.analysis.factorability(scales).kmo > 0.85
    pd.testing.assert_frame_equal(data, pbc.datasets.questionnaire(seed=1).data)


def test_the_truth_is_the_mean_outcome_in_each_group_and_arm():
    simulated = pbc.datasets.questionnaire(100_000, 0)
    data, truth = simulated.data, simulated.truth
    z = data["high_employment"]
    for error, keys in (
        (data["stress"] - truth["baseline"] - z * truth["effect"], [z, data["gender"]]),
        (z - truth["propensity"], [data["grade"]]),
    ):
        cells = error.groupby([*keys, data["school"]], observed=True)
        assert np.abs(cells.mean() / cells.sem()).max() < 4
