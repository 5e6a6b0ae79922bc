"""R's gesttools, in its own spelling and with no R needed. R's `NA` and `NULL` are `None`."""

from r_compat.gesttools.data import DataExamples, FormatData, dataexamples
from r_compat.gesttools.estimation import BootResults, Results, gestboot, gestMultiple, gestSingle

__all__ = [
    "BootResults",
    "DataExamples",
    "FormatData",
    "Results",
    "dataexamples",
    "gestMultiple",
    "gestSingle",
    "gestboot",
]
