"""Analyses and plots. Those that refit do so a few times only; their names say how often."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

import pybartcausal as pbc
from pybartcausal import analysis as a
from validation.everything.jobs import Job, Size, methods
from validation.files import seconds, study
from validation.speed.problems import regression
from validation.toolkit_plots import gallery
from validation.toolkit_speed import PDBART, XBART, as_shap_model, in_r

ONE: dict[str, Any] = {"n_jobs": 1}


def refits(size: Size, folder: Path) -> Iterator[Job]:
    """The analyses that fit the model again."""
    data, own = regression(size.rows, 0).train, size.schedule
    bart = pbc.bart("y ~ .", data, preset="paper", **size.short)
    grid = {"trees": [50, 200], "k": [2.0]}
    job = Job(a.tune, bart, grid, 5, **ONE).named("{}, 10 fits")
    xbart = partial(in_r, XBART, data, *map(np.array, grid.values()), own.burn, own.draws, own.thin)
    yield job.beside("xbart", lambda: xbart()[0], unless=size.large)
    yield Job(a.cross_validate, bart, 2, **ONE).named("{}, 2 fits")
    yield Job(a.holdout, bart, **ONE)
    yield Job(a.two_stage_search, bart, [50], [2, 3], [0.95], [2], **ONE).named("{}, 3 fits")
    yield Job(a.inclusion, bart, 2, **ONE).named("{}, 2 fits")
    yield Job(a.interactions, bart, 2, **ONE).named("{}, 2 fits")
    yield Job(a.variable_selection, bart, 2, 1, **ONE).named("{}, 3 fits")
    yield Job(a.importance_test, bart, "x0", 1, **ONE).named("{}, 2 fits")
    bcf = pbc.bcf("y ~ . | z", study(size.rows), **size.short)
    yield Job(a.bootstrap, bcf, 2, **ONE).named("{}, 2 fits")
    yield (held := Job(a.held_out_scores, bcf, 2, **ONE).named("{}, 2 fits"))
    for assess in (a.heterogeneity_test, a.gate, a.uplift, a.sensitivity):
        yield Job(assess, held.value).named("{}, from scores")


def _tree_explainer(fit: Any) -> float:
    import shap

    model, codes = as_shap_model(fit)
    explainer = shap.TreeExplainer(model, feature_perturbation="tree_path_dependent")
    return seconds(partial(explainer.shap_values, codes, check_additivity=False), 1)


def analyses(size: Size, folder: Path) -> Iterator[Job]:
    """The analyses that work from a fit's draws."""
    data = regression(size.rows, 0).train
    bart = pbc.bart("y ~ .", data, preset="paper", **size.kept)
    pdbart = partial(in_r, PDBART, data, size.draws)
    yield Job(a.partial_dependence, bart).beside("pdbart", lambda: pdbart()[0], unless=size.large)
    yield Job(a.shap, bart).beside("shap", partial(_tree_explainer, bart), unless=size.large)
    for check in (a.prediction_intervals, a.predictive, a.residual_checks, a.factorability):
        yield Job(check, bart)
    probit = pbc.refit(bart, data.assign(y=data["y"] > 14), **ONE)
    yield Job(a.partial_dependence, probit, "x0").named("{}, probit, 1 input")
    bcf = pbc.bcf("y ~ . | z", study(size.rows), **size.kept)
    yield Job(a.partial_dependence, bcf).named("{}, bcf")
    yield Job(a.ice, bcf, "x2")
    yield Job(a.effect_curve, bcf, "x2", "region")
    yield Job(a.compare, [bcf])
    for describe in (a.effect_anova, a.effect_regression, a.interval_width, a.who_benefits):
        yield Job(describe, bcf)
    for diagnose in (a.matched, a.convergence, a.overlap, a.balance):
        yield Job(diagnose, bcf)
    yield from methods(a.interval_width(bcf), "Result", caption=("widths",))


def plots(size: Size, folder: Path) -> Iterator[Job]:
    """Each plot, drawn to pixels, from the small forests of `validation.toolkit_plots`."""
    drawings = gallery(size.rows, 12)
    for name in pbc.plots.__all__:
        for draw in drawings[name]():
            yield Job(draw.func, *draw.args)
