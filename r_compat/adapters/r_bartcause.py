"""R's bartCause."""

from dataclasses import replace
from typing import Any, Unpack

from pybartcausal.design import Table
from pybartcausal.models.learners import refuse_moderators
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions
from r_compat.adapters.fits import Quantities, RCausalFit, contrasted, made_by, r_seed, scalars_of
from r_compat.adapters.inputs import Coding, anonymous
from r_compat.adapters.packages import require
from r_compat.adapters.priors import checked
from r_compat.adapters.propensity import ensure_propensity
from r_compat.adapters.r_dbarts import bart2_settings, k_hyperprior
from r_compat.adapters.session import call

CONTINUOUS = BartPrior.of("paper")
PROBIT = replace(CONTINUOUS, k_df=1.5)
"""bartCause's own priors. For a probit it learns k."""


def bartCause(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    trees: int = 75,
    prior: BartPrior | None = None,
    propensity_as_input: bool = True,
    change_move: bool = True,
    **options: Unpack[SamplerOptions],
) -> RCausalFit:
    """Fit an S-learner with R's `bartCause::bartc`, by default under bartCause's priors.

    A propensity that is not given comes from dbarts, as in bartCause. `change_move` is as for
    `dbarts`, and the other arguments are those of `pybartcausal.s_learner`.
    """
    require("bartCause")
    sampler = Sampler.of(options)
    weights = {"survey_weights": survey_weights, "precision_weights": precision_weights}
    reading = CrossSectionReading(formula, data, z, True, propensity=propensity, **weights)
    refuse_moderators(reading, "bartCause")
    prior = checked(prior or (PROBIT if reading.recipe.outcome.levels else CONTINUOUS), "bartCause")
    score = ensure_propensity(reading, sampler, PROBIT, "bartCause")
    table, outcome = reading.rows()
    coding = Coding.of("bartCause", table, reading.recipe.confounders)

    frame = anonymous(coding.matrix(table).T)
    for name, values in {
        "y": outcome.y,
        "z": table[reading.treatment.name],
        "w": outcome.weights,
    }.items():
        frame = frame if values is None else frame.with_values(name, values)
    answer = call(
        "bartCause",
        "fit",
        r_seed(sampler),
        data=frame,
        propensity=table[score],
        as_input=propensity_as_input,
        settings=bart2_settings(trees, prior, sampler, change_move),
        **k_hyperprior(prior),
    )

    def quantities(arms: Any, rows: Table) -> Quantities:
        control, treated = (arms[name].reshape(-1, rows.rows) for name in ("control", "treated"))
        return contrasted(control, treated, rows, reading.treatment.name)

    def evaluate(rows: Table) -> Quantities:
        x, chance = anonymous(coding.matrix(rows).T), rows[score] if propensity_as_input else None
        arms = call("bartCause", "predict", model=answer["model"], data=x, propensity=chance)
        return quantities(arms, rows)

    return RCausalFit(
        needs=(*coding.inputs, *[score] * propensity_as_input),
        answer=evaluate,
        fitted=quantities(answer, table) if reading.used.all() else None,
        scalars=scalars_of(answer, "sigma"),
        **made_by("bartCause", answer),
        **reading.fields("R's bartCause", sampler, trees=trees, prior=prior, preset="paper"),
    )
