"""The outcome's slopes on the propensity, which take up the confounding that shrinkage leaves."""

from collections.abc import Sequence

import numpy as np

from pybartcausal.models.assembly import TermBuilder
from pybartcausal.predictors.linear import design_matrix, linear_columns
from pybartcausal.sampling.model import Scale

PROPENSITY_SLOPE = 0.1
"""The prior scale of a slope on the standardised propensity. It is zero or small unless the data
ask for it: where the other terms suffice, an overfitted propensity would take up some effect."""


def add_propensity_slopes(term: TermBuilder, score: str, covariates: Sequence[str]) -> None:
    """One slope on the regression of the propensity `score` on `covariates`, and one on the rest.

    The rest holds what the propensity's trees overfitted, which is a part of the treatment. Under
    one slope, strong linear confounding would make the outcome load on that too.
    """
    from scipy.sparse.linalg import LinearOperator, lsqr

    table = term.assembly.table
    scales = tuple(Scale(PROPENSITY_SLOPE, "half-cauchy", spike=True) for _ in range(2))
    own = linear_columns(table, [score])
    lines = linear_columns(table, [name for name in covariates if name != score])
    if not (own and lines):
        term.linear([score], scales[0])
        return
    design, whole = design_matrix(lines, table, False)[:, : table.rows], own[0](table)
    # einsum sums in float64 without a copy, and in one order however many threads BLAS has.
    regressors = LinearOperator(
        design.shape[::-1],
        lambda slopes: np.einsum("c,cr->r", slopes, design),
        lambda values: np.einsum("cr,r->c", design, values),
        dtype=float,
    )
    # The ridge matters only with about as many columns as rows, where nothing would be left over.
    slopes = lsqr(regressors, whole, damp=np.sqrt(len(lines)), iter_lim=30)[0]
    linear = regressors @ slopes
    if np.isclose(linear @ linear, 0):
        term.linear([score], scales[0])
        return
    slopes *= (whole @ linear) / (linear @ linear)
    linear = regressors @ slopes
    spreads = np.maximum([[linear.std()], [(whole - linear).std()]], 0.01)
    term.indices(own + lines, np.array([[0, *slopes], [1, *-slopes]]) / spreads, scales)
