"""The learnt coefficients in a term's loading."""

from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.partial_residual import project, take_off
from pybartcausal.sampling.row_loops import bilinear, dot_by_arm, spread, weight_row
from pybartcausal.sampling.state import Data, NoiseState, TermState, Work
from pybartcausal.sampling.updates.scales import draw_coefficient


@inline
def update_links(
    term: TermState, data: Data, noise: NoiseState, scales: NDArray, work: Work, rng: Generator
) -> None:
    """Draw the coefficients in a term's loading, all from one set of sums over the units."""
    treated, waves = data.treated[term.info[0]["wave"]], len(data.residual)
    cross, squares, change = work.cross, work.squares, work.change
    spread(term.fit, term.rows, work.wide)
    own = 0.0, 0.0
    for wave in range(waves):
        if wave < len(data.weights):
            own = dot_by_arm(work.wide, work.wide, data.weights[wave], treated)
        squares[0, wave], squares[1, wave] = own
        sums = dot_by_arm(
            work.wide, data.residual[wave], data.weights[weight_row(data, wave)], treated
        )
        cross[0, wave], cross[1, wave] = sums
        change[0, wave] = change[1, wave] = 0.0
    for link in range(len(term.directions)):
        direction, at = term.directions[link], term.info[0]["first_link"] + link
        precision = score = 0.0
        for arm in range(2):
            if len(data.weights) == 1:
                length = bilinear(direction[arm], noise.precision, direction[arm])
                precision += noise.arms[arm] * squares[arm, 0] * length
            else:
                for wave in range(waves):
                    length = direction[arm, wave] ** 2 * noise.precision[wave, wave]
                    precision += squares[arm, wave] * length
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
                cross[arm, wave] -= moved * squares[arm, wave]
    take_off(term.fit, term.rows, change, treated, data.roots, data.residual, work.wide)


@step
def update_links_by_unit(
    term: TermState, data: Data, noise: NoiseState, scales: NDArray, work: Work, rng: Generator
) -> None:
    """The same where `roots` give each unit a loading of its own, so that no sums are shared."""
    treated, change = data.treated[term.info[0]["wave"]], work.change
    for link in range(len(term.directions)):
        direction, at = term.directions[link], term.info[0]["first_link"] + link
        project(term, direction, data, noise, work)
        precision = score = 0.0
        for index in range(len(term.rows)):
            weighted = work.weights[index] * term.fit[index]
            precision += weighted * term.fit[index]
            score += weighted * (work.residual[index] + term.values[at] * term.fit[index])
        moved = draw_coefficient(scales[term.priors[at]], precision, score, rng) - term.values[at]
        term.values[at] += moved
        for arm in range(2):
            for wave in range(len(data.residual)):
                change[arm, wave] = moved * direction[arm, wave]
                term.loading[arm, wave] += change[arm, wave]
        take_off(term.fit, term.rows, change, treated, data.roots, data.residual, work.wide)
