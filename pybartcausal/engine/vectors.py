"""Loops over sets of rows. A set is a bit mask: bit j of word k stands for row 64k + j.

LLVM does not find good code for bit masks by itself, so these few loops are spelled in its
portable vector types, which it maps to whatever the processor has. They fix the order of
additions too. Arrays are contiguous and padded to whole words; `start` and `stop` count words.
"""

from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, types
from numba.core import cgutils
from numpy.typing import DTypeLike, NDArray

WORD = 64
_LANES = 16
_PARTS = WORD // _LANES
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INTEGERS = ir.VectorType(_I32, _LANES)
_ZEROS = ir.Constant(_FLOATS, [0.0] * _LANES)

intrinsic: Callable[[Any], Callable[..., Any]] = extending.intrinsic


def padded(rows: int) -> int:
    """`rows`, rounded up to whole words."""
    return -(-rows // WORD) * WORD


def aligned(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    skip = -raw.ctypes.data % 64
    return raw[skip : skip + size].view(dtype).reshape(shape)


class _Emitter:
    """The LLVM instructions that the loops below share."""

    def __init__(self, context: Any, builder: Any, signature: Any, args: Any) -> None:
        self.builder = builder
        self.has_mask_registers = "+avx512f" in context.codegen().magic_tuple()[2]
        self.args = [
            context.make_array(kind)(context, builder, value).data
            if isinstance(kind, types.Array)
            else value
            for kind, value in zip(signature.args, args, strict=True)
        ]

    def address(self, data: Any, index: Any, kind: Any) -> Any:
        return self.builder.gep(self.builder.bitcast(data, kind.as_pointer()), [index])

    def load(self, data: Any, index: Any, kind: Any = _FLOATS) -> Any:
        return self.builder.load(self.address(data, index, kind), align=1)

    def splat(self, value: Any, lanes: int) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
        first = self.builder.insert_element(empty, value, _I32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_I32, lanes)([0] * lanes))

    def each_part(self, mask: Any, start: Any, stop: Any, body: Callable[..., None]) -> None:
        """Emit `body(part, index, inside)` for every 16 rows, four parts to a word."""
        builder = self.builder
        with cgutils.for_range(builder, stop, start=start) as loop:
            for part in range(_PARTS):
                index = builder.add(builder.mul(loop.index, _I64(_PARTS)), _I64(part))
                body(part, index, self._lanes(mask, loop.index, part))

    def _lanes(self, mask: Any, word: Any, part: int) -> Any:
        """One part of a word as a vector of flags."""
        builder = self.builder
        bits = builder.gep(builder.bitcast(mask, _I64.as_pointer()), [word])
        if self.has_mask_registers:
            own = self.load(bits, _I64(part), _I16)
            return builder.bitcast(own, ir.VectorType(ir.IntType(1), _LANES))
        # Without them that cast is five times slower than moving each lane's bit to its sign.
        half = self.splat(self.load(bits, _I64(part // 2), _I32), _LANES)
        moves = _INTEGERS([31 - _LANES * (part % 2) - lane for lane in range(_LANES)])
        return builder.icmp_signed("<", builder.shl(half, moves), _INTEGERS([0] * _LANES))

    def accumulators(self, count: int) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, _ZEROS) for _ in range(count)]

    def add_into(self, accumulator: Any, values: Any, inside: Any) -> None:
        builder = self.builder
        before = builder.load(accumulator)
        builder.store(builder.select(inside, builder.fadd(before, values), before), accumulator)

    def total(self, accumulators: list[Any]) -> Any:
        builder = self.builder
        vector = reduce(builder.fadd, map(builder.load, accumulators))
        for half in (8, 4, 2, 1):
            low, high = (
                builder.shuffle_vector(vector, vector, ir.VectorType(_I32, half)(list(lanes)))
                for lanes in (range(half), range(half, 2 * half))
            )
            vector = builder.fadd(low, high)
        return builder.fpext(builder.extract_element(vector, _I32(0)), ir.DoubleType())


@intrinsic
def masked_add(_: Any, values: Any, mask: Any, start: Any, stop: Any, amount: Any) -> Any:
    """Add `amount` to the float32 `values` of the rows in `mask`."""

    def generate(*parts: Any) -> None:
        emit = _Emitter(*parts)
        data, bits, first, last, scalar = emit.args
        builder, amounts = emit.builder, emit.splat(scalar, _LANES)

        def body(_: int, index: Any, inside: Any) -> None:
            before = emit.load(data, index)
            # Selecting the sum instead would compile to masked stores, which some cores emulate.
            after = builder.fadd(before, builder.select(inside, amounts, _FLOATS([-0.0] * _LANES)))
            builder.store(after, emit.address(data, index, _FLOATS), align=1)

        emit.each_part(bits, first, last, body)

    return types.void(values, mask, types.int64, types.int64, types.float32), generate


@intrinsic
def masked_sum(_: Any, values: Any, mask: Any, start: Any, stop: Any) -> Any:
    """The sum of the float32 `values` of the rows in `mask`."""

    def generate(*parts: Any) -> Any:
        emit = _Emitter(*parts)
        data, bits, first, last = emit.args
        sums = emit.accumulators(_PARTS)

        def body(part: int, index: Any, inside: Any) -> None:
            emit.add_into(sums[part], emit.load(data, index), inside)

        emit.each_part(bits, first, last, body)
        return emit.total(sums)

    return types.float64(values, mask, types.int64, types.int64), generate


@intrinsic
def masked_dot(_: Any, values: Any, weights: Any, mask: Any, start: Any, stop: Any) -> Any:
    """The sums of `weights * values` and of `weights` over the rows in `mask`."""
    result = types.UniTuple(types.float64, 2)

    def generate(context: Any, builder: Any, *parts: Any) -> Any:
        emit = _Emitter(context, builder, *parts)
        data, weighing, bits, first, last = emit.args
        sums, masses = emit.accumulators(2), emit.accumulators(2)  # more would spill

        def body(part: int, index: Any, inside: Any) -> None:
            weight = builder.select(inside, emit.load(weighing, index), _ZEROS)
            product = builder.fmul(weight, emit.load(data, index), flags=["contract"])
            for own, values in ((sums[part % 2], product), (masses[part % 2], weight)):
                builder.store(builder.fadd(builder.load(own), values, flags=["contract"]), own)

        emit.each_part(bits, first, last, body)
        return context.make_tuple(builder, result, [emit.total(sums), emit.total(masses)])

    return result(values, weights, mask, types.int64, types.int64), generate


@intrinsic
def at_most(_: Any, codes: Any, word: Any, shift: Any, limit: Any) -> Any:
    """The rows of one word whose byte `code + shift`, wrapping round, is at most `limit`."""

    def generate(*parts: Any) -> Any:
        emit = _Emitter(*parts)
        data, index, offset, bound = emit.args
        builder = emit.builder
        moved = builder.add(
            emit.load(data, index, ir.VectorType(_I8, WORD)), emit.splat(offset, WORD)
        )
        return builder.bitcast(builder.icmp_unsigned("<=", moved, emit.splat(bound, WORD)), _I64)

    return types.uint64(codes, types.int64, types.uint8, types.uint8), generate


@intrinsic
def among(_: Any, codes: Any, word: Any, members: Any) -> Any:
    """The rows of one word for which bit `code % 32` of `members` is set."""

    def generate(*parts: Any) -> Any:
        emit = _Emitter(*parts)
        data, index, bits = emit.args
        builder = emit.builder
        lanes = _LANES if emit.has_mask_registers else 8
        integers, found = ir.VectorType(_I32, lanes), _I64(0)
        codes = emit.address(data, index, ir.VectorType(_I8, WORD))
        flipped = emit.splat(builder.bitreverse(bits), lanes)
        for part in range(WORD // lanes):
            wide = builder.zext(emit.load(codes, _I64(part), ir.VectorType(_I8, lanes)), integers)
            moved = builder.shl(flipped, builder.and_(wide, integers([31] * lanes)))
            flags = builder.icmp_signed("<", moved, integers([0] * lanes))
            own = builder.zext(builder.bitcast(flags, ir.IntType(lanes)), _I64)
            found = builder.or_(found, builder.shl(own, _I64(part * lanes)))
        return found

    return types.uint64(codes, types.int64, types.uint32), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(*args)
