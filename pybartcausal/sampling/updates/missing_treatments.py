"""Treatments that were not recorded."""

import math

from numpy.random import Generator
from numpy.typing import NDArray

from pybartcausal.engine.jit import inline, step
from pybartcausal.sampling.row_loops import bilinear, spread
from pybartcausal.sampling.state import Data, TermState, Work


@inline
def add_contrasts(term: TermState, missing_treatments: NDArray, work: Work) -> None:
    """Add what treatment does through this term, at every wave, for units where it is missing."""
    spread(term.fit, term.rows, work.wide)
    for index in range(len(missing_treatments)):
        if missing_treatments[index]["wave"] == term.info[0]["wave"]:
            for wave in range(work.contrasts.shape[1]):
                gap = term.loading[1, wave] - term.loading[0, wave]
                work.contrasts[index, wave] += gap * work.wide[missing_treatments[index]["unit"]]


@step
def draw_treatments(data: Data, precision: NDArray, work: Work, rng: Generator) -> None:
    """Draw each missing treatment given the outcomes of all waves, and clear the contrasts."""
    untreated = work.untreated
    for index in range(len(data.missing_treatments)):
        cell, contrast = data.missing_treatments[index], work.contrasts[index]
        unit = cell["unit"]
        before = data.treated[cell["wave"], unit]
        for wave in range(len(contrast)):
            if len(data.roots):
                contrast[wave] *= data.roots[wave, unit]
            untreated[wave] = data.residual[wave, unit] + before * contrast[wave]
        gain = 0.0  # in the log likelihood
        if len(data.weights) == 1:
            gain = bilinear(contrast, precision, untreated)
            gain = data.weights[0, unit] * (gain - 0.5 * bilinear(contrast, precision, contrast))
        else:
            for wave in range(len(contrast)):
                weight = precision[wave, wave] * data.weights[wave, unit]
                gain += weight * contrast[wave] * (untreated[wave] - 0.5 * contrast[wave])
        after = rng.random() * (1.0 + math.exp(-gain) / cell["odds"]) < 1.0
        data.treated[cell["wave"], unit] = after
        for wave in range(len(contrast)):
            data.residual[wave, unit] = untreated[wave] - after * contrast[wave]
            contrast[wave] = 0.0
