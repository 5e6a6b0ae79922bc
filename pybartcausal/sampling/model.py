"""What the sampler is asked to run: terms, their priors and a noise model.

The outcome is a matrix of waves × units; a cross-section has one wave. For unit i, whose arm is a,

    y[t, i] = Σ over terms of loading[a, t] · f(i) + noise,

where a term's f is a forest, plus linear coefficients, plus group intercepts, and is zero outside
the term's rows. Everything here is on the standardised scale.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.binning import Binned
from pybartcausal.engine.forest import Moves


@dataclass(frozen=True, eq=False)
class Scale:
    """A normal prior, shared by every leaf or coefficient that is given this same object."""

    sd: float
    """The standard deviation: fixed, or the starting value and the scale of its own prior."""
    learn: Literal["no", "half-cauchy", "inverse-gamma"] = "no"
    shape: float = 0.5
    """For `"inverse-gamma"`, the variance's shape and rate."""
    rate: float = 0.0
    mean_sd: float = 0.0
    """If positive, the mean is learnt too, under a normal prior with this sd."""
    spike: bool = False
    """Whether coefficients may be exactly zero, with a uniform prior on the share that are."""


@dataclass(frozen=True, eq=False)
class Sparsity:
    """A Dirichlet prior on columns' shares (Linero's DART), pooled over the forests given it.

    Its concentration α is learnt: α / (α + columns) has a Beta(`a`, `b`) prior.
    """

    a: float = 0.5
    b: float = 1.0


@dataclass(frozen=True)
class Trees:
    data: Binned
    count: int
    splits: NDArray
    """The prior chance of a split, by depth."""
    scale: Scale
    min_leaf: int = 1
    moves: Moves = field(default_factory=Moves)
    sparsity: Sparsity | None = None
    keys: NDArray | None = None
    """Columns with equal keys share a weight across a pool's forests. Default: the grid column."""


@dataclass(frozen=True)
class LoadingCoefficient:
    """A learnt part of a loading: a coefficient times `direction` (arms × waves)."""

    direction: NDArray
    scale: Scale
    start: float = 0.0


@dataclass(frozen=True)
class Term:
    rows: NDArray
    """The units that the term applies to, in increasing order."""
    loading: NDArray = field(default_factory=lambda: np.ones((2, 1)))
    """The fixed part of the loading (arms × waves)."""
    wave: int = 0
    """The wave whose treatment decides a unit's arm."""
    links: tuple[LoadingCoefficient, ...] = ()
    trees: Trees | None = None
    design: NDArray | None = None
    """Linear columns × padded rows, in float32, with a prior each in `scales`."""
    scales: tuple[Scale, ...] = ()
    groups: NDArray | None = None
    """A group number per row, for intercepts with the prior `group_scale`."""
    group_scale: Scale | None = None
    delayed: bool = False
    """Whether it stays at zero for the first part of the burn-in, while the others settle."""


@dataclass(frozen=True)
class Noise:
    """The errors. A variance has the prior `df` · `scale` / χ²(`df`).

    `"shared"` is one variance, and `"by arm"` one for each arm of a cross-section.
    `"covariance"` is unrestricted across waves, with uniform correlations and half-t sds of scale
    √`scale` (Huang and Wand's prior). `"fixed"` keeps the variance at `start`.
    """

    kind: Literal["fixed", "shared", "by arm", "covariance"]
    start: float = 1.0
    df: float = 3.0
    scale: float = 1.0


@dataclass(frozen=True)
class Augmentation:
    """How an outcome that is not normal is made so, given latent variables.

    Every so many sweeps, `step(data, noise, _, rng)` draws those variables and the family's own
    `parameters`, and writes each row's working response and weight. It is plain Python in numba's
    subset, and is compiled apart from the sampler.
    """

    step: Callable[..., None]
    offset: NDArray
    """Waves × units: the known part of the linear predictor."""
    parameters: tuple[float, ...] = ()
    """Their starting values. The kept draws record them."""
    every: int = 1
    weighted: Literal["no", "units", "cells"] = "no"
    """What the step gives weights to. Those of cells need noise that is independent over waves."""
    doubtful: NDArray | None = None
    """Waves × units: the outcomes that may be wild values."""


@dataclass(frozen=True)
class Model:
    outcome: NDArray
    """Waves × units. A missing value is drawn along with everything else."""
    terms: tuple[Term, ...]
    noise: Noise
    weights: NDArray | None = None
    """A precision per unit."""
    augmentation: Augmentation | None = None
    treatment: NDArray | None = None
    """Waves × units. A missing value is drawn, with `propensity` as its prior."""
    propensity: NDArray | None = None
    log_variance: tuple[Term, ...] | None = None
    """Terms, of one wave, whose sum h multiplies each unit's noise variance by exp(h)."""
    roots: NDArray | None = None
    """Waves × units: each normal error is divided by this, the root of the cell's weight over its
    unit's. It needs `weights`. The sampler multiplies outcomes and loadings by it instead."""

    def __post_init__(self) -> None:
        gaps = self.treatment is not None and np.isnan(self.treatment).any()
        if self.noise.kind == "by arm" and (gaps or len(self.outcome) > 1):
            raise ValueError("A variance for each arm needs one wave, and every unit's arm.")
