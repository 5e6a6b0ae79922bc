"""The worth of coalitions of inputs on boxes: partial dependence and Shapley values.

A coalition takes its inputs from the row to be explained, and all others from a background row. A
box is then worth its step if the row passes the coalition's rules, times the share of the
background that passes the others. Rows are bit masks, 64 to a word.
"""

from math import comb
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.explain.boxes import Boxes, BoxSum
from pybartcausal.engine.jit import as_int, inline, kernel
from pybartcausal.engine.rules import split_rows
from pybartcausal.engine.simd import WORD, aligned, masked_add, masked_sum
from pybartcausal.engine.trees import MAX_LEAVES

FREE, INSIDE, OUTSIDE = 0, 1, 2
"""A player's place: in some coalitions and not others, in all, or in none."""
MAX_PLAYERS = 14
"""The most inputs on the way to one leaf. A box costs 2 to the power of its number."""

_SPARE, _JOINT, _SETTLED, _FIRST = range(4)  # rows of the masks; each free player has one more


class Roles(NamedTuple):
    player: NDArray  # of each column
    place: NDArray  # of each player
    factor: NDArray  # whether each column is one


class Shares(NamedTuple):
    """For box b and coalition S of its free players, `values[starts[b] + S]`, with S as bits."""

    starts: NDArray
    values: NDArray


def shapley_weight(size: int, players: int, member: bool) -> float:
    """What the worth of a coalition of `size` counts towards a member's or outsider's value."""
    if member:
        return 1 / (players * comb(players - 1, size - 1)) if size else 0.0
    return -1 / (players * comb(players - 1, size)) if size < players else 0.0


_WEIGHTS = np.array(
    [
        [
            [
                shapley_weight(size, players, member) if size <= players else 0.0
                for member in (False, True)
            ]
            for size in range(MAX_PLAYERS + 1)
        ]
        for players in range(1, MAX_PLAYERS + 1)
    ]
)


