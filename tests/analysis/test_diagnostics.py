import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.analysis.fits import SMALL, cross_section, fit_of

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
analysis = pbc.analysis


@pytest.mark.parametrize("kind", ["bart", "bcf paper"])
def test_convergence_agrees_with_the_summary(kind):
    found = analysis.convergence(fit_of(kind)).quantities.iloc[0]
    expected = next(iter(fit_of(kind).summary().tables.values())).iloc[0]
    pd.testing.assert_series_equal(found, expected[found.index], check_index=False)


def test_convergence_is_that_of_the_average_before_its_correction():
    found = analysis.convergence(fit_of("plausible")).quantities.iloc[0]
    expected = fit_of("plausible").ate(method="model").table().iloc[0]
    np.testing.assert_allclose(found, expected[found.index])


def test_weighting_by_the_true_propensity_restores_balance():
    data = cross_section(20_000)
    fit = pbc.linear_interaction("y ~ a + b + site | z", data, propensity="e", **SMALL)
    table, arms = analysis.balance(fit).differences, data.groupby("z")["a"]
    assert set(table.index) == {"a", "b", "b is missing", "site"}
    raw = arms.mean().diff().iloc[1] / np.sqrt(arms.var(ddof=0).mean())
    assert table.loc["a", "raw"] == pytest.approx(raw)
    effective = analysis.overlap(fit).arms["effective"]
    assert (effective < arms.size().to_numpy()).all()
    assert table["weighted"].abs().max() < 4 * np.sqrt((1 / effective).sum()) < raw


def test_a_panel_is_balanced_wave_by_wave_on_its_history():
    assert {"L[2]", "L[3]", "lag(Y)[3]"} <= set(analysis.balance(fit_of("lbcf")).differences.index)


def test_the_bound_is_reached_by_the_worst_confounder_of_its_strength():
    """A coin u sets the propensity to 0.3 or 0.7, and adds itself to the outcome."""
    rng, n = np.random.default_rng(0), 40_000
    u, x, noise = rng.integers(2, size=n), *rng.normal(size=(2, n))
    chance = 0.3 + 0.4 * u
    z = rng.random(n) < chance
    data = pd.DataFrame({"x": x, "z": z, "y": z + x + u + noise})
    fit = pbc.linear_interaction("y ~ x | z", data, propensity=0.5, **SMALL)
    result = analysis.sensitivity(fit, n_jobs=1)
    outcome, treatment = 0.21 / 1.21, 1 - 0.21 / 0.25
    bound = result.scale * np.sqrt(outcome * treatment / (1 - treatment))
    ate = fit.ate().to_frame().iloc[0]
    assert ate["estimate"] - bound == pytest.approx(1, abs=4 * ate["sd"])
    bounds = analysis.sensitivity(result.held_out, result.robustness.tolist()).bounds
    assert [bounds["least"].iloc[0], bounds["lower"].iloc[1]] == pytest.approx([0, 0], abs=1e-9)
