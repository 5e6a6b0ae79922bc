"""Outcomes so far beyond all others that they may be slips.

Only an outcome that screening put in doubt can be wild. It is so if the model cannot come near it,
and then has almost no weight. Ordinary tails are left alone, since they are part of the mean.
"""

import math

from numpy.random import Generator

from pybartcausal.engine.jit import step
from pybartcausal.sampling.updates.scales import draw_gamma

ODDS = 1e-6
"""The prior odds of being wild. A lone residual then needs about six noise sds."""
WIDTH = 10.0
"""A wild residual is Cauchy, with a scale of this many noise sds."""
COUNT = "wild values"
"""The name of the parameter that counts them."""


@step
def draw_wild_weight(squares: float, cells: int, odds: float, rng: Generator) -> float:
    """The factor on the precision of some cells, given their standardised sum of squares.

    It is exactly 1 unless they are drawn as wild.
    """
    shape, rate = (1.0 + cells) / 2, (WIDTH**2 + squares) / 2
    cauchy = math.lgamma(shape) - shape * math.log(rate) + math.log(WIDTH / math.sqrt(2 * math.pi))
    if rng.random() * (1.0 + odds * math.exp(cauchy + squares / 2)) < 1.0:
        return 1.0
    return draw_gamma(shape, rng) / rate
