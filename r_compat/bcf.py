"""R's bcf, in its own spelling and with no R needed. R's `NULL` is `None`."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pybartcausal as pbc
from pybartcausal.design import Column, DataError, Table, build, from_arrays
from pybartcausal.design.row_options import checked_values
from pybartcausal.families import NORMAL
from pybartcausal.families.base import Outcome
from pybartcausal.fits.causal import CausalFit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.convergence import diagnose
from r_compat.spelling.arguments import choice, count, dotted, number, refuse, run_options, several
from r_compat.spelling.matrices import Coding, native_frame, outcome_as_given, refuse_gaps, terms
from r_compat.spelling.results import Fields, RList, stacked

__all__ = ["Bcf", "Prediction", "bcf", "predict", "summary"]

_PI_IN = {"control": "baseline", "moderate": "effect", "both": "both", "none": "none"}
_SURFACES = {"tau": "effect", "mu": "control", "yhat": "outcome"}
_Z = "(z)"


@dataclass(frozen=True, eq=False, repr=False)
class Prediction(RList):
    """`tau`, `mu` and `yhat`, as draws × rows with the chains stacked, computed when first read."""

    native: CausalFit
    table: Table
    index: pd.Index
    w: NDArray | None = None

    def posterior(self, name: str) -> pbc.Posterior:
        """`"tau"`, `"mu"` or `"yhat"`, for means and intervals without the whole matrix."""
        return self.native.evaluate(_SURFACES[name], self.table, self.index)

    @cached_property
    def tau(self) -> NDArray:
        return stacked(self.posterior("tau"))

    @cached_property
    def mu(self) -> NDArray:
        """The mean outcome without treatment."""
        return stacked(self.posterior("mu"))

    @cached_property
    def yhat(self) -> NDArray:
        return stacked(self.posterior("yhat"))

    def _scalars(self) -> dict[str, NDArray]:
        rows = len(self.index)
        weights, one = np.ones(rows) if self.w is None else self.w, np.zeros(rows, int)
        return {
            f"{name}_bar": ratio(*weighted_sums(self.posterior(name), one, 1, weights))[:, 0]
            for name in _SURFACES
        }

    @cached_property
    def coda_chains(self) -> list[pd.DataFrame]:
        """For each chain, its draws of the single numbers."""
        frame, draws = pd.DataFrame(self._scalars()), self.native.chains.draws
        return [own.reset_index(drop=True) for _, own in frame.groupby(frame.index // draws)]

    def __repr__(self) -> str:
        return (
            f"bcf: {self.native.chains.total:,} draws of tau, mu, yhat x {len(self.index):,} rows"
        )


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Bcf(Prediction):
    """R's fields. `native` is the pybartcausal fit, whose columns are marked by their forest."""

    codings: tuple[Coding, Coding]
    sigma: NDArray
    mu_scale: NDArray
    tau_scale: NDArray
    b0: NDArray
    b1: NDArray
    sdy: float
    muy: float
    perm: NDArray
    include_pi: str
    random_seed: int
    has_file_output: bool = False

    def _scalars(self) -> dict[str, NDArray]:
        scales = {name: self[name] for name in ("mu_scale", "tau_scale", "b0", "b1")}
        return {"sigma": self.sigma, **super()._scalars(), **scales}

    @cached_property
    def raw_chains(self) -> list[Fields]:
        """The draws of each chain on its own."""
        names = [*_SURFACES, "sigma", "mu_scale", "tau_scale", "b0", "b1"]
        parts = zip(
            *(np.split(self[name], self.native.chains.count) for name in names), strict=True
        )
        return [Fields(**dict(zip(names, own, strict=True))) for own in parts]


