"""Priors that users can set."""

import math
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.arguments import check_range, whole_number
from pybartcausal.engine.binning import Cuts
from pybartcausal.engine.forest import Moves
from pybartcausal.engine.trees import MAX_LEAVES
from pybartcausal.families.noise_prior import ADAPTIVE_NOISE, NoisePrior
from pybartcausal.sampling.model import Scale

MAX_TREES = 10_000


def check_preset(preset: str) -> None:
    if preset not in ("default", "paper"):
        raise ValueError(f"preset must be 'default' or 'paper', not {preset!r}")


def check_trees(trees: int) -> None:
    if whole_number("trees", trees, 1) > MAX_TREES:
        raise ValueError(f"A forest has at most {MAX_TREES:,} trees, not {trees:,}.")


@dataclass(frozen=True, kw_only=True)
class TreePrior:
    """The shape of trees. A node at depth d splits with probability `base` · (1 + d)^−`power`.

    Attributes:
        max_depth: The most splits on the way to any leaf.
        min_leaf: The fewest rows in a leaf.
        sparse: Whether to learn which inputs to split on (Linero's Dirichlet prior).
        split_weights: Relative chances of being split on, by input name; unnamed inputs get 1.
        moves: How the sampler proposes changes. It does not alter the posterior.
    """

    base: float = 0.95
    power: float = 2.0
    max_depth: int | None = None
    min_leaf: int = 1
    sparse: bool = False
    split_weights: dict[str, float] = field(default_factory=dict)
    moves: Moves = field(default_factory=Moves)

    def __post_init__(self) -> None:
        check_range("base", self.base, 1)
        whole_number("min_leaf", self.min_leaf, 0)
        if self.max_depth is not None:
            whole_number("max_depth", self.max_depth, 0)
        for name, value in {"power": self.power, **self.split_weights}.items():
            if not 0 <= value < math.inf:
                raise ValueError(f"The prior's value for {name!r} must be 0 or more, not {value!r}")

    def splits(self) -> NDArray:
        """The chance of a split at each depth."""
        chances = self.base * (1.0 + np.arange(MAX_LEAVES)) ** -self.power
        chances[MAX_LEAVES if self.max_depth is None else self.max_depth :] = 0.0
        return chances


@dataclass(frozen=True, kw_only=True)
class BartPrior(TreePrior):
    """The prior of a BART regression; the other attributes are those of `TreePrior`.

    Attributes:
        k: The outcome's range (or −3 to 3 on the probit scale) spans ± `k` prior sds of the forest.
        k_df: If given, k is learnt, under a chi prior with these degrees of freedom and the scale
            `k_scale`, which may be infinite. None stands for 1.5 · `k`.
        linear: Whether sparse linear terms stand beside the forest.
        centred: Whether a probit model shrinks to the event's overall rate, rather than to a half.
        group_scale: The prior median of the sd of group intercepts, in sds of the outcome (or on
            the probit scale).
    """

    k: float = 2.0
    k_df: float | None = None
    k_scale: float | None = math.inf
    linear: bool = False
    centred: bool = True
    group_scale: float = 0.5
    noise: NoisePrior = field(default_factory=NoisePrior)
    cuts: Cuts = field(default_factory=Cuts)

    def __post_init__(self) -> None:
        super().__post_init__()
        check_range("k", self.k)
        check_range("k_df", self.k_df)
        check_range("group_scale", self.group_scale)

    @classmethod
    def of(cls, preset: str) -> "BartPrior":
        """The prior of a preset. `"paper"` is Chipman, George and McCulloch's, as in dbarts."""
        check_preset(preset)
        if preset == "paper":
            return cls(centred=False, cuts=Cuts("uniform", 100))
        return cls(k_df=2.0, k_scale=None, sparse=True, linear=True, noise=ADAPTIVE_NOISE)

    @property
    def chi_scale(self) -> float:
        """The scale of a learnt k's prior."""
        return 1.5 * self.k if self.k_scale is None else self.k_scale

    def leaf_scale(self, trees: int, half_range: float) -> Scale:
        unit = half_range / math.sqrt(trees)
        if self.k_df is None:
            return Scale(unit / self.k)
        return Scale(
            unit / self.k, "inverse-gamma", self.k_df / 2, (unit / self.chi_scale) ** 2 / 2
        )


@dataclass(frozen=True, kw_only=True)
class ForestPrior(TreePrior):
    """One forest of a causal model; the other attributes are those of `TreePrior`.

    Attributes:
        sd: The prior sd of the forest's value, in sds of the outcome (or on the probit scale).
        learn_scale: Whether that sd is learnt, with `sd` as its prior median.
        linear: Whether sparse linear terms stand beside the forest.
    """

    trees: int = 50
    sd: float = 1.0
    learn_scale: bool = False
    linear: bool = False

    def __post_init__(self) -> None:
        super().__post_init__()
        check_trees(self.trees)
        check_range("sd", self.sd)

    def leaf_scale(self) -> Scale:
        return Scale(self.sd / math.sqrt(self.trees), "half-cauchy" if self.learn_scale else "no")


def with_trees(prior: Any, trees: tuple[int, ...] | None, *forests: str) -> Any:
    """A prior with other numbers of trees in its `forests`."""
    if trees is None:
        return prior
    if np.shape(trees) != (len(forests),):
        raise ValueError(
            f"trees must give a number for each of {', '.join(forests)}, not {trees!r}"
        )
    counts = zip(forests, trees, strict=True)
    return replace(prior, **{name: replace(getattr(prior, name), trees=n) for name, n in counts})
