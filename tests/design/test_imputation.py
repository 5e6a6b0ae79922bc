import numpy as np

import pybartcausal as pbc
from pybartcausal.design import Column, Table
from pybartcausal.design.panel.imputation import imputations, with_filled


def test_gaps_are_filled_from_the_line_through_both_waves():
    before = np.arange(40.0)
    now = 3 - 2 * before
    before[[0, 1]] = now[[1, 2]] = np.nan
    table = Table((Column("a"), Column("b")), np.array([before, now]))
    filled = with_filled(table, imputations(table, [("a", "b")]))
    np.testing.assert_allclose(filled["a filled"][:4], [0, np.nan, 2, 3], atol=1e-9)
    np.testing.assert_allclose(filled["b filled"][:4], [3, np.nan, -1, -3])
    assert imputations(table.take(slice(3, None)), [("a", "b")]) == ()


def test_a_propensity_knows_a_missing_covariate_from_the_wave_before(tmp_path):
    data = pbc.datasets.dgp1(1000, 0).data[["id", "wave", "y", "x1"]]
    later, rng = data["wave"] == 2, np.random.default_rng(0)
    data = data.assign(y=rng.normal(size=2000), x1=data["x1"].where(later, data["x1"].shift(-1)))
    chance = data["x1"].clip(0.05, 0.95)
    data["z"] = (1.0 * (rng.random(2000) < chance)).where(later)
    data["x1"] += rng.normal(0, 0.01, 2000)
    data.loc[data["id"] % 4 == data["wave"], "x1"] = np.nan
    fit = pbc.lbcf("y ~ x1 | z", data, id="id", time="wave", burn=20, draws=5, seed=0)
    gaps = data.index[later & data["x1"].isna()]
    assert np.polyfit(chance[gaps], fit.propensity[gaps], 1)[0] > 0.8
    fit.save(tmp_path / "fit.pbc")
    again = pbc.load(tmp_path / "fit.pbc").growth(data)
    np.testing.assert_allclose(again.draws, fit.growth().draws, atol=1e-6)
