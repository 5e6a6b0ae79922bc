"""Fits made in R, behind the interface of our own."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.families import Family
from pybartcausal.fits.base import split_shares
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import BartFit, CrossSectionFit
from pybartcausal.posterior.draws import Posterior
from pybartcausal.predictors.surface import Surface, inverse_link
from pybartcausal.sampling.run.sampler import Sampler
from r_compat.adapters.packages import require
from r_compat.adapters.session import Answer

Quantities = dict[str, NDArray]
"""Draws (all chains × rows), by the name of the quantity."""
_HELD_IN_R = (
    "This fit's trees are in R, so they cannot be explained or saved here. "
    "r_compat.from_dbarts(fit) brings over those of dbarts."
)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class RFit(CrossSectionFit):
    """A model that R fitted and that R evaluates. It lives only as long as this process."""

    r: Any
    """R's own object, as rpy2 holds it."""
    seconds: float
    """How long R took to fit."""
    needs: tuple[str, ...]
    """The inputs that `answer` reads."""
    answer: Callable[[Table], Quantities]
    fitted: Quantities | None = None
    """The draws at the rows of the data, if R returned them with the fit."""
    splits: dict[str, pd.Series] | None = None
    _last: dict[tuple, Quantities] = field(default_factory=dict)

    def posterior(self, of: str, newdata: Any = None, **given: Any) -> Posterior:
        """Any of the fit's quantities, for each row."""
        if newdata is None and not given:
            quantities, index = self._training, self.data.index
        else:
            frame = self.data if newdata is None else self.recipe.frame(newdata)
            quantities, index = (
                self._evaluate(self.inputs(frame, self._needs(of), **given)),
                frame.index,
            )
        if of not in quantities:
            raise ValueError(f"This fit has no {of!r}, only {', '.join(map(repr, quantities))}.")
        return Posterior.of(quantities[of], index, self.chains, of)

    def _evaluate(self, table: Table) -> Quantities:
        """R answers for every quantity at once, and slowly, so the last answer is kept."""
        if not table.rows:
            return {name: draws[:, :0] for name, draws in self._training.items()}
        key = (table.names, table.values.tobytes())
        if key not in self._last:
            self._last.clear()
            self._last[key] = self.answer(table)
        return self._last[key]

    def _needs(self, of: str) -> tuple[str, ...]:
        treatment = self.recipe.treatment
        return (*self.needs, treatment.name) if treatment and of == "outcome" else self.needs

    @cached_property
    def _training(self) -> Quantities:
        return self.fitted or self.answer(self.training_inputs)

    def surface(self, of: str) -> Surface:
        raise TypeError(_HELD_IN_R)

    def save(self, path: Any, columns: Any = ()) -> None:
        raise TypeError(_HELD_IN_R)

    def importance(self) -> pd.DataFrame:
        """The share of each forest's splits that are on each input (inputs × forests)."""
        if self.splits is None:
            raise ValueError(f"{self.title} does not report its splits.")
        return split_shares(pd.DataFrame(self.splits))


class RBartFit(RFit, BartFit):
    """A regression fitted in R, with `predict`, `parameters`, `importance` and `summary`."""


class RCausalFit(RFit, CausalFit):
    """A causal model fitted in R, with `effects`, `baseline`, `predict`, `ate` and `summary`."""


def made_by(package: str, answer: Answer) -> dict[str, Any]:
    """The fields that every `RFit` takes from R's answer in the same way."""
    return {
        "title": f"R's {package} {require(package)}",
        "r": answer["model"],
        "seconds": answer.seconds,
        "surfaces": {},
        "forests": {},
    }


def linked(latent: NDArray, family: Family) -> Quantities:
    """A regression's quantities, from its sum of trees."""
    return {"outcome": inverse_link(family.link, latent), "latent": latent}


def contrasted(control: NDArray, treated: NDArray, table: Table, treatment: str) -> Quantities:
    """A causal model's quantities, from the mean in each arm."""
    quantities = {"effect": treated - control, "control": control, "treated": treated}
    if treatment in table:
        quantities["outcome"] = control + table[treatment] * quantities["effect"]
    return quantities


def r_seed(sampler: Sampler) -> int:
    """A seed that fits R's integers. Nearby seeds give far ones, as bcf adds one per chain."""
    return int(sampler.seeds(1)[0].generate_state(1)[0] >> 2)


def scalars_of(answer: Answer, *names: str) -> dict[str, NDArray]:
    """Those of the named parameters that R sampled."""
    return {name: draws for name in names if (draws := answer[name]) is not None}
