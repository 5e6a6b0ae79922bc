import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import pybartcausal as pbc
from pybartcausal.posterior.convergence import Chains
from pybartcausal.predictors import surface
from tests.models.cases import EVERY, fit, main, people


def posterior_of(draws, sets=1):
    chains, kept, items = draws.shape
    return pbc.Posterior.of(draws.reshape(-1, items), range(items), Chains(chains, kept, sets), "q")


@given(st.integers(1, 4), st.integers(2, 40), st.integers(1, 5), st.floats(0.01, 0.999))
def test_a_frame_has_numpy_s_mean_sd_and_quantiles(chains, kept, items, level):
    draws = np.random.default_rng(kept).normal(1e6, 1, (chains, kept, items))
    posterior = posterior_of(draws.copy())
    limits = np.quantile(draws, [(1 - level) / 2, (1 + level) / 2], axis=(0, 1))
    expected = np.transpose([draws.mean(axis=(0, 1)), draws.std(axis=(0, 1), ddof=1), *limits])
    frame = posterior.to_frame(level)
    assert frame.columns.tolist() == ["estimate", "sd", "lower", "upper"]
    np.testing.assert_allclose(frame, expected, rtol=0, atol=1e-8)
    assert np.array_equal(posterior.draws, draws)
    assert np.array_equal(np.asarray(posterior), frame["estimate"])


@pytest.mark.parametrize("level", [0, 1, 95, np.nan])
def test_a_level_is_a_fraction(level):
    with pytest.raises(ValueError, match="level"):
        posterior_of(np.zeros((1, 5, 1))).to_frame(level)


def test_diagnostics_tell_good_chains_from_shifted_sticky_and_constant_ones():
    draws = np.random.default_rng(0).normal(size=(4, 500, 4))
    draws[0, :, 1] += 3
    draws[:, :, 2] = draws[:, ::10, 2].repeat(10, axis=1)
    draws[:, :, 3] = 1
    r_hat, ess = posterior_of(draws).diagnostics().to_numpy().T
    assert r_hat[0] < 1.01 < 1.3 < r_hat[1]
    np.testing.assert_allclose(ess[[0, 2]], [2000, 200], rtol=0.3)
    assert np.isnan([r_hat[3], ess[3]]).all()


@pytest.mark.parametrize("sets", [2, 4])
def test_chains_of_different_plausible_values_are_not_compared(sets):
    draws = np.random.default_rng(0).normal(size=(4, 500, 2))
    draws[2:] += 10
    draws[3, 250:, 1] += 3
    r_hat = posterior_of(draws, sets).diagnostics()["r_hat"]
    assert r_hat[0] < 1.03 < 1.2 < r_hat[1]


@pytest.mark.parametrize("name", EVERY)
def test_blocks_of_rows_do_not_change_results(name, monkeypatch):
    fitted = fit(name, people(700))
    whole = main(fitted).to_frame()
    monkeypatch.setattr(surface, "BLOCK_CELLS", 1)
    assert len(list(main(fitted).blocks())) > 1
    pd.testing.assert_frame_equal(main(fitted).to_frame(), whole, atol=1e-9)


def test_one_draw_has_an_estimate_but_no_spread():
    table = fit("bcf", people(), chains=1, draws=1).summary().effects
    assert table["estimate"].notna().all()
    assert table[["sd", "r_hat", "ess"]].isna().all(axis=None)
