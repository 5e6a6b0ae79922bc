"""Longitudinal targeted minimum loss estimation (van der Laan and Gruber 2012), as in R's ltmle.

Working back from the outcome, regress the current prediction on the history, predict under the
regime, and shift the logits until the weighted residuals of the regime's followers sum to zero.
"""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import scipy

from pybartcausal.gmethods import regression


@dataclass(frozen=True)
class TimelineNode:
    """A point where the regime intervenes: a wave's treatment, or staying in the study."""

    name: str
    parents: np.ndarray  # the columns of the history that its model uses
    at_risk: np.ndarray
    value: np.ndarray  # treated, or stayed
    is_treatment: bool
    predictors: np.ndarray | None = (
        None  # set where measurements follow: the outcome model's columns
    )


@dataclass(frozen=True)
class Timeline:
    """Units' measurements in time order, zero after drop-out."""

    x: np.ndarray  # (columns, units), the intercept first
    treatment_columns: np.ndarray
    nodes: tuple[TimelineNode, ...]
    y: np.ndarray  # the last outcome, between 0 and 1


class Learner(Protocol):
    """A regression of a response between 0 and 1."""

    def __call__(
        self, name: str, x: np.ndarray, y: np.ndarray, weight: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        """Fit on `x` (columns, units), and give the logit of the mean at `new`."""


class Logistic:
    """Logistic regression, which remembers the models that did not converge."""

    def __init__(self) -> None:
        self.unconverged: list[str] = []

    def __call__(
        self, name: str, x: np.ndarray, y: np.ndarray, weight: np.ndarray, new: np.ndarray
    ) -> np.ndarray:
        fit = regression.fit(regression.logistic, x, y[None], weight)
        if not fit.converged:
            self.unconverged.append(name)
        return fit.coef[0] @ new


@dataclass(frozen=True)
class Targeted:
    """One regime's mean outcome, on the scale of `Timeline.y`, and what it rests on."""

    mean: float
    influence: np.ndarray
    weight: np.ndarray  # of the units that followed the regime to the end, zero for the others
    bounded: int  # how many of them had their probability raised to the floor
    degenerate: bool  # their outcomes are all the same, so the residuals tell nothing of the noise
    converged: bool


def followers(history: Timeline, regime: np.ndarray) -> np.ndarray:
    """(nodes, units): who has stayed, and kept to the regime, up to and including each node."""
    planned = iter(regime)
    kept = [
        n.at_risk & (n.value == (next(planned) if n.is_treatment else 1)) for n in history.nodes
    ]
    return np.logical_and.accumulate(kept)


def estimate(
    history: Timeline,
    regimes: np.ndarray,
    floor: float,
    learn: Learner,
    counts: np.ndarray | None = None,
) -> list[Targeted]:
    """Target each row of `regimes` (regimes, waves), with unit i counted `counts[i]` times."""
    counts = np.ones(len(history.y)) if counts is None else counts
    probability = np.cumprod(
        [_probability(history, n, learn, counts) for n in history.nodes], axis=0
    )
    return [_target(history, regime, probability, floor, learn, counts) for regime in regimes]


def refit(
    history: Timeline, regimes: np.ndarray, floor: float, counts: np.ndarray
) -> tuple[np.ndarray, str]:
    """One bootstrap replicate: the regimes' means, or NaN and the reason."""
    failed, learn = np.full(len(regimes), np.nan), Logistic()
    if not all(followers(history, regime)[-1] @ counts for regime in regimes):
        return failed, "no unit followed one of the regimes"
    arms = estimate(history, regimes, floor, learn, counts)
    if learn.unconverged or not all(arm.converged for arm in arms):
        return failed, "a regression did not converge"
    return np.array([arm.mean for arm in arms]), ""


def _probability(
    history: Timeline, node: TimelineNode, learn: Learner, counts: np.ndarray
) -> np.ndarray:
    """The chance of what each unit did. For a follower, that is the chance of following."""
    x = history.x[node.parents]
    logit = learn(f"the model of {node.name}", x, node.value, node.at_risk * counts, x)
    return scipy.special.expit(np.where(node.value == 1, logit, -logit))


def _target(
    history: Timeline,
    regime: np.ndarray,
    probability: np.ndarray,
    floor: float,
    learn: Learner,
    counts: np.ndarray,
) -> Targeted:
    following = followers(history, regime)
    weights = following / np.maximum(probability, floor)
    planned = history.x.copy()
    planned[history.treatment_columns] = regime[:, None]
    current, influence, converged = history.y, np.zeros(len(counts)), True
    for node, weight in zip(history.nodes[::-1], weights[::-1], strict=True):
        if node.predictors is None:
            continue
        present = node.at_risk & (node.is_treatment | (node.value == 1))
        x, new = history.x[node.predictors], planned[node.predictors]
        name = f"the outcome model after {node.name}"
        logit = learn(name, x, current, present * counts, new)
        logit = np.clip(logit, -30.0, 30.0)  # keeps a separated fit within reach of the shift
        shift = regression.fit(regression.logistic, x[:1], current[None], weight * counts, logit)
        converged &= shift.converged
        updated = scipy.special.expit(logit + shift.coef[0, 0])
        influence += weight * (current - updated)
        current = updated
    mean = float(current @ counts / counts.sum())
    bounded = int(np.count_nonzero(following[-1] & (probability[-1] < floor)))
    degenerate = bool(np.ptp(history.y[following[-1]]) == 0)
    return Targeted(mean, influence + current - mean, weights[-1], bounded, degenerate, converged)
