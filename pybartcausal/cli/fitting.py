"""From the words of a command to a frame and a fit."""

import inspect
import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any, get_args

import click
import pandas as pd

import pybartcausal as pbc
from pybartcausal.cli.output import some_of
from pybartcausal.design.columns.frames import Source
from pybartcausal.design.columns.labels import label_of, match_labels
from pybartcausal.design.errors import listing
from pybartcausal.design.formula.syntax import parse
from pybartcausal.readers.formats import read_file
from pybartcausal.readers.labelled import Contents
from pybartcausal.readers.missing import MissingCodes
from pybartcausal.readers.request import Request
from pybartcausal.refitting import MODELS
from pybartcausal.storage.saving import formula_columns, used_columns

_SHOWN = 8
_RESHAPING = ("wide", "number_visits")


def split_list(specs: Iterable[str]) -> list[str]:
    return [item.strip() for spec in specs for item in spec.split(",") if item.strip()]


def read(
    path: Path,
    reading: dict[str, Any],
    wanted: Iterable[str],
    panel: dict[str, Any],
    verbatim: Iterable[str] = (),
    strict: bool = False,
) -> Contents:
    """A file's table, long if it was wide. `panel` has the `id` and `time` of a panel.

    If `strict`, a column that `--missing` names must be there; new rows may lack some.
    """
    specs = (spec.partition("=") for spec in split_list(reading["wide"]))
    wide = {name: pattern or name for name, _, pattern in specs}
    keys = {key: panel[key] for key in ("id", "time") if panel.get(key)}
    settings = {key: value for key, value in reading.items() if key not in _RESHAPING}
    settings["missing"] = MissingCodes.parse(reading["missing"])
    names = frozenset([*wanted, *keys.values()])
    request = Request(names, frozenset(verbatim), **settings)
    frame, blanks = read_file(path, request)
    if strict:
        request.missing.check_columns(frame.columns)
    click.echo(_description(path, frame, set(verbatim)), err=True)
    if wide and keys.get("time") not in frame:
        frame = pbc.wide_to_long(frame, wide, **keys)
    if reading["number_visits"]:
        if len(keys) < 2:
            raise click.UsageError("--number-visits is for panels, and needs --id and --time.")
        frame = pbc.number_visits(frame, **keys)
    return Contents(frame, blanks)


def in_order(frame: pd.DataFrame, time: str | None, waves: list[str]) -> pd.DataFrame:
    """The panel, with its times ordered as `--waves` lists them."""
    if time is None:
        raise click.UsageError("--waves orders a panel's times, and needs --time.")
    if len(set(waves)) < len(waves):
        raise click.UsageError("--waves lists a time twice.")
    codes, seen = pd.factorize(Source(frame)[time])
    places = match_labels([label_of(value) for value in seen], waves)
    if (places < 0).any():
        raise click.ClickException(f"--waves lacks {listing(seen[places < 0])} of column {time!r}.")
    times = pd.Categorical.from_codes(places, waves, ordered=True)
    return frame.assign(**{time: times.take(codes, allow_fill=True)})


def _description(path: Path, frame: pd.DataFrame, verbatim: set[str]) -> str:
    """Enough for the user to see that the file was read as meant."""
    text = [name for name, of in frame.dtypes.items() if of.kind == "O" and name not in verbatim]
    gaps = [f"{name} ({count:,})" for name, count in frame.isna().sum().items() if count]
    parts = [f"Read {len(frame):,} rows and {frame.shape[1]:,} columns from {path}."]
    for label, names in (("Categories", text), ("Missing", gaps)):
        parts += [f"{label}: {some_of(names, _SHOWN)}."] * bool(names)
    return " ".join(parts)


def keywords(given: dict[str, Any], settings: Iterable[str]) -> dict[str, Any]:
    """The estimator's keywords: the options that were given, and each `--set name=value`."""
    options = {name: value for name, value in given.items() if value is not None}
    if "plausible_values" in options:
        options["plausible_values"] = split_list([options["plausible_values"]])
    for name in options.keys() & {"group", "replicate_weights"}:
        if len(columns := split_list([options[name]])) > 1:
            options[name] = columns
    if "trees" in options:
        counts = split_list([options["trees"]])
        if not counts or not all(map(str.isdecimal, counts)):
            raise click.UsageError("--trees takes a number, or one for each forest, as in 70,40.")
        options["trees"] = tuple(map(int, counts)) if counts[1:] else int(counts[0])
    for setting in settings:
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes NAME=VALUE, not {setting!r}.")
        if name == "prior":
            raise click.UsageError("A prior can only be given from Python.")
        options[name.replace("-", "_")] = literal(value)
    return options


def literal(text: str) -> Any:
    """A number, a list, true or false if the text spells one; or else the text."""
    try:
        return json.loads({"True": "true", "False": "false", "None": "null"}.get(text, text))
    except ValueError:
        return text


def choose_model(name: str | None, formula: str, options: dict[str, Any]) -> str:
    """The estimator that was named or that suits the formula, if it takes these options."""
    tree = parse(formula)
    if name is None:
        causal = tree.is_chain("~") and tree.args[-1].is_chain("|")
        name = "lbcf" if options.keys() & {"id", "time"} else "bcf" if causal else "bart"
    parameters = dict(inspect.signature(MODELS[name], eval_str=True).parameters)
    known = parameters.keys() - {"formula", "data", "z", "options"}
    if "options" in parameters:
        known |= get_args(parameters["options"].annotation)[0].__annotations__.keys()
    for option in options.keys() - known:
        raise click.UsageError(f"{name} has no option {option.replace('_', '-')}.")
    for option in options.keys() & parameters.keys():
        if parameters[option].annotation is float and not isinstance(options[option], int | float):
            raise click.UsageError(f"{option} must be a number, not {options[option]!r}.")
    if "id" in known and not options.keys() >= {"id", "time"}:
        raise click.UsageError(f"{name} is for panels, and needs both --id and --time.")
    return name


def fit_file(
    model: str, formula: str, contents: Contents, options: dict[str, Any], codes: Iterable[str]
) -> Any:
    """The fit, with a note of the values that were read as missing, the user's `codes` first."""
    frame = contents.frame
    if isinstance(given := options.get("propensity"), str) and given not in frame:
        options["propensity"] = literal(given)
    fit = MODELS[model](formula, frame, **options)
    # The columns of a wide file have lost their names, and may all be in use.
    unused = set(frame.columns) - formula_columns(formula, frame, causal=model != "bart")
    unused -= used_columns(fit)
    blanks = (f"{b.column}={b.value}" for b in contents.blanks if b.column not in unused)
    if not (declared := "; ".join([*codes, *blanks])):
        return fit
    return replace(fit, notes=(*fit.notes, f"These codes were read as missing: {declared}."))
