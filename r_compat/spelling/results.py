"""Results as R lays them out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.trees import LEAF
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.predictors.forest import TreePart
from pybartcausal.refitting import refit


class RList:
    """Lets a result's fields be read as R's are: `fit["mean.boot"]` is `fit.mean_boot`."""

    def __getitem__(self, name: str) -> Any:
        try:
            return getattr(self, name)
        except AttributeError as error:
            raise KeyError(name) from error

    def __getattr__(self, name: str) -> Any:
        """Reached by `fit$mean.boot` in R, and by names that are not there."""
        return object.__getattribute__(self, name.replace(".", "_"))


class Fields(RList):
    """A plain R list."""

    def __init__(self, **fields: Any) -> None:
        vars(self).update(fields)

    def __repr__(self) -> str:
        shown = (f"{name}: {_outline(value)}" for name, value in vars(self).items())
        return "\n".join(shown)


def _outline(value: Any) -> str:
    if value is None or np.isscalar(value):
        return str(value)
    return f"{type(value).__name__} {getattr(value, 'shape', '')}".strip()


def by_chain(draws: NDArray, chains: int, combine: bool) -> NDArray:
    """Draws of stacked chains, with an axis for the chain unless they are combined or one."""
    if combine or chains == 1:
        return draws
    return draws.reshape(chains, len(draws) // chains, *draws.shape[1:])


def stacked(posterior: Any) -> NDArray:
    """A posterior's draws × items, with the chains one after another."""
    return posterior.draws.reshape(posterior.chains.total, len(posterior))


def burn_in(fit: BartFit) -> dict[str, NDArray]:
    """The scalars' draws during burn-in. Fits do not keep them, but the seed replays them."""
    options = fit.call.options
    if not (draws := options["burn"] // options["thin"]):
        return {name: np.zeros(0) for name in fit.scalars}
    return refit(fit, burn=0, draws=draws, progress=False).scalars


def tree_numbers(part: TreePart) -> NDArray:
    """For each node, the tree that it is in, counted from 0 through all the draws."""
    ended = np.cumsum(np.where(part.forest.column == LEAF, 1, -1))  # a tree has one more leaf
    return np.maximum.accumulate(np.concatenate([[0], ended[:-1]]))


def noise_stream(seed: int) -> np.random.Generator:
    """Random numbers for predictive draws, apart from those of the chains."""
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(1,)))


def with_noise(mean: NDArray, sd: NDArray | None, rng: np.random.Generator) -> NDArray:
    """New outcomes about `mean`: normal ones, or 0 and 1 if there is no `sd`."""
    if sd is None:
        return 1.0 * (rng.random(mean.shape) < mean)
    return mean + sd * rng.standard_normal(mean.shape)
