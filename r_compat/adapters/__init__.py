"""The real R packages, run through rpy2: our formulas and frames in, our result types out."""

from r_compat.adapters.packages import MissingR
from r_compat.adapters.r_dbarts import dbarts
from r_compat.adapters.session import RError, RWarning

__all__ = ["MissingR", "RError", "RWarning", "dbarts"]
