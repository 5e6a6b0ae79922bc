"""The summary that every fit prints."""

import textwrap
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from pybartcausal.posterior.markup import Cells, Html, Latex, Markdown, Markup
from pybartcausal.printing import printable

_HEADINGS = {
    "estimate": "Estimate",
    "sd": "SD",
    "lower": "Lower",
    "upper": "Upper",
    "r_hat": "R-hat",
    "ess": "ESS",
    "p_positive": "P(> 0)",
}
_ONE_SCALE = ["estimate", "sd", "lower", "upper"]


@dataclass(frozen=True, eq=False)
class Summary:
    """A fit in brief. It prints like R's, and holds its tables as frames.

    A table is `summary.tables[name]`, `summary[name]` or `summary.name`. The first table leads,
    then come the `lines` about data and sampling, the other tables, and the `notes`.
    """

    title: str
    lines: tuple[str, ...] = ()
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    captions: dict[str, str] = field(default_factory=dict)
    """A heading for each table, in place of its name."""

    def __getitem__(self, name: str) -> pd.DataFrame:
        return self.tables[name]

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"The summary has no table {name!r}, only {', '.join(tables)}.")
        return tables[name]

    def caption(self, name: str) -> str:
        """The heading of a table, with its contrast if no heading has that."""
        text, table = (
            self.captions.get(name, name.capitalize()),
            self.tables.get(name, pd.DataFrame()),
        )
        contrast = table.columns.name if "estimate" in table else None
        said = not contrast or any(str(contrast) in own for own in self.captions.values())
        return text if said else f"{text} ({contrast})"

    def to_html(self) -> str:
        """The summary as a piece of a page, which is also how a notebook shows it."""
        return f'<div class="pybartcausal-summary">\n{self._marked_up(Html())}</div>\n'

    def to_markdown(self) -> str:
        """The summary as Markdown, with pipe tables."""
        return self._marked_up(Markdown())

    def to_latex(self) -> str:
        """The summary as a piece of a LaTeX document. It needs no package."""
        return self._marked_up(Latex())

    def _repr_html_(self) -> str:
        return self.to_html()

    def _marked_up(self, markup: Markup) -> str:
        tables = [
            markup.table(self.caption(name), Cells.of(as_text(table)))
            for name, table in self.tables.items()
        ]
        lines, notes = (
            [markup.lines(texts)] if texts else []
            for texts in (list(self.lines), [f"Note: {note}" for note in self.notes])
        )
        blocks = [markup.title(self.title), *tables[:1], *lines, *tables[1:], *notes]
        text = "\n\n".join(blocks) + "\n"
        return text if isinstance(markup, Latex) else printable(text, "xmlcharrefreplace")

    def __repr__(self) -> str:
        tables = [
            f"{_wrap(self.caption(name))}:\n{as_text(table).to_string()}"
            for name, table in self.tables.items()
        ]
        lines = "\n".join(map(_wrap, self.lines))
        notes = "\n".join(_wrap(f"Note: {note}") for note in self.notes)
        blocks = _wrap(self.title), *tables[:1], lines, *tables[1:], notes
        return printable("\n\n".join(filter(None, blocks)))


def _wrap(text: str) -> str:
    return textwrap.fill(text, 100, subsequent_indent="  ", break_on_hyphens=False)


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """A table's numbers as text. An estimate, its sd and its limits get the same decimals."""
    joint = [name for name in _ONE_SCALE if name in table]
    text = table.astype(object)
    for name in table.select_dtypes("floating"):
        sizes = table[joint if name in joint else [name]].to_numpy(float)
        spec = {"r_hat": ".2f", "ess": ".0f", "p_positive": ".3f"}.get(name) or _number_format(
            sizes
        )
        text[name] = ["" if np.isnan(value) else format(value, spec) for value in table[name]]
    if "estimate" in table:
        text.loc[table["estimate"].isna().to_numpy(), "estimate"] = "not estimable"
    if joint:  # a caption has the contrast
        text = text.rename_axis(columns=None)
    return text.rename(columns=_HEADINGS)


def _number_format(values: np.ndarray) -> str:
    """Enough decimals for four figures of the largest number, and two of most small ones."""
    sizes = np.abs(values[np.isfinite(values) & (values != 0)])
    if not len(sizes):
        return ".0f"
    if not 1e-5 < sizes.max() < 1e12:
        return ".3e"
    largest, small = np.floor(np.log10([sizes.max(), np.quantile(sizes, 0.2)]))
    return f".{int(min(max(3 - largest, 1 - small, 0), 8))}f"
