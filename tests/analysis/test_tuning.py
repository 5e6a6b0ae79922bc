import pytest

import pybartcausal as pbc
from tests.analysis.fits import fit_of

analysis = pbc.analysis


def test_a_setting_scores_as_its_own_cross_validation_does():
    fit = fit_of("bart")
    result = analysis.tune(fit, {"trees": [1, 20], "k": [2, 200]}, 3, n_jobs=1)
    assert result.best == {"trees": 20, "k": 2}
    assert len(result.losses) == 12
    own = analysis.cross_validate(fit, 3, n_jobs=1, **result.changes).scores.loc["pooled"]
    assert result.settings.iloc[0][own.index].tolist() == pytest.approx(own.tolist())


@pytest.mark.parametrize(("kind", "forest"), [("bcf", "effect"), ("lbcf", "growth")])
def test_nested_fields_of_a_prior(kind, forest):
    grid = [{f"{forest}.sd": 0.3, f"{forest}.alpha": 0.5}]
    prior = getattr(analysis.tune(fit_of(kind), grid, holdout=0.3).changes["prior"], forest)
    assert (prior.sd, prior.base) == (0.3, 0.5)


def test_the_second_stage_starts_from_the_best_of_the_first():
    fit = fit_of("bart_ite")
    result = analysis.two_stage_search(fit, [2, 10], [2, 50], [0.8, 0.95], [2, 3], n_jobs=1)
    best = result.first.iloc[0]
    assert (result.second[["trees", "k"]] == best[["trees", "k"]]).all(axis=None)
    assert result.changes["prior"].k_df is None
    assert pbc.refit(fit, **result.changes).call.options["prior"].power == result.best["beta"]


@pytest.mark.parametrize(
    ("kind", "grid", "message"),
    [
        ("bart", {"tree": [5]}, "Did you mean 'trees'"),
        ("bart", {"k": 2}, "list of values"),
        ("bart", {"k": []}, "1 to 10,000"),
        ("bart", {"k": [-1]}, "k must be positive"),
        ("bcf", {"effect.trees": [5]}, "overrides"),
        ("linear", {"k": [2]}, "nothing to tune"),
    ],
)
def test_bad_grids_are_refused(kind, grid, message):
    with pytest.raises((ValueError, TypeError), match=message):
        analysis.tune(fit_of(kind), grid)
