"""The priors' names in saved files. `load` is offered from here, so that it always knows them."""

from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.priors import BartPrior, ForestPrior, NoisePrior
from pybartcausal.saved import load, register

__all__ = ["load"]

register("BartPrior", BartPrior)
register("BcfPrior", BcfPrior)
register("ForestPrior", ForestPrior)
register("LbcfPrior", LbcfPrior)
register("NoisePrior", NoisePrior)
