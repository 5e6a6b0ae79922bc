"""The priors that version 0.1.0 used where its files say `prior=None`, as records of format 1.

These are facts about files that exist. Never change them, nor take them from the prior classes.
"""

import math
from typing import Any

from pybartcausal.storage.registry import Entry


def _but(entry: Entry, **changes: Any) -> Entry:
    return Entry(entry.name, entry.fields | changes)


def _cuts(rule: str, count: int) -> Entry:
    return Entry("Cuts", {"rule": rule, "count": count})


_NOISE = Entry(
    "NoisePrior", {"df": 3.0, "quantile": 0.9, "guess": None, "scale": None, "fixed": False}
)
_TREES: dict[str, Any] = {
    "base": 0.95,
    "power": 2.0,
    "max_depth": None,
    "min_leaf": 1,
    "sparse": False,
    "split_weights": {},
    "moves": Entry(
        "Moves", {"grow": 0.3, "prune": 0.3, "change": 0.2, "nudge": 0.15, "swap": 0.05}
    ),
}

_BART = _but(
    Entry("BartPrior", _TREES),
    k=2.0,
    k_df=None,
    k_scale=math.inf,
    linear=False,
    centred=True,
    group_scale=0.5,
    noise=_NOISE,
    cuts=_cuts("mixed", 254),
)
_BART_PAPER = _but(_BART, centred=False, cuts=_cuts("uniform", 100))
_LEARNER = _but(_BART, k_df=2.0, k_scale=3.0, sparse=True, linear=True)
_LEARNER_PAPER = _but(_BART, k=5.0, centred=False)
_PROPENSITY = _but(_LEARNER, k=3.0)

_FOREST = _but(Entry("ForestPrior", _TREES), sd=1.0, learn_scale=False, linear=False)
_ADAPTIVE = _but(_FOREST, learn_scale=True, sparse=True, linear=True)

_BCF = Entry(
    "BcfPrior",
    {
        "baseline": _but(_ADAPTIVE, trees=70),
        "effect": _but(_ADAPTIVE, trees=40),
        "structure": "arms",
        "propensity_in": "none",
        "noise": _NOISE,
        "noise_by_arm": True,
        "propensity": _PROPENSITY,
        "cuts": _cuts("mixed", 254),
    },
)
_BCF_PAPER = _but(
    _BCF,
    baseline=_but(_FOREST, trees=200, sd=2.0, learn_scale=True, min_leaf=5),
    effect=_but(_FOREST, trees=50, base=0.25, power=3.0, learn_scale=True, min_leaf=5),
    structure="scaled",
    propensity_in="baseline",
    noise_by_arm=False,
    propensity=_BART_PAPER,
    cuts=_cuts("values", 254),
)

_LBCF = Entry(
    "LbcfPrior",
    {
        "baseline": _but(_ADAPTIVE, trees=70),
        "growth": _but(_ADAPTIVE, trees=40, sd=0.7),
        "effect": _but(_ADAPTIVE, trees=20, sd=0.5),
        "covariance": True,
        "intercepts": True,
        "links": True,
        "recency": 2.0,
        "propensity": _PROPENSITY,
        "noise": _but(_NOISE, scale=0.1),
        "cuts": _cuts("mixed", 254),
    },
)
_LBCF_PAPER = _but(
    _LBCF,
    baseline=_but(_FOREST, trees=100),
    growth=_but(_FOREST, trees=70),
    effect=_but(_FOREST, trees=30, sd=0.5, base=0.25, power=3.0),
    covariance=False,
    intercepts=False,
    links=False,
    recency=0.0,
    propensity=_but(_BART, k=3.0, centred=False),
    cuts=_cuts("quantile", 254),
)


PRIORS: dict[tuple[str, str | None], dict[str, Entry]] = {
    ("bart", "default"): {"prior": _BART},
    ("bart", "paper"): {"prior": _BART_PAPER},
    ("bcf", "default"): {"prior": _BCF},
    ("bcf", "paper"): {"prior": _BCF_PAPER},
    ("lbcf", "default"): {"prior": _LBCF},
    ("lbcf", "paper"): {"prior": _LBCF_PAPER},
    ("linear_interaction", None): {"propensity_prior": _PROPENSITY},
    **{
        (learner, preset): {"prior": prior, "propensity_prior": _PROPENSITY}
        for learner in ("bart_ite", "s_learner", "x_learner")
        for preset, prior in (("default", _LEARNER), ("paper", _LEARNER_PAPER))
    },
}
"""By estimator and preset, the options that stood in for those left out."""
