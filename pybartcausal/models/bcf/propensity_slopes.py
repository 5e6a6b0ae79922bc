"""The outcome's slopes on the propensity, which take up the confounding that shrinkage leaves."""

from collections.abc import Sequence

import numpy as np

from pybartcausal.models.assembly import TermBuilder
from pybartcausal.predictors.linear import design_matrix, linear_columns
from pybartcausal.sampling.model import Scale

PROPENSITY_SLOPE = 0.1
"""The prior scale of a slope on the standardised propensity. It is zero or small unless the data
ask for it: where the other terms suffice, an overfitted propensity would take up some effect."""


def add_propensity_slopes(
    term: TermBuilder, score: str, treatment: str, covariates: Sequence[str]
) -> None:
    """One slope on the treatment's regression on `covariates`, and one on what they leave of the
    propensity `score`.

    That rest holds what the propensity's model overfitted, which is a part of the treatment. Under
    one slope on the whole, strong linear confounding would make the outcome load on that too.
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
    # The ridge matters only with about as many columns as rows, where the fit would be exact.
    linear, explained = (
        lsqr(regressors, values, damp=np.sqrt(len(lines)), iter_lim=30)[0]
        for values in (table[treatment] - table[treatment].mean(), whole)
    )
    fitted = regressors @ explained
    explained *= (whole @ fitted) / (fitted @ fitted or 1.0)
    spreads = np.std([regressors @ linear, whole - regressors @ explained], axis=1, keepdims=True)
    mixing = np.array([[0, *linear], [1, *-explained]]) / np.maximum(spreads, 0.01)
    term.indices(own + lines, mixing, scales)
