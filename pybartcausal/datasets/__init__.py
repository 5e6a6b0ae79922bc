"""Simulated data with known effects."""

from pybartcausal.datasets.gest import gesttools_panel
from pybartcausal.datasets.longitudinal import Simulated, dgp1, dgp2, hsls_like
from pybartcausal.datasets.questionnaire import questionnaire

__all__ = ["Simulated", "dgp1", "dgp2", "gesttools_panel", "hsls_like", "questionnaire"]
