"""A chain that runs without end, and whose data may change between sweeps."""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.forest import Forest
from pybartcausal.engine.jit import kernel
from pybartcausal.engine.passes import reroute
from pybartcausal.engine.stored import StoredForest, store
from pybartcausal.sampling import state
from pybartcausal.sampling.model import Model
from pybartcausal.sampling.run.chain import Chain, Draws, Schedule

BATCH = 64
"""Draws, or discarded sweeps, between returns to Python, where Ctrl-C is seen."""
PRIOR_SWEEPS = 200
"""Without data, trees forget their start in a few dozen sweeps."""


@kernel
def _store(forest: Forest, column: NDArray, payload: NDArray) -> int:
    return store(forest, column, payload, 0)


class OpenChain(Chain):
    """One forest and one variance. Everything is on the sampler's standardised scale."""

    def __init__(self, model: Model, thin: int, seed: np.random.SeedSequence) -> None:
        super().__init__(model, Schedule(0, BATCH, thin), seed)
        self.thin, self.prior_df = thin, model.noise.df
        self.prior_squares = model.noise.df * model.noise.scale

    def run(self, burn: int, draws: int) -> list[Draws]:
        """Discard `burn` draws and keep `draws`, which come in batches."""
        stop = self.sweep + burn * self.thin
        self.clock["burn"] = stop
        while self.sweep < stop:
            self.advance(min(self.sweep + BATCH, stop))
        batches = []
        for done in range(0, draws, BATCH):
            self.clock["kept"], self.pieces = 0, [[]]
            self.advance(self.sweep + min(BATCH, draws - done) * self.thin)
            batches.append(Draws.pool([self.draws()]))  # a copy, as the logs are used again
        return batches

    @property
    def fit(self) -> NDArray:
        """The forest's value at each row."""
        return self.terms[0].fit[: len(self.data.given_weights)]

    def current(self) -> StoredForest:
        """The trees as they stand."""
        forest = self.terms[0].forest
        column, payload = (np.empty(forest.nodes.size, kind) for kind in (np.int32, np.uint32))
        end = _store(forest, column, payload)
        return StoredForest(column[:end], payload[:end], np.array([0, end]))

    def set_outcome(self, values: NDArray) -> None:
        self.data.outcome[0] = values
        self.data.residual[0] = self.data.outcome[0] - self.fit

    def set_events(self, y: NDArray, offset: NDArray) -> None:
        """A probit's response and offset. The latents stay, except where their sign is wrong."""
        from scipy.special import log_ndtr, ndtri_exp

        data, side = self.data, 2 * y - 1
        latents = data.outcome[0] + data.offset[0]
        wrong = np.flatnonzero(latents * side <= 0)
        mean = (self.fit + offset)[wrong]
        tail = log_ndtr(side[wrong] * mean) - self.rng.standard_exponential(len(wrong))
        latents[wrong] = mean - side[wrong] * ndtri_exp(tail)
        data.observed[0], data.offset[0] = y, offset
        self.set_outcome(latents - offset)

    def set_weights(self, weights: NDArray) -> None:
        self.data.weights[:] = weights
        self.terms[0].info["weighted"] = True
        self._set_noise_prior()

    def rescale(self, factor: float) -> None:
        """Keep the noise as it is in the response's units, after its standardised size changed."""
        self.noise.precision[:] /= factor**2
        self.prior_squares *= factor**2
        self._set_noise_prior()

    def _set_noise_prior(self) -> None:
        """The variance's update counts every row, so rows of weight 0 come off the prior's df."""
        df = (self.prior_df - np.count_nonzero(self.data.weights == 0)) or 1e-9
        self.noise.info["df"], self.noise.info["scale"] = df, self.prior_squares / df

    def route(self, codes: NDArray) -> bool:
        """Send the rows down the trees by new codes. Return whether every leaf has some."""
        forest = self.terms[0].forest
        if len(codes):
            forest.codes[:] = codes[forest.columns["origin"]]
        return bool(reroute(forest))

    def refit(self, codes: NDArray, factor: NDArray) -> None:
        """Work out the forest's values and the residual afresh."""
        self.terms[0].fit[:] = self.current().predict(codes, factor)[0]
        self.terms[0].fit[len(self.fit) :] = 0.0
        self.set_outcome(self.data.outcome[0])

    def forget_data(self) -> None:
        """Draw trees and leaves from their prior, by sweeps in which the data have no weight."""
        steps, noise, priors = self.steps, self.noise, self.priors
        self.steps = steps[:0]
        self.noise = noise._replace(info=noise.info.copy(), precision=np.full((1, 1), 1e-30))
        self.noise.info["kind"] = state.FIXED
        self.priors = priors._replace(scales=priors.scales.copy())
        self.priors.scales["learnt"] = False
        try:
            self.run(PRIOR_SWEEPS, 0)
        finally:
            self.steps, self.noise, self.priors = steps, noise, priors

    def draw_leaves_from_prior(self) -> None:
        """Call `refit` next."""
        nodes = self.terms[0].forest.nodes
        sd = np.sqrt(self.priors.scales["variance"][0])
        nodes["value"] = sd * self.rng.standard_normal(nodes.shape)
