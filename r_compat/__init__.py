"""R side by side: adapters that run R packages, and R spellings of the native models.

Everything here loads on first use. Only `adapters`, `compare` and `from_dbarts` need R.
"""

from importlib import import_module
from typing import Any

_SUBMODULES = ("adapters", "bartCause", "bartMachine", "bcf", "dbarts", "gesttools")
_HOMES = {
    "MissingR": "adapters.packages",
    "compare": "comparison.entry",
    "doctor": "adapters.packages",
    "from_dbarts": "adapters.imported",
}

__all__ = [*_SUBMODULES, *_HOMES]


def __getattr__(name: str) -> Any:
    if name in _SUBMODULES:
        return import_module(f"{__name__}.{name}")
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted(__all__)
