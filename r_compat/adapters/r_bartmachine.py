"""R's bartMachine."""

from typing import Any, Unpack

import numpy as np
import pandas as pd

from pybartcausal.design import Table
from pybartcausal.families import BINARY
from pybartcausal.models.priors import BartPrior, check_trees
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions
from r_compat.adapters.fits import Quantities, RBartFit, made_by, r_seed, scalars_of
from r_compat.adapters.inputs import aliased
from r_compat.adapters.priors import checked
from r_compat.adapters.session import call


def bartMachine(
    formula: Any,
    data: Any,
    *,
    trees: int = 50,
    prior: BartPrior | None = None,
    **options: Unpack[SamplerOptions],
) -> RBartFit:
    """Fit a regression or a probit with R's bartMachine, which takes missing covariates.

    It has no grid, so the prior's `cuts` play no part. It keeps every sweep after the burn-in in
    Java's memory, whatever `thin` is. The arguments are those of `pybartcausal.bart`.
    """
    sampler, prior = Sampler.of(options), checked(prior or BartPrior.of("paper"), "bartMachine")
    check_trees(trees)
    reading = CrossSectionReading(formula, data, None, False)
    (table, outcome), names = reading.rows(), reading.recipe.confounders
    kept = sampler.thin * np.arange(1, sampler.draws + 1)
    settings = {
        "num_trees": trees,
        "num_burn_in": sampler.burn,
        "num_iterations_after_burn_in": kept[-1],
        "alpha": prior.base,
        "beta": prior.power,
        "k": prior.k,
        "q": prior.noise.quantile,
        "nu": prior.noise.df,
    }
    answer = call(
        "bartMachine",
        "fit",
        r_seed(sampler),
        x=aliased(table.select(names)),
        y=outcome.y,
        binary=outcome.family is BINARY,
        chains=sampler.chains,
        kept=kept,
        settings=settings,
    )

    def evaluate(rows: Table) -> Quantities:
        x = aliased(rows.select(names))
        new = call("bartMachine", "predict", model=answer["model"], x=x, kept=kept)
        return {"outcome": new["outcome"]}

    splits = np.bincount(answer["source"].astype(np.intp) - 1, answer["splits"], len(names))
    return RBartFit(
        needs=names,
        answer=evaluate,
        scalars=scalars_of(answer, "sigma"),
        splits={"forest": pd.Series(splits, names)},
        **made_by("bartMachine", answer),
        **reading.fields("R's bartMachine", sampler, trees=trees, prior=prior, preset="paper"),
    )
