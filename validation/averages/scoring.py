"""The errors of one data set's averages, and a table of them over many."""

from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from validation.averages.designs import Study

FORMULA = "y ~ . | z"
SHORT = {"chains": 1, "burn": 500, "draws": 250, "thin": 3}


def truths(study: Study) -> dict[str, Any]:
    """The sample's ATE and ATT; and the difference of two groups, or the ATE in each of more."""
    data = study.data
    weights = data["w"].to_numpy() if "w" in data else np.ones(len(data))

    def mean(rows: Any) -> float:
        return np.average(study.effect, weights=weights * rows)

    out: dict[str, Any] = {"ATE": mean(1), "ATT": mean(data["z"])}
    if "g" in data:
        groups = np.array([mean(data["g"] == label) for label in np.unique(data["g"])])
        out |= {"contrast": groups[1] - groups[0]} if len(groups) == 2 else {"groups": groups}
    return out


def errors(fit: Any, study: Study, **options: Any) -> dict[str, dict[str, float]]:
    """By question, how the fit's answer compares with the truth."""
    out = {}
    for question, truth in truths(study).items():
        if question in ("ATE", "ATT"):
            found = fit.ate(question.lower(), **options).to_frame()
        else:
            found = _by_group(fit, question == "contrast", **options)
        error = (found["estimate"] - truth).to_numpy()
        covered = (found["lower"] <= truth) & (truth <= found["upper"])
        out[question] = {
            "error": error.mean(),
            "square": np.mean(error**2),
            "sd": found["sd"].mean(),
            "covered": covered.mean(),
        }
    return out


def _by_group(fit: Any, contrast: bool, **options: Any) -> pd.DataFrame:
    groups = fit.ate(by="g", **options)
    if not contrast:
        return groups.to_frame()
    if hasattr(groups, "contrast"):
        return groups.contrast().to_frame()
    return groups.combine(np.array([[-1.0, 1.0]]), pd.Index(["contrast"])).to_frame()


def ours(study: Study, seed: int, **sampler: Any) -> dict[tuple[str, str], dict[str, float]]:
    fit = pbc.bcf(FORMULA, study.data, **study.options, **sampler, seed=seed, n_jobs=1)
    return {
        (method, question): own
        for method in ("corrected", "model")
        for question, own in errors(fit, study, method=method).items()
    }


def grf(study: Study, seed: int, trees: int) -> dict[tuple[str, str], dict[str, float]]:
    """grf's doubly robust averages. It refuses a group that lacks an arm."""
    from r_compat import adapters

    fit = adapters.grf(FORMULA, study.data, **study.options, trees=trees, seed=seed)
    if "g" in study.data and study.data.groupby("g")["z"].nunique().min() < 2:
        study = study._replace(data=study.data.drop(columns="g"))
    return {("grf", question): own for question, own in errors(fit, study).items()}


def table(replications: list[dict[tuple[str, str], dict[str, float]]]) -> pd.DataFrame:
    """By question: the corrected average's coverage and error, and its RMSE over the others'."""
    scores = pd.concat([pd.DataFrame(own).T for own in replications], keys=range(len(replications)))
    scores = scores.rename_axis(["replication", "method", "question"])
    rows = {}
    for question, own in scores.groupby("question", sort=False):
        wide = own.droplevel("question").unstack("method")
        squares, covered = wide["square"], wide["covered"]
        rmse = squares["corrected"].mean() ** 0.5
        rows[question] = {
            "coverage": covered["corrected"].mean(),
            "se": covered["corrected"].sem(),
            "model's": covered["model"].mean(),
            "bias": wide["error", "corrected"].mean(),
            "RMSE": rmse,
            "sd / RMSE": wide["sd", "corrected"].mean() / rmse,
        }
        for other in squares.columns.drop("corrected"):
            pairs = squares[["corrected", other]].dropna()
            shares, ratio = pairs / pairs.mean(), np.sqrt(np.divide(*pairs.mean()))
            error = ratio * (shares["corrected"] - shares[other]).sem() / 2
            rows[question] |= {f"RMSE / {other}'s": ratio, f"se ({other})": error}
    return pd.DataFrame(rows).T
