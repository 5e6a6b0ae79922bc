"""Draws of many items, computed a block at a time."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from numbers import Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.memory import require_memory
from pybartcausal.posterior.convergence import Chains, diagnose
from pybartcausal.posterior.intervals import check_level
from pybartcausal.posterior.summary import Summary
from pybartcausal.printing import printable

Blocks = Callable[[], Iterable[tuple[NDArray | slice, NDArray]]]
"""Yields positions among the items, with the draws (all chains × those items)."""
_OPERATIONS = {"+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide}


def _name_of(side: Any) -> str:
    return side.name if isinstance(side, Posterior) else f"{side:.4g}"


class Posterior:
    """The posterior of one quantity per item: a row of the data, a group or a parameter.

    Nothing is computed until asked for, and only `draws` holds every draw of every item at once.
    `+ - * /` with a number, or with another posterior of the fit, work draw by draw.
    """

    comparison: str | None = None
    """For an effect, what is compared with what, as in "arm = drug against standard"."""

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

    def comparing(self, comparison: str | None) -> Self:
        """This posterior, marked as an effect."""
        self.comparison = comparison
        return self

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
        columns = pd.Index(["estimate", "sd", "lower", "upper"], name=self.comparison)
        return pd.DataFrame(out, self.index, columns)

    def p_positive(self) -> pd.Series:
        """The posterior probability that each item is above zero."""
        out = np.empty(len(self))
        for positions, block in self.blocks():
            out[positions] = np.heaviside(block, 0).mean(axis=0)
        return pd.Series(out, self.index, name="p_positive")

    def diagnostics(self) -> pd.DataFrame:
        """Each item's rank-normalised split R-hat (`r_hat`) and bulk effective size (`ess`)."""
        out = np.empty((len(self), 2))
        for positions, block in self.blocks():
            out[positions] = diagnose(block, self.chains)
        return pd.DataFrame(out, self.index, ["r_hat", "ess"])

    def table(self, level: float = 0.95) -> pd.DataFrame:
        """`to_frame` and `diagnostics` side by side; for an effect, also `p_positive`."""
        table = self.to_frame(level).assign(**self.diagnostics())
        return table.assign(p_positive=self.p_positive().to_numpy()) if self.comparison else table

    def summary(self, level: float = 0.95) -> Summary:
        """The `table`, ready to print."""
        caption = f"{self.comparison or 'Posterior means'}, with {100 * level:g}% intervals"
        tables, captions = {"estimates": self.table(level)}, {"estimates": caption}
        return Summary(f"Posterior of {self.name}", tables=tables, captions=captions)

    def to_latex(self, level: float = 0.95) -> str:
        """The `summary` as a piece of a LaTeX document."""
        return self.summary(level).to_latex()

    def to_markdown(self, level: float = 0.95) -> str:
        """The `summary` as Markdown."""
        return self.summary(level).to_markdown()

    def to_html(self, level: float = 0.95) -> str:
        """The `summary` as a piece of a page."""
        return self.summary(level).to_html()

    def _with_blocks(self, blocks: Blocks, name: str) -> "Posterior":
        """A posterior of the same kind and items, with other draws."""
        other = copy(self)
        other.blocks, other.name = blocks, name
        vars(other).pop("draws", None)
        return other

    def _arithmetic(self, sign: str, left: Any, right: Any) -> Any:
        sides, operate = (left, right), _OPERATIONS[sign]
        if not all(isinstance(side, Real | Posterior) for side in sides):
            return NotImplemented  # numpy then works with the means
        name = f"({_name_of(left)} {sign} {_name_of(right)})"
        if not (isinstance(left, Posterior) and isinstance(right, Posterior)):

            def blocks() -> Iterable[tuple[NDArray | slice, NDArray]]:
                for positions, block in self.blocks():
                    yield positions, operate(*(block if side is self else side for side in sides))

            return self._with_blocks(blocks, name)
        alike = 1 in (len(left), len(right)) or left.index.equals(right.index)
        if left.chains != right.chains or not alike:
            raise ValueError(
                f"{name} needs posteriors with the same chains and draws, and either the same "
                "items or a single one."
            )
        draws = operate(left.draws, right.draws).reshape(self.chains.total, -1)
        index = (left if len(left) >= len(right) else right).index
        shared = left.comparison if left.comparison == right.comparison else None
        return Posterior.of(draws, index, self.chains, name).comparing(shared)

    def __add__(self, other: Any) -> "Posterior":
        return self._arithmetic("+", self, other)

    def __radd__(self, other: Any) -> "Posterior":
        return self._arithmetic("+", other, self)

    def __sub__(self, other: Any) -> "Posterior":
        return self._arithmetic("-", self, other)

    def __rsub__(self, other: Any) -> "Posterior":
        return self._arithmetic("-", other, self)

    def __mul__(self, other: Any) -> "Posterior":
        return self._arithmetic("*", self, other)

    def __rmul__(self, other: Any) -> "Posterior":
        return self._arithmetic("*", other, self)

    def __truediv__(self, other: Any) -> "Posterior":
        return self._arithmetic("/", self, other)

    def __rtruediv__(self, other: Any) -> "Posterior":
        return self._arithmetic("/", other, self)

    def __neg__(self) -> "Posterior":
        return -1 * self

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        """numpy's numbers count as numbers, on either side. Otherwise numpy gets the means."""
        sides = [np.asarray(x)[()] if isinstance(x, np.ndarray) else x for x in inputs]
        sign = next((sign for sign, known in _OPERATIONS.items() if known is ufunc), None)
        if (
            sign
            and method == "__call__"
            and not options
            and any(isinstance(x, Real) for x in sides)
        ):
            return self._arithmetic(sign, *sides)
        means = (np.asarray(x) if isinstance(x, Posterior) else x for x in inputs)
        return getattr(ufunc, method)(*means, **options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray:
        return self.mean().to_numpy(dtype)

    def __repr__(self) -> str:
        head = f"Posterior of {self.name}: {self.chains.count} chains × {self.chains.draws} draws"
        if len(self) > 20:
            what = f" of {self.comparison}" if self.comparison else ""
            more = "see .to_frame(), .mean() and .draws"
            return printable(f"{head} × {len(self):,} items{what}; {more}")
        return printable(f"{head}\n{self.to_frame()}")
