"""Studies in which an average is hard to get right.

The correction's constants were chosen on `TUNING` and on the designs of `validation.designs`.
`SET_ASIDE` was written before that, and not run until they were fixed.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import expit


class Study(NamedTuple):
    """A frame for `y ~ . | z`, each row's true effect, and the analyst's options.

    A column `g` makes groups whose averages are asked for, and `w` holds survey weights.
    """

    data: pd.DataFrame
    effect: NDArray
    options: dict[str, Any] = {}  # noqa: RUF012


def _draw(rng: Generator, logit: NDArray) -> NDArray:
    return 1 * (rng.logistic(size=len(logit)) < logit)


def _study(x: NDArray, z: NDArray, y: NDArray, effect: NDArray | float, **more: Any) -> Study:
    columns = {f"x{j + 1}": column for j, column in enumerate(x)}
    return Study(pd.DataFrame({"y": y, "z": z, **columns, **more}), effect + np.zeros(len(z)))


def _normal(
    rng: Generator,
    x: NDArray,
    z: NDArray,
    baseline: NDArray,
    effect: NDArray | float,
    sd: NDArray | float = 1.0,
    **more: Any,
) -> Study:
    return _study(x, z, baseline + z * effect + sd * rng.normal(size=len(z)), effect, **more)


def _sampled(rng: Generator, study: Study, chance: NDArray) -> Study:
    """Each row of a population is kept with its `chance`, whose inverse is its weight."""
    kept = rng.random(len(chance)) < chance
    data = study.data.assign(w=1 / chance)[kept]
    return Study(data, study.effect[kept], {"survey_weights": "w"})


def handful_treated(rng: Generator, treated: int, lean: float = 0.5, n: int = 300) -> Study:
    x = rng.normal(size=(5, n))
    rank = np.argsort(np.argsort(-lean * x[0] - rng.gumbel(size=n)))
    return _normal(rng, x, 1 * (rank < treated), x[0] + np.abs(x[1]), 1 + 0.3 * x[0])


def small_groups(rng: Generator, groups: int, spread: float, n: int = 600) -> Study:
    """Groups of unequal size, whose effects have the sd `spread`."""
    x, g = rng.normal(size=(5, n)), rng.choice(groups, n, p=rng.dirichlet(np.full(groups, 3.0)))
    baseline = x[0] + np.cos(x[1]) + rng.normal(0, 0.4, groups)[g]
    effect = 0.5 + rng.normal(0, spread, groups)[g]
    labels = np.char.add("site ", g.astype(str))
    return _normal(rng, x, _draw(rng, 0.6 * x[0]), baseline, effect, g=labels)


def tail_sampled(rng: Generator, n: int = 4000) -> Study:
    """High outcomes are sampled five times as often."""
    x = rng.normal(size=(4, n))
    study = _normal(rng, x, _draw(rng, 0.6 * x[0]), x[0] + x[1] ** 2 / 3, 0.6 + 0.3 * x[2])
    return _sampled(rng, study, np.where(study.data["y"] > 1.8, 0.6, 0.12))


def minority(rng: Generator, n: int = 800) -> Study:
    """One row in eight gains more, and is treated more."""
    x, g = rng.normal(size=(10, n)), 1 * (rng.random(n) < 0.125)
    z = _draw(rng, 0.5 * x[0] - 0.4 * x[1] + 0.7 * g - 0.3)
    return _normal(rng, x, z, np.tanh(2 * x[0]) + 0.7 * x[1] - 0.4 * g, 0.2 + 0.55 * g, g=g)


def graded_groups(rng: Generator, n: int = 1200) -> Study:
    """Four groups, cut from a confounder."""
    x = rng.normal(size=(12, n))
    g = np.digitize(x[0], [-0.7, 0, 0.7])
    z = _draw(rng, 0.7 * x[0] + 0.4 * x[3])
    return _normal(rng, x, z, x[0] + x[2] * x[3] / 2 + x[3], 0.12 * g, g=g)


def binary_groups(rng: Generator, n: int = 1500) -> Study:
    x, g = rng.normal(size=(8, n)), rng.integers(0, 2, n)
    z, risk = _draw(rng, 0.6 * x[0] - 0.4), -0.8 + 0.9 * x[0] + np.sin(x[1]) - 0.3 * g
    gain = 0.1 + 0.6 * g
    return _study(x, z, _draw(rng, risk + z * gain), expit(risk + gain) - expit(risk), g=g)


def correlated_confounders(rng: Generator, n: int = 600) -> Study:
    """Forty noisy measures of four traits."""
    x = rng.normal(size=(4, n)).repeat(10, axis=0) + 1.5 * rng.normal(size=(40, n))
    total = np.repeat([1.0, -0.7, 0.5, 0.3], 10) @ x / 15
    return _normal(rng, x, _draw(rng, total), 1.3 * total + x[0] ** 2 / 8, 0.4)


def dummy_confounders(rng: Generator, n: int = 800) -> Study:
    """Eighty yes-or-no answers, which bear on treatment and outcome only partly alike."""
    x, slopes = 1.0 * (rng.random((80, n)) < 0.25), rng.normal(0, 0.25, (2, 80))
    z = _draw(rng, slopes[0] @ (x - 0.25))
    return _normal(rng, x, z, (slopes[0] + 0.7 * slopes[1]) @ x, 0.3 + 0.3 * x[0])


def curved_confounding(rng: Generator, n: int = 1000) -> Study:
    x = rng.uniform(-2, 2, (6, n))
    bend = x[0] * x[1] / 1.3 + np.cos(2 * x[2])
    return _normal(rng, x, _draw(rng, 0.8 * bend), 1.2 * bend + x[3] / 2, 1 + x[3] / 4)


def kang_schafer(rng: Generator, n: int = 600) -> Study:
    """Kang and Schafer's confounders, which are seen only through transformations."""
    u = rng.normal(size=(4, n))
    x = [np.exp(u[0] / 2), u[1] / (1 + np.exp(u[0])), (u[0] * u[2] / 25 + 0.6) ** 3, u[1] + u[3]]
    z = _draw(rng, np.array([-1, 0.5, -0.25, -0.1]) @ u)
    return _normal(rng, np.array(x), z, np.array([2, 1, 1, 1]) @ u, 1.0)


