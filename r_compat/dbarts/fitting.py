"""`bart`, `bart2`, `rbart_vi` and `dbarts`."""

from dataclasses import replace
from typing import Any

import numpy as np

from pybartcausal import BartPrior
from r_compat.dbarts.data import Data, read
from r_compat.dbarts.fits import Bart
from r_compat.dbarts.sampler import dbartsSampler
from r_compat.dbarts.settings import Control, cgm, chisq, dbartsControl, native_prior, normal
from r_compat.spelling.arguments import call_text, count, dotted, optional, refuse


@dotted
def bart(
    x_train: Any,
    y_train: Any,
    x_test: Any = None,
    sigest: float | None = None,
    sigdf: float = 3.0,
    sigquant: float = 0.9,
    k: Any = 2.0,
    power: float = 2.0,
    base: float = 0.95,
    splitprobs: Any = None,
    binaryOffset: Any = 0.0,
    weights: Any = None,
    ntree: int = 200,
    ndpost: int = 1000,
    nskip: int = 100,
    printevery: int = 100,
    keepevery: int = 1,
    keeptrainfits: bool = True,
    usequants: bool = False,
    numcut: int = 100,
    printcutoffs: int = 0,
    verbose: bool = True,
    nchain: int = 1,
    nthread: int = 1,
    combinechains: bool = True,
    keeptrees: bool = False,
    keepcall: bool = True,
    sampleronly: bool = False,
    seed: int | None = None,
    proposalprobs: Any = None,
    keepsampler: bool | None = None,
) -> Any:
    """BART with BayesTree's arguments. A response of 0 and 1 gets a probit model."""
    call = call_text(bart, locals()) if keepcall else None
    shifted = binaryOffset is not None and np.any(binaryOffset)
    data = read(x_train, y_train, x_test, None, weights, binaryOffset if shifted else None)
    refuse(shifted and not data.binary, "binaryOffset with a continuous response", "use bart2.")
    control = dbartsControl(
        *(verbose, keeptrainfits, usequants, keeptrees),
        n_cuts=numcut,
        n_trees=ntree,
        n_chains=nchain,
        n_threads=nthread,
        n_thin=keepevery,
        rngSeed=seed,
    ).of_sweeps(("nskip", nskip), ("ndpost", ndpost))
    trees, noise = cgm(power, base, splitprobs), chisq(sigdf, sigquant)
    prior = native_prior(data, control, trees, k, noise, sigest, proposalprobs)
    if sampleronly:
        return dbartsSampler(data, control, prior)
    return fit(data, control, prior, call, combinechains)


@dotted
def bart2(
    formula: Any,
    data: Any = None,
    test: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    offset_test: Any = None,
    sigest: float | None = None,
    sigdf: float = 3.0,
    sigquant: float = 0.9,
    k: Any = None,
    power: float = 2.0,
    base: float = 0.95,
    split_probs: Any = None,
    n_trees: int = 75,
    n_samples: int = 500,
    n_burn: int = 500,
    n_chains: int = 4,
    n_threads: int | None = None,
    combineChains: bool = False,
    n_cuts: int = 100,
    useQuantiles: bool = False,
    n_thin: int = 1,
    keepTrainingFits: bool = True,
    printEvery: int = 100,
    printCutoffs: int = 0,
    verbose: bool = True,
    keepTrees: bool = False,
    keepCall: bool = True,
    samplerOnly: bool = False,
    seed: int | None = None,
    proposal_probs: Any = None,
    keepSampler: bool | None = None,
    **control_arguments: Any,
) -> Any:
    """BART from a formula and a frame, or from x and y, with four chains."""
    given = dict(locals())
    rows = read(formula, data, test, subset, weights, offset, offset_test)
    control, trees = _control(given), cgm(power, base, split_probs)
    prior = native_prior(rows, control, trees, k, chisq(sigdf, sigquant), sigest, proposal_probs)
    if samplerOnly:
        return dbartsSampler(rows, control, prior)
    return fit(rows, control, prior, call_text(bart2, given) if keepCall else None, combineChains)


