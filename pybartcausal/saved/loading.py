"""Reading a saved fit, of any format up to the current one."""

from typing import Any

import pandas as pd

from pybartcausal.design.columns.frames import LEFT_OUT, Source
from pybartcausal.design.formula.syntax import parse
from pybartcausal.files import FilePath
from pybartcausal.fits.base import Fit
from pybartcausal.gmethods.results import GEstimate, RegimeContrast
from pybartcausal.saved.records import RECORDS
from pybartcausal.saved.upgrade import UPGRADES
from pybartcausal.storage.archive import LoadError
from pybartcausal.storage.graph import read
from pybartcausal.storage.registry import register

register(*RECORDS)


def load(path: FilePath) -> Any:
    """Read a fit that `fit.save` wrote. Nothing in the file is run as code.

    Raises:
        LoadError: The file is not a saved fit, is damaged, or comes from a later version.
    """
    return load_all(path)["fit"]


def load_all(path: FilePath) -> dict[str, Any]:
    """The `"fit"`, and whatever was saved beside it."""
    saved = read(path, UPGRADES)
    fit = saved.get("fit") if isinstance(saved, dict) else None
    if not isinstance(fit, Fit | GEstimate | RegimeContrast):
        raise LoadError(f"Cannot load {path}: it holds something other than a fit.")
    data: pd.DataFrame | None = getattr(fit, "data", None)
    if data is not None:
        source = Source(data)
        named = parse(fit.call.formula).names()  # type: ignore[union-attr]
        data.attrs[LEFT_OUT] = tuple(name for name in named if name not in source)
    return saved
