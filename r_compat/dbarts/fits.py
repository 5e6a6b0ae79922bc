"""The result of `bart`, `bart2` and `rbart_vi`, and its generics."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal import Posterior
from pybartcausal.design import Column, DataError, Table
from pybartcausal.design.row_options import checked_values
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.models.reading import unused_name
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.surface import Addend, Surface
from r_compat.dbarts.data import Data, Rows
from r_compat.dbarts.sampler import dbartsSampler
from r_compat.dbarts.settings import Control
from r_compat.dbarts.trees import chosen_nodes, tree_frame
from r_compat.spelling.arguments import choice, dotted
from r_compat.spelling.matrices import linear_sd
from r_compat.spelling.results import RList, burn_in, by_chain, noise_stream, stacked, with_noise

_ALIASES = {"response": "ev", "link": "bart"}


def _scalar(name: str, first: bool = False) -> Any:
    def draws(fit: "Bart") -> NDArray | None:
        if name not in fit.native.scalars:
            return None
        return fit.laid_out((fit._burn_in if first else fit.native.scalars)[name])

    return property(draws, doc=f"Draws of {name}{' during burn-in' * first}, if the model has it.")


@dataclass(frozen=True, eq=False, repr=False)
class Bart(RList):
    """R's fields, computed when first read. `native` is the pybartcausal fit."""

    native: BartFit
    data: Data
    control: Control
    call: str | None
    combineChains: bool
    keepTestFits: bool = True

    sigma, first_sigma = _scalar("sigma"), _scalar("sigma", True)
    k, first_k = _scalar("k"), _scalar("k", True)
    tau, first_tau = _scalar("group sd"), _scalar("group sd", True)

    @cached_property
    def yhat_train(self) -> NDArray | None:
        """Draws of the trees and the offset; for a binary response, on the probit scale."""
        if not self.control.keepTrainingFits:
            return None
        return self.laid_out(stacked(self.posterior(self.data.train, "bart")))

    @cached_property
    def yhat_test(self) -> NDArray | None:
        if self.data.test is None or not self.keepTestFits:
            return None
        return self.laid_out(stacked(self.posterior(self.data.test, "bart")))

    @cached_property
    def yhat_train_mean(self) -> NDArray | None:
        """As in R, a binary response has no means: the mean probit is of little use."""
        return self._mean(self.data.train if self.control.keepTrainingFits else None)

    @cached_property
    def yhat_test_mean(self) -> NDArray | None:
        return self._mean(self.data.test if self.keepTestFits else None)

    @cached_property
    def varcount(self) -> NDArray:
        """The splits on each of `varnames`, by draw."""
        counts = self.native.forests["forest"].split_counts()
        return self.laid_out(counts.reindex(columns=self.varnames, fill_value=0).to_numpy())

    @property
    def varnames(self) -> list[str]:
        """The columns of the matrix, which R keeps as `varcount`'s dimnames."""
        return self.data.coding.names

    @cached_property
    def sigest(self) -> float | None:
        data, guess = self.data, self.native.call.options["prior"].noise.guess
        if data.binary or guess is not None:
            return None if data.binary else guess
        offset = 0.0 if data.train.offset is None else data.train.offset
        used, weights = self.native.used, data.weights
        weights = None if weights is None else weights[used]
        return linear_sd(data.train.x.take(used), (data.y - offset)[used], weights)

    @property
    def y(self) -> NDArray:
        return self.data.y

    @property
    def binaryOffset(self) -> NDArray | None:
        if not self.data.binary:
            return None
        return np.zeros(len(self.y)) if self.data.offset is None else self.data.offset

    @property
    def weights(self) -> NDArray | None:
        return self.data.weights

    @property
    def n_chains(self) -> int:
        return self.native.chains.count

    @cached_property
    def fit(self) -> dbartsSampler | None:
        """The sampler as the fit left it, replayed from the seed. `rbart_vi` has none."""
        if self.group_by is not None:
            return None
        options = self.native.call.options
        run = self.control.run | {"seed": options["seed"]}
        control = replace(self.control, keepTrees=True, keepTrainingFits=False, run=run)
        sampler = dbartsSampler(replace(self.data, test=None), control, options["prior"])
        sampler.run()
        sampler.data = self.data
        sampler.control = replace(control, keepTrainingFits=self.control.keepTrainingFits)
        return sampler

    @cached_property
    def group_by(self) -> pd.Categorical | None:
        group = self.data.train.group
        return None if group is None else pd.Categorical(group).remove_unused_categories()

    @property
    def group_by_test(self) -> pd.Categorical | None:
        test = self.data.test
        return None if test is None or test.group is None else pd.Categorical(test.group)

    @cached_property
    def ranef(self) -> NDArray | None:
        """Draws of each group's intercept, in the order of `ranef_mean`."""
        return None if self.group_by is None else self.laid_out(stacked(self.intercepts(None)))

    @cached_property
    def ranef_mean(self) -> pd.Series | None:
        return None if self.group_by is None else self.intercepts(None).mean()

    def laid_out(self, draws: NDArray) -> NDArray:
        return by_chain(draws, self.n_chains, self.combineChains)

    def posterior(self, rows: Rows, type: str) -> Posterior:
        """The mean (`"ev"`), or the trees and the offset without link or groups (`"bart"`)."""
        addends = self.native.surface("latent").addends
        trees = [a for a in addends if not a.times and not isinstance(a.source, GroupPart)]
        table = rows.x
        if rows.offset is not None:
            name = unused_name("(offset)", table.names)
            trees.append(Addend(None, times=(name,)))
            table = table.with_values(name, rows.offset)
        if type != "bart" and self.group_by is not None:
            groups, codes = self._groups(rows.group)
            trees, table = [*trees, *groups.addends], table.join(codes)
        surface = Surface(
            tuple(trees), "probit" if self.data.binary and type != "bart" else "identity"
        )
        return self._evaluated(surface, table, rows.index)

    def intercepts(self, group: pd.Series | None) -> Posterior:
        """The intercept of each distinct group; by default, of those fitted."""
        if self.group_by is None:
            raise ValueError("type='ranef' is for fits of rbart_vi.")
        levels = self.group_by if group is None else pd.Categorical(group)
        labels = levels.remove_unused_categories().categories
        return self._evaluated(*self._groups(pd.Series(labels)), labels)

    def _groups(self, group: pd.Series | None) -> tuple[Surface, Table]:
        if group is None:
            raise DataError("The model has groups, so new rows need group_by (group_by_test).")
        extra, addends = self.native.row_options["group"], self.native.surface("latent").addends
        codes = extra.read(pd.DataFrame(index=group.index), group)
        surface = Surface(tuple(a for a in addends if isinstance(a.source, GroupPart)))
        return surface, Table((Column(extra.name),), codes[None])

    def _evaluated(self, surface: Surface, table: Table, index: pd.Index) -> Posterior:
        chains = self.native.chains
        return Posterior(partial(surface.blocks, table, chains.total), index, chains, "yhat")

    def _mean(self, rows: Rows | None) -> NDArray | None:
        if rows is None or self.data.binary:
            return None
        return self.posterior(rows, "bart").mean().to_numpy(copy=True)

    @cached_property
    def _burn_in(self) -> dict[str, NDArray]:
        return burn_in(self.native)

    @cached_property
    def _rng(self) -> np.random.Generator:
        return noise_stream(self.native.call.options["seed"])

    def draws(self, rows: Rows, type: str, weights: NDArray | None, combine: bool) -> NDArray:
        """What `predict` and `extract` return."""
        draws = stacked(self.quantity(rows, type))
        if type == "ppd":
            sd = None if self.data.binary else self.native.scalars["sigma"][:, None]
            if weights is not None and sd is not None:
                sd = sd / np.sqrt(np.where(weights > 0, weights, np.nan))
            draws = with_noise(draws, sd, self._rng)
        return by_chain(draws, self.n_chains, combine)

    def quantity(self, rows: Rows, type: str) -> Posterior:
        if type != "ranef":
            return self.posterior(rows, type)
        if self.group_by is not None:
            self._groups(rows.group)
        return self.intercepts(rows.group)

    def sample(self, sample: str) -> Rows:
        if choice("sample", sample, "train", "test") == "train":
            return self.data.train
        if self.data.test is None:
            raise ValueError("sample='test' needs a fit with test data. Use predict.")
        return self.data.test

    def __repr__(self) -> str:
        return f"Call:\n{self.call}"