@dotted
def bcf(
    y: Any,
    z: Any,
    x_control: Any,
    x_moderate: Any = None,
    pihat: Any = None,
    w: Any = None,
    random_seed: int | None = None,
    n_chains: int = 4,
    n_threads: int | None = None,
    nburn: int | None = None,
    nsim: int | None = None,
    nthin: int = 1,
    update_interval: int = 100,
    ntree_control: int = 200,
    sd_control: float | None = None,
    base_control: float = 0.95,
    power_control: float = 2.0,
    ntree_moderate: int = 50,
    sd_moderate: float | None = None,
    base_moderate: float = 0.25,
    power_moderate: float = 3.0,
    no_output: bool = False,
    save_tree_directory: str = ".",
    log_file: str | None = None,
    nu: float = 3.0,
    lambda_: float | None = None,
    sigq: float = 0.9,
    sighat: float | None = None,
    include_pi: str = "control",
    use_muscale: bool = True,
    use_tauscale: bool = True,
    verbose: bool = True,
) -> Bcf:
    """Hahn, Murray and Carvalho's Bayesian causal forest. As in R, y is always continuous."""
    given = dict(locals())
    for name in (name for name in ("pihat", "nburn", "nsim") if given[name] is None):
        raise TypeError(f"bcf needs {name}, which has no default.")
    codings, table, frame, y = _read(y, x_control, x_control if x_moderate is None else x_moderate)
    treated, score = _treatment(frame, z, "z"), _score(frame, pihat, "pihat")
    w = None if w is None else checked_values(frame, w, "weights")
    used = slice(None) if w is None else w > 0
    outcome = Outcome(y[used], NORMAL, weights=None if w is None else w[used]).scaled()
    name, data = native_frame(table.with_values(_Z, treated), frame.index, y, "y", False)
    control, moderate = np.split(np.array(table.names, object), [len(codings[0].entries)])
    native = pbc.bcf(
        f"{name} ~ {terms(control)} | {terms([_Z])} | {terms(moderate)}",
        data,
        propensity=score,
        precision_weights=w,
        prior=_prior(given, outcome),
        preset="paper",
        chains=count("n_chains", n_chains),
        burn=count("nburn", nburn, 0),
        draws=count("nsim", nsim),
        thin=count("nthin", nthin),
        **run_options(random_seed, n_threads, verbose, "random_seed"),
    )
    b0, b1 = (native.scalars[f"{arm} scale"] for arm in ("control", "treated"))
    return Bcf(
        *(native, native.training_inputs, frame.index, w),
        codings=codings,
        sigma=native.scalars["sigma"],
        mu_scale=native.scalars["baseline scale"],
        tau_scale=b1 - b0,
        b0=b0,
        b1=b1,
        sdy=outcome.spread,
        muy=outcome.centre,
        perm=np.argsort(-treated, kind="stable") + 1,
        include_pi=include_pi,
        random_seed=native.call.options["seed"],
    )


def _read(y: Any, control: Any, moderate: Any) -> tuple[Any, Table, pd.DataFrame, NDArray]:
    """The two matrices' codings, both as one table, a frame with their index, and the outcome."""
    read = []
    for x, what in ((control, "x_control"), (moderate, "x_moderate"))[: 2 - (moderate is control)]:
        formula, frame = from_arrays(x, y)
        design = build(formula, frame, causal=False, dot="everything")
        values = outcome_as_given(design, frame)[0]
        refuse_gaps(design.covariates, frame.index, what)
        coding = Coding.as_dbarts(design.recipe, design.covariates, drop_constant=False)
        read.append((coding, coding.matrix(design.covariates), frame))
    (first, x_control, frame), (second, x_moderate, _) = read[0], read[-1]
    return (
        (first, second),
        _joined(x_control, x_moderate),
        frame,
        checked_values(frame, values, "y"),
    )


def _joined(control: Table, moderate: Table) -> Table:
    """New rows may differ between the two matrices, so even equal columns are kept apart."""
    if control.rows != moderate.rows:
        raise DataError(f"The two matrices have {control.rows:,} and {moderate.rows:,} rows.")
    names = [f"mu: {name}" for name in control.names] + [f"tau: {name}" for name in moderate.names]
    return Table(tuple(map(Column, names)), np.concatenate([control.values, moderate.values]))


def _treatment(frame: pd.DataFrame, z: Any, what: str) -> NDArray:
    values = checked_values(frame, z, what)
    if not np.isin(values, (0, 1)).all():
        raise DataError(f"{what} must be 0 for controls and 1 for the treated.")
    return values


