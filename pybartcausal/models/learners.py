"""Effects from plain BART regressions: BART-ITE (a T-learner), and the S- and X-learners."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any, Unpack

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import FormulaError
from pybartcausal.families import NORMAL
from pybartcausal.fits.causal import CausalFit
from pybartcausal.models.chain_states import remember
from pybartcausal.models.family_choice import set_family
from pybartcausal.models.likelihood import Fitted
from pybartcausal.models.outcome_sampling import OutcomeSampling
from pybartcausal.models.priors import BartPrior, check_preset, check_trees
from pybartcausal.models.propensity import DEFAULT_PROPENSITY, ensure_propensity
from pybartcausal.models.reading import SURVEY_OPTIONS, CrossSectionReading, chains_for
from pybartcausal.models.regression import regress
from pybartcausal.predictors.groups import GroupPart
from pybartcausal.predictors.surface import Surface
from pybartcausal.sampling.run.sampler import Checkpoint, Sampler, SamplerOptions
from pybartcausal.treatments import Treatment

Surfaces = dict[str, Surface]

TREES = 100
DEFAULT = BartPrior.of("default")
PAPER = BartPrior(k=5.0, centred=False)
"""The prior that the BART-ITE paper's search settles on, with 100 trees."""
_PER_ROW = ("propensity", "survey_weights", "precision_weights", "group", "plausible_values")


class LearnerOptions(SamplerOptions, total=False):
    """The keywords of the learners, beside the sampler's.

    Attributes:
        control: The value of the treatment that marks the controls, if it is not plain.
        propensity: The chance of treatment. By default it is estimated by probit BART.
        survey_weights: Weights for the average effects.
        precision_weights: A row with weight w has the noise variance σ² / w.
        group: Labels of groups, which each get an intercept and an effect of their own; or a list
            of columns, for several levels, nested or crossed.
        plausible_values: Columns that stand in turn for the outcome. Each gets `chains` chains,
            one by default, and the draws are pooled.
        replicate_weights: The columns of a survey's replicate weights, as a list or as a pattern
            such as `"W_FSTURWT*"`. They give the averages' standard errors.
        replicate_scale: The factor on the replicates' sum of squares. By default it is read from
            the weights.
        strata: A survey's strata, in place of replicate weights.
        psu: Its primary sampling units.
        family: `"normal"`, `"binary"`, `"count"`, or `"positive"` for a skewed outcome that may
            have zeros. `"auto"` chooses among them.
        trees: The number of trees in each regression.
        prior: A prior for each regression, in place of the preset's.
        propensity_prior: A prior for the probit BART that estimates the propensity.
        preset: `"paper"` for the BART-ITE paper's tuned prior, without the propensity as an input.
        checkpoint: A folder in which the chains save their state. The same call resumes from it.
    """

    control: Any
    propensity: Any
    survey_weights: Any
    precision_weights: Any
    group: Any
    plausible_values: Sequence[str] | None
    replicate_weights: Sequence[str] | str | None
    replicate_scale: float | None
    strata: Any
    psu: Any
    family: str
    trees: int
    prior: BartPrior | None
    propensity_prior: BartPrior | None
    preset: str
    checkpoint: Checkpoint


def bart_ite(
    formula: Any, data: Any, z: Any = None, **options: Unpack[LearnerOptions]
) -> CausalFit:
    """The dual-structure model: one BART for each arm, whose difference is the effect.

    Takes `"y ~ x | z"` and a data frame, or the arrays x, y and z; see `LearnerOptions`.
    """
    learner = _Learner("bart_ite", formula, data, z, options)
    return learner.fit("BART-ITE", *learner.arms())


def s_learner(
    formula: Any, data: Any, z: Any = None, **options: Unpack[LearnerOptions]
) -> CausalFit:
    """One BART with the treatment as an input, which is set to each arm in turn.

    Takes `"y ~ x | z"` and a data frame, or the arrays x, y and z; see `LearnerOptions`.
    """
    learner = _Learner("s_learner", formula, data, z, options)
    treatment = learner.reading.treatment
    arms = (
        {name: own.holding(treatment.name, float(arm)) for name, own in surfaces.items()}
        for arm, surfaces in enumerate(learner.regress("outcome", None, also=treatment))
    )
    return learner.fit("S-learner", *arms)


def x_learner(
    formula: Any, data: Any, z: Any = None, **options: Unpack[LearnerOptions]
) -> CausalFit:
    """Künzel et al.'s X-learner: impute each row's effect from the other arm's BART, regress those
    on the covariates within each arm, and blend the two by the propensity.

    The second stage reuses the outcomes of the first, so its own spread would be too narrow. The
    draws are its estimate plus the first stage's deviations from its mean.

    Takes `"y ~ x | z"` and a data frame, or the arrays x, y and z; see `LearnerOptions`.
    """
    learner = _Learner("x_learner", formula, data, z, options)
    arms = learner.arms()
    control, treated = (own["outcome"] for own in arms)
    reading, sampler = learner.reading, learner.sampler
    draws = sampler.chains * sampler.draws * (len(reading.versions) or 1)
    stages = []
    for arm, other in enumerate((treated, control)):
        rows = reading.arm(arm)
        against = 2 * arm - 1, other.mean(reading.rows(rows)[0], draws)
        name = f"effect among {'treated' if arm else 'controls'}"
        stages.append(learner.regress(name, rows, against=against)[0]["outcome"].averaged())
    blend = stages[1] + (stages[0] - stages[1]).times(learner.score)
    corrected = treated + blend - (treated - control).averaged()
    corrected = replace(corrected, link=reading.family.range_link)
    return learner.fit("X-learner", arms[0], arms[1] | {"outcome": corrected})


