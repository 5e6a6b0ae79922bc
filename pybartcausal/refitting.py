"""Fitting a model again."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.arguments import whole_number
from pybartcausal.design.errors import listing
from pybartcausal.fits.base import Fit
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from pybartcausal.models.bart import bart
from pybartcausal.models.bcf.estimator import bcf
from pybartcausal.models.chain_states import LAST_STATES
from pybartcausal.models.did.estimator import did
from pybartcausal.models.lbcf.estimator import lbcf
from pybartcausal.models.learners import bart_ite, s_learner, x_learner
from pybartcausal.models.linear_interaction import linear_interaction
from pybartcausal.sampling.run.checkpoints import Snapshots
from pybartcausal.sampling.run.sampler import Checkpoint

ESTIMATORS: dict[str, Callable[..., Any]] = {
    function.__name__: function
    for function in (bart, bcf, lbcf, did, bart_ite, s_learner, x_learner, linear_interaction)
}
MODELS: dict[str, Callable[..., Any]] = {**ESTIMATORS, "gest": gest, "ltmle": ltmle}


def refit(fit: Fit, data: Any = None, formula: str | None = None, **changes: Any) -> Any:
    """Fit the same model with other data, another formula or changed options, as R's `update`.

    Rows taken from `fit.data` bring along any weights or propensities that were given as arrays.
    The seed stays the same unless it is among the `changes`. So does the prior, unless it came
    from a preset and `changes` name one. A family that was chosen for you is chosen again for
    other data or another formula.
    """
    call = fit.call
    if call.estimator not in MODELS:
        raise TypeError(f"A fit by {call.estimator} cannot be refitted here: repeat its call.")
    estimator, rows = MODELS[call.estimator], fit.data if data is None else data
    if "family" in call.from_preset and (formula or data is not None):
        changes = {"family": "auto"} | changes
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
    chains go on from its `checkpoint` folder, or else start again from the seed, under the
    priors that it records. If they then give other draws than the fit's, a warning says so.

    Raises:
        ValueError: This version would fit another model to the fit's call and data.
    """
    if fit.call.estimator not in ESTIMATORS:
        raise TypeError(f"A fit by {fit.call.estimator} has no chains of ours to extend.")
    total = fit.chains.draws + whole_number("draws", draws, 1)
    changes: dict[str, Any] = {"draws": total, "n_jobs": n_jobs, "progress": progress}
    if "burn" in fit.call.options:  # and not independent draws
        changes["checkpoint"] = replace(
            Snapshots.of(checkpoint), latest=dict(LAST_STATES.get(fit, {}))
        )
    longer = refit(fit, **changes)
    if fit not in LAST_STATES:
        _check_same_model(fit, longer)
        if "burn" in fit.call.options and not _begins_with(longer, fit):
            warnings.warn(
                "The chains started again and did not repeat the fit's draws, as happens on "
                "another kind of processor or with another version of the sampler. The data and "
                "priors are the fit's, but all the draws are new.",
                stacklevel=2,
            )
    return longer


def _check_same_model(fit: Fit, again: Fit) -> None:
    """Compare what no processor and no way of sampling can change."""
    before, after = _outline(fit), _outline(again)
    causes = [f"its {part} would differ" for part in before if before[part] != after[part]]
    used = [name for name, value in again.call.options.items() if value is not None]
    if unknown := [name for name in used if fit.call.options.get(name) is None]:
        causes.append(f"it does not record its {listing(unknown)}")
    if causes:
        raise ValueError(
            f"This version cannot extend the fit as the same model: {'; '.join(causes)}. Extend it "
            "with the version that made it, or use refit(fit, draws=...) for today's model."
        )


def _outline(fit: Fit) -> dict[str, Any]:
    recipe = fit.recipe
    return {
        "family": fit.family,
        "rows": fit.used.tobytes(),
        "outcome": recipe.outcome,
        "treatment": recipe.treatment,
        "covariates": (recipe.columns, recipe.confounders, recipe.moderators),
        "parameters": set(fit.scalars),
        "forests": {name: forest.inputs for name, forest in fit.forests.items()},
    }


def _begins_with(longer: Fit, fit: Fit) -> bool:
    """Judged by the first parameter and forest. Later ones may move with the posterior mean."""

    def traces(own: Fit) -> list[NDArray]:
        nodes = [np.diff(part.forest.starts) for part in own.forests.values()]
        draws = [own.scalars[name] for name in fit.scalars][:1] + nodes[:1]
        return [each.reshape(fit.chains.count, -1)[:, : fit.chains.draws] for each in draws]

    return np.allclose(traces(longer), traces(fit), rtol=1e-3, atol=0)
