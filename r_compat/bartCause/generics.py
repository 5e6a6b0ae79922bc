"""`summary`, `extract`, `fitted`, `predict` and `refit` for fits of `bartc`."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import DataError, row_labels
from pybartcausal.design.row_options import checked_values
from pybartcausal.posterior.intervals import normal_limits
from r_compat.bartCause import averages
from r_compat.bartCause.fit import TOTAL, Bartc, support
from r_compat.bartCause.fitting import propensity
from r_compat.bartCause.inputs import GROUP
from r_compat.spelling.arguments import choice, dotted, number, refuse
from r_compat.spelling.results import Fields, by_chain

_TARGETS = {"pate": "population", "sate": "sample", "cate": "conditional"}
_STYLES = {"norm": "normal approximation", "quant": "empirical quantiles", "hpd": "highest density"}
_EITHER = ("mu_0", "mu_1", "y_0", "y_1", "icate", "ite", "p_score")
_TYPES = (*_TARGETS, "sigma", "mu_obs", "mu_cf", "y_cf", *_EITHER, "p_weights")


class Summary(Fields):
    """R's fields; `estimates` is the table."""

    def __repr__(self) -> str:
        info, cut = self.ci_info, 0 if self.n_cut is None else self.n_cut.to_numpy().sum()
        lines = [
            f"Call: {self.call}\n\nCausal inference model fit by:",
            f"  model.rsp: {self.method_rsp}\n  model.trt: {self.method_trt}\n",
            f"Treatment effect ({_TARGETS[info.target]} average):",
            self.estimates.to_string(float_format="{:.4g}".format),
            f"Estimates fit from {self.n_obs - cut:,} total observations",
            f"{100 * info.ci_level:g}% credible interval calculated by: {_STYLES[info.ci_style]}",
        ]
        if self.n_cut is not None:
            rule = f"'{self.commonSup_rule}' rule, cutoff {self.commonSup_cut:g}"
            lines += [f"Rows without common support ({rule}):", self.n_cut.to_string()]
        draws = f"{self.n_samples:,} posterior samples times {self.n_chains} chains"
        return "\n".join([*lines, f"Result based on {draws}"])


@dotted
def summary(
    object: Bartc,
    target: str = "pate",
    ci_style: str = "norm",
    ci_level: float = 0.95,
    pate_style: str = "ppd",
) -> Summary:
    """The average effect in the population, in the sample, or conditional on the covariates."""
    target, style = choice("target", target, *_TARGETS), choice("ci_style", ci_style, *_STYLES)
    level, pate = (
        number("ci_level", ci_level, 0, 1),
        choice("pate_style", pate_style, "ppd", "var.exp"),
    )
    if object.method_rsp != "bart":
        refuse(
            (target, pate) != ("pate", "ppd"),
            "With 'p.weight', another target or pate_style",
            _PATE,
        )
    own = object.averages(
        "var.exp" if (target, pate) == ("pate", "var.exp") else target, total=True
    )
    labels = [str(name) if name is TOTAL else name for name in own]
    rows = [(a.draws.mean(), a.sd, *_interval(a, style, level)) for a in own.values()]
    table = pd.DataFrame(rows, labels, ["estimate", "sd", "ci.lower", "ci.upper"])
    if object.group_effects:
        table["n"] = [len(rows) for rows in object.groups(total=True).values()]
    return Summary(
        **{name: object[name] for name in ("call", "method_rsp", "method_trt", "n_chains")},
        **support(object.commonSup_rule, object.commonSup_cut),
        ci_info=Fields(target=target, ci_style=style, ci_level=level, pate_style=pate),
        n_obs=len(object.trt),
        n_samples=object.native.chains.draws,
        estimates=table,
        n_cut=None if object.commonSup_cut is None else _cut(object),
    )


_PATE = "it estimates the population's effect, with the influence function's variance."


def _interval(average: averages.Average, style: str, level: float) -> Any:
    if style == "norm" or np.isnan(average.sd):
        return normal_limits(average.draws.mean(), average.sd, level)
    if style == "quant":
        return np.quantile(average.noisy, [(1 - level) / 2, (1 + level) / 2])
    return averages.shortest_interval(average.noisy, level)


def _cut(fit: Bartc) -> pd.DataFrame:
    cut = ~fit.commonSup_sub
    arms = pd.DataFrame({"trt": cut & (fit.trt == 1), "ctl": cut & (fit.trt == 0)})
    return arms.groupby(fit.group_by if fit.group_effects else np.full(len(cut), "all")).sum()


def _chosen(fit: Bartc, sample: str) -> NDArray:
    return np.flatnonzero(
        fit.inferential | (choice("sample", sample, "inferential", "all") == "all")
    )


