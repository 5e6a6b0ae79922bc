import numpy as np
import pytest
from matplotlib import pyplot
from matplotlib.text import Text

import pybartcausal as pbc
from tests.analysis.conftest import _close_figures  # noqa: F401
from tests.analysis.fits import fit_of
from validation.toolkit_plots import OUTCOME, gallery

pytestmark = pytest.mark.filterwarnings("ignore::pybartcausal.ConvergenceWarning")
GALLERY = gallery(240, 6)
plots = pbc.plots


@pytest.mark.parametrize("name", GALLERY)
def test_every_plot_draws_on_the_given_axes_with_labels_that_stay_text(name):
    for draw in GALLERY[name]():
        ax = pyplot.subplots()[1]
        assert draw(ax=ax) is ax
        assert ax.get_xlabel()
        assert ax.get_ylabel()
        ax.figure.draw_without_rendering()  # the names are not valid mathematics
        ours = [text for text in ax.figure.findobj(Text) if "$" in text.get_text()]
        assert not any(text.get_parse_math() for text in ours)


def test_labels_use_the_columns_names():
    assert GALLERY["effect_posterior"]()[0]().get_xlabel() == f"Effect of z on {OUTCOME} (ATE)"
    legend = GALLERY["compare"]()[0]().get_yticklabels()
    assert [text.get_text() for text in legend] == ["$a_1$", "_b"]


def test_the_trajectories_gap_is_the_effect_on_the_treated():
    fit = fit_of("lbcf")
    ax = plots.trajectories(fit)
    _, treated, untreated = (line.get_ydata() for line in ax.lines)
    np.testing.assert_array_equal(treated[::3], untreated[::3])
    effects = fit.effects().mean()[fit.z[fit.effect_rows] == 1].groupby(fit.data["time"]).mean()
    np.testing.assert_allclose((treated - untreated)[1::3], effects, atol=1e-4)
    for mean, ((_, low), (_, high)) in zip(
        treated[1::3], ax.collections[1].get_segments(), strict=True
    ):
        assert low < mean < high
    assert plots.trajectories(fit, at=3).lines[1].get_ydata()[1] == treated[-1]


def test_subgroups_keep_whole_codes_and_count_as_people_do():
    fit = fit_of("linear")
    codes = np.arange(len(fit.data)) % 20 + 1
    for form in (int, "s{}".format):
        ticks = plots.subgroups(fit, list(map(form, codes))).get_yticklabels()
        assert [tick.get_text() for tick in ticks] == [str(form(n)) for n in range(1, 21)]
    assert len(plots.subgroups(fit, np.arange(len(fit.data))).get_yticklabels()) == 5


def test_an_earlier_waves_value_comes_from_the_same_unit():
    fit = fit_of("lbcf")
    x, y = plots.effect_against(fit, "L", at=1).collections[0].get_offsets().T
    first = fit.data[fit.data["time"] == 1].set_index("id")["L"]
    effects = fit.effects().mean()
    expected = fit.data.loc[effects.index, "id"].map(first).dropna()
    np.testing.assert_array_equal(x, expected)
    np.testing.assert_array_equal(y, effects[expected.index])


def test_subgroups_show_the_average_effects():
    fit = fit_of("bcf")
    ax = plots.subgroups(fit, "g")
    np.testing.assert_allclose(ax.lines[-1].get_xdata(), fit.ate(by="g").mean())
    assert plots.subgroups(fit, "b").get_yticklabels()[-1].get_text() == "(missing)"


def test_many_rows_become_a_map_of_counts():
    fit = fit_of("linear")
    many = pbc.refit(fit, fit.data.loc[np.repeat(fit.data.index, 20)])
    assert plots.fitted(many).collections[0].get_array().sum() == 6000


@pytest.mark.parametrize(
    ("draw", "message"),
    [
        (lambda: plots.overlap(fit_of("bart")), "with a treatment"),
        (lambda: plots.growth_histogram(fit_of("bcf")), "lbcf"),
        (lambda: plots.trace("y ~ x"), "not a str"),
        (lambda: plots.trace(fit_of("bart"), "sigam"), "Did you mean 'sigma'"),
        (lambda: plots.importance(fit_of("linear")), "no trees"),
        (lambda: plots.trajectories(fit_of("lbcf"), at=7), "time has no value 7"),
        (lambda: plots.trajectories(fit_of("lbcf"), at=1), "No effect is estimable"),
        (lambda: plots.shap_row(fit_of("bart"), 1), "0 of the rows"),
    ],
)
def test_what_cannot_be_drawn_is_refused(draw, message):
    with pytest.raises((TypeError, ValueError), match=message):
        draw()
