"""scikit-learn's interface and the command line."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

import pandas as pd

from pybartcausal.cli.commands import main
from pybartcausal.readers import read
from pybartcausal.sklearn import BartClassifier, BartRegressor
from validation.everything.jobs import Job, Size
from validation.files import seconds, study
from validation.speed.problems import regression


def sklearn(size: Size, folder: Path) -> Iterator[Job]:
    """Both estimators, on arrays."""
    problem, options = regression(size.rows, 0), size.short
    x, y = problem.matrix(problem.train), problem.train["y"].to_numpy()
    options["random_state"] = options.pop("seed")
    for kind, target in ((BartRegressor, y), (BartClassifier, y > 14)):
        label = f"{kind.__name__}.{{}}"
        yield (fit := Job(kind(**options).fit, x, target).named(label))
        yield Job(fit.value.predict, x).named(label)
    yield Job(fit.value.predict_proba, x).named(label)


def command(name: str, *words: object) -> Job:
    """A command run in this process; `validation.speed startup` has the time to start one."""
    job = Job(main.commands[name], list(map(str, words)), standalone_mode=False)
    return job.named(f"pybartcausal {name}")


def commands(size: Size, folder: Path) -> Iterator[Job]:
    """A CSV file to a saved `bcf` fit, and on to predictions and a report."""
    table, saved = folder / "study.csv", folder / "study.pbc"
    study(size.rows).to_csv(table, index=False)
    job = Job(read, table)
    yield job.beside("pandas", partial(seconds, partial(pd.read_csv, table), 1))
    flags = [f"--{name.removeprefix('n_')}={value}" for name, value in size.kept.items()]
    yield (fit := command("fit", "y ~ . | z", table, "--output", saved, *flags))
    fit.run()
    yield command("summary", saved)
    yield command("predict", saved, table, "--output", folder / "rows.csv")
    yield command("report", saved, "--output", folder / "study.html")
