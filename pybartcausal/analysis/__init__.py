"""Evaluate, tune and explain any fit. Each result prints, and has `.to_frame()` and `.plot()`."""

from pybartcausal.analysis.benefit import who_benefits
from pybartcausal.analysis.dependence import ice, partial_dependence
from pybartcausal.analysis.diagnostics import balance, convergence, overlap, sensitivity
from pybartcausal.analysis.evaluation import cross_validate, holdout
from pybartcausal.analysis.explanation import shap
from pybartcausal.analysis.factors import factorability
from pybartcausal.analysis.heterogeneity import effect_anova, gate, heterogeneity_test, uplift
from pybartcausal.analysis.moderators import effect_curve, effect_regression, interval_width
from pybartcausal.analysis.residuals import prediction_intervals, predictive, residual_checks
from pybartcausal.analysis.result import Result
from pybartcausal.analysis.scores import held_out_scores
from pybartcausal.analysis.selection import (
    importance_test,
    inclusion,
    interactions,
    variable_selection,
)
from pybartcausal.analysis.stability import bootstrap, compare, matched
from pybartcausal.analysis.tuning import tune, two_stage_search

__all__ = [
    "Result",
    "balance",
    "bootstrap",
    "compare",
    "convergence",
    "cross_validate",
    "effect_anova",
    "effect_curve",
    "effect_regression",
    "factorability",
    "gate",
    "held_out_scores",
    "heterogeneity_test",
    "holdout",
    "ice",
    "importance_test",
    "inclusion",
    "interactions",
    "interval_width",
    "matched",
    "overlap",
    "partial_dependence",
    "prediction_intervals",
    "predictive",
    "residual_checks",
    "sensitivity",
    "shap",
    "tune",
    "two_stage_search",
    "uplift",
    "variable_selection",
    "who_benefits",
]
