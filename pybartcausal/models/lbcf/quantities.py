"""From a longitudinal model's draws to its levels, growth and effects."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.models.assembly import Piece
from pybartcausal.models.lbcf.waves import Waves
from pybartcausal.predictors.linear import LinearColumn, LinearPart, design_matrix
from pybartcausal.predictors.surface import Addend, Surface

Quantities = dict[str, tuple[Surface | None, ...]]


def quantities(
    waves: Waves,
    table: Table,
    pieces: dict[str, Piece],
    centre: float,
    spread: float,
    persist: bool,
) -> tuple[Quantities, NDArray]:
    """Each quantity at each wave, on the scale of the linear predictor.

    The likelihood is the same whether a straight-line link to a unit's earlier residuals is called
    growth or correlated noise. With `persist`, whatever of it the growth terms took up is handed
    back to the noise. The second result (draws × waves × waves) maps the sampler's errors to the
    errors that are left around these levels.
    """
    reader, draws = waves.reader, len(pieces["baseline"].loading)
    level = pieces["baseline"].at().scaled(spread) + Surface.of([None], centre)
    out: dict[str, list[Surface | None]] = {"outcome": [level], "baseline": [level]}
    out |= {name: [None] for name in ("effect", "growth", "control", "treated")}
    residuals: list[Surface] = []
    means, slopes = np.zeros(waves.y.shape), np.zeros((draws, waves.count, waves.count))
    means[0] = level.mean(table, draws) if persist else 0.0
    for wave in range(1, waves.count):
        growth = _growth(waves, pieces, wave).scaled(spread)
        piece = pieces.get(f"effect {wave}")
        effect = piece.at(1, wave).scaled(spread) if piece else Surface()
        given = effect.times(reader.dose(wave))
        if persist:
            residuals.append(_residual(waves, level, wave - 1, centre, draws))
            errors = np.nan_to_num(waves.y - means)[:wave]
            functional = _slope_functional(waves, table, pieces, wave, errors)
            for rows, block in growth.blocks(table, draws):
                slopes[:, wave, :wave] += block @ functional[rows]
                means[wave, rows] = block.mean(axis=0)
            means[wave] += means[wave - 1] - slopes[:, wave, :wave].mean(axis=0) @ errors
            means[wave] += given.mean(table, draws) if wave + 1 < waves.count else 0.0
            growth += Surface(tuple(map(Addend, residuals, -slopes[:, wave].T)))
        control = Surface.of([level, growth])
        level = control + given
        out["outcome"].append(level)
        out["baseline"].append(level if waves.history.late_entry else None)
        out["effect"].append(effect if piece else None)
        out["growth"].append(growth if waves.has_control[wave] else None)
        out["control"].append(control if waves.has_control[wave] else None)
        out["treated"].append(control + effect if waves.has_treated[wave] else None)
    mixing = np.linalg.inv(np.eye(waves.count) - np.cumsum(slopes, axis=1))
    return {name: tuple(surfaces) for name, surfaces in out.items()}, mixing


def on_the_mean_scale(
    latents: Quantities, linked: Callable[[str, int], dict[str, Surface]]
) -> Quantities:
    """The quantities under a link. `linked` gives the mean `"outcome"` of a level at a wave."""

    def at(name: str, wave: int) -> Surface | None:
        if latents[name][wave] is None:
            return None
        if name == "effect":
            return linked("treated", wave)["outcome"] - linked("control", wave)["outcome"]
        if name == "growth":
            return linked("control", wave)["outcome"] - linked("outcome", wave - 1)["outcome"]
        return linked(name, wave)["outcome"]

    return {
        name: tuple(at(name, wave) for wave in range(len(own))) for name, own in latents.items()
    }


def _growth(waves: Waves, pieces: dict[str, Piece], now: int) -> Surface:
    """What every term but this wave's effect adds between the wave before and this one."""
    reader, total = waves.reader, pieces["baseline"].step(0, now)
    for wave in range(1, now + 1):
        if (piece := pieces.get(f"growth {wave}")) and (step := piece.step(0, now)).addends:
            total += step.times(reader.following(wave)) if waves.history.late_entry else step
        if wave < now and (piece := pieces.get(f"effect {wave}")):
            total += piece.step(1, now).times(reader.dose(wave))
    return total


def _residual(waves: Waves, level: Surface, wave: int, centre: float, draws: int) -> Surface:
    """The outcome less its level, or zero where the outcome is missing."""
    outcome = LinearColumn(waves.history.name(waves.outcome, wave), None, centre, 1.0)
    expected = Surface((Addend(level), Addend(None, -centre))).times(waves.reader.seen(wave))
    return Surface.of([LinearPart((outcome,), False, np.ones((draws, 1)))]) - expected


def _slope_functional(
    waves: Waves, table: Table, pieces: dict[str, Piece], wave: int, errors: NDArray
) -> NDArray:
    """Weights (units × earlier waves) that give a quantity's slopes on the earlier `errors`.

    The slopes hold the growth term's linear covariates and the earlier treatments fixed, so growth
    keeps what reaches it through a covariate that responded to an earlier outcome.
    """
    functional, units = np.zeros(errors.shape[::-1]), waves.active[wave]
    piece = pieces.get(f"growth {wave}")
    linear = [part for part in piece.parts if isinstance(part, LinearPart)] if piece else []
    own = {waves.reader.score(wave), waves.history.name(waves.outcome, wave - 1)}
    columns = tuple(c for part in linear for c in part.columns if c.input not in own)
    if 4 * (len(columns) + wave) > units.sum():  # too few units to hold so much fixed
        columns = ()
    inputs = table.select({name: None for column in columns for name in column.inputs}).take(units)
    fixed = design_matrix(columns, inputs, True)[:, : inputs.rows].astype(np.float64)
    free = errors[:, units]
    free = free - np.linalg.lstsq(fixed @ fixed.T, fixed @ free.T, rcond=1e-10)[0].T @ fixed
    functional[units] = np.linalg.pinv(free, rcond=1e-6)
    return functional
