import numpy as np
import pytest
from scipy import stats

import pybartcausal as pbc
from tests.saved.examples import fitted

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")


@pytest.mark.parametrize("kind", ["bcf", "lbcf"])
def test_arviz_sees_our_draws_and_diagnostics(kind):
    import arviz as az

    fit = fitted(kind)
    data = fit.to_arviz(rows=True)
    np.testing.assert_array_equal(data.posterior["ATT"], fit.ate("att").draws[..., 0])
    np.testing.assert_array_equal(data.posterior["effect"], fit.effects().draws)
    theirs = az.rhat(data, var_names=["ATE"])["ATE"]
    assert float(theirs) == pytest.approx(fit.ate().diagnostics()["r_hat"].iloc[0])


def test_rows_are_left_out_unless_asked_for():
    assert set(fitted("bart").to_arviz().posterior.data_vars) == {"mean", *fitted("bart").scalars}


def test_the_likelihood_has_each_arms_noise_and_the_weights():
    import arviz as az

    fit = pbc.extend(fitted("linear_interaction"), 50)  # loo needs a tail of draws
    data = fit.to_arviz(rows=True)
    for row in (np.argmax(fit.z), np.argmin(fit.z)):
        sigma = fit.scalars["sigma (treated)" if fit.z[row] else "sigma (control)"]
        mean, sd = (
            fit.predict().draws[..., row].ravel(),
            sigma / fit.data["weight"].iloc[row] ** 0.5,
        )
        found = data.log_likelihood["y"].to_numpy()[..., row].ravel()
        np.testing.assert_allclose(found, stats.norm.logpdf(fit.y[row], mean, sd), rtol=1e-6)
    assert az.loo(data, pointwise=True).pareto_k.size == len(fit.data)


def test_the_likelihood_of_a_two_valued_outcome():
    fit = fitted("probit")
    expected = stats.bernoulli.logpmf(fit.y, fit.predict().draws)
    np.testing.assert_allclose(fit.to_arviz(rows=True).log_likelihood["z"], expected)


@pytest.mark.parametrize("kind", ["lbcf", "x_learner"])
def test_there_is_no_likelihood_where_loo_would_mislead(kind):
    assert not hasattr(fitted(kind).to_arviz(rows=True), "log_likelihood")
