"""R's spellings, beside the R packages themselves, and the functions that run R."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import pybartcausal as pbc
import r_compat
from r_compat import adapters, bartCause, bartMachine, bcf, dbarts, gesttools
from r_compat.dbarts.state import State
from validation.everything.interfaces import command
from validation.everything.jobs import Job, Peer, Size, methods
from validation.everything.native import KEYS, PANEL, own_clock
from validation.gmethods.benchmark import long_panel
from validation.gmethods.record import run_gesttools
from validation.gmethods.table2 import arguments
from validation.speed.problems import causal, regression
from validation.toolkit_speed import in_r

QUIET: dict[str, Any] = {"verbose": False}
SAMPLER_REFUSALS = ("plotTree", "setControl", "setData", "setModel", "setState")


def _dbarts_in_r(call: str, data: pd.DataFrame, half: int, before: str = "") -> Peer:
    source = f"function(x, y, n) {{ {before}\n system.time({call})[['elapsed']] }}"
    return lambda: in_r(source, data, half)[0]


def _dbarts(size: Size) -> Iterator[Job]:
    data, half = regression(size.rows, 0).train, size.sweeps // 2
    x, y = data.drop(columns="y").to_numpy(), data["y"].to_numpy()
    in_dbarts = partial(_dbarts_in_r, data=data, half=half)
    first = "dbarts::bart(x, y, nskip = n, ndpost = n, keeptrees = TRUE, verbose = FALSE)"
    fit = Job(dbarts.bart, x, y, nskip=half, ndpost=half, keeptrees=True, seed=0, **QUIET)
    yield fit.then(lambda own: own.yhat_train).beside("dbarts", in_dbarts(first))
    yield Job(dbarts.predict, fit.value, x)
    for generic in (dbarts.extract, dbarts.fitted, dbarts.residuals):
        yield Job(generic, fit.value)
    yield Job(dbarts.pdbart, fit.value, pl=False)
    one = {"n_burn": half, "n_samples": half, "n_chains": 1, "n_thin": 1, "seed": 0, **QUIET}
    same = "n.burn = n, n.samples = n, n.chains = 1L, n.threads = 1L, n.thin = 1L, verbose = FALSE"
    job = Job(dbarts.bart2, x, y, **one).then(lambda own: own.yhat_train)
    yield job.beside("dbarts", in_dbarts(f"dbarts::bart2(x, y, {same})"))
    job = Job(dbarts.rbart_vi, x, y, group_by=np.arange(len(y)) % 20, **one)
    peer = in_dbarts(f"dbarts::rbart_vi(y ~ x, group.by = seq_along(y) %% 20, {same})")
    yield job.then(lambda own: own.yhat_train).beside("dbarts", peer)
    lengths = {"n_samples": half, "n_burn": (half,) * 3, "n_reps": 1, "n_test": 3}
    same = "n.samples = n, n.burn = rep(n, 3), n.reps = 1L, n.test = 3, n.threads = 1L"
    job = Job(dbarts.xbart, x, y, n_threads=1, seed=0, **lengths).named("{}, 3 fits")
    yield job.beside("dbarts", in_dbarts(f"dbarts::xbart(x, y, {same})"))
    for setting in (dbarts.cgm, dbarts.chi, dbarts.chisq, dbarts.fixed, dbarts.normal):
        yield Job(setting)
    yield Job(dbarts.dbartsData, x, y)
    yield (control := Job(dbarts.dbartsControl, n_chains=1, n_threads=1, rngSeed=0))
    yield (sampler := Job(dbarts.dbarts, x, y, x, control=control.value))
    yield from _sampler(sampler.value, x, y, half, in_dbarts)
    latent = dbarts.dbarts(x, 1.0 * (y > 14), control=control.value)
    yield Job(latent.getLatents).named("sampler.{}")


def _sampler(sampler: Any, x: Any, y: Any, half: int, in_dbarts: Any) -> Iterator[Job]:
    def gibbs(first: Any) -> None:
        for _ in range(half - 1):
            sampler.setOffset(y / 100)
            sampler.run(0, 1)

    control = "dbarts::dbartsControl(n.chains = 1L, n.threads = 1L, updateState = FALSE)"
    loop = "for (i in seq_len(n)) { s$setOffset(y / 100); s$run(0L, 1L) }"
    source = f"s <- dbarts::dbarts(x, y, x, control = {control})"
    peer = in_dbarts(loop, before=source)
    given: dict[str, Any] = dict.fromkeys(["setResponse", "setOffset", "setTestOffset"], (y,))
    given |= dict.fromkeys(["predict", "setPredictor", "setTestPredictor"], (x,))
    given |= {"setWeights": (np.ones(len(y)),), "setSigma": (1.0,)}
    given |= {"setCutPoints": (np.linspace(0, 1, 100), 1), "setTestPredictorAndOffset": (x, y)}
    without = [*dir(State), *SAMPLER_REFUSALS, "run", "getLatents"]
    yield from methods(sampler.copy(), "sampler", without, **given)
    yield (
        Job(sampler.run, 0, 1)
        .then(gibbs)
        .named("sampler.{}, sweep by sweep")
        .beside("dbarts", peer)
    )


def _bart_machine(size: Size) -> Iterator[Job]:
    data, half, m = regression(size.rows, 0).train, size.sweeps // 2, bartMachine
    x, y = data.drop(columns="y"), data["y"]
    lengths = {"num_burn_in": half, "num_iterations_after_burn_in": half, "seed": 0, **QUIET}
    peer = own_clock(adapters.bartMachine, "y ~ .", data, **size.short | {"draws": half, "thin": 1})
    yield Job(m.set_bart_machine_num_cores, 1, **QUIET)
    yield (job := Job(m.bartMachine, x, y, **lengths).beside("R", peer, unless=size.large))
    fit, plain = job.value, {"plot": False, **QUIET}
    for new in (m.predict, m.bart_machine_get_posterior):
        yield Job(new, fit, x)
    for interval in (m.calc_credible_intervals, m.calc_prediction_intervals):
        yield Job(interval, fit, x)
    yield Job(m.bart_predict_for_test_data, fit, x, y)
    for own in (m.summary, m.get_sigsqs, m.get_var_counts_over_chain, m.get_var_props_over_chain):
        yield Job(own, fit)
    yield Job(m.pd_plot, fit, "x0", **QUIET)
    yield Job(m.k_fold_cv, x, y, 2, **lengths).named("{}, 2 fits")
    grid = {"num_tree_cvs": [50], "k_cvs": [2], "nu_q_cvs": [(3, 0.9)], "k_folds": 2}
    yield Job(m.bartMachineCV, x, y, **grid, **lengths).named("{}, 3 fits")
    yield Job(m.cov_importance_test, fit, "x0", 1, **plain).named("{}, 2 fits")
    yield Job(m.var_selection_by_permute, fit, 1, 2, **plain).named("{}, 3 fits")
    for counts in (m.investigate_var_importance, m.interaction_investigator):
        yield Job(counts, fit, num_replicates_for_avg=2, **plain).named("{}, 2 fits")


def _bart_cause(size: Size) -> Iterator[Job]:
    data, half = causal(size.rows, 0).train.drop(columns="p"), size.sweeps // 2
    x, lengths = data.filter(like="x"), {"n_burn": half, "n_samples": half, "n_chains": 1}
    sweeps = size.short | {"draws": half, "thin": 1}
    job = Job(bartCause.bartc, data["y"], data["z"], x, seed=0, **lengths, **QUIET)
    yield job.beside("R", own_clock(adapters.bartCause, "y ~ . | z", data, **sweeps))
    for generic in (bartCause.summary, bartCause.extract, bartCause.fitted):
        yield Job(generic, job.value)
    yield Job(bartCause.refit, job.value, commonSup_rule="sd")
    yield Job(bartCause.predict, job.value, x, type="icate")


def _bcf(size: Size) -> Iterator[Job]:
    data, own = causal(size.rows, 0).train, size.schedule
    x, (y, z, p) = data.filter(like="x").to_numpy(), data[["y", "z", "p"]].to_numpy().T
    lengths = {"nburn": own.burn, "nsim": own.draws, "nthin": own.thin, "n_chains": 1}
    peer = own_clock(adapters.bcf, "y ~ . | z", data, propensity="p", **size.short)
    job = Job(bcf.bcf, y, z, x, x, p, random_seed=0, **lengths, **QUIET).then(_bcf_draws)
    yield job.beside("R", peer, unless=size.large)
    yield Job(bcf.predict, job.value, x, x, p, z, **QUIET).then(_bcf_draws)
    yield Job(bcf.summary, job.value)


def _bcf_draws(fit: Any) -> tuple:
    return fit.tau, fit.mu, fit.yhat


def _gesttools(size: Size) -> Iterator[Job]:
    g, units = gesttools, size.rows // 3
    yield Job(g.dataexamples, units, 0)
    raw = pbc.datasets.gesttools_panel(units, 0)
    yield (data := Job(g.FormatData, raw, "id", "time", "A", ["A"], None, True, 1))
    several = arguments(0) | {"data": data.value}
    single = {name: value for name, value in several.items() if name != "cutoff"}
    single["data"] = data.value.assign(Y=data.value.groupby("id")["Y"].transform("last"))
    single["outcomemodels"] = ["Y~A+L+U", *several["outcomemodels"][1:]]  # R refuses a constant lag

    def in_gesttools(name: str, call: dict[str, Any], resamples: int = 0) -> Peer:
        return lambda: run_gesttools(name, call, resamples).seconds

    yield Job(g.gestSingle, **single).beside("R", in_gesttools("gestSingle", single))
    yield Job(g.gestMultiple, **several).beside("R", in_gesttools("gestMultiple", several))
    job = Job(g.gestboot, g.gestMultiple, **several, bn=20, seed=0).named("{}, 20 resamples")
    yield job.beside("R", in_gesttools("gestMultiple", several, 20), unless=size.large)


def spelled(size: Size, folder: Path) -> Iterator[Job]:
    """The five packages. Draws that R computes with a fit are computed here too."""
    packages = {"dbarts": _dbarts, "bartMachine": _bart_machine, "bartCause": _bart_cause}
    for package, jobs in (packages | {"bcf": _bcf, "gesttools": _gesttools}).items():
        yield from (job.named(f"{package}.{{}}") for job in jobs(size))


def bridge(size: Size, folder: Path) -> Iterator[Job]:
    """What runs in R, beside R's own clock, on at most 2,000 rows."""
    rows, short = min(size.rows, 2000), size.short
    data, treated = regression(rows, 0).train, causal(rows, 0).train
    panel, known = long_panel(rows // 3, 3), {"propensity": "p"}
    jobs = [
        Job(adapters.dbarts, "y ~ .", data, **short),
        Job(adapters.bartMachine, "y ~ .", data, **short),
        Job(adapters.bcf, "y ~ . | z", treated, **known, **short),
        Job(adapters.bartCause, "y ~ . | z", treated, **known, **short),
        Job(adapters.grf, "y ~ . | z", treated, **known, trees=size.sweeps, seed=0),
        Job(adapters.gesttools, PANEL, panel, **KEYS),
        Job(adapters.ltmle, PANEL, panel, **KEYS),
    ]
    for job in jobs:
        clock = partial(lambda own: own.value.seconds, job)
        yield job.named("adapters.{}").beside("R alone", clock)
    yield Job(r_compat.doctor)
    yield Job(r_compat.from_dbarts, jobs[0].value.r)
    fit = pbc.bart("y ~ .", data, preset="paper", **short)
    lengths = {name: short[name] for name in ("burn", "draws", "thin")}
    yield Job(r_compat.compare, fit, n_jobs=1, **lengths)
    fit.save(saved := folder / "compared.pbc")
    flags = [f"--{name}={value}" for name, value in lengths.items()]
    yield command("compare", saved, *flags)