def _work(codes: NDArray) -> tuple[NDArray, NDArray]:
    masks = aligned((_FIRST + MAX_LEAVES, codes.shape[1] // WORD), np.uint64)
    return masks, np.zeros(MAX_LEAVES + MAX_PLAYERS, np.int64)


def shares(
    boxes: Boxes, roles: Roles, codes: NDArray, weights: NDArray, chosen: NDArray | None = None
) -> Shares:
    """The weight of background rows that pass the rules outside each coalition of each box.

    Boxes that are not `chosen` get zeros.
    """
    free = _count_free(boxes, roles, *_work(codes[:, :0]))
    if free.any() and free.max() + (roles.place != FREE).sum() > MAX_PLAYERS:
        raise ValueError(
            f"A tree uses over {MAX_PLAYERS} inputs on the way to one leaf, which is the limit for "
            "exact SHAP values. Fit more trees, or set the prior's max_depth."
        )
    starts = np.concatenate([[0], np.cumsum(1 << free)])
    padded = aligned((codes.shape[1],), np.float32)
    padded[: len(weights)] = weights
    wanted = np.arange(len(free)) if chosen is None else np.flatnonzero(chosen)
    out = Shares(starts, np.zeros(starts[-1]))
    _shares(boxes, roles, codes, padded, wanted, out, *_work(codes))
    return out


def worth(forest: BoxSum, roles: Roles, known: Shares, codes: NDArray) -> NDArray:
    """The boxes' worth (draws × padded rows) to the one coalition that `roles` leaves."""
    out = aligned((len(forest.constant), codes.shape[1]), np.float32)
    amount = forest.step * known.values[forest.box]
    _worth(forest.boxes, forest.box, amount, forest.starts, roles, codes, out, *_work(codes))
    return out


def shapley(forest: BoxSum, roles: Roles, known: Shares, codes: NDArray) -> NDArray:
    """What the boxes add to the Shapley values (draws × players × padded rows).

    A player that is not free is a player of every box, and only the coalitions that agree with
    its place are counted.
    """
    out = aligned((len(forest.constant), len(roles.place), codes.shape[1]), np.float32)
    settled = np.flatnonzero(roles.place != FREE)
    entries = forest.box, forest.step, forest.starts
    _shapley(forest.boxes, *entries, roles, settled, known, codes, _WEIGHTS, out, *_work(codes))
    return out


@inline
def _fill(mask: NDArray) -> None:
    for word in range(len(mask)):
        mask[word] = ~np.uint64(0)


@inline
def _gather(
    boxes: Boxes, box: int, roles: Roles, side: int, codes: NDArray, masks: NDArray, free: NDArray
) -> int:
    """Mark the rows that pass each free player's rules, and those of the players at `side`.

    The free players are listed in `free`, and their number is returned.
    """
    count, left = 0, True
    _fill(masks[_SETTLED])
    while box >= 0:
        column = boxes.column[box]
        player, slot = roles.player[column], as_int(_SETTLED)
        if roles.place[player] == FREE:
            slot = as_int(0)
            while slot < count and free[slot] != player:
                slot += 1
            if slot == count:
                free[count] = player
                _fill(masks[_FIRST + count])
                count += 1
            slot += _FIRST
        if roles.place[player] == FREE or roles.place[player] == side:
            spare = as_int(_SPARE)
            slots = (slot, slot, spare) if left else (slot, spare, slot)
            factor, rule = roles.factor[column], boxes.rule[box]
            split_rows(codes[column], factor, rule, masks, slots, as_int(0), masks.shape[1])
        box, left = boxes.parent[box], boxes.left[box]
    return count


@inline
def _join(masks: NDArray, members: int, count: int) -> int:
    """Mark the rows that pass for the settled players and these free ones; count the latter."""
    joint, settled, size = masks[_JOINT], masks[_SETTLED], 0
    for word in range(len(joint)):
        joint[word] = settled[word]
    for slot in range(count):
        if members >> slot & 1:
            size += 1
            own = masks[_FIRST + slot]
            for word in range(len(joint)):
                joint[word] &= own[word]
    return size


@kernel
def _count_free(boxes: Boxes, roles: Roles, masks: NDArray, free: NDArray) -> NDArray:
    counts, codes = np.empty(len(boxes.rule), np.int64), np.empty((len(roles.player), 0), np.uint8)
    for box in range(len(counts)):
        counts[box] = _gather(boxes, box, roles, as_int(FREE), codes, masks, free)
    return counts


@kernel
def _shares(
    boxes: Boxes,
    roles: Roles,
    codes: NDArray,
    weights: NDArray,
    wanted: NDArray,
    out: Shares,
    masks: NDArray,
    free: NDArray,
) -> None:
    joint = masks[_JOINT]
    for box in wanted:
        count = _gather(boxes, box, roles, as_int(OUTSIDE), codes, masks, free)
        for members in range(1 << count):
            _join(masks, ~members, count)
            out.values[out.starts[box] + members] = masked_sum(weights, joint, 0, len(joint))


@kernel
def _worth(
    boxes: Boxes,
    box: NDArray,
    amount: NDArray,
    starts: NDArray,
    roles: Roles,
    codes: NDArray,
    out: NDArray,
    masks: NDArray,
    free: NDArray,
) -> None:
    passing = masks[_SETTLED]
    for draw in range(len(out)):
        sums = out[draw]
        for entry in range(starts[draw], starts[draw + 1]):
            if amount[entry] != 0:
                _gather(boxes, box[entry], roles, as_int(INSIDE), codes, masks, free)
                masked_add(sums, passing, 0, len(passing), np.float32(amount[entry]))


@kernel
def _shapley(
    boxes: Boxes,
    box: NDArray,
    step: NDArray,
    starts: NDArray,
    roles: Roles,
    settled: NDArray,
    known: Shares,
    codes: NDArray,
    weights: NDArray,
    out: NDArray,
    masks: NDArray,
    free: NDArray,
) -> None:
    inside = 0
    for player in settled:
        inside += roles.place[player] == INSIDE
    for draw in range(len(out)):
        for entry in range(starts[draw], starts[draw + 1]):
            count = _gather(boxes, box[entry], roles, as_int(INSIDE), codes, masks, free)
            players, first = count + len(settled), known.starts[box[entry]]
            for members in range(1 << count):
                size = inside + _join(masks, members, count)
                amount = step[entry] * known.values[first + members]
                for slot in range(players):
                    player = free[slot] if slot < count else settled[slot - count]
                    member = members >> slot & 1 if slot < count else roles.place[player] & INSIDE
                    share = np.float32(amount * weights[players - 1, size, member])
                    masked_add(out[draw, player], masks[_JOINT], 0, masks.shape[1], share)
