"""For each of our tree models, the nearest one that R has, ready to run on either side."""

import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from pybartcausal.engine.binning import Cuts
from pybartcausal.families import family_of
from pybartcausal.fits.causal import CausalFit
from pybartcausal.fits.cross_section import CrossSectionFit
from pybartcausal.models import learners
from pybartcausal.models.bart import bart
from pybartcausal.models.bcf.estimator import bcf
from pybartcausal.models.bcf.terms import BcfPrior
from pybartcausal.models.priors import BartPrior, with_trees
from pybartcausal.posterior.draws import Posterior
from r_compat import adapters
from r_compat.adapters.priors import P, nearest
from r_compat.comparison.monte_carlo import Moments
from r_compat.comparison.shared_data import SharedData
from r_compat.comparison.sides import Side, causal_moments, noise_moments, spaced

NO_CHANGE_MOVE = (
    "dbarts' change move lacks its proposal ratio and so samples a slightly different posterior. "
    "It was switched off."
)
KNOWN_DIFFERENCES = {
    "bcf": "R's bcf cuts a column at 10,000 points and we at 254 at most. Its update of the "
    "baseline's scale is not a valid Gibbs step; we sample the half-normal scale that it is near.",
    "bartMachine": "bartMachine draws a cut from the values in a node and we from one grid. Its "
    "acceptance ratio leaves out the chances of the moves, which makes its trees a little deeper.",
}
"""Where the two posteriors are not quite the same, whatever the settings."""


@dataclass(frozen=True)
class Match:
    """One model for both samplers. `ours` and `theirs` take the sampler's keywords."""

    package: str
    ours: Callable[..., Side]
    theirs: Callable[..., Side]
    given: dict[str, Moments]
    """The same quantities in the fit that the user passed."""
    notes: tuple[str, ...]

    @property
    def exact(self) -> bool:
        """Whether both should sample the very same posterior."""
        return self.package not in KNOWN_DIFFERENCES


def match(fit: CrossSectionFit, package: str, rows: int) -> Match:
    """The match for a fit, comparing at most `rows` rows one by one."""
    matcher = _Matcher(fit, package, rows)
    if not isinstance(fit, CausalFit):
        return matcher.regression()
    return {"bcf": matcher.bcf, "bartCause": matcher.s_learner, "dbarts": matcher.arms}[package]()


