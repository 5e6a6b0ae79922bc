"""The options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Decorator = Callable[[Any], Any]

INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
COUNT = click.IntRange(min=1)


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


def output(default: str) -> Decorator:
    target = click.Path(dir_okay=False, path_type=Path)
    return together(
        click.option("-o", "--output", type=target, help=f"Where to write. [default: {default}]"),
        click.option("--overwrite", is_flag=True, help="Replace the output file if it exists."),
    )


def column(name: str, text: str, **more: Any) -> Decorator:
    return click.option(name, metavar="COLUMN", help=text, **more)


def _character(_: Any, __: Any, value: str | None) -> str | None:
    value = {"tab": "\t", "\\t": "\t", "space": " "}.get(value or "", value)
    if value is not None and len(value) != 1:
        raise click.BadParameter("give one character, 'tab' or 'space'.")
    return value


reading = together(
    click.option(
        "--missing",
        multiple=True,
        metavar="CODES",
        help="Codes that mean missing: -9,-8 in every column, or age=99 in one. Repeatable.",
    ),
    click.option(
        "--wide",
        multiple=True,
        metavar="NAMES",
        help="For a panel with one row per unit, the variables measured at each wave: y,z finds "
        "y_1, y_2, z_2; math=X{}SCORE finds X1SCORE. Repeatable.",
    ),
    click.option(
        "--number-visits",
        is_flag=True,
        help="For a panel whose --time holds each unit's own dates: number its visits 1, 2, ...",
    ),
    click.option("--sheet", metavar="NAME", help="The worksheet, or the object in an .RData file."),
    click.option("--separator", callback=_character, metavar="CHAR", help="Between CSV cells."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark."),
    click.option("--thousands", callback=_character, metavar="CHAR", help="Between thousands."),
    click.option(
        "--date-format",
        metavar="FORMAT",
        help="How dates are spelt, in strftime's codes: %d/%m/%Y for 31/01/2024.",
    ),
    click.option("--encoding", help="Of the file's text, such as cp1252. [default: Unicode]"),
)
READING = (
    "missing",
    "wide",
    "number_visits",
    "sheet",
    "separator",
    "decimal",
    "thousands",
    "date_format",
    "encoding",
)

sampling = together(
    click.option("--chains", type=COUNT, help="The number of chains."),
    click.option("--burn", type=click.IntRange(min=0), help="Sweeps dropped from each chain."),
    click.option("--draws", type=COUNT, help="Draws kept per chain."),
    click.option("--thin", type=COUNT, help="Sweeps per kept draw."),
    click.option("--seed", type=click.IntRange(min=0), help="Makes the result repeatable."),
)

level = click.option(
    "--level",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    default=0.95,
    show_default=True,
    help="The level of intervals.",
)

style = click.option(
    "--format",
    "style",
    type=click.Choice(["text", "markdown", "latex", "html"]),
    default="text",
    show_default=True,
)
