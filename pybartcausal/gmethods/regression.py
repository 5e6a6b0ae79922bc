"""Weighted generalised linear models by Newton's method.

A bootstrap fits thousands of small models, where the set-up of a statsmodels fit would take most of
the time. The tests hold these fits to statsmodels' answers.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

# A family maps the linear predictor and the response, both (responses, rows), to each row's loss,
# minus its gradient (responses, rows), and its Hessian (responses, responses, rows).
Family = Callable[[np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]

_MAX_STEPS = 100
_ALIASED = 1e-11  # share of a column's sum of squares that the earlier columns leave unexplained
_SETTLED = 1e-12  # predicted gain of a Newton step, per unit of weight
_RIDGE = 1e-15  # keeps the Hessian invertible while probabilities run to 0 or 1


def linear(eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Least squares."""
    residual = y - eta
    return 0.5 * residual[0] ** 2, residual, np.ones((1, *eta.shape))


def logistic(eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Logistic regression; multinomial when `y` has an indicator per non-reference level."""
    top = np.maximum(eta.max(axis=0), 0.0)
    odds = np.exp(eta - top)
    total = np.exp(-top) + odds.sum(axis=0)
    mean = odds / total
    curvature = mean * (np.eye(len(eta))[:, :, None] - mean[:, None])
    return top + np.log(total) - (y * eta).sum(axis=0), y - mean, curvature


def log_ratio(eta: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The gamma score with a log link, y / exp(eta) - 1, which allows y = 0."""
    ratio = y * np.exp(np.minimum(-eta, 200.0))
    return (ratio + eta)[0], ratio - 1.0, ratio[None]


@dataclass(frozen=True)
class GlmFit:
    """Coefficients (responses, columns), zero for the aliased columns, and how the search ended."""

    coef: np.ndarray
    kept: np.ndarray
    converged: bool = True
    separated: bool = False  # the fitted values settled, but some coefficients have no finite limit


def fit(
    family: Family,
    x: np.ndarray,
    y: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> GlmFit:
    """Regress `y` (responses, rows) on `x` (columns, rows), without aliased columns, as in R."""
    weighted = x * weight
    # Only events give the log-ratio loss curvature. A column that they leave undetermined,
    # such as the indicator of a group with no event, would run to infinity, so it is left out too.
    gram = (weighted * (y[0] > 0) if family is log_ratio else weighted) @ x.T
    kept = independent_columns(gram)
    coef = np.zeros((len(y), len(x)))
    if not kept.all():
        x, weighted, gram = x[kept], weighted[kept], gram[np.ix_(kept, kept)]
    if family is linear:
        coef[:, kept] = np.linalg.solve(gram, weighted @ (y - offset).T).T
        return GlmFit(coef, kept)

    beta = (coef if start is None else start)[:, kept]
    loss, residual, curvature = family(beta @ x + offset, y)
    objective, total = loss @ weight, weight.sum()
    ridge = np.diag(np.tile(_RIDGE * gram.diagonal(), len(y)))
    for _ in range(_MAX_STEPS):
        score = (residual @ weighted.T).ravel()
        try:
            step = np.linalg.solve(hessian(x, weighted, curvature) + ridge, score)
        except np.linalg.LinAlgError:
            break
        step = step.reshape(beta.shape)
        if abs(step.ravel() @ score) <= _SETTLED * total:
            coef[:, kept] = beta + step
            # Under separation a step still moves some rows by about one logit, for no gain.
            return GlmFit(coef, kept, separated=bool(np.abs((step @ x) * (weight > 0)).max() > 0.1))
        for _ in range(60):
            loss, residual, curvature = family((beta + step) @ x + offset, y)
            if (trial := loss @ weight) <= objective + 1e-13 * total:
                break
            step /= 2
        else:
            break
        beta, objective = beta + step, trial
        if np.abs(step @ x).max() > 1e8:  # the loss has no minimum
            break
    coef[:, kept] = beta
    return GlmFit(coef, kept, converged=False)


def hessian(x: np.ndarray, weighted: np.ndarray, curvature: np.ndarray) -> np.ndarray:
    """The loss's Hessian in the flattened coefficients; `weighted` is `x` times the row weights."""
    if len(curvature) == 1:
        return (weighted * curvature[0]) @ x.T
    return np.block([[(weighted * entry) @ x.T for entry in row] for row in curvature])


def solve_hessian(matrix: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`matrix⁻¹ right`, ignoring directions in which a separated fit has no curvature left."""
    scale = 1.0 / np.sqrt(np.maximum(matrix.diagonal(), 1e-300))[:, None]
    return (
        scale * np.linalg.pinv(scale * matrix * scale.T, 1e-13, hermitian=True) * scale.T
    ) @ right


def independent_columns(gram: np.ndarray) -> np.ndarray:
    """Mark each column that is not a linear combination of the columns before it."""
    floor = _ALIASED * gram.diagonal()
    try:
        kept = np.linalg.cholesky(gram).diagonal() ** 2 > floor
        if kept.all():
            return kept
    except np.linalg.LinAlgError:
        kept = np.empty(len(gram), dtype=bool)
    rest = gram.copy()
    for j in range(len(gram)):
        kept[j] = rest[j, j] > floor[j]
        if kept[j]:
            rest -= rest[:, j, None] * (rest[j] / rest[j, j])
    return kept


def with_intercept(x: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """An intercept, then the columns of `x` standardised over `rows`, and zero on other rows."""
    out = np.zeros((len(x) + 1, *rows.shape))
    out[0] = rows
    for column, values in zip(out[1:], x, strict=True):
        values = values[rows]
        if values.size and values.min() < values.max():
            column[rows] = (values - values.mean()) / values.std()
    return out
