import numpy as np
import pytest
from scipy.stats import chi2

import pybartcausal as pbc
from r_compat.bartCause import bartc, extract, fitted, predict, refit, summary

SMALL = {"n.trees": 20, "n_burn": 80, "n_samples": 100, "n_chains": 2, "n_threads": 1, "seed": 1}


def fit_of(study, **options):
    return bartc("y", "z", "a + f", data=study, **SMALL | options)


def estimate(fit, *arguments, **options):
    return summary(fit, *arguments, **options).estimates.iloc[0]


def test_fields_and_the_variances_of_each_target(study):
    fit, treated = fit_of(study, estimand="att"), study.z.to_numpy() == 1
    assert fit.fit_rsp.varnames == ["a", "f.u", "f.v", "f.w", "ps", "z"]
    assert fit.mu_hat_cf.shape == fit.samples_p_score.shape == (2, 100, 150)
    np.testing.assert_allclose(fit.p_score, fit.samples_p_score.mean(axis=(0, 1)))
    np.testing.assert_allclose(fit.mu_hat_obs, fit.fit_rsp.yhat_train)
    effects, noise = extract(fit, "icate"), np.mean(extract(fit, "sigma") ** 2) / treated.sum()
    cate = effects.mean(axis=1)
    sate = (study.y.to_numpy()[treated] - extract(fit, "mu.cf")).mean(axis=1)
    np.testing.assert_allclose(extract(fit, "cate"), cate)
    spread = effects.var(axis=1, ddof=1).mean() / treated.sum()
    for options, draws, added in (
        ({"target": "cate"}, cate, 0),
        ({"target": "sate"}, sate, noise),
        ({}, cate, 2 * noise),
        ({"pate.style": "var.exp"}, cate, spread),
    ):
        expected = [draws.mean(), np.sqrt(draws.var(ddof=1) + added)]
        np.testing.assert_allclose(estimate(fit, **options)[:2], expected)
    assert (extract(fit) - cate).var() == pytest.approx(2 * noise, rel=4 * np.sqrt(2 / 200))
    assert abs(fitted(fit) - 2) < 4 * estimate(fit)["sd"]
    quant, hpd = (estimate(fit, "cate", style) for style in ("quant", "hpd"))
    np.testing.assert_allclose(quant[2:], np.quantile(cate, [0.025, 0.975]))
    assert np.mean((cate >= hpd["ci.lower"]) & (cate <= hpd["ci.upper"])) >= 0.95
    ranked = np.sort(cate)
    assert np.ptp(hpd[2:]) <= np.min(ranked[191:] - ranked[:-191])
    assert "population average" in repr(summary(fit))


def test_arrays_and_text_give_the_same_fit_and_predictions(study):
    fit = fit_of(study)
    arrays = bartc(study.y, study.z, study[["a", "f"]], **SMALL)
    np.testing.assert_array_equal(arrays.mu_hat_cf, fit.mu_hat_cf)
    for type in ("mu.0", "icate", "p.score"):
        new = predict(fit, study.drop(columns=["y", "z"]), type=type)
        np.testing.assert_allclose(new, extract(fit, type))
    np.testing.assert_allclose(predict(arrays, study), extract(fit, "mu.obs"))
    y_1, y_0 = extract(fit, "y.1"), predict(fit, study, type="y.0")
    assert ((y_1 == study.y.to_numpy()).all(axis=0) == study.z).all()
    assert (y_0.std(axis=0) > 0.3).all()


def test_common_support(study):
    fit = fit_of(study.assign(z=np.where(study.a > 0.6, 1, study.z)), commonSup_rule="sd")
    z, own, other = fit.trt, fit.mu_hat_obs.std((0, 1), ddof=1), fit.mu_hat_cf.std((0, 1), ddof=1)
    limit = np.array([own[z == arm].max() for arm in z]) + own.std(ddof=1)
    np.testing.assert_array_equal(fit.commonSup_sub, other <= limit)
    strict = refit(fit, commonSup_rule="chisq", commonSup_cut=0.2)
    kept = (other / own) ** 2 <= chi2.ppf(0.8, 1)
    assert 0 < summary(strict).n_cut.to_numpy().sum() == (~kept).sum()
    assert fitted(strict, "cate") == pytest.approx(fitted(fit, "icate")[kept].mean())


