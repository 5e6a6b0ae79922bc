"""R's dbarts."""

from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families.base import Outcome
from pybartcausal.models.assembly import split_shares
from pybartcausal.models.priors import BartPrior, check_trees
from pybartcausal.models.reading import CrossSectionReading
from pybartcausal.sampling.run.sampler import Sampler, SamplerOptions
from r_compat.adapters.fits import Quantities, RBartFit, linked, made_by, r_seed, scalars_of
from r_compat.adapters.inputs import Coding
from r_compat.adapters.priors import checked
from r_compat.adapters.session import Answer, call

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
    reading = CrossSectionReading(
        formula, data, None, False, offset=offset, precision_weights=precision_weights
    )
    table, outcome = reading.rows()
    coding = Coding.of("dbarts", table, reading.recipe.confounders)
    regression = Regression.of(coding, table, outcome, trees, prior, sampler, change_move)
    offsets, answer = tuple(filter(None, [reading.name_of("offset")])), regression.answer

    def evaluate(rows: Table) -> Quantities:
        return linked(regression.latent(rows) + sum(rows[name] for name in offsets), outcome.family)

    return RBartFit(
        needs=(*coding.inputs, *offsets),
        answer=evaluate,
        scalars=scalars_of(answer, "sigma", "k"),
        splits={"forest": coding.gather(answer["splits"])},
        **made_by("dbarts", answer),
        **reading.fields("R's dbarts", sampler, trees=trees, prior=prior, preset="paper"),
    )


@dataclass(frozen=True, eq=False)
class Regression:
    """One call of `dbarts::bart2`."""

    coding: Coding
    answer: Answer
    centre: float
    """What a probit shrinks to. dbarts gets it as an offset."""

    @classmethod
    def of(
        cls,
        coding: Coding,
        table: Table,
        outcome: Outcome,
        trees: int,
        prior: BartPrior,
        sampler: Sampler,
        change_move: bool = True,
    ) -> "Regression":
        centre = 0.0 if outcome.family.noise else outcome.scaled(centred=prior.centred).centre
        settings = bart2_settings(trees, prior, sampler, change_move)
        shares = coding.spread(split_shares(coding.inputs, prior))
        if np.ptp(shares) > 0:
            settings["split.probs"] = shares
        if outcome.weights is not None:
            settings["weights"] = outcome.weights
        if centre or np.any(outcome.offset):
            settings["offset"] = np.full(table.rows, centre) + outcome.offset
        if outcome.family.noise and prior.noise.guess is None and len(shares) >= table.rows - 1:
            settings["sigest"] = np.std(outcome.y - outcome.offset, ddof=1)  # else dbarts stops
        data = {"x": coding.matrix(table), "names": coding.names, "y": outcome.y}
        answer = call(
            "dbarts", "fit", r_seed(sampler), settings=settings, **data, **k_hyperprior(prior)
        )
        return cls(coding, answer, centre)

    def latent(self, table: Table) -> NDArray:
        """Draws (all chains × rows) of the sum of trees, without any offset of the user's."""
        model, x = self.answer["model"], self.coding.matrix(table)
        draws = call("dbarts", "predict", model=model, x=x)["latent"]
        return draws.reshape(-1, table.rows) + self.centre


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
    return {"k_df": degrees, "k_scale": float(prior.chi_scale)}
