"""Bayesian additive regression trees."""

from collections.abc import Sequence
from typing import Any, Unpack

from pybartcausal.fits.cross_section import BartFit
from pybartcausal.models.chain_states import remember
from pybartcausal.models.family_choice import set_family
from pybartcausal.models.priors import BartPrior, check_trees
from pybartcausal.models.reading import CrossSectionReading, chains_for
from pybartcausal.models.regression import regress
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions


def bart(
    formula: Any,
    data: Any,
    *,
    family: str = "auto",
    trees: int = 200,
    prior: BartPrior | None = None,
    preset: str = "default",
    offset: Any = None,
    precision_weights: Any = None,
    group: Any = None,
    plausible_values: Sequence[str] | None = None,
    checkpoint: Checkpoint = None,
    **options: Unpack[SamplerOptions],
) -> BartFit:
    """Fit a sum of regression trees.

    Args:
        formula: Such as `"y ~ ."`; or a matrix of covariates.
        data: A data frame; or, after a matrix, the outcome.
        family: `"normal"`, `"binary"`, `"count"`, or `"positive"` for a skewed outcome that may
            have zeros. `"auto"` chooses among them.
        trees: The number of trees.
        prior: A prior, in place of the preset's.
        preset: `"paper"` for the published prior, with dbarts' grid of cuts.
        offset: A known part of the mean, on the scale of the link: for counts, the log exposure.
        precision_weights: A row with weight w has the noise variance σ² / w.
        group: Labels of groups that each get a random intercept; or a list of columns, for several
            levels, nested or crossed.
        plausible_values: Columns that stand in turn for the outcome. Each gets `chains` chains,
            one by default, and the draws are pooled.
        checkpoint: A folder in which the chains save their state. The same call resumes from it.
        **options: `chains`, `burn`, `draws`, `thin`, `seed`, `n_jobs` and `progress`.

    The per-row options take a column's name or an array.
    """
    sampler = Sampler.of(options, checkpoint, **chains_for(plausible_values))
    standard = BartPrior.of(preset)
    reading = CrossSectionReading(
        formula,
        data,
        None,
        False,
        offset=offset,
        precision_weights=precision_weights,
        group=group,
        plausible_values=plausible_values,
    )
    check_trees(trees)
    reading.check_footprint(sampler, trees + (prior or standard).noise.trees)
    set_family(reading, reading.family_name(family), preset, (prior or standard).noise)
    table, outcome = reading.rows()
    extras = reading.name_of("offset"), reading.levels(), None, reading.versions
    names = reading.recipe.confounders
    fitted = regress(
        table, names, outcome, trees, prior or standard, sampler, "BART", None, *extras
    )
    fit = BartFit(
        title=reading.family.model_title,
        surfaces=fitted.arms[0],
        scalars=fitted.scalars,
        forests=fitted.forests,
        notes=fitted.notes,
        **reading.fields(
            "bart", sampler, {"prior": standard}, trees=trees, prior=prior, preset=preset
        ),
    )
    return remember(fit, sampler)
