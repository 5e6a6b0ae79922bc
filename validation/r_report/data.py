"""The simulated studies on which we are compared with R."""

import numpy as np
import pandas as pd
from scipy.special import ndtr

LEVELS = ["west", "east", "north", "south"]


def study(
    rows: int, seed: int = 0, binary: bool = False, factors: bool = False, weighted: bool = False
) -> pd.DataFrame:
    """Covariates `x1` to `x5`, a treatment `z` with propensity `p`, an outcome `y` and its `mean`.

    With `factors`, `x4` has four unordered levels and `x5` two. If `weighted`, `w` is each row's
    precision. numpy promises the stream of `RandomState` for good, and recordings rest on that.
    """
    rng = np.random.RandomState(seed)
    x = rng.random_sample((5, rows))
    frame = pd.DataFrame(x.T, columns=[f"x{number}" for number in range(1, 6)])
    if factors:
        codes = (4 * x[3]).astype(int)
        frame["x4"] = pd.Categorical.from_codes(codes, LEVELS)
        frame["x5"] = np.where(x[4] > 0.5, "yes", "no")
        x[3], x[4] = np.array([0.4, 1.0, 0.0, 0.6])[codes], x[4] > 0.5
    baseline = 2 * np.sin(np.pi * x[0] * x[1]) + 4 * (x[2] - 0.5) ** 2 + 2 * x[3] + x[4] - 3.3
    frame["p"] = ndtr(0.5 * baseline + 0.2).round(6)
    frame["z"] = 1 * (rng.random_sample(rows) < frame["p"])
    mean, noise = baseline + frame["z"] * (0.5 + x[0]), rng.standard_normal(rows)
    if weighted:
        frame["w"] = 0.5 + 4 * rng.random_sample(rows) ** 2
        noise /= np.sqrt(frame["w"].to_numpy())
    frame["y"] = 1 * (mean + noise > 0) if binary else mean + noise
    return frame.assign(mean=ndtr(mean) if binary else mean)


def panel(
    units: int, seed: int = 0, binary: bool = False, factors: bool = False, drop_out: bool = False
) -> pd.DataFrame:
    """Three waves in which `z` changes the next `x`, which drives the next `z`.

    With `factors` the treatment has three levels. With `drop_out` a unit may miss an outcome, and
    then never returns.
    """
    rng = np.random.RandomState(seed)
    (trait, x), z, y = rng.standard_normal((2, units)), np.zeros(units), np.zeros(units)
    region = np.array(LEVELS)[rng.randint(4, size=units)]
    waves, present = [], np.ones(units, bool)
    for wave in (1, 2, 3):
        x = 0.5 * x + 0.5 * z + 0.3 * trait + 0.7 * rng.standard_normal(units)
        drive = 0.4 * x + 0.2 * y + rng.standard_normal(units)
        z = np.digitize(drive, [-0.3, 0.6] if factors else [0.2])
        y = 0.6 * z + 0.4 * x + 0.3 * trait + 0.3 * (region == "east") + rng.standard_normal(units)
        y = 1.0 * (y > 0.5) if binary else y
        lost = drop_out & (rng.random_sample(units) < ndtr(0.3 * x - 1.4))
        columns = {"id": np.arange(units), "wave": wave, "trait": trait, "region": region, "x": x}
        columns |= {"z": np.array(list("abc"))[z] if factors else z, "y": np.where(lost, np.nan, y)}
        waves.append(pd.DataFrame(columns)[present])
        present = present & ~lost
    return pd.concat(waves, ignore_index=True)
