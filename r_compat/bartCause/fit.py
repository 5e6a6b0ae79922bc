"""The result of `bartc`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.fits.cross_section import BartFit
from r_compat.bartCause import averages
from r_compat.bartCause.averages import Average
from r_compat.bartCause.inputs import Inputs
from r_compat.bartCause.rows import Units
from r_compat.dbarts import Bart
from r_compat.spelling.arguments import choice, number, optional
from r_compat.spelling.results import RList, by_chain, noise_stream


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bartc(RList):
    """R's fields, computed when first read. `native` is the pybartcausal fit of the response."""

    inputs: Inputs
    units: Units
    fit_rsp: Bart
    fit_trt: Any
    method_rsp: str
    method_trt: str
    estimand: str
    commonSup_rule: str
    commonSup_cut: float | None
    group_by: pd.Categorical | None
    use_ranef: bool
    group_effects: bool
    call: str | None

    @property
    def native(self) -> BartFit:
        return self.fit_rsp.native

    @property
    def data_rsp(self) -> Any:
        return self.fit_rsp.data

    @property
    def n_chains(self) -> int:
        return self.native.chains.count

    @property
    def name_trt(self) -> str:
        return self.units.treatment

    @property
    def trt(self) -> NDArray:
        return self.units.z.copy()

    @property
    def p_score(self) -> NDArray | None:
        return self.units.score

    @property
    def missingRows(self) -> NDArray:
        return np.isnan(self.units.y)

    @cached_property
    def mu_hat_obs(self) -> NDArray:
        return by_chain(self.per_row("mu_obs"), self.n_chains, False)

    @cached_property
    def mu_hat_cf(self) -> NDArray:
        return by_chain(self.per_row("mu_cf"), self.n_chains, False)

    @cached_property
    def samples_p_score(self) -> NDArray | None:
        if self.units.propensity is None:
            return None
        return by_chain(self.per_row("p_score"), self.fit_trt.n_chains, False)

    @cached_property
    def _sds(self) -> NDArray:
        blocks = self.units.blocks(np.arange(len(self.units.y)), self.rng)
        return np.hstack([[m.std(axis=0, ddof=1) for m in (b.mu_obs, b.mu_cf)] for b in blocks])

    @property
    def sd_obs(self) -> NDArray:
        return self._sds[0]

    @property
    def sd_cf(self) -> NDArray:
        return self._sds[1]

    @cached_property
    def commonSup_sub(self) -> NDArray:
        """Whether each row's counterfactual is known well enough to count (Hill and Su's rules)."""
        from scipy.special import chdtri

        z, cut = self.units.z, self.commonSup_cut
        if cut is None:
            return np.ones(len(z), bool)
        if self.commonSup_rule == "chisq":
            return (self.sd_cf / self.sd_obs) ** 2 <= chdtri(1, cut)
        largest = np.where(z == 1, self.sd_obs[z == 1].max(), self.sd_obs[z == 0].max())
        return self.sd_cf <= largest + cut * self.sd_obs.std(ddof=1)

    @cached_property
    def est(self) -> Any:
        """For `"p.weight"`, each draw's estimate and standard error, along the last axis."""
        if self.method_rsp == "bart":
            return None
        pairs = {
            name: by_chain(np.column_stack([own.draws, np.sqrt(own.added)]), self.n_chains, False)
            for name, own in self.averages("pate").items()
        }
        return self.by_group(pairs)

    @cached_property
    def rng(self) -> np.random.Generator:
        return noise_stream(self.native.call.options["seed"])

    @property
    def inferential(self) -> NDArray:
        """The rows of the estimand's arm."""
        return averages.tilt(self.units.z, self.estimand) == 1

    def per_row(self, name: str, rows: NDArray | None = None) -> NDArray:
        """Draws × rows of one of a `Block`'s quantities."""
        rows = np.arange(len(self.units.y)) if rows is None else rows
        return np.hstack([getattr(block, name) for block in self.units.blocks(rows, self.rng)])

    def groups(self, total: bool = False) -> dict[Any, NDArray]:
        """The positions of the rows that each estimate averages."""
        kept = self.commonSup_sub & (self.inferential | (self.method_rsp != "bart"))
        if not self.group_effects or self.group_by is None:
            return {self.estimand: np.flatnonzero(kept)}
        codes, levels = self.group_by.codes, self.group_by.categories
        rows = {level: np.flatnonzero(kept & (codes == at)) for at, level in enumerate(levels)}
        return rows | ({TOTAL: np.flatnonzero(kept)} if total else {})

    def averages(self, target: str, total: bool = False) -> dict[Any, Average]:
        """The estimates. One with none of the estimand's rows is NaN."""
        out, nothing = {}, np.full(self.native.chains.total, np.nan)
        for name, rows in self.groups(total).items():
            if not self.inferential[rows].any():
                out[name] = Average(nothing, nothing, nothing)
            elif self.method_rsp == "bart" or target in ("cate", "sate"):
                own = rows[self.inferential[rows]]
                out[name] = averages.modelled(self.units, own, target, self.rng)
            else:
                out[name] = averages.weighted(self.units, rows, self.estimand, self.rng)
        return out

    def by_group(self, values: dict[Any, Any] | pd.Series) -> Any:
        return values if self.group_effects else values[self.estimand]

    def __repr__(self) -> str:
        own = self.averages("cate" if self.method_rsp == "bart" else "pate")
        means = ", ".join(f"{average.draws.mean():.4g}" for average in own.values())
        kind = "conditional" if self.method_rsp == "bart" else "population"
        return f"Call:\n{self.call}\n\nTreatment effect ({self.estimand}, {kind} average): {means}"


class _Total:
    """The key of all groups together, which no group's own label can equal."""

    def __str__(self) -> str:
        return "total"


TOTAL = _Total()


def support(rule: str, cut: Any) -> dict[str, Any]:
    """The fields of a common-support rule, with its default cut."""
    rule, cut = choice("commonSup_rule", rule, "none", "sd", "chisq"), optional(cut)
    if rule == "sd":
        cut = number("commonSup_cut", 1.0 if cut is None else cut, -np.inf)
    elif rule == "chisq":
        cut = number("commonSup_cut", 0.05 if cut is None else cut, 0, 1)
    elif cut is not None:
        raise ValueError("commonSup_cut needs commonSup_rule='sd' or 'chisq'.")
    return {"commonSup_rule": rule, "commonSup_cut": cut}
