from collections import Counter

import numpy as np
import pytest

import pybartcausal as pbc
from pybartcausal.analysis.repeats import Repeats
from tests.analysis.fits import fit_of

analysis = pbc.analysis


@pytest.mark.parametrize("kind", ["bart", "bcf", "s_learner", "lbcf"])
def test_shares_add_up_to_one_in_refits_that_differ(kind):
    replicates = analysis.inclusion(fit_of(kind), 2, n_jobs=1).replicates
    np.testing.assert_allclose(replicates.sum(axis=1), 1)
    assert not replicates.duplicated().any()


def test_selection_finds_the_strongest_input_and_not_the_noise():
    result = analysis.variable_selection(fit_of("bart"), 20, 3, n_jobs=1)
    assert "a" in result.selected["local"]
    assert not any("noise" in names for names in result.selected.values())
    assert result.permutations.shape == (20, 4)


def test_the_importance_test_tells_signal_from_noise():
    fit = fit_of("bart")
    assert analysis.importance_test(fit, permutations=9, n_jobs=1).p_value == 0.1
    signal, noise = (analysis.importance_test(fit, name, 9, n_jobs=1) for name in ("a", "noise"))
    assert signal.p_value == 0.1
    assert signal.permutations["r2"].max() < noise.permutations["r2"].min() - 0.2
    with pytest.raises(pbc.DataError, match="Did you mean 'noise'"):
        analysis.importance_test(fit, ["nois"])


def test_a_panel_is_shuffled_by_whole_units():
    fit = fit_of("lbcf")
    shuffled = Repeats(fit, {}).shuffled(["L"], np.random.default_rng(0))
    paths = [
        d.pivot(index="id", columns="time", values="L").fillna(0) for d in (fit.data, shuffled)
    ]
    assert sorted(map(tuple, paths[0].to_numpy())) == sorted(map(tuple, paths[1].to_numpy()))
    assert (paths[0] != paths[1]).any(axis=1).mean() > 0.8


def test_interactions_equal_a_walk_over_the_trees():
    fit = fit_of("bart")
    part, counts = fit.forests["forest"], Counter()
    nodes = iter(part.forest.column)

    def walk(column, above):
        if column < 0:
            return set()
        name = part.coder.inputs[part.coder.grid.source[column]]
        below = walk(next(nodes), [*above, name]) | walk(next(nodes), [*above, name])
        return below | {frozenset((name, other)) for other in above}

    for root in nodes:
        counts.update(walk(root, []))
    found = analysis.interactions(fit, 0).counts.stack()
    assert found.tolist() == pytest.approx([counts[frozenset(pair)] / 30 for pair in found.index])
    assert analysis.interactions(fit, 2, n_jobs=1).pairs.index[0] == ("a", "b")


def test_a_fit_without_trees_or_an_unknown_forest_is_refused():
    with pytest.raises(TypeError, match="no trees"):
        analysis.inclusion(fit_of("linear"))
    with pytest.raises(ValueError, match="forest must be one of"):
        analysis.interactions(fit_of("lbcf"), forest="efect")
