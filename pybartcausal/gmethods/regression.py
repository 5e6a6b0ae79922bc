"""Weighted generalised linear models by Newton's method.

A bootstrap fits thousands of small models, where the set-up of a statsmodels fit would take most of
the time. The tests hold these fits to statsmodels' answers.
"""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from pybartcausal.gmethods.regressors import Regressors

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
    x: np.ndarray | Regressors,
    y: np.ndarray,
    weight: np.ndarray,
    offset: np.ndarray | float = 0.0,
    start: np.ndarray | None = None,
) -> GlmFit:
    """Regress `y` (responses, rows) on `x` (columns, rows), without aliased columns, as in R."""
    x = x if isinstance(x, Regressors) else Regressors(x)
    # Only events give the log-ratio loss curvature. A column that they leave undetermined,
    # such as the indicator of a group with no event, would run to infinity, so it is left out too.
    gram = x.gram(weight * (y[0] > 0) if family is log_ratio else weight)
    kept = independent_columns(gram, x.waves)
    free = np.tile(kept, len(y))

    def solve(matrix: np.ndarray, score: np.ndarray) -> np.ndarray:
        step = np.zeros(len(free))
        step[free] = np.linalg.solve(matrix if kept.all() else matrix[free][:, free], score[free])
        return step.reshape(len(y), -1)

    if family is linear:
        return GlmFit(solve(gram, x.sums(weight * (y - offset)).ravel()), kept)

    beta = np.zeros((len(y), len(x))) if start is None else start * kept
    eta = x.predict(beta) + offset
    loss, residual, curvature = family(eta, y)
    objective, total = loss @ weight, weight.sum()
    ridge = np.diag(np.tile(_RIDGE * gram.diagonal(), len(y)))
    for _ in range(_MAX_STEPS):
        score = x.sums(weight * residual).ravel()
        try:
            step = solve(x.hessian(weight, curvature) + ridge, score)
        except np.linalg.LinAlgError:
            break
        move = x.predict(step)
        if abs(step.ravel() @ score) <= _SETTLED * total:
            # Under separation a step still moves some rows by about one logit, for no gain.
            return GlmFit(beta + step, kept, separated=bool(abs(move * (weight > 0)).max() > 0.1))
        for _ in range(60):
            loss, residual, curvature = family(eta + move, y)
            if (trial := loss @ weight) <= objective + 1e-13 * total:
                break
            step, move = step / 2, move / 2
        else:
            break
        beta, eta, objective = beta + step, eta + move, trial
        if np.abs(move).max() > 1e8:  # the loss has no minimum
            break
    return GlmFit(beta, kept, converged=False)


def solve_hessian(
    matrix: np.ndarray, right: np.ndarray, kept: np.ndarray, diagonal: int = 0
) -> np.ndarray:
    """`matrix⁻¹ right` in the `kept` coefficients, and zero in the others.

    Directions in which a separated fit has no curvature left are ignored. The first `diagonal`
    rows and columns must form a diagonal block, which is eliminated first.
    """
    scale = (kept / np.sqrt(np.maximum(matrix.diagonal(), 1e-300)))[:, None]
    matrix, right = scale * matrix * scale.T, scale * right
    across = matrix[diagonal:, :diagonal]
    values, vectors = np.linalg.eigh(matrix[diagonal:, diagonal:] - across @ across.T)
    curved = values > 1e-13 * max(values.max(initial=0.0), 1.0)
    inverse = (vectors[:, curved] / values[curved]) @ vectors[:, curved].T
    rest = inverse @ (right[diagonal:] - across @ right[:diagonal])
    return scale * np.vstack([right[:diagonal] - across.T @ rest, rest])


def independent_columns(gram: np.ndarray, diagonal: int = 1) -> np.ndarray:
    """Mark each column that is not a linear combination of the columns before it.

    The first `diagonal` columns must be orthogonal to each other.
    """
    squares, across = gram.diagonal(), gram[diagonal:, :diagonal]
    kept, floor = squares > 0, _ALIASED * squares[diagonal:]
    rest = gram[diagonal:, diagonal:] - across / np.maximum(squares[:diagonal], 1e-300) @ across.T
    with suppress(np.linalg.LinAlgError):
        if (np.linalg.cholesky(rest).diagonal() ** 2 > floor).all():
            return kept
    for j in range(len(rest)):
        kept[diagonal + j] = rest[j, j] > floor[j]
        if kept[diagonal + j]:
            rest[j:, j:] -= rest[j:, j, None] * (rest[j, j:] / rest[j, j])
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
