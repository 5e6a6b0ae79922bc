import numpy as np
import pandas as pd
import pytest

import pybartcausal as pbc
from tests.analysis.conftest import _close_figures  # noqa: F401
from tests.analysis.fits import fit_of

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
analysis = pbc.analysis


@pytest.fixture(scope="module")
def fits():
    """The same panel with `U` and `kind` on every row, and on each unit's first row alone."""
    fit = fit_of("lbcf")
    data = fit.data.assign(kind=np.where(fit.data["U"] > 0, "high", "low"))
    first = data["time"] == data.groupby("id")["time"].transform("min")
    once = data.assign(U=data["U"].where(first), kind=data["kind"].where(first))
    return [pbc.refit(fit, own, formula="Y ~ L + U + kind | A") for own in (data, once)]


@pytest.mark.parametrize(
    "table",
    [
        lambda fit: fit.ate(by="kind").to_frame(),
        lambda fit: analysis.balance(fit).differences,
        lambda fit: analysis.matched(fit).agreement,
        lambda fit: analysis.who_benefits(fit).groups,
        lambda fit: analysis.effect_curve(fit, "U", "kind").curves,
        lambda fit: analysis.effect_regression(fit).coefficients,
        lambda fit: analysis.effect_regression(fit, "U + kind").coefficients,
        lambda fit: pd.DataFrame(pbc.plots.subgroups(fit, "kind").lines[-1].get_xydata()),
        lambda fit: pd.DataFrame(pbc.plots.effect_against(fit, "U").collections[0].get_offsets()),
    ],
)
def test_a_covariate_measured_once_counts_at_later_waves(fits, table):
    pd.testing.assert_frame_equal(*map(table, fits))


def test_nothing_is_carried_backwards_or_for_a_column_that_changes():
    fit = fit_of("lbcf")
    late = fit.data["U"].where(fit.data["time"] == 2)
    expected = fit.data["U"].where(fit.data["time"] >= 2)
    pd.testing.assert_series_equal(fit._labels_of(late, "x"), expected)
    pd.testing.assert_series_equal(fit._labels_of("L", "x"), fit.data["L"])
