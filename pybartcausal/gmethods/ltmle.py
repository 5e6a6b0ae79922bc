"""Longitudinal targeted minimum loss estimation for two regimes, as in R's ltmle."""

from functools import partial
from typing import Any, Literal

from pybartcausal.arguments import whole_number
from pybartcausal.gmethods import (
    grid,
    learners,
    regime_variance,
    regimes,
    report,
    targeting,
    timeline,
    trees,
)
from pybartcausal.gmethods.bootstrap import resample
from pybartcausal.gmethods.results import RegimeContrast


def ltmle(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    regime: Any = None,
    reference: Any = None,
    control: Any = None,
    group: Any = None,
    survival: bool | None = None,
    history: int | None = None,
    censored: str | None = None,
    min_probability: float = 0.01,
    outcome_range: tuple[float, float] | None = None,
    nuisance: Literal["flexible", "linear", "glm", "bart"] = "flexible",
    variance: Literal["corrected", "ic"] | None = None,
    bootstrap: int = 0,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> RegimeContrast:
    """Compare the mean last outcome under two regimes of treatment, had nobody dropped out.

    Args:
        formula: `"y ~ x1 + x2 | z"`, with a two-valued treatment.
        data: A long panel, as for `gest`. A unit is censored at its first missing row or value.
        id: The column that names the unit.
        time: The column that names the wave.
        regime: The treatment at each wave, or one value for all waves; by default always treated.
            In place of a value may stand a rule, such as `"x > 0"`, which treats where it is true.
        reference: The regime to compare with; by default never treated.
        control: The arm that counts as untreated.
        group: Groups whose units may be dependent, as for `gest`.
        survival: Whether the outcome is an event that ends a unit's follow-up (R's
            `survivalOutcome`). By default it is, if it has two values and no unit leaves one.
        history: How many earlier waves each model adjusts for; all of them by default.
        censored: A column that is 1 where a unit is lost after that row's treatment.
        min_probability: The floor under the probability of following a regime (R's `gbounds`).
        outcome_range: The limits of a continuous outcome (R's `Yrange`); by default its range.
        nuisance: "flexible" adds curved terms to the logistic regressions, as in `gest`; "linear"
            (or "glm") has none, as in R; "bart" cross-fits BART.
        variance: "corrected" holds with few followers or groups. "ic" is R's plain influence curve,
            and the default only for linear models without groups, which are R's throughout.
        bootstrap: How many times to resample units; with 0, intervals use the influence curve.
        seed: Fixes the resamples and BART.
        n_jobs: Processes for the bootstrap, as in joblib. The result does not depend on it.
        progress: Show a bar during a long bootstrap; by default, in a terminal only.
    """
    grid.check_choice("nuisance", nuisance, *report.NUISANCES)
    grid.check_choice("variance", variance, None, "corrected", "ic")
    grid.check_choice("survival", survival, None, True, False)
    whole_number("history", history or 0, 0)
    whole_number("bootstrap", bootstrap, 0)
    if not 0 < min_probability < 1:
        raise ValueError(f"min_probability must lie between 0 and 1, not {min_probability!r}.")
    if bootstrap and nuisance == "bart":
        raise ValueError(
            "With nuisance='bart', ltmle has influence-curve intervals but no bootstrap."
        )
    own: dict[str, Any] = {"control": control, "group": group, "survival": survival}
    panel = grid.read(formula, data, id, time, censored, binary=True, **own)
    if panel.modifier_names:
        raise ValueError(
            "ltmle has no effect modifiers: drop the formula's third part, or use gest."
        )
    as_in_r = nuisance in ("linear", "glm") and group is None
    plain = variance == "ic" or (variance is None and as_in_r)
    spread = regime_variance.influence_curve if plain else regime_variance.corrected
    models = report.describe_models(nuisance, history, wave_effects=True)

    def analyse(arrays: grid.PanelArrays, replicates: int = 0) -> report.Analysis[RegimeContrast]:
        limits = timeline.outcome_limits(arrays, outcome_range)
        past = timeline.arrange(arrays, history, *limits)
        compared = regimes.read(arrays, past, regime, reference)
        groups = arrays.groups.take(past.units)
        logistic = learners.Logistic(past.x)
        if nuisance == "flexible":
            logistic = learners.Flexible(past.x, groups)
        learn = trees.CrossFit(groups, seed).learner(past.x) if nuisance == "bart" else logistic
        arms = targeting.estimate(past, compared.plans, min_probability, learn)
        refit = partial(targeting.refit, past, compared.plans, min_probability, logistic.terms)
        resampled = resample(refit, groups, replicates, seed, n_jobs, progress)
        means = report.regime_means(arms, *spread(arms, groups), resampled, limits, groups)
        return report.regime_contrast(
            arrays, past, arms, means, resampled, compared, models, logistic.unconverged, plain
        )

    own |= {"regime": regime, "reference": reference, "history": history, "censored": censored}
    own |= {"min_probability": min_probability, "outcome_range": outcome_range, "seed": seed}
    own |= {"nuisance": nuisance, "variance": variance, "bootstrap": bootstrap}
    return report.finish(analyse(panel, bootstrap), analyse, panel, "ltmle", own)
