"""`bartc`: a model of the treatment, then one of the response, both by `r_compat.dbarts`."""

import warnings
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.formula.syntax import quote
from pybartcausal.models.reading import unused_name
from r_compat import dbarts
from r_compat.bartCause.fit import Bartc, support
from r_compat.bartCause.inputs import Study, native_inputs, read
from r_compat.spelling.arguments import call_text, choice, count, dotted, optional, refuse, undotted
from r_compat.spelling.matrices import terms

CHAINS = 10
_DATA_ARGUMENTS = ("test", "subset", "offset", "offset_test", "group_by_test", "samplerOnly")


@dotted
def bartc(
    response: Any,
    treatment: Any,
    confounders: Any,
    parametric: Any = None,
    data: Any = None,
    subset: Any = None,
    weights: Any = None,
    method_rsp: str = "bart",
    method_trt: Any = "bart",
    estimand: str = "ate",
    group_by: Any = None,
    commonSup_rule: str = "none",
    commonSup_cut: float | None = None,
    args_rsp: dict[str, Any] | None = None,
    args_trt: dict[str, Any] | None = None,
    p_scoreAsCovariate: bool = True,
    use_ranef: bool = True,
    group_effects: bool = False,
    crossvalidate: bool = False,
    keepCall: bool = True,
    verbose: bool = True,
    seed: int | None = None,
    **bart_arguments: Any,
) -> Bartc:
    """One BART on the confounders, the propensity and the treatment, which is then flipped.

    The first three arguments are text that names columns of `data`, as in `"y", "z", "x1 + x2"`,
    or arrays. `method_trt` may be the propensities themselves.
    """
    given = dict(locals())
    refuse(parametric is not None, "parametric", "it needs stan4bart. Give data= by name.")
    refuse(crossvalidate, "crossvalidate", "choose k with r_compat.dbarts.xbart.")
    refuse(method_rsp == "tmle", "method_rsp='tmle'", "see doubly_robust() of pybartcausal.bcf.")
    method_rsp = choice("method_rsp", method_rsp, "bart", "p.weight")
    named = isinstance(method_trt, str)
    method = choice("method_trt", method_trt, "bart", "glm", "none") if named else "fixed"
    if method_rsp == "p.weight" and method == "none":
        raise ValueError("method_rsp='p.weight' needs a propensity, so not method_trt='none'.")
    if group_effects and group_by is None:
        raise ValueError("group_effects needs group_by.")
    estimand = choice("estimand", estimand, "ate", "att", "atc")
    rule = support(commonSup_rule, commonSup_cut)
    study = read(given, None if named else method_trt, p_scoreAsCovariate and method != "none")

    stream = np.random.SeedSequence(None if optional(seed) is None else count("seed", seed, 0))
    for_trt, for_rsp = (
        {"n_chains": CHAINS, "verbose": verbose, "seed": int(own), **bart_arguments}
        for own in stream.generate_state(2)
    )
    groups = study.groups if use_ranef else None
    fit_trt = _treatment_model(method, study, groups, for_trt, undotted(args_trt))
    score = study.score if fit_trt is None else propensity(fit_trt, study.x, groups)
    matrix = study.inputs.matrix(study.x, score, study.z)
    fit_rsp = _bart(matrix, study.y, study.weights, groups, for_rsp | undotted(args_rsp))
    observed = study.z, study.y, np.ones(len(matrix)) if study.weights is None else study.weights
    return Bartc(
        inputs=study.inputs,
        units=study.inputs.units((fit_rsp, fit_trt), study.x, groups, score, observed),
        fit_rsp=fit_rsp,
        fit_trt=fit_trt,
        method_rsp=method_rsp,
        method_trt=method,
        estimand=estimand,
        group_by=study.groups,
        use_ranef=bool(use_ranef),
        group_effects=bool(group_effects),
        call=call_text(bartc, given) if keepCall else None,
        **rule,
    )


def _bart(x: pd.DataFrame, y: NDArray, weights: Any, groups: Any, options: dict[str, Any]) -> Any:
    for name in options.keys() & set(_DATA_ARGUMENTS):
        refuse(True, f"{name} for bartc's models", "bartc lays out their data itself.")
    name = unused_name("y", x.columns)
    data = f"{quote(name)} ~ {terms(x.columns)}", x.assign(**{name: y}), None, ~np.isnan(y), weights
    if groups is None:
        return dbarts.bart2(*data, **options)
    return dbarts.rbart_vi(*data, group_by=groups, **options)


def _treatment_model(
    method: str, study: Study, groups: Any, shared: dict[str, Any], own: dict[str, Any]
) -> Any:
    if method == "bart":
        return _bart(study.x.to_frame(), study.z, None, groups, shared | own)
    refuse(own, f"args_trt with method_trt={method!r}", "they are arguments of bart2.")
    if method != "glm":
        return None
    refuse(groups is not None, "method_trt='glm' with random effects", "set use_ranef=False.")
    from statsmodels.genmod.families import Binomial
    from statsmodels.genmod.generalized_linear_model import GLM

    model = GLM(study.z, _with_intercept(study.x), Binomial(), var_weights=study.weights)
    with warnings.catch_warnings():  # a factor's indicators add up to the intercept
        warnings.filterwarnings("ignore", "The design matrix is rank-deficient")
        return model.fit(wls_method="pinv")


def _with_intercept(x: Table) -> NDArray:
    return np.vstack([np.ones(x.rows), x.values]).T


def propensity(model: Any, x: Table, groups: Any) -> NDArray:
    """The chance of treatment under either kind of model."""
    if not isinstance(model, dbarts.Bart):
        return model.predict(_with_intercept(x))
    table = native_inputs(model, x.to_frame(), groups)
    return model.native.surface("outcome").mean(table, model.native.chains.total)
