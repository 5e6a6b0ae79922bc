"""One Markov chain: its state, and the draws that it has kept."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, fields

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.callbacks import address
from pybartcausal.engine.forest import stripe_count, with_room
from pybartcausal.engine.replanting import replant, used_nodes
from pybartcausal.engine.stored import StoredForest
from pybartcausal.sampling import gibbs, start
from pybartcausal.sampling.model import Augmentation, Model, Noise, Term
from pybartcausal.sampling.run.checkpoints import Snapshot
from pybartcausal.sampling.run.threads import helping
from pybartcausal.sampling.state import CLOCK, Log, Predictor, TermState, Trace
from pybartcausal.sampling.updates.log_variance import EVERY, draw_log_squares, reweight

WARM = 10
"""Sweeps in which linear parts have the data to themselves. Once trees have taken up a trend,
they are slow to hand it back."""


_VARIANCE = "log variance: "
_CHANGING = "outcome", "residual", "variance_weights", "weights", "parameters", "treated"


@dataclass(frozen=True)
class Schedule:
    """`burn` sweeps are thrown away; then `draws` are kept, one every `thin` sweeps."""

    burn: int
    draws: int
    thin: int

    @property
    def sweeps(self) -> int:
        return self.burn + self.draws * self.thin


@dataclass(frozen=True)
class Draws:
    """What a chain kept, or several chains one after another."""

    forests: list[list[StoredForest]]
    """For each term, pieces to be joined."""
    values: list[NDArray]
    """For each term, draws × (linear coefficients, links, group intercepts)."""
    precision: NDArray
    arms: NDArray
    scales: NDArray
    """Draws × variances, numbered by `start.scales_of`."""
    parameters: NDArray
    """Draws × the family's own parameters."""
    treated: NDArray
    """For each missing treatment, the share of draws in which it was 1."""
    full: int
    """How often a tree could not grow because it had the most leaves allowed."""
    log_variance: "Draws | None" = None
    """That model's draws. Its parameters are the mean of exp(h), by arm if the noise is."""

    @classmethod
    def pool(cls, chains: Sequence["Draws"]) -> "Draws":
        terms = range(len(chains[0].values))
        variances = [chain.log_variance for chain in chains if chain.log_variance]
        return cls(
            forests=[[piece for chain in chains for piece in chain.forests[t]] for t in terms],
            values=[np.concatenate([chain.values[t] for chain in chains]) for t in terms],
            precision=np.concatenate([chain.precision for chain in chains]),
            arms=np.concatenate([chain.arms for chain in chains]),
            scales=np.concatenate([chain.scales for chain in chains]),
            parameters=np.concatenate([chain.parameters for chain in chains]),
            treated=np.mean([chain.treated for chain in chains], axis=0),
            full=sum(chain.full for chain in chains),
            log_variance=cls.pool(variances) if variances else None,
        )


