"""The state behind a `dbartsSampler`: its chains, the response's scale, and the grid of cuts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from joblib import Parallel, delayed
from numpy.typing import ArrayLike, NDArray

from pybartcausal import BartPrior
from pybartcausal.design import DataError, Table
from pybartcausal.engine.stored import StoredForest
from pybartcausal.families import family_of
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import Assembly, split_shares
from pybartcausal.models.priors import check_trees
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.sampling.run.chain import Draws
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.dbarts.chain import OpenChain
from r_compat.dbarts.data import Data, Rows, refuse_probit_weights
from r_compat.dbarts.settings import Control
from r_compat.spelling.arguments import refuse

THREADED_CELLS = 20_000_000
"""Rows × trees × sweeps, about 10 ms of work, below which threads cost more than they save."""


class State:
    """What the sampler's methods act on. `data` and `control` are as they now stand."""

    def __init__(self, data: Data, control: Control, prior: BartPrior) -> None:
        self.data, self.control, self.prior = data, control, prior
        check_trees(control.n_trees)
        if np.ptp(data.y) == 0:
            raise DataError("The response is constant. It must vary.")
        self.check_weights(data.weights)
        x, outcome = data.train.x, self._outcome()
        self.centre, self.spread = outcome.centre, outcome.spread
        self.unit = 1.0 if data.weights is None else float(data.weights.mean())
        self.leaves = prior.leaf_scale(control.n_trees, outcome.family.half_range)
        assembly = Assembly(x, x.names, prior.cuts)
        assembly.term("forest").forest(
            split_shares(x.names, prior), control.n_trees, prior, self.leaves
        )
        model = outcome.family.model(outcome, assembly.terms(), prior.noise, x)
        self.coder, self.codes = assembly.coder, assembly.codes.copy()
        seeds = Sampler.of({"seed": control.run["seed"]}).seeds(control.n_chains)
        self.chains = [OpenChain(model, control.n_thin, seed) for seed in seeds]
        self.kept: StoredForest | None = None
        if data.weights is not None:
            self.push_weights()

    @property
    def offset(self) -> NDArray:
        offset = self.data.train.offset
        return np.zeros(len(self.data.y)) if offset is None else offset

    def _outcome(self) -> Outcome:
        outcome = Outcome(self.data.y, family_of(self.data.binary), self.offset, self.data.weights)
        return outcome.scaled(by_range=True, centred=False)

    def check_weights(self, weights: NDArray | None) -> None:
        refuse_probit_weights(self.data.binary, weights, allowed=(1,))

    def push_weights(self) -> None:
        assert self.data.weights is not None
        for chain in self.chains:
            chain.set_weights(self.data.weights / self.unit)

    def push_response(self, rescale: bool) -> None:
        """Hand the chains the response and offset. Leaves keep their standardised values."""
        if rescale and not self.data.binary:
            outcome, before = self._outcome(), self.spread
            self.centre, self.spread = outcome.centre, outcome.spread
            for chain in self.chains:
                chain.rescale(before / self.spread)
        for chain in self.chains:
            if self.data.binary:
                chain.set_events(self.data.y, self.offset)
            else:
                chain.set_outcome((self.data.y - self.offset - self.centre) / self.spread)

    def push_predictors(self, x: Table, coder: Coder, force: bool) -> bool:
        """Move to new covariates or cuts; unless `force`, only if no leaf would be left empty."""
        same = all(
            np.array_equal(getattr(coder.grid, name), getattr(self.coder.grid, name))
            for name in ("source", "count")
        )
        refuse(not same, "A change in a column's number of cuts", "make a new sampler.")
        codes = coder.encode(x)
        filled = all([chain.route(codes) for chain in self.chains])  # noqa: C419 (route them all)
        if not (filled or force):
            for chain in self.chains:
                chain.route(self.codes)
            return False
        self.kept = self.kept if coder is self.coder else None  # its rules number the old cuts
        self.coder, self.codes = coder, codes
        self.data = replace(self.data, train=replace(self.data.train, x=x))
        for chain in self.chains:
            chain.refit(codes, coder.grid.factor)
        return True

    def advance(self, burn: int, draws: int, threads: int) -> list[Draws]:
        """Every chain's batches of draws, one chain after another."""
        control = self.control
        cells = len(self.data.y) * control.n_trees * (burn + draws) * control.n_thin
        if len(self.chains) == 1 or threads == 1 or cells < THREADED_CELLS:
            runs = [chain.run(burn, draws) for chain in self.chains]
        else:
            runs = [[] for _ in self.chains]
            pool = Parallel(threads, require="sharedmem")
            step = max(10 * THREADED_CELLS * (burn + draws) // cells, 1)  # so that Ctrl-C is seen
            for at in range(0, burn + draws, step):
                skipped = min(max(burn - at, 0), step)
                lengths = skipped, min(step, burn + draws - at) - skipped
                pieces = pool(delayed(chain.run)(*lengths) for chain in self.chains)
                runs = [run + piece for run, piece in zip(runs, pieces, strict=True)]
        return [batch for run in runs for batch in run]

    def sample(
        self, burn: int, draws: int, threads: int
    ) -> tuple[StoredForest, NDArray, NDArray, NDArray | None]:
        """By draw: the trees, the noise precision, the leaves' variance and the training fits."""
        train, wanted = self.data.train, self.control.keepTrainingFits
        if draws == 1:  # a Gibbs loop's step: logging and evaluating would outlast its sweep
            self.advance(burn + 1, 0, threads)
            return (
                self.current(),
                np.array([chain.noise.precision[0, 0] for chain in self.chains]),
                np.array([chain.priors.scales["variance"][0] for chain in self.chains]),
                self._in_units([chain.fit for chain in self.chains], train) if wanted else None,
            )
        kept = Draws.pool(self.advance(burn, draws, threads))
        forest = StoredForest.join(kept.forests[0])
        fits = self.values(forest, train) if wanted else None
        return forest, kept.precision[:, 0, 0], kept.scales[:, 0], fits

    def current(self) -> StoredForest:
        """Each chain's trees as they stand."""
        forests = [chain.current() for chain in self.chains]
        return forests[0] if len(forests) == 1 else StoredForest.join(forests)

    def part(self, forest: StoredForest) -> TreePart:
        return TreePart(self.coder, self.coder.inputs, forest)

    def values(self, forest: StoredForest, rows: Rows) -> NDArray:
        """Draws × rows in the response's units, with the offset."""
        codes = self.codes if rows is self.data.train else self.coder.encode(rows.x)
        return self._in_units(self.part(forest).at(codes, rows.x.rows), rows)

    def _in_units(self, standard: ArrayLike, rows: Rows) -> NDArray:
        out = np.multiply(standard, self.spread, dtype=np.float64)
        out += self.centre if rows.offset is None else self.centre + rows.offset
        return out

    def sigmas(self, precision: Sequence[float] | NDArray) -> NDArray:
        """The noise sd of a row with weight 1."""
        return self.spread * np.sqrt(self.unit / np.asarray(precision))

    def reversed(self, draws: NDArray) -> Any:
        """The sampler's layout: items × draws × chains, with no axis for a lone chain."""
        chains = len(self.chains)
        return draws.T if chains == 1 else draws.reshape(chains, -1, *draws.shape[1:]).T