def few_controls(rng: Generator, n: int = 1200) -> Study:
    """About 70 go untreated."""
    x = rng.normal(size=(6, n))
    z = _draw(rng, 3.2 + 0.7 * x[0] - 0.5 * x[1])
    return _normal(rng, x, z, np.sin(x[0]) + x[1] + x[2], 0.8 + 0.3 * x[0] - 0.3 * x[1])


def one_sided_overlap(rng: Generator, n: int = 800) -> Study:
    """Many controls are like no treated row, as in a survey matched to a programme."""
    x = rng.normal(size=(6, n))
    z = _draw(rng, -0.5 - 3 * np.maximum(x[0], 0) + 0.5 * x[1])
    return _normal(rng, x, z, 1.5 * x[0] + np.abs(x[1]), 1 - 0.4 * np.tanh(x[0]))


def near_threshold(rng: Generator, n: int = 700) -> Study:
    """Treatment all but follows a score."""
    x = rng.normal(size=(5, n))
    score = (x[0] + x[1] + x[2]) / np.sqrt(3)
    return _normal(rng, x, _draw(rng, 3 * score), score + np.sin(x[3]), 0.7 - 0.35 * score)


def noisy_treated(rng: Generator, n: int = 700) -> Study:
    x = rng.normal(size=(6, n))
    z = _draw(rng, 0.8 * x[1] - 1)
    sd = (0.5 + np.abs(x[1])) * (1 + z)
    return _normal(rng, x, z, x[1] + x[0] * x[2] / 2, 0.5 + 0.4 * np.abs(x[1]), sd)


