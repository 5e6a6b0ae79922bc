"""Which settings of our priors each R package has."""

from dataclasses import fields, is_dataclass, replace
from typing import Any, TypeVar

from pybartcausal.engine.binning import Cuts
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.priors import BartPrior

P = TypeVar("P", BartPrior, BcfPrior)

_BART = ("base", "power", "k", "moves", "noise.df", "noise.quantile")
_DBARTS = (*_BART, "k_df", "k_scale", "centred", "noise.guess", "cuts.count")
_FOREST = ("trees", "base", "power", "sd", "learn_scale", "moves")
SETTABLE = {
    "dbarts": (*_DBARTS, "split_weights"),
    "bartCause": tuple(name for name in _DBARTS if name != "centred"),
    "bartMachine": (*_BART, "cuts"),
    "bcf": (
        *(f"{forest}.{name}" for forest in ("baseline", "effect") for name in _FOREST),
        *(
            "propensity",
            "propensity_in",
            "noise.df",
            "noise.quantile",
            "noise.guess",
            "noise.scale",
        ),
    ),
}
"""Every other setting is fixed in R at its published value. `moves` leave the posterior alone."""


def nearest(prior: P, package: str) -> tuple[P, list[str]]:
    """The prior with whatever the package lacks put back as published, and those settings."""
    lacking: list[str] = []
    published = type(prior).of("paper")

    def merge(own: Any, standard: Any, path: str) -> Any:
        if path in SETTABLE[package] or own == standard:
            return own
        if not is_dataclass(own) or (isinstance(own, Cuts) and own.rule != standard.rule):
            lacking.append(f"{path}={own!r}")
            return standard
        parts = {
            f.name: merge(getattr(own, f.name), getattr(standard, f.name), _join(path, f.name))
            for f in fields(own)
        }
        return replace(standard, **parts)

    return merge(prior, published, ""), lacking


def _join(path: str, name: str) -> str:
    return f"{path}.{name}" if path else name


def checked(prior: P, package: str) -> P:
    """The prior, unless it has a setting that R would have to ignore."""
    if lacking := nearest(prior, package)[1]:
        raise ValueError(
            f"R's {package} has no counterpart of {', '.join(lacking)}. Start from "
            f"{type(prior).__name__}.of('paper') and change it with dataclasses.replace."
        )
    return prior
