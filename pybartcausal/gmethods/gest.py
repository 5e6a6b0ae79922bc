"""G-estimation of structural nested mean models, as in R's gesttools."""

from typing import Any, Literal

import numpy as np

from pybartcausal.arguments import whole_number
from pybartcausal.design import DataError
from pybartcausal.gmethods import default_models, flexible, grid, inference, report, trees
from pybartcausal.gmethods.results import GEstimate


def gest(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    control: Any = None,
    group: Any = None,
    outcome: Literal["repeated", "final"] | None = None,
    pooled: bool = False,
    max_lag: int | None = None,
    history: int = 1,
    wave_effects: bool = True,
    propensity: Any = None,
    propensity_terms: str | None = None,
    censored: str | None = None,
    censoring_terms: str | None = None,
    nuisance: Literal["flexible", "linear", "glm", "bart"] = "flexible",
    bootstrap: int = 0,
    seed: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> GEstimate:
    """Estimate the effects of a time-varying treatment under time-varying confounding.

    Args:
        formula: `"y ~ x1 + x2 | z"`, or `"y ~ x1 + x2 | z | m"` to let `m` modify the effect. The
            treatment may be two-valued, a dose or a factor. A two-valued outcome gets risk ratios.
        data: A long panel. A row holds covariates, then the treatment that follows them, then the
            outcome that follows it. Missing rows and values are weighted for as drop-out.
        id: The column that names the unit.
        time: The column that names the wave.
        control: The arm that the others are compared with.
        group: A column of schools, sites or other groups whose units may be dependent, or a list
            of such columns, nested or crossed. Intervals, resamples and folds then go by group.
        outcome: "repeated" uses every wave's outcome, "final" only the last. By default it is final
            if the outcome is constant within units or present at one wave only.
        pooled: Share one effect between all lags (or waves, for a final outcome).
        max_lag: Follow a repeated outcome for this many waves after the treatment's own.
        history: How many earlier waves of treatment, outcome and covariates are adjusted for.
        wave_effects: Give each wave its own intercept in every model.
        propensity: The known mean of the treatment: a column name, an array or one number.
        propensity_terms: The whole right-hand side of the treatment model, in place of the default.
        censored: A column that is 1 where a unit is lost after that row's treatment.
        censoring_terms: The whole right-hand side of the drop-out models, in place of the default.
        nuisance: The treatment, drop-out and outcome models. "flexible" adds the squares, bends,
            steps and products that the data call for; "linear" (or "glm") has none, as in R;
            "bart" cross-fits BART.
        bootstrap: How many times to resample units for intervals; with 0 they are analytic.
        seed: Fixes the resamples and BART.
        n_jobs: Processes for the bootstrap, as in joblib. The result does not depend on it.
        progress: Show a bar during a long bootstrap; by default, in a terminal only.
    """
    grid.check_choice("outcome", outcome, None, "repeated", "final")
    grid.check_choice("nuisance", nuisance, *report.NUISANCES)
    grid.check_choice("pooled", pooled, False, True)
    whole_number("history", history, 0)
    whole_number("max_lag", max_lag or 0, 0)
    whole_number("bootstrap", bootstrap, 0)
    own: dict[str, Any] = {"control": control, "group": group}
    survival = False if max_lag == 0 else None
    panel = grid.read(formula, data, id, time, censored, binary=False, survival=survival, **own)
    _check_follow_up(panel)
    final = panel.final if outcome is None else outcome == "final"
    if panel.final and not final:
        raise ValueError(
            f"outcome='repeated', but each unit has one value of {panel.recipe.outcome.name!r}."
        )
    if final and max_lag is not None:
        raise ValueError("max_lag is for repeated outcomes, and this fit has a final one.")
    if outcome == "final":
        panel.check_last_outcome()
    given: dict[str, Any] = {
        "propensity": propensity,
        "propensity_terms": propensity_terms,
        "censoring_terms": censoring_terms,
    }
    shape: dict[str, Any] = {"pooled": pooled, "max_lag": max_lag, "wave_effects": wave_effects}
    models = report.describe_models(nuisance, history, wave_effects, **given)

    def analyse(arrays: grid.PanelArrays, replicates: int = 0) -> report.Analysis[GEstimate]:
        x = default_models.adjusters(arrays, history)
        problem = default_models.assemble(arrays, x, final=final, **shape, **given)
        if nuisance == "flexible":
            problem = flexible.learn_nuisances(problem, arrays.groups)
        elif nuisance == "bart":
            problem = trees.learn_nuisances(problem, arrays.groups, seed)
        solution = inference.solve(problem, arrays.treatment_name, arrays.groups)
        resampled = inference.replicate(solution, replicates, seed, n_jobs, progress)
        return report.g_estimate(arrays, solution, resampled, final=final, models=models)

    own |= given | shape | {"outcome": outcome, "history": history, "censored": censored}
    own |= {"nuisance": nuisance, "bootstrap": bootstrap, "seed": seed}
    return report.finish(analyse(panel, bootstrap), analyse, panel, "gest", own)


def _check_follow_up(panel: grid.PanelArrays) -> None:
    """Refuse rows that end at an event: no weight can stand in for those who had it."""
    if panel.event is None:
        return
    after = np.logical_or.accumulate(panel.y == panel.event)[:-1]
    if not np.isfinite(panel.y[1:][after]).any():
        outcome = panel.recipe.outcome
        raise DataError(
            f"Units' rows end once {outcome.name} = {(outcome.levels or ())[int(panel.event)]}, "
            "and gest would take that event for drop-out. Use ltmle for its risk by the last wave, "
            "or max_lag=0 for a treatment's effect on its own wave's hazard."
        )
