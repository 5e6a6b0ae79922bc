"""Learning which columns the trees should split on.

Each key has a weight with the prior Gamma(α · base), and a forest's shares are its own columns'
weights, normalised: a Dirichlet prior that forests with different columns can pool. One gamma
variable per forest stands in for the normalising sum, and makes the update conjugate.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest
from pybartcausal.engine.jit import inline, step
from pybartcausal.engine.trees import LEAF
from pybartcausal.sampling.updates.scales import draw_gamma

EXPLORE = 0.3
"""The share of proposals that ignore the learnt weights, so that a lost column can come back."""
LEAST_WEIGHT = 1e-12
LEAST_CONCENTRATION = 0.5
"""Below it a forest can settle on one column, and is very slow to take up another."""


@step
def tally_splits(forest: Forest, keys: NDArray, table: NDArray, rng: Generator) -> None:
    splits = mass = 0.0
    for tree in range(len(forest.nodes) - 1):
        for index in range(forest.nodes[tree, 0]["size"]):
            column = forest.nodes[tree, index]["column"]
            table[keys[column]]["count"] += column != LEAF
            splits += column != LEAF
    for index in range(len(keys)):
        mass += table[keys[index]]["weight"]
    exposure = draw_gamma(splits, rng) / mass
    for index in range(len(keys)):
        table[keys[index]]["exposure"] += exposure


@step
def update_pool(pool: np.void, table: NDArray, rng: Generator) -> None:
    """Draw the concentration with the weights integrated out, and then the weights."""
    exposure = 0.0
    for index in range(pool["start"], pool["stop"]):
        exposure += table[index]["base"] * math.log1p(table[index]["exposure"])
    before = pool["concentration"]
    after = before * math.exp(0.5 * rng.standard_normal())
    columns = pool["stop"] - pool["start"]
    odds = pool["a"] * math.log(after / before) - (after - before) * exposure
    odds -= (pool["a"] + pool["b"]) * math.log((after + columns) / (before + columns))
    for index in range(pool["start"], pool["stop"]):
        key = table[index]
        if key["count"] > 0.0:
            odds += _rising(after * key["base"], key["count"])
            odds -= _rising(before * key["base"], key["count"])
    if rng.random() < math.exp(odds) and after >= LEAST_CONCENTRATION:
        pool["concentration"] = after
    for index in range(pool["start"], pool["stop"]):
        key = table[index]
        weight = draw_gamma(pool["concentration"] * key["base"] + key["count"], rng)
        key["weight"] = max(weight / (1.0 + key["exposure"]), LEAST_WEIGHT)
        key["count"] = key["exposure"] = 0.0


@inline
def _rising(start: float, count: float) -> float:
    return math.lgamma(start + count) - math.lgamma(start)


@step
def share_out(columns: NDArray, keys: NDArray, table: NDArray) -> None:
    """Give a forest's columns their new prior shares and chances of being proposed."""
    mass = base = offered = 0.0
    for index in range(len(keys)):
        mass += table[keys[index]]["weight"]
        base += table[keys[index]]["base"]
    for index in range(len(keys)):
        column, key = columns[index], table[keys[index]]
        column["share"] = key["weight"] / mass
        column["offer"] = (1.0 - EXPLORE) * column["share"] + EXPLORE * key["base"] / base
        offered += column["offer"]
        column["offered"] = offered
