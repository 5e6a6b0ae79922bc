"""Between the residual of all waves and the one row per unit that a term sees.

With loading b and noise precision Ω, a unit's waves collapse to the weight bᵀΩb and the residual
bᵀΩr / bᵀΩb, so a tree costs the same however many waves there are.
"""

from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.row_loops import add_by_arm, fill, gather, spread
from pybartcausal.sampling.state import Data, NoiseState, TermState, Work


@inline
def collapse(
    term: TermState, data: Data, noise: NoiseState, work: Work, general: bool | None
) -> float:
    """Fill in the term's residual, and its weights if they vary. Return the common precision."""
    rows, treated = term.rows, data.treated[term.info[0]["wave"]]
    if general is not None and len(data.weights) > 1:
        _collapse_cells(term, data, noise, work)
        return 1.0
    if general is not None and len(data.roots):
        project(term, term.loading, data, noise, work)
        return 1.0
    projection = work.projection
    control = _projection(term.loading[0], noise.precision, projection[0]) * noise.arms[0]
    exposed = _projection(term.loading[1], noise.precision, projection[1]) * noise.arms[1]
    fill(work.wide, 0.0)
    for wave in range(len(data.residual)):
        add_by_arm(
            work.wide, data.residual[wave], treated, projection[0, wave], projection[1, wave]
        )
    gather(work.wide, rows, work.residual, work.before)
    if not term.info[0]["weighted"]:
        return exposed if treated[rows[0]] else control
    fill(work.wide, 0.0)
    add_by_arm(work.wide, data.weights[0], treated, control, exposed)
    gather(work.wide, rows, work.weights, work.weights)
    return 1.0


@step
def _collapse_cells(term: TermState, data: Data, noise: NoiseState, work: Work) -> None:
    """With a weight w for each cell and a diagonal Ω: Σ b²Ωw, and Σ bΩwr over that."""
    rows, treated = term.rows, data.treated[term.info[0]["wave"]]
    fill(work.residual, 0.0)
    fill(work.weights, 0.0)
    for wave in range(len(data.residual)):
        if term.loading[0, wave] != 0.0 or term.loading[1, wave] != 0.0:
            for index in range(len(rows)):
                loading = term.loading[treated[rows[index]], wave]
                weight = loading * noise.precision[wave, wave] * data.weights[wave, rows[index]]
                work.weights[index] += weight * loading
                work.residual[index] += weight * data.residual[wave, rows[index]]
    for index in range(len(rows)):
        work.residual[index] /= max(work.weights[index], 1e-30)
        work.before[index] = work.residual[index]


@step
def project(term: TermState, loading: NDArray, data: Data, noise: NoiseState, work: Work) -> None:
    """Collapse along `loading` times each unit's own `roots`."""
    rows, treated, own = term.rows, data.treated[term.info[0]["wave"]], work.untreated
    fill(work.residual, 0.0)
    fill(work.weights, 0.0)
    for index in range(len(rows)):
        unit, residual = rows[index], 0.0
        for wave in range(len(own)):
            own[wave] = loading[treated[unit], wave] * data.roots[wave, unit]
        weight = _projection(own, noise.precision, work.projection[0])
        for wave in range(len(own)):
            residual += work.projection[0, wave] * data.residual[wave, unit]
        work.residual[index] = work.before[index] = residual
        work.weights[index] = weight * data.weights[0, unit]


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
    roots: NDArray,
    residual: NDArray,
    wide: NDArray,
) -> None:
    """Subtract `loading` times `values`, one for each of `rows`, from the residual."""
    spread(values, rows, wide)
    for wave in range(len(residual)):
        if len(roots):
            for unit in range(len(wide)):
                residual[wave, unit] -= (
                    loading[treated[unit], wave] * roots[wave, unit] * wide[unit]
                )
        else:
            add_by_arm(residual[wave], wide, treated, -loading[0, wave], -loading[1, wave])
