import numpy as np
import pytest

import pybartcausal as pbc
from validation import toolkit, toolkit_speed
from validation.speed.problems import regression


def test_shap_values_equal_those_of_the_shap_package_on_the_same_trees():
    shap = pytest.importorskip("shap")
    data = regression(80, 0).train
    fit = pbc.bart("y ~ .", data, trees=10, burn=50, draws=5, **toolkit_speed.ONE_CHAIN)
    model, codes = toolkit_speed.as_shap_model(fit)
    explainer = shap.TreeExplainer(model, codes, feature_perturbation="interventional")
    np.testing.assert_allclose(fit.shap().to_frame(), explainer.shap_values(codes), atol=2e-5)


def test_the_power_study_runs_on_confounded_data():
    for design in (toolkit.smooth, toolkit.targeted):
        assert design(0, False).groupby("z")["y"].mean().diff().iloc[1] > 2
    scores = toolkit.CASES["smooth-varying"](0, toolkit.SHORT)
    assert scores["bcf"]["default test rejects"] == 1