def _type(type: str, *more: str) -> str:
    chosen = choice("type", type, "ev", "ppd", "bart", "ranef", *more, *_ALIASES)
    return _ALIASES.get(chosen, chosen)


@dotted
def predict(
    object: Bart,
    newdata: Any,
    offset: Any = None,
    weights: Any = None,
    type: str = "ev",
    combineChains: bool = True,
    n_threads: int | None = None,
    *,
    group_by: Any = None,
) -> NDArray:
    """Draws × rows for new data: the mean (`"ev"`), outcomes (`"ppd"`) or trees (`"bart"`)."""
    if object.group_by is None and group_by is not None:
        raise TypeError("group_by is for fits of rbart_vi.")
    if object.group_by is not None and group_by is None and offset is not None:
        # R's method for rbart_vi has the groups third, and they must not pass for an offset.
        raise TypeError("For a fit of rbart_vi, give group_by= by name.")
    rows = object.data.new_rows(newdata, "newdata", offset, group_by)
    if weights is not None:
        weights = checked_values(object.data.frame(newdata), weights, "weights")
    return object.draws(rows, _type(type), weights, combineChains)


def extract(
    object: Bart,
    type: str = "ev",
    sample: str = "train",
    combineChains: bool = True,
    *,
    treeNums: Any = None,
    chainNums: Any = None,
    sampleNums: Any = None,
) -> NDArray | pd.DataFrame:
    """Draws × rows for the training or test data, as from `predict`; or the `"trees"`."""
    type, rows = _type(type, "trees"), object.sample(sample)
    if type == "trees":
        part, trees = object.native.forests["forest"], object.control.n_trees
        frame = tree_frame(part, object.data.train, object.n_chains, trees)
        return chosen_nodes(frame, tree=treeNums, chain=chainNums, sample=sampleNums)
    if any(numbers is not None for numbers in (treeNums, chainNums, sampleNums)):
        raise TypeError("treeNums, chainNums and sampleNums are for type='trees'.")
    weights = object.data.weights if sample == "train" else None
    return object.draws(rows, type, weights, combineChains)


def fitted(object: Bart, type: str = "ev", sample: str = "train") -> NDArray:
    """The mean of `extract`. That of `"ppd"` is that of `"ev"`, so no noise is drawn."""
    return object.quantity(object.sample(sample), _type(type)).mean().to_numpy(copy=True)


def residuals(object: Bart) -> NDArray:
    """The response less `fitted`."""
    return object.y - fitted(object)
