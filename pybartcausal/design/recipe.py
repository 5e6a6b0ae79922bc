"""The record of how a frame was read, which reads new data the same way."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design.columns.conversion import as_codes, as_numbers
from pybartcausal.design.columns.frames import as_frame, matrix_frame
from pybartcausal.design.columns.table import Column, Table
from pybartcausal.design.errors import DataError, listing, suggestion
from pybartcausal.design.formula.syntax import Node, parse
from pybartcausal.design.formula.transforms import Evaluator, Learnt
from pybartcausal.design.panel.layout import Panel


@dataclass(frozen=True)
class Recipe:
    """How a formula read its data. It holds no rows and no code.

    A two-valued `outcome` or `treatment` has the levels (reference, event). `confounders` and
    `moderators` name `columns`, the covariates; `variables` are the raw columns those need.
    The `sources` are expressions as text, parsed again against the allow-list at each use.
    """

    formula: str
    outcome: Column
    treatment: Column | None
    confounders: tuple[str, ...]
    moderators: tuple[str, ...]
    variables: tuple[str, ...]
    columns: tuple[Column, ...]
    sources: tuple[str, ...]
    outcome_source: str
    treatment_source: str | None
    learnt: tuple[Learnt, ...]

    def covariates(
        self, frame: Any, panel: Panel | None = None, names: Iterable[str] | None = None
    ) -> Table:
        """The covariates of new data, or only `names`, coded as they were when fitted.

        Columns are matched by name. A plain matrix must hold `variables`, in that order.
        """
        frame = self.frame(frame)
        known = {c.name: (c, source) for c, source in zip(self.columns, self.sources, strict=True)}
        wanted = list(known if names is None else names)
        for name in wanted:
            if name not in known:
                raise DataError(f"{name!r} is not a covariate.{suggestion(name, known)}")
        nodes = [parse(known[name][1]) for name in wanted]
        evaluate = Evaluator(frame, panel, self.learnt)
        _check_columns(evaluate, nodes)
        columns = tuple(known[name][0] for name in wanted)
        values = np.empty((len(columns), len(frame)))
        for row, column, node in zip(values, columns, nodes, strict=True):
            row[:] = _conform(evaluate, node, column)
        return Table(columns, values)

    def frame(self, data: Any) -> pd.DataFrame:
        """New data as a frame: like `as_frame`, but a plain matrix gets the fitted names."""
        plain = isinstance(data, np.ndarray) and not data.dtype.names
        if not (plain or isinstance(data, list | tuple)):
            return as_frame(data)
        frame = matrix_frame(data, "The new data")
        if frame.shape[1] != len(self.variables):
            raise DataError(
                f"The new data have {frame.shape[1]} columns, but the model was fitted to "
                f"{len(self.variables)} ({listing(self.variables)})."
            )
        return frame.set_axis(list(self.variables), axis=1)

    def read_treatment(self, frame: Any, panel: Panel | None = None) -> np.ndarray:
        """The treatment of new data, coded as when fitted. One arm alone is fine."""
        if self.treatment is None or self.treatment_source is None:
            raise DataError(f"The formula {self.formula!r} has no treatment.")
        return self._read(self.treatment, self.treatment_source, frame, panel)

    def read_outcome(self, frame: Any, panel: Panel | None = None) -> np.ndarray:
        """The outcome of new data, coded as when fitted."""
        return self._read(self.outcome, self.outcome_source, frame, panel)

    def _read(self, column: Column, source: str, frame: Any, panel: Panel | None) -> np.ndarray:
        evaluate = Evaluator(self.frame(frame), panel, self.learnt)
        return np.array(_conform(evaluate, parse(source), column, any_case=True))


def _check_columns(evaluate: Evaluator, nodes: list[Node]) -> None:
    needed = dict.fromkeys(name for node in nodes for name in node.names())
    absent = [name for name in needed if name not in evaluate.source]
    if absent:
        spare = (name for name in evaluate.source.labels if name not in needed)
        raise DataError(
            f"The new data have no column {listing(absent)}, which the model needs."
            f"{suggestion(absent[0], spare)}"
        )


def _conform(evaluate: Evaluator, node: Node, column: Column, any_case: bool = False) -> np.ndarray:
    if column.levels is None:
        return as_numbers(evaluate(node), "The model was fitted to numbers")
    return as_codes(evaluate.factor(node), column.levels, any_case)