class _Matcher:
    def __init__(self, fit: CrossSectionFit, package: str, rows: int) -> None:
        self.fit, self.package, self.options = fit, package, fit.call.given
        self.rows = spaced(int(fit.used.sum()), rows)
        table = fit.training_inputs.take(fit.used)
        extras = {option: table[own.name] for option, own in fit.row_options.items()}
        y, offset = fit.y[fit.used], extras.get("offset")
        if offset is not None and not fit.binary:
            y, offset = y - offset, None
        weights, survey = (fit.column(f"{kind}_weights") for kind in ("precision", "survey"))
        self.survey = np.ones(len(fit.used)) if survey is None else survey
        lacking = {"group": "group" in extras}
        if package == "bartMachine":
            lacking |= {"precision_weights": weights is not None, "offset": offset is not None}
            weights = offset = None
        self.data = SharedData.of(
            table.select(column.name for column in fit.recipe.columns),
            y=y,
            z=table[fit.recipe.treatment.name] if fit.recipe.treatment else None,
            p=extras.get("propensity"),
            w=None if weights is None else weights[fit.used],
            o=offset,
        )
        self.notes = [*self.data.notes, KNOWN_DIFFERENCES.get(package, NO_CHANGE_MOVE)]
        self.notes += [
            f"Both sides were fitted without {name}=." for name in lacking if lacking[name]
        ]
        if "offset" in extras and not fit.binary:
            self.notes.append("Both sides were fitted to the outcome less its offset.")
        if "propensity" in extras:
            self.notes.append("Both sides were given your fit's propensity.")

    def _prior(self, published: P) -> P:
        """The fit's prior, as far as R has it."""
        own = self.options.get("prior")
        if own is None and self.options["preset"] != "paper":
            self.notes.insert(
                0, "R lacks the default model, so both sides are the published one, preset='paper'."
            )
        if self.fit.family.name != self._family:
            self.notes.insert(
                0, f"R lacks the {self.fit.family.name} family; both sides are normal."
            )
        prior, lacking = nearest(own or published, self.package)
        if own and lacking:
            self.notes.insert(
                0, f"R lacks {', '.join(lacking)}; both sides have the published value."
            )
        elif lacking:
            self.notes.append("Both sides cut columns on dbarts' grid of 100 even points.")
        if isinstance(prior, BartPrior) and prior.split_weights:
            shares = {v: prior.split_weights.get(name, 1.0) for v, name in self.data.source.items()}
            return replace(prior, split_weights=shares)
        return prior

    def _runner(
        self, estimator: Callable[..., Any], formula: str, **fixed: Any
    ) -> Callable[..., Side]:
        per_row = {"propensity": "p", "precision_weights": "w", "offset": "o"}
        fixed |= {option: name for option, name in per_row.items() if name in self.data.frame}

        def run(**sampling: Any) -> Side:
            start = time.perf_counter()
            model = estimator(formula, self.data.frame, **fixed, **sampling)
            seconds = getattr(model, "seconds", time.perf_counter() - start)
            return Side(seconds, self._moments(model))

        return run

    def _moments(self, model: Any) -> dict[str, Moments]:
        """The quantities of a fit to the shared data, or of the user's own."""
        own = model is self.fit
        rows = np.flatnonzero(self.fit.used)[self.rows] if own else self.rows
        if not isinstance(self.fit, CausalFit):
            predicted = model.predict(model.data.iloc[rows])
            return noise_moments(model) | {"row predictions": Moments.of(predicted)}
        weights = self.survey * self.fit.used if own else self.survey[self.fit.used]
        rowwise = causal_moments(model.effects(), model.baseline(), model.z, weights, rows)
        return rowwise | noise_moments(model)

    def _match(self, ours: Callable[..., Side], theirs: Callable[..., Side]) -> Match:
        return Match(self.package, ours, theirs, self._moments(self.fit), tuple(self.notes))

    def regression(self) -> Match:
        prior, formula = self._prior(BartPrior.of("paper")), f"y ~ {self.data.terms()}"
        adapter: Any = partial(adapters.dbarts, change_move=False)
        if self.package == "bartMachine":
            adapter, prior = adapters.bartMachine, replace(prior, cuts=Cuts("quantile"))
        common = {"trees": self.options["trees"], "prior": prior}
        return self._match(
            self._runner(bart, formula, **common), self._runner(adapter, formula, **common)
        )

    def bcf(self) -> Match:
        prior = self._prior(BcfPrior.of("paper"))
        prior = with_trees(prior, self.options["trees"], "baseline", "effect")
        recipe, terms = self.fit.recipe, self.data.terms
        formula = f"y ~ {terms(recipe.confounders)} | z | {terms(recipe.moderators)}"
        return self._match(*(self._runner(f, formula, prior=prior) for f in (bcf, adapters.bcf)))

    @property
    def _family(self) -> str:
        """That of R's packages, whatever the fit's own."""
        return family_of(self.fit.binary).name

    def _learner(self) -> tuple[str, dict[str, Any], bool]:
        """The formula, the forest's options, and whether the propensity is one of its inputs."""
        as_input = self.options["preset"] != "paper" and self.options["prior"] is not None
        common = {"trees": self.options["trees"], "prior": self._prior(learners.PAPER)}
        return f"y ~ {self.data.terms()} | z", common, as_input

    def s_learner(self) -> Match:
        formula, common, as_input = self._learner()
        preset = "default" if as_input else "paper"
        theirs = partial(adapters.bartCause, propensity_as_input=as_input, change_move=False)
        return self._match(
            self._runner(learners.s_learner, formula, preset=preset, family=self._family, **common),
            self._runner(theirs, formula, **common),
        )

    def arms(self) -> Match:
        formula, common, as_input = self._learner()
        self.notes.append("R has no package for this model. Its side is one dbarts fit per arm.")
        if self.fit.call.estimator == "x_learner":
            self.notes.insert(0, "R has no X-learner, so both sides are its first stage, BART-ITE.")
        preset = "default" if as_input else "paper"
        return self._match(
            self._runner(learners.bart_ite, formula, preset=preset, family=self._family, **common),
            self._runner(_ArmsInR, f"y ~ {self.data.terms()}{' + p' * as_input}", **common),
        )


class _ArmsInR:
    """One dbarts regression for each arm, with as much of a causal fit as is compared."""

    def __init__(self, formula: str, data: Any, propensity: str, seed: int, **options: Any) -> None:
        fits = {
            name: adapters.dbarts(
                formula, data[data["z"] == arm], change_move=False, seed=2 * seed + arm, **options
            )
            for arm, name in enumerate(("control", "treated"))
        }
        self.z, self.chains = data["z"].to_numpy(), fits["control"].chains
        self.seconds = sum(fit.seconds for fit in fits.values())
        self.scalars = {
            f"{key} ({name})": draws for name in fits for key, draws in fits[name].scalars.items()
        }
        self._means = [fit.predict(data) for fit in fits.values()]

    def baseline(self) -> Posterior:
        return self._means[0]

    def effects(self) -> Posterior:
        control, treated = (mean.draws.reshape(self.chains.total, -1) for mean in self._means)
        return Posterior.of(treated - control, self._means[0].index, self.chains, "effect")
