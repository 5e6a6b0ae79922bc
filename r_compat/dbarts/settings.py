"""dbarts' priors and its control object, and their native counterparts."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal import BartPrior, Cuts, Moves, NoisePrior
from pybartcausal.engine.rules import MAX_CUTS
from r_compat.dbarts.data import Data
from r_compat.spelling.arguments import (
    count,
    dotted,
    number,
    optional,
    refuse,
    run_options,
    several,
    undotted,
)
from r_compat.spelling.results import Fields

_PROPOSALS = {"birth_death": 0.5, "swap": 0.1, "change": 0.4, "birth": 0.5}


@dataclass(frozen=True)
class Chi:
    """A prior on k."""

    degreesOfFreedom: float
    scale: float


def chi(degreesOfFreedom: float = 1.25, scale: float = math.inf) -> Chi:
    """Learn k. What dbarts samples under this name is a chi law with 2ν − 1 degrees of freedom."""
    spread = scale if scale == math.inf else number("scale", scale)
    return Chi(number("degreesOfFreedom", degreesOfFreedom, 0.5), spread)


@dotted
def cgm(power: float = 2.0, base: float = 0.95, split_probs: Any = None) -> Fields:
    """The prior of the trees' shape."""
    return Fields(power=power, base=base, split_probs=split_probs)


def normal(k: float | Chi | None = None) -> Fields:
    """The prior of the leaves. By default k is 2, or `chi()` for a binary response."""
    return Fields(k=k)


def chisq(df: float = 3.0, quant: float = 0.9) -> NoisePrior:
    """The prior of the residual variance."""
    return NoisePrior(df=number("sigdf", df), quantile=number("sigquant", quant, 0, 1))


def fixed(value: float = 1.0) -> NoisePrior:
    """Hold the residual variance at `value`."""
    return NoisePrior(guess=math.sqrt(number("value", value)), fixed=True)


@dataclass(frozen=True)
class Control:
    """What `dbartsControl` returns. `n_burn` and `n_samples` count kept draws, not sweeps."""

    keepTrainingFits: bool
    keepTrees: bool
    cuts: Cuts
    n_samples: int | None
    n_burn: int
    n_trees: int
    n_chains: int
    n_thin: int
    run: dict[str, Any]

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the native sampler."""
        lengths = {"burn": self.n_burn * self.n_thin, "draws": self.n_samples, "thin": self.n_thin}
        return {"chains": self.n_chains, **lengths, **self.run}

    def of_sweeps(self, burn: tuple[str, Any], samples: tuple[str, Any]) -> "Control":
        """With the named lengths of `bart` and `bart2`, which thinning divides."""
        kept = count(*samples, self.n_thin) // self.n_thin
        return replace(self, n_burn=count(*burn, 0) // self.n_thin, n_samples=kept)


@dotted
def dbartsControl(
    verbose: bool = False,
    keepTrainingFits: bool = True,
    useQuantiles: bool = False,
    keepTrees: bool = False,
    n_samples: int | None = None,
    n_cuts: int = 100,
    n_burn: int = 200,
    n_trees: int = 75,
    n_chains: int = 4,
    n_threads: int | None = None,
    n_thin: int = 1,
    printEvery: int = 100,
    printCutoffs: int = 0,
    rngKind: str = "default",
    rngNormalKind: str = "default",
    rngSeed: int | None = None,
    updateState: bool = True,
) -> Control:
    """The settings of a sampler."""
    for name, kind in (("rngKind", rngKind), ("rngNormalKind", rngNormalKind)):
        refuse(kind != "default", f"{name}={kind!r}", "the generator is always numpy's SFC64.")
    cuts = {count("n_cuts (numcut)", each) for each in several(n_cuts)}
    refuse(len(cuts) != 1, "n_cuts (numcut) by column", "all columns get the same number.")
    refuse(max(cuts) > MAX_CUTS, f"n_cuts (numcut) over {MAX_CUTS}", "a bin is one byte.")
    return Control(
        keepTrainingFits=bool(keepTrainingFits),
        keepTrees=bool(keepTrees),
        cuts=Cuts("quantile" if useQuantiles else "uniform", max(cuts)),
        n_samples=None if optional(n_samples) is None else count("n_samples", n_samples),
        n_burn=count("n_burn", n_burn, 0),
        n_trees=count("n_trees (ntree)", n_trees),
        n_chains=count("n_chains (nchain)", n_chains),
        n_thin=count("n_thin (keepevery)", n_thin),
        run=run_options(rngSeed, n_threads, verbose),
    )


def native_prior(
    data: Data,
    control: Control,
    trees: Fields,
    k: Any,
    noise: NoisePrior,
    sigma: float | None,
    proposals: Any = None,
) -> BartPrior:
    """The prior that dbarts would sample."""
    refuse(isinstance(k, str), "k as text", "call the prior, as in k=chi(1.25, math.inf).")
    k = chi if k is None and data.binary else 2.0 if k is None else k
    k = chi() if k is chi else k
    if isinstance(k, Chi):
        leaves: dict[str, Any] = {"k_df": 2 * k.degreesOfFreedom - 1, "k_scale": k.scale}
    else:
        leaves = {"k": number("k", k)}
    if optional(sigma) is not None and not noise.fixed:
        noise = replace(noise, guess=number("sigest (sigma)", sigma))
    return replace(
        BartPrior.of("paper"),
        base=trees.base,
        power=trees.power,
        split_weights=_split_weights(trees.split_probs, data),
        moves=_moves(proposals),
        noise=noise,
        cuts=control.cuts,
        **leaves,
    )


def _split_weights(given: Any, data: Data) -> dict[str, float]:
    """One per column, or by name, where a factor's name stands for each of its indicators."""
    entries = data.coding.entries
    if given is None or np.isscalar(given):
        return {}
    if isinstance(given, Mapping | pd.Series):
        named = dict(given)
        rest = named.pop(".default", None)
        for name in named.keys() - {name for entry in entries for name in entry[:2]}:
            raise ValueError(f"split_probs names {name!r}, which is not a column of the model.")
        given = [named.get(entry.name, named.get(entry.source, rest)) for entry in entries]
        if None in given:
            raise ValueError("split_probs must name every column, or have a '.default'.")
    values = np.asarray(given, float)
    if values.shape != (len(entries),) or not values.sum() > 0:
        raise ValueError(f"split_probs needs {len(entries)} weights, one per column, not all 0.")
    return dict(zip(data.coding.names, values.tolist(), strict=True))


def _moves(proposals: Any) -> Moves:
    if proposals is None:
        return Moves()
    if not isinstance(proposals, Mapping) or undotted(proposals).keys() - _PROPOSALS.keys():
        raise ValueError(f"proposal_probs must be a dict with keys among {list(_PROPOSALS)}.")
    either, swap, change, birth = (_PROPOSALS | undotted(proposals)).values()
    return Moves(either * birth, either * (1 - birth), change / 2, change / 2, swap)
