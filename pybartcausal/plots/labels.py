"""What a fit's quantities are called, and which fits have them."""

from pybartcausal.explain.row_sets import TreeFit
from pybartcausal.fits.base import Fit
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.panel import LongitudinalFit

EffectFit = CausalFit | LongitudinalFit


def tree_fit(fit: object) -> TreeFit:
    if not isinstance(fit, TreeFit):
        raise TypeError(
            "This needs a fit from bart, bcf, lbcf or one of the learners, not a "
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


def treatment_name(fit: Fit) -> str:
    assert fit.recipe.treatment is not None
    return fit.recipe.treatment.name


def arm_names(fit: Fit) -> list[str]:
    """Such as `z = 0` and `z = 1`."""
    assert fit.recipe.treatment is not None
    return [f"{treatment_name(fit)} = {level}" for level in fit.recipe.treatment.levels or ()]


def quantity(fit: Fit, of: str = "effect") -> str:
    """A quantity in the user's own column names."""
    outcome = fit._outcome_words()
    if of == "effect":
        return f"Effect of {treatment_name(fit)} on {outcome}"
    if of in ("control", "treated"):
        return f"{outcome} if {arm_names(fit)[of == 'treated']}"
    if of == "growth":
        return f"Growth in {outcome} without treatment"
    if of == "latent" and fit.binary:
        return f"{outcome}, probit scale"
    return f"Baseline {outcome}" if of == "baseline" else f"Predicted {outcome}"
