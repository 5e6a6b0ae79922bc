"""The `pybartcausal` command."""

import warnings
from pathlib import Path
from typing import Any

import click

import pybartcausal as pbc
from pybartcausal.advice import at_command_line
from pybartcausal.cli import fitting, options
from pybartcausal.cli.output import as_csv, check_target, write_text
from pybartcausal.cli.predictions import predictions
from pybartcausal.design.columns.frames import Source
from pybartcausal.design.formula.syntax import parse
from pybartcausal.engine.jit import JitDisabledError
from pybartcausal.families import FAMILIES
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.readers.labelled import Contents
from pybartcausal.refitting import MODELS
from pybartcausal.saved import load_all
from pybartcausal.storage.saving import save, used_columns


class _Commands(click.Group):
    """Bad input gets one line, not a traceback, and each warning is shown once, as it arises."""

    def invoke(self, context: click.Context) -> Any:
        shown: set[str] = set()

        def show(message: Any, *_: Any, **__: Any) -> None:
            if (text := str(message)) not in shown:
                shown.add(text)
                click.echo(f"Warning: {text}", err=True)

        with warnings.catch_warnings(), at_command_line():
            warnings.showwarning = show
            warnings.simplefilter("always", UserWarning)
            warnings.simplefilter("ignore", pbc.ConvergenceWarning)  # every summary has the note
            try:
                return super().invoke(context)
            except BrokenPipeError:
                raise
            except (ValueError, ImportError, OSError, MemoryError, JitDisabledError) as error:
                raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(pbc.__version__)
def main() -> None:
    """Bayesian tree models for causal inference.

    \b
    pybartcausal fit "y ~ . | z" study.csv
    pybartcausal report study.pbc
    """


def _pop_reading(given: dict[str, Any]) -> dict[str, Any]:
    return {name: given.pop(name) for name in options.READING}


def _print(summary: pbc.Summary, style: str) -> None:
    text = f"{summary}\n" if style == "text" else getattr(summary, f"to_{style}")()
    write_text(text, None)


@main.command()
@click.argument("formula")
@click.argument("data", type=options.INPUT)
@options.output("DATA's name with .pbc, in this folder")
@click.option(
    "--model",
    type=click.Choice(list(MODELS)),
    help="[default: bcf; lbcf with --id and --time; bart without a treatment]",
)
@click.option("--control", metavar="VALUE", help="The value of the treatment that marks controls.")
@options.column("--id", "A panel's units.")
@options.column("--time", "A panel's waves.")
@click.option("--waves", metavar="A,B,...", help="The times in order, if they are words.")
@options.column("--propensity", "The known chance of treatment, or one number.")
@options.column("--survey-weights", "Weights for the average effects.")
@options.column("--precision-weights", "Weights that divide the noise variance.")
@click.option("--group", metavar="A[,B...]", help="Columns of groups, such as school,classroom.")
@click.option(
    "--replicate-weights", metavar="A,B,...", help="A survey's replicate weights, or a pattern: W*."
)
@options.column("--strata", "A survey's strata.")
@options.column("--psu", "A survey's primary sampling units.")
@options.column("--keep", "A further column to save, for report --by. Repeatable.", multiple=True)
@click.option("--plausible-values", metavar="A,B,...", help="Columns that stand for the outcome.")
@click.option("--trees", metavar="N[,N...]", help="The number of trees in each forest.")
@click.option(
    "--family", type=click.Choice(["auto", *FAMILIES]), help="The outcome's. [default: auto]"
)
@click.option("--preset", type=click.Choice(["default", "paper"]), help="The priors.")
@options.sampling
@click.option("--jobs", "n_jobs", type=int, help="Chains run at once. [default: every core]")
@click.option(
    "--checkpoint",
    metavar="FOLDER",
    help="Where the chains keep their state. After a kill, the same command resumes from it.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="NAME=VALUE",
    help="Any other keyword of the estimator, such as bootstrap=1000. Repeatable.",
)
@options.reading
def fit(
    formula: str,
    data: Path,
    output: Path | None,
    overwrite: bool,
    model: str | None,
    waves: str | None,
    keep: tuple[str, ...],
    settings: tuple[str, ...],
    **given: Any,
) -> None:
    """Fit a model, save it and print its summary.

    FORMULA is "outcome ~ covariates | treatment", in quotes; "." is every other column. DATA is a
    CSV, Excel, Parquet, Stata, SPSS, SAS, .rds or .RData file. The saved fit holds the rows of the
    columns that it uses.
    """
    output = output or Path(f"{data.stem}.pbc")
    check_target(output, overwrite, data)
    reading = _pop_reading(given)
    keywords = fitting.keywords(given, settings)
    if reading["wide"]:
        keywords = {"id": "id", "time": "wave"} | keywords
    model = fitting.choose_model(model, formula, keywords)
    frame, blanks = fitting.read(data, reading, parse(formula).names(), keywords, strict=True)
    if waves:
        frame = fitting.in_order(frame, keywords.get("time"), fitting.split_list([waves]))
    for name in keep:
        if name not in Source(frame):
            raise click.ClickException(f"--keep: {Source(frame).absent(name)}")
    fitted = fitting.fit_file(model, formula, Contents(frame, blanks), keywords, reading["missing"])
    command = {name: reading[name] for name in ("missing", "wide", "date_format", "number_visits")}
    save(fitted, output, keep, command=command)
    _print(fitted.summary(), "text")
    click.echo(f"\nSaved {output}. Next: pybartcausal report {output}", err=True)


