"""Simulation-based calibration: given data from the prior, the truth ranks uniformly among draws.

The terms are those that the estimators hand to the sampler, so the tests follow their defaults.
Inputs, grids and scaling stay fixed while the outcome is drawn anew. `CALIBRATION_RUNS` sets the
number of simulated data sets.
"""

import os
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import pybartcausal as pbc
from pybartcausal.families.binary import draw_latents
from pybartcausal.families.count import draw_counts
from pybartcausal.families.normal import draw_wild_units
from pybartcausal.sampling.model import Augmentation
from pybartcausal.sampling.run.chain import variance_model
from pybartcausal.sampling.run.sampler import Sampler
from pybartcausal.sampling.start import scales_of
from tests.sampling.monte_carlo import FALSE_ALARM, run
from tests.sampling.reference_families import learnt_parameters, step_of
from tests.sampling.reference_model import Parameters, draw_parameters, with_new_outcome

RUNS = int(os.environ.get("CALIBRATION_RUNS", 200))
DRAWS, THIN, BURN = 9, 100, 300


def cross_section(n=18):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"y": rng.normal(size=n), "x": rng.random(n), "z": np.arange(n) % 2})
    data.loc[:2, "x"] = np.nan
    data["kind"], data["site"] = np.resize(list("aabbcc"), n), np.arange(n) * 4 // n
    data["w"], data["shift"] = rng.uniform(0.3, 3, n), rng.normal(size=n)
    data["visits"], data["cost"] = rng.poisson(2, n), rng.lognormal(size=n)
    return data.assign(event=data["y"] > 0, p=np.resize([0.3, 0.5, 0.6], n))


