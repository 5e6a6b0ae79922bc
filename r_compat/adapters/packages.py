"""Finding R and its packages, and saying how to get what is missing."""

import importlib
import os
import shutil
from functools import cache
from importlib import metadata
from typing import Any

import pandas as pd

from pybartcausal.posterior.summary import Summary

PACKAGES = ("dbarts", "bcf", "bartCause", "bartMachine", "grf", "gesttools", "ltmle")
GET_R = "conda install -c conda-forge r-base rpy2"
GET_RPY2 = 'pip install "rpy2>=3.6"'


class MissingR(ImportError):
    """R, rpy2 or an R package is not there. The message has the command that installs it."""


def install_command(package: str) -> str:
    return f'install.packages("{package}"), typed in R'


@cache
def interface() -> Any:
    """rpy2's low-level interface, with R started. It converts nothing behind our back."""
    if not (os.environ.get("R_HOME") or shutil.which("R")):
        raise MissingR(f"R is neither on the PATH nor at R_HOME. Install it with: {GET_R}")
    try:
        module = importlib.import_module("rpy2.rinterface")
        module.initr()
    except ModuleNotFoundError as error:
        raise MissingR(f"Calling R needs rpy2. Install it with: {GET_RPY2}") from error
    except (ImportError, OSError, RuntimeError, ValueError) as error:
        raise MissingR(f"rpy2 could not start R ({error}). Get a matching pair: {GET_R}") from error
    return module


def version(package: str) -> str | None:
    """The installed version of an R package ("base" for R itself), without loading it."""
    look = "function(p) if (nzchar(system.file(package = p))) utils::packageDescription(p)$Version"
    found = interface().evalr(look)(package)
    return None if found is interface().NULL else str(found[0])


def require(package: str) -> str:
    """The version of an R package that has to be there."""
    if (found := version(package)) is None:
        java = " It needs Java 21 or later." if package == "bartMachine" else ""
        raise MissingR(
            f"R has no package {package}.{java} Install it with: {install_command(package)}"
        )
    return found


def is_installed(package: str) -> bool:
    """Whether R starts and has the package."""
    try:
        return version(package) is not None
    except MissingR:
        return False


def doctor() -> Summary:
    """What is installed of R, rpy2 and the R packages, with the command for each missing one."""
    try:
        found = {"R": version("base"), "rpy2": metadata.version("rpy2")}
        found |= {package: version(package) for package in PACKAGES}
        fixes = [f"{name}: {install_command(name)}" for name in PACKAGES if found[name] is None]
    except MissingR as error:
        found, fixes = dict.fromkeys(("R", "rpy2", *PACKAGES)), [str(error)]
    table = pd.DataFrame(
        [(number is not None, number or "") for number in found.values()],
        list(found),
        ["usable", "version"],
    )
    return Summary(
        title="R beside pybartcausal. Only the adapters, compare and from_dbarts need it.",
        tables={"software": table},
        lines=tuple(fixes),
    )