def test_weights_subset_and_missing_responses(study):
    data = study.assign(y=study.y.mask(study.b < 0.1), w=1 + study.b)
    fit = fit_of(data, weights="w", subset="a > 0.1", method_trt="none")
    rows = data[data.a > 0.1]
    np.testing.assert_array_equal(fit.missingRows, rows.y.isna())
    expected = np.average(fitted(fit, "icate"), weights=rows.w)
    assert estimate(fit, "cate")["estimate"] == pytest.approx(expected)
    assert np.isfinite(extract(fit, "sate")).all()


@pytest.mark.parametrize("estimand", ["ate", "att", "atc"])
def test_propensity_weighting(study, estimand):
    fit = fit_of(study, method_rsp="p.weight", method_trt="glm", estimand=estimand)
    y, z, p = study.y.to_numpy(), fit.trt, fit.p_score
    assert (z - p) @ study.a == pytest.approx(0, abs=1e-6)
    limits = y.min() + np.ptp(y) * np.array([0.005, 0.995])
    mu_0, mu_1 = (extract(fit, t, "all")[17].clip(*limits) for t in ("mu.0", "mu.1"))
    tilt, member = {"ate": (p**0, z**0), "att": (p, z), "atc": (1 - p, 1 - z)}[estimand]
    psi = np.average(mu_1 - mu_0, weights=tilt)
    errors = tilt * np.where(z == 1, (y - mu_1) / p, (mu_0 - y) / (1 - p))
    influence = (errors + member * (mu_1 - mu_0 - psi)) / member.mean()
    np.testing.assert_allclose(fit.est[0, 17], [psi, influence.std(ddof=1) / np.sqrt(150)])
    np.testing.assert_allclose(extract(fit, "p.weights", "all"), tilt / tilt.sum())


@pytest.mark.parametrize("use_ranef", [True, False])
def test_groups(study, use_ranef):
    options = {"group_by": "g", "use_ranef": use_ranef, "group_effects": True}
    fit = fit_of(study, **options)
    table = summary(fit, "cate").estimates
    assert list(table.index) == ["no", "yes", "total"]
    assert table.estimate["total"] == pytest.approx(
        np.average(table.estimate[:2], weights=table.n[:2])
    )
    np.testing.assert_allclose(fitted(fit, "cate"), table.estimate[:2])
    assert (fit.fit_rsp.ranef is not None) == use_ranef
    np.testing.assert_allclose(predict(fit, study), extract(fit, "mu.obs"))


def test_a_binary_response_with_a_known_propensity(study):
    data = study.assign(y=study.y > 3.3, ps=0.3 + 0.4 * study.a)
    fit = fit_of(data, method_trt=data.ps)
    mu_0, mu_1 = extract(fit, "mu.0"), extract(fit, "mu.1")
    added = np.mean(mu_0 * (1 - mu_0) + mu_1 * (1 - mu_1)) / 150
    cate = extract(fit, "cate")
    assert estimate(fit)["sd"] ** 2 == pytest.approx(cate.var(ddof=1) + added)
    assert (extract(fit) - cate).var() == pytest.approx(added, rel=4 * np.sqrt(2 / 200))
    np.testing.assert_allclose(predict(fit, data, type="mu.1"), mu_1)
    with pytest.raises(pbc.DataError, match="'ps'"):
        predict(fit, study)


@pytest.mark.parametrize(
    "option",
    [{"parametric": "a"}, {"method_rsp": "tmle"}, {"crossvalidate": True}, {"offset": 1.0}],
)
def test_refusals_name_the_argument(study, option):
    with pytest.raises(ValueError, match=f"{next(iter(option))}.* is not supported"):
        fit_of(study, **option)
