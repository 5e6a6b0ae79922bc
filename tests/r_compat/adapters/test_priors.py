from dataclasses import replace

import pytest

from pybartcausal import BartPrior, BcfPrior, Cuts, NoisePrior
from r_compat.adapters.priors import SETTABLE, nearest


def test_the_nearest_prior_keeps_what_r_has_and_lists_the_rest():
    own = BartPrior(k=3, sparse=True, cuts=Cuts("quantile"), noise=NoisePrior(df=9, fixed=True))
    prior, lacking = nearest(own, "dbarts")
    assert prior == replace(BartPrior.of("paper"), k=3, centred=True, noise=NoisePrior(df=9))
    assert [name.partition("=")[0] for name in lacking] == ["sparse", "noise.fixed", "cuts"]


@pytest.mark.parametrize("package", SETTABLE)
def test_the_nearest_prior_is_one_that_r_has(package):
    prior, _ = nearest(BcfPrior() if package == "bcf" else BartPrior(linear=True), package)
    assert nearest(prior, package) == (prior, [])
