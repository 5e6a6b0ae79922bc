"""The terms that a flexible model may add to its linear ones: bends, steps and their products."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Shape = Literal["line", "hinge", "step", "ramp"]

BINS = 256  # knots lie between a column's quantile bins
_SPLINE = np.array([0.05, 0.17, 0.33, 0.5, 0.67, 0.83, 0.95])


@dataclass(frozen=True)
class Piece:
    """A function of one column: itself, its excess over a knot, or a sharp or smooth step there."""

    column: int
    shape: Shape = "line"
    knot: float = 0.0
    side: int = 1  # -1 for under the knot

    def values(self, x: np.ndarray) -> np.ndarray:
        """The function of `x[column]`."""
        if self.shape == "line":
            return x[self.column]
        excess = self.side * (x[self.column] - self.knot)
        if self.shape == "ramp":  # rises over about one sd
            return 0.5 + 0.5 * np.tanh(2 * excess)
        return np.maximum(excess, 0.0) if self.shape == "hinge" else (excess > 0) * 1.0


Product = tuple[Piece, ...]


def evaluate(terms: list[Product] | tuple[Product, ...], x: np.ndarray) -> np.ndarray:
    """The terms' values (terms, ...) at `x` (columns, ...)."""
    out = np.ones((len(terms), *x.shape[1:]))
    for values, term in zip(out, terms, strict=True):
        for piece in term:
            values *= piece.values(x)
    return out


@dataclass(frozen=True)
class Binned:
    """Columns (columns, rows) with each value's quantile bin, and the bins' means and limits."""

    x: np.ndarray
    codes: np.ndarray
    centres: np.ndarray  # (columns, BINS)
    knots: np.ndarray  # (columns, BINS): above each bin; NaN where there is no place for one

    @classmethod
    def of(cls, x: np.ndarray, rows: np.ndarray | None = None) -> "Binned":
        """Bin each column by its quantiles over `rows`."""
        codes = np.zeros(x.shape, np.uint8)
        centres, knots = np.zeros((len(x), BINS)), np.full((len(x), BINS), np.nan)
        for j, values in enumerate(x):
            ordered = np.sort(values if rows is None else values[rows])
            # Rounding must not part values that are equal but for it.
            gaps = np.flatnonzero(np.diff(ordered) > 1e-9)
            if len(gaps) < 2:
                continue
            if len(gaps) >= BINS:
                wanted = np.searchsorted(gaps, np.arange(1, BINS) * len(ordered) // BINS)
                gaps = gaps[np.unique(np.minimum(wanted, len(gaps) - 1))]
            knots[j, : len(gaps)] = cuts = (ordered[gaps] + ordered[gaps + 1]) / 2
            codes[j] = np.searchsorted(cuts, values)
            starts = np.append(0, gaps + 1)
            sizes = np.diff(starts, append=len(ordered))
            centres[j, : len(starts)] = np.add.reduceat(ordered, starts) / sizes
        return cls(x, codes, centres, knots)

    def take(self, columns: np.ndarray | slice, rows: np.ndarray) -> "Binned":
        """Some columns at the positions `rows`."""
        x, codes = (array[columns].take(rows, axis=1) for array in (self.x, self.codes))
        return Binned(x, codes, self.centres[columns], self.knots[columns])

    def spline(self, column: int) -> list[Product]:
        """Hinges at fixed quantiles, which with the column itself make a linear spline."""
        knots = self.knots[column][np.isfinite(self.knots[column])]
        places = np.unique((_SPLINE * len(knots)).astype(int))[: len(knots)]
        return [(Piece(column, "hinge", float(knots[place])),) for place in places]

    def sums(self, values: np.ndarray | None) -> np.ndarray:
        """Σ values, or the number of rows, in each bin: (columns, BINS)."""
        sums = np.zeros(self.knots.shape)
        for j in np.flatnonzero(np.isfinite(self.knots[:, 0])):
            sums[j] = np.bincount(self.codes[j], values, BINS)
        return sums
