"""Pictures of a fit. Each function takes `ax=` and returns the axes it drew on."""

from pybartcausal.plots.checks import fitted, importance, overlap, ranked, trace
from pybartcausal.plots.effects import (
    effect_against,
    effect_histogram,
    effect_posterior,
    groups,
    growth_against,
    growth_histogram,
    growth_posterior,
    subgroups,
)
from pybartcausal.plots.explanation import shap_against, shap_importance, shap_row, shap_summary
from pybartcausal.plots.longitudinal import event_study, steps, trajectories

__all__ = [
    "effect_against",
    "effect_histogram",
    "effect_posterior",
    "event_study",
    "fitted",
    "groups",
    "growth_against",
    "growth_histogram",
    "growth_posterior",
    "importance",
    "overlap",
    "ranked",
    "shap_against",
    "shap_importance",
    "shap_row",
    "shap_summary",
    "steps",
    "subgroups",
    "trace",
    "trajectories",
]
