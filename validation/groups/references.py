"""Other analyses of the same data: clustered least squares, and R's lme4 and survey, run live."""

import io
import os
import subprocess
import tempfile
from pathlib import Path

import pandas as pd
import statsmodels.formula.api as smf


def clustered(formula: str, data: pd.DataFrame) -> pd.Series:
    """The coefficient of `z` by least squares, with errors clustered by school."""
    fit = smf.ols(formula, data).fit("pinv", "cluster", {"groups": data["school"]}, use_t=True)
    lower, upper = fit.conf_int().loc["z"]
    return pd.Series(
        {"estimate": fit.params["z"], "sd": fit.bse["z"], "lower": lower, "upper": upper}
    )


def in_r(code: str, data: pd.DataFrame) -> pd.DataFrame:
    """The data frame that `code` makes of `d`. `RSCRIPT` names an R that has the packages."""
    with tempfile.TemporaryDirectory() as folder:
        data.to_csv(Path(folder) / "d.csv", index=False)
        script = f"d <- read.csv('d.csv'); write.csv({{ {code} }}, row.names = FALSE)"
        (Path(folder) / "run.R").write_text(script)
        command = [os.environ.get("RSCRIPT", "Rscript"), "run.R"]
        printed = subprocess.run(command, cwd=folder, check=True, stdout=subprocess.PIPE, text=True)
    return pd.read_csv(io.StringIO(printed.stdout))