@dotted
def rbart_vi(
    formula: Any,
    data: Any = None,
    test: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    offset_test: Any = None,
    group_by: Any = None,
    group_by_test: Any = None,
    prior: Any = "cauchy",
    sigest: float | None = None,
    sigdf: float = 3.0,
    sigquant: float = 0.9,
    k: Any = 2.0,
    power: float = 2.0,
    base: float = 0.95,
    n_trees: int = 75,
    n_samples: int = 1500,
    n_burn: int = 1500,
    n_chains: int = 4,
    n_threads: int | None = None,
    combineChains: bool = False,
    n_cuts: int = 100,
    useQuantiles: bool = False,
    n_thin: int = 5,
    keepTrainingFits: bool = True,
    printEvery: int = 100,
    printCutoffs: int = 0,
    verbose: bool = True,
    keepTrees: bool = True,
    keepCall: bool = True,
    seed: int | None = None,
    keepSampler: bool | None = None,
    keepTestFits: bool = True,
    callback: Any = None,
    **control_arguments: Any,
) -> Bart:
    """`bart2` with a random intercept for each level of `group_by`."""
    given = dict(locals())
    refuse(prior != "cauchy", f"prior={prior!r}", "the groups' sd is always half-Cauchy.")
    refuse(callback is not None, "callback", "write the loop over a dbarts() sampler.")
    if group_by is None:
        raise TypeError("rbart_vi needs group_by: a column's name, or a label for each row.")
    rows = read(formula, data, test, subset, weights, offset, offset_test, group_by, group_by_test)
    control = _control(given)
    own = native_prior(rows, control, cgm(power, base), k, chisq(sigdf, sigquant), sigest)
    own = replace(own, group_scale=2.5 * (0.5 if rows.binary else 1.0))
    call = call_text(rbart_vi, given) if keepCall else None
    return replace(fit(rows, control, own, call, combineChains), keepTestFits=keepTestFits)


@dotted
def dbarts(
    formula: Any,
    data: Any = None,
    test: Any = None,
    subset: Any = None,
    weights: Any = None,
    offset: Any = None,
    offset_test: Any = None,
    verbose: bool = False,
    n_samples: int | None = None,
    tree_prior: Any = cgm,
    node_prior: Any = normal,
    resid_prior: Any = chisq,
    proposal_probs: Any = None,
    control: Control | None = None,
    sigma: float | None = None,
) -> dbartsSampler:
    """A sampler to drive from a Gibbs loop of your own."""
    rows = read(formula, data, test, subset, weights, offset, offset_test)
    control = control or dbartsControl()
    draws = (control.n_samples or 800) if n_samples is None else count("n_samples", n_samples)
    trees, leaves, noise = (
        each() if callable(each) else each for each in (tree_prior, node_prior, resid_prior)
    )
    prior = native_prior(rows, control, trees, leaves.k, noise, sigma, proposal_probs)
    return dbartsSampler(rows, replace(control, n_samples=draws), prior)


def fit(data: Data, control: Control, prior: BartPrior, call: str | None, combine: bool) -> Bart:
    """Run the native sampler."""
    native = data.fit(trees=control.n_trees, prior=prior, preset="paper", **control.options)
    return Bart(native, data, control, call, bool(combine))


def _control(given: dict[str, Any]) -> Control:
    shared = "verbose keepTrainingFits useQuantiles keepTrees n_cuts n_trees n_chains n_threads"
    settings = {name: given[name] for name in [*shared.split(), "n_thin"]}
    rest = {"rngSeed": given["seed"]} | given["control_arguments"]
    if optional(given["seed"]) not in (None, rest["rngSeed"]):
        raise TypeError("Give seed or rngSeed, not both.")
    control = dbartsControl(**settings, **rest)
    return control.of_sweeps(("n_burn", given["n_burn"]), ("n_samples", given["n_samples"]))
