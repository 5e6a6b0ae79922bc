"""Headings, tables and notes as HTML, Markdown and LaTeX. Users' text stays text in each."""

import html
import re
from typing import NamedTuple, Protocol

import pandas as pd


def without_midnight(labels: pd.Series) -> pd.Series:
    """Dates as text, with no time of day unless one of them has it."""
    return labels.astype(str).mask(labels.isna()) if labels.dtype.kind == "M" else labels


class Cells(NamedTuple):
    """A table as text. The first `labels` cells of a row are its index."""

    head: list[str]
    body: list[list[str]]
    labels: int

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Cells":
        head = ["" if name is None else str(name) for name in table.index.names]
        head += [", ".join(map(str, c)) if isinstance(c, tuple) else str(c) for c in table.columns]
        index = table.index.to_frame().apply(without_midnight)
        labels = index.astype(object).to_numpy(na_value="(missing)").tolist()
        values = table.astype(object).to_numpy(na_value="").tolist()
        body = [list(map(str, left + right)) for left, right in zip(labels, values, strict=True)]
        return cls(head, body, table.index.nlevels)


class Markup(Protocol):
    def title(self, text: str) -> str: ...

    def table(self, caption: str, cells: Cells) -> str: ...

    def lines(self, lines: list[str]) -> str: ...


class Html:
    def title(self, text: str) -> str:
        return f"<p><strong>{html.escape(text)}</strong></p>"

    def table(self, caption: str, cells: Cells) -> str:
        def row(texts: list[str], tag: str) -> str:
            labels, values = texts[: cells.labels], texts[cells.labels :]
            left = [f'<th style="text-align:left">{html.escape(text)}</th>' for text in labels]
            right = [f'<{tag} style="text-align:right">{html.escape(t)}</{tag}>' for t in values]
            return f"<tr>{''.join(left + right)}</tr>"

        body = "\n".join(row(texts, "td") for texts in cells.body)
        return (
            f"<p>{html.escape(caption)}</p>\n"
            f"<table><thead>{row(cells.head, 'th')}</thead><tbody>\n{body}\n</tbody></table>"
        )

    def lines(self, lines: list[str]) -> str:
        return f"<ul>{''.join(f'<li>{html.escape(line)}</li>' for line in lines)}</ul>"


class Markdown:
    def escape(self, text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|$~&#]", r"\\\g<0>", " ".join(text.split()))

    def title(self, text: str) -> str:
        return f"**{self.escape(text)}**"

    def table(self, caption: str, cells: Cells) -> str:
        head, *body = ([*map(self.escape, row)] for row in (cells.head, *cells.body))
        rule = [":--"] * cells.labels + ["--:"] * (len(head) - cells.labels)
        rows = (f"| {' | '.join(row)} |" for row in (head, rule, *body))
        return "\n".join([f"{self.escape(caption)}:", "", *rows])

    def lines(self, lines: list[str]) -> str:
        return "\n".join(f"- {self.escape(line)}" for line in lines)


_LATEX = str.maketrans(
    {
        **{sign: f"\\{sign}" for sign in "#$%&_{}"},
        **{sign: f"{{{sign}}}" for sign in "[]*"},  # after \\ or \item these would be arguments
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "'": r"\textquotesingle{}",
        "`": r"\textasciigrave{}",
        "×": r"$\times$",
        "²": r"$^2$",
        "−": "$-$",
        "≤": r"$\le$",
        "≥": r"$\ge$",
    }
    | {
        letter: f"$\\{name}$"
        for letter, name in zip("σμτδ", ("sigma", "mu", "tau", "delta"), strict=True)
    }
    | dict.fromkeys(map(chr, [*range(32), 127]), " ")
)


class Latex:
    """Needs no package, so that it can be pasted into any document."""

    def escape(self, text: str) -> str:
        if re.fullmatch(r"-[0-9.]+", text):
            return f"$-${text[1:]}"
        return re.sub("-(?=-)", "-{}", text.translate(_LATEX))

    def title(self, text: str) -> str:
        return rf"\noindent\textbf{{{self.escape(text)}}}"

    def table(self, caption: str, cells: Cells) -> str:
        head, *body = (" & ".join(map(self.escape, r)) + r" \\" for r in (cells.head, *cells.body))
        columns = "l" * cells.labels + "r" * (len(cells.head) - cells.labels)
        rows = "\n".join([r"\hline", head, r"\hline", *body, r"\hline"])
        return (
            f"\\medskip\\noindent {self.escape(caption)}\\par\\nopagebreak\\smallskip\n"
            f"\\noindent\\begin{{tabular}}{{{columns}}}\n{rows}\n\\end{{tabular}}"
        )

    def lines(self, lines: list[str]) -> str:
        items = (rf"\item {self.escape(line)}" for line in lines)
        return "\n".join([r"\begin{itemize}", *items, r"\end{itemize}"])
