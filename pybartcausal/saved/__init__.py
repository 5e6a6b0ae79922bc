"""The saved format: objects to one file and back, without running anything the file holds."""

from pybartcausal.saved.archive import LoadError
from pybartcausal.saved.classes import register
from pybartcausal.saved.fits import load, load_all, save
from pybartcausal.saved.graph import read, write

__all__ = ["LoadError", "load", "load_all", "read", "register", "save", "write"]
