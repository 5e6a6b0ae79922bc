"""Fits of each family find the truth, and serve every interface."""

import numpy as np
import pytest
from click.testing import CliRunner

import pybartcausal as pbc
from pybartcausal import analysis
from pybartcausal.cli.commands import main
from pybartcausal.fits.predictive import Predictive
from pybartcausal.sklearn import BartRegressor
from tests.families.outcomes import (
    FAMILY_OF,
    SHORT,
    TINY,
    fitted,
    fitted_panel,
    is_near,
    panel,
    study,
)

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
X = "a + b + c"


def error(fit, name):
    return np.sqrt(np.mean((fit.effects().mean() - fit.data[f"{name} effect"]) ** 2))


@pytest.mark.parametrize("name", FAMILY_OF)
def test_effects_are_differences_in_the_mean(name):
    fit = fitted(name)
    assert fit.family.name == FAMILY_OF[name]
    assert f"Family: {FAMILY_OF[name]} (" in repr(fit.summary())
    assert is_near(fit.ate(method="model"), fit.data[f"{name} effect"].mean())
    even = pbc.refit(fit, family="normal", prior=pbc.BcfPrior(noise=pbc.NoisePrior()), n_jobs=1)
    assert error(fit, name) < error(even, name)


@pytest.mark.parametrize("name", FAMILY_OF)
def test_prediction_intervals_cover_noisy_and_quiet_rows(name):
    new = study(2000, seed=1)
    table = analysis.prediction_intervals(fitted(name), new, level=0.8).intervals
    missed = table["observed"] > table["upper"]
    for half in (new["a"] + new["c"] > 0, new["a"] + new["c"] < 0):
        # Binomial error in the new rows, and as much again for the 800 that were fitted.
        limit = 4 * np.sqrt(0.09 * (1 / half.sum() + 1 / 400))
        assert missed[half].mean() < 0.1 + limit
        assert name == "visits" or missed[half].mean() > 0.1 - limit
    assert name == "uneven" or table["lower"].min() >= 0


@pytest.mark.parametrize("name", FAMILY_OF)
def test_the_toolkit_and_saving_serve_it(name, tmp_path):
    fit = fitted(name)
    assert analysis.residual_checks(fit).checks["p_value"].min() > 1e-4
    assert fit.to_arviz(rows=True).log_likelihood[name].shape == (2, 50, 800)
    assert analysis.cross_validate(fit, 2, burn=100, draws=10, n_jobs=1).scores["r2"].iloc[0] > 0
    assert fit.shap(of="control").importance(None).index[0] in ("a", "b", "propensity")
    fit.save(tmp_path / "fit.pbc")
    loaded = pbc.load(tmp_path / "fit.pbc")
    np.testing.assert_array_equal(
        Predictive(loaded).log_density(fit.y), Predictive(fit).log_density(fit.y)
    )


@pytest.mark.parametrize("name", ["visits", "cost", "spent"])
def test_shap_values_add_up_to_the_log_ratio(name):
    fit = fitted(name)
    explained = fit.shap()
    ratio = np.log(fit.posterior("treated").draws / fit.baseline().draws).mean(axis=(0, 1))
    gaps = explained.base + explained.to_frame().sum(axis=1) - ratio
    assert "on the log scale" in repr(explained)
    assert gaps.abs().mean() < {"visits": 1e-5, "cost": 0.01, "spent": 0.5 * ratio.mean()}[name]


@pytest.mark.parametrize("name", FAMILY_OF)
def test_checkpoints_and_extending_give_the_unbroken_draws(name, tmp_path):
    def fit(**more):
        return pbc.bcf(f"{name} ~ {X} | z", study(300), propensity="e", **TINY | more)

    whole = fit(draws=17).effects().draws
    np.testing.assert_array_equal(pbc.extend(fit(checkpoint=tmp_path), 7).effects().draws, whole)
    np.testing.assert_array_equal(fit(draws=17, checkpoint=tmp_path).effects().draws, whole)


@pytest.mark.parametrize("learner", [pbc.bart_ite, pbc.s_learner, pbc.x_learner])
@pytest.mark.parametrize("name", FAMILY_OF)
def test_the_learners(learner, name):
    fit = learner(f"{name} ~ {X} | z", study(), propensity="e", trees=20, **SHORT)
    assert fit.family.name == FAMILY_OF[name]
    assert is_near(fit.ate(method="model"), fit.data[f"{name} effect"].mean())
    assert name == "uneven" or fit.posterior("treated").draws.min() >= 0
    assert np.isfinite(analysis.predictive(fit).draws).all()


@pytest.mark.parametrize("name", ["visits", "cost", "spent", "event"])
def test_panels(name, tmp_path):
    fitted_panel(name).save(tmp_path / "fit.pbc")
    fit, data = pbc.load(tmp_path / "fit.pbc"), panel()
    assert f"Family: {FAMILY_OF.get(name, 'binary')} (" in repr(fit.summary())
    assert is_near(fit.ate(method="model"), data.loc[data["t"] > 1, f"{name} effect"].mean())
    draws = fit.predict().draws
    assert draws.min() >= 0
    assert name != "event" or draws.max() <= 1
    assert analysis.predictive(fit).draws.min() >= 0
    assert fit.shap(of="outcome").importance(None).index[0] == "a"


def test_an_offset_is_the_log_of_a_counts_exposure():
    data = study().assign(log_years=lambda d: np.log(d["years"]))
    data["y"] = np.random.default_rng(0).poisson(data["visits mean"] * data["years"])
    fit = pbc.bart("y ~ a + z", data, offset="log_years", trees=20, **SHORT)
    assert fit.family.name == "count"
    one, three = (fit.predict(data[:5], offset=np.log(years)) for years in (1, 3))
    np.testing.assert_allclose(three.draws, 3 * one.draws)
    assert is_near(one, data["visits mean"][:5])


def test_the_noise_sd_follows_its_covariate_and_stays_even_otherwise():
    relative = fitted("uneven").posterior("relative sd").mean()
    assert np.polyfit(study()["c"], np.log(relative), 1)[0] == pytest.approx(0.8, abs=4 / 1600**0.5)
    even = study().assign(y=lambda d: d["a"] + np.random.default_rng(1).normal(size=800))
    relative = pbc.bart(f"y ~ {X}", even, trees=20, **SHORT).posterior("relative sd").mean()
    assert np.log(relative).std() < 4 / 1600**0.5


def test_a_linear_input_keeps_its_importance():
    data = study().eval("y = 3 * a + abs(b) + 0.3 * c / years")
    assert (
        pbc.bart("y ~ a + b + e", data.assign(e=data["years"]), **SHORT).importance().index[0]
        == "a"
    )


def test_the_command_line_and_scikit_learn_take_a_family(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    study(300).to_csv(tmp_path / "study.csv", index=False)
    short = ["--family", "positive", "--burn", "40", "--draws", "10", "--chains", "2"]
    result = CliRunner().invoke(
        main, ["fit", f"spent ~ {X} | z", str(tmp_path / "study.csv"), *short]
    )
    assert "Family: positive" in result.output
    assert CliRunner().invoke(main, ["report", str(tmp_path / "study.pbc")]).exit_code == 0
    assert "Family: positive" in (tmp_path / "study.html").read_text("utf-8")
    model = BartRegressor(5, family="count", burn=20, draws=5).fit(
        study()[["a"]], study()["visits"]
    )
    assert model.fit_.family.name == "count"
