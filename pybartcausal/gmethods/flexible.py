"""The default nuisance models: generalised linear, with the curved terms that the data need."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from pybartcausal.gmethods import selection
from pybartcausal.gmethods.basis import Binned, Product, evaluate
from pybartcausal.gmethods.estimator import Estimator, StepFailure
from pybartcausal.gmethods.groups import Groups
from pybartcausal.gmethods.problem import Columns, Nuisance, Problem
from pybartcausal.gmethods.selection import Dependence


def learn_nuisances(problem: Problem, groups: Groups) -> Problem:
    """The problem with selected terms in each of its models."""
    units = problem.y.shape[1]
    unit = np.arange(problem.y.size) % units

    found: dict[str, list[Product]] = {}

    def widened(model: Nuisance) -> Nuisance:
        if model.known is not None or model.given:
            return model
        columns, terms = model.columns, list[Product]()
        x, binned, rows = columns.regressors(), _binned(columns), columns.rows
        for y in model.y.reshape(len(model.y), -1):  # each level against the others
            own = model.family, x, y, rows.ravel() * 1.0, binned, Dependence.of(groups, unit)
            terms += selection.select(*own)[0]
        found[model.name] = [*dict.fromkeys(terms)][: selection.MAX_TERMS]
        more = evaluate(found[model.name], columns.variables) * rows
        return replace(model, columns=replace(columns, x=np.concatenate([columns.x, more])))

    problem = problem.with_nuisances(widened)
    estimator, steps = Estimator(problem), list(problem.steps)
    binned, of_treatment = _binned(steps[0].columns), found.get(problem.propensity.name, [])
    with suppress(StepFailure):  # the full pass meets it again, and reports it
        for step, pairs in estimator.paired_steps():
            x, h, weight = estimator.regression_of(step, pairs)
            rows = np.arange(step.waves.start * units, step.waves.stop * units)
            own = binned.take(slice(None), rows), Dependence.of(groups, unit[rows])
            terms = selection.select(problem.family, x, h, weight, *own, of_treatment)[0]
            steps[step.gap] = replace(step, terms=tuple(terms))
            estimator.solve(steps[step.gap], pairs)
    return replace(problem, steps=tuple(steps))


def _binned(columns: Columns) -> Binned:
    x = columns.variables
    return Binned.of(x.reshape(len(x), columns.rows.size), columns.rows.ravel())
