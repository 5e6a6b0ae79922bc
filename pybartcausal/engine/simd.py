"""Loops over sets of rows. A set is a bit mask: bit j of word k stands for row 64k + j.

LLVM does not find good code for bit masks by itself, so these few loops are spelled in its
portable vector types, which it maps to whatever the processor has. They fix the order of
additions too. Values are finite float32, contiguous and padded to whole words; `start` and `stop`
count words.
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
SHIFT = np.dtype([("slot", np.int32), ("amount", np.float32)])
_LANES = 16
_PARTS = WORD // _LANES
_I8, _I16, _I32, _I64 = (ir.IntType(bits) for bits in (8, 16, 32, 64))
_FLOATS = ir.VectorType(ir.FloatType(), _LANES)
_INTEGERS = ir.VectorType(_I32, _LANES)
_SHIFT = ir.LiteralStructType([_I32, ir.FloatType()])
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
    """The LLVM instructions that the loops below share. They take 16 rows, a part, at a time."""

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

    def part(self, data: Any, word: Any, part: int) -> Any:
        """The address of one part of a word's floats."""
        index = self.builder.add(self.builder.mul(word, _I64(_PARTS)), _I64(part))
        return self.address(data, index, _FLOATS)

    def floats(self, data: Any, word: Any, part: int) -> Any:
        return self.builder.load(self.part(data, word, part), align=1)

    def splat(self, value: Any, lanes: int) -> Any:
        empty = ir.Constant(ir.VectorType(value.type, lanes), ir.Undefined)
        first = self.builder.insert_element(empty, value, _I32(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(_I32, lanes)([0] * lanes))

    def flags(self, mask: Any, word: Any, part: int) -> Any:
        """Whether each row of a part is in the mask."""
        builder, bits = self.builder, self.address(mask, word, _I64)
        if self.has_mask_registers:
            own = self.load(bits, _I64(part), _I16)
            return builder.bitcast(own, ir.VectorType(ir.IntType(1), _LANES))
        # Without them that cast is far slower than moving each row's bit to the sign of its lane.
        half = self.splat(self.load(bits, _I64(part // 2), _I32), _LANES)
        moves = _INTEGERS([31 - _LANES * (part % 2) - lane for lane in range(_LANES)])
        return builder.icmp_signed("<", builder.shl(half, moves), _INTEGERS([0] * _LANES))

    def add(self, total: Any, values: Any, times: Any = None) -> None:
        builder = self.builder
        if times is not None:
            values = builder.fmul(values, times, flags=["contract"])
        builder.store(builder.fadd(builder.load(total), values, flags=["contract"]), total)

    def add_inside(self, total: Any, values: Any, inside: Any) -> None:
        builder = self.builder
        before = builder.load(total)
        builder.store(builder.select(inside, builder.fadd(before, values), before), total)

    def registers(self, count: int) -> list[Any]:
        return [cgutils.alloca_once_value(self.builder, _ZEROS) for _ in range(count)]

    def total(self, registers: list[Any]) -> Any:
        builder = self.builder
        vector = reduce(builder.fadd, map(builder.load, registers))
        for half in (8, 4, 2, 1):
            low, high = (
                builder.shuffle_vector(vector, vector, ir.VectorType(_I32, half)(list(lanes)))
                for lanes in (range(half), range(half, 2 * half))
            )
            vector = builder.fadd(low, high)
        return builder.fpext(builder.extract_element(vector, _I32(0)), ir.DoubleType())


@intrinsic
def masked_add(_: Any, values: Any, mask: Any, start: Any, stop: Any, amount: Any) -> Any:
    """Add `amount` to the `values` of the rows in `mask`."""

    def generate(*parts: Any) -> None:
        emit = _Emitter(*parts)
        data, bits, first, last, scalar = emit.args
        builder, amounts = emit.builder, emit.splat(scalar, _LANES)
        with cgutils.for_range(builder, last, start=first) as words:
            for part in range(_PARTS):
                # Selecting the sum would compile to masked stores, which some cores emulate.
                change = builder.select(emit.flags(bits, words.index, part), amounts, _ZEROS)
                after = builder.fadd(emit.floats(data, words.index, part), change)
                builder.store(after, emit.part(data, words.index, part), align=1)

    return types.void(values, mask, types.int64, types.int64, types.float32), generate


@intrinsic
def shift_rows(
    _: Any, values: Any, masks: Any, shifts: Any, count: Any, start: Any, stop: Any
) -> Any:
    """`masked_add` for the first `count` of `shifts`, while a word's values stay in registers."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        emit = _Emitter(context, builder, signature, args)
        data, bits, queue, length, first, last = emit.args
        shape = context.make_array(signature.args[1])(context, builder, args[1]).shape
        width, held = builder.extract_value(shape, 1), emit.registers(_PARTS)
        with cgutils.for_range(builder, last, start=first) as words:
            for part, own in enumerate(held):
                builder.store(emit.floats(data, words.index, part), own)
            with cgutils.for_range(builder, length) as each:
                slot, amount = (
                    builder.load(
                        cgutils.gep(builder, emit.address(queue, each.index, _SHIFT), 0, f)
                    )
                    for f in (0, 1)
                )
                word = builder.add(builder.mul(builder.zext(slot, _I64), width), words.index)
                for part, own in enumerate(held):
                    emit.add_inside(own, emit.splat(amount, _LANES), emit.flags(bits, word, part))
            for part, own in enumerate(held):
                builder.store(builder.load(own), emit.part(data, words.index, part), align=1)

    return types.void(values, masks, shifts, types.int64, types.int64, types.int64), generate


@intrinsic
def masked_sum(_: Any, values: Any, mask: Any, start: Any, stop: Any) -> Any:
    """The sum of the `values` of the rows in `mask`."""

    def generate(*parts: Any) -> Any:
        emit = _Emitter(*parts)
        data, bits, first, last = emit.args
        sums = emit.registers(_PARTS)
        with cgutils.for_range(emit.builder, last, start=first) as words:
            for part, own in enumerate(sums):
                inside = emit.flags(bits, words.index, part)
                emit.add_inside(own, emit.floats(data, words.index, part), inside)
        return emit.total(sums)

    return types.float64(values, mask, types.int64, types.int64), generate


@intrinsic
def masked_dot(_: Any, values: Any, weights: Any, mask: Any, start: Any, stop: Any) -> Any:
    """The sums of `weights * values` and of `weights` over the rows in `mask`."""
    result = types.UniTuple(types.float64, 2)

    def generate(context: Any, builder: Any, *parts: Any) -> Any:
        emit = _Emitter(context, builder, *parts)
        data, weighing, bits, first, last = emit.args
        sums, masses = emit.registers(2), emit.registers(2)  # more would not fit
        with cgutils.for_range(builder, last, start=first) as words:
            for part in range(_PARTS):
                inside = emit.flags(bits, words.index, part)
                weight = builder.select(inside, emit.floats(weighing, words.index, part), _ZEROS)
                emit.add(sums[part % 2], weight, emit.floats(data, words.index, part))
                emit.add(masses[part % 2], weight)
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
