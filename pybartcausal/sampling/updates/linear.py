"""A term's linear coefficients and group intercepts, drawn one at a time."""

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, loop
from pybartcausal.sampling.state import TermState
from pybartcausal.sampling.updates.scales import draw_coefficient, tally

_BLOCK = 4096  # float32 sums this long keep their accuracy


@inline
def update_linear(
    term: TermState,
    sweep: int,
    residual: NDArray,
    weights: NDArray,
    precision: float,
    scales: NDArray,
    rng: Generator,
) -> None:
    """A coefficient that may be zero is visited once in `stride` sweeps, so that many columns do
    not take longer than the trees."""
    for index in range(len(term.design)):
        column, before = term.design[index], term.values[index]
        scale = scales[term.priors[index]]
        if scale["spike"] and (index + sweep) % term.info[0]["stride"]:
            tally(scale, before)
            continue
        squares, cross = term.masses[index], 0.0
        if len(weights):
            squares, cross = _weighted_sums(column, residual, weights)
        else:
            cross = _dot(column, residual)
        score = precision * (cross + squares * before)
        value = draw_coefficient(scale, precision * squares, score, rng)
        term.values[index] = value
        _add(residual, column, before - value)


@inline
def update_groups(
    term: TermState,
    residual: NDArray,
    weights: NDArray,
    precision: float,
    scales: NDArray,
    rng: Generator,
) -> None:
    """`term.groups` holds each row's position in `term.values`."""
    first, masses, sums = term.info[0]["first_group"], term.masses, term.sums
    for index in range(first, len(term.values)):
        masses[index] = sums[index] = 0.0
    for row in range(len(term.groups)):
        weight = precision * (weights[row] if len(weights) else 1.0)
        masses[term.groups[row]] += weight
        sums[term.groups[row]] += weight * residual[row]
    for index in range(first, len(term.values)):
        before = term.values[index]
        score = sums[index] + masses[index] * before
        term.values[index] = draw_coefficient(scales[term.priors[index]], masses[index], score, rng)
        sums[index] = before - term.values[index]
    for row in range(len(term.groups)):
        residual[row] += sums[term.groups[row]]


@inline
def add_linear(term: TermState, out: NDArray) -> None:
    """Add the linear part and the group intercepts at each of the term's rows to `out`."""
    for index in range(len(term.design)):
        _add(out, term.design[index], term.values[index])
    for row in range(len(term.groups)):
        out[row] += term.values[term.groups[row]]


@loop
def _add(out: NDArray, column: NDArray, times: float) -> None:
    if times != 0.0:
        for row in range(len(column)):
            out[row] += np.float32(times) * column[row]


@loop
def _dot(column: NDArray, residual: NDArray) -> float:
    total = 0.0
    for start in range(0, len(column), _BLOCK):
        part = np.float32(0.0)
        for row in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(column)))):
            part += column[row] * residual[row]
        total += np.float64(part)
    return total


@loop
def _weighted_sums(column: NDArray, residual: NDArray, weights: NDArray) -> tuple[float, float]:
    squares = cross = 0.0
    for start in range(0, len(column), _BLOCK):
        own = other = np.float32(0.0)
        for row in range(np.uint64(start), np.uint64(min(start + _BLOCK, len(column)))):
            own += weights[row] * column[row] * column[row]
            other += weights[row] * column[row] * residual[row]
        squares, cross = squares + np.float64(own), cross + np.float64(other)
    return squares, cross