@main.command()
@click.argument("saved", metavar="FIT", type=options.INPUT)
@options.level
@options.style
def summary(saved: Path, level: float, style: str) -> None:
    """Print a saved fit's summary."""
    _print(pbc.load(saved).summary(level), style)


def _as_when_fitted(reading: dict[str, Any], records: dict[str, Any]) -> dict[str, Any]:
    """A code that was missing in the fitted file must not be a number in the next."""
    earlier = records.get("command", {})
    codes = (*earlier.get("missing", ()), *reading["missing"])
    kept = {name: earlier[name] for name in earlier.keys() & reading if not reading[name]}
    return reading | kept | {"missing": codes}


@main.command()
@click.argument("saved", metavar="FIT", type=options.INPUT)
@click.argument("data", type=options.INPUT, required=False)
@options.output("standard output")
@click.option(
    "--of",
    multiple=True,
    metavar="QUANTITY",
    help="effect, outcome, control, treated or, in a panel, growth. Repeatable. "
    "[default: the effect, and the outcome where the treatment is known]",
)
@options.column("--keep", "A column to copy to the output. Repeatable.", multiple=True)
@options.level
@options.reading
def predict(
    saved: Path,
    data: Path | None,
    output: Path | None,
    overwrite: bool,
    of: tuple[str, ...],
    keep: tuple[str, ...],
    level: float,
    **reading: Any,
) -> None:
    """Write each row's effect and outcome as CSV.

    The rows are those of DATA, or else the ones that FIT was fitted to.
    """
    check_target(output, overwrite, saved, data)
    records = load_all(saved)
    fitted, new = records["fit"], None
    if not isinstance(fitted, Fit):
        raise click.ClickException("gest and ltmle estimate averages, and predict no rows.")
    if data is not None:
        used, reading = used_columns(fitted), _as_when_fitted(reading, records)
        new = fitting.read(data, reading, used, fitted.call.options, set(keep) - used).frame
    if isinstance(fitted, Estimands):
        click.echo(f"Effects are of {fitted.treatment.contrast}.", err=True)
    write_text(as_csv(predictions(fitted, new, of, keep, level)), output)


@main.command()
@click.argument("saved", metavar="FIT", type=options.INPUT)
@click.option("--package", help="The R package, where there is a choice, such as bartMachine.")
@options.sampling
@options.style
def compare(saved: Path, package: str | None, style: str, **sampling: Any) -> None:
    """Run a saved fit's model here and in R, side by side."""
    from r_compat import compare as compare_with_r
    from r_compat.adapters.session import RError

    given = {name: value for name, value in sampling.items() if value is not None}
    try:
        _print(compare_with_r(pbc.load(saved), package=package, **given).summary(), style)
    except RError as error:
        raise click.ClickException(str(error)) from error


@main.command()
@click.argument("saved", metavar="FIT", type=options.INPUT)
@options.output("FIT's name with .html, in this folder")
@options.column(
    "--by",
    "Show the effect in its subgroups. Repeatable. [default: the three that matter most]",
    multiple=True,
)
@options.level
def report(
    saved: Path, output: Path | None, overwrite: bool, by: tuple[str, ...], level: float
) -> None:
    """Write one self-contained HTML page about a saved fit."""
    from pybartcausal.cli.report import page

    output = output or Path(f"{saved.stem}.html")
    check_target(output, overwrite, saved)
    write_text(page(pbc.load(saved), by, level), output)
