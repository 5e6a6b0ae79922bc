"""The estimators, on data of many shapes, and the methods of what they return."""

import pickle
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
from r_compat import adapters
from validation.everything.jobs import Job, Peer, Size, methods
from validation.files import seconds, study
from validation.gmethods.benchmark import long_panel
from validation.speed.contenders import BART, BCF, COMPILED_PER_SHAPE, Contender, formula_call
from validation.speed.problems import Problem, causal, regression
from validation.speed.timing import measure
from validation.staggered import FORMULA, Design, simulate

PANEL = "y ~ a + b + c | z"
KEYS: dict[str, Any] = {"id": "id", "time": "wave"}
DEEP = replace(pbc.BartPrior.of("paper"), power=0.5)
PLUMBING = ("column", "evaluate", "inputs", "surface", "warn_of_poor_overlap")
"""Methods of a fit that are there for other methods to call."""


def own_clock(adapter: Any, *arguments: Any, **keywords: Any) -> Peer:
    """An R package through its adapter, by R's own clock."""
    return lambda: adapter(*arguments, **keywords).seconds


def _changed(problem: Problem, change: Any) -> Problem:
    return replace(problem, train=change(problem.train), test=change(problem.test))


def _with_gaps(frame: pd.DataFrame) -> pd.DataFrame:
    gaps = np.random.default_rng(len(frame)).random(frame.shape) < 0.1
    return frame.mask(gaps & (frame.columns != "y"))


def _with_factors(frame: pd.DataFrame, levels: int) -> pd.DataFrame:
    codes = {name: np.argsort(np.argsort(frame[name])) % levels for name in ("x8", "x9")}
    ranks = frame["x3"].rank(method="first").sub(1) * levels // len(frame)
    return frame.assign(**codes, x3=ranks).astype(dict.fromkeys(["x3", *codes], "category"))


def _race(
    shape: str, size: Size, problem: Problem, peers: dict[str, Contender], **options: Any
) -> Iterator[Job]:
    """A fit under the published prior, and every draw for 5,000 new rows."""

    @cache
    def times(name: str) -> dict[str, float]:
        if name in COMPILED_PER_SHAPE:
            measure(peers[name], problem, size.schedule, 0)
        return measure(peers[name], problem, size.schedule, 0)

    estimator, method = (pbc.bcf, "effects") if "|" in problem.formula else (pbc.bart, "predict")
    options |= problem.options | size.short
    fit = Job(estimator, problem.formula, problem.train, preset="paper", **options)
    for name in peers:
        fit.beside(name, partial(lambda name: times(name)["fit s"], name))
    yield fit.named(f"{{}}, {shape}")
    new = Job(getattr(fit.value, method), problem.test).then(lambda found: found.draws)
    for name in peers:
        new.beside(name, partial(lambda name: times(name)["predict s"], name))
    yield new.named(f"{{}}, {shape}")
    yield Job(fit.value.shap, problem.test).named(f"{{}}, {shape}")


