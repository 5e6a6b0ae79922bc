"""What a fit's quantities are called, and which fits have them."""

from pybartcausal.fits.base import Fit
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.panel import LongitudinalFit

TreeFit = CrossSectionFit | LongitudinalFit | DidFit
EffectFit = CausalFit | LongitudinalFit | DidFit


def tree_fit(fit: object) -> TreeFit:
    if not isinstance(fit, TreeFit):
        raise TypeError(
            "This needs a fit from bart, bcf, lbcf, did or one of the learners, not a "
            f"{type(fit).__name__}."
        )
    return fit


def causal(fit: object) -> EffectFit:
    fit = tree_fit(fit)
    if not isinstance(fit, EffectFit):
        raise TypeError("This needs a fit with a treatment, such as one from bcf; bart has none.")
    return fit


def longitudinal(fit: object) -> LongitudinalFit:
    if not isinstance(fit, LongitudinalFit):
        raise TypeError("Only a fit from lbcf has growth and waves.")
    return fit


def quantity(fit: Fit, of: str = "effect") -> str:
    """A quantity in the user's own column names."""
    outcome = fit._outcome_words()
    if of == "effect":
        return f"Effect of {causal(fit).treatment.name}{fit._contrast_aside()} on {outcome}"
    if of in ("control", "treated"):
        return f"{outcome} if {causal(fit).treatment.labels[of == 'treated']}"
    if of == "growth":
        return f"Growth in {outcome} without treatment"
    if of == "latent" and fit.family.link != "identity":
        return f"{outcome}, {fit.family.link} scale"
    return f"Baseline {outcome}" if of == "baseline" else f"Predicted {outcome}"
