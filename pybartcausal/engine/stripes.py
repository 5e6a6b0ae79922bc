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
def visit(
    forest: Forest,
    tree: NDArray,
    job: Pass,
    residual: NDArray,
    weights: NDArray,
    striped: bool | None,
) -> None:
    """Make one pass over all rows, for `tree` and the proposal.

    `striped` may be None if there is one stripe. numba then compiles nothing for sharing.
    """
    stripes, number = len(forest.copies), 0
    if striped is not None and stripes > 1:
        number = _post(forest, tree, job)
    visit_rows(forest, (tree, forest.nodes[-1]), job, _words(forest, as_int(0)), residual, weights)
    if striped is not None and stripes > 1:
        _take_stripes(forest, number, as_int(1), residual, weights)
        while atomics.read(forest.board[FINISHED]) < number * (stripes - 1):
            pass
        _gather(forest, tree, job)


@step
def assist(forest: Forest, start: float, residual: NDArray, weights: NDArray) -> None:
    """Take stripes for as long as passes keep coming, from the share `start` of the rows on."""
    stripes = len(forest.copies)
    seen = idle = 0
    while stripes > 1 and idle < PATIENCE:
        number = atomics.read(forest.board[POSTED])
        idle += 1
        if number != seen and _take_stripes(
            forest, number, int(start * stripes), residual, weights
        ):
            idle = 0
        seen = number


@step
def _take_stripes(
    forest: Forest, number: int, first: int, residual: NDArray, weights: NDArray
) -> bool:
    """Visit the unclaimed stripes of pass `number`, from `first` round. Say if there were any."""
    board, stripes, taken = forest.board, len(forest.copies), False
    for turn in range(stripes):
        stripe = (first + turn) % stripes
        if stripe and atomics.raise_to(board[CLAIMS + stripe], number) < number:
            # The pass cannot end, and the board cannot change, until this stripe is finished.
            posted, copies = board[PASS], forest.copies[stripe]
            job = Pass(posted[0], posted[1], posted[2], posted[3], posted[4])
            own = (copies[0], copies[1])
            visit_rows(forest, own, job, _words(forest, stripe), residual, weights)
            atomics.add(board[FINISHED], 1)
            taken = True
    return taken


@inline
def _words(forest: Forest, stripe: int) -> tuple[int, int]:
    words, stripes = forest.masks.shape[1], len(forest.copies)
    if stripes == 1:  # no division for small data
        return as_int(0), words
    return words * stripe // stripes, words * (stripe + 1) // stripes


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
                node["count"] += copy[index]["count"] * (side and job.first < index <= job.stop)
