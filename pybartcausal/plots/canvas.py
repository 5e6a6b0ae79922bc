"""Axes, colours and text, shared by every plot."""

import textwrap
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.text import Text

from pybartcausal.plots import fonts

BLUE, RED, GREEN, ORANGE, PINK, SKY = COLOURS = (
    "#0072B2",
    "#D55E00",
    "#009E73",
    "#E69F00",
    "#CC79A7",
    "#56B4E9",
)
"""Okabe and Ito's palette for colour-blind readers. Series differ in line or marker as well."""
GREY = "#555555"
LINES = ("-", "--", "-.", ":")
MARKERS = ("o", "s", "^", "D", "v")
RAMP = "cividis"

AS_TEXT: dict[str, Any] = {"parse_math": False, "usetex": False}
"""Keeps a `$` or `_` in a column's name from being read as mathematics."""
LONGEST_LABEL = 44
MOST_LABELS = 70


def axes(ax: Axes | None, rows: Collection[object] = (), spacing: float = 1.0) -> Axes:
    """`ax`, or new axes with room for these labelled `rows`."""
    if ax is None:
        from matplotlib import pyplot

        longest = max((len(short(name)) for name in rows), default=0)
        height = max(1.3 + 0.2 * spacing * min(len(rows), MOST_LABELS), 2.6) if len(rows) else 4.2
        size = 6.4 + 0.07 * max(longest - 8, 0), height
        ax = pyplot.subplots(figsize=size, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def label(ax: Axes, x: object, y: object, title: str = "") -> Axes:
    ax.set_xlabel(_wrapped(x, 70), **AS_TEXT)
    ax.set_ylabel(_wrapped(y, 46), **AS_TEXT)
    box = ax.get_legend()
    above = 72 * box.get_window_extent().height / ax.figure.dpi if box and title else 0
    ax.set_title(_wrapped(title, 60), loc="left", fontsize="medium", pad=6 + above, **AS_TEXT)
    fonts.cover(child for child in ax.get_children() if isinstance(child, Text))
    fonts.cover([ax.xaxis.label, ax.yaxis.label])
    return ax


def _wrapped(text: object, width: int) -> str:
    return "\n".join(textwrap.fill(line, width) for line in str(text).splitlines())


def short(name: object) -> str:
    """A label without its middle, if it is long: names often differ only at the end."""
    text = ", ".join(map(str, name)) if isinstance(name, tuple) else str(name)
    half = LONGEST_LABEL // 2
    return text if len(text) <= LONGEST_LABEL else f"{text[:half]}…{text[1 - half :]}"


def name_ticks(ax: Axes, axis: str, names: Iterable[object], shorten: bool = True) -> None:
    """Label the positions 0, 1, ... of an axis, in type that fits; rows run from the top."""
    texts = [short(name) if shorten else str(name) for name in names]
    inches = ax.bbox.size[int(axis == "y")] / ax.figure.dpi
    room = 72 * inches / max(len(texts), 1)
    every, size = max(int(-(-6 // room)), 1), min(max(0.85 * room, 6), 9)
    style = {"fontsize": size, **AS_TEXT}
    if axis == "y":
        ax.set_yticks(range(0, len(texts), every), texts[::every], **style)
        ax.set_ylim(len(texts) - 0.5, -0.5)
    else:
        crowded = max(map(len, texts), default=0) * 0.6 * size > room
        ax.set_xticks(range(0, len(texts), every), texts[::every], rotation=90 * crowded, **style)
    fonts.cover(ax.get_yticklabels() if axis == "y" else ax.get_xticklabels())


def legend(ax: Axes, handles: Sequence[Any], names: Iterable[object], title: object = None) -> None:
    """A legend above the axes, where it hides nothing. `title` names what its entries are."""
    texts = [short(name) if title is None else f"{short(title)} = {short(name)}" for name in names]
    longest = max((len(tick.get_text()) for tick in ax.get_yticklabels()), default=0)
    width = 72 * ax.bbox.width / ax.figure.dpi - 4.6 * max(longest - 10, 0)
    fitting = [
        columns
        for columns in range(1, len(texts) + 1)
        if sum(30 + 4.6 * max(map(len, part)) for part in np.array_split(texts, columns)) < width
    ]
    box = ax.legend(
        handles,
        ["."] * len(handles),  # matplotlib hides names that begin with "_", so they come later
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=max(fitting, default=1),
        fontsize="small",
        frameon=False,
        borderaxespad=0,
        columnspacing=1,
    )
    for text, name in zip(box.get_texts(), texts, strict=True):
        text.set(text=name, **AS_TEXT)
    fonts.cover(box.get_texts())


def series_style(number: int) -> dict[str, Any]:
    return {"color": COLOURS[number % len(COLOURS)], "linestyle": LINES[number % len(LINES)]}


def leading(frame: Any, top: int | None, what: str) -> tuple[Any, str]:
    """The first `top` rows, and an axis label that says so if some are left out."""
    if top is None or len(frame) <= top:
        return frame, what
    return frame.iloc[:top], f"{what} (top {top} of {len(frame):,})"
