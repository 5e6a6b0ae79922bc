import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2

import pybartcausal as pbc
from r_compat import bartMachine as bm

SMALL = {"num_trees": 10, "num_burn_in": 60, "num_iterations_after_burn_in": 50, "seed": 1}


def fit_of(study, y=None, **options):
    return bm.bartMachine(study.drop(columns="y"), study.y if y is None else y, **SMALL | options)


def test_regression_fields(study):
    fit = pickle.loads(pickle.dumps(fit_of(study)))
    assert fit.training_data_features == ["a", "b", "z", "f_u", "f_v", "f_w", "g_no", "g_yes"]
    weights = fit.native.call.options["prior"].split_weights
    assert (weights["f_u"], weights["g_no"], "a" in weights) == (1 / 3, 1 / 2, False)
    posterior = bm.bart_machine_get_posterior(fit, study)
    draws = posterior.y_hat_posterior_samples
    assert (draws.shape, posterior.X.shape, fit.p, fit.num_gibbs) == ((150, 50), (150, 8), 8, 110)
    np.testing.assert_allclose(fit.y_hat_train, draws.mean(axis=1))
    assert fit.PseudoRsq == pytest.approx(1 - fit.rmse_train**2 / study.y.var(ddof=0))
    assert bm.bart_predict_for_test_data(fit, study, study.y).L1_err == pytest.approx(
        fit.L1_err_train
    )
    limits = bm.calc_credible_intervals(fit, study, 0.8)
    np.testing.assert_allclose(limits, np.quantile(draws, [0.1, 0.9], axis=1).T)
    width = np.diff(bm.calc_prediction_intervals(fit, study)).mean()
    spread = np.sqrt(bm.get_sigsqs(fit).mean() + draws.var(axis=1).mean())
    assert width == pytest.approx(2 * 1.96 * spread, rel=0.05)
    assert len(bm.get_sigsqs(fit, after_burn_in=False)) == 110
    assert "n = 150 and p = 8" in repr(bm.summary(fit))
    np.testing.assert_array_equal(bm.bartMachine(Xy=study, **SMALL).y_hat_train, fit.y_hat_train)


@pytest.mark.parametrize("options", [{}, {"s_sq_y": "var"}, {"sig_sq_est": 7.0}])
def test_the_noise_prior_is_calibrated_by_sig_sq_est(study, options, monkeypatch):
    from pybartcausal.sampling.run.sampler import Sampler

    models, run = [], Sampler.run
    monkeypatch.setattr(Sampler, "run", lambda s, m, label: models.extend(m) or run(s, m, label))
    fit = fit_of(study, **options)
    x = pd.get_dummies(study.drop(columns="y")).to_numpy(float)
    errors = study.y - x @ np.linalg.lstsq(x, study.y)[0]
    expected = options.get("sig_sq_est") or (study.y if options else errors).var()
    assert fit.sig_sq_est == pytest.approx(expected, rel=1e-5)
    scale = models[0].noise.scale * np.ptp(study.y) ** 2
    assert scale == pytest.approx(expected * chi2.ppf(0.1, 3) / 3, rel=1e-5)


def test_chances_are_of_the_first_level_or_of_1(study):
    high = study.y > 3.3
    words = high.map({True: "yes", False: "no"})
    for y, first, event in (
        (words, "no", ~high),
        (pd.Categorical(words, ["yes", "no"]), "yes", high),
        (pd.Categorical(high.astype(int)), 1, high),
        (high, True, high),
    ):
        fit = fit_of(study, y)
        assert fit.y_levels[0] == first
        assert np.corrcoef(bm.predict(fit, study), event)[0, 1] > 0.7
        wrong = np.mean(np.asarray(bm.predict(fit, study, "class")) != np.asarray(y))
        assert fit.misclassification_error == pytest.approx(wrong)
        assert fit.confusion_matrix.iloc[0, :2].sum() == event.sum()
        assert bm.bart_predict_for_test_data(fit, study, y).confusion_matrix.equals(
            fit.confusion_matrix
        )
    assert "probabilities are those of True" in repr(fit)
    assert fit_of(study, high.astype(int)).pred_type == "regression"


