"""A tree's pass over many rows, shared between threads.

The rows fall into stripes, whose number depends on the rows alone. Each stripe is summed into its
own copy of the trees and the copies are added in order, so the draws do not depend on who took
which. The chain's own thread posts a pass and takes every stripe that no helper has claimed. So it
needs no helpers, and waits only for stripes that are under way.
"""

from numpy.typing import NDArray

from pybartcausal.engine import atomics
from pybartcausal.engine.forest import CLAIMS, FINISHED, PASS, POSTED, Forest
from pybartcausal.engine.jit import as_int, inline, step
from pybartcausal.engine.passes import Pass, visit_rows

PATIENCE = 2000
"""Looks at one forest's board before a helper tries the next forest."""


@inline
def visit(forest: Forest, tree: NDArray, job: Pass, residual: NDArray, weights: NDArray) -> None:
    """Make one pass over all rows, for `tree` and the proposal."""
    stripes, proposal = len(forest.copies), forest.nodes[-1]
    number = _post(forest, tree, job) if stripes > 1 else 0
    for stripe in range(stripes):
        if stripe == 0 or _claim(forest, stripe, number):
            copies = forest.copies[stripe]
            own = (copies[0], copies[1]) if stripe else (tree, proposal)
            visit_rows(forest, own, job, _words(forest, stripe), residual, weights)
            if stripe:
                atomics.add(forest.board[FINISHED], 1)
    if stripes > 1:
        while atomics.read(forest.board[FINISHED]) < number * (stripes - 1):
            pass
        _gather(forest, tree, job)


@step
def assist(forest: Forest, start: float, residual: NDArray, weights: NDArray) -> None:
    """Take stripes for as long as passes keep coming, from the share `start` of the rows on."""
    board, stripes = forest.board, len(forest.copies)
    seen = idle = 0
    while stripes > 1 and idle < PATIENCE:
        number = atomics.read(board[POSTED])
        idle += 1
        if number == seen:
            continue
        seen = number
        for turn in range(stripes):
            stripe = (int(start * stripes) + turn) % stripes
            if stripe and _claim(forest, stripe, number):
                # The pass cannot end, and the board cannot change, until this stripe is finished.
                posted, copies = board[PASS], forest.copies[stripe]
                job = (posted[0], posted[1], posted[2], posted[3], posted[4])
                own = (copies[0], copies[1])
                visit_rows(forest, own, job, _words(forest, stripe), residual, weights)
                atomics.add(board[FINISHED], 1)
                idle = 0


@inline
def _words(forest: Forest, stripe: int) -> tuple[int, int]:
    words, stripes = forest.masks.shape[1], len(forest.copies)
    if stripes == 1:  # no division for small data
        return as_int(0), words
    return words * stripe // stripes, words * (stripe + 1) // stripes


@inline
def _claim(forest: Forest, stripe: int, number: int) -> bool:
    return atomics.raise_to(forest.board[CLAIMS + stripe], number) < number


@inline
def _post(forest: Forest, tree: NDArray, job: Pass) -> int:
    """Offer a pass to the helpers, and return its number."""
    for stripe in range(1, len(forest.copies)):
        for side in range(2):
            source, copy = forest.nodes[-1] if side else tree, forest.copies[stripe, side]
            for index in range(source[0]["size"]):
                copy[index] = source[index]
                copy[index]["weight"] = copy[index]["total"] = 0.0
    for index in range(len(job)):
        forest.board[PASS, index] = job[index]
    return atomics.add(forest.board[POSTED], 1) + 1


@inline
def _gather(forest: Forest, tree: NDArray, job: Pass) -> None:
    for stripe in range(1, len(forest.copies)):
        for side in range(2):
            target, copy = forest.nodes[-1] if side else tree, forest.copies[stripe, side]
            for index in range(target[0]["size"]):
                node = target[index]
                node["weight"] += copy[index]["weight"]
                node["total"] += copy[index]["total"]
                node["count"] += copy[index]["count"] * (side and job[1] < index <= job[2])
