"""What a loaded object must satisfy. Compiled code indexes by these arrays and checks no bounds."""

from collections.abc import Iterable
from typing import Any, get_args

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.binning import ORDERED, Grid
from pybartcausal.engine.rules import MAX_CUTS, MAX_LEVELS, MISSING_LEFT
from pybartcausal.engine.stored import StoredForest
from pybartcausal.engine.trees import LEAF, MAX_NODES
from pybartcausal.families import FAMILIES
from pybartcausal.fits.base import Fit
from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.panel import LongitudinalFit
from pybartcausal.posterior.convergence import Chains
from pybartcausal.posterior.estimates import Estimates
from pybartcausal.predictors.forest import Coder, TreePart
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.linear import LinearPart
from pybartcausal.predictors.propensity import PropensityModel
from pybartcausal.predictors.surface import LinkName, Surface
from pybartcausal.storage.archive import NewerError


def _require(holds: Any, problem: str) -> None:
    if not holds:
        raise ValueError(problem)


def _is(array: NDArray, dtype: Any, dimensions: int = 1) -> bool:
    return array.ndim == dimensions and np.issubdtype(array.dtype, dtype)


def _within(array: NDArray, low: int, high: int) -> bool:
    return not array.size or bool(low <= array.min() and array.max() <= high)


def forest(stored: StoredForest) -> None:
    column, payload, starts = stored.column, stored.payload, stored.starts
    typed = _is(column, np.signedinteger) and _is(payload, np.uint32) and _is(starts, np.int64)
    _require(typed and len(column) == len(payload), "a forest's arrays have the wrong type or size")
    _require(
        len(starts) > 1
        and _within(starts, 0, len(column))
        and (starts[0], starts[-1]) == (0, len(column))
        and (np.diff(starts) >= 0).all(),
        "a forest's draws do not divide its nodes",
    )
    leaf = column == LEAF
    _require((np.isfinite(stored.value) | ~leaf).all(), "a leaf has no finite value")
    # A tree ends where leaves first outnumber splits by one more than they ever did.
    surplus = np.maximum.accumulate(np.cumsum(2 * leaf.view(np.int8) - 1, dtype=np.int64))
    ends = np.searchsorted(surplus, np.arange(1, surplus.max(initial=0) + 1)) + 1
    ends = np.append(0, ends)
    found = ends[np.minimum(np.searchsorted(ends, starts), len(ends) - 1)]
    _require((found == starts).all(), "a tree is not complete")
    _require(_within(np.diff(ends), 1, MAX_NODES), "a tree has too many nodes")


def grid(own: Grid) -> None:
    arrays = own.source, own.first, own.count, own.bits, own.starts
    typed = all(_is(array, np.int64) and len(array) == len(own.source) for array in arrays)
    _require(typed and _is(own.cuts, np.float64), "a grid's arrays have the wrong type or size")
    _require(
        _within(own.count, 0, MAX_CUTS)
        and _within(own.count[own.factor], 0, MAX_LEVELS)
        and _within(own.first, ORDERED, 2**31)
        and _within(own.starts, 0, len(own.cuts))
        and _within((own.starts + own.count)[~own.factor], 0, len(own.cuts)),
        "a grid points outside its cuts or levels",
    )


def coder(own: Coder) -> None:
    _require(_within(own.grid.source, 0, len(own.inputs) - 1), "a grid codes an unknown input")


def tree_part(part: TreePart) -> None:
    column, factor = part.forest.column, part.coder.grid.factor
    _require(set(part.inputs) <= set(part.coder.inputs), "a forest has an unknown input")
    _require(_within(column, LEAF, len(factor) - 1), "a tree splits on an unknown column")
    ordered = np.append(~factor, False)[column]
    wild = ordered & (part.forest.payload >= 2 * MISSING_LEFT)
    _require(not wild.any(), "a tree has an unknown rule")


def surface(own: Surface) -> None:
    _require(own.link in get_args(LinkName), "a quantity has an unknown link")


def linear_part(part: LinearPart) -> None:
    slopes, width = part.coefficients, len(part.columns) + part.intercept
    _require(_is(slopes, np.floating, 2) and slopes.shape[1] == width, "slopes have the wrong size")


def group_part(part: GroupPart) -> None:
    shaped = _is(part.intercepts, np.floating, 2) and part.sd.shape == part.intercepts.shape[:1]
    _require(shaped, "group intercepts have the wrong size")


def chains(own: Chains) -> None:
    counts = own.count, own.draws, own.sets
    whole = all(isinstance(count, int | np.integer) and count > 0 for count in counts)
    _require(whole and own.count % own.sets == 0, "the numbers of chains and draws make no sense")


def estimates(own: Estimates) -> None:
    count, replicates = len(own.estimate), own.replicates
    _require(
        own.covariance.shape == (count, count)
        and (replicates is None or replicates.shape[1:] == (count,)),
        "estimates and their covariance differ in size",
    )


def estimated(own: PropensityModel) -> None:
    _draws_agree([own.surface], own.draws)


def cross_section(fit: CrossSectionFit) -> None:
    _rows_and_scalars(fit)
    _draws_agree(fit.surfaces.values(), fit.chains.total)


def longitudinal(fit: LongitudinalFit) -> None:
    _rows_and_scalars(fit)
    _require(fit.members, "a fit has no chains")
    waves = [waves for member in fit.members for waves in member.surfaces.values()]
    surfaces = [surface for each in waves for surface in each if surface is not None]
    _draws_agree(surfaces, fit.chains.total // len(fit.members))


def did(fit: DidFit) -> None:
    _rows_and_scalars(fit)
    _require(fit.surfaces.keys() == {"effect", "trend"}, "a fit lacks its effect or its trend")
    _draws_agree(fit.surfaces.values(), fit.chains.total)


def _rows_and_scalars(fit: Fit) -> None:
    if fit.family_name not in FAMILIES:
        raise NewerError(f"a family, {fit.family_name[:60]!r}, that is not known here")
    _require(_is(fit.used, np.bool_) and len(fit.used) == len(fit.data), "rows are miscounted")
    shapes = {draws.shape for draws in fit.scalars.values()}
    _require(shapes <= {(fit.chains.total,)}, "a parameter has the wrong number of draws")


def _draws_agree(surfaces: Iterable[Surface], draws: int) -> None:
    waiting, counts = list(surfaces), set[int]()
    seen = set(waiting)
    while waiting:
        for addend in waiting.pop().addends:
            counts.add(np.size(addend.weight))
            match addend.source:
                case Surface() as inner if inner not in seen:
                    seen.add(inner)
                    waiting.append(inner)
                case TreePart(forest=stored):
                    counts.add(len(stored.starts) - 1)
                case LinearPart(coefficients=values) | GroupPart(intercepts=values):
                    counts.add(len(values))
    _require(counts <= {1, draws}, "the parts of a model differ in their number of draws")