def test_missing_covariates(study):
    holed = study.assign(a=study.a.mask(study.b < 0.2), f=study.f.mask(study.b > 0.9))
    with pytest.raises(pbc.DataError, match=r"'a', 'f'.*use_missing_data"):
        fit_of(holed)
    fit = fit_of(holed, use_missing_data=True, use_missing_data_dummies_as_covars=True)
    assert fit.training_data_features_with_missing_features[-2:] == ["M_a", "M_f"]
    np.testing.assert_allclose(bm.predict(fit, holed), fit.y_hat_train)
    filled = holed.fillna({"a": holed.a.mean(), "f": holed.f.mode()[0]})
    fit = fit_of(holed, replace_missing_data_with_x_j_bar=True)
    np.testing.assert_allclose(bm.predict(fit, holed), fit_of(filled).y_hat_train)


def test_counts_of_splits_and_of_trees(study):
    fit = fit_of(study, num_trees=2)
    splits, trees = (bm.get_var_counts_over_chain(fit, type) for type in ("splits", "trees"))
    assert ((splits > 0) == (trees > 0)).all(axis=None)
    assert trees.max(axis=None) <= 2 < splits.max(axis=None)
    assert bm.get_var_props_over_chain(fit).sum() == pytest.approx(1)


def test_cross_validation_never_sees_the_held_out_outcomes(study):
    x, folds = study.drop(columns="y"), np.resize([1, 2, 3], 150)
    result = bm.k_fold_cv(x, study.y, folds_vec=folds, **SMALL)
    spoilt = bm.k_fold_cv(x, study.y + 50 * (folds == 2), folds_vec=folds, **SMALL)
    np.testing.assert_array_equal(spoilt.y_hat[folds == 2], result.y_hat[folds == 2])
    assert result.rmse == pytest.approx(np.sqrt(np.mean((result.y_hat - study.y) ** 2)))
    assert result.PseudoRsq > 0.7
    classes = bm.k_fold_cv(x, study.y > 3, 3, **SMALL)
    assert (classes.misclassification_error < 0.25, set(classes.folds)) == (True, {1, 2, 3})


def test_tuning_refits_the_best_setting(study):
    options = {name: value for name, value in SMALL.items() if name != "num_trees"}
    fit = bm.bartMachineCV(Xy=study, num_tree_cvs=10, k_cvs=[200, 2], k_folds=2, **options)
    assert (fit.k, fit.cv_stats.shape, fit.cv_stats.k.tolist()) == (2, (6, 6), [2] * 3 + [200] * 3)
    np.testing.assert_array_equal(fit.y_hat_train, fit_of(study, nu=fit.nu, q=fit.q).y_hat_train)


def test_variable_tools(study, pyplot):
    fit = fit_of(study, study.y + 8 * study.z * study.a)
    shares = bm.investigate_var_importance(fit, num_trees_bottleneck=5).avg_var_props
    assert set(shares.index[:2]) == {"a", "z"}
    chosen = bm.var_selection_by_permute(fit, 3, 20, 5)
    assert chosen.permute_mat.shape == (20, 8)
    assert (chosen.important_vars_local_names[0], chosen.important_vars_local_col_nums[0]) == (
        "a",
        1,
    )
    test = bm.cov_importance_test(fit, ["a", "f"], 9)
    assert (test.pval, len(test.permutation_samples_of_error)) == (0.1, 9)
    assert bm.cov_importance_test(fit_of(study, study.y > 3), None, 4, False).pval == 0.2
    pairs = bm.interaction_investigator(fit, num_replicates_for_avg=3, cut_bottom=0.2)
    assert pairs.interaction_counts.shape == (8, 8, 3)
    long = pairs.interaction_counts_avg_and_sd_long.query("var1 != var2").iloc[0]
    assert (long.var1, long.var2) == ("a", "z")
    assert long.avg_interaction == pytest.approx(pairs.interaction_counts[0, 2].mean())
    curve = bm.pd_plot(fit, 1)
    expected = bm.predict(fit, study.assign(a=curve.x_j_quants[2])).mean()
    assert curve.bart_avg_predictions_by_quantile[2] == pytest.approx(expected, abs=1e-4)
    part = bm.pd_plot(fit, "b", prop_data=0.5).bart_avg_predictions_by_quantile_by_gibbs
    bm.get_sigsqs(fit, plot_hist=True)
    assert (part.shape, len(pyplot.get_fignums())) == ((11, 50), 7)


@pytest.mark.parametrize(
    "option",
    [
        {"interaction_constraints": [[1, 2]]},
        {"debug_log": True},
        {"impute_missingness_with_rf_impute": True},
        {"impute_missingness_with_x_j_bar_for_lm": False},
        {"cov_prior_vec": [1, 2]},
    ],
)
def test_refusals_name_the_argument(study, option):
    with pytest.raises(ValueError, match=next(iter(option))):
        fit_of(study, **option)
