"""Groups' intercepts and effects, as terms of the sampler."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Column, Table
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import WIDE, Assembly, Piece, Sampled, TermBuilder
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearPart
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.model import LoadingCoefficient, Scale

EFFECT_SD = 0.5
"""The prior median of the sd of the groups' effects, in sds of the outcome."""
_SHARE = "(share treated)"


@dataclass(frozen=True, eq=False)
class Level:
    """One level of groups, as a model takes it."""

    input: str
    suffix: str = ""
    """What tells its parameters from those of other levels."""
    has_effects: bool = False
    shares: NDArray | None = None
    """Each group's share treated, if the intercepts may go with it."""


class GroupTerms:
    """For each level, u_g + β · share_g + (z − z̄) · v_g, with normal u and v.

    The slope β (Mundlak's) is not shrunk, so the effect comes from comparisons within groups.
    """

    def __init__(
        self,
        assembly: Assembly,
        outcome: Outcome,
        levels: Sequence[Level],
        contrast: NDArray | None = None,
        scale: float = 0.5,
        host: TermBuilder | None = None,
    ) -> None:
        """Effects need the loading `contrast`. The first intercepts may join a `host` term.

        `scale` is the prior median of the intercepts' sd, in sds of the outcome.
        """
        self.assembly, self.outcome, self.levels = assembly, outcome, levels
        self.contrast = 0.0 if contrast is None else contrast
        self.intercepts: dict[Level, Scale] = {}
        self.effects: dict[Level, Scale] = {}
        sd = outcome.family.typical_sd(outcome) if levels else 1.0
        for number, level in enumerate(levels):
            hosted = number == 0 and level.shares is None
            term = host if host and hosted else assembly.term(f"groups{level.suffix}")
            self.intercepts[level] = Scale(scale * sd, "half-cauchy")
            term.groups(level.input, self.intercepts[level], 2 * number)
            if level.shares is not None:
                shares = level.shares[assembly.table[level.input].astype(np.intp)]
                assembly.table = assembly.table.with_values(_SHARE + level.suffix, shares)
                term.linear([_SHARE + level.suffix], Scale(WIDE))
            if level.has_effects and contrast is not None:
                # A normal factor times the root of an inverse gamma is a half-Cauchy sd. Drawing
                # each in turn lets the chain come near zero and leave it again (Gelman 2006).
                factor = LoadingCoefficient(contrast, Scale(EFFECT_SD * sd), EFFECT_SD * sd)
                self.effects[level] = Scale(1.0, "inverse-gamma", shape=0.5, rate=0.5)
                name = f"group effects{level.suffix}"
                term = assembly.term(name, loading=0 * contrast, links=(factor,))
                term.groups(level.input, self.effects[level], 2 * number + 1)

    def finish(self, sampled: Sampled) -> dict[str, NDArray]:
        """Put the groups' pieces in their final form, and return the draws of their sds."""
        pieces, sds = sampled.pieces, {}
        for level in self.levels:
            sd = sampled.sds[self.intercepts[level]]
            if piece := pieces.get(name := f"groups{level.suffix}"):
                part = _with_shares(piece, level)
                pieces[name], sd = replace(piece, parts=(part,)), part.sd
            sds[f"group sd{level.suffix}"] = sd
            if piece := pieces.get(name := f"group effects{level.suffix}"):
                # The factor moves into the part, which keeps a new group's draws at mean zero.
                part, factor = _groups_of(piece), piece.loading[:, 1] - piece.loading[:, 0]
                effects = (part.intercepts * factor).astype(part.intercepts.dtype)
                part = replace(part, intercepts=effects, sd=part.sd * np.abs(factor[:, 0]))
                pieces[name] = Piece((part,), np.zeros_like(piece.loading) + self.contrast)
                sds[f"group effect sd{level.suffix}"] = part.sd
        return {name: self.outcome.spread * draws for name, draws in sds.items()}

    def redraw_constants(self, sampled: Sampled, z: NDArray, rng: np.random.Generator) -> None:
        """A Gibbs step for each kept draw, in a model whose level and effect have flat priors.

        The likelihood sees only the sum of those and the intercepts of groups that are treated
        whole. Drawn in turn, they trade their shares the more slowly the larger the groups are.
        """
        for level in self.levels:
            codes = self.assembly.table[level.input].astype(np.intp)
            seen, first, group = np.unique(codes, return_index=True, return_inverse=True)
            if (z[first][group] != z).any() or len(seen) < 3:
                continue
            piece = sampled.pieces[name := f"groups{level.suffix}"]
            part, arm = _groups_of(piece), z[first].astype(np.intp)
            intercepts = part.intercepts.copy()
            for number, loading in enumerate(np.eye(2)):
                own = seen[arm == number]
                shift = intercepts[:, own].mean(axis=1)
                shift += part.sd * rng.standard_normal(len(shift)) / np.sqrt(len(own))
                intercepts[:, own] -= shift[:, None]
                constant = LinearPart((), True, shift[:, None])
                sampled.pieces[f"{name}, arm {number}"] = Piece(
                    (constant,), piece.loading * loading[:, None]
                )
            sampled.pieces[name] = replace(piece, parts=(replace(part, intercepts=intercepts),))


def total_in(arm: int, sampled: Sampled) -> Surface:
    """The sum of all terms, for a row in that arm."""
    return sum((piece.at(arm) for piece in sampled.pieces.values()), Surface())


def _groups_of(piece: Piece) -> GroupPart:
    return next(part for part in piece.parts if isinstance(part, GroupPart))


def _with_shares(piece: Piece, level: Level) -> GroupPart:
    """The intercepts with their slope on the share treated, which a new group does not have."""
    part = _groups_of(piece)
    if level.shares is None or not isinstance(line := piece.parts[0], LinearPart):
        return part
    shares = level.shares[None, : part.intercepts.shape[1]]
    # One arm's regression sees only some shares, and the line must go on to the others.
    columns = tuple(replace(column, low=-np.inf, high=np.inf) for column in line.columns)
    added = replace(line, columns=columns).at(Table((Column(_SHARE + level.suffix),), shares))
    intercepts = (part.intercepts + added).astype(part.intercepts.dtype)
    return replace(part, intercepts=intercepts, sd=np.hypot(part.sd, added.std(axis=1)))
