"""R's dbarts, in its own spelling and with no R needed. R's `NA` and `NULL` are `None`."""

from r_compat.dbarts.analyses import pdbart, xbart
from r_compat.dbarts.data import dbartsData
from r_compat.dbarts.fits import Bart, extract, fitted, predict, residuals
from r_compat.dbarts.fitting import bart, bart2, dbarts, rbart_vi
from r_compat.dbarts.sampler import dbartsSampler
from r_compat.dbarts.settings import cgm, chi, chisq, dbartsControl, fixed, normal

__all__ = [
    "Bart",
    "bart",
    "bart2",
    "cgm",
    "chi",
    "chisq",
    "dbarts",
    "dbartsControl",
    "dbartsData",
    "dbartsSampler",
    "extract",
    "fitted",
    "fixed",
    "normal",
    "pdbart",
    "predict",
    "rbart_vi",
    "residuals",
    "xbart",
]
