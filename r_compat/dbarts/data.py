"""dbarts' data: the matrix, the response, weights, offsets and test rows."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import pybartcausal as pbc
from pybartcausal.design import DataError, Table, as_frame, build, from_arrays, row_labels
from pybartcausal.design.errors import in_rows, listing, warn
from pybartcausal.design.row_options import checked_values
from pybartcausal.fits.cross_section import BartFit
from pybartcausal.models.reading import unused_name
from r_compat.spelling.arguments import dotted, optional, refuse, subset_rows
from r_compat.spelling.matrices import Coding, native_frame, outcome_as_given, terms
from r_compat.spelling.results import RList


@dataclass(frozen=True, eq=False)
class Rows:
    """Rows to fit or predict."""

    x: Table
    index: pd.Index
    offset: NDArray | None = None
    group: pd.Series | None = None


@dataclass(frozen=True, eq=False)
class Data(RList):
    """What `dbartsData` returns. `shift` is the offset as given, if new rows can reuse it."""

    coding: Coding
    train: Rows
    y: NDArray
    binary: bool
    weights: NDArray | None
    shift: str | float | None
    test: Rows | None = None

    @property
    def x(self) -> NDArray:
        return self.train.x.values.T.copy()

    @property
    def offset(self) -> NDArray | None:
        return self.train.offset

    @property
    def x_test(self) -> NDArray | None:
        return None if self.test is None else self.test.x.values.T.copy()

    @property
    def offset_test(self) -> NDArray | None:
        return None if self.test is None else self.test.offset

    def frame(self, data: Any) -> pd.DataFrame:
        """New rows as a frame. As in R, a vector is one row, unless the model has one column."""
        vector = isinstance(data, np.ndarray | list) and np.ndim(data) == 1
        if (
            vector
            and len(self.coding.recipe.variables) > 1
            and np.asarray(data).dtype.kind in "iuf"
        ):
            data = [data]
        return self.coding.recipe.frame(data)

    def new_rows(self, data: Any, what: str, offset: Any, group: Any = None) -> Rows:
        """Read new rows. A constant offset, or one named by its column, need not be given again."""
        frame = self.frame(data)
        offset = self.shift if optional(offset) is None else offset
        if offset is None and self.train.offset is not None:
            raise DataError(f"The model has an offset, so {what} needs one too; it may be 0.")
        offset = None if offset is None else checked_values(frame, offset, "offset")
        group = None if group is None else row_labels(frame, group, "group_by")
        return Rows(self.coding.read(frame, what), frame.index, offset, group)

    def fit(self, **options: Any) -> BartFit:
        """The native fit to the matrix."""
        train, outcome = self.train, self.coding.recipe.outcome.name
        name, frame = native_frame(train.x, train.index, self.y, outcome, self.binary)
        group = None if train.group is None else train.group.array
        per_row = {"offset": train.offset, "precision_weights": self.weights, "group": group}
        for option, values in per_row.items():
            if values is not None:
                options[option] = unused_name(f"({option})", frame.columns)
                frame[options[option]] = values
        return pbc.bart(f"{name} ~ {terms(train.x.names)}", frame, **options)


@dotted
def dbartsData(
    formula: Any,
    data: Any = None,
    test: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    offset_test: Any = None,
) -> Data:
    """Read a formula and a frame, or x and y, as dbarts does."""
    return read(formula, data, test, subset, weights, offset, offset_test)


def read(
    formula: Any,
    data: Any,
    test: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    offset_test: Any = None,
    group: Any = None,
    group_test: Any = None,
) -> Data:
    """`dbartsData`, with the groups of `rbart_vi`."""
    if isinstance(formula, Data):
        if any(v is not None for v in (data, test, subset, weights, offset, offset_test, group)):
            raise TypeError("A dbartsData holds all the data, so give no others beside it.")
        return formula
    if data is None:
        raise TypeError("Give a formula and a data frame, or the covariates and the response.")
    offset, is_matrix = optional(offset), isinstance(formula, np.ndarray | list)
    formula, frame = (
        (formula, as_frame(data)) if isinstance(formula, str) else from_arrays(formula, data)
    )
    named = [spec for spec in (weights, offset, group) if isinstance(spec, str)]
    design = build(formula, frame, causal=False, exclude=named, dot="everything")
    y = outcome_as_given(design, frame)[0]
    kept = _complete(design.covariates, y, subset_rows(frame, subset), frame.index)
    table = design.covariates if kept.all() else design.covariates.take(kept)
    coding = Coding.as_dbarts(design.recipe, table, drop_constant=not is_matrix)
    offsets, precisions = (
        None if spec is None else checked_values(frame, spec, option, kept)[kept]
        for option, spec in (("offset", offset), ("weights", weights))
    )
    groups = None if group is None else row_labels(frame, group, "group_by")[kept]
    train = Rows(coding.matrix(table), frame.index[kept], offsets, groups)
    shift: Any = offset if np.isscalar(offset) else None
    out = Data(coding, train, y[kept], bool(np.isin(y[kept], (0, 1)).all()), precisions, shift)
    refuse_probit_weights(out.binary, precisions, allowed=(0, 1))
    if test is None:
        return out
    test = out.frame(test)
    if offset_test is None and shift is None and len(test) == len(frame):
        offset_test = None if offset is None else np.asarray(offset)  # R's default
    if group_test is None and isinstance(group, str):
        group_test = group if group in test else None
    return replace(out, test=out.new_rows(test, "The test data", offset_test, group_test))


def refuse_probit_weights(binary: bool, weights: NDArray | None, allowed: tuple[int, ...]) -> None:
    unusual = binary and weights is not None and not np.isin(weights, allowed).all()
    refuse(unusual, "weights with a binary response", "R fits Φ(f√w) but predicts Φ(f).")


def _complete(table: Table, y: NDArray, chosen: NDArray, index: pd.Index) -> NDArray:
    """The chosen rows without gaps. R leaves out the others too, but without a word."""
    gaps = np.isnan(table.values) & chosen
    lacking = gaps.any(axis=0) | (np.isnan(y) & chosen)
    if lacking.any():
        names = np.compress(gaps.any(axis=1), table.names).tolist()
        what = listing(names) if names else "the response"
        what += " or the response" * bool(names and np.isnan(y[chosen]).any())
        if (lacking == chosen).all():
            raise DataError(f"Every row lacks {what}.")
        warn(f"As in R, the fit and its results leave out {in_rows(index, lacking)}: no {what}.")
    return chosen & ~lacking