def panel(ragged, n=14):
    rng = np.random.default_rng(0)
    data = pd.DataFrame({"id": np.arange(n).repeat(3), "t": np.tile([1, 2, 3], n)})
    data["y"], data["x"] = rng.normal(size=(2, 3 * n))
    data["z"], data["p"] = (data["id"] // data["t"] % 2).astype(float), rng.uniform(0.2, 0.8, 3 * n)
    data["w"] = rng.uniform(0.5, 2, n).repeat(3)
    data["event"], data["visits"] = 1.0 * (data["y"] > 0), rng.poisson(2, 3 * n)
    data["cost"], data["site"] = np.exp(data["y"]), data["id"] // 5
    data["v"] = np.resize([0.3, 1.0, 2.0, 0.6], 3 * n)
    data["adopted"] = 1 * (data["t"] > 1 + data["id"] % 3)
    if not ragged:
        return data
    data.loc[[1, 2, 4, 8], "z"] = np.nan
    return data.drop([11, 13, 14, 16, 19, 21])  # drop-out, skipped waves and a late entry


def recipes():
    causal = {"data": cross_section(), "propensity": "p", "trees": (2, 2)}
    waves = {"id": "id", "time": "t", "propensity": "p", "trees": (2, 1, 1)}
    learnt = pbc.BartPrior(k_df=3.0, k_scale=2.0, sparse=True, linear=True)
    plain = {"data": cross_section(), "trees": 3, "prior": pbc.BartPrior()}
    few = pbc.NoisePrior(trees=2)
    causal["prior"], waves["prior"] = pbc.BcfPrior(noise=few), pbc.LbcfPrior(noise=few)
    paper, gaps = {"preset": "paper", "prior": None}, {**waves, "data": panel(1)}
    steps = {"data": panel(0), "id": "id", "time": "t", "trees": (2, 1)}
    extras = {"group": "site", "precision_weights": "w"}
    return {
        "bart": (pbc.bart, "y ~ x + kind", plain),
        "bart with everything": (pbc.bart, "y ~ x + kind", {**plain, **extras, "prior": learnt}),
        "probit": (pbc.bart, "event ~ x + kind", {**plain, "offset": "shift"}),
        "bcf": (pbc.bcf, "y ~ x + kind | z", {**causal, **extras}),
        "bcf with two levels": (pbc.bcf, "y ~ x | z", {**causal, "group": ["kind", "site"]}),
        "probit bcf": (pbc.bcf, "event ~ x | z", causal),
        "bcf as published": (pbc.bcf, "y ~ x + kind | z", {**causal, **paper}),
        "lbcf as published": (
            pbc.lbcf,
            "y ~ x | z",
            {**waves, "data": panel(0), **paper},
        ),
        "lbcf": (pbc.lbcf, "y ~ x | z", {**waves, "data": panel(1), "precision_weights": "w"}),
        "lbcf with weights by wave": (pbc.lbcf, "y ~ x | z", {**gaps, "precision_weights": "v"}),
        "lbcf with groups": (pbc.lbcf, "y ~ x | z", {**gaps, "group": "site"}),
        "did": (pbc.did, "y ~ 1 | adopted", {**steps, "precision_weights": "v"}),
        "wild bcf": (pbc.bcf, "y ~ x | z", causal),
        "wild lbcf": (pbc.lbcf, "y ~ x | z", gaps),
        "count": (pbc.bart, "visits ~ x + kind", {**plain, "family": "count", "offset": "shift"}),
        "wild count": (pbc.bart, "visits ~ x", {**plain, "family": "count"}),
        "positive bcf": (pbc.bcf, "cost ~ x | z", {**causal, "family": "positive"}),
        "wild positive": (pbc.bart, "cost ~ x", {**plain, "family": "positive"}),
        "probit lbcf": (pbc.lbcf, "event ~ x | z", gaps),
        "positive lbcf": (pbc.lbcf, "cost ~ x | z", {**gaps, "family": "positive"}),
    }


class Built(Exception):
    pass


def model_of(name, monkeypatch):
    def intercept(self, models, *args, **kwargs):
        raise Built(models[0])

    monkeypatch.setattr(Sampler, "run", intercept)
    estimator, formula, options = recipes()[name]
    with pytest.raises(Built) as built:
        estimator(formula, **options)
    model = narrowed(built.value.args[0])
    return all_in_doubt(model) if name.startswith("wild") else model


def all_in_doubt(model):
    """The model in which one outcome in six is wild."""
    own = model.augmentation or Augmentation(draw_wild_units, np.zeros((0, 0)), (0, 0), 2, "units")
    doubtful, start = np.ones(model.outcome.shape, bool), (0.2, *own.parameters[1:])
    return replace(model, augmentation=replace(own, doubtful=doubtful, parameters=start))


def narrowed(model):
    """The model with light tails on its priors, so that short chains mix.

    Where a half-Cauchy makes the signal a hundred times the noise, terms that overlap trade their
    shares slowly, and the ranks would measure that instead of correctness. A scale's update sees
    the data only through the values under it, so `test_prior` covers heavy tails in full.
    """

    @cache
    def narrow(scale):
        if scale is None:
            return None
        scale = replace(scale, sd=min(scale.sd, 1.0), mean_sd=min(scale.mean_sd, 0.5))
        if scale.learn == "no":
            return scale
        return replace(scale, learn="inverse-gamma", shape=4.0, rate=4 * max(scale.sd, 0.3) ** 2)

    terms = [
        replace(
            term,
            links=tuple(replace(link, scale=narrow(link.scale)) for link in term.links),
            trees=term.trees and replace(term.trees, scale=narrow(term.trees.scale)),
            scales=tuple(map(narrow, term.scales)),
            group_scale=narrow(term.group_scale),
        )
        for term in model.terms
    ]
    noise = replace(model.noise, scale=4.0) if model.noise.kind == "covariance" else model.noise
    inner = model.log_variance and narrowed(variance_model(model)).terms
    return replace(model, terms=tuple(terms), noise=noise, log_variance=inner)


def quantities(model, parameters):
    """Named functions of the parameters, each with a value per draw."""
    out = {}
    for number, term in enumerate(model.terms):
        function, loading = parameters.term(model, number)
        # A product, since a link and its function can change sign together.
        out[number, "last row"] = function[:, -1] * loading[:, :, -1].sum(axis=1)
        out[number, "spread"] = function.std(axis=1).round(5)
        out[number, "leaves"] = parameters.leaves[number]
        out[number, "zeros"] = (parameters.values[number] == 0).sum(axis=1)
        for link in range(len(term.links)):
            out[number, "link", link] = np.abs(
                parameters.values[number][:, len(term.scales) + link]
            )
    for scale, number in scales_of(model).items():
        if scale.learn != "no":
            out["variance", number] = parameters.variances[:, number]
    covariance = np.linalg.inv(parameters.precision)
    out |= {("noise", *at): covariance[:, *at] for at in np.ndindex(covariance.shape[1:])}
    out |= {("arm", arm): parameters.arms[:, arm] for arm in (0, 1)}

    out |= {("family", at): parameters.family[:, at] for at in learnt_parameters(model)}
    if model.log_variance:
        h = parameters.h(model)
        out |= {
            "last log variance": h[:, -1].round(5),
            "spread of log variance": h.std(axis=1).round(5),
        }

    # Quantities that involve the data catch a sampler that ignores them.
    treated = np.zeros(model.outcome.shape) if model.treatment is None else model.treatment
    mean = parameters.mean(model, np.nan_to_num(treated))
    if step_of(model) in (draw_latents, draw_counts):
        mean = (np.exp if step_of(model) is draw_counts else stats.norm.cdf)(
            mean + model.augmentation.offset
        )
    errors = np.nan_to_num(model.outcome - mean)
    out["squared error"] = (errors**2).sum(axis=(1, 2))
    out["misfit"] = np.einsum("dsi,dst,dti->d", errors, parameters.precision, errors)
    if model.log_variance:
        out["weighted error"] = np.einsum(
            "dsi,di->d", errors**2, np.exp(-h) / np.exp(-h).sum(axis=1, keepdims=True)
        )
    return out


def ranks_of_truth(template, runs):
    """For each quantity, the truth's rank among the draws in each run, with ties broken evenly."""
    rng, ranks = np.random.default_rng(0), []
    for seed in range(runs):
        truth = draw_parameters(template, rng)
        model = with_new_outcome(template, truth, rng)
        drawn = quantities(model, Parameters.of_chain(model, run(model, DRAWS, THIN, BURN, seed)))
        values, true = (np.array([*q.values()]) for q in (drawn, quantities(model, truth)))
        ties = rng.integers(0, (values == true).sum(axis=1) + 1)
        ranks.append((values < true).sum(axis=1) + ties)
    return pd.DataFrame(ranks, columns=list(map(str, drawn)))


@pytest.mark.parametrize("name", recipes())
def test_the_truth_ranks_uniformly(name, monkeypatch):
    ranks = ranks_of_truth(model_of(name, monkeypatch), RUNS)
    uniform, scores = np.arange(DRAWS + 1) - DRAWS / 2, {}
    for fault, power in (("bias", 1), ("width", 2)):
        excess = ((ranks - DRAWS / 2) ** power).mean() - np.mean(uniform**power)
        scores[fault] = excess / np.std(uniform**power) * RUNS**0.5
    scores = pd.concat(scores)
    limit = stats.norm.isf(FALSE_ALARM / 2 / len(scores))
    print(f"{name}: the largest of {len(scores)} z-scores is {scores.abs().max():.2f}")
    assert scores[scores.abs() > limit].round(1).to_dict() == {}
