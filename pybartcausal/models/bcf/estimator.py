"""Bayesian causal forests."""

from typing import Any, Unpack

from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.bcf.terms import BcfPrior, assemble
from pybartcausal.models.chain_states import remember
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
        survey_weights: Weights for the average effects. Their scale does not matter.
        precision_weights: A row with weight w has the noise variance σ² / w.
        group: Labels of groups that each get a random intercept.
        offset: A known part of the mean (of the probit, for a two-valued outcome).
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
    reading.check_footprint(sampler, chosen.baseline.trees + 2 * chosen.effect.trees)
    score = ensure_propensity(reading, sampler, chosen.propensity)
    table, outcome = reading.rows()
    outcome, treated = outcome.scaled(), table[reading.treatment.name]

    with sampler.explain_waits():
        assembly = assemble(table, chosen, reading.recipe, reading.treatment, score)
        groups = group_scale(outcome)
        if name := reading.name_of("group"):
            assembly.term("groups").groups(name, groups)
        regressors = table.select([*assembly.builders["baseline"].inputs, reading.treatment.name])
        by_arm = chosen.noise_by_arm and not chosen.noise.fixed
        model = outcome.family.model(
            outcome, assembly.terms(), chosen.noise, regressors, treated, by_arm
        )
        sampled = assembly.collect(model, *sampler.run([model], "BCF"))

    scalars = outcome.family.scalars(outcome, model, sampled.draws)
    if group is not None:
        scalars["group sd"] = outcome.spread * sampled.sds[groups]
    if chosen.structure == "scaled":
        scalars["baseline scale"] = sampled.pieces["baseline"].loading[:, 0, 0]
        scalars["control scale"], scalars["treated scale"] = sampled.pieces["effect"].loading.T[0]
    sums = [sum((piece.at(arm) for piece in sampled.pieces.values()), Surface()) for arm in (0, 1)]
    means = [outcome.mean(outcome.latent(total, reading.name_of("offset"))) for total in sums]
    fit = CausalFit(
        title="Bayesian causal forest",
        surfaces=reading.treatment.quantities(means[0], means[1]),
        scalars=scalars,
        forests=sampled.forests,
        notes=sampled.notes,
        **reading.fields(
            "bcf", sampler, {"prior": standard}, trees=trees, prior=prior, preset=preset
        ),
    )
    fit.warn_of_poor_overlap()
    return remember(fit, sampler)
