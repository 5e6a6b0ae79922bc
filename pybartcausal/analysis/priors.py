"""The prior of a refit, and changes to it."""

from dataclasses import fields, is_dataclass, replace
from typing import Any

from pybartcausal.analysis.repeats import Repeats
from pybartcausal.design.errors import suggestion
from pybartcausal.models import learners
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.lbcf.terms import LbcfPrior
from pybartcausal.models.priors import BartPrior, ForestPrior

PAPER_NAMES = {"alpha": "base", "beta": "power"}


def prior_of(model: Repeats) -> Any:
    """The fit's prior, unless the refits are given another prior or preset."""
    estimator, options = model.model.call.estimator, model.options
    if estimator == "linear_interaction":
        raise TypeError("linear_interaction has nothing to tune.")
    kinds: dict[str, Any] = {"bart": BartPrior, "bcf": BcfPrior, "lbcf": LbcfPrior}
    if options["prior"] or estimator in kinds:
        return options["prior"] or kinds[estimator].of(options["preset"])
    return learners.PAPER if options["preset"] == "paper" else learners.DEFAULT


def with_field(prior: Any, path: list[str], value: Any) -> Any:
    """The prior with a new value for one field, or for a field of a field."""
    name = PAPER_NAMES.get(path[0], path[0])
    known = [field.name for field in fields(prior)] if is_dataclass(prior) else []
    if name not in known:
        raise ValueError(
            f"The grid names {path[0]!r}, but {type(prior).__name__} has only "
            f"{', '.join(known) or 'a value'}.{suggestion(name, [*known, 'trees'])}"
        )
    inner = with_field(getattr(prior, name), path[1:], value) if path[1:] else value
    return replace(prior, **{name: inner})


def trees_only(prior: Any) -> Any:
    """The prior without linear terms beside its forests."""
    if isinstance(prior, BartPrior | ForestPrior):
        return replace(prior, linear=False)
    forests = {name: own for name, own in vars(prior).items() if isinstance(own, ForestPrior)}
    return replace(prior, **{name: trees_only(own) for name, own in forests.items()})
