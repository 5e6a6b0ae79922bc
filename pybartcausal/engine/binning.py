"""Inputs to bytes: the cut points of each column, and the codes that trees split on."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.jit import kernel
from pybartcausal.engine.rules import COLUMN, MAX_CUTS, MAX_LEVELS, MISSING, MISSING_BIT
from pybartcausal.engine.simd import aligned, padded

ORDERED = -1
OTHER_LEVELS = MAX_LEVELS - 1
"""In one part of a factor with many levels, the code of every level outside that part."""


@dataclass(frozen=True)
class Cuts:
    """Where a numeric column may be split: at up to `count` points, at most 254.

    `"uniform"` spaces them evenly over the range, as dbarts does. So does `"values"`, but like bcf
    it takes the gaps between values if there are under 8 values. The others use every gap if there
    are no more than `count`. Beyond that, `"quantile"` spaces them by rank, and `"mixed"` half
    evenly and half by rank, which resolves both a crowded middle and a long tail.
    """

    rule: Literal["mixed", "quantile", "uniform", "values"] = "mixed"
    count: int = MAX_CUTS

    def __post_init__(self) -> None:
        if self.rule not in ("mixed", "quantile", "uniform", "values"):
            raise ValueError(
                f"cuts are 'mixed', 'quantile', 'uniform' or 'values', not {self.rule!r}"
            )
        if not 1 <= self.count <= MAX_CUTS:
            raise ValueError(f"the number of cuts must be 1 to {MAX_CUTS}, not {self.count}")

    def place(self, values: NDArray) -> NDArray:
        """The cut points of one column. A value at a cut goes left."""
        ranked = np.sort(values)
        ranked = ranked[: np.searchsorted(ranked, np.nan)]
        steps = np.flatnonzero(ranked[1:] > ranked[:-1])  # positions that a gap follows
        if len(steps) == 0:
            return np.zeros(0)
        even = self.count // 2 if self.rule == "mixed" else self.count
        spaced = ranked[0] + (ranked[-1] - ranked[0]) * np.arange(1, even + 1) / (even + 1)
        if self.rule == "uniform" or (self.rule == "values" and len(steps) > min(self.count, 6)):
            return spaced
        if len(steps) > self.count:
            by_rank = self.count - even if self.rule == "mixed" else self.count
            wanted = np.arange(1, by_rank + 1) * len(ranked) // (by_rank + 1) - 1
            if self.rule == "mixed":
                wanted = np.append(wanted, np.searchsorted(ranked, spaced, "right") - 1)
            steps = np.unique(steps[np.minimum(np.searchsorted(steps, wanted), len(steps) - 1)])
        low, high = ranked[steps], ranked[steps + 1]
        middle = low + (high - low) / 2
        return np.where(middle < high, middle, low)  # neighbouring floats have no middle


class Binned(NamedTuple):
    """Some columns and rows of the data, as a forest sees them."""

    codes: NDArray  # (columns, rows padded to whole words)
    columns: NDArray  # of COLUMN
    rows: int


@dataclass(frozen=True)
class Grid:
    """How inputs become columns of codes; every array but `cuts` has an entry per column.

    A constant input has no column. A factor with over 31 levels has several, each of which tells
    apart up to 30 levels and lumps the rest; together they get one input's share of the prior.
    """

    source: NDArray  # the input that the column codes
    first: NDArray  # a factor column's first level, or ORDERED
    count: NDArray  # its number of levels, or of cuts
    bits: NDArray  # the codes seen in training, as in `rules.Reach`
    starts: NDArray  # where its cuts begin
    cuts: NDArray

    @classmethod
    def of(cls, values: NDArray, levels: Sequence[int], cuts: Cuts) -> "Grid":
        """Lay a grid over `values` (inputs × rows); `levels` is 0 for an ordered input."""
        entries: list[tuple[int, int, int, int, int]] = []
        points, used = [np.zeros(0)], 0
        for source, (column, count) in enumerate(zip(values, levels, strict=True)):
            gaps = np.isnan(column)
            missing = MISSING_BIT if gaps.any() else 0
            if count > 2:
                seen = np.bincount(column[~gaps].astype(np.intp), minlength=count) > 0
                parts = 1 if count <= MAX_LEVELS else -(-count // OTHER_LEVELS)
                for part in np.array_split(np.arange(count), parts):
                    bits = int(seen[part] @ (1 << np.arange(len(part)))) | missing
                    if seen.sum() > seen[part].sum():
                        bits |= 1 << OTHER_LEVELS
                    if bits.bit_count() > 1:
                        entries.append((source, part[0], len(part), bits, used))
                continue
            placed = cuts.place(column)
            if len(placed) or (missing and not gaps.all()):
                entries.append((source, ORDERED, len(placed), missing, used))
                points.append(placed)
                used += len(placed)
        fields = np.array(entries, np.int64).reshape(-1, 5).T.copy()
        return cls(fields[0], fields[1], fields[2], fields[3], fields[4], np.concatenate(points))

    @property
    def factor(self) -> NDArray:
        return self.first != ORDERED

    def encode(self, values: NDArray) -> NDArray:
        """The codes (columns × padded rows) of `values` (inputs × rows)."""
        codes = aligned((len(self.source), padded(values.shape[1])), np.uint8)
        values = np.require(values, np.float64, ["C", "W"])
        _encode(values, self.source, self.first, self.count, self.starts, self.cuts, codes)
        return codes

    def select(self, codes: NDArray, shares: NDArray, rows: NDArray) -> Binned:
        """The part of `codes` for one forest: increasing `rows`, and inputs with a share."""
        chosen = np.flatnonzero(shares[self.source] > 0)
        width = padded(len(rows))
        # With nothing to split on, one spent column makes every proposal fail.
        columns = np.zeros(max(len(chosen), 1), COLUMN)
        if len(chosen) < len(codes) or width != codes.shape[1] or rows[-1] != len(rows) - 1:
            whole, codes = codes, aligned((len(columns), width), np.uint8)
            for row, column in zip(codes, chosen, strict=False):
                row[: len(rows)] = whole[column].take(rows)
        share = np.ones(1)
        if len(chosen):
            source = self.source[chosen]
            share = shares[source] / np.bincount(source)[source]
            columns["origin"], columns["factor"] = chosen, self.factor[chosen]
            columns["top"], columns["bits"] = self.count[chosen], self.bits[chosen]
        columns["share"] = columns["offer"] = share / share.sum()
        columns["offered"] = np.cumsum(columns["offer"])
        return Binned(codes, columns, len(rows))


@kernel
def _encode(
    values: NDArray,
    source: NDArray,
    first: NDArray,
    count: NDArray,
    starts: NDArray,
    cuts: NDArray,
    codes: NDArray,
) -> None:
    padded = np.empty(256)
    for column in range(len(source)):
        inputs, out = values[source[column]], codes[column]
        if first[column] != ORDERED:
            for row in range(len(inputs)):
                level = inputs[row] - first[column]
                out[row] = level if 0 <= level < count[column] else OTHER_LEVELS
        else:
            for index in range(256):
                padded[index] = cuts[starts[column] + index] if index < count[column] else np.inf
            for row in range(len(inputs)):
                code = np.uint64(0)
                for bit in range(7, -1, -1):  # bisection, unrolled and without branches
                    half = np.uint64(1 << bit)
                    code += half * np.uint64(padded[code + half - np.uint64(1)] < inputs[row])
                out[row] = code
        for row in range(len(inputs)):
            out[row] = MISSING if np.isnan(inputs[row]) else out[row]
