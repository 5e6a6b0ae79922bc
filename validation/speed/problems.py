"""The simulated data that the benchmark fits, with the truth for new rows."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import ndtr

TEST_ROWS = 5000


@dataclass(frozen=True)
class Problem:
    """Rows to fit, and new rows with the true value of what a contender predicts."""

    formula: str
    train: pd.DataFrame
    test: pd.DataFrame
    truth: NDArray
    options: dict[str, Any] = field(default_factory=dict)
    """Keywords for our estimators and the adapters, such as `precision_weights`."""
    binary: bool = False

    def matrix(self, frame: pd.DataFrame) -> NDArray:
        """The covariates, for peers that take arrays."""
        return frame.filter(regex=r"^x\d").to_numpy()


def _friedman(rng: np.random.Generator, rows: int, columns: int) -> tuple[pd.DataFrame, NDArray]:
    x = rng.random((columns, rows + TEST_ROWS))
    mean = 10 * np.sin(np.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]
    return pd.DataFrame(x.T).add_prefix("x"), mean


def regression(
    rows: int,
    seed: int,
    columns: int = 10,
    binary: bool = False,
    weighted: bool = False,
    uneven: bool = False,
) -> Problem:
    """Friedman's function with noise of sd 1 or an `uneven` one, or a probit of it."""
    rng = np.random.default_rng(seed)
    frame, mean = _friedman(rng, rows, columns)
    noise, options = rng.normal(size=len(mean)), {}
    if uneven:
        noise *= np.exp(2 * frame["x5"].to_numpy() - 1) * (1 + (frame["x0"].to_numpy() > 0.7))
    if weighted:
        frame["w"], options = rng.gamma(4, 0.25, len(mean)), {"precision_weights": "w"}
        noise /= np.sqrt(frame["w"].to_numpy())
    if binary:
        mean = (mean - 14.4) / 4
    frame["y"] = 1.0 * (mean + noise > 0) if binary else mean + noise
    truth = ndtr(mean) if binary else mean
    return Problem("y ~ .", frame[:rows], frame[rows:], truth[rows:], options, binary)


def causal(rows: int, seed: int) -> Problem:
    """Friedman's function as baseline, a treatment that follows it, and the effect as the truth."""
    rng = np.random.default_rng(seed)
    frame, baseline = _friedman(rng, rows, 10)
    effect = 1 + 2 * frame["x3"].to_numpy() * frame["x5"].to_numpy()
    frame["p"] = ndtr((baseline - 14.4) / 10)
    frame["z"] = 1.0 * (rng.random(len(frame)) < frame["p"])
    frame["y"] = baseline + frame["z"] * effect + rng.normal(size=len(frame))
    return Problem("y ~ . | z", frame[:rows], frame[rows:], effect[rows:], {"propensity": "p"})
