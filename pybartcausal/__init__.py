"""Bayesian tree models for causal inference."""

from importlib import import_module
from types import ModuleType

from pybartcausal import datasets
from pybartcausal.design import DataError, FormulaError
from pybartcausal.design.panel.reshape import wide_to_long
from pybartcausal.design.panel.visits import number_visits
from pybartcausal.engine.binning import Cuts
from pybartcausal.engine.forest import Moves
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.fits.base import Fit
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.models.bart import bart
from pybartcausal.models.bcf.estimator import bcf
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.did.estimator import did
from pybartcausal.models.did.terms import DidPrior
from pybartcausal.models.lbcf.estimator import lbcf
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.learners import bart_ite, s_learner, x_learner
from pybartcausal.models.linear_interaction import linear_interaction
from pybartcausal.models.priors import BartPrior, ForestPrior
from pybartcausal.posterior.convergence import ConvergenceWarning
from pybartcausal.posterior.draws import Posterior
from pybartcausal.posterior.summary import Summary
from pybartcausal.readers import read
from pybartcausal.refitting import extend, refit
from pybartcausal.saved import LoadError, load
from pybartcausal.version import __version__ as __version__

__all__ = [
    "BartFit",
    "BartPrior",
    "BcfPrior",
    "CausalFit",
    "ConvergenceWarning",
    "Cuts",
    "DataError",
    "DidFit",
    "DidPrior",
    "Fit",
    "ForestPrior",
    "FormulaError",
    "GEstimate",
    "LbcfPrior",
    "LoadError",
    "LongitudinalFit",
    "Moves",
    "NoisePrior",
    "OverlapWarning",
    "Posterior",
    "RegimeContrast",
    "Summary",
    "bart",
    "bart_ite",
    "bcf",
    "datasets",
    "did",
    "extend",
    "gest",
    "lbcf",
    "linear_interaction",
    "load",
    "ltmle",
    "number_visits",
    "read",
    "refit",
    "s_learner",
    "wide_to_long",
    "x_learner",
]


def __getattr__(name: str) -> ModuleType:
    """`analysis` and `plots` need matplotlib, so they are imported at first use."""
    if name not in ("analysis", "plots"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module(f"{__name__}.{name}")