def _score(frame: pd.DataFrame, given: Any, what: str) -> NDArray:
    values = checked_values(frame, given, what)
    refuse(
        ((values < 0) | (values > 1)).any(),
        f"{what} outside 0 to 1",
        "give probabilities, and put any other score among the covariates.",
    )
    return values


def _prior(given: dict[str, Any], outcome: Outcome) -> pbc.BcfPrior:
    """`sd_control` and `sd_moderate` are in y's units, but `sighat` and `lambda` in its sds."""
    paper, forests = pbc.BcfPrior.of("paper"), {}
    for name, part, flag in (("baseline", "control", "mu"), ("effect", "moderate", "tau")):
        own, sd = getattr(paper, name), given[f"sd_{part}"]
        sd = own.sd * outcome.y.std(ddof=1) if sd is None else number(f"sd_{part}", sd)
        forests[name] = replace(
            own,
            trees=count(f"ntree_{part}", given[f"ntree_{part}"]),
            sd=sd / outcome.spread,
            base=given[f"base_{part}"],
            power=given[f"power_{part}"],
            learn_scale=bool(given[f"use_{flag}scale"]),
        )
    noise = pbc.NoisePrior(
        df=number("nu", given["nu"]), quantile=number("sigq", given["sigq"], 0, 1)
    )
    if given["sighat"] is not None:
        noise = replace(noise, guess=number("sighat", given["sighat"]) * outcome.spread)
    if given["lambda_"] is not None:
        unit = 1.0 if outcome.weights is None else outcome.weights.mean()
        variance = NORMAL.standard(outcome).var(ddof=1) * unit
        noise = replace(noise, scale=number("lambda", given["lambda_"]) / variance)
    where: Any = _PI_IN[choice("include_pi", given["include_pi"], *_PI_IN)]
    return replace(paper, noise=noise, propensity_in=where, **forests)


def predict(
    object: Bcf,
    x_predict_control: Any,
    x_predict_moderate: Any,
    pi_pred: Any,
    z_pred: Any,
    save_tree_directory: str | None = None,
    log_file: str | None = None,
    n_cores: int = 2,
    verbose: bool = True,
) -> Prediction:
    """`tau`, `mu` and `yhat` for new rows, which may all be in one arm."""
    (control, moderate), native = object.codings, object.native
    frame = control.recipe.frame(x_predict_control)
    table = _joined(
        control.read(frame, "x_predict_control"),
        moderate.read(x_predict_moderate, "x_predict_moderate"),
    )
    score = _score(frame, pi_pred, "pi_pred")
    table = table.with_values(native.row_options["propensity"].name, score)
    return Prediction(
        native, table.with_values(_Z, _treatment(frame, z_pred, "z_pred")), frame.index
    )


def summary(
    object: Bcf, params_2_summarise: Any = ("sigma", "tau_bar", "mu_bar", "yhat_bar")
) -> pbc.Summary:
    """The tables `statistics`, `quantiles` and `diagnostics` of columns of `coda_chains`."""
    draws, chains = pd.concat(object.coda_chains), object.native.chains
    draws = draws[[choice("params_2_summarise", n, *draws) for n in several(params_2_summarise)]]
    checks = pd.DataFrame(diagnose(draws.to_numpy(), chains), draws.columns, ["r_hat", "ess"])
    sd, shares = draws.std(), [0.025, 0.25, 0.5, 0.75, 0.975]
    errors = {"Naive SE": sd / np.sqrt(chains.total), "Time-series SE": sd / np.sqrt(checks["ess"])}
    return pbc.Summary(
        title=f"Bayesian causal forest: {chains.count} chains × {chains.draws:,} draws",
        tables={
            "statistics": pd.DataFrame({"Mean": draws.mean(), "SD": sd, **errors}),
            "quantiles": draws.quantile(shares).T.set_axis(
                [f"{100 * s:g}%" for s in shares], axis=1
            ),
            "diagnostics": checks,
        },
    )
