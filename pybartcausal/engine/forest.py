"""The state of one forest in one chain."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.binning import Binned
from pybartcausal.engine.simd import SHIFT, aligned, padded
from pybartcausal.engine.trees import LEAF, MAX_LEAVES, MAX_NODES, NODE, SETTINGS

ALL_ROWS = 0
"""The slot of the mask that every root shares."""

STRIPE = 16_384
"""The fewest rows in a stripe: what one thread takes at a time."""
MAX_STRIPES = 32
POSTED, PASS, FINISHED, CLAIMS = range(4)
"""The lines of a forest's board: the count of passes, the latest pass, the count of stripes done,
and from there on the last pass that each stripe was claimed for. Each has a cache line."""


@dataclass(frozen=True)
class Moves:
    """How often each change to a tree is proposed. Only the proportions matter.

    `grow` and `prune` add and remove a split, `change` draws a new rule for one, `nudge` moves
    its cut a little (or one level across), and `swap` trades rules between parent and child.
    """

    grow: float = 0.3
    prune: float = 0.3
    change: float = 0.2
    nudge: float = 0.15
    swap: float = 0.05

    def __post_init__(self) -> None:
        if not (min(self.grow, self.prune) > 0 and min(self.change, self.nudge, self.swap) >= 0):
            raise ValueError(f"grow and prune must be positive, and no move negative: {self}")


class Forest(NamedTuple):
    nodes: NDArray  # (trees + 1, MAX_NODES) of NODE; the last row holds the proposal
    masks: NDArray  # (slots, words): the rows in each node
    free: NDArray  # a stack of unused slots
    codes: NDArray  # (columns, padded rows), shared between chains
    columns: NDArray  # of COLUMN
    shifts: NDArray  # of SHIFT: changes to the residual that wait for the next pass
    settings: NDArray  # one of SETTINGS
    copies: NDArray  # (stripes, 2, MAX_NODES): a tree and its proposal, for each stripe's sums
    board: NDArray  # where threads share out the stripes


def stripe_count(rows: int) -> int:
    return min(max(rows // STRIPE, 1), MAX_STRIPES)


def plant(
    data: Binned, trees: int, splits: NDArray, min_leaf: int, moves: Moves, learnt_shares: bool
) -> Forest:
    """A forest of single leaves at zero. `splits` is the prior chance of a split by depth."""
    settings = np.zeros(1, SETTINGS)
    settings["splits"], settings["min_leaf"] = splits, min_leaf
    settings["learnt_shares"] = learnt_shares
    totals = np.cumsum([moves.grow, moves.prune, moves.change, moves.nudge, moves.swap])
    for name, total in zip(("grow", "prune", "change", "nudge"), totals, strict=False):
        settings[name] = total / totals[-1]

    nodes = aligned((trees + 1, MAX_NODES), NODE)
    roots = nodes[:, 0]
    roots["column"], roots["size"], roots["count"] = LEAF, 1, data.rows
    roots["prior"] = 1.0 - splits[0]
    everyone = np.arange(padded(data.rows)) < data.rows
    masks = np.packbits(everyone, bitorder="little").view(np.uint64)[None]
    free, shifts = np.zeros(0, np.int32), np.zeros(2 * MAX_LEAVES, SHIFT)
    stripes = stripe_count(data.rows)
    shared = aligned((stripes, 2, MAX_NODES), NODE), aligned((CLAIMS + stripes, 8), np.int64)
    columns = data.columns.copy()
    return with_room(Forest(nodes, masks, free, data.codes, columns, shifts, settings, *shared))


def with_room(forest: Forest, least: int = 0) -> Forest:
    """The same forest with enough unused masks for some more sweeps, and `least` beyond that."""
    before, unused = len(forest.masks), forest.settings["free"][0]
    wanted = 2 * (2 * len(forest.nodes) + MAX_NODES) + before // 2 + least
    if unused >= wanted:
        return forest
    # Slots are reused last in, first out, so the spare ones stay untouched and take no memory.
    masks = aligned((before + wanted, forest.masks.shape[1]), np.uint64)
    masks[:before] = forest.masks
    free = np.zeros(len(masks), np.int32)
    free[:wanted] = np.arange(before, len(masks))[::-1]
    free[wanted : wanted + unused] = forest.free[:unused]
    forest.settings["free"] += wanted
    return forest._replace(masks=masks, free=free)
