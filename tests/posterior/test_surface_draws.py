import numpy as np
import pytest

from pybartcausal.posterior import surface_draws as shortcuts
from pybartcausal.posterior.averages import weighted_sums
from pybartcausal.posterior.draws import Posterior
from tests.analysis.fits import CROSS_SECTIONS, cross_section, fit_of

NEW = cross_section(shortcuts.LEAST_ROWS + 77, seed=5)
NEW = NEW.assign(z=NEW["z"].astype(float).mask(NEW["a"] > 2), site=NEW["site"] + 1)
NEW.loc[NEW["noise"] > 2, "g"] = None
NEW["school"] = np.arange(len(NEW)) % 16


@pytest.mark.parametrize("kind", CROSS_SECTIONS)
def test_means_and_sums_equal_those_of_every_draw_at_every_row(kind, monkeypatch):
    """The new rows have gaps, unknown treatments and a new group. Leaves are float32."""
    monkeypatch.setattr(shortcuts, "_BLOCK", 2048)
    fit, rng = fit_of(kind), np.random.default_rng(0)
    cell, weights = rng.integers(3, size=len(NEW)), rng.random(len(NEW)) * (NEW["a"] > -1).array
    for of in fit.surfaces:
        quick = fit.posterior(of, NEW)
        assert quick.has_shortcut(4) == (of != "relative sd" and (not fit.binary or of == "latent"))
        plain = Posterior(quick.blocks, quick.index, quick.chains, of)
        np.testing.assert_allclose(quick.mean(), plain.mean(), atol=1e-5)
        sums = [weighted_sums(one, cell, 4, np.asarray(weights)) for one in (quick, plain)]
        np.testing.assert_allclose(*np.divide(sums, len(NEW)), atol=1e-6)


def test_few_rows_and_small_cells_take_the_plain_way():
    assert not fit_of("bcf").effects().has_shortcut()
    assert not fit_of("bcf").effects(NEW).has_shortcut(100)
