"""R's bcf."""

import warnings
from tempfile import TemporaryDirectory
from typing import Any, Unpack

import numpy as np

from pybartcausal.design import DataError, Table
from pybartcausal.families import NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.priors import with_trees
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions
from r_compat.adapters.fits import Quantities, RCausalFit, contrasted, made_by, r_seed
from r_compat.adapters.inputs import Coding
from r_compat.adapters.packages import require
from r_compat.adapters.priors import checked
from r_compat.adapters.propensity import ensure_propensity
from r_compat.adapters.session import RWarning, call

INCLUDE_PI = {"baseline": "control", "effect": "moderate", "both": "both", "none": "none"}


def bcf(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    trees: tuple[int, int] | None = None,
    prior: BcfPrior | None = None,
    keep_trees: bool = True,
    **options: Unpack[SamplerOptions],
) -> RCausalFit:
    """Fit `pybartcausal.bcf(..., preset="paper")`'s model with R's bcf, on one thread.

    bcf predicts from files of trees. They go to a temporary folder that is removed with the fit;
    `keep_trees=False` writes none, and then new rows cannot be predicted. A propensity that is not
    given comes from dbarts. The other arguments are those of `pybartcausal.bcf`.
    """
    require("bcf")
    sampler = Sampler.of(options)
    chosen = checked(with_trees(prior or BcfPrior.of("paper"), trees, "baseline", "effect"), "bcf")
    weights = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    reading = CrossSectionReading(formula, data, z, True, propensity=propensity, **weights)
    recipe = reading.recipe
    if recipe.outcome.levels:
        raise DataError(
            f"The outcome {recipe.outcome.name!r} has two values, and R's bcf would treat it as "
            "continuous. bartCause has a probit model."
        )
    score = ensure_propensity(reading, sampler, chosen.propensity, "bcf")
    table, outcome = reading.rows()
    control, moderate = (
        Coding.of("bcf", table, x) for x in (recipe.confounders, recipe.moderators)
    )
    # bcf's prior depends on the total of the weights, so they get the mean 1.
    unit = 1.0 if outcome.weights is None else outcome.weights.mean()
    settings = _settings(chosen, sampler, outcome.scaled(), unit) | {
        "z": table[reading.treatment.name],
        "x_control": control.matrix(table),
        "x_moderate": moderate.matrix(table),
        "pihat": table[score],
    }
    if np.ptp(table[score]) == 0:  # bcf would spend a column's share of the prior on it
        settings["include_pi"] = "none"
    folder = TemporaryDirectory(prefix="pybartcausal-bcf-") if keep_trees else None
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*(collapsing to unique|single distinct)", RWarning)
        answer = call("bcf", "fit", settings=settings, folder=folder and folder.name)

    def evaluate(rows: Table) -> Quantities:
        if folder is None:
            raise ValueError("Rows that bcf was not fitted to need keep_trees=True.")
        padded = rows.take(np.arange(-1, rows.rows))
        x = {"control": control.matrix(padded), "moderate": moderate.matrix(padded)}
        new = call(
            "bcf",
            "predict",
            model=answer["model"],
            propensity=padded[score],
            folder=folder.name,
            **x,
        )
        mu, tau = new["mu"][:, 1:], new["tau"][:, 1:]
        return contrasted(mu, mu + tau, rows, reading.treatment.name)

    mu, tau = (answer[name].reshape(-1, table.rows) for name in ("mu", "tau"))
    return RCausalFit(
        needs=(*control.inputs, *moderate.inputs, score),
        answer=evaluate,
        fitted=contrasted(mu, mu + tau, table, reading.treatment.name)
        if reading.used.all()
        else None,
        scalars={"sigma": answer["sigma"] * np.sqrt(unit)},
        **made_by("bcf", answer),
        **reading.fields("R's bcf", sampler, prior=chosen, preset="paper"),
    )


def _settings(prior: BcfPrior, sampler: Sampler, outcome: Outcome, unit: float) -> dict[str, Any]:
    """Arguments of `bcf::bcf`, which takes the forests' sds in the outcome's units but not σ."""
    noise = prior.noise
    settings = {
        "y": outcome.y,
        "w": None if outcome.weights is None else outcome.weights / unit,
        "n_chains": sampler.chains,
        "nburn": sampler.burn,
        "nsim": sampler.draws,
        "nthin": sampler.thin,
        "random_seed": r_seed(sampler),
        "include_pi": INCLUDE_PI[prior.propensity_in],
        "use_muscale": prior.baseline.learn_scale,
        "use_tauscale": prior.effect.learn_scale,
        "nu": noise.df,
        "sigq": noise.quantile,
        "sighat": noise.guess and noise.guess / outcome.spread / np.sqrt(unit),
        "lambda": noise.scale and noise.scale * NORMAL.standard(outcome).var(ddof=1),
    }
    for name, forest in {"control": prior.baseline, "moderate": prior.effect}.items():
        own = {"ntree": forest.trees, "base": forest.base, "power": forest.power}
        own["sd"] = forest.sd * outcome.spread
        settings |= {f"{key}_{name}": value for key, value in own.items()}
    return settings
