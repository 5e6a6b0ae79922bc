"""Saved fits: the records that they are made of, the checks on them, and loading every format."""

from pybartcausal.saved.loading import load, load_all
from pybartcausal.storage.archive import LoadError

__all__ = ["LoadError", "load", "load_all"]
