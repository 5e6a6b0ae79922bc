"""G-estimation of structural nested mean models, as in R's gesttools."""

from typing import Any, Literal

from pybartcausal.arguments import whole_number
from pybartcausal.gmethods import default_models, grid, inference, report, trees
from pybartcausal.gmethods.results import GEstimate


def gest(
    formula: str,
    data: Any,
    *,
    id: str,
    time: str,
    outcome: Literal["repeated", "final"] | None = None,
    pooled: bool = False,
    max_lag: int | None = None,
    history: int = 1,
    wave_effects: bool = True,
    propensity: Any = None,
    propensity_terms: str | None = None,
    censored: str | None = None,
    censoring_terms: str | None = None,
    nuisance: Literal["glm", "bart"] = "glm",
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
        nuisance: "bart" cross-fits BART for the treatment, drop-out and outcome models.
        bootstrap: How many times to resample units for intervals; with 0 they are analytic.
        seed: Fixes the resamples and BART.
        n_jobs: Processes for the bootstrap, as in joblib. The result does not depend on it.
        progress: Show a bar during a long bootstrap; by default, in a terminal only.
    """
    grid.check_choice("outcome", outcome, None, "repeated", "final")
    grid.check_choice("nuisance", nuisance, "glm", "bart")
    grid.check_choice("pooled", pooled, False, True)
    whole_number("history", history, 0)
    whole_number("max_lag", max_lag or 0, 0)
    whole_number("bootstrap", bootstrap, 0)
    panel = grid.read(formula, data, id, time, censored, binary=False)
    final = panel.final if outcome is None else outcome == "final"
    if panel.final and not final:
        raise ValueError(
            f"outcome='repeated', but each unit has one value of {panel.recipe.outcome.name!r}."
        )
    if final and max_lag is not None:
        raise ValueError("max_lag is for repeated outcomes, and this fit has a final one.")
    own: dict[str, Any] = {
        "propensity": propensity,
        "propensity_terms": propensity_terms,
        "censoring_terms": censoring_terms,
    }
    problem = default_models.assemble(
        panel,
        default_models.adjusters(panel, history),
        final=final,
        pooled=pooled,
        max_lag=max_lag,
        wave_effects=wave_effects,
        **own,
    )
    if nuisance == "bart":
        problem = trees.learn_nuisances(problem, seed)
    solution = inference.solve(problem, panel.treatment_name)
    resampled = inference.replicate(solution, bootstrap, seed, n_jobs, progress)
    models = report.describe_models(nuisance, history, wave_effects, **own)
    fit = report.g_estimate(panel, solution, resampled, final=final, pooled=pooled, models=models)
    own |= {"outcome": outcome, "pooled": pooled, "max_lag": max_lag, "history": history}
    own |= {"wave_effects": wave_effects, "censored": censored, "nuisance": nuisance}
    return report.with_call(fit, panel, "gest", bootstrap=bootstrap, seed=seed, **own)
