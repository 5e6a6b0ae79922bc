"""Bayesian causal forests."""

from functools import partial
from typing import Any, Unpack

import numpy as np

from pybartcausal.design import DataError, Table
from pybartcausal.families.base import Outcome
from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.bcf.terms import BcfPrior, assemble
from pybartcausal.models.chain_states import remember
from pybartcausal.models.family_choice import set_family
from pybartcausal.models.likelihood import Fitted, Likelihood, fit_parts
from pybartcausal.models.outcome_sampling import OutcomeSampling
from pybartcausal.models.priors import with_trees
from pybartcausal.models.propensity import ensure_propensity
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.models.regression import group_scale
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions


def bcf(
    formula: Any,
    data: Any,
    z: Any = None,
    *,
    control: Any = None,
    propensity: Any = None,
    survey_weights: Any = None,
    precision_weights: Any = None,
    group: Any = None,
    offset: Any = None,
    family: str = "auto",
    trees: tuple[int, int] | None = None,
    prior: BcfPrior | None = None,
    preset: str = "default",
    checkpoint: Checkpoint = None,
    **options: Unpack[SamplerOptions],
) -> CausalFit:
    """Estimate the effect of a two-valued treatment on each row, by a Bayesian causal forest.

    Args:
        formula: `"y ~ x1 + x2 | z"`, with `| m1 + m2` after it if only those may change the
            effect; or a matrix of covariates.
        data: A data frame; or, after a matrix, the outcome.
        z: After a matrix and the outcome, the treatment.
        control: The value of the treatment that marks the controls, if it is not plain.
        propensity: The chance of treatment. By default it is estimated by probit BART.
        survey_weights: Weights for the average effects, and for the model if they depend on the
            outcome. Their scale does not matter.
        precision_weights: A row with weight w has the noise variance σ² / w.
        group: Labels of groups that each get a random intercept.
        offset: A known part of the mean, on the scale of the link: for counts, the log exposure.
        family: `"normal"`, `"binary"`, `"count"`, or `"positive"` for a skewed outcome that may
            have zeros. `"auto"` chooses among them.
        trees: The number of trees in the baseline and effect forests, in place of the prior's.
        prior: A prior, in place of the preset's.
        preset: `"paper"` for the model of R's bcf.
        checkpoint: A folder in which the chains save their state. The same call resumes from it.
        **options: `chains`, `burn`, `draws`, `thin`, `seed`, `n_jobs` and `progress`.

    The per-row options take a column's name or an array; the propensity may be one number.
    """
    sampler, standard = Sampler.of(options, checkpoint, burn=1200, thin=6), BcfPrior.of(preset)
    chosen = with_trees(prior or standard, trees, "baseline", "effect")
    reading = CrossSectionReading(
        formula,
        data,
        z,
        True,
        control=control,
        propensity=propensity,
        survey_weights=survey_weights,
        precision_weights=precision_weights,
        group=group,
        offset=offset,
    )
    count = chosen.baseline.trees + 2 * chosen.effect.trees + chosen.noise.trees
    reading.check_footprint(sampler, count)
    sampling = OutcomeSampling(reading, family, chosen.noise)
    set_family(reading, family, preset, chosen.noise)
    score = ensure_propensity(reading, sampler, chosen.propensity)
    with sampler.explain_waits():
        fitted = fit_parts(*reading.rows(), sampler, partial(_sample, reading, chosen, score))
    fit = CausalFit(
        title="Bayesian causal forest",
        surfaces=reading.treatment.all_quantities(sampling.in_population(fitted.arms, sampler)),
        scalars=fitted.scalars,
        forests=fitted.forests,
        notes=(*fitted.notes, *sampling.notes),
        **reading.fields(
            "bcf", sampler, {"prior": standard}, trees=trees, prior=prior, preset=preset
        ),
    )
    fit.warn_of_poor_overlap()
    return remember(fit, sampler)


def _sample(
    reading: CrossSectionReading,
    prior: BcfPrior,
    score: str,
    table: Table,
    outcome: Outcome,
    sampler: Sampler,
) -> Fitted:
    outcome, treatment = outcome.scaled(), reading.treatment
    if np.ptp(z := table[treatment.name]) == 0:
        raise DataError(
            f"Column {reading.recipe.outcome.name!r} is zero throughout one arm of "
            f"{treatment.name!r}, so family='positive' has no amounts to compare."
        )
    assembly = assemble(
        table, prior, reading.recipe, treatment, score, table.rows < reading.used.sum()
    )
    groups = group_scale(outcome)
    if group := reading.name_of("group"):
        assembly.term("groups").groups(group, groups)
    regressors = [*assembly.builders["baseline"].inputs, treatment.name]
    by_arm = prior.noise_by_arm and not prior.noise.fixed
    likelihood = Likelihood(assembly, outcome, prior.noise, regressors, by_arm, treatment=z[None])
    sampled = likelihood.collect(*sampler.run([likelihood.model], "BCF"))

    scalars, pieces, arms = likelihood.scalars(), sampled.pieces, []
    if group:
        scalars["group sd"] = outcome.spread * sampled.sds[groups]
    if prior.structure == "scaled":
        scalars["baseline scale"] = pieces["baseline"].loading[:, 0, 0]
        scalars["control scale"], scalars["treated scale"] = pieces["effect"].loading.T[0]
    for arm in range(len(treatment.arms)):
        total = sum((piece.at(arm) for piece in pieces.values()), Surface())
        latent = outcome.latent(total, reading.name_of("offset"))
        arms.append(likelihood.surfaces(latent, arm, treatment.name))
    return Fitted(arms, scalars, sampled.forests, sampled.notes)
