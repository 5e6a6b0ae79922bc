"""R's bartCause, in its own spelling and with no R needed. Expressions are text."""

from r_compat.bartCause.fit import Bartc
from r_compat.bartCause.fitting import bartc
from r_compat.bartCause.generics import extract, fitted, predict, refit, summary

__all__ = ["Bartc", "bartc", "extract", "fitted", "predict", "refit", "summary"]
