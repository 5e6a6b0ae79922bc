"""The saved format: objects to one file and back, without running anything the file holds."""

from pybartcausal.results.saved.archive import LoadError
from pybartcausal.results.saved.classes import register
from pybartcausal.results.saved.fits import load, load_all, save
from pybartcausal.results.saved.graph import read, write

__all__ = ["LoadError", "load", "load_all", "read", "register", "save", "write"]
