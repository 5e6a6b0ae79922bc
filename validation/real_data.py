"""Default fits to real data with known answers, over several seeds.

Needs `pip install ".[examples]"`. The reference is least squares with robust standard errors: a
difference of means in the two experiments, and with covariates in the others.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import causaldata
import pandas as pd
import statsmodels.formula.api as smf
from linearmodels.datasets import wage_panel

import pybartcausal as pbc
from validation.study import Scores, arguments, replicate

NHEFS = (
    "sex + race + age + factor(education) + smokeintensity + smokeyrs + factor(exercise)"
    " + factor(active) + wt71"
)
NSW = "age + educ + black + hisp + marr + nodegree + re74 + re75"
MEN = "black + hisp + educ + exper + married"

Case = tuple[Callable[..., Any], tuple[float, float]]


def _least_squares(y: str, z: str, others: str, data: pd.DataFrame) -> tuple[float, float]:
    fit = smf.ols(f"{y} ~ {z} + {others.replace('factor', 'C')}", data).fit(cov_type="HC2")
    return fit.params[z], fit.bse[z]


def cross_section(name: str, y: str, x: str, z: str, adjust: bool) -> Case:
    data = getattr(causaldata, name).load_pandas().data
    reference = _least_squares(y, z, x if adjust else "1", data)
    return partial(pbc.bcf, f"{y} ~ {x} | {z}", data), reference


def wages() -> Case:
    data = wage_panel.load()
    lagged = data.join(data.groupby("nr")[["lwage", "union"]].shift().add_prefix("last_"))
    others = f"{MEN} + last_lwage + last_union + factor(year)"
    formula = f"lwage ~ {MEN} + lag(hours) + factor(lag(occupation)) | union"
    fit = partial(pbc.lbcf, formula, data, id="nr", time="year")
    return fit, _least_squares("lwage", "union", others, lagged.dropna())


CASES: dict[str, Callable[[], Case]] = {
    "nhefs": partial(cross_section, "nhefs", "wt82_71", NHEFS, "qsmk", True),
    "nsw": partial(cross_section, "nsw_mixtape", "re78", NSW, "treat", False),
    "thornton": partial(cross_section, "thornton_hiv", "got", "age + distvct", "any", False),
    "wages": wages,
}


def average(fit: Callable[..., Any], seed: int) -> dict[str, Scores]:
    return {"ATE": fit(seed=seed, n_jobs=1).ate().table().iloc[0].to_dict()}


if __name__ == "__main__":
    given = arguments(__doc__, CASES, 10).parse_args()
    for case in given.cases or CASES:
        fit, (estimate, error) = CASES[case]()
        seeds = range(given.first_seed, given.first_seed + given.replications)
        found = replicate(partial(average, fit), seeds, given.jobs)
        print(
            f"{case}: {found['estimate'].mean():.4g} (posterior sd {found['sd'].mean():.3g}, sd "
            f"over seeds {found['estimate'].std():.2g}, worst R-hat {found['r_hat'].max():.3f}); "
            f"least squares {estimate:.4g} ({error:.3g})",
            flush=True,
        )
