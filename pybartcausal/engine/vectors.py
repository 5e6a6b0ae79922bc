"""Loops over sets of rows. A set is a bit mask: bit j of word k stands for row 64k + j.

LLVM does not find good code for bit masks by itself, so these few loops are spelled in its
portable vector types, which it maps to whatever the processor has. They fix the order of
additions too. Arrays are contiguous and padded to whole words; `start` and `stop` count words.
"""

from collections.abc import Callable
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
                bits = self.load(mask, index, _I16)
                body(part, index, builder.bitcast(bits, ir.VectorType(ir.IntType(1), _LANES)))

    def accumulators(self) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, _ZEROS) for _ in range(_PARTS)]

    def add_into(self, accumulator: Any, values: Any, inside: Any) -> None:
        builder = self.builder
        before = builder.load(accumulator)
        builder.store(builder.select(inside, builder.fadd(before, values), before), accumulator)

    def total(self, accumulators: list[Any]) -> Any:
        builder = self.builder
        a, b, c, d = (builder.load(accumulator) for accumulator in accumulators)
        vector = builder.fadd(builder.fadd(a, b), builder.fadd(c, d))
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
            after = builder.select(inside, builder.fadd(before, amounts), before)
            builder.store(after, emit.address(data, index, _FLOATS), align=1)

        emit.each_part(bits, first, last, body)

    return types.void(values, mask, types.int64, types.int64, types.float32), generate


@intrinsic
def masked_sum(_: Any, values: Any, mask: Any, start: Any, stop: Any) -> Any:
    """The sum of the float32 `values` of the rows in `mask`."""

    def generate(*parts: Any) -> Any:
        emit = _Emitter(*parts)
        data, bits, first, last = emit.args
        sums = emit.accumulators()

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
        sums, masses = emit.accumulators(), emit.accumulators()

        def body(part: int, index: Any, inside: Any) -> None:
            weight = emit.load(weighing, index)
            emit.add_into(sums[part], builder.fmul(weight, emit.load(data, index)), inside)
            emit.add_into(masses[part], weight, inside)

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
        loaded = emit.load(data, index, ir.VectorType(_I8, WORD))
        wide = builder.zext(loaded, ir.VectorType(_I32, WORD))
        moved = builder.lshr(emit.splat(bits, WORD), builder.and_(wide, emit.splat(_I32(31), WORD)))
        return builder.bitcast(builder.trunc(moved, ir.VectorType(ir.IntType(1), WORD)), _I64)

    return types.uint64(codes, types.int64, types.uint32), generate


@intrinsic
def count_bits(_: Any, bits: Any) -> Any:
    """The number of set bits."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(*args)
