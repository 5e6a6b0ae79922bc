"""A quick look at every candidate term, to find the few that deserve an exact test.

A candidate's promise is its score statistic given only its own linear parts, from binned sums.
"""

from itertools import product

import numpy as np

from pybartcausal.gmethods.basis import Binned, Piece, Product, Shape, evaluate

MAX_PIECES = 3  # in one product
_TAIL = 20  # rows on either side of a knot, at least
_PER_SCAN = 3  # candidates of one kind that are passed on

Promising = list[tuple[float, Product]]


def candidates(
    binned: Binned, chosen: list[Product], residual: np.ndarray, variance: np.ndarray
) -> Promising:
    """The best terms of each kind, with their promise. `variance` is that of each `residual`."""
    x, found = binned.x, _pairs(binned.x, residual, variance)
    everywhere = binned.sums(None)
    found += _knots(binned, (), residual, variance, everywhere)
    # A product's pieces are followed up too: beside a · b may stand a · (b > 0).
    parents = [*chosen, *((piece,) for term in chosen for piece in term)]
    for parent in dict.fromkeys(term for term in parents if len(term) < MAX_PIECES):
        values = evaluate([parent], x)[0]
        scaled = residual * values, variance * values**2
        found += _knots(binned, parent, *scaled, binned.sums(1.0 * (values != 0)))
        promise = (x @ scaled[0]) ** 2 / (np.einsum("pr,pr,r->p", x, x, scaled[1]) + 1e-300)
        found += [(promise[j], (*parent, Piece(int(j)))) for j in _best(promise)]
    return found


def _pairs(x: np.ndarray, residual: np.ndarray, variance: np.ndarray) -> Promising:
    """Squares, and products of two columns."""
    squares = x**2
    spread = (squares * variance) @ squares.T
    unexplained = spread - ((x * variance) @ x.T) ** 2 / variance.sum()
    promise = np.triu(((x * residual) @ x.T) ** 2 / (unexplained + 1e-9 * spread + 1e-300))
    best = _best(promise.ravel(), 4 * _PER_SCAN)
    return [
        (promise[i, j], (Piece(int(i)), Piece(int(j))))
        for i, j in zip(*np.divmod(best, len(x)), strict=True)
    ]


def _knots(
    binned: Binned, parent: Product, residual: np.ndarray, variance: np.ndarray, rows: np.ndarray
) -> Promising:
    """`parent` times each column's best step and best hinge. `rows` counts the parent's by bin."""
    score, weight, centre = binned.sums(residual), binned.sums(variance), binned.centres
    total = weight.sum(axis=1, keepdims=True) + 1e-300
    mean = (weight * centre).sum(axis=1, keepdims=True) / total
    centre, knot = centre - mean, binned.knots - mean
    spread = (weight * centre**2).sum(axis=1, keepdims=True) + 1e-300
    level, slope = (a.sum(axis=1, keepdims=True) for a in (score / total, score * centre / spread))
    # Alone, a knot must add to its column's line, which the model has. In a product it has none.
    score = score - weight * (level + slope * centre * (not parent))

    def above(values: np.ndarray) -> np.ndarray:
        return values.sum(axis=1, keepdims=True) - values.cumsum(axis=1)

    allowed = np.isfinite(knot) & (above(rows) >= _TAIL) & (rows.cumsum(axis=1) >= _TAIL)
    w0, w1, w2, s0, s1 = (
        above(a) for a in (weight, weight * centre, weight * centre**2, score, score * centre)
    )
    # Each shape's weighted sums with the residual, itself, 1 and the column.
    hinge = s1 - knot * s0, w2 - 2 * knot * w1 + knot**2 * w0, w1 - knot * w0, w2 - knot * w1
    shapes: dict[tuple[Shape, ...], tuple] = {("step", "ramp"): (s0, w0, w0, w1), ("hinge",): hinge}
    found: Promising = []
    for alike, (with_residual, square, with_one, with_line) in shapes.items():
        rest = square - with_one**2 / total - (0.0 if parent else with_line**2 / spread)
        usable = allowed & (rest > 1e-6 * square) & (rest > 0)
        promise = np.divide(with_residual**2, rest, out=np.zeros_like(rest), where=usable)
        place, best = _rounded(promise).argmax(axis=1), promise.max(axis=1)
        for j in _best(best):
            for shape, side in product(alike, (1, -1) if parent else (1,)):
                piece = Piece(int(j), shape, float(binned.knots[j, place[j]]), side)
                found.append((best[j], (*parent, piece)))
    return found


def ranked(values: np.ndarray) -> np.ndarray:
    """Positions from the largest value down. Equivalent terms tie, whatever the rounding."""
    return np.argsort(-_rounded(values), kind="stable")


def _rounded(values: np.ndarray) -> np.ndarray:
    return np.minimum(values, 1e30).astype(np.float32)


def _best(promise: np.ndarray, count: int = _PER_SCAN) -> np.ndarray:
    order = ranked(promise)[:count]
    return order[promise[order] > 0]
