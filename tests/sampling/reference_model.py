"""Simulation from any `Model`'s prior and likelihood, written from its documentation."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import stats

from pybartcausal.engine.stored import StoredForest
from pybartcausal.sampling.run.chain import variance_model
from pybartcausal.sampling.start import scales_of
from tests.sampling.reference_families import draw_family_parameters, draw_outcome
from tests.sampling.reference_trees import Input, Prior


@dataclass
class Parameters:
    """Draws of a model, in the same form from the prior and from a chain. Lists are by term."""

    forests: list[np.ndarray]
    leaves: list[np.ndarray]
    values: list[np.ndarray]
    variances: np.ndarray
    precision: np.ndarray
    arms: np.ndarray
    family: np.ndarray
    log_variance: "Parameters | None"

    @classmethod
    def of_chain(cls, model, draws):
        forests, leaves = [], []
        for term, pieces in zip(model.terms, draws.forests, strict=True):
            stored = StoredForest.join(pieces)
            forests.append(np.zeros((len(draws.arms), len(term.rows))))
            leaves.append(np.diff(np.append(0, np.cumsum(stored.column < 0))[stored.starts]))
            if term.trees:
                data, origin = term.trees.data, term.trees.data.columns["origin"]
                codes = np.zeros((origin.max() + 1, data.codes.shape[1]), np.uint8)
                factor = np.zeros(len(codes), bool)
                codes[origin], factor[origin] = data.codes, data.columns["factor"]
                forests[-1] += stored.predict(codes, factor)[:, : data.rows]
        inner = draws.log_variance and cls.of_chain(variance_model(model), draws.log_variance)
        noise = draws.precision, draws.arms, draws.parameters, inner
        return cls(forests, leaves, draws.values, draws.scales, *noise)

    def term(self, model, number):
        """A term's function (draws × its rows) and its loading (draws × arms × waves)."""
        term = model.terms[number]
        ends = np.cumsum([len(term.scales), len(term.links)])
        slopes, links, intercepts = np.split(self.values[number], ends, axis=1)
        function = self.forests[number]
        if term.scales:
            function = function + slopes @ term.design[:, : len(term.rows)]
        if term.groups is not None:
            function = function + intercepts[:, term.groups]
        directions = np.reshape([link.direction for link in term.links], (-1, *term.loading.shape))
        return function, term.loading + np.tensordot(links, directions, 1)

    def h(self, model):
        """The log variance (draws × units)."""
        nobody = np.zeros(model.outcome.shape)
        return (
            self.log_variance.mean(variance_model(model), nobody)[:, 0]
            if self.log_variance
            else 0 * nobody[:1]
        )

    def mean(self, model, treated):
        """The sum of the terms (draws × waves × units) under a treatment without gaps."""
        total = np.zeros((len(self.arms), *model.outcome.shape))
        for number, term in enumerate(model.terms):
            function, loading = self.term(model, number)
            own = loading[:, treated[term.wave, term.rows].astype(int)]
            total[:, :, term.rows] += own.transpose(0, 2, 1) * function[:, None]
        return total


def draw_forests(forests, sparsity, rng):
    """The leaves of each tree of each forest, from the joint prior given that all are valid."""
    inputs = [Input.all_of(trees.data) for trees in forests]
    while True:
        drawn, shares = [], _draw_shares(forests, sparsity, rng)
        for trees, own, share in zip(forests, inputs, shares, strict=True):
            prior = Prior(own, share, trees.splits, trees.min_leaf, learnt=bool(sparsity))
            drawn.append([])
            while len(drawn[-1]) < trees.count:
                if leaves := prior.draw_leaves(rng):
                    drawn[-1].append(leaves)
                elif sparsity:  # the shares are conditioned on valid trees too: start again
                    break
            if len(drawn[-1]) < trees.count:
                break
        else:
            return drawn


