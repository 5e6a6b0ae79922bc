"""A regime: at each wave, an arm or a rule on the history."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.courses.treatments import Treatments
from pybartcausal.design import DataError, FormulaError, Panel, Table
from pybartcausal.design.columns.labels import label_numbers, label_of, match_labels
from pybartcausal.design.columns.table import integer_codes
from pybartcausal.design.formula.syntax import parse
from pybartcausal.design.formula.transforms import Evaluator


class Rule:
    """A condition, such as `x > 0 & lag(z) == 0`, under which a unit is treated."""

    def __init__(self, text: str, treatments: Treatments, data: pd.DataFrame, panel: Panel) -> None:
        self.text, self.reader, self.node = text, treatments.reader, parse(f"I({text})")
        recipe, evaluate = self.reader.recipe, Evaluator(data, panel)
        if not evaluate(self.node).logical:
            raise FormulaError("it does not give true or false")
        self.learnt = tuple(evaluate.learnt.values())
        covariates = recipe.covariates(data, panel)
        coded = dict(zip(covariates.names, covariates.values, strict=True))
        coded[recipe.outcome.name] = recipe.read_outcome(data, panel)
        coded[self.reader.treatment] = recipe.read_treatment(data, panel)
        columns = (*recipe.columns, recipe.outcome, recipe.treatment)
        factors = {own.name for own in columns if own and own.levels}
        self.levels: dict[str, Any] = {}
        """For each factor, a value of the data's own for each code."""
        for name in self.node.names():
            if name not in coded:
                raise FormulaError(
                    f"{name!r} is no variable of the model, so it is not known how treatment "
                    "would change it"
                )
            if name in factors:
                codes, first = np.unique(integer_codes(coded[name]), return_index=True)
                rows = np.full(codes.max() + 1, -1)
                rows[codes[codes >= 0]] = first[codes >= 0]
                self.levels[name] = evaluate.source[name].array.take(rows, allow_fill=True)

    def __call__(self, table: Table, wave: int, draws: int) -> NDArray:
        """Draws × units. The wave's own outcome and treatment are not known yet."""
        reader, shape = self.reader, (draws, table.rows)
        waves = range(0 if "lag" in self.text else wave, wave + 1)
        frame = {}
        for name in self.node.names():
            values = np.array(
                [np.broadcast_to(table[reader.history.name(name, own)], shape) for own in waves]
            )
            if name in (reader.treatment, reader.recipe.outcome.name):
                values[-1] = np.nan
            frame[name] = values.ravel()
            if name in self.levels:
                codes = integer_codes(np.round(frame[name].clip(0, len(self.levels[name]) - 1)))
                frame[name] = self.levels[name].take(codes, allow_fill=True)
        row_of = np.arange(len(waves) * draws * table.rows).reshape(len(waves), -1)
        at, unit = np.divmod(row_of.ravel(), row_of.shape[1])
        panel = Panel("", "", pd.RangeIndex(row_of.shape[1]), pd.Index(waves), unit, at, row_of)
        rows = pd.DataFrame(frame, pd.RangeIndex(row_of.size))
        return Evaluator(rows, panel, self.learnt)(self.node).values[row_of[-1]].reshape(shape)


@dataclass(frozen=True)
class Regime:
    name: str
    entries: dict[int, int | Rule]
    """By wave, from the first at which courses can differ."""
    description: str
    horizon: int
    """The first wave at which nobody had the treatment that it asks for."""


def read_regime(
    name: str, spec: Any, treatments: Treatments, data: pd.DataFrame, panel: Panel
) -> Regime:
    """One entry stands for every wave, except those at which nobody was treated."""
    waves = range(treatments.start, len(panel.times))
    labels, label = treatments.labels, treatments.reader.history.label
    expected = (
        f"{name} must be {labels[0]!r} or {labels[1]!r} or a rule as text, such as 'x > 0'; or one "
        f"of these for each of {len(waves)} waves from {label(waves[0])} to {label(waves[-1])}"
    )
    values = np.array(spec, dtype=object)
    if values.ndim > 1 or (values.ndim and len(values) != len(waves)):
        raise ValueError(f"{expected}; got {spec!r}.")
    words = [label_of(value) for value in values.ravel()]
    codes = match_labels(words, labels)
    if label_numbers(labels) is None:
        codes = np.where(codes < 0, match_labels(words, ("0", "1")), codes)
    own: list[int | Rule] = []
    for value, code in zip(values.ravel(), codes.tolist(), strict=True):
        if code < 0 and not isinstance(value, str):
            raise ValueError(f"{expected}; got {spec!r}.")
        try:
            own.append(code if code >= 0 else Rule(value, treatments, data, panel))
        except (FormulaError, DataError) as error:
            raise FormulaError(f"{expected}. As a rule, {value!r} fails: {error}") from None
    description = ", ".join(e.text if isinstance(e, Rule) else labels[e] for e in own)
    if not values.ndim:
        given = (treatments.from_first_row or 1.0 in treatments.arms(wave) for wave in waves)
        own = [own[0] if offered else 0 for offered in given]
    entries = dict(zip(waves, own, strict=True))
    unseen = (wave for wave, entry in entries.items() if not _is_known(entry, wave, treatments))
    return Regime(name, entries, description, next(unseen, waves.stop))


def _is_known(entry: int | Rule, wave: int, treatments: Treatments) -> bool:
    if treatments.estimable[wave] or not wave:
        return True
    return not isinstance(entry, Rule) and treatments.arms(wave) == {entry}
