import numpy as np
import pytest

from pybartcausal.gmethods import default_models, grid
from pybartcausal.gmethods.estimator import Estimator
from pybartcausal.gmethods.groups import Groups
from pybartcausal.gmethods.influence import Influence
from validation.gmethods import cases

PANEL = cases.recorded_panel()


def problem_of(panel, exposure, outcome, final, pooled):
    panel = panel.assign(Y=panel[outcome].mask(panel["lost"] == 1))
    panel = panel[panel.groupby("id")["leaves"].cumsum() == panel["leaves"]]
    data = grid.read(f"Y ~ L + U | {exposure} | L", panel, "id", "time", None, binary=False)
    unset = dict.fromkeys(["max_lag", "propensity", "propensity_terms", "censoring_terms"])
    x = default_models.adjusters(data, 1)
    options = {"final": final, "pooled": pooled, "wave_effects": True}
    return default_models.assemble(data, x, **options, **unset), data.panel.units


def values(problem, counts=None):
    estimator = Estimator(problem, counts)
    assert len(list(estimator.run())) == len(problem.steps)
    return estimator.values


@pytest.mark.parametrize("pooled", [False, True])
@pytest.mark.parametrize("final", [False, True])
@pytest.mark.parametrize("outcome", ["score", "event"])
@pytest.mark.parametrize("exposure", ["binary", "continuous", "factor"])
def test_influence_is_the_derivative_in_the_units_weights(exposure, outcome, final, pooled):
    problem, _ = problem_of(PANEL, exposure, outcome, final, pooled)
    assert len(problem.nuisances) == 3
    estimator = Estimator(problem)
    influence = Influence(estimator, Groups.none(500))
    for solved in estimator.run():
        influence.add(solved)
    direction = np.random.default_rng(0).normal(size=500)
    up, down = (values(problem, 1 + step * direction) for step in (1e-4, -1e-4))
    np.testing.assert_allclose(influence.values @ direction, (up - down) / 2e-4, atol=1e-5)


def test_counting_a_unit_twice_equals_copying_it():
    counts = np.random.default_rng(1).poisson(1.5, size=500)
    copies = PANEL.loc[PANEL.index.repeat(counts[PANEL["id"] - 1])]
    copies = copies.assign(id=copies["id"] * 100 + copies.groupby(level=0).cumcount())
    options = ("factor", "score", False, False)
    problem, ids = problem_of(PANEL, *options)
    copied, _ = problem_of(copies.reset_index(drop=True), *options)
    np.testing.assert_allclose(values(problem, counts[ids - 1] * 1.0), values(copied), atol=1e-8)
