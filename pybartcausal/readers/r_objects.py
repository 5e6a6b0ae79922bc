"""R's saved objects. rdata parses the file; only the data frame that is meant is converted."""

import codecs
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.optional import require
from pybartcausal.readers.labelled import Contents, interpret
from pybartcausal.readers.r_columns import RVector, column_of, declarations_of
from pybartcausal.readers.request import Request

_SAVE_ALONE = 'In R, save the data frame alone: saveRDS(data, "data.rds").'
_LATIN1, _UTF8 = 1 << 2, 1 << 3


def read_r(path: Path, request: Request) -> Contents:
    parsed = _parse(path)
    native = codecs.lookup(request.encoding or parsed.extra.encoding or "utf-8").name
    convert = _Converter("utf-8" if native == "ascii" else native)
    top = parsed.object
    try:
        objects = convert.pairs(top) if top.info.type.name == "LIST" else {path.stem: top}
        frames = {name: obj for name, obj in objects.items() if convert.is_frame(obj)}
        if not frames:
            raise DataError(f"It holds no data frame. {_SAVE_ALONE}")
        scores = {
            name: len(request.wanted.intersection(convert.attribute(frame, "names")))
            for name, frame in frames.items()
        }
        return _frame(convert.vector(frames[request.choose(scores, "data frame")]), request)
    except UnicodeError:
        raise request.undecodable() from None


def _frame(frame: RVector, request: Request) -> Contents:
    names = frame.get("row.names")
    compact = len(names) == 2 and pd.isna(names[0])  # c(NA, -rows)
    rows = pd.RangeIndex(abs(names[1]) if compact else len(names))
    columns, blanks = [], []
    for name, vector in zip(frame.get("names"), frame.values, strict=True):
        column = pd.Series(column_of(vector, len(rows)), rows, name=name or "")
        if declared := declarations_of(vector, column):
            column, own = interpret(column, declared, request.missing)
            blanks += own
        columns.append(column)
    return Contents(pd.concat(columns, axis=1) if columns else pd.DataFrame(index=rows), blanks)


def _parse(path: Path) -> Any:
    parser = require("rdata", "files", "Reading R's files").parser
    usual = parser.DEFAULT_ALTREP_MAP

    def sequence(state: Any) -> tuple:  # the library's own cuts 10:1 short
        count, start, step = state.value
        values = (start + step * np.arange(int(count))).astype(np.int32)
        return usual[b"compact_intseq"](replace(state, value=(0, 0, 1)))[0], values

    def as_character(state: Any) -> tuple:  # the library's own spells NA out
        numbers, digits = state.value
        values: np.ndarray = np.ma.filled(np.ma.array(numbers.value, dtype=float), np.nan)
        rounded = replace(numbers, value=[float(f"{value:.15g}") for value in values])
        info, texts = usual[b"deferred_string"](replace(state, value=(rounded, digits)))
        for at in np.flatnonzero(np.isnan(values)):
            texts[at].value = None
        return info, texts

    own = {b"compact_intseq": sequence, b"deferred_string": as_character}
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(invalid="ignore"):
            return parser.parse_file(path, altrep_constructor_dict={**usual, **own})
    except (OSError, MemoryError):
        raise
    except Exception as error:
        raise DataError(
            "It is damaged, is not R's, or holds an object that only R can read, such as a fitted "
            f"model ({error or type(error).__name__}). {_SAVE_ALONE}"
        ) from error


@dataclass(frozen=True)
class _Converter:
    encoding: str
    """Of the text that is not marked."""

    def text(self, char: Any) -> str | None:
        if char.value is None:
            return None
        marked = {_LATIN1: "cp1252", _UTF8: "utf-8"}.get(char.info.gp & (_LATIN1 | _UTF8))
        return char.value.decode(marked or self.encoding)

    def pairs(self, node: Any) -> dict[str, Any]:
        """The tagged items of a pairlist."""
        items = {}
        while node is not None and node.info.type.name == "LIST":
            if node.tag is not None:
                items[str(self.text((node.tag.referenced_object or node.tag).value))] = node.value[
                    0
                ]
            node = node.value[1]
        return items

    def attribute(self, obj: Any, name: str) -> list:
        found = self.pairs(obj.attributes).get(name)
        return [] if found is None else list(self.vector(found).values)

    def is_frame(self, obj: Any) -> bool:
        return obj.info.type.name == "VEC" and "data.frame" in self.attribute(obj, "class")

    def vector(self, obj: Any) -> RVector:
        """Anything but a vector, such as a function, has no values."""
        kind, values = obj.info.type.name, obj.value
        if kind == "STR":
            values = list(map(self.text, values))
        elif kind == "VEC":
            values = list(map(self.vector, values))
        elif kind in ("INT", "LGL"):
            masked = pd.arrays.IntegerArray if kind == "INT" else pd.arrays.BooleanArray
            values = masked(np.ma.getdata(values), np.ma.getmaskarray(values))
        elif kind not in ("REAL", "CPLX"):
            return RVector(kind, [], {})
        attributes = self.pairs(obj.attributes)
        return RVector(kind, values, {name: self.vector(a) for name, a in attributes.items()})
