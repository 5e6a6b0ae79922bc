"""Simulated studies in schools. `trait` describes a school, and `effect` is each row's true one."""

import numpy as np
import pandas as pd
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.special import ndtr


def _pupils(rng: Generator, school: NDArray) -> pd.DataFrame:
    data = pd.DataFrame(rng.normal(size=(len(school), 2)), columns=["x1", "x2"])
    return data.assign(school=school, trait=rng.normal(size=school.max() + 1)[school])


def _by(rng: Generator, group: pd.Series, sd: float) -> NDArray:
    return rng.normal(0, sd, group.max() + 1)[group]


def _with_outcome(rng: Generator, data: pd.DataFrame, level: NDArray) -> pd.DataFrame:
    mean = data["trait"] / 2 + data["x1"] + level + data["z"] * data["effect"]
    return data.assign(y=mean + rng.normal(size=len(data)))


def cluster_trial(
    rng: Generator, schools: int = 40, size: int = 25, unequal: bool = False, binary: bool = False
) -> pd.DataFrame:
    """Half of the schools are treated whole."""
    sizes = np.ceil(size * rng.lognormal(-0.32, 0.8, schools)).astype(int) if unequal else size
    data = _pupils(rng, np.arange(schools).repeat(sizes))
    data = data.assign(z=(rng.permutation(schools) % 2)[data["school"]], effect=0.4)
    data = _with_outcome(rng, data, level := _by(rng, data["school"], 0.5))
    control = data["trait"] / 2 + data["x1"] + level
    risks = {"y": 1 * (data["y"] > 0), "effect": ndtr(control + 0.4) - ndtr(control)}
    return data.assign(**risks) if binary else data


def multisite_trial(
    rng: Generator, schools: int = 20, size: int = 40, spread: float = 0.7
) -> pd.DataFrame:
    """Pupils are randomised, and the schools' effects have the sd `spread`."""
    data = _pupils(rng, np.arange(schools).repeat(size))
    data = data.assign(
        z=rng.integers(2, size=len(data)), effect=0.5 + _by(rng, data["school"], spread)
    )
    return _with_outcome(rng, data, _by(rng, data["school"], 0.6))


def three_levels(rng: Generator, schools: int = 40, size: int = 12) -> pd.DataFrame:
    """Two of each school's four classrooms are treated whole."""
    data = _pupils(rng, np.arange(schools).repeat(4 * size))
    data["classroom"] = np.arange(4 * schools).repeat(size)
    data = data.assign(z=data["classroom"] % 2, effect=0.5 + _by(rng, data["school"], 0.4))
    return _with_outcome(
        rng, data, _by(rng, data["school"], 0.6) + _by(rng, data["classroom"], 0.4)
    )


def school_panel(
    rng: Generator, schools: int = 30, size: int = 15, whole: bool = True
) -> pd.DataFrame:
    """Three waves, in which schools grow apart. If they are treated `whole`, it has no effect."""
    data = _pupils(rng, np.arange(schools).repeat(size)).assign(id=np.arange(schools * size), z=0)
    data["effect"] = _by(rng, data["school"], 0.0 if whole else 0.7)
    waves = [_with_outcome(rng, data, _by(rng, data["school"], 0.6)).assign(wave=0)]
    for wave in (1, 2):
        z = (
            (rng.permutation(schools) % 2)[data["school"]]
            if whole
            else rng.integers(2, size=len(data))
        )
        step = (
            1 + z * data["effect"] + _by(rng, data["school"], 0.4) + rng.normal(0, 0.7, len(data))
        )
        waves.append(data.assign(z=z, y=waves[-1]["y"] + step, wave=wave))
    return pd.concat(waves, ignore_index=True)


def survey(rng: Generator, strata: int = 40, size: int = 20) -> pd.DataFrame:
    """Two schools from each stratum, with unequal weights. Schools differ in their effects."""
    data = multisite_trial(rng, 2 * strata, size, spread=0.5)
    weight = np.exp(_by(rng, data["school"], 0.4) + rng.normal(0, 0.2, len(data)))
    return data.assign(stratum=data["school"] // 2, unit=data["school"] % 2, weight=weight)


def replicate_factors(data: pd.DataFrame, kind: str) -> NDArray:
    """Rows × replicates for `survey`: `"JK1"`, `"JK2"`, `"JKn"`, `"BRR"` or `"Fay"`."""
    from scipy.linalg import hadamard

    school, stratum = (data[name].to_numpy()[:, None] for name in ("school", "stratum"))
    sign, schools = 2 * data["unit"].to_numpy()[:, None] - 1, np.arange(school.max() + 1)
    if kind == "JK1":
        return (school != schools) * len(schools) / (len(schools) - 1)
    if kind == "JK2":
        return 1 + sign * (stratum == schools[::2] // 2)
    if kind == "JKn":
        return 1 + (stratum == schools // 2) * np.where(school == schools, -1, 1)
    halves = hadamard(2 ** int(stratum.max() + 1).bit_length())[1 + stratum[:, 0]]
    return 1 + sign * halves * {"BRR": 1.0, "Fay": 0.5}[kind]


def with_replicates(data: pd.DataFrame, kind: str) -> pd.DataFrame:
    """With the replicate weights `rep0`, `rep1` and so on."""
    weights = replicate_factors(data, kind) * data[["weight"]].to_numpy()
    return data.join(pd.DataFrame(weights, data.index).add_prefix("rep"))
