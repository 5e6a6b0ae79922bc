"""Fitting a model many times: to folds, resamples or shuffled data, on any joblib backend."""

import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from pybartcausal import parallel
from pybartcausal.arguments import whole_number
from pybartcausal.design.formula.syntax import parse
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands, OverlapWarning
from pybartcausal.plots.labels import TreeFit, tree_fit
from pybartcausal.posterior.convergence import ConvergenceWarning
from pybartcausal.refitting import ESTIMATORS, refit


class RepeatOptions(TypedDict, total=False):
    """The keywords of every analysis that refits.

    Attributes:
        seed: Decides folds, shuffles and the refits' seeds. By default, the fit's own seed.
        n_jobs: Refits run at once, as in joblib. By default, one for each core.
        progress: Whether to show a bar. By default a terminal or notebook gets one.
        chains, burn, draws, thin, trees, prior, preset: For the refits, in place of the fit's.
    """

    seed: int | None
    n_jobs: int | None
    progress: bool | None
    chains: int
    burn: int
    draws: int
    thin: int
    trees: Any
    prior: Any
    preset: str


class Repeats:
    """A model and its data without the draws, light enough to send to other processes."""

    def __init__(self, fit: Fit, options: RepeatOptions, **defaults: Any) -> None:
        for name in options.keys() - RepeatOptions.__annotations__.keys():
            raise TypeError(f"Unexpected keyword {name!r}.")
        fit = tree_fit(fit)
        if fit.call.estimator not in ESTIMATORS:
            raise TypeError(f"This analysis refits the model, which it cannot do for {fit.title}.")
        self.changes: dict[str, Any] = defaults | {
            k: v for k, v in options.items() if v is not None
        }
        if "family" in fit.call.options and "preset" not in self.changes:
            self.changes["family"] = fit.family.name  # and not chosen again for each fold
        self.seed = whole_number("seed", self.changes.pop("seed", fit.call.options["seed"]), 0)
        self.n_jobs, self.progress = (
            self.changes.pop("n_jobs", None) or parallel.default_jobs(),
            self.changes.pop("progress", None),
        )
        self.data, self.recipe, self.used, self.y = fit.data, fit.recipe, fit.used, fit.y
        self.units, self.row_of = fit.units, fit._row_of
        self.grouping, self.individuals = fit.grouping, fit._individuals
        self.treated = fit.z == 1 if isinstance(fit, Estimands) else np.zeros(len(fit.data), bool)
        self.model = Fit(
            title=fit.title,
            call=fit.call,
            recipe=fit.recipe,
            family_name=fit.family_name,
            data=fit.data,
            used=fit.used,
            chains=fit.chains,
            scalars={},
            forests={},
        )

    @property
    def options(self) -> dict[str, Any]:
        """The options that the refits get."""
        return self.model.call.changed(self.changes)

    def rng(self, *key: int) -> np.random.Generator:
        """A random stream that depends on the seed and `key` alone."""
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=key))

    def refit(self, rng: np.random.Generator, data: Any = None, **changes: Any) -> TreeFit:
        own: dict[str, Any] = {"seed": int(rng.integers(2**31)), "n_jobs": 1, "progress": False}
        return refit(self.model, data, **(self.changes | changes | own))

    def run(self, task: Callable[..., Any], jobs: Sequence[tuple], label: str) -> list[Any]:
        """`task(self, *job)` for each job, in order."""
        watched = sys.stderr.isatty() or "ipykernel" in sys.modules
        hidden = not (watched if self.progress is None else self.progress)
        with _quietly():
            results = parallel.run(_quiet_call, [(self, task, *job) for job in jobs], self.n_jobs)
            return list(tqdm(results, label, len(jobs), leave=False, unit=" fits", disable=hidden))

    @property
    def outcome_columns(self) -> list[Any]:
        """The columns of the data that the outcome is read from."""
        plausible = self.options.get("plausible_values") or ()
        return self.columns([*parse(self.recipe.outcome_source).names(), *plausible])

    def columns(self, names: Iterable[str]) -> list[Any]:
        """The data's own labels, which need not be text, for names in the formula."""
        wanted = set(names)
        return [label for label in self.data.columns if str(label) in wanted]

    def blanked(self, rows: NDArray) -> pd.DataFrame:
        """The data without the outcome and treatment of the `rows` marked.

        Such rows tell the model nothing about either, yet it knows their factors' levels.
        """
        source, data = self.recipe.treatment_source, self.data.copy(deep=False)
        for label in [
            *self.outcome_columns,
            *self.columns(parse(source).names() if source else ()),
        ]:
            data[label] = data[label].mask(rows)
        return data

    def shuffled(self, labels: list[Any], rng: np.random.Generator) -> pd.DataFrame:
        """The data with these columns shuffled together among the rows in the likelihood.

        In a panel, whole units trade places, with units whose outcome is seen at the same waves.
        Rows stay within their groups, and a trait of groups is shuffled among those. Groups keep
        their mean outcome, so to part it from their traits, those are shuffled along with it.
        """
        rows, levels = self.row_of, self.grouping.levels.values()
        state = np.where(rows >= 0, self.used[rows], -1)
        state = np.vstack([state, *(level.of_row[rows.max(axis=0)] for level in levels)])
        kind = np.unique(state, axis=1, return_inverse=True)[1].ravel()
        places, takers = np.argsort(kind, kind="stable"), np.lexsort((rng.random(len(kind)), kind))
        source, there = np.arange(len(self.data)), rows[:, places] >= 0
        source[rows[:, places][there]] = rows[:, takers][there]
        sources = {None: source} | {level: level.exchanged(rng) for level in levels}
        data, outcome = self.data.copy(deep=False), self.outcome_columns
        also = self.columns(self.recipe.variables) if levels and set(labels) & set(outcome) else []
        for label in dict.fromkeys([*labels, *also]):
            level = self.grouping.shared_by(data[label])
            if level or label in labels:
                data[label] = data[label].array.take(sources[level])
        return data


def applied(fit: Any, data: pd.DataFrame) -> Any:
    """The fit as if `data` were its own, so that `y`, `propensity` and the like describe them."""
    return replace(fit, data=data, used=np.zeros(len(data), bool))


@contextmanager
def _quietly() -> Iterator[None]:
    """The user has seen these warnings once, for the fit itself."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OverlapWarning)
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield


def _quiet_call(model: Repeats, task: Callable[..., Any], *arguments: Any) -> Any:
    with _quietly():
        return task(model, *arguments)
