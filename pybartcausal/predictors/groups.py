"""The kept draws of random intercepts, or of random effects."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import Table


@dataclass(frozen=True, eq=False)
class GroupPart:
    """An intercept per group. A code past the known groups is a new group, and seeds its draws."""

    input: str
    intercepts: NDArray
    sd: NDArray
    stream: int = 0
    """Parts with different numbers give a new group independent draws."""

    @property
    def inputs(self) -> tuple[str, ...]:
        return (self.input,)

    def at(self, table: Table) -> NDArray:
        codes, group = np.unique(table[self.input].astype(np.int64), return_inverse=True)
        known = self.intercepts.shape[1]
        values = self.intercepts[:, np.minimum(codes, known - 1)].astype(np.float64)
        for position in np.flatnonzero(codes >= known):
            rng = np.random.default_rng(int(codes[position]) + (self.stream << 40))
            fresh = self.sd * rng.standard_normal(len(self.sd))
            values[:, position] = fresh - fresh.mean()
        return values[:, group]
