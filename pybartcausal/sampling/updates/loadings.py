"""Between the residual of all waves and the one row per unit that a term sees.

With loading b and noise precision Ω, a unit's waves collapse to the weight bᵀΩb and the residual
bᵀΩr / bᵀΩb, so a tree costs the same however many waves there are.
"""

import math

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, loop, step
from pybartcausal.sampling.state import Data, NoiseState, TermState, Work
from pybartcausal.sampling.updates.scales import draw_coefficient


@step
def bilinear(left: NDArray, matrix: NDArray, right: NDArray) -> float:
    total = 0.0
    for row in range(len(left)):
        if left[row] != 0.0:
            for column in range(len(right)):
                total += left[row] * matrix[row, column] * right[column]
    return total


@inline
def collapse(term: TermState, data: Data, noise: NoiseState, work: Work) -> float:
    """Fill in the term's residual, and its weights if they vary. Return the common precision."""
    rows, treated = term.rows, data.treated[term.info[0]["wave"]]
    projection = work.small[0]
    control = _projection(term.loading[0], noise.precision, projection[0]) * noise.arms[0]
    exposed = _projection(term.loading[1], noise.precision, projection[1]) * noise.arms[1]
    fill(work.wide, 0.0)
    for wave in range(len(data.residual)):
        add_by_arm(
            work.wide, data.residual[wave], treated, projection[0, wave], projection[1, wave]
        )
    _gather(work.wide, rows, work.residual, work.before)
    if not term.info[0]["weighted"]:
        return exposed if treated[rows[0]] else control
    fill(work.wide, 0.0)
    add_by_arm(work.wide, data.weights, treated, control, exposed)
    _gather(work.wide, rows, work.weights, work.weights)
    return 1.0


@step
def _projection(loading: NDArray, precision: NDArray, out: NDArray) -> float:
    """Set `out` to Ωb / bᵀΩb, and return bᵀΩb."""
    weight = 0.0
    for wave in range(len(loading)):
        out[wave] = 0.0
        for other in range(len(loading)):
            out[wave] += precision[wave, other] * loading[other]
        weight += out[wave] * loading[wave]
    for wave in range(len(loading)):
        out[wave] = out[wave] / weight if weight > 0.0 else 0.0
    return weight


@step
def take_off(
    values: NDArray,
    rows: NDArray,
    loading: NDArray,
    treated: NDArray,
    residual: NDArray,
    wide: NDArray,
) -> None:
    """Subtract `loading` times `values`, one for each of `rows`, from the residual."""
    spread(values, rows, wide)
    for wave in range(len(residual)):
        add_by_arm(residual[wave], wide, treated, -loading[0, wave], -loading[1, wave])


@inline
def update_links(
    term: TermState, data: Data, noise: NoiseState, scales: NDArray, work: Work, rng: Generator
) -> None:
    """Draw the coefficients in a term's loading, all from one set of sums over the units."""
    treated, waves = data.treated[term.info[0]["wave"]], len(data.residual)
    cross, change = work.small[0], work.small[1]
    spread(term.fit, term.rows, work.wide)
    squares = dot_by_arm(work.wide, work.wide, data.weights, treated)
    for wave in range(waves):
        sums = dot_by_arm(work.wide, data.residual[wave], data.weights, treated)
        cross[0, wave], cross[1, wave] = sums
        change[0, wave] = change[1, wave] = 0.0
    for link in range(len(term.directions)):
        direction, at = term.directions[link], len(term.design) + link
        precision = score = 0.0
        for arm in range(2):
            length = bilinear(direction[arm], noise.precision, direction[arm])
            precision += noise.arms[arm] * squares[arm] * length
            score += noise.arms[arm] * bilinear(direction[arm], noise.precision, cross[arm])
        before = term.values[at]
        value = draw_coefficient(
            scales[term.priors[at]], precision, score + precision * before, rng
        )
        term.values[at] = value
        for arm in range(2):
            for wave in range(waves):
                moved = (value - before) * direction[arm, wave]
                change[arm, wave] += moved
                term.loading[arm, wave] += moved
                cross[arm, wave] -= moved * squares[arm]
    take_off(term.fit, term.rows, change, treated, data.residual, work.wide)


@inline
def add_contrasts(term: TermState, missing_treatments: NDArray, work: Work) -> None:
    """Add what treatment does through this term, at every wave, for units where it is missing."""
    spread(term.fit, term.rows, work.wide)
    for index in range(len(missing_treatments)):
        if missing_treatments[index]["wave"] == term.info[0]["wave"]:
            for wave in range(work.contrasts.shape[1]):
                gap = term.loading[1, wave] - term.loading[0, wave]
                work.contrasts[index, wave] += gap * work.wide[missing_treatments[index]["unit"]]


@step
def draw_treatments(data: Data, precision: NDArray, work: Work, rng: Generator) -> None:
    """Draw each missing treatment given the outcomes of all waves, and clear the contrasts."""
    untreated = work.small[0, 0]
    for index in range(len(data.missing_treatments)):
        cell, contrast = data.missing_treatments[index], work.contrasts[index]
        unit = cell["unit"]
        before = data.treated[cell["wave"], unit]
        for wave in range(len(contrast)):
            untreated[wave] = data.residual[wave, unit] + before * contrast[wave]
        gain = bilinear(contrast, precision, untreated) - 0.5 * bilinear(
            contrast, precision, contrast
        )
        after = rng.random() * (1.0 + math.exp(-data.weights[unit] * gain) / cell["odds"]) < 1.0
        data.treated[cell["wave"], unit] = after
        for wave in range(len(contrast)):
            data.residual[wave, unit] = untreated[wave] - after * contrast[wave]
            contrast[wave] = 0.0


@loop
def fill(values: NDArray, value: float) -> None:
    for index in range(len(values)):
        values[index] = value


@loop
def _gather(wide: NDArray, rows: NDArray, out: NDArray, copy: NDArray) -> None:
    if len(rows) == len(wide):
        for index in range(len(rows)):
            out[index] = wide[index]
    else:
        for index in range(len(rows)):
            out[index] = wide[rows[index]]
    for index in range(len(rows)):
        copy[index] = out[index]


@loop
def spread(values: NDArray, rows: NDArray, wide: NDArray) -> None:
    if len(rows) == len(wide):
        for index in range(len(rows)):
            wide[index] = values[index]
    else:
        fill(wide, 0.0)
        for index in range(len(rows)):
            wide[rows[index]] = values[index]


@loop
def add_by_arm(
    out: NDArray, values: NDArray, treated: NDArray, if_not: float, if_so: float
) -> None:
    if if_not != 0.0 or if_so != 0.0:
        factors = np.float32(if_not), np.float32(if_so)
        for index in range(len(out)):
            out[index] += (factors[1] if treated[index] else factors[0]) * values[index]


@loop
def dot_by_arm(a: NDArray, b: NDArray, weights: NDArray, treated: NDArray) -> tuple[float, float]:
    """Σ weights · a · b over the controls and over the treated."""
    control = exposed = 0.0
    for index in range(len(a)):
        product = weights[index] * a[index] * b[index]
        own = product * np.float32(treated[index])  # a conditional here is not vectorised
        control += np.float64(product - own)
        exposed += np.float64(own)
    return control, exposed
