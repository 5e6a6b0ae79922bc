"""The example data of R's gesttools (Tompsett et al. 2022): the longitudinal paper's DGP2."""

import numpy as np
import pandas as pd
import scipy

WAVES = 3


def gesttools_panel(
    n: int = 500,
    seed: int | np.random.Generator | None = None,
    *,
    final: bool = False,
    factor: bool = False,
    censoring: bool = False,
) -> pd.DataFrame:
    """Three waves in which treatment `A` moves a covariate `L` that drives later treatment.

    The columns are `id, U, time, Y, A, L`. The true effect of `A` is 1 at every wave and lag. With
    `factor`, `A` has the levels a, b and c, and b and c have effects 1 and 2. With `final`, `Y` is
    one end-of-study outcome, repeated on each of a unit's rows. With `censoring`, `C` is 1 from the
    wave at which a unit is lost, and its `Y` from then on and its later `A` and `L` are missing.
    """
    rng = np.random.default_rng(seed)
    u = rng.normal(size=n)
    level, dose, mean = np.zeros((3, WAVES + 1, n))  # row 0 is the time before the study
    for t in range(1, WAVES + 1):
        level[t] = 1 + dose[t - 1] / 2 + level[t - 1] + u + rng.normal(size=n)
        chance = scipy.special.expit(1 + 0.1 * level[t] + (1.0 if factor else 0.1) * dose[t - 1])
        draw = rng.random(n)
        dose[t] = 1 + (draw < 0.6 * chance) + (draw < 0.4 * chance) if factor else draw < chance
        mean[t] = 1 + dose[t - 1] / 2 + dose[t] + level.sum(axis=0) + u
    level, dose = level[1:], dose[1:]
    y = mean[1:] + rng.normal(size=(WAVES, n))
    last = mean[-1] + rng.normal(size=n)
    columns = {"Y": np.tile(last, (WAVES, 1)) if final else y, "A": dose, "L": level}
    if censoring:
        lost = np.logical_or.accumulate(
            rng.random((WAVES, n)) < scipy.special.expit(-1 + 0.001 * (dose + level))
        )
        columns["Y"][np.s_[:, lost[-1]] if final else lost] = np.nan
        dose[1:][lost[:-1]] = level[1:][lost[:-1]] = np.nan
        columns["C"] = lost.astype(int)
    keys = {"id": np.arange(1, n + 1).repeat(WAVES), "U": u.repeat(WAVES)}
    keys["time"] = np.tile(np.arange(1, WAVES + 1), n)
    frame = pd.DataFrame(keys | {name: values.T.ravel() for name, values in columns.items()})
    if factor:
        frame["A"] = pd.Categorical.from_codes(frame["A"].fillna(0).astype(int) - 1, list("abc"))
    return frame
