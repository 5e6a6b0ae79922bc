"""Evaluate, tune and explain any fit. Each result prints, and has `.to_frame()` and `.plot()`."""

from pybartcausal.analysis.dependence import ice, partial_dependence
from pybartcausal.analysis.evaluation import cross_validate, holdout
from pybartcausal.analysis.residuals import prediction_intervals, predictive, residual_checks
from pybartcausal.analysis.result import Result
from pybartcausal.analysis.selection import (
    importance_test,
    inclusion,
    interactions,
    variable_selection,
)
from pybartcausal.analysis.tuning import tune, two_stage_search

__all__ = [
    "Result",
    "cross_validate",
    "holdout",
    "ice",
    "importance_test",
    "inclusion",
    "interactions",
    "partial_dependence",
    "prediction_intervals",
    "predictive",
    "residual_checks",
    "tune",
    "two_stage_search",
    "variable_selection",
]