def _draw_shares(forests, sparsity, rng):
    shares = [trees.data.columns["share"] for trees in forests]
    if not sparsity:
        return shares
    keys = [each.data.columns["origin"] if each.keys is None else each.keys for each in forests]
    base = {}
    for own, share in zip(keys, shares, strict=True):
        base.update(zip(own, share / share.max(), strict=True))
    odds = 0.0
    while odds * len(base) < 0.5:  # the least concentration
        odds = rng.gamma(sparsity.a) / rng.gamma(sparsity.b)
    shapes = odds * len(base) * np.array(list(base.values())) / sum(base.values())
    # Gamma variables as logarithms, since small shapes underflow.
    logs = np.log(rng.gamma(shapes + 1)) - rng.exponential(size=len(base)) / shapes
    weight = dict(zip(base, logs, strict=True))
    logs = [np.array([weight[key] for key in own]) for own in keys]
    return [np.exp(own - own.max()) for own in logs]


class _Normal:
    """One draw of a `Scale`'s own parameters."""

    def __init__(self, scale, rng):
        self.rng, self.sd = rng, scale.sd
        if scale.learn == "half-cauchy":
            self.sd *= abs(rng.standard_cauchy())
        elif scale.learn == "inverse-gamma":
            self.sd = np.sqrt(scale.rate / rng.gamma(scale.shape))
        self.mean = rng.normal(0, scale.mean_sd)
        self.zeros = rng.random() if scale.spike else 0.0

    def draw(self):
        return self.rng.normal(self.mean, self.sd) * (self.rng.random() >= self.zeros)


def _draw_noise(noise, waves, rng):
    """The precision across waves, and each arm's factor on it."""
    precisions = rng.chisquare(noise.df, 2) / (noise.df * noise.scale)
    if noise.kind == "by arm":
        return np.eye(1), precisions
    if noise.kind == "covariance":  # Huang and Wand (2013), equation 1
        rates = rng.gamma(0.5, noise.scale, waves)
        law = noise.df + waves - 1, np.diag(1 / (2 * noise.df * rates))
        return stats.wishart.rvs(*law, random_state=rng).reshape(waves, waves), np.ones(2)
    shared = {"shared": precisions[0], "fixed": 1 / noise.start}[noise.kind]
    return shared * np.eye(waves), np.ones(2)


def draw_parameters(model, rng):
    normals = {scale: _Normal(scale, rng) for scale in scales_of(model)}
    pools = {}
    for number, term in enumerate(model.terms):
        if term.trees:
            pools.setdefault(term.trees.sparsity, {})[number] = term.trees
    forests = [np.zeros((1, len(term.rows))) for term in model.terms]
    leaves, values = [np.zeros(1) for _ in model.terms], []
    for sparsity, members in pools.items():
        drawn = draw_forests(list(members.values()), sparsity, rng)
        for (number, trees), forest in zip(members.items(), drawn, strict=True):
            for rows, _ in (leaf for tree in forest for leaf in tree):
                forests[number][0, rows] += normals[trees.scale].draw()
                leaves[number] += 1
    for term in model.terms:
        groups = [] if term.groups is None else [term.group_scale] * (term.groups.max() + 1)
        scales = [*term.scales, *(link.scale for link in term.links), *groups]
        values.append(np.array([[normals[scale].draw() for scale in scales]]))
    variances = np.array([[normal.sd**2 for normal in normals.values()]])
    precision, arms = _draw_noise(model.noise, len(model.outcome), rng)
    family = draw_family_parameters(model, rng)
    inner = draw_parameters(variance_model(model), rng) if model.log_variance else None
    noise = precision[None], arms[None], family[None], inner
    return Parameters(forests, leaves, values, variances, *noise)


def with_new_outcome(model, truth, rng):
    """The model with an outcome drawn given `truth`, and missing where the old one was."""
    waves, units = model.outcome.shape
    treated = np.zeros((waves, units)) if model.treatment is None else model.treatment
    if np.isnan(treated).any():
        treated = np.where(np.isnan(treated), rng.random(treated.shape) < model.propensity, treated)
    weights = truth.arms[0, treated[0].astype(int)]
    weights = weights if model.weights is None else weights * model.weights
    root = np.linalg.cholesky(np.linalg.inv(truth.precision[0]))
    sds = np.exp(truth.h(model)[0] / 2) / np.sqrt(weights)
    errors = root @ rng.normal(size=(waves, units)) * sds
    errors = errors if model.roots is None else errors / model.roots
    y = draw_outcome(model, truth.mean(model, treated)[0], errors, truth.family[0], rng)
    return replace(model, outcome=np.where(np.isnan(model.outcome), np.nan, y))
