"""Linear regressions with a learnt prior for each slope, and how their means move with inputs."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import prod
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.predictors.linear import LinearColumn
from pybartcausal.predictors.paired import MovedTable

FREE = "free"
"""The kind of feature whose slope is not shrunk."""
MOST_FEATURES = 80
"""Beyond these, a regression keeps the features that a ridge regression finds clearest."""
_WIDE, _LEAST, _ROUNDS = 100.0, 1e-6, 12


class Feature(NamedTuple):
    """The product of some columns. Regressions pooled over waves share the slope of a `key`, and
    the slopes of one `kind` shrink towards a common size."""

    key: tuple
    kind: str
    factors: tuple[LinearColumn, ...]

    @property
    def inputs(self) -> list[str]:
        return [factor.input for factor in self.factors]

    def __call__(self, table: Table) -> NDArray:
        return prod((factor(table) for factor in self.factors), start=np.ones(table.rows))


class Sample(NamedTuple):
    """One wave's part in a regression."""

    features: list[Feature]
    responses: NDArray
    """Responses × units, missing where a unit does not count."""


@dataclass(frozen=True)
class Regression:
    keys: dict[tuple, int]
    slopes: NDArray
    """Draws × keys × responses."""
    intercepts: NDArray
    """Samples × responses, at the mean slopes."""

    @classmethod
    def of(
        cls,
        table: Table,
        samples: Sequence[Sample],
        draws: int,
        rng: np.random.Generator,
        weights: NDArray | None = None,
    ) -> "Regression":
        """Fit each response, with an intercept for each of the `samples`."""
        kinds = {feature.key: feature.kind for own in samples for feature in own.features}
        keys = {key: at for at, key in enumerate(kinds)}
        designs = [np.zeros((len(keys), table.rows), np.float32) for _ in samples]
        for design, own in zip(designs, samples, strict=True):
            for feature in own.features:
                design[keys[feature.key]] = feature(table)
        responses = np.array([own.responses for own in samples])
        weights = np.ones(table.rows) if weights is None else np.nan_to_num(weights)
        slopes = np.zeros((draws, len(keys), responses.shape[1]), np.float32)
        alike: dict[bytes, list[int]] = {}
        for at in range(responses.shape[1]):
            alike.setdefault(np.isnan(responses[:, at]).tobytes(), []).append(at)
        for chosen in alike.values():
            gram, df = _scatter(designs, responses[:, chosen], weights)
            for place, at in enumerate(chosen, len(keys)):
                part = [*range(len(keys)), place]
                own_kinds = np.array([*kinds.values()])
                slopes[..., at] = _draw_slopes(gram[np.ix_(part, part)], df, own_kinds, draws, rng)
        known = ~np.isnan(responses)
        rest = np.nan_to_num(responses) - [slopes.mean(axis=0).T @ own for own in designs]
        return cls(keys, slopes, (rest * known).sum(axis=2) / known.sum(axis=2).clip(1))

    def means(self, sample: int, features: list[Feature], table: Table) -> NDArray:
        """Responses × units: the fitted values, with the intercepts of one sample."""
        slopes = self.slopes[:, [self.keys[own.key] for own in features]].mean(axis=0)
        return self.intercepts[sample, :, None] + slopes.T @ [own(table) for own in features]

    def shifts(self, features: list[Feature], observed: Table, table: MovedTable) -> NDArray:
        """Responses × draws × units: the mean at the moved inputs, less that at the observed."""
        used = np.abs(self.slopes).max(axis=(0, 2)) > 0
        moving = [
            own
            for own in features
            if used[self.keys[own.key]] and not table.moved.keys().isdisjoint(own.inputs)
        ]
        changes = np.empty((len(self.slopes), len(moving), table.rows), np.float32)
        for at, feature in enumerate(moving):
            changes[:, at] = feature(table) - feature(observed)
        slopes = self.slopes[:, [self.keys[own.key] for own in moving]]
        return (slopes.mT @ changes).swapaxes(0, 1)


def _scatter(designs: list[NDArray], responses: NDArray, weights: NDArray) -> tuple[NDArray, int]:
    """The cross-products of features and responses about each wave's means, and their df."""
    gram, df = np.zeros((len(designs[0]) + responses.shape[1],) * 2), 0
    for design, own in zip(designs, responses, strict=True):
        if len(rows := np.flatnonzero(~np.isnan(own[0]) & (weights > 0))):
            values = np.vstack([design[:, rows], own[:, rows]])
            values -= np.average(values, axis=1, weights=weights[rows])[:, None]
            gram += (values * (weights[rows] / weights[rows].mean())) @ values.T
            df += len(rows) - 1
    return gram, df


def _draw_slopes(
    gram: NDArray, df: int, kinds: NDArray, draws: int, rng: np.random.Generator
) -> NDArray:
    """Draws × features. The last row and column of `gram` are the response's.

    Each slope's prior variance is learnt by expectation-maximisation, halfway between its own size
    and that of its kind, so that a clear slope escapes the shrinkage of the rest.
    """
    out, total = np.zeros((draws, len(kinds))), gram[-1, -1] / max(df, 1)
    kept = np.flatnonzero(np.diag(gram)[:-1] > 1e-9 * df)
    if df < 2 or total < 1e-12 or not len(kept):
        return out
    if len(kept) > MOST_FEATURES:
        inverse = np.linalg.inv(gram[np.ix_(kept, kept)] + len(kept) * np.eye(len(kept)))
        clarity = (inverse @ gram[kept, -1]) ** 2 / np.diag(inverse)
        kept = kept[np.argsort(-np.where(kinds[kept] == FREE, np.inf, clarity))[:MOST_FEATURES]]
    squares, cross, free = gram[np.ix_(kept, kept)], gram[kept, -1], kinds[kept] == FREE
    kind = np.unique(kinds[kept], return_inverse=True)[1]
    noise, prior = total, np.where(free, _WIDE, 0.1) * total
    for _ in range(_ROUNDS):
        covariance = np.linalg.inv(squares / noise + np.diag(1 / prior))
        mean, variances = covariance @ cross / noise, np.diag(covariance)
        left = max(df - np.sum(1 - variances / prior), 1)
        noise = max((gram[-1, -1] - mean @ (2 * cross - squares @ mean)) / left, _LEAST * total)
        own = mean**2 + variances
        typical = np.exp(np.bincount(kind, np.log(own)) / np.bincount(kind))[kind]
        prior = np.where(free, prior, (own + typical) / 2 + _LEAST * total)
    values, vectors = np.linalg.eigh(covariance)
    errors = rng.standard_normal((draws, len(kept))) * np.sqrt(values.clip(0)) @ vectors.T
    errors *= np.sqrt(left / rng.chisquare(left, (draws, 1))) if left > 2 else 1.0
    out[:, kept] = mean + errors - errors.mean(axis=0)
    return out
