"""Split rules: what they mean, which are open at a node, and their prior given the column.

A rule is 32 bits. For an ordered column the low byte is the highest bin that goes left, and
`MISSING_LEFT` sends missing values left too; `OBSERVED` sends every value left but the missing.
For a factor, bit k is set if level k goes left, and the top bit stands for missing.

The `reach` of a column at a node is what the ancestors' rules let through: the lowest bin, the
highest bin, and a set of bits (a factor's levels; for an ordered column, the missing bit).
"""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline
from pybartcausal.engine.simd import among, at_most, count_bits

MISSING = 255
"""The code of a missing value."""
MAX_CUTS = 254
MAX_LEVELS = 31
OBSERVED = 254
MISSING_LEFT = 1 << 8
MISSING_BIT = 1 << 31

MISSINGNESS_SHARE = 0.2
"""The prior chance that a rule on an ordered column with gaps splits on missingness itself."""
SINGLE_LEVEL_SHARE = 0.5
"""The prior chance that a rule on a factor is made by picking one level, not any subset."""

COLUMN = np.dtype(
    [
        ("origin", np.int64),  # the position in the grid, which stored trees refer to
        ("factor", np.bool_),
        ("top", np.int64),  # the highest bin
        ("bits", np.int64),  # the bits of the reach at a root
        ("share", np.float64),  # the prior chance of being split on
        ("offer", np.float64),  # the chance of being proposed
        ("offered", np.float64),  # the running total of `offer`
    ],
    align=True,
)

Reach = tuple[int, int, int]


@inline
def split_rows(
    codes: NDArray,
    factor: bool,
    rule: int,
    masks: NDArray,
    slots: tuple[int, int, int],
    start: int,
    stop: int,
) -> int:
    """Divide the rows of mask `slots[0]` between the other two; count those that go left."""
    rows, left, right = masks[slots[0]], masks[slots[1]], masks[slots[2]]
    shift = rule >> 8  # adding one wraps the missing code round to the bottom
    count = 0
    for word in range(np.uint64(start), np.uint64(stop)):
        chosen = among(codes, word, rule) if factor else at_most(codes, word, shift, rule + shift)
        inside = rows[word]
        left[word] = inside & chosen
        right[word] = inside & ~chosen
        count += count_bits(inside & chosen)
    return count


@inline
def narrow(column: np.void, reach: Reach, rule: int, left: bool) -> Reach:
    """What is left of `reach` on one side of a rule."""
    low, high, bits = reach
    if column["factor"]:
        return low, high, bits & (rule if left else ~rule)
    if (rule >= MISSING_LEFT) != left:
        bits = 0
    cut = rule & 255
    return (low, min(high, cut), bits) if left else (max(low, cut + 1), high, bits)


@inline
def _missingness_chance(reach: Reach) -> float:
    low, high, bits = reach
    if bits == 0 or low > high:
        return 0.0
    return MISSINGNESS_SHARE if low < high else 1.0


@inline
def is_spent(column: np.void, reach: Reach) -> bool:
    """Whether no rule on this column is open."""
    if column["factor"]:
        return count_bits(reach[2]) < 2
    return reach[0] >= reach[1] and _missingness_chance(reach) == 0.0


@inline
def rule_chance(column: np.void, reach: Reach, rule: int) -> float:
    """The prior probability of a rule given its column; zero if it is not open."""
    low, high, bits = reach
    if column["factor"]:
        if rule & ~bits or rule == 0 or rule == bits:
            return 0.0
        levels = count_bits(bits)
        single = SINGLE_LEVEL_SHARE / levels if count_bits(rule) == 1 else 0.0
        return single + (1.0 - SINGLE_LEVEL_SHARE) / ((1 << levels) - 2)
    if rule == OBSERVED:
        return _missingness_chance(reach)
    if not low <= rule & 255 < high:
        return 0.0
    sides = 2 if column["bits"] else 1
    return (1.0 - _missingness_chance(reach)) / ((high - low) * sides)


@inline
def below(rng: Generator, count: int) -> int:
    """A random one of 0 to `count - 1`."""
    return int(rng.random() * count)


@inline
def _one_level(bits: int, rng: Generator) -> int:
    for _ in range(below(rng, count_bits(bits))):
        bits &= bits - 1
    return bits & -bits


@inline
def draw_rule(column: np.void, reach: Reach, rng: Generator) -> int:
    """Draw an open rule with the probabilities of `rule_chance`."""
    low, high, bits = reach
    if column["factor"]:
        if rng.random() < SINGLE_LEVEL_SHARE:
            return _one_level(bits, rng)
        rule = 0
        while rule == 0 or rule == bits:
            rule = int(rng.random() * 2.0**32) & bits
        return rule
    side = 0
    if column["bits"]:
        if rng.random() < _missingness_chance(reach):
            return OBSERVED
        side = MISSING_LEFT * (rng.random() < 0.5)
    return side + low + below(rng, high - low)


@inline
def nearby_rule(column: np.void, rule: int, rng: Generator) -> int:
    """A rule close to `rule`, as likely from there as from here, or -1 for none."""
    if column["factor"]:
        return rule ^ _one_level(column["bits"], rng)
    if rule == OBSERVED:
        return -1
    if column["bits"] and rng.random() < 0.2:
        return rule ^ MISSING_LEFT
    lean = 2.0 * rng.random() - 1.0
    distance = 1 + int(abs(lean) ** 3 * column["top"] / 6)  # mostly a bin or two, now and then far
    move = distance if lean > 0 else -distance
    return rule + move if 0 <= (rule & 255) + move < column["top"] else -1


@inline
def draw_column(columns: NDArray, rng: Generator) -> int:
    """Draw a column with the probabilities `offer`, by a bisection without branches."""
    target = rng.random() * columns[-1]["offered"]
    first, count = 0, len(columns)
    while count > 1:
        half = count >> 1
        first += half * (columns[first + half - 1]["offered"] <= target)
        count -= half
    return first
