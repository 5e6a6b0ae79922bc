"""The small loops that the steps share."""

import numpy as np
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, loop, step
from pybartcausal.sampling.state import Data


@step
def bilinear(left: NDArray, matrix: NDArray, right: NDArray) -> float:
    total = 0.0
    for row in range(len(left)):
        if left[row] != 0.0:
            for column in range(len(right)):
                total += left[row] * matrix[row, column] * right[column]
    return total


@loop
def fill(values: NDArray, value: float) -> None:
    for index in range(len(values)):
        values[index] = value


@loop
def gather(wide: NDArray, rows: NDArray, out: NDArray, copy: NDArray) -> None:
    if len(rows) == len(wide):
        for index in range(len(rows)):
            out[index] = wide[index]
    else:
        for index in range(len(rows)):
            out[index] = wide[rows[index]]
    for index in range(len(rows)):
        copy[index] = out[index]


@loop
def spread(values: NDArray, rows: NDArray, wide: NDArray) -> None:
    if len(rows) == len(wide):
        for index in range(len(rows)):
            wide[index] = values[index]
    else:
        fill(wide, 0.0)
        for index in range(len(rows)):
            wide[rows[index]] = values[index]


@loop
def add_by_arm(
    out: NDArray, values: NDArray, treated: NDArray, if_not: float, if_so: float
) -> None:
    if if_not != 0.0 or if_so != 0.0:
        factors = np.float32(if_not), np.float32(if_so)
        for index in range(len(out)):
            out[index] += (factors[1] if treated[index] else factors[0]) * values[index]


@loop
def dot_by_arm(a: NDArray, b: NDArray, weights: NDArray, treated: NDArray) -> tuple[float, float]:
    """Σ weights · a · b over the controls and over the treated."""
    control = exposed = 0.0
    for index in range(len(a)):
        product = weights[index] * a[index] * b[index]
        own = product * np.float32(treated[index])  # a conditional here is not vectorised
        control += np.float64(product - own)
        exposed += np.float64(own)
    return control, exposed


@inline
def weight_row(data: Data, wave: int) -> int:
    """The row of `data.weights` that holds a wave's."""
    return min(wave, len(data.weights) - 1)
