"""Bayesian causal forests."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Unpack

import numpy as np

from pybartcausal.design import DataError, Table
from pybartcausal.families.base import Outcome
from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.bcf.terms import BcfPrior, assemble
from pybartcausal.models.chain_states import remember
from pybartcausal.models.family_choice import set_family
from pybartcausal.models.group_terms import GroupTerms, total_in
from pybartcausal.models.likelihood import Fitted, Likelihood, fit_parts
from pybartcausal.models.outcome_sampling import OutcomeSampling
from pybartcausal.models.plausible import sample
from pybartcausal.models.priors import with_trees
from pybartcausal.models.propensity import ensure_propensity
from pybartcausal.models.reading import CrossSectionReading, chains_for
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
    plausible_values: Sequence[str] | None = None,
    replicate_weights: Sequence[str] | str | None = None,
    replicate_scale: float | None = None,
    strata: Any = None,
    psu: Any = None,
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
        group: Labels of groups, which each get an intercept and an effect of their own; or a list
            of columns, for several levels, nested or crossed.
        plausible_values: Columns that stand in turn for the outcome. Each gets `chains` chains,
            one by default, and the draws are pooled.
        replicate_weights: The columns of a survey's replicate weights, as a list or as a pattern
            such as `"W_FSTURWT*"`. They give the averages' standard errors.
        replicate_scale: The factor on the replicates' sum of squares. By default it is read from
            the weights.
        strata: A survey's strata, in place of replicate weights.
        psu: Its primary sampling units.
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
    sampler = Sampler.of(options, checkpoint, burn=1200, thin=6, **chains_for(plausible_values))
    standard = BcfPrior.of(preset)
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
        plausible_values=plausible_values,
        replicate_weights=replicate_weights,
        replicate_scale=replicate_scale,
        strata=strata,
        psu=psu,
        offset=offset,
    )
    count = chosen.baseline.trees + 2 * chosen.effect.trees + chosen.noise.trees
    reading.check_footprint(sampler, count)
    family = reading.family_name(family)
    sampling = OutcomeSampling(reading, family, chosen.noise)
    set_family(reading, family, preset, chosen.noise)
    score = ensure_propensity(reading, sampler, chosen.propensity, chosen.multilevel)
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
    amounts = table.rows < reading.used.sum()
    assembly = assemble(table, prior, reading.recipe, treatment, score, amounts)
    levels = reading.levels(prior.multilevel)
    groups = GroupTerms(assembly, outcome, levels, treatment.centred_loading(z))
    regressors = [*assembly.builders["baseline"].inputs, treatment.name]
    by_arm = prior.noise_by_arm and not prior.noise.fixed
    likelihood = Likelihood(assembly, outcome, prior.noise, regressors, by_arm, treatment=z[None])
    sampled = sample(likelihood, table, reading.versions, sampler, "BCF")

    scalars, pieces, arms = likelihood.scalars() | groups.finish(sampled), sampled.pieces, []
    if prior.multilevel and prior.structure == "arms" and not amounts:
        groups.redraw_constants(sampled, z, np.random.default_rng(sampler.seed))
    if prior.structure == "scaled":
        scalars["baseline scale"] = pieces["baseline"].loading[:, 0, 0]
        scalars["control scale"], scalars["treated scale"] = pieces["effect"].loading.T[0]
    for arm in range(len(treatment.arms)):
        latent = outcome.latent(total_in(arm, sampled), reading.name_of("offset"))
        arms.append(likelihood.surfaces(latent, arm, treatment.name))
    return Fitted(arms, scalars, sampled.forests, sampled.notes)
