"""The decorators that compile this package's array code, and the cache behind them."""

import hashlib
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import cache, wraps
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event, lowering
from numba.core.caching import FunctionCache
from numba.core.compiler import CompilerBase, DefaultPassBuilder
from numba.core.compiler_machinery import register_pass
from numba.core.typed_passes import NativeLowering
from numba.misc.appdirs import user_cache_dir

F = TypeVar("F", bound=Callable[..., Any])

_ANNOUNCED = threading.Lock()
_KERNEL: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True}
_STEP: dict[str, Any] = {"_nrt": False, "no_cpython_wrapper": True, **_KERNEL}

as_int = cast(Callable[[Any], int], np.int64)
"""Widens a stored field or a literal, so that numba compiles the callee for one type only."""


class JitDisabledError(RuntimeError):
    """numba was told not to compile."""


class _CompactLower(lowering.Lower):
    def pre_lower(self) -> None:
        super().pre_lower()
        self.function.attributes.add("optsize")


@register_pass(mutates_CFG=True, analysis_only=False)
class _CompactLowering(NativeLowering):
    _name = "pybartcausal_compact_lowering"
    lowering_class = _CompactLower


class _Compact(CompilerBase):
    """numba's pipeline, but asking LLVM for small code.

    Loops over a tree's few nodes gain nothing from being unrolled or vectorised: leaving them
    alone compiles a fifth sooner, and runs no slower.
    """

    def define_pipelines(self) -> list[Any]:
        manager = DefaultPassBuilder.define_nopython_pipeline(self.state)
        manager.passes = [
            (_CompactLowering if each is NativeLowering else each, description)
            for each, description in manager.passes
        ]
        manager.finalize()
        return [manager]


class _DispensableCache(FunctionCache):
    """A cache whose damaged files are compiled anew, and whose disk may be full."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # pickle has many errors for a file that is cut short
            with suppress(OSError):
                for file in Path(self.cache_path).glob(f"{self._impl.filename_base}.*nb[ic]"):
                    file.unlink()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # saving reads the index too
            super().save_overload(sig, data)


def step(function: F) -> F:
    """Compile a function that only compiled code calls, and that allocates nothing.

    Without numba's runtime, passing an array costs no atomic reference count. Those counts
    would take longer than a whole tree update on a few hundred rows.
    """
    return cast(F, numba.njit(pipeline_class=_Compact, **_STEP)(function))


def inline(function: F) -> F:
    """Compile a small `step` into its callers."""
    return cast(F, numba.njit(pipeline_class=_Compact, forceinline=True, **_STEP)(function))


def loop(function: F) -> F:
    """Compile a `step` that is a loop over rows, letting LLVM reorder its sums into vectors."""
    return cast(F, numba.njit(fastmath={"reassoc", "nsz"}, **_STEP)(function))


def kernel(function: F, **options: Any) -> F:
    """Compile a function that Python calls. It releases the GIL and is cached on disk."""
    config: Any = numba.config
    if config.DISABLE_JIT:
        return cast(F, wraps(function)(lambda *_, **__: _refuse_to_interpret()))
    compiled = numba.njit(nogil=True, **_KERNEL, **options)(function)
    usual = config.CACHE_DIR
    root = usual or user_cache_dir("pybartcausal", appauthor=False)
    config.CACHE_DIR = str(Path(root, _source_hash(Path(function.__code__.co_filename))))
    with suppress(RuntimeError):  # no folder is writable: compile in every process
        compiled._cache = _DispensableCache(function)
    config.CACHE_DIR = usual
    return cast(F, compiled)


def _refuse_to_interpret() -> None:
    raise JitDisabledError(
        "NUMBA_DISABLE_JIT is set, but pybartcausal's trees use vector instructions that only "
        "compiled code has. Unset it, and start Python again."
    )


def compact_kernel(function: F) -> F:
    """Compile a `kernel` that leaves its loops over rows to others."""
    return kernel(function, pipeline_class=_Compact)


@cache
def _source_hash(file: Path) -> str:
    """Name the cache after every file that a kernel can call into; numba watches only its own.

    The engine's kernels call the engine alone. Any other may call the sampler too.
    """
    engine = Path(__file__).parent
    folders = [engine] if engine in file.parents else [engine, engine.with_name("sampling")]
    files = sorted({file, *(each for folder in folders for each in folder.rglob("*.py"))})
    return hashlib.sha256(b"".join(each.read_bytes() for each in files)).hexdigest()[:16]


@contextmanager
def on_first_compile(announce: Callable[[], object]) -> Iterator[None]:
    """Call `announce` if the block is the first in this process that compiles a kernel."""

    class Listener(event.Listener):
        def on_start(self, started: event.Event) -> None:
            ours = started.data["dispatcher"].py_func.__module__.startswith("pybartcausal")
            if ours and _ANNOUNCED.acquire(blocking=False):
                announce()

        def on_end(self, _: event.Event) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
