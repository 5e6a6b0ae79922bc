"""An outcome's family and noise around a sum of terms, before and after sampling."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.families.base import Outcome
from pybartcausal.families.noise_prior import RELATIVE_SD, NoisePrior
from pybartcausal.models.assembly import Assembly, Sampled, sparse_slopes
from pybartcausal.models.priors import ForestPrior
from pybartcausal.predictors.forest import TreePart
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import LoadingCoefficient, Scale
from pybartcausal.sampling.run.chain import Draws, variance_model
from pybartcausal.sampling.run.sampler import Sampler

VARIANCE_FACTOR = 0.3
"""The prior scale of a in the log variance a · h(x). Near zero, it makes the noise even."""
VARIANCE_SLOPES = 0.3
_SECOND_PART = 1000
"""The number of a further part's sampler, past those of any other inner model."""


@dataclass(frozen=True)
class Fitted:
    """The draws of an outcome's model."""

    arms: list[dict[str, Surface]]
    """The mean `"outcome"` and the family's other quantities: in each arm, or just once."""
    scalars: dict[str, NDArray]
    forests: dict[str, TreePart]
    notes: tuple[str, ...]


class Likelihood:
    """The sampler's `model` of a scaled outcome. Its noise may vary with the `regressors`."""

    def __init__(
        self,
        assembly: Assembly,
        outcome: Outcome,
        prior: NoisePrior,
        regressors: Sequence[str],
        by_arm: bool = False,
        **fields: Any,
    ) -> None:
        """`fields` are further ones of the `Model`."""
        self.assembly, self.outcome, self.variance = assembly, outcome, None
        table = assembly.table.select(regressors)
        model = outcome.family.model(outcome, assembly.terms(), prior, table, by_arm)
        if prior.trees and not prior.fixed and outcome.family.learns_variance(outcome):
            self.variance = _log_variance(table, prior.trees, assembly)
            fields["log_variance"] = self.variance.terms()
        self.model = replace(model, **fields)

    def collect(self, draws: Draws) -> Sampled:
        self.draws, self.log_variance = draws, None
        if self.variance and draws.log_variance:
            sampled = self.variance.collect(variance_model(self.model), draws.log_variance)
            self.log_variance = sampled.pieces["log variance"].at()
        return self.assembly.collect(self.model, draws)

    def scalars(self) -> dict[str, NDArray]:
        return self.outcome.family.scalars(self.outcome, self.model, self.draws)

    def surfaces(
        self, latent: Surface, arm: int = 0, treatment: str | None = None
    ) -> dict[str, Surface]:
        """The quantities that follow from a linear predictor, with any `treatment` set to `arm`."""
        log_variance, out = self.log_variance, {}
        if log_variance and self.draws.log_variance:
            log_variance = log_variance.holding(treatment, arm) if treatment else log_variance
            typical = Surface.of([None], np.log(self.draws.log_variance.parameters[:, arm]))
            out[RELATIVE_SD] = replace((log_variance - typical).scaled(0.5), link="log")
        return self.outcome.family.surfaces(self.outcome, latent, log_variance, self.draws) | out


def _log_variance(table: Table, trees: int, mean: Assembly) -> Assembly:
    """a · h(x), where h is a sparse forest beside sparse linear terms."""
    assembly, one = Assembly(table, table.names, mean.cuts), np.ones((2, 1))
    factor = LoadingCoefficient(one, Scale(VARIANCE_FACTOR, "half-cauchy"), VARIANCE_FACTOR)
    prior = ForestPrior(trees=trees, learn_scale=True, sparse=True)
    term = assembly.term("log variance", loading=0 * one, links=(factor,))
    term.forest(dict.fromkeys(table.names, 1.0), trees, prior, prior.leaf_scale())
    term.linear(table.names, sparse_slopes(VARIANCE_SLOPES))
    return assembly


def part_name(name: str, part: str) -> str:
    return f"{name} ({part})" if part else name


def fit_parts(
    table: Table,
    outcome: Outcome,
    sampler: Sampler,
    fit: Callable[[Table, Outcome, Sampler], Fitted],
) -> Fitted:
    """`fit` each part of a cross-section's outcome, such as its zeros and its amounts."""
    parts = {}
    for part, own in outcome.family.parts(outcome).items():
        rows = ~np.isnan(own.y)
        if rows.sum() < min(2, len(rows)):
            raise DataError(
                f"With family={outcome.family.name!r}, each model needs two outcomes above zero."
            )
        inputs, own = (table, own) if rows.all() else (table.take(rows), own.take(rows))
        parts[part] = fit(inputs, own, sampler.inner(_SECOND_PART) if part else sampler)
    named = parts.items()
    return Fitted(
        arms=[
            outcome.family.join(outcome, {part: own.arms[arm] for part, own in named})
            for arm in range(len(parts[""].arms))
        ],
        scalars={part_name(k, part): v for part, own in named for k, v in own.scalars.items()},
        forests={part_name(k, part): v for part, own in named for k, v in own.forests.items()},
        notes=tuple(dict.fromkeys(note for _, own in named for note in own.notes)),
    )
