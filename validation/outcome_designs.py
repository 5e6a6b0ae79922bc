"""Simulated cross-sections whose outcomes are skewed, counted, often zero or unevenly noisy.

The defaults were chosen with `TUNING` in view. `SET_ASIDE` was written at the same time, and first
run once they were fixed.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit, ndtr
from scipy.stats import norm

from validation.designs import Sample


def _sample(
    rng: Generator,
    x: NDArray,
    logit: NDArray,
    mean: Callable[[NDArray | int], NDArray],
    draw: Callable[[NDArray, NDArray], NDArray],
) -> Sample:
    """`mean(z)` is each row's mean outcome, and `draw(mean, z)` its outcome."""
    z = 1 * (rng.random(len(logit)) < expit(logit))
    columns = {f"x{j + 1}": column for j, column in enumerate(x)}
    return Sample(pd.DataFrame({"y": draw(mean(z), z), "z": z, **columns}), mean(1) - mean(0))


def _coin(rng: Generator, chance: NDArray) -> NDArray:
    """Zero, or else what keeps its mean at 1."""
    return (rng.random(len(chance)) < chance) / chance


def noisy_corner(rng: Generator, n: int = 800) -> Sample:
    """A fifth of the rows have six times the noise."""
    x = rng.normal(size=(8, n))
    sd = np.where((x[0] > 0) & (x[1] > 0.25), 3.0, 0.5)
    return _sample(
        rng, x, 0.6 * x[0] - 0.4 * x[2],
        lambda z: np.abs(x[2]) + x[0] * (x[3] > 0) + z * (0.5 + 0.7 * (x[4] > 0)),
        lambda mean, z: mean + sd * rng.normal(size=n),
    )  # fmt: skip


def gamma_costs(rng: Generator, n: int = 1000) -> Sample:
    x = rng.normal(size=(8, n))
    return _sample(
        rng, x, 0.7 * x[0] - 0.4,
        lambda z: np.exp(7 + 0.5 * x[0] + 0.4 * np.cos(2 * x[1]) + z * (0.15 * x[2] - 0.3)),
        lambda mean, z: mean * rng.gamma(1.5, 1 / 1.5, n),
    )  # fmt: skip


def fanning_wages(rng: Generator, n: int = 1200) -> Sample:
    """Log-normal, with a spread that grows with one covariate and with treatment."""
    x = rng.random((6, n))

    def sd(z: NDArray | int) -> NDArray:
        return 0.35 + 0.5 * x[1] + 0.1 * z

    return _sample(
        rng, x, 2 * x[0] - x[1] - 0.5,
        lambda z: np.exp(2.5 + x[0] + 0.5 * (x[2] > 0.6) + 0.3 * z * x[3] + sd(z) ** 2 / 2),
        lambda mean, z: mean * np.exp(sd(z) * rng.normal(size=n) - sd(z) ** 2 / 2),
    )  # fmt: skip


def rare_visits(rng: Generator, n: int = 1500) -> Sample:
    """Poisson, and mostly zero."""
    x = rng.normal(size=(8, n))
    return _sample(
        rng, x, 0.5 * x[0] + 0.5 * x[3],
        lambda z: np.exp(-1 + 0.6 * x[0] + 0.5 * (x[1] > 0) + z * (0.5 + 0.2 * x[2])),
        lambda mean, z: rng.poisson(mean),
    )  # fmt: skip


def waiting_times(rng: Generator, n: int = 800) -> Sample:
    """The effect is additive, and only the noise is skewed."""
    x = rng.random((6, n))
    return _sample(
        rng, x, 2 * x[0] - 1,
        lambda z: 6 + 5 * x[0] + 3 * (x[1] > 0.5) * x[2] + z * (1 + 2 * x[3]),
        lambda mean, z: mean + 3 * (rng.exponential(size=n) - 1),
    )  # fmt: skip


def donations(rng: Generator, n: int = 1500) -> Sample:
    """Half give nothing. Treatment changes both whether and how much."""
    x = rng.normal(size=(8, n))

    def chance(z: NDArray | int) -> NDArray:
        return expit(0.9 * x[0] - 0.5 * np.abs(x[1]) + 0.6 * z)

    return _sample(
        rng, x, 0.6 * x[0] + 0.3 * x[2],
        lambda z: chance(z) * np.exp(4 + 0.4 * x[2] + 0.3 * x[0] + 0.3 * z * (x[3] > 0)),
        lambda mean, z: mean * _coin(rng, chance(z)) * rng.lognormal(-0.32, 0.8, n),
    )  # fmt: skip


