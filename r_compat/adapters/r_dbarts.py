"""R's dbarts."""

from typing import Any, Unpack

import numpy as np

from pybartcausal.design import Table
from pybartcausal.models.assembly import split_shares
from pybartcausal.models.priors import BartPrior, check_trees
from pybartcausal.models.reading import Reading
from pybartcausal.sampling.chains import Sampler, SamplerOptions
from r_compat.adapters.fits import Quantities, RBartFit, linked, made_by
from r_compat.adapters.inputs import Coding
from r_compat.adapters.priors import checked
from r_compat.adapters.session import call

WITHOUT_CHANGE = {"birth_death": 0.9, "swap": 0.1, "change": 0.0, "birth": 0.5}


def dbarts(
    formula: Any,
    data: Any,
    *,
    trees: int = 200,
    prior: BartPrior | None = None,
    offset: Any = None,
    precision_weights: Any = None,
    change_move: bool = True,
    **options: Unpack[SamplerOptions],
) -> RBartFit:
    """Fit `pybartcausal.bart(..., preset="paper")`'s model with R's dbarts, on one thread.

    dbarts' change move lacks its proposal ratio, so it samples a slightly different posterior.
    `change_move=False` switches the move off. The other arguments are those of `bart`.
    """
    sampler, prior = Sampler.of(options), checked(prior or BartPrior.of("paper"), "dbarts")
    reading = Reading(
        formula, data, None, False, offset=offset, precision_weights=precision_weights
    )
    table, outcome = reading.rows()
    coding = Coding.of("dbarts", table, reading.recipe.confounders)
    shift = outcome.scaled(centred=prior.centred).centre if outcome.binary else 0.0
    offsets = (offset_name,) if (offset_name := reading.name_of("offset")) else ()

    settings = bart2_settings(trees, prior, sampler, change_move)
    shares = coding.spread(split_shares(coding.inputs, prior))
    if np.ptp(shares) > 0:
        settings["split.probs"] = shares
    if outcome.weights is not None:
        settings["weights"] = outcome.weights
    if offsets or shift:
        settings["offset"] = np.full(table.rows, shift) + outcome.offset
    answer = call(
        "dbarts",
        "fit",
        r_seed(sampler),
        x=coding.matrix(table),
        names=coding.names,
        y=outcome.y,
        settings=settings,
        **k_hyperprior(prior),
    )

    def evaluate(rows: Table) -> Quantities:
        latent = call("dbarts", "predict", model=answer["model"], x=coding.matrix(rows))["latent"]
        latent = latent.reshape(sampler.chains * sampler.draws, rows.rows)
        return linked(latent + shift + sum(rows[name] for name in offsets), outcome.binary)

    return RBartFit(
        needs=(*coding.inputs, *offsets),
        answer=evaluate,
        scalars={name: answer[name] for name in ("sigma", "k") if answer[name] is not None},
        splits={"forest": coding.gather(answer["splits"])},
        **made_by("dbarts", answer),
        **reading.fields("dbarts", sampler, trees=trees, prior=prior, preset="paper"),
    )


def bart2_settings(
    trees: int, prior: BartPrior, sampler: Sampler, change_move: bool
) -> dict[str, Any]:
    """Arguments of `dbarts::bart2`, which divides its counts by the thinning."""
    check_trees(trees)
    settings = {
        "n.trees": trees,
        "n.chains": sampler.chains,
        "n.burn": -(-sampler.burn // sampler.thin) * sampler.thin,
        "n.samples": sampler.draws * sampler.thin,
        "n.thin": sampler.thin,
        "printEvery": sampler.thin,
        "n.cuts": prior.cuts.count,
        "k": float(prior.k),
        "base": float(prior.base),
        "power": float(prior.power),
        "sigdf": float(prior.noise.df),
        "sigquant": float(prior.noise.quantile),
        "sigest": np.nan if prior.noise.guess is None else float(prior.noise.guess),
    }
    return settings if change_move else settings | {"proposal.probs": WITHOUT_CHANGE}


def k_hyperprior(prior: BartPrior) -> dict[str, float | None]:
    """The arguments of dbarts' `chi(ν, s)`, which really has 2ν − 1 degrees of freedom."""
    degrees = None if prior.k_df is None else (prior.k_df + 1) / 2
    return {"k_df": degrees, "k_scale": float(prior.k_scale)}


def r_seed(sampler: Sampler) -> int:
    """A seed that fits R's integers. Nearby seeds give far ones, as bcf adds one per chain."""
    return int(sampler.seeds(1)[0].generate_state(1)[0] >> 2)
