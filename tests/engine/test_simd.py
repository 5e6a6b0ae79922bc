"""The vector loops against numpy."""

import numba
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from pybartcausal.engine import simd
from pybartcausal.engine.simd import (
    among,
    at_most,
    count_bits,
    masked_add,
    masked_dot,
    masked_sum,
    shift_rows,
)

WORDS = 3
floats = arrays(np.float32, 64 * WORDS, elements=st.integers(-64, 64).map(lambda k: k / 8))
"""Eighths, whose sums are exact in any order."""
spans = st.tuples(st.integers(0, WORDS), st.integers(0, WORDS)).map(sorted)
words = st.integers(0, 2**64 - 1)


def bits_of(mask):
    return np.unpackbits(np.array(mask, np.uint64, ndmin=1).view(np.uint8), bitorder="little") == 1


@numba.njit
def sum_then_add(values, weights, mask, start, stop, amount):
    sums = masked_sum(values, mask, start, stop), masked_dot(values, weights, mask, start, stop)
    masked_add(values, mask, start, stop, amount)
    return sums


@numba.njit
def shift(values, masks, shifts, count, start, stop):
    shift_rows(values, masks, shifts, count, start, stop)


@numba.njit
def choose(codes, word, shift, limit, members):
    low = at_most(codes, word, shift, limit)
    return low, among(codes, word, members), count_bits(low)


@given(floats, floats, st.lists(words, min_size=WORDS, max_size=WORDS), spans)
def test_masked_loops_touch_only_their_rows(values, weights, mask, span):
    word = np.arange(64 * WORDS) // 64
    inside = bits_of(mask) & (span[0] <= word) & (word < span[1])
    changed = np.where(inside, values, np.float32(1e30))
    total, (dot, mass) = sum_then_add(changed, weights, np.array(mask, np.uint64), *span, 0.25)
    assert (total, dot, mass) == (values @ inside, (values * weights) @ inside, weights @ inside)
    changed = values.copy()
    sum_then_add(changed, weights, np.array(mask, np.uint64), *span, 0.25)
    assert np.array_equal(changed, values + 0.25 * inside)


@given(floats, arrays(np.uint64, (4, WORDS)), st.permutations(range(4)), st.integers(0, 4), spans)
def test_queued_shifts_add_up(values, masks, slots, count, span):
    shifts = np.array([(slot, 0.5 - slot) for slot in slots], simd.SHIFT)
    word = np.arange(64 * WORDS) // 64
    change = sum(amount * bits_of(masks[slot]) for slot, amount in shifts[:count])
    expected = values + change * ((span[0] <= word) & (word < span[1]))
    shift(values, masks, shifts, count, *span)
    assert np.array_equal(values, expected)


@given(st.randoms(), st.integers(0, 1), st.integers(0, 255), st.integers(0, 2**32 - 1))
def test_comparisons_give_a_bit_per_row(random, shift, limit, members):
    codes = np.array(random.sample(range(256), 256))
    for word, own in enumerate(codes.reshape(4, 64)):
        low, chosen, count = choose(codes.astype(np.uint8), word, shift, limit, members)
        assert np.array_equal(bits_of(low), (own + shift) % 256 <= limit)
        assert np.array_equal(bits_of(chosen), members >> own % 32 & 1)
        assert count == bits_of(low).sum()


@pytest.mark.parametrize("shape", [(1,), (3, 64), (5, 7)])
def test_aligned_arrays_are_zeros_on_a_cache_line(shape):
    array = simd.aligned(shape, np.float32)
    assert (array.shape, array.ctypes.data % 64, array.any()) == (shape, 0, False)