class Chain:
    """A chain that advances on request. Its draws depend neither on pauses nor on `threads`."""

    def __init__(
        self, model: Model, schedule: Schedule, seed: np.random.SeedSequence, threads: int = 1
    ) -> None:
        self.rng = np.random.Generator(np.random.SFC64(seed))
        self.data = start.start_data(model, self.rng)
        self.noise = start.start_noise(model)
        self.work = start.start_work(self.data)
        self.priors, keys = start.start_priors(model)
        numbers = start.scales_of(model)
        self.terms = [
            start.start_term(model, term, numbers, own)
            for term, own in zip(model.terms, keys, strict=True)
        ]
        self.threads = min(threads, max(len(term.forest.copies) for term in self.terms))
        trees = sum(len(term.forest.nodes) for term in self.terms)
        self.clock = start.record(
            CLOCK,
            burn=schedule.burn,
            thin=schedule.thin,
            every=1,
            delay=schedule.burn // 6,
            warm=min(WARM, schedule.burn // 4) * any(len(term.design) for term in self.terms),
            sparse_from=schedule.burn // 4,  # first let every column show what it can do
            sparse_every=1 + 2 * sum(map(len, keys)) // trees,  # a small share of the time
        )
        self.general = None if is_plain(model) else True
        steps = [model.augmentation.step] if model.augmentation else []
        self.clock["augment_every"] = model.augmentation.every if model.augmentation else 0
        self.log_variance = None
        if model.log_variance:
            self.log_variance = _variance_chain(model, schedule, seed)
            self.clock["augment_every"] = math.gcd(self.clock["augment_every"][0], EVERY)
            steps.insert(0, reweight)
        arguments = self.data, self.noise, self.data, self.rng
        self.steps = np.array([address(step, *arguments) for step in steps], np.int64)
        draws = schedule.draws
        self.logs = [_new_log(term, draws) for term in self.terms]
        self.pieces: list[list[StoredForest]] = [[] for _ in self.terms]
        self.trace = Trace(
            np.zeros((draws, *self.noise.precision.shape)),
            np.zeros((draws, 2)),
            np.zeros((draws, len(numbers))),
            np.zeros((draws, len(self.data.parameters))),
            np.zeros(len(self.data.missing_treatments)),
        )

    @property
    def sweep(self) -> int:
        """The number of sweeps made."""
        return int(self.clock["sweep"][0])

    def advance(self, until: int) -> None:
        """Sweep until `until` sweeps have been made in all."""
        chains = [self.log_variance, self] if self.log_variance else [self]
        while self.sweep < until:
            own, before = [chain._predictor() for chain in chains], self.clock["kept"][0]
            predictors = (own[0], own[-1]) if self.general else (own[0],)  # two types to compile
            with helping(own[-1].terms, self.work, self.threads):
                gibbs.run(predictors, len(predictors) - len(own), until, self.general, self.rng)
            for chain in chains:
                chain._empty_logs(before, self.clock["kept"][0])

    def _predictor(self) -> Predictor:
        self.terms = [term._replace(forest=with_room(term.forest)) for term in self.terms]
        first, *rest = zip(self.terms, self.logs, strict=True)
        terms = gibbs.listed(first) if self.general else (first,)
        for term in rest:
            gibbs.append(terms, term)
        shared = self.data, self.noise, self.priors, self.work, self.trace, self.clock
        return Predictor(terms, *shared, self.steps)

    def _empty_logs(self, first: int, last: int) -> None:
        for log, pieces in zip(self.logs, self.pieces, strict=True):
            if last > first:
                starts = log.ends[first : last + 1].copy()
                column, payload = log.column[: starts[-1]], log.payload[: starts[-1]]
                pieces.append(StoredForest(column.copy(), payload.copy(), starts))
                log.ends[last] = 0

    def draws(self) -> Draws:
        """The draws kept so far."""
        kept = self.clock["kept"][0]
        return Draws(
            forests=self.pieces,
            values=[log.values[:kept] for log in self.logs],
            precision=self.trace.precision[:kept],
            arms=self.trace.arms[:kept],
            scales=self.trace.scales[:kept],
            parameters=self.trace.parameters[:kept],
            treated=self.trace.treated / max(kept, 1),
            full=sum(int(term.forest.settings["full"][0]) for term in self.terms),
            log_variance=self.log_variance.draws() if self.log_variance else None,
        )

    def _arrays(self) -> dict[str, NDArray]:
        """Views of what sweeps change, but for the trees and the random numbers."""
        kept, data = self.clock["kept"][0], self.data
        arrays = {
            **{name: getattr(data, name) for name in _CHANGING},
            **{name: getattr(self.noise, name) for name in ("precision", "arms")},
            **self.priors._asdict(),
            **{f"kept {name}": own[:kept] for name, own in self.trace._asdict().items()},
            "kept treated": self.trace.treated,
        }
        for index, (term, log) in enumerate(zip(self.terms, self.logs, strict=True)):
            own = {name: getattr(term, name) for name in ("fit", "loading", "values")}
            own |= {"columns": term.forest.columns, "full": term.forest.settings["full"]}
            own["kept values"] = log.values[:kept]
            arrays |= {f"{index} {name}": array for name, array in own.items()}
        return arrays

    def snapshot(self) -> Snapshot:
        """All that `restore` needs. It shares the chain's arrays, so it lasts until they change."""
        generator = self.rng.bit_generator.state
        spare = np.array([generator["has_uint32"], generator["uinteger"]], np.uint64)
        out = {"clock": self.clock, "random": generator["state"]["state"], "spare": spare}
        for index, (term, pieces) in enumerate(zip(self.terms, self.pieces, strict=True)):
            out[f"{index} nodes"] = used_nodes(term.forest)
            if pieces:
                pieces[:] = [StoredForest.join(pieces)]
                out |= {f"{index} kept {name}": own for name, own in vars(pieces[0]).items()}
        if self.log_variance:
            out |= {_VARIANCE + name: own for name, own in self.log_variance.snapshot().items()}
        return out | self._arrays()

    def restore(self, snapshot: Snapshot) -> None:
        """Put a new chain where one with the same model, burn-in and thinning stood."""
        if self.log_variance:
            names = filter(lambda name: name.startswith(_VARIANCE), snapshot)
            self.log_variance.restore({n.removeprefix(_VARIANCE): snapshot[n] for n in names})
        self.clock[:] = snapshot["clock"]
        for name, array in self._arrays().items():
            array[...] = snapshot[name]
        self.rng.bit_generator.state = {
            "bit_generator": "SFC64",
            "state": {"state": snapshot["random"]},
            **dict(zip(("has_uint32", "uinteger"), snapshot["spare"].tolist(), strict=True)),
        }
        for index, term in enumerate(self.terms):
            forest = replant(term.forest, snapshot[f"{index} nodes"])
            self.terms[index] = term._replace(forest=forest)
            if self.clock["kept"][0]:
                kept = (snapshot[f"{index} kept {each.name}"] for each in fields(StoredForest))
                self.pieces[index] = [StoredForest(*kept)]


def variance_model(model: Model) -> Model:
    """The model of h, whose working response is written from the residuals of `model`."""
    blank = np.zeros((1, model.outcome.shape[1]))
    log_squares = Augmentation(draw_log_squares, blank, (1.0, 1.0), weighted="cells")
    return Model(blank, model.log_variance or (), Noise("fixed"), augmentation=log_squares)


def _variance_chain(model: Model, schedule: Schedule, seed: np.random.SeedSequence) -> Chain:
    """It sweeps within the mean's chain, and takes its random numbers from there."""
    chain = Chain(variance_model(model), schedule, seed)
    chain.general, chain.clock["every"] = True, EVERY
    chain.clock["sparse_from"] //= EVERY
    chain.clock["idle"] = schedule.burn // 4  # or it would take the mean's early misfit for noise
    return chain


def is_plain(model: Model) -> bool:
    """Whether the model is one forest with a fixed prior, on a few rows that are all observed.

    It lists what is allowed, so a field that is added to a model is not plain until it is named.
    """
    (term, *others), trees = model.terms, model.terms[0].trees
    if others or trees is None or trees.sparsity or trees.scale.learn != "no":
        return False
    return (
        _sets_only(term, "rows", "loading", "trees")
        and _sets_only(model, "outcome", "terms", "noise", "weights", "augmentation")
        and model.noise.kind != "covariance"
        and stripe_count(trees.data.rows) == 1
        and not np.isnan(model.outcome).any()
    )


def _sets_only(part: Model | Term, *names: str) -> bool:
    return all(getattr(part, f.name) is f.default for f in fields(part) if f.name not in names)


def _new_log(term: TermState, draws: int) -> Log:
    room = 4 * term.forest.nodes.size
    return Log(
        np.zeros((draws, len(term.values)), np.float32),
        np.empty(room, np.int32),
        np.empty(room, np.uint32),
        np.zeros(draws + 1, np.int64),
    )
