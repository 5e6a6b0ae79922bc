"""Longitudinal targeted minimum loss estimation (van der Laan and Gruber 2012), as in R's ltmle.

Working back from the outcome, regress the current prediction on the history, predict under the
regime, and shift the logits until the weighted residuals of the regime's followers sum to zero.
"""

from dataclasses import dataclass

import numpy as np
import scipy

from pybartcausal.gmethods import regression
from pybartcausal.gmethods.basis import Product
from pybartcausal.gmethods.learners import Learner, Logistic

NAMES = ("regime", "reference")


@dataclass(frozen=True)
class TimelineNode:
    """A point where the regime intervenes: a wave's treatment, or staying in the study."""

    name: str
    parents: np.ndarray  # the columns of the history that its model uses
    at_risk: np.ndarray
    value: np.ndarray  # treated, or stayed
    is_treatment: bool
    ended: np.ndarray  # the units whose event came before it
    predictors: np.ndarray | None = None  # of the outcome model, where measurements follow


@dataclass(frozen=True)
class Timeline:
    """Units' measurements in time order, zero after drop-out."""

    x: np.ndarray  # (columns, units), the intercept first
    treatment_columns: np.ndarray
    nodes: tuple[TimelineNode, ...]
    y: np.ndarray  # the last outcome, between 0 and 1; the event, for a unit that it ended
    units: np.ndarray  # which of the panel's units these are


@dataclass(frozen=True)
class Update:
    """One targeting step. Its arrays have a value per unit."""

    weight: np.ndarray  # zero unless the unit has followed the regime so far
    total: float  # of that weight, and of the weight of followers whose event came earlier
    residual: np.ndarray
    noise: np.ndarray  # the residual's variance, as the outcome model has it

    @property
    def share(self) -> np.ndarray:
        """Each unit's leverage on the shift."""
        return self.weight / self.weight.sum()


@dataclass(frozen=True)
class Targeted:
    """One regime's mean outcome, on the scale of `Timeline.y`, and what it rests on."""

    mean: float
    spread: np.ndarray  # each unit's prediction from its baseline, less the mean
    updates: tuple[Update, ...]
    weight: np.ndarray  # of the units that followed the regime to their end, zero for the others
    bounded: int  # how many of them had their probability raised to the floor
    degenerate: bool  # their outcomes are all the same, so the residuals tell nothing of the noise
    converged: bool

    @property
    def influence(self) -> np.ndarray:
        """The efficient influence curve."""
        return self.spread + sum(update.weight * update.residual for update in self.updates)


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
    """Target each of `regimes` (regimes, waves, units), with unit i counted `counts[i]` times."""
    counts = np.ones(len(history.y)) if counts is None else counts
    probability = np.cumprod(
        [_probability(history, n, learn, counts) for n in history.nodes], axis=0
    )
    return [
        _target(history, name, regime, probability, floor, learn, counts)
        for name, regime in zip(NAMES, regimes, strict=True)
    ]


def refit(
    history: Timeline,
    regimes: np.ndarray,
    floor: float,
    terms: dict[str, list[Product]],
    counts: np.ndarray,
) -> tuple[np.ndarray, str]:
    """One bootstrap replicate, with the curved `terms`: the means, or NaN and the reason."""
    failed, learn = np.full(len(regimes), np.nan), Logistic(history.x, terms)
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
    name = f"the model of {node.name}"
    logit = learn(name, node.parents, node.value, node.at_risk * counts, history.x)
    return np.where(node.at_risk, scipy.special.expit(np.where(node.value == 1, logit, -logit)), 1)


def _target(
    history: Timeline,
    name: str,
    regime: np.ndarray,
    probability: np.ndarray,
    floor: float,
    learn: Learner,
    counts: np.ndarray,
) -> Targeted:
    following = followers(history, regime)
    weights = following / np.maximum(probability, floor)
    # A follower whose event has come keeps its last weight.
    lasting = weights.copy()
    for at, node in enumerate(history.nodes[1:], 1):
        lasting[at, node.ended] = lasting[at - 1, node.ended]
    planned = history.x.copy()
    planned[history.treatment_columns] = regime
    current, updates, converged = history.y, [], True
    for node, weight, kept in zip(history.nodes[::-1], weights[::-1], lasting[::-1], strict=True):
        if node.predictors is None:
            continue
        present = node.at_risk & (node.is_treatment | (node.value == 1))
        model = f"the {name}'s outcome model after {node.name}"
        logit = learn(model, node.predictors, current, present * counts, planned)
        logit = np.clip(logit, -30.0, 30.0)  # keeps a separated fit within reach of the shift
        shift = regression.fit(
            regression.logistic, history.x[:1], current[None], weight * counts, logit
        )
        converged &= shift.converged
        updated = np.where(node.ended, history.y, scipy.special.expit(logit + shift.coef[0, 0]))
        noise = _noise(current, scipy.special.expit(logit), weight > 0)
        updates.append(Update(weight, kept.sum(), current - updated, noise))
        current = updated
    mean, followed = float(current @ counts / counts.sum()), lasting[-1] > 0
    bounded = int(np.count_nonzero(followed & (probability[-1] < floor)))
    degenerate = bool(np.ptp(history.y[followed]) == 0)
    return Targeted(
        mean, current - mean, tuple(updates), lasting[-1], bounded, degenerate, converged
    )


def _noise(y: np.ndarray, mean: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The variance of `y`: binomial if it is 0 or 1, or else the mean square over `rows`."""
    if np.isin(y[rows], (0, 1)).all():
        return mean * (1 - mean)
    return np.full(len(y), ((y - mean)[rows] ** 2).mean())