def costs(rng: Generator, n: int = 900) -> Study:
    """A gamma outcome whose skew grows with a confounder."""
    x = rng.normal(size=(6, n))
    z, mean = _draw(rng, 0.6 * x[0] - 0.3 * x[2]), 100 * np.exp(0.5 * x[0] + 0.4 * np.tanh(x[1]))
    shape = 0.6 + 2 * expit(-x[0])
    return _study(x, z, mean * (1 - 0.2 * z) * rng.gamma(shape) / shape, -0.2 * mean)


def visits(rng: Generator, n: int = 900) -> Study:
    """Counts, with a class that never comes."""
    x = rng.normal(size=(6, n))
    z, comes = _draw(rng, 0.6 * x[0] + 0.3 * x[1]), 0.6 + x[1]
    rate, gain = np.exp(0.8 + 0.4 * x[0] - 0.2 * x[2] ** 2), 1.2 + 0.2 * (x[3] > 0)
    y = _draw(rng, comes) * rng.poisson(rate * gain**z)
    return _study(x, z, y, expit(comes) * rate * (gain - 1))


def rare_cases(rng: Generator, n: int = 12_000) -> Study:
    """Most cases are sampled, and few others: more of them where x2 is high."""
    x = rng.normal(size=(4, n))
    z, risk = _draw(rng, 0.5 * x[0] - 0.7), -3.4 + 0.5 * x[0] + 0.5 * np.abs(x[1])
    y = _draw(rng, risk - 0.6 * z)
    study = _study(x, z, y, expit(risk - 0.6) - expit(risk))
    return _sampled(rng, study, np.where(y, 0.7, 0.04 + 0.04 * (x[1] > 0)))


def poor_oversampled(rng: Generator, n: int = 5000) -> Study:
    """The chance of being sampled falls smoothly with the outcome."""
    x = rng.normal(size=(5, n))
    study = _normal(rng, x, _draw(rng, 0.5 * x[1]), np.sin(x[0]) + 0.8 * x[1], 0.5 + 0.3 * x[0])
    return _sampled(rng, study, 0.05 + 0.35 * expit(-1.5 * study.data["y"].to_numpy()))


def stratified(rng: Generator, n: int = 5000) -> Study:
    """The weights follow a moderator that the analyst lacks."""
    x, remote = rng.normal(size=(5, n)), rng.random(n) < 0.4
    study = _normal(rng, x, _draw(rng, 0.6 * x[0]), x[0] + x[1] ** 2 / 2, 0.3 + 0.8 * remote)
    return _sampled(rng, study, np.where(remote, 0.06, 0.24))


def small_trial(rng: Generator, n: int = 60) -> Study:
    x = rng.normal(size=(8, n))
    study = _normal(rng, x, rng.permutation(n) % 2, x[0] + x[1] * x[2] / 2, 0.7 + 0.4 * x[0])
    return study._replace(options={"propensity": 0.5})


TUNING: dict[str, Callable[[Generator], Study]] = {
    "3-treated": partial(handful_treated, treated=3),
    "10-treated": partial(handful_treated, treated=10),
    "small-groups": partial(small_groups, groups=30, spread=0.4),
    "tail-sampled": tail_sampled,
}
SET_ASIDE: dict[str, Callable[[Generator], Study]] = {
    "20-treated": partial(handful_treated, treated=20, lean=1.0, n=500),
    "tiny-groups": partial(small_groups, groups=80, spread=0.7),
} | {
    design.__name__.replace("_", "-"): design
    for design in (
        minority,
        graded_groups,
        binary_groups,
        correlated_confounders,
        dummy_confounders,
        curved_confounding,
        kang_schafer,
        few_controls,
        one_sided_overlap,
        near_threshold,
        noisy_treated,
        costs,
        visits,
        rare_cases,
        poor_oversampled,
        stratified,
        small_trial,
    )
}
