import numpy as np
import pytest

from pybartcausal.datasets.gest import gesttools_panel


@pytest.mark.parametrize("factor", [False, True])
def test_the_last_outcome_follows_its_equation(factor):
    panel = gesttools_panel(20_000, 0, factor=factor)
    if factor:
        panel["A"] = panel["A"].cat.codes + 1
    wide = panel.pivot(index="id", columns="time")
    noise = (
        wide["Y", 3] - 1 - wide["A", 2] / 2 - wide["A", 3] - wide["L"].sum(axis=1) - wide["U", 1]
    )
    assert abs(noise.mean()) < 4 / np.sqrt(20_000)
    assert abs(noise.std() - 1) < 4 / np.sqrt(40_000)


@pytest.mark.parametrize("final", [False, True])
def test_censoring_hides_the_outcome_and_everything_later(final):
    panel = gesttools_panel(200, 1, final=final, censoring=True)
    lost = panel.groupby("id")["C"]
    assert lost.is_monotonic_increasing.all()
    assert panel["Y"].isna().equals((lost.transform("max") if final else panel["C"]) == 1)
    assert panel["L"].isna().equals(lost.shift(fill_value=0) == 1)
    assert panel["A"].isna().equals(panel["L"].isna())
