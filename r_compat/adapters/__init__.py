"""The real R packages, run through rpy2: our formulas and frames in, our result types out."""

from r_compat.adapters.packages import MissingR
from r_compat.adapters.r_bartcause import bartCause
from r_compat.adapters.r_bartmachine import bartMachine
from r_compat.adapters.r_bcf import bcf
from r_compat.adapters.r_dbarts import dbarts
from r_compat.adapters.r_gesttools import gesttools
from r_compat.adapters.r_grf import grf
from r_compat.adapters.r_ltmle import ltmle
from r_compat.adapters.session import RError, RWarning

__all__ = [
    "MissingR",
    "RError",
    "RWarning",
    "bartCause",
    "bartMachine",
    "bcf",
    "dbarts",
    "gesttools",
    "grf",
    "ltmle",
]
