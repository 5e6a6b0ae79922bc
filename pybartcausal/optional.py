"""Importing the libraries that a plain install leaves out."""

from importlib import import_module
from types import ModuleType


def require(module: str, extra: str, purpose: str) -> ModuleType:
    """The module, or an ImportError that gives the command which installs it."""
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        raise ImportError(
            f'{purpose} needs {module}. Install it with: pip install "pybartcausal[{extra}]"'
        ) from error
