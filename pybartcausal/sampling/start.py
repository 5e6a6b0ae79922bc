"""A model's starting state."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.binning import Binned
from pybartcausal.engine.forest import plant
from pybartcausal.engine.rules import COLUMN
from pybartcausal.engine.simd import aligned, padded
from pybartcausal.engine.trees import MAX_LEAVES
from pybartcausal.sampling import state
from pybartcausal.sampling.model import Model, Scale, Sparsity, Term, Trees
from pybartcausal.sampling.state import Data, NoiseState, Priors, TermState, Work

_KINDS = {
    "fixed": state.FIXED,
    "shared": state.SHARED,
    "by arm": state.BY_ARM,
    "covariance": state.COVARIANCE,
}
_NO_TREES = Trees(
    Binned(np.zeros((1, 0), np.uint8), np.zeros(1, COLUMN), 0), 0, np.zeros(MAX_LEAVES), Scale(1.0)
)


def record(dtype: np.dtype, **fields: Any) -> NDArray:
    """An array of one record."""
    out = np.zeros(1, dtype)
    for name, value in fields.items():
        out[name] = value
    return out


def scales_of(model: Model) -> dict[Scale, int]:
    """Number the model's distinct priors."""
    numbers: dict[Scale, int] = {}
    for term in model.terms:
        leaves = [term.trees.scale] if term.trees else []
        for scale in [*leaves, *_value_scales(term)]:
            numbers.setdefault(scale, len(numbers))
    return numbers


def _value_scales(term: Term) -> list[Scale]:
    scales = [*term.scales, *(link.scale for link in term.links)]
    if term.groups is not None and term.group_scale is not None:
        scales += [term.group_scale] * (term.groups.max() + 1)
    return scales


def start_data(model: Model, rng: np.random.Generator) -> Data:
    waves, units = model.outcome.shape
    observed, augmentation = model.outcome.astype(np.float32, order="C"), model.augmentation
    if model.roots is not None:
        observed *= model.roots
    outcome, gaps = np.nan_to_num(observed), np.zeros(np.isnan(observed).sum(), state.CELL)
    gaps["wave"], gaps["unit"] = np.nonzero(np.isnan(observed))
    doubtful = np.zeros(observed.shape, bool)
    if augmentation and augmentation.doubtful is not None:
        doubtful[:] = augmentation.doubtful
    offset = augmentation.offset if augmentation else np.zeros((0, 0))

    treatment = np.zeros((waves, units)) if model.treatment is None else model.treatment
    treated = (treatment == 1).astype(np.uint8, order="C")
    missing_treatments = np.zeros(np.isnan(treatment).sum(), state.MISSING_TREATMENT)
    if model.propensity is not None:
        cells = missing_treatments["wave"], missing_treatments["unit"] = np.nonzero(
            np.isnan(treatment)
        )
        chance = np.clip(model.propensity[cells], 1e-12, 1 - 1e-12)
        missing_treatments["odds"] = chance / (1 - chance)
        treated[cells] = rng.random(len(chance)) < chance
    weights = np.ones(units) if model.weights is None else model.weights
    by_cell = augmentation is not None and augmentation.weighted == "cells"
    residual = aligned((waves, units), np.float32)
    residual[:] = outcome
    return Data(
        observed=observed,
        offset=offset.astype(np.float32, order="C"),
        doubtful=doubtful,
        parameters=np.array(augmentation.parameters if augmentation else (), np.float64),
        outcome=outcome,
        residual=residual,
        given_weights=weights.astype(np.float32),
        variance_weights=np.ones(units, np.float32),
        weights=np.tile(weights.astype(np.float32), (waves if by_cell else 1, 1)),
        roots=(np.zeros((0, 0)) if model.roots is None else model.roots).astype(np.float32, "C"),
        missing_outcomes=gaps,
        treated=treated,
        missing_treatments=missing_treatments,
    )


def start_noise(model: Model) -> NoiseState:
    noise, waves = model.noise, len(model.outcome)
    info = record(state.NOISE, kind=_KINDS[noise.kind], df=noise.df, scale=noise.scale)
    precision, arms = np.eye(waves) / noise.start, np.ones(2)
    if noise.kind == "by arm":
        precision, arms = np.eye(1), arms / noise.start
    return NoiseState(info, precision, arms, *np.zeros((2, waves, waves)))