@dotted
def extract(
    object: Bartc, type: str = "pate", sample: str = "inferential", combineChains: bool = True
) -> Any:
    """Draws of an average effect or of `sigma`, or draws × rows of the other types."""
    type, rows, chains = choice("type", type, *_TYPES), _chosen(object, sample), object.n_chains
    if type in _TARGETS:
        plain = object.method_rsp != "bart" and type == "pate"
        own = object.averages(type).items()
        draws = {n: by_chain(a.draws if plain else a.noisy, chains, combineChains) for n, a in own}
        return object.by_group(draws)
    if type == "sigma":
        if object.native.binary:
            raise ValueError("A binary response has no sigma.")
        return by_chain(object.native.scalars["sigma"], chains, combineChains)
    if type == "p_weights":
        weights = averages.tilt(object.per_row("bounded_score"), object.estimand)
        weights *= object.units.weights
        out = (weights / weights.sum(axis=1, keepdims=True))[:, rows]
    else:
        out = object.per_row(type, rows)
    return _laid_out(object, type, out, combineChains)


def _laid_out(fit: Bartc, type: str, draws: NDArray, combine: bool) -> NDArray:
    if type.startswith("p_") and (len(draws) == 1 or fit.units.propensity is None):
        return draws[0]
    return by_chain(draws, (fit.fit_trt if type == "p_score" else fit).n_chains, combine)


def fitted(object: Bartc, type: str = "pate", sample: str = "inferential") -> Any:
    """The mean of `extract`. For an average effect no noise is drawn."""
    type, rows = choice("type", type, *_TYPES), _chosen(object, sample)
    if type in _TARGETS:
        means = {name: own.draws.mean() for name, own in object.averages(type).items()}
        return object.by_group(pd.Series(means))
    if type in ("sigma", "p_weights"):
        draws = extract(object, type, sample)
        return draws.mean(axis=0) if type == "sigma" or draws.ndim > 1 else draws
    blocks = object.units.blocks(rows, object.rng)
    return np.concatenate([getattr(block, type).mean(axis=0) for block in blocks])


@dotted
def predict(
    object: Bartc, newdata: Any, group_by: Any = None, type: str = "mu", combineChains: bool = True
) -> NDArray:
    """Draws × rows. `"mu"` and `"y"` need the treatment's column, and a given propensity `ps`."""
    type, inputs = choice("type", type, "mu", "y", *_EITHER), object.inputs
    recipe = inputs.coding.recipe
    wide = isinstance(newdata, np.ndarray) and newdata.shape[1:] == (len(recipe.variables) + 1,)
    frame = recipe.frame(newdata[:, :-1] if wide else newdata)
    if wide:  # as in the fit's own matrix, the treatment comes last
        frame = frame.assign(**{inputs.treatment: newdata[:, -1]})
    groups = _new_groups(object, frame, group_by)
    x = inputs.coding.read(
        frame.assign(**{GROUP: groups}) if inputs.fixed_groups else frame, "newdata"
    )
    score = None if object.fit_trt is None else propensity(object.fit_trt, x, groups)
    if object.method_trt == "fixed" and (inputs.score or type == "p_score"):
        score = checked_values(frame, inputs.score or "ps", "propensity")
    z = np.zeros(x.rows)
    if type in ("mu", "y"):
        z = checked_values(frame, recipe.read_treatment(frame), "treatment")
    observed = z, np.full(x.rows, np.nan), np.ones(x.rows)
    units = inputs.units((object.fit_rsp, object.fit_trt), x, groups, score, observed)
    draws = replace(object, units=units)
    vars(draws)["rng"] = object.rng  # go on with the same noise, rather than repeat it
    name = f"{type}_obs" if type in ("mu", "y") else type
    return _laid_out(object, type, draws.per_row(name), combineChains)


def _new_groups(fit: Bartc, frame: pd.DataFrame, given: Any) -> Any:
    if fit.group_by is None:
        if given is not None:
            raise TypeError("The model was fitted without group_by.")
        return None
    if (spec := fit.inputs.group if given is None else given) is None:
        raise DataError("The model has groups, so new rows need group_by.")
    return row_labels(frame, spec, "group_by").array


@dotted
def refit(
    object: Bartc,
    newresp: Any = None,
    commonSup_rule: str | None = None,
    commonSup_cut: float | None = None,
) -> Bartc:
    """The same draws under another rule of common support."""
    refuse(newresp is not None, "newresp", "call bartc again.")
    if commonSup_rule is None:
        commonSup_rule = object.commonSup_rule
        commonSup_cut = object.commonSup_cut if commonSup_cut is None else commonSup_cut
    return replace(object, **support(commonSup_rule, commonSup_cut))
