import numpy as np
import pytest
from matplotlib.figure import Figure

import pybartcausal as pbc
from pybartcausal import plots
from tests.analysis.fits import fit_of


def drawn(fit, unit):
    ax = Figure().add_subplot()
    assert plots.steps(fit, unit, ax=ax) is ax
    return ax


@pytest.mark.parametrize("kind", ["lbcf", "plausible"])
def test_each_step_branches_from_the_path_by_that_rows_effect(kind):
    fit = fit_of(kind)
    unit = fit.layout.units[(fit.layout.row_of >= 0).all(axis=0)][2]
    rows = fit.data[fit.data["id"] == unit].sort_values("time")
    ax = drawn(fit, unit)
    path, control, treated, observed = (line.get_ydata() for line in ax.lines)
    np.testing.assert_allclose(path, fit.predict().mean()[rows.index], rtol=1e-5)
    np.testing.assert_array_equal(control[::3], path[:-1])
    effects = fit.effects().mean()[rows.index[1:]]
    np.testing.assert_allclose(treated[1::3] - control[1::3], effects, atol=1e-4)
    np.testing.assert_array_equal(observed, rows["Y"])
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("time", "Y")


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_late_entry_and_a_single_row_keep_their_place_in_time():
    data = pbc.datasets.gesttools_panel(60, seed=0).drop([0, 4, 5]).iloc[::-1]
    small = {"trees": (3, 3, 2), "chains": 1, "burn": 5, "draws": 5, "propensity": 0.5, "seed": 0}
    fit = pbc.lbcf("Y ~ L | A", data, id="id", time="time", **small)
    assert drawn(fit, 1).lines[0].get_xdata().tolist() == [1, 2]
    assert drawn(fit, 2).lines[0].get_xdata().tolist() == [0]


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(pbc.DataError, match="id has no value 'nobody'"):
        plots.steps(fit_of("lbcf"), "nobody")
    with pytest.raises(TypeError, match="lbcf"):
        plots.steps(fit_of("bcf"), 1)
