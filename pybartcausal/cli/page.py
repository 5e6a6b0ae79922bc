"""The pieces of a self-contained HTML page. Everything that comes in as text is escaped here."""

import base64
import io
from collections.abc import Callable, Iterable, Sequence
from html import escape
from typing import Any, NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from pybartcausal import __version__
from pybartcausal.posterior.markup import Cells, Html
from pybartcausal.posterior.summary import as_text

_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"
_STYLE = """
body { font: 16px/1.5 system-ui, sans-serif; color: #1c1c1c; background: #fff;
  max-width: 66rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: break-word }
h1 { margin-bottom: .3rem; line-height: 1.2 }
h2 { margin-top: 2.2rem; border-bottom: 1px solid #ccc; break-after: avoid }
code { font-size: 1rem }
nav { margin: 1rem 0; display: flex; flex-wrap: wrap; gap: .2rem 1.2rem }
a { color: #0063a0 }
aside { background: #fff7e6; border-left: 4px solid #e69f00; padding: .1rem 1rem; margin: 1rem 0 }
.table { overflow-x: auto; margin: 1rem 0; break-inside: avoid }
.table p { font-weight: 600; margin: 0 0 .3rem }
table { border-collapse: collapse; font-variant-numeric: tabular-nums;
  border-block: 1px solid #777 }
thead { border-bottom: 1px solid #777 }
th, td { padding: .2rem .6rem; white-space: nowrap }
tbody th { font-weight: normal }
.figures { display: flex; flex-wrap: wrap; gap: 0 1.5rem; align-items: center }
figure { flex: 1 1 24rem; max-width: 32rem; margin: 1rem 0; break-inside: avoid }
img { width: 100%; height: auto }
figcaption, footer { color: #555; font-size: .9rem }
footer { margin-top: 2rem }
"""


class Section(NamedTuple):
    heading: str
    parts: list[str]


def paragraph(text: str) -> str:
    return f"<p>{escape(text)}</p>"


def bullets(lines: Iterable[str]) -> str:
    return Html().lines(list(lines))


def table(caption: str, frame: pd.DataFrame) -> str:
    return f'<div class="table">{Html().table(caption, Cells.of(as_text(frame)))}</div>'


def figure(caption: str, draw: Callable, *given: Any, rows: int = 0, **options: Any) -> str:
    """A plot as an embedded image, drawn without pyplot so that no display is needed."""
    canvas = Figure(figsize=(5.6, 1.1 + 0.25 * rows if rows else 3.8), layout="constrained")
    ax = canvas.add_subplot()
    draw(*given, ax=ax, **options)
    image = io.BytesIO()
    canvas.savefig(image, format="png", dpi=160)
    source = f"data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}"
    words = escape(caption or f"{ax.get_xlabel()}, by {ax.get_ylabel()}")
    below = f"<figcaption>{words}</figcaption>" if caption else ""
    return f'<figure><img alt="{words}" src="{source}">{below}</figure>'


def figures(*parts: str) -> str:
    """Side by side where there is room."""
    return f'<div class="figures">{"".join(parts)}</div>'


def document(title: str, formula: str, notes: Sequence[str], sections: Sequence[Section]) -> str:
    anchors = [section.heading.split()[0].lower() for section in sections]
    pairs = list(zip(anchors, sections, strict=True))
    links = "".join(f'<a href="#{anchor}">{section.heading}</a>' for anchor, section in pairs)
    body = "\n".join(
        f'<section id="{anchor}"><h2>{heading}</h2>\n{"".join(parts)}</section>'
        for anchor, (heading, parts) in pairs
    )
    return f"""<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="{_POLICY}">
<title>{escape(title)}: {escape(formula)}</title><style>{_STYLE}</style></head>
<body><h1>{escape(title)}</h1><code>{escape(formula)}</code>
{f"<nav>{links}</nav>" if sections[1:] else ""}
{f"<aside>{bullets(notes)}</aside>" if notes else ""}
{body}
<footer>Made by pybartcausal {__version__}.</footer></body></html>
"""