def shapes(size: Size, folder: Path) -> Iterator[Job]:
    """`bart` and `bcf` beside the fastest package that takes each kind of data."""
    rows, plain = size.rows, regression(size.rows, 0)
    dbarts = {"dbarts": BART["dbarts"]}
    fastest = {"bartz": BART["bartz"]} if size.large else dbarts
    yield from _race("plain", size, plain, fastest)
    yield from _race("probit", size, regression(rows, 0, binary=True), fastest)
    yield from _race("weights", size, regression(rows, 0, weighted=True), fastest)
    machine = {"bartMachine": formula_call(adapters.bartMachine, "predict", trees=200)}
    yield from _race("gaps", size, _changed(plain, _with_gaps), {} if size.large else machine)
    levels = min(rows // 10, 200)
    factors = _changed(plain, partial(_with_factors, levels=levels))
    yield from _race(f"factors of {levels} levels", size, factors, dbarts)
    wide = regression(min(rows, 10_000), 0, columns=1000)
    yield from _race(f"{len(wide.train):,} × 1,000 columns", size, wide, dbarts)
    deep = {"dbarts": formula_call(adapters.dbarts, "predict", prior=DEEP)}
    yield from _race("deep trees", size, plain, deep, prior=DEEP)
    yield from _race("causal", size, causal(rows, 0), {} if size.large else {"bcf": BCF["bcf"]})


def estimators(size: Size, folder: Path) -> Iterator[Job]:
    """Each estimator under its defaults, with the propensity estimated."""
    data, short = study(size.rows), size.short
    yield (bart := Job(pbc.bart, "y ~ .", data, **short))
    yield Job(pbc.refit, bart.value, n_jobs=1)
    yield Job(pbc.extend, bart.value, size.schedule.draws, n_jobs=1)
    for estimator in (pbc.bcf, pbc.bart_ite, pbc.s_learner, pbc.x_learner, pbc.linear_interaction):
        yield Job(estimator, "y ~ . | z", data, **short)
    wide = causal(min(size.rows, 10_000), 0).train.drop(columns="p")
    wide = wide.join(regression(len(wide), 1, 990).train.drop(columns="y").add_prefix("more_"))
    yield Job(pbc.bcf, "y ~ . | z", wide, **short).named(f"{{}}, {len(wide):,} × 1,000 columns")
    for waves in (3, 20):
        panel, label = long_panel(max(size.rows // waves, 80), waves), f"{{}}, {waves} waves"
        yield (lbcf := Job(pbc.lbcf, PANEL, panel, **KEYS, **short).named(label))
        yield Job(lbcf.value.summary).named(f"lbcf.{label}")
        yield Job(lbcf.value.shap, of="growth").named(f"lbcf.{label}")
        adopters = simulate(Design(units=max(size.rows // waves, 80), waves=waves), 0)
        yield (did := Job(pbc.did, FORMULA, adopters, id="id", time="wave", **short).named(label))
        yield Job(did.value.summary).named(f"did.{label}")
        peer = own_clock(adapters.gesttools, PANEL, panel, **KEYS)
        job = Job(pbc.gest, PANEL, panel, **KEYS).named(label)
        yield job.beside("gesttools", peer, unless=size.large or waves > 3)
    panel = long_panel(size.rows // 3, 3)
    peer = own_clock(adapters.ltmle, PANEL, panel, **KEYS)
    yield Job(pbc.ltmle, PANEL, panel, **KEYS).beside("ltmle", peer)
    for method in (pbc.gest, pbc.ltmle):
        yield Job(method, PANEL, panel, **KEYS, bootstrap=20, seed=0).named("{}, 20 resamples")
    if size.sweeps >= 100:  # their inner fits cannot be shortened
        few = long_panel(min(size.rows // 3, 2000), 3)
        for method in (pbc.gest, pbc.ltmle):
            job = Job(method, PANEL, few, **KEYS, nuisance="bart", seed=0)
            yield job.named(f"{{}}, BART models of {len(few):,} rows")


def data(size: Size, folder: Path) -> Iterator[Job]:
    """The simulators, and reshaping."""
    for name in pbc.datasets.__all__:
        if name.islower():
            yield Job(getattr(pbc.datasets, name), size.rows, 0)
    yield Job(pbc.number_visits, long_panel(size.rows // 3, 3), **KEYS)
    yield Job(pbc.wide_to_long, study(size.rows), ["x{}"])


def _fit_methods(fit: Any, label: str, folder: Path) -> Iterator[Job]:
    saved, pickled = folder / f"{label}.pbc", folder / f"{label}.pickle"
    yield from methods(fit, label, [*PLUMBING, "save", "groups"], posterior=("outcome",))
    yield (save := Job(fit.save, saved).named(f"{label}.{{}}"))
    save.run()
    load = Job(pbc.load, saved).named(f"{{}}, {label}")
    pickled.write_bytes(pickle.dumps(pbc.load(saved)))
    yield load.beside("pickle", partial(seconds, lambda: pickle.loads(pickled.read_bytes()), 1))


def results(size: Size, folder: Path) -> Iterator[Job]:
    """Every method of each kind of fit, and of what those return."""
    rows, panel = study(size.rows), long_panel(size.rows // 3, 3)
    yield from _fit_methods(pbc.bart("y ~ .", rows, **size.kept), "bart", folder)
    probit = pbc.bart("z ~ . - y", rows, **size.kept)
    yield Job(probit.predict).named("probit.{}")
    bcf = pbc.bcf("y ~ . | z", rows, **size.kept)
    yield from _fit_methods(bcf, "bcf", folder)
    yield Job(bcf.ate, by="region", target="population").named("bcf.{}, of the population")
    sites = pbc.bcf("y ~ . | z", rows, group=np.arange(len(rows)) // 20, **size.kept)
    for call in (sites.groups, sites.summary, sites.doubly_robust):
        yield Job(call).named("bcf.{}, in groups of 20")
    yield Job(bcf.effects, study(10 * size.rows)).named(f"bcf.{{}}, {10 * size.rows:,} new rows")
    yield from methods(bcf.effects(), "Posterior", ["of", "comparing", "has_shortcut", "total"])
    yield Job(bcf.ate(by="region").contrast).named("Average.{}")
    yield from methods(bcf.shap(), "Shap", take=(np.arange(10),))
    yield from methods(bcf.summary(), "Summary", caption=("effects",))
    yield from _fit_methods(pbc.lbcf(PANEL, panel, **KEYS, **size.kept), "lbcf", folder)
    events = long_panel(size.rows, 3).eval("y = y > 0")
    for method in (pbc.gest, pbc.ltmle):
        found = method(PANEL, events, **KEYS)
        yield from _fit_methods(found, method.__name__, folder)
    yield from methods(found.ate(), "Estimates", ["combine"])
