"""Simulated cross-sections with known effects, chosen to differ from one another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, ndtr


class Sample(NamedTuple):
    """A frame with `y`, `z` and covariates, and each row's true effect."""

    data: pd.DataFrame
    effect: NDArray


def _sample(
    rng: Generator,
    x: NDArray,
    baseline: NDArray,
    effect: NDArray | float,
    chance: NDArray,
    noise: NDArray | None = None,
    **factors: NDArray,
) -> Sample:
    z = 1 * (rng.random(len(baseline)) < chance)
    y = baseline + z * effect + (rng.normal(size=len(z)) if noise is None else noise)
    columns = {f"x{j + 1}": column for j, column in enumerate(x)}
    return Sample(pd.DataFrame({"y": y, "z": z, **columns, **factors}), effect + 0 * baseline)


def _targeted(rng: Generator, n: int, curved: bool, varying: bool) -> Sample:
    """Hahn, Murray and Carvalho's designs: treatment follows the expected untreated outcome."""
    x = np.vstack([rng.normal(size=(3, n)), rng.integers(0, 2, n)])
    level = rng.integers(0, 3, n)
    shape = 6 * np.abs(x[2] - 1) - 6 if curved else 1 + x[0] * x[2]
    baseline = np.array([2, -1, -4])[level] + shape
    chance = 0.8 * ndtr(3 * baseline / baseline.std() - x[0] / 2) + 0.05 + rng.random(n) / 10
    effect = 1 + 2 * x[1] * x[3] if varying else 3.0
    return _sample(rng, x, baseline, effect, chance, level=np.array(list("abc"))[level])


def targeted_constant(rng: Generator, n: int = 250) -> Sample:
    return _targeted(rng, n, curved=False, varying=False)


def targeted_varying(rng: Generator, n: int = 250) -> Sample:
    return _targeted(rng, n, curved=True, varying=True)


def no_effect(rng: Generator, n: int = 500) -> Sample:
    """Friedman's function confounds a treatment that does nothing."""
    x = rng.random((10, n))
    baseline = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return _sample(rng, x, baseline / 2, 0.0, expit((baseline - 14.4) / 5))


def weak_confounders(rng: Generator, n: int = 400) -> Sample:
    """Twenty small confounders that all point the same way, and a constant effect."""
    x = rng.normal(size=(20, n))
    total = x.sum(axis=0) / np.sqrt(20)
    return _sample(rng, x, 0.8 * total + np.cos(2 * x[0]), 0.5, expit(0.9 * total - 0.5))


def smooth(rng: Generator, n: int = 1000) -> Sample:
    x = rng.normal(size=(20 if n > 10_000 else 8, n))
    baseline = np.sin(2 * x[0]) + x[1] ** 2 / 2 + np.maximum(x[2] + x[3], 0)
    effect = 1 + np.tanh(x[0]) + 0.5 * np.sin(x[1] + x[4])
    return _sample(rng, x, baseline, effect, expit(0.6 * x[2] + 0.5 * np.abs(x[1]) - 0.6))


def stepwise(rng: Generator, n: int = 1000) -> Sample:
    """Steps, a factor, few treated, and heavy-tailed noise that is wider under treatment."""
    x, site = rng.lognormal(0, 0.7, (6, n)), rng.integers(0, 8, n)
    baseline = 2.0 * (x[0] > 1.2) - 1.5 * (x[1] < 0.7) * (x[2] > 1) + site % 3 + np.log(x[3])
    effect = 2.0 * (x[0] > 0.8) - 1.0 * (site < 3)
    sample = _sample(
        rng, x, baseline, effect, expit(-2.2 + (x[0] > 1.2) + 0.4 * (site % 3)), 0 * baseline,
        site=np.array(list("abcdefgh"))[site],
    )  # fmt: skip
    sample.data["y"] += rng.standard_t(5, n) * (0.7 + 0.7 * sample.data["z"])
    return sample


def noise_columns(rng: Generator, n: int = 500) -> Sample:
    """Five columns that matter among 205."""
    x = rng.normal(size=(205, n))
    baseline = 1.5 * x[0] + np.abs(x[1]) + x[2] * (x[3] > 0)
    return _sample(rng, x, baseline, 1 + 0.8 * (x[4] > 0), expit(0.7 * x[0] + 0.5 * x[2]))


def binary(rng: Generator, n: int = 800) -> Sample:
    """A two-valued outcome with a logistic link, whose effects are risk differences."""
    x = rng.normal(size=(8, n))
    risk = -1 + x[0] + 0.7 * np.abs(x[1]) - 0.5 * x[2] * x[3]
    control, treated = expit(risk), expit(risk + 0.7 + 0.5 * x[2])
    sample = _sample(rng, x, control, treated - control, expit(0.7 * x[0] - 0.3 * x[2]), 0 * risk)
    sample.data["y"] = 1 * (rng.random(n) < sample.data["y"])
    return sample


def poor_overlap(rng: Generator, n: int = 600) -> Sample:
    """A third of the rows have a propensity under 0.02 or over 0.98."""
    x = rng.normal(size=(6, n))
    baseline = x[0] + np.sin(x[0] + x[1]) + x[2] ** 2 / 2
    return _sample(rng, x, baseline, 1 + x[0] / 2, expit(3.5 * x[0] + 2 * x[1]))


DESIGNS: dict[str, Callable[..., Sample]] = {
    design.__name__.replace("_", "-"): design
    for design in (
        targeted_constant,
        targeted_varying,
        no_effect,
        weak_confounders,
        smooth,
        stepwise,
        noise_columns,
        binary,
        poor_overlap,
    )
}
