"""The sampler object, for a Gibbs loop of the user's own."""

import copy
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.design.row_options import checked_values
from pybartcausal.engine.stored import StoredForest
from pybartcausal.predictors.forest import Coder
from r_compat.dbarts.data import Rows
from r_compat.dbarts.state import State
from r_compat.dbarts.trees import chosen_nodes, tree_frame
from r_compat.spelling.arguments import (
    UnsupportedError,
    count,
    dotted,
    number,
    optional,
    positions,
    refuse,
)
from r_compat.spelling.results import Fields


def _lacking(name: str, instead: str) -> Any:
    def method(*_: Any, **__: Any) -> NoReturn:
        raise UnsupportedError(f"{name} is not supported: {instead}")

    return method


class dbartsSampler(State):
    """R's methods. Columns count from 1, and draws come as items × samples × chains."""

    def run(
        self,
        numBurnIn: int | None = None,
        numSamples: int | None = None,
        updateState: bool | None = None,
        numThreads: int | None = None,
    ) -> Fields | None:
        """Discard `numBurnIn` draws, then return `sigma`, `train`, `test`, `varcount` and `k`."""
        control, data = self.control, self.data
        burn = count("numBurnIn", control.n_burn if numBurnIn is None else numBurnIn, 0)
        draws = count("numSamples", control.n_samples if numSamples is None else numSamples, 0)
        threads = control.run["n_jobs"] if numThreads is None else count("numThreads", numThreads)
        if not draws:
            self.advance(burn, 0, threads)
            return None
        forest, precision, variance, train = self.sample(burn, draws, threads)
        self.kept = forest if control.keepTrees else None
        counts = np.zeros((len(precision), len(self.coder.inputs)), np.int64)
        counts[:, self.coder.grid.source] = forest.split_counts(len(self.coder.grid.source))
        learnt = self.prior.k_df is not None
        fields = {
            "sigma": self.sigmas(precision),
            "train": train,
            "test": None if data.test is None else self.values(forest, data.test),
            "varcount": counts,
            "k": self.prior.k * self.leaves.sd / np.sqrt(variance) if learnt else None,
        }
        return Fields(**{n: None if v is None else self.reversed(v) for n, v in fields.items()})

    @dotted
    def predict(
        self, x_test: Any, offset_test: Any = None, n_threads: int | None = None
    ) -> NDArray:
        """The last run's draws if `keepTrees`, and otherwise the current trees' values."""
        out = self.values(self._forest(), self.data.new_rows(x_test, "x_test", offset_test))
        if self.kept is not None:
            return self.reversed(out)
        return out[0] if len(self.chains) == 1 else out.T

    def setResponse(self, y: Any, updateState: bool | None = None) -> None:
        """As in R, the leaves' prior follows the new range. `setOffset` leaves it alone."""
        values = _per_row(self.data.train, y, "y")
        if self.data.binary and not np.isin(values, (0, 1)).all():
            raise DataError("The sampler is a probit model, so y must be 0 or 1.")
        self.data = replace(self.data, y=values)
        self.push_response(rescale=True)

    def setOffset(
        self, offset: Any, updateScale: bool = False, updateState: bool | None = None
    ) -> None:
        """A constant offset goes to the test rows too."""
        train, test = self.data.train, self.data.test
        shift: Any = offset if offset is None or np.isscalar(offset) else None
        if test is not None and (offset is None or np.isscalar(offset)):
            test = replace(test, offset=_offset(test, offset))
        train = replace(train, offset=_offset(train, offset))
        self.data = replace(self.data, train=train, test=test, shift=shift)
        self.push_response(rescale=updateScale)

    def setWeights(self, weights: Any, updateState: bool | None = None) -> None:
        """A row with weight w has the noise variance σ² / w; one with 0 does not count."""
        values = _per_row(self.data.train, 1.0 if weights is None else weights, "weights")
        self.check_weights(values)
        self.data = replace(self.data, weights=values)
        self.push_weights()

    def setSigma(self, sigma: Any, updateState: bool | None = None) -> None:
        """One value, or one per chain. It stays only under `resid_prior=fixed()`."""
        refuse(self.data.binary, "setSigma with a binary response", "a probit's σ is 1.")
        if np.size(sigma) not in (1, len(self.chains)):
            raise ValueError(f"sigma needs 1 or {len(self.chains)} values, not {np.size(sigma)}.")
        values = [number("sigma", own) for own in np.resize(sigma, len(self.chains))]
        for chain, own in zip(self.chains, values, strict=True):
            chain.noise.precision[:] = self.unit * (self.spread / own) ** 2

    def setPredictor(
        self,
        x: Any,
        column: Any = None,
        forceUpdate: bool | None = None,
        updateCutPoints: bool = False,
        updateState: bool | None = None,
    ) -> bool | None:
        """Replace some columns, or all. Unless forced, return whether no leaf became empty; if one
        would, nothing changes. By default the whole matrix is forced, and columns are not."""
        table = self._replaced(self.data.train, x, column)
        if table.rows != len(self.data.y):
            raise DataError(f"x has {table.rows:,} rows, and the sampler {len(self.data.y):,}.")
        coder = Coder.of(table, self.prior.cuts) if updateCutPoints else self.coder
        force = column is None if forceUpdate is None else forceUpdate
        done = self.push_predictors(table, coder, force)
        return None if force else done

    def setCutPoints(self, cuts: Any, column: Any = None, updateState: bool | None = None) -> None:
        """Move the cuts of some columns, or all. Each keeps its number of cuts."""
        grid, names = self.coder.grid, self.data.coding.names
        chosen = range(len(names)) if column is None else positions("column", column, names)
        points = grid.cuts.copy()
        for at, own in zip(chosen, [cuts] if np.isscalar(cuts[0]) else cuts, strict=True):
            own, mine = np.asarray(own, float), grid.source == at
            size, start = grid.count[mine].sum(), grid.starts[mine].sum()
            refuse(len(own) != size, f"Other than {size} cuts for {names[at]!r}", "set n_cuts.")
            if not (np.isfinite(own).all() and (np.diff(own) > 0).all()):
                raise ValueError(f"The cuts of {names[at]!r} must be finite and increasing.")
            points[start : start + size] = own
        coder = replace(self.coder, grid=replace(grid, cuts=points))
        self.push_predictors(self.data.train.x, coder, force=True)

    @dotted
    def setTestPredictor(self, x_test: Any, column: Any = None) -> None:
        """Replace the test rows, or some of their columns. None removes them."""
        test = self.data.test
        if column is not None:
            test = self._test("column")
            test = replace(test, x=self._replaced(test, x_test, column))
        elif x_test is None:
            test = None
        else:
            x_test = self.data.frame(x_test)
            alike = test is not None and len(x_test) == test.x.rows
            test = self.data.new_rows(x_test, "x_test", test.offset if test and alike else None)
        self.data = replace(self.data, test=test)

    @dotted
    def setTestOffset(self, offset_test: Any) -> None:
        test = self._test("setTestOffset")
        self.data = replace(self.data, test=replace(test, offset=_offset(test, offset_test)))

    @dotted
    def setTestPredictorAndOffset(self, x_test: Any, offset_test: Any) -> None:
        offset = 0.0 if offset_test is None else offset_test
        test = None if x_test is None else self.data.new_rows(x_test, "x_test", offset)
        self.data = replace(self.data, test=test)

    def getLatents(self, result: Any = None) -> NDArray:
        """A probit's latent variables, offset included: positive where the response is 1."""
        _not_in_place(result)
        if not self.data.binary:
            raise TypeError("Only a binary response has latent variables.")
        self.push_response(rescale=False)  # before the first sweep, this draws them
        out = np.array([chain.data.outcome[0] + self.offset for chain in self.chains])
        return out[0] if len(self.chains) == 1 else out.T

    def getSigmas(self, result: Any = None) -> NDArray:
        """The noise sd of each chain."""
        _not_in_place(result)
        return self.sigmas([chain.noise.precision[0, 0] for chain in self.chains])

    def getSumsOfSquaredResiduals(self, result: Any = None) -> NDArray:
        """For each chain, unweighted, in the response's units."""
        _not_in_place(result)
        residuals = np.array([chain.data.residual[0] for chain in self.chains], np.float64)
        return self.spread**2 * np.vecdot(residuals, residuals)

    def getTrees(
        self, treeNums: Any = None, chainNums: Any = None, sampleNums: Any = None
    ) -> pd.DataFrame:
        """A row per node: of the last run if `keepTrees`, and otherwise of the current trees."""
        part, trees = self.part(self._forest()), self.control.n_trees
        frame = tree_frame(part, self.data.train, len(self.chains), trees)
        frame = chosen_nodes(frame, tree=treeNums, chain=chainNums, sample=sampleNums)
        return frame.drop(columns="sample") if self.kept is None else frame

    def printTrees(
        self, treeNums: Any = None, chainNums: Any = None, sampleNums: Any = None
    ) -> None:
        print(self.getTrees(treeNums, chainNums, sampleNums).to_string(index=False))

    def sampleTreesFromPrior(self, updateState: bool | None = None) -> None:
        """Draw the trees, and their leaves, afresh."""
        for chain in self.chains:
            chain.forget_data()

    def sampleNodeParametersFromPrior(self, updateState: bool | None = None) -> None:
        """Draw the leaves afresh."""
        for chain in self.chains:
            chain.draw_leaves_from_prior()
            chain.refit(self.codes, self.coder.grid.factor)

    def copy(self, shallow: bool = False) -> "dbartsSampler":
        """A sampler in the same state, with random numbers of its own."""
        other = copy.deepcopy(self)
        for chain, original in zip(other.chains, self.chains, strict=True):
            chain.rng = original.rng.spawn(1)[0]
        return other

    def storeState(self) -> None:
        """Nothing to do: a pickle always holds the state."""

    @dotted
    def startThreads(self, n_threads: int | None = None) -> None:
        """Nothing to do: `run` starts the threads that it needs."""

    def stopThreads(self) -> None:
        """Nothing to do."""

    setData = _lacking("setData", "make a new sampler.")
    setModel = _lacking("setModel", "make a new sampler.")
    setControl = _lacking("setControl", "give run() its lengths, or make a new sampler.")
    setState = _lacking("setState", "keep a copy().")
    plotTree = _lacking("plotTree", "use getTrees() or printTrees().")

    def _forest(self) -> StoredForest:
        return self.kept or self.current()

    def _test(self, what: str) -> Rows:
        if self.data.test is None:
            raise ValueError(f"{what} needs test rows. Call setTestPredictor(x_test) first.")
        return self.data.test

    def _replaced(self, rows: Rows, x: Any, column: Any) -> Table:
        if column is None:
            return self.data.coding.read(x, "x")
        chosen = positions("column", column, self.data.coding.names)
        given = [x] if np.ndim(x) < 2 else list(np.asarray(x).T)
        if len(given) != len(chosen):
            raise DataError(f"x has {len(given)} columns, and column names {len(chosen)}.")
        values = rows.x.values.copy()
        values[chosen] = [_per_row(rows, own, "x") for own in given]
        return Table(rows.x.columns, values)

    def __repr__(self) -> str:
        rows, control = len(self.data.y), self.control
        return f"dbarts sampler: {control.n_chains} x {control.n_trees} trees on {rows:,} rows"


def _not_in_place(result: Any) -> None:
    refuse(result is not None, "result", "use the array that is returned.")


def _per_row(rows: Rows, values: Any, what: str) -> NDArray:
    """Checked values. A plain vector skips pandas, which would take longer than a small sweep."""
    plain = type(values) is np.ndarray and values.shape == (rows.x.rows,) and values.dtype == float
    if plain and np.isfinite(values).all() and (what != "weights" or values.min() > 0):
        return values.copy()
    return checked_values(pd.DataFrame(index=rows.index), values, what)


def _offset(rows: Rows, values: Any) -> NDArray | None:
    return None if optional(values) is None else _per_row(rows, values, "offset")