def refuse_moderators(reading: CrossSectionReading, estimator: str) -> None:
    if reading.recipe.moderators != reading.recipe.confounders:
        raise FormulaError(
            f"{estimator} lets every covariate change the effect, so its formula takes no "
            "moderators after a second '|'. bcf does."
        )


class _Learner:
    def __init__(self, name: str, formula: Any, data: Any, z: Any, options: LearnerOptions) -> None:
        rest: Any = dict(options)
        own = {"trees": TREES, "prior": None, "propensity_prior": None, "preset": "default"}
        self.name, self.settings = name, {key: rest.pop(key, value) for key, value in own.items()}
        per_row = {k: rest.pop(k, None) for k in (*_PER_ROW, *SURVEY_OPTIONS)}
        checkpoint, control = rest.pop("checkpoint", None), rest.pop("control", None)
        family = rest.pop("family", "auto")
        self.sampler = Sampler.of(rest, checkpoint, **chains_for(per_row["plausible_values"]))
        check_trees(self.settings["trees"])
        check_preset(self.settings["preset"])
        paper = self.settings["preset"] == "paper"
        self.defaults = {
            "prior": PAPER if paper else DEFAULT,
            "propensity_prior": DEFAULT_PROPENSITY,
        }
        priors = {key: self.settings[key] or value for key, value in self.defaults.items()}
        self.prior = priors["prior"]
        self.reading = CrossSectionReading(formula, data, z, True, control=control, **per_row)
        refuse_moderators(self.reading, name)
        self.reading.check_footprint(
            self.sampler, 2 * (self.settings["trees"] + self.prior.noise.trees)
        )
        family = self.reading.family_name(family)
        self.sampling = OutcomeSampling(self.reading, family, self.prior.noise)
        set_family(self.reading, family, self.settings["preset"], self.prior.noise)
        self.score = ensure_propensity(self.reading, self.sampler, priors["propensity_prior"])
        self.inputs = [*self.reading.recipe.confounders, *[self.score] * (not paper)]
        self.regressions: dict[str, Fitted] = {}

    def regress(
        self,
        name: str,
        rows: NDArray | None,
        also: Treatment | None = None,
        against: tuple[int, NDArray] | None = None,
    ) -> list[Surfaces]:
        """Fit the outcome of `rows`, and return its quantities: in each arm of `also`, or once.

        `against` is a sign and the other arm's means, to fit the imputed effects instead.
        """
        (table, outcome), versions = self.reading.rows(rows), self.reading.versions
        levels = self.reading.levels(against is None)
        if against is not None:
            sign, other = against
            outcome = replace(outcome, y=sign * (outcome.y - other), family=NORMAL)
            for own in versions:
                table = table.with_values(own, sign * (table[own] - other))
        both_arms = self.reading.design.outcome[self.reading.used]
        outcome = replace(outcome, spread=float(np.ptp(both_arms)))  # should this arm's be constant
        inputs, trees = [*self.inputs, *([also.name] if also else [])], self.settings["trees"]
        sampler = self.sampler.inner(1 + len(self.regressions))
        fitted = regress(
            table,
            inputs,
            outcome,
            trees,
            self.prior,
            sampler,
            name.capitalize(),
            also,
            levels=levels,
            versions=versions,
        )
        self.regressions[name] = fitted if against is None else replace(fitted, scalars={})
        return fitted.arms

    def arms(self) -> tuple[Surfaces, Surfaces]:
        arm = self.reading.arm
        (control,), (treated,) = self.regress("control", arm(0)), self.regress("treated", arm(1))

        @cache
        def apart(part: GroupPart) -> GroupPart:
            """So that a new group's intercepts in the two arms do not cancel."""
            return replace(part, stream=part.stream + 1)

        made: dict[Surface, Surface] = {}
        return control, {name: own.with_groups(apart, made) for name, own in treated.items()}

    def fit(self, title: str, control: Surfaces, treated: Surfaces) -> CausalFit:
        fits = self.regressions.items()
        arms = self.sampling.in_population([control, treated], self.sampler)
        notes = dict.fromkeys(note for _, own in fits for note in own.notes)
        fit = CausalFit(
            title=title,
            surfaces=self.reading.treatment.all_quantities(arms),
            scalars={
                key if len(fits) == 1 else f"{key} ({name})": draws
                for name, own in fits
                for key, draws in own.scalars.items()
            },
            forests={
                key.replace("forest", name): forest
                for name, own in fits
                for key, forest in own.forests.items()
            },
            notes=(*notes, *self.sampling.notes),
            **self.reading.fields(self.name, self.sampler, self.defaults, **self.settings),
        )
        fit.warn_of_poor_overlap()
        return remember(fit, self.sampler)
