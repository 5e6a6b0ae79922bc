"""A fit's data as plain numbers, so that both sides are given the very same columns."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import Table
from pybartcausal.design.errors import listing
from r_compat.adapters.inputs import Coding


@dataclass(frozen=True)
class SharedData:
    """Covariates named `v1`, `v2`, ... in `frame`, and the input that each comes from."""

    frame: pd.DataFrame
    source: dict[str, str]
    notes: tuple[str, ...]

    @classmethod
    def of(cls, table: Table, **others: NDArray | None) -> "SharedData":
        """Code the covariates in `table`, and add the `others` that are not None."""
        coding = Coding.of("packages", table, table.names, takes_gaps=True)
        x, sources = coding.matrix(table), [coding.inputs[at] for at in coding.source]
        gaps = {name: np.isnan(table[name]) for name in dict.fromkeys(sources)}
        gaps = {name: rows for name, rows in gaps.items() if rows.any()}
        columns = [*np.where(np.isnan(x), np.nanmedian(x, axis=0), x).T, *gaps.values()]
        source = {f"v{at}": name for at, name in enumerate([*sources, *gaps], 1)}
        added = {name: values for name, values in others.items() if values is not None}
        frame = pd.DataFrame(dict(zip(source, columns, strict=True)) | added, dtype=float)

        notes = []
        if factors := [c.name for c in coding.columns if len(c.levels or ()) > 2]:
            notes.append(
                f"Our trees split a factor by subsets of its levels, which R cannot. Both sides "
                f"got an indicator per level of {listing(factors)}."
            )
        if gaps:
            notes.append(
                f"Our trees route missing values, which R does in another way or not at all. Both "
                f"sides got the median in the gaps of {listing(gaps)}, and an indicator of them."
            )
        return cls(frame, source, tuple(notes))

    def terms(self, inputs: Sequence[str] | None = None) -> str:
        """A formula's right-hand side for the given inputs, or for all."""
        chosen = (term for term, name in self.source.items() if inputs is None or name in inputs)
        return " + ".join(chosen)
