"""The table of cases. To add one, add a line."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from validation.speed.contenders import BART, BCF, VARIANCE_FOREST, Contender
from validation.speed.problems import Problem, causal, regression


@dataclass(frozen=True)
class Case:
    problem: Callable[[int], Problem]
    """Makes the data from a seed."""
    sweeps: int
    """Half are burn-in. Up to 250 of the rest are kept."""
    contenders: dict[str, Contender]
    """The first is ours, and the others' times are given as multiples of its time."""


CASES = {
    "342": Case(partial(regression, 342), 2000, BART),
    "1000": Case(partial(regression, 1000), 2000, BART),
    "10000": Case(partial(regression, 10_000), 1000, BART),
    "100000": Case(partial(regression, 100_000), 500, BART),
    "million": Case(partial(regression, 1_000_000), 100, BART),
    "probit": Case(partial(regression, 10_000, binary=True), 1000, BART),
    "weights": Case(partial(regression, 10_000, weighted=True), 1000, BART),
    "wide": Case(partial(regression, 10_000, columns=1000), 1000, BART),
    "variance-1000": Case(partial(regression, 1000, uneven=True), 2000, VARIANCE_FOREST),
    "variance-10000": Case(partial(regression, 10_000, uneven=True), 1000, VARIANCE_FOREST),
    "bcf-500": Case(partial(causal, 500), 1000, BCF),
    "bcf-5000": Case(partial(causal, 5000), 500, BCF),
}
