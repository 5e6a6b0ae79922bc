"""Draws of many items, computed a block at a time."""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.memory import require_memory
from pybartcausal.posterior.convergence import Chains, diagnose
from pybartcausal.posterior.intervals import check_level
from pybartcausal.printing import printable

Blocks = Callable[[], Iterable[tuple[NDArray | slice, NDArray]]]
"""Yields positions among the items, with the draws (all chains × those items)."""


class Posterior:
    """The posterior of one quantity per item: a row of the data, a group or a parameter.

    Nothing is computed until asked for, and only `draws` holds every draw of every item at once.
    """

    def __init__(self, blocks: Blocks, index: pd.Index, chains: Chains, name: str) -> None:
        self.blocks = blocks
        self.index = index
        self.chains = chains
        self.name = name

    @staticmethod
    def of(draws: NDArray, index: Iterable[Any], chains: Chains, name: str) -> "Posterior":
        """A posterior from draws (all chains × items) that are already at hand."""
        labels = index if isinstance(index, pd.Index) else pd.Index(list(index))
        return Posterior([(slice(None), draws)].__iter__, labels, chains, name)

    def __len__(self) -> int:
        return len(self.index)

    @cached_property
    def draws(self) -> NDArray:
        """Every draw, with the shape (chain, draw, item)."""
        advice = "Use .to_frame() or .mean(), which work in blocks, or ask for fewer rows"
        require_memory("Every draw of every item", {advice: 8 * self.chains.total * len(self)})
        out = np.empty((self.chains.total, len(self)))
        for positions, block in self.blocks():
            out[:, positions] = block
        return out.reshape(self.chains.count, self.chains.draws, len(self))

    def mean(self) -> pd.Series:
        """The posterior mean of each item."""
        out = np.empty(len(self))
        for positions, block in self.blocks():
            out[positions] = block.mean(axis=0)
        return pd.Series(out, self.index, name=self.name)

    def to_frame(self, level: float = 0.95) -> pd.DataFrame:
        """The mean (`estimate`), `sd` and equal-tailed interval (`lower`, `upper`) of each item."""
        check_level(level)
        last = self.chains.total - 1
        ranks = last * np.array([1 - level, 1 + level]) / 2
        below, above = np.floor(ranks).astype(int), np.ceil(ranks).astype(int)
        out = np.empty((len(self), 4))
        for positions, block in self.blocks():
            mean = block.mean(axis=0)
            ranked = np.array(block.T, order="C")
            ranked.sort()  # vectorised, and so several times quicker than numpy's quantile
            out[positions, 2:] = ranked[:, below] + ranks % 1 * (
                ranked[:, above] - ranked[:, below]
            )
            ranked -= mean[:, None]
            out[positions, 0] = mean
            out[positions, 1] = np.sqrt(np.vecdot(ranked, ranked) / (last or np.nan))
        return pd.DataFrame(out, self.index, ["estimate", "sd", "lower", "upper"])

    def diagnostics(self) -> pd.DataFrame:
        """Each item's rank-normalised split R-hat (`r_hat`) and bulk effective size (`ess`)."""
        out = np.empty((len(self), 2))
        for positions, block in self.blocks():
            out[positions] = diagnose(block, self.chains)
        return pd.DataFrame(out, self.index, ["r_hat", "ess"])

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """`to_frame` and `diagnostics` side by side."""
        return self.to_frame(level).assign(**self.diagnostics())

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return self.mean().to_numpy(dtype)

    def __repr__(self) -> str:
        head = f"Posterior of {self.name}: {self.chains.count} chains × {self.chains.draws} draws"
        if len(self) > 20:
            return printable(f"{head} × {len(self):,} items; see .to_frame(), .mean() and .draws")
        return printable(f"{head}\n{self.to_frame()}")
