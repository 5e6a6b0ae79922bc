"""What the simulation studies share: replication, scoring and the printed table."""

import argparse
import warnings
from collections.abc import Callable, Iterable

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from numpy.typing import ArrayLike

import pybartcausal as pbc

Scores = dict[str, float]


def arguments(
    description: str | None, cases: Iterable[str], replications: int
) -> argparse.ArgumentParser:
    """The command line of a study with the named cases."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("cases", nargs="*", help=f"any of {', '.join(cases)}; by default all")
    parser.add_argument("--replications", type=int, default=replications)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--jobs", type=int, default=-1)
    return parser


def replicate(
    one: Callable[[int], dict[str, Scores]], seeds: Iterable[int], jobs: int
) -> pd.DataFrame:
    """The scores of each method for each seed, run through joblib."""
    seeds = list(seeds)
    results = Parallel(jobs)(delayed(_quietly)(one, seed) for seed in seeds)
    tables = [pd.DataFrame(result).T for result in results]
    return pd.concat(tables, keys=seeds, names=["seed", "method"])


def _quietly(one: Callable[[int], dict[str, Scores]], seed: int) -> dict[str, Scores]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pbc.ConvergenceWarning)
        warnings.simplefilter("ignore", pbc.OverlapWarning)
        return one(seed)


def row_scores(name: str, posterior: pd.DataFrame, truth: ArrayLike) -> Scores:
    """How well `Posterior.to_frame()` matches the truth, row by row."""
    true = np.asarray(truth)
    error = posterior["estimate"] - true
    return {
        f"{name} RMSE": float(np.sqrt(np.mean(error**2))),
        f"{name} bias": abs(error.mean()),
        f"{name} coverage": ((posterior["lower"] <= true) & (true <= posterior["upper"])).mean(),
        f"{name} width": (posterior["upper"] - posterior["lower"]).mean(),
    }


def average_scores(name: str, posterior: pd.Series, truth: float) -> Scores:
    """How well one row of `Posterior.to_frame()` matches the truth."""
    return {
        f"{name} error": abs(posterior["estimate"] - truth),
        f"{name} coverage": float(posterior["lower"] <= truth <= posterior["upper"]),
        f"{name} width": posterior["upper"] - posterior["lower"],
    }


def report(title: str, scores: pd.DataFrame) -> None:
    """Print each score's mean over replications, with its standard error in brackets."""
    groups = scores.groupby("method", sort=False)
    means, errors = groups.mean().T, groups.sem().T
    cells = means.map("{:.3f}".format) + errors.map(" ({:.3f})".format)
    print(f"\n{title}, {groups.size().max()} replications")
    print(cells.where(means.notna(), "").to_string(), flush=True)


def report_errors(title: str, scores: pd.DataFrame) -> None:
    """`report`, and the root mean square of each error."""
    report(title, scores)
    squares = scores.filter(like=" error").pow(2).groupby("method", sort=False).mean()
    roots = squares.pow(0.5).rename(columns=lambda name: name.replace("error", "RMSE"))
    print(roots.T.round(3).to_string(), flush=True)