def noisy_tails(rng: Generator, n: int = 1000) -> Sample:
    """Student's t noise that is widest at both ends of a covariate, and under treatment."""
    x = rng.normal(size=(10, n))
    return _sample(
        rng, x, 0.5 * x[0] + 0.5 * x[1],
        lambda z: x[0] + np.tanh(2 * x[1]) + x[2] * x[3] / 2 + z * (1 + 0.5 * np.sin(x[0] + 1)),
        lambda mean, z: mean + (0.3 + 0.6 * x[4] ** 2) * (1 + z / 2) * rng.standard_t(5, n),
    )  # fmt: skip


def hospital_stays(rng: Generator, n: int = 700) -> Sample:
    """Weibull with shape 0.8, whose mean is 1.133 times its scale."""
    x = np.vstack([rng.normal(size=(4, n)), rng.integers(0, 2, (4, n))])
    level = 1.5 + 0.5 * x[0] + 0.6 * x[4] + 0.3 * x[1] * x[5]
    return _sample(
        rng, x, 0.6 * x[0] + 0.6 * x[4] - 0.7,
        lambda z: np.exp(level - z * (0.2 + 0.3 * x[5])),
        lambda mean, z: mean * rng.weibull(0.8, n) / 1.133,
    )  # fmt: skip


def firm_sales(rng: Generator, n: int = 2000) -> Sample:
    """Skewed covariates, and noise with a power-law tail: the ratio of two gammas."""
    x = rng.lognormal(0, 0.7, (6, n))
    return _sample(
        rng, x, 0.8 * np.log(x[0]) - 0.8,
        lambda z: 100 * x[0] ** 0.8 * x[1] ** 0.3 * (1 + z * 0.5 / (1 + x[2])),
        lambda mean, z: mean * rng.gamma(6, 1 / 6, n) * 2.5 / rng.gamma(3.5, 1, n),
    )  # fmt: skip


def drinks(rng: Generator, n: int = 1000) -> Sample:
    """Overdispersed counts, with abstainers."""
    x = rng.normal(size=(8, n))
    drinker, level = expit(1 + x[1]), 1.4 + 0.5 * x[0] - 0.3 * np.abs(x[2])
    return _sample(
        rng, x, 0.7 * x[0] - 0.2,
        lambda z: drinker * np.exp(level - z * (0.3 + 0.3 * (x[3] > 0))),
        lambda mean, z: rng.poisson(mean * _coin(rng, drinker) * rng.gamma(4, 0.25, n)),
    )  # fmt: skip


def hours_worked(rng: Generator, n: int = 1000) -> Sample:
    """A normal outcome, censored at zero."""
    x = rng.normal(size=(8, n))

    def latent(z: NDArray | int) -> NDArray:
        return 0.3 + x[0] + 0.6 * np.sin(2 * x[1]) + z * (0.5 + 0.3 * x[2])

    return _sample(
        rng, x, 0.7 * x[0] - 0.3 * x[3],
        lambda z: 10 * (latent(z) * ndtr(latent(z)) + norm.pdf(latent(z))),
        lambda mean, z: 10 * np.maximum(latent(z) + rng.normal(size=n), 0),
    )  # fmt: skip


def profits(rng: Generator, n: int = 1000) -> Sample:
    """Of either sign, with skewed noise in proportion to size."""
    x = rng.normal(size=(8, n))
    size = np.exp(0.7 * x[0])
    return _sample(
        rng, x, 0.6 * x[0] + 0.4 * x[1] - 0.3,
        lambda z: size * (0.5 + 0.4 * x[1]) + z * (0.5 + 0.3 * size),
        lambda mean, z: mean + size * (rng.gamma(3, 1, n) - 3) * 0.8,
    )  # fmt: skip


def _named(*designs: Callable[..., Sample]) -> dict[str, Callable[..., Sample]]:
    return {design.__name__.replace("_", "-"): design for design in designs}


TUNING = _named(noisy_corner, gamma_costs, fanning_wages, rare_visits, waiting_times, donations)
SET_ASIDE = _named(noisy_tails, hospital_stays, firm_sales, drinks, hours_worked, profits)
