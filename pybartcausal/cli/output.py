"""Where results go. No input is ever written over, and no other file unless that is asked for."""

from pathlib import Path

import click
import pandas as pd

from pybartcausal.design.columns.labels import NUMBER
from pybartcausal.files import check_writable, checked_target, replacing


def check_target(target: Path | None, overwrite: bool, *inputs: Path | None) -> None:
    """Refuse before the work starts, not after."""
    if target is None:
        return
    if target.exists():
        if any(source and target.samefile(source) for source in inputs):
            raise click.ClickException(f"{target} is an input. Choose another name with --output.")
        if not overwrite:
            raise click.ClickException(
                f"{target} exists. Give --overwrite to replace it, or another name with --output."
            )
    check_writable(checked_target(target).parent, target)


def write_text(text: str, target: Path | None) -> None:
    if target is None:
        click.echo(text.encode(), nl=False)
        return
    with replacing(target) as file:
        file.write(text.encode())
    click.echo(f"Wrote {target}", err=True)


def as_csv(frame: pd.DataFrame) -> str:
    """CSV in which text that a spreadsheet would run as a formula starts with an apostrophe."""
    columns = [
        column.astype(object).map(_as_text) if column.dtype.kind in "OU" else column
        for _, column in frame.items()
    ]
    header = list(map(_as_text, frame.columns))
    # With this line end, a lone carriage return in a cell is quoted too.
    return pd.concat(columns, axis=1).to_csv(header=header, index=False, lineterminator="\r\n")


def _as_text(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(tuple("=+-@")):
        return cell if NUMBER.fullmatch(cell) else f"'{cell}"
    return cell


def some_of(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
