import numpy as np
import pandas as pd
import pytest

from r_compat.gesttools import FormatData, dataexamples, gestboot, gestMultiple, gestSingle
from validation.gmethods import cases, table2
from validation.gmethods.parity import gesttools_gap

pytestmark = pytest.mark.filterwarnings("ignore:Poor overlap")
PANEL = cases.recorded_panel()


def call(**changes):
    case = {"function": "gestMultiple", "cutoff": 4, "type": 3, "exposure": "binary"}
    return cases.gest_arguments(case | {"outcome": "score", "censored": True} | changes, PANEL)


def test_the_recording_holds_every_case():
    keys = cases.gest_cases()[0]
    recorded = [{key: case[key] for key in keys} for case in cases.recorded("gesttools")]
    assert recorded == cases.gest_cases()


@pytest.mark.parametrize("case", cases.recorded("gesttools"))
def test_estimates_and_their_names_equal_r(case):
    assert case["converged"]
    tolerance = 1e-4 if case["exposure"] == "factor" else 1e-6
    assert gesttools_gap(case, PANEL) < tolerance


@pytest.mark.parametrize("function", [gestSingle, gestMultiple])
def test_row_order_id_type_and_unused_gaps_do_not_matter(function):
    arguments = call(function=function.__name__)
    data = arguments["data"].sample(frac=1, random_state=0)
    data = data.assign(id=data["id"].astype(str), unused=data["U"].where(data["U"] > 0))
    messy = arguments | {"data": data.rename(columns={"id": "who"}), "idvar": "who"}
    result = function(**messy)
    pd.testing.assert_series_equal(result.psi, function(**arguments).psi)
    assert result.Data.index.equals(data.index)
    ours, expected = (gestboot(function, **a, bn=4, seed=0).conf for a in (messy, arguments))
    pd.testing.assert_frame_equal(ours, expected)


def test_numbers_and_vectors_may_come_as_r_types_them():
    arguments = call()
    in_r = arguments | {"type": 3.0, "cutoff": 4.0}
    in_r["propensitymodel"] = [arguments["propensitymodel"]]
    expected = gestboot(gestMultiple, **arguments, bn=4, seed=1).conf
    pd.testing.assert_frame_equal(gestboot(gestMultiple, **in_r, bn=4.0, seed=1.0).conf, expected)


def test_collinear_terms_are_dropped():
    arguments = call()
    with_constant_lag = gestMultiple(**arguments | {"outcomemodels": "Y~A+L+U+Lag1A"})
    pd.testing.assert_series_equal(with_constant_lag.psi, gestMultiple(**arguments).psi)
    # A linear propensity inside the outcome model adds nothing to least squares.
    dose = call(exposure="continuous", censored=False, cutoff=1) | {"propensitymodel": "A~L"}
    x = dose["data"][["A", "L", "U", "Lag1A"]].assign(one=1)
    expected = np.linalg.lstsq(x, dose["data"]["Y"])[0][0]
    assert gestMultiple(**dose).psi.item() == pytest.approx(expected)


def test_levels_may_be_spelt_like_other_names():
    arguments = call(exposure="factor", type=2)
    expected = gestMultiple(**arguments).psi
    arguments["data"]["A"] = arguments["data"]["A"].cat.rename_categories(["z", "A", "L"])
    psi = gestMultiple(**arguments).psi
    assert list(psi.index) == ["AA", "AA:L", "AL", "AL:L"]
    np.testing.assert_allclose(psi, expected)


def test_results_hold_the_fitted_scores():
    result = gestMultiple(**call())
    seen = result["Data"].dropna(subset="A")
    assert seen["prs"].mean() == pytest.approx(seen["A"].mean()) == result.PropensitySummary["Mean"]
    assert seen["cps"].mean() == pytest.approx(1 - seen["C"].mean())
    np.testing.assert_allclose(seen["w"], (1 - seen["C"]) / seen["cps"])


def test_gestboot_gives_percentiles_of_its_replicates():
    result = gestboot(gestMultiple, **call(), bn=50, alpha=0.2, seed=1)
    draws = result["boot.results"]
    assert draws.shape == (50, 4)
    np.testing.assert_allclose(result.conf, draws.quantile([0.1, 0.9]).T)
    np.testing.assert_allclose(result.conf_Bonferroni, draws.quantile([0.025, 0.975]).T)
    assert [*result.conf, *result.conf_Bonferroni] == ["10%", "90%", "2.5%", "97.5%"]
    for side, quantile in (("upper", 0.8), ("lower", 0.2)):
        bound = gestboot(gestMultiple, **call(), bn=50, alpha=0.2, seed=1, onesided=side).conf
        np.testing.assert_allclose(bound[f"{quantile:.0%}"], draws.quantile(quantile))


def test_the_papers_error_and_width_are_reproduced():
    fits = [gestMultiple(**table2.arguments(seed)) for seed in range(100)]
    error = pd.Series([abs(fit.psi.iloc[0] - 1) for fit in fits])
    assert abs(error.mean() - 0.077) < 3 * error.sem()
    width = pd.Series([3.92 * fit.se.iloc[0] for fit in fits])
    assert abs(width.mean() - 0.384) < 3 * width.sem()


def test_format_data_pads_sorts_and_lags():
    data = pd.DataFrame(
        {
            "who": [10, 2, 10, 2, 2],
            "t": [3, 2, 1, 1, 3],
            "A": pd.Categorical(list("xyyxy"), ["y", "x"]),
            "L": [1.0, 2, 3, 4, 5],
            "U": [7, 8, 7, 8, 8],
        }
    )
    out = FormatData(data, "who", "t", "A", ["A", "L"], GenerateHistory=True)
    assert out[["who", "t", "U"]].T.to_numpy().tolist() == [
        [2] * 3 + [10] * 3,
        [1, 2, 3] * 2,
        [8] * 3 + [7] * 3,
    ]
    np.testing.assert_array_equal(out["L"], [4, 2, 5, 3, np.nan, 1])
    np.testing.assert_array_equal(out["Lag1L"], [0, 4, 2, 0, 3, np.nan])
    np.testing.assert_array_equal(out["Lag2L"], [0, 0, 4, 0, 0, 3])
    assert out["Lag1A"].cat.codes.tolist() == [0, 1, 0, 0, 0, -1]


def test_the_examples_have_their_stated_effects():
    data = dataexamples(6000, seed=0, Censoring=True).datagestcat
    data = FormatData(data, "id", "time", "A", ["Y", "A", "L"], "C", True, 1)
    models = (["Y~A+L+U+Lag1A"] * 3, "A~L+U+as.factor(time)+Lag1A", "C~L+U+as.factor(time)")
    result = gestSingle(data, "id", "time", "Y", "A", "C", *models, 1)
    assert (np.abs(result.psi - [1, 2]) < 3.5 * result.se).all()


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"cutoff": 5}, "cutoff must be one of 1, 2, 3, 4"),
        ({"cutoff": True}, "cutoff must be a whole number"),
        ({"type": None}, "type must be one of"),
        ({"type": 2}, "need EfmVar"),
        ({"type": 2, "EfmVar": "U"}, "needs the term A:U"),
        ({"outcomemodels": ["Y~A"]}, "needs 4 formulas"),
        ({"censoringmodel": None}, "censoringmodel needs a formula"),
        ({"Cn": None}, "needs Cn"),
        ({"Yn": "y"}, "Did you mean 'Y'"),
    ],
)
def test_bad_calls_are_refused(changes, message):
    with pytest.raises(ValueError, match=message):
        gestMultiple(**call() | changes)
