"""The Gibbs loop that every model runs."""

from typing import Any

from numba.typed import List
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.callbacks import call
from pybartcausal.engine.jit import compact_kernel, inline, kernel, loop
from pybartcausal.engine.passes import add_forest
from pybartcausal.engine.stored import store
from pybartcausal.engine.sweep import has_room, sweep
from pybartcausal.sampling.partial_residual import collapse, take_off
from pybartcausal.sampling.row_loops import fill
from pybartcausal.sampling.state import (
    COVARIANCE,
    Data,
    Log,
    NoiseState,
    Predictor,
    TermState,
    Trace,
    Work,
)
from pybartcausal.sampling.updates.linear import add_linear, update_groups, update_linear
from pybartcausal.sampling.updates.loadings import update_links, update_links_by_unit
from pybartcausal.sampling.updates.missing_treatments import add_contrasts, draw_treatments
from pybartcausal.sampling.updates.noise import update_covariance, update_variance
from pybartcausal.sampling.updates.scales import tally_leaves, update_scales
from pybartcausal.sampling.updates.sparsity import share_out, tally_splits, update_pool
from pybartcausal.sampling.updates.working_response import draw_missing

REBUILD = 128
"""Sweeps between rebuilds of the residual from the trees, so that rounding cannot drift."""


@compact_kernel
def run(
    predictors: tuple[Predictor, ...], first: int, until: int, general: bool | None, rng: Generator
) -> None:
    """Sweep up to number `until`, or until a term needs more room for its masks or its log.

    The `predictors` from `first` on take turns, and the mean's is the last. `general` is None for a
    model that `is_plain`. numba then drops the branches that test it, and compiles sooner.
    """
    mean_clock, mean_noise = predictors[-1].clock[0], predictors[-1].noise
    roomy, turn = True, first
    while turn != first or (roomy and mean_clock["sweep"] < until):
        terms, data, noise, priors, work, trace, clocks, steps = predictors[turn]
        clock, scales, other = clocks[0], priors.scales, predictors[len(predictors) - 1 - turn].data
        turn = turn + 1 if turn + 1 < len(predictors) else first
        number, wait = divmod(clock["sweep"], clock["every"])
        clock["sweep"] += 1
        if not wait and clock["sweep"] > clock["idle"]:
            exact, warm = number % REBUILD == REBUILD - 1, number >= clock["warm"]
            sparse = number >= clock["sparse_from"] and number % clock["sparse_every"] == 0
            if clock["augment_every"] and number % clock["augment_every"] == 0:
                for index in range(len(steps)):
                    call(steps[index], (data, mean_noise, other, rng))
            if general is not None:
                draw_missing(data, noise, rng)
            if exact:
                _copy(data.outcome, work.rebuilt)

            for term, _ in terms:
                info, forest = term.info[0], term.forest
                if info["delayed"] and number < clock["delay"]:
                    continue
                precision = collapse(term, data, noise, work, general)
                weights = work.weights[: len(work.weights) * info["weighted"]]
                if general is not None:
                    update_linear(term, number, work.residual, weights, precision, scales, rng)
                    update_groups(term, work.residual, weights, precision, scales, rng)
                    if clock["reshare"]:
                        share_out(forest.columns, term.keys, priors.keys)
                if warm and len(forest.nodes) > 1:
                    leaves = scales[info["leaf_scale"]]
                    sweep(
                        forest, work.residual, weights, precision, leaves["variance"], general, rng
                    )
                    if leaves["learnt"]:
                        tally_leaves(forest, leaves)
                _settle(term, data, work)
                if exact:
                    fill(term.fit, 0.0)
                    add_forest(forest, term.fit)
                if general is not None:
                    if exact:
                        add_linear(term, term.fit)
                    if warm and len(data.roots):
                        update_links_by_unit(term, data, noise, scales, work, rng)
                    elif warm and len(term.directions):
                        update_links(term, data, noise, scales, work, rng)
                    if len(data.missing_treatments):
                        add_contrasts(term, data.missing_treatments, work)
                    if sparse and len(term.keys):
                        tally_splits(forest, term.keys, priors.keys, rng)
                if exact:
                    treated = data.treated[info["wave"]]
                    take_off(
                        term.fit,
                        term.rows,
                        term.loading,
                        treated,
                        data.roots,
                        work.rebuilt,
                        work.wide,
                    )
                roomy &= has_room(forest)

            if exact:
                _copy(work.rebuilt, data.residual)
            if general is not None:
                draw_treatments(data, noise.precision, work, rng)
                update_scales(scales, rng)
                for index in range(len(priors.pools) * sparse):
                    update_pool(priors.pools[index], priors.keys, rng)
                clock["reshare"] = sparse
                if noise.info[0]["kind"] == COVARIANCE:
                    update_covariance(data, noise, rng)
            update_variance(data, noise, rng)

        if clock["sweep"] > clock["burn"] and (clock["sweep"] - clock["burn"]) % clock["thin"] == 0:
            for term, log in terms:
                roomy &= _log(term, log, clock["kept"])
            _trace(data, noise, scales, trace, clock["kept"])
            clock["kept"] += 1


@kernel
def listed(first: tuple[TermState, Log]) -> Any:
    """Start a typed list. Called from Python, the list's own methods would compile every time."""
    terms = List()
    terms.append(first)
    return terms


@kernel
def append(terms: Any, term: tuple[TermState, Log]) -> None:
    terms.append(term)


@inline
def _settle(term: TermState, data: Data, work: Work) -> None:
    """Carry the change in the term's own residual over to its fit and to all waves."""
    _move(term.fit[: len(term.rows)], work.before, work.residual)
    treated = data.treated[term.info[0]["wave"]]
    take_off(work.before, term.rows, term.loading, treated, data.roots, data.residual, work.wide)


@loop
def _move(fit: NDArray, change: NDArray, after: NDArray) -> None:
    for row in range(len(fit)):
        change[row] -= after[row]
        fit[row] += change[row]


@inline
def _log(term: TermState, log: Log, draw: int) -> bool:
    """Keep a draw. Return whether another is sure to fit."""
    for index in range(len(term.values)):
        log.values[draw, index] = term.values[index]
    log.ends[draw + 1] = store(term.forest, log.column, log.payload, log.ends[draw])
    return len(log.column) - log.ends[draw + 1] >= term.forest.nodes.size


@inline
def _trace(data: Data, noise: NoiseState, scales: NDArray, trace: Trace, draw: int) -> None:
    for wave in range(len(noise.precision)):
        for other in range(len(noise.precision)):
            trace.precision[draw, wave, other] = noise.precision[wave, other]
    trace.arms[draw, 0], trace.arms[draw, 1] = noise.arms[0], noise.arms[1]
    for index in range(len(data.parameters)):
        trace.parameters[draw, index] = data.parameters[index]
    for index in range(len(scales)):
        trace.scales[draw, index] = scales[index]["variance"]
    for index in range(len(data.missing_treatments)):
        trace.treated[index] += data.treated[
            data.missing_treatments[index]["wave"], data.missing_treatments[index]["unit"]
        ]


@loop
def _copy(source: NDArray, target: NDArray) -> None:
    for row in range(source.shape[0]):
        for column in range(source.shape[1]):
            target[row, column] = source[row, column]
