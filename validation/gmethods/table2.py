"""The gesttools and LTMLE columns of the longitudinal BCF paper's Table 2.

`python -m validation.gmethods.table2`. The paper has, for error, coverage and width, 0.077, 0.950
and 0.384 (gesttools), and 0.476, 0.838 and 1.688 (LTMLE).
"""

import argparse
import warnings
from typing import Any

import pandas as pd

from pybartcausal.datasets.gest import gesttools_panel
from pybartcausal.datasets.longitudinal import Seed
from pybartcausal.fits.estimands import OverlapWarning
from pybartcausal.gmethods.ltmle import ltmle
from r_compat.gesttools import FormatData, gestboot, gestMultiple
from validation.gmethods.scoring import average, score


def arguments(seed: Seed) -> dict[str, Any]:
    """One data set of 500 units, with the paper's call of `gestMultiple`."""
    data = FormatData(gesttools_panel(500, seed), "id", "time", "A", ["A"], None, True, 1)
    return {
        "data": data,
        "idvar": "id",
        "timevar": "time",
        "Yn": "Y",
        "An": "A",
        "outcomemodels": ["Y~A+L+U+Lag1A"] * 3,
        "propensitymodel": "A~L+U+as.factor(time)+Lag1A",
        "type": 3,
        "cutoff": 2,
    }


def replicate(seed: int, resamples: int) -> pd.DataFrame:
    """The scores of both methods on one data set."""
    call = arguments(seed)
    boot = gestboot(gestMultiple, **call, bn=resamples, seed=seed)
    bounds = boot.conf.set_axis(["lower", "upper"], axis=1)
    tables = [bounds.assign(estimate=boot.original).iloc[:1], _ltmle(call["data"])]
    return score(pd.concat(tables).set_axis(["gestboot", "ltmle"]), 1.0)


def _ltmle(data: pd.DataFrame) -> pd.DataFrame:
    """About eight units are never treated. With none, the failure counts as a miss."""
    if data.groupby("id")["A"].max().all():
        return pd.DataFrame({"estimate": [float("nan")]})
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", OverlapWarning)
        options: dict[str, Any] = {"regime": [0, 0, 1], "reference": 0, "nuisance": "linear"}
        fit = ltmle("Y ~ U + L | A", data, id="id", time="time", **options)
    return fit.confint()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--replications", type=int, default=1000)
    parser.add_argument("--resamples", type=int, default=1000)
    options = parser.parse_args()
    print(average([replicate(seed, options.resamples) for seed in range(options.replications)]))
