"""False positives under a fake treatment by school: `python -m validation.gmethods.schools`."""

import argparse
import warnings
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal.design import DataError
from pybartcausal.gmethods.gest import gest
from pybartcausal.gmethods.ltmle import ltmle
from validation.gmethods.scoring import average, score

SETTINGS: dict[str, dict[str, Any]] = {
    "12 schools": {"schools": 12},
    "30 unequal": {"schools": 30, "unequal": True},
    "30, by wave": {"schools": 30, "switching": True},
    "30, a fifth treated": {"schools": 30, "share": 0.2},
    "40, binary": {"schools": 40, "binary": True},
    "90 unequal, by wave": {"schools": 90, "unequal": True, "switching": True},
    "24, six traits": {"schools": 24, "traits": 6},
    "30 crossed": {"schools": 30, "crossed": True},
}


def school_panel(
    seed: int,
    schools: int = 30,
    *,
    unequal: bool = False,
    switching: bool = False,
    share: float = 0.5,
    binary: bool = False,
    crossed: bool = False,
    traits: int = 1,
) -> pd.DataFrame:
    """Three waves of about 20 pupils a school, in two classes. The treatment `A` does nothing.

    It is given to whole schools, for good or, if `switching`, anew at the last wave. If `crossed`,
    it also needs the pupil's district to take part. Schools and districts differ, and have shocks.
    """
    rng = np.random.default_rng(seed)
    sizes = 4 + rng.poisson(16 * (rng.exponential(size=schools) if unequal else np.ones(schools)))
    school = np.repeat(np.arange(schools), sizes)
    n, district = len(school), rng.integers(20, size=len(school))
    wealth, quality = rng.normal(size=(2, schools))[:, school]
    level = 0.5 * quality + rng.normal(size=n) + 0.5 * crossed * rng.normal(size=20)[district]
    allowed = (rng.permutation(20) < 14)[district] if crossed else True
    columns = {"id": range(n), "school": school, "class": 2 * school + rng.integers(2, size=n)}
    columns |= {"district": district, "W": wealth}
    columns |= {f"W{k}": rng.normal(size=schools)[school] for k in range(1, traits)}
    waves = []
    for time in (1, 2, 3):
        if time == 1 or (switching and time == 3):
            treated = (rng.permutation(schools) < share * schools)[school] & allowed
        x = rng.normal(size=n)
        y = level + 0.3 * wealth + 0.5 * x + 0.3 * rng.normal(size=schools)[school]
        y += rng.normal(size=n)
        own = {"time": time, "X": x, "A": treated * 1, "Y": (y > 0) * 1 if binary else y}
        waves.append(pd.DataFrame(columns | own))
    return pd.concat(waves, ignore_index=True)


def replicate(name: str, seed: int, grouped: bool = True, **options: Any) -> pd.DataFrame:
    """The scores of each estimator's intervals, against the true effect of 0."""
    data = school_panel(seed, **SETTINGS[name])
    group = ["school", "district" if SETTINGS[name].get("crossed") else "class"]
    formula = f"Y ~ {' + '.join(data.filter(regex='^[WX]'))} | A"
    options |= {"id": "id", "time": "time", "group": group if grouped else None, "seed": seed}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", UserWarning)  # doubtful fits are scored like the others
        tables: dict[str, Any] = {}
        with suppress(DataError):  # a covariate tells the treated schools from the others
            fit = gest(formula, data, **options)
            tables |= {"gest": fit.ate(), "sustained": fit.sustained()}
        with suppress(DataError):  # no school followed a regime
            tables["ltmle"] = ltmle(formula, data, **options).ate()
    table = pd.DataFrame({key: own.to_frame().iloc[0] for key, own in tables.items()}).T
    table = table.reindex(
        index=["gest", "sustained", "ltmle"], columns=["estimate", "lower", "upper"]
    )
    return pd.concat({name: score(table, 0.0)})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(SETTINGS), help="; ".join(SETTINGS))
    parser.add_argument("--replications", type=int, default=200)
    parser.add_argument("--bootstrap", type=int, default=0)
    parser.add_argument("--ungrouped", action="store_true")
    given = parser.parse_args()
    runs = [(name, seed) for name in given.names for seed in range(given.replications)]
    print(average([replicate(*r, not given.ungrouped, bootstrap=given.bootstrap) for r in runs]))
