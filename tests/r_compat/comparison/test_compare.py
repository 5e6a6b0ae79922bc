from dataclasses import replace

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest

import pybartcausal as pbc
from r_compat import adapters, compare
from r_compat.comparison import matching
from r_compat.comparison.monte_carlo import Gap
from r_compat.comparison.verdicts import verdict
from validation.r_report.data import panel, study

matplotlib.use("Agg")
pytestmark = pytest.mark.filterwarnings(
    "ignore:bcf. A low", "ignore::pybartcausal.ConvergenceWarning"
)

FIT = {"chains": 2, "burn": 50, "draws": 20, "thin": 1, "seed": 0, "n_jobs": 1}
RUN = {"burn": 400, "draws": 60, "thin": 10, "seed": 1}


def awkward(**traits):
    data = study(120, factors=True, **traits)
    data.loc[:5, "x1"], data.loc[9, "y"] = np.nan, np.nan
    return data


def test_only_a_small_gap_with_a_known_cause_is_close():
    assert verdict(Gap(0.1, 0.02, 1e-6), exact=False) == "close"
    assert verdict(Gap(0.1, 0.02, 1e-6), exact=True) == "differ"
    assert verdict(Gap(0.3, 0.02, 1e-6), exact=False) == "differ"
    assert verdict(Gap(0.9, 0.8, 0.3), exact=True) == "unclear"


@pytest.mark.r
def test_a_default_fit_is_compared_as_published_and_says_what_changed():
    data = awkward(weighted=True)
    given = {"precision_weights": "w", "offset": "x3", "group": "z", "trees": 20}
    fit = pbc.bart("y ~ x1 + x2 + x4 + x5", data, **given, **FIT)
    result = compare(fit, **RUN)
    assert result.verdict == "agree"
    assert result.table.loc[("sigma", "mean"), "your fit"] == pytest.approx(
        fit.scalars["sigma"].mean()
    )
    text = " ".join(str(result).split())
    for words in (
        "R lacks the default",
        "level of 'x4'",
        "gaps of 'x1'",
        "without group=",
        "ours 0.",
    ):
        assert words in text
    figure = result.plot()
    assert len(figure.axes[0].collections[0].get_offsets()) == 119
    plt.close(figure)


@pytest.mark.r
def test_a_users_prior_reaches_both_sides_and_a_mismatch_is_caught(monkeypatch):
    prior = pbc.BartPrior(k=4, power=3, sparse=True, split_weights={"x4": 5})
    fit = pbc.bart(
        "y ~ x1 + x2 + x4", awkward(binary=True), trees=20, prior=prior, offset="x3", **FIT
    )
    result = compare(fit, **RUN)
    assert result.verdict == "agree"
    assert "R lacks sparse=True" in result.notes[0]

    def mistaken(*arguments, prior, **options):
        return pbc.bart(*arguments, prior=replace(prior, k=2), **options)

    monkeypatch.setattr(matching, "bart", mistaken)
    assert compare(fit, **RUN).verdict == "differ"


@pytest.mark.r
def test_bart_ite_agrees_with_one_dbarts_per_arm():
    data = awkward().assign(survey=lambda d: d["x2"] ** 4)
    fit = pbc.bart_ite(
        "y ~ x1 + x2 | z", data, trees=20, propensity="p", survey_weights="survey", **FIT
    )
    result = compare(fit, **RUN)
    assert result.verdict == "agree"
    own = fit.ate(subset=fit.used, method="model").mean().item()
    assert result.table.loc[("ATE", "mean"), "your fit"] == pytest.approx(own)


@pytest.mark.r
@pytest.mark.parametrize(
    ("estimator", "binary", "trees", "package", "expected"),
    [
        (pbc.bcf, False, (10, 5), "bcf", ("agree", "close")),
        (pbc.s_learner, False, 20, "bartCause", ("agree",)),
        (pbc.bcf, True, None, "bartCause", ("other model",)),
    ],
)
def test_a_causal_fit_meets_its_own_package(estimator, binary, trees, package, expected, needs):
    needs(package)
    fit = estimator("y ~ x1 + x2 + x4 | z", awkward(binary=binary), trees=trees, **FIT)
    result = compare(fit, chains=4, **RUN)
    assert f"beside R's {package} " in result.title
    assert result.verdict in expected


@pytest.mark.r
@pytest.mark.filterwarnings("ignore:.*influence curve only")
def test_ltmle_agrees_with_rs(needs):
    needs("ltmle")
    assert compare(pbc.ltmle("y ~ x | z", panel(500), id="id", time="wave")).verdict == "agree"


@pytest.mark.r
def test_least_squares_agrees_with_lm():
    data = study(150, factors=True, weighted=True)
    given = {"propensity": "p", "precision_weights": "w", "survey_weights": "x2", "seed": 0}
    assert compare(pbc.linear_interaction("y ~ x1 + x4 | z", data, **given)).verdict == "agree"


@pytest.mark.r
def test_a_model_that_r_lacks_gets_no_verdict(needs):
    needs("bcf")
    data = panel(80, drop_out=True)
    fit = pbc.lbcf("y ~ x + region | z", data, id="id", time="wave", propensity=0.5, **FIT)
    result = compare(fit, chains=4, burn=5, draws=5, thin=1, seed=1)
    assert result.verdict == "other model"
    assert result.table.index.unique(0).tolist() == ["ATE, wave 2", "ATE, wave 3"]


@pytest.mark.r
def test_gest_agrees_unless_drop_out_is_modelled_differently(needs):
    needs("gesttools")
    keys, data = {"id": "id", "time": "wave"}, panel(200)
    assert compare(pbc.gest("y ~ x | z", data, **keys)).verdict == "agree"
    known = compare(pbc.gest("y ~ x | z", data, pooled=True, propensity=0.4, **keys))
    assert known.notes == ("R's side has no propensity=, so both sides have its default.",)
    assert len(known.table) == 1
    data = data[(data["wave"] < 3) | (data["id"] % 5 > 0)]
    assert compare(pbc.gest("y ~ x | z", data, **keys)).verdict == "other model"


@pytest.mark.r
def test_bad_requests_are_refused():
    data = study(50)
    fit = pbc.bart("y ~ x1", data, trees=5, **FIT)
    with pytest.raises(ValueError, match="dbarts or bartMachine, not 'grf'"):
        compare(fit, package="grf")
    with pytest.raises(ValueError, match="chains must be a whole number of at least 4"):
        compare(fit, chains=2)
    with pytest.raises(TypeError, match="'sweeps'"):
        compare(fit, sweeps=2)
    with pytest.raises(TypeError, match="not a RBartFit"):
        compare(adapters.dbarts("y ~ x1", data, trees=5, **FIT))
