"""Calling one kernel from another by its address, so that each is compiled and cached alone."""

import threading
from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from numba import types
from numba.core import cgutils

from pybartcausal.engine.jit import compact_kernel
from pybartcausal.engine.simd import intrinsic

_kernel_of: Any = cache(compact_kernel)
_ONE_AT_A_TIME = threading.Lock()
"""Chains start on several threads, and making a kernel briefly moves numba's cache folder."""


def address(function: Callable[..., None], *arguments: Any) -> int:
    """Compile `function` for arguments like these, and return where `call` will find it."""
    signature = tuple(map(numba.typeof, arguments))
    with _ONE_AT_A_TIME:
        kernel = _kernel_of(function)
        kernel.compile(signature)
    compiled = kernel.overloads[signature]
    return compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name)


@intrinsic
def call(_: Any, address: Any, arguments: Any) -> Any:
    """Call the function at `address`. The arguments' types must be those it was compiled for."""

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> None:
        kinds, convention = signature.args[1].types, context.call_conv
        pointer = convention.get_function_type(types.none, kinds).as_pointer()
        values = cgutils.unpack_tuple(builder, args[1])
        convention.call_function(
            builder, builder.inttoptr(args[0], pointer), types.none, kinds, values
        )

    return types.void(types.int64, arguments), generate
