"""Longitudinal targeted minimum loss estimation for two static regimes, as in R's ltmle."""

from functools import partial
from typing import Any, Literal

from pybartcausal.arguments import whole_number
from pybartcausal.gmethods import grid, regimes, report, targeting, timeline, trees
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
    history: int | None = None,
    censored: str | None = None,
    min_probability: float = 0.01,
    outcome_range: tuple[float, float] | None = None,
    nuisance: Literal["glm", "bart"] = "glm",
    bootstrap: int = 0,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> RegimeContrast:
    """Compare the mean last outcome under two sequences of treatment, had nobody dropped out.

    Args:
        formula: `"y ~ x1 + x2 | z"`, with a two-valued treatment.
        data: A long panel, as for `gest`. A unit is censored at its first missing row or value.
        id: The column that names the unit.
        time: The column that names the wave.
        regime: The treatment at each wave, or one value for all waves; by default always treated.
        reference: The regime to compare with; by default never treated.
        history: How many earlier waves each model adjusts for; all of them by default.
        censored: A column that is 1 where a unit is lost after that row's treatment.
        min_probability: The floor under the probability of following a regime (R's `gbounds`).
        outcome_range: The limits of a continuous outcome (R's `Yrange`); by default its range.
        nuisance: "bart" cross-fits BART for every model, in place of logistic regression.
        bootstrap: How many times to resample units; with 0, intervals use the influence curve.
        seed: Fixes the resamples and BART.
        n_jobs: Processes for the bootstrap, as in joblib. The result does not depend on it.
        progress: Show a bar during a long bootstrap; by default, in a terminal only.
    """
    grid.check_choice("nuisance", nuisance, "glm", "bart")
    whole_number("history", history or 0, 0)
    whole_number("bootstrap", bootstrap, 0)
    if not 0 < min_probability < 1:
        raise ValueError(f"min_probability must lie between 0 and 1, not {min_probability!r}.")
    if bootstrap and nuisance == "bart":
        raise ValueError(
            "With nuisance='bart', ltmle has influence-curve intervals but no bootstrap."
        )
    panel = grid.read(formula, data, id, time, censored, binary=True)
    if panel.modifier_names:
        raise ValueError(
            "ltmle has no effect modifiers: drop the formula's third part, or use gest."
        )
    limits = timeline.outcome_limits(panel, outcome_range)
    past = timeline.arrange(panel, history, *limits)
    plans = regimes.read(panel, past, regime, reference)
    units = len(past.y)
    logistic = targeting.Logistic()
    learn = trees.CrossFit(units, seed).logits if nuisance == "bart" else logistic
    targeted = targeting.estimate(past, plans, min_probability, learn)
    refit = partial(targeting.refit, past, plans, min_probability)
    resampled = resample(refit, units, bootstrap, seed, n_jobs, progress)
    models = report.describe_models(nuisance, history, wave_effects=True)
    fit = report.regime_contrast(
        panel, past, plans, targeted, resampled, limits, models, logistic.unconverged
    )
    own = {"regime": regime, "reference": reference, "history": history, "censored": censored}
    own |= {"min_probability": min_probability, "outcome_range": outcome_range, "seed": seed}
    return report.with_call(fit, panel, "ltmle", nuisance=nuisance, bootstrap=bootstrap, **own)
