"""Fitting a model again."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

from pybartcausal.fits.base import Fit
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from pybartcausal.models.bart import bart
from pybartcausal.models.bcf.estimator import bcf
from pybartcausal.models.chain_states import LAST_STATES
from pybartcausal.models.lbcf.estimator import lbcf
from pybartcausal.models.learners import bart_ite, s_learner, x_learner
from pybartcausal.models.linear_interaction import linear_interaction
from pybartcausal.sampling.run.checkpoints import Snapshots
from pybartcausal.sampling.run.sampler import Checkpoint, whole_number

ESTIMATORS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (bart, bcf, lbcf, bart_ite, s_learner, x_learner, linear_interaction)
}
MODELS: dict[str, Callable[..., Any]] = {**ESTIMATORS, "gest": gest, "ltmle": ltmle}


def refit(fit: Fit, data: Any = None, formula: str | None = None, **changes: Any) -> Any:
    """Fit the same model with other data, another formula or changed options, as R's `update`.

    Rows taken from `fit.data` bring along any weights or propensities that were given as arrays.
    The seed stays the same unless it is among the `changes`. So does the prior, unless it came
    from a preset and `changes` name one.
    """
    call = fit.call
    if call.estimator not in MODELS:
        raise TypeError(f"A fit by {call.estimator} cannot be refitted here: repeat its call.")
    estimator, rows = MODELS[call.estimator], fit.data if data is None else data
    again = estimator(formula or call.formula, rows, **call.changed(changes))
    if kept := [name for name in call.from_preset if not {name, "preset"} & changes.keys()]:
        # The estimator took these for the user's own. A copy of the fit would lose its chains.
        sources = (*kept, *again.call.from_preset)
        object.__setattr__(again, "call", replace(again.call, from_preset=sources))
    return again


def extend(
    fit: Fit,
    draws: int,
    *,
    n_jobs: int | None = None,
    progress: bool | None = None,
    checkpoint: Checkpoint = None,
) -> Any:
    """A new fit with `draws` more per chain: the same as one that had run that long at once.

    The chains go on from where they stopped. A loaded or copied fit has only its draws, so its
    chains go on from its `checkpoint` folder, or else start again from the seed.
    """
    if fit.call.estimator not in ESTIMATORS:
        raise TypeError(f"A fit by {fit.call.estimator} has no chains of ours to extend.")
    total = fit.chains.draws + whole_number("draws", draws, 1)
    changes: dict[str, Any] = {"draws": total, "n_jobs": n_jobs, "progress": progress}
    if "burn" in fit.call.options:  # and not independent draws
        changes["checkpoint"] = replace(
            Snapshots.of(checkpoint), latest=dict(LAST_STATES.get(fit, {}))
        )
    return refit(fit, **changes)
