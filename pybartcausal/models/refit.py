"""Fitting a model again."""

from collections.abc import Callable
from typing import Any

from pybartcausal.models.bart import bart
from pybartcausal.models.bcf import bcf
from pybartcausal.models.lbcf import lbcf
from pybartcausal.models.learners import bart_ite, s_learner, x_learner
from pybartcausal.models.linear_interaction import linear_interaction
from pybartcausal.results.fit import Fit

ESTIMATORS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (bart, bcf, lbcf, bart_ite, s_learner, x_learner, linear_interaction)
}


def refit(fit: Fit, data: Any = None, formula: str | None = None, **changes: Any) -> Any:
    """Fit the same model with other data, another formula or changed options, as R's `update`.

    Rows taken from `fit.data` bring along any weights or propensities that were given as arrays.
    The seed stays the same unless it is among the `changes`.
    """
    call = fit.call
    estimator, rows = ESTIMATORS[call.estimator], fit.data if data is None else data
    return estimator(formula or call.formula, rows, **{**call.options, **changes})