def start_work(data: Data) -> Work:
    waves, units = data.outcome.shape
    wide = aligned((units,), np.float32)
    residual, before, weights = aligned((3, padded(units)), np.float32)
    projection, cross, squares, change = np.zeros((4, 2, waves))
    return Work(
        wide=wide,
        residual=residual,
        before=before,
        weights=weights,
        projection=projection,
        cross=cross,
        squares=squares,
        change=change,
        untreated=np.zeros(waves),
        rebuilt=data.outcome.copy(),
        contrasts=np.zeros((len(data.missing_treatments), waves)),
    )


def start_priors(model: Model) -> tuple[Priors, list[NDArray]]:
    """The learnt priors, and for each term the keys of its forest's columns."""
    numbers = scales_of(model)
    scales = np.zeros(len(numbers), state.SCALE)
    for entry, scale in zip(scales, numbers, strict=True):
        entry["variance"], entry["learnt"] = scale.sd**2, scale.learn != "no"
        entry["shape"], entry["rate"] = scale.shape, scale.rate
        entry["cauchy"] = scale.sd if scale.learn == "half-cauchy" else 0.0
        entry["mean_sd"], entry["spike"], entry["inclusion"] = scale.mean_sd, scale.spike, 0.5

    members: dict[Sparsity, dict[int, Trees]] = {}
    for index, term in enumerate(model.terms):
        if term.trees and term.trees.sparsity:
            members.setdefault(term.trees.sparsity, {})[index] = term.trees
    keys = [np.zeros(0, np.int64) for _ in model.terms]
    tables, pools, start = [np.zeros(0, state.KEY)], np.zeros(len(members), state.POOL), 0
    for number, (sparsity, forests) in enumerate(members.items()):
        table, positions = _pool(list(forests.values()))
        for index, position in zip(forests, positions, strict=True):
            keys[index] = start + position
        pools[number] = (start, start + len(table), sparsity.a, sparsity.b, len(table))
        tables.append(table)
        start += len(table)
    return Priors(scales, np.concatenate(tables), pools), keys


def _pool(forests: Sequence[Trees]) -> tuple[NDArray, list[NDArray]]:
    labels = [each.data.columns["origin"] if each.keys is None else each.keys for each in forests]
    distinct = np.unique(np.concatenate(labels))
    positions = [np.searchsorted(distinct, own) for own in labels]
    table = np.zeros(len(distinct), state.KEY)
    for forest, position in zip(forests, positions, strict=True):
        shares = forest.data.columns["share"]
        table["base"][position] = shares / shares.max()
    table["base"] /= table["base"].sum()
    table["weight"] = table["base"] * len(table)
    return table, positions


def start_term(model: Model, term: Term, numbers: dict[Scale, int], keys: NDArray) -> TermState:
    trees, rows = term.trees or _NO_TREES, len(term.rows)
    forest = plant(
        trees.data, trees.count, trees.splits, trees.min_leaf, trees.moves, bool(trees.sparsity)
    )
    design = np.zeros((0, 0), np.float32) if term.design is None else term.design
    directions = np.zeros((len(term.links), *term.loading.shape))
    priors = np.array([numbers[scale] for scale in _value_scales(term)], np.int64)
    values, masses, sums = np.zeros((3, len(priors)))
    first_link, first_group = len(design), len(design) + len(directions)
    masses[: len(design)] = np.einsum("ij,ij->i", design, design, dtype=np.float64)
    loading = np.array(term.loading, np.float64, order="C")
    for index, link in enumerate(term.links):
        directions[index], values[first_link + index] = link.direction, link.start
        loading += link.start * link.direction
    groups = np.zeros(0) if term.groups is None else term.groups + first_group

    arms = np.zeros(1) if model.treatment is None else model.treatment[term.wave, term.rows]
    alike = (loading[0] == loading[1]).all() and (directions[:, 0] == directions[:, 1]).all()
    even = (arms == arms[0]).all() or (alike and model.noise.kind != "by arm")
    reweighted = model.augmentation is not None and model.augmentation.weighted != "no"
    reweighted |= model.log_variance is not None
    info = record(
        state.TERM,
        wave=term.wave,
        delayed=term.delayed,
        weighted=model.weights is not None or reweighted or not even,
        first_link=first_link,
        first_group=first_group,
        stride=1 + len(design) // max(trees.count, 32),
        leaf_scale=numbers.get(trees.scale, 0),
    )
    return TermState(
        info=info,
        forest=forest,
        rows=term.rows.astype(np.uint32),
        fit=aligned((padded(rows),), np.float32),
        loading=loading,
        design=design,
        groups=groups.astype(np.uint32),
        directions=directions,
        values=values,
        priors=priors,
        masses=masses,
        sums=sums,
        keys=keys,
    )
