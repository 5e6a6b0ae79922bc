"""Counters that threads share, as the first cell of an int64 array.

Whatever a thread wrote before it changed a counter is seen by a thread that reads the new count.
"""

from typing import Any

from numba import types

from pybartcausal.engine.simd import intrinsic


def _cell(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    return context.make_array(signature.args[0])(context, builder, args[0]).data


@intrinsic
def read(_: Any, counter: Any) -> Any:
    """The count as it is now."""

    def generate(context: Any, builder: Any, *parts: Any) -> Any:
        return builder.load_atomic(_cell(context, builder, *parts), "acquire", 8)

    return types.int64(counter), generate


def _update(operation: str) -> Any:
    @intrinsic
    def update(_: Any, counter: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            cell = _cell(context, builder, signature, args)
            return builder.atomic_rmw(operation, cell, args[1], "acq_rel")

        return types.int64(counter, types.int64), generate

    return update


add = _update("add")
"""Add to a counter, and return the count before."""
raise_to = _update("max")
"""Raise a counter to at least a value, and return the count before."""
