"""What the HTML report says about each kind of fit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from pybartcausal import analysis, plots
from pybartcausal.cli.output import some_of
from pybartcausal.cli.page import Section, bullets, document, figure, figures, paragraph, table
from pybartcausal.cli.subgroups import effect_by, most_telling
from pybartcausal.design import DataError
from pybartcausal.explain.shapley import MixedScales
from pybartcausal.fits.base import Fit
from pybartcausal.fits.did import DidFit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.plots import charts
from pybartcausal.plots.checks import monitored
from pybartcausal.plots.labels import quantity
from pybartcausal.posterior.convergence import R_HAT_LIMIT
from pybartcausal.posterior.markup import without_midnight
from pybartcausal.posterior.summary import Summary

_EXPLAINED_UNITS = 200
_NAMED_COVARIATES = 60


def page(fit: Any, by: Sequence[str] = (), level: float = 0.95) -> str:
    """The report on a fit. It shows averages and pictures, and no row's values as text."""
    if by and not isinstance(fit, Estimands):
        raise DataError("--by needs an effect for each row, which this model does not have.")
    summary = fit.summary(level)
    if isinstance(fit, DidFit):
        sections = list(_did(fit, summary, by, level))
    elif isinstance(fit, Estimands):
        sections = list(_causal(fit, summary, by, level))
    elif isinstance(fit, Fit):
        sections = list(_regression(fit, level))
    else:
        sections = [_estimates(fit, summary, level)]
    sections[0].parts.insert(1, bullets([*summary.lines, *_covariates(fit)]))
    title = fit.title if isinstance(fit, Fit) else summary.title
    formula = fit.call.formula if isinstance(fit, Fit) else fit.formula
    return document(title, formula, summary.notes, sections)


def _covariates(fit: Any) -> Iterator[str]:
    """What `.` stood for, which a reader without the data cannot know."""
    if isinstance(fit, Fit) and (names := [column.name for column in fit.recipe.columns]):
        yield f"Covariates: {some_of(names, _NAMED_COVARIATES)}"


def _beside(caption: str, frame: pd.DataFrame, xlabel: str) -> str:
    """A table of estimates, and a plot of their intervals."""
    ylabel = str(frame.index.name or "")
    frame = frame.set_axis(without_midnight(frame.index.to_series()))
    picture = figure("", charts.intervals, frame, xlabel, ylabel, rows=len(frame))
    return figures(table(caption, frame), picture)


def _tables(summary: Summary, *names: str) -> list[str]:
    return [table(summary.caption(name), summary[name]) for name in names if name in summary.tables]


def _causal(fit: Any, summary: Summary, by: Sequence[str], level: float) -> Iterator[Section]:
    yield Section(
        "Effect",
        [
            *_tables(summary, "sustained", "sustained_waves", "effects"),
            paragraph(
                "The ATE averages over all rows, the ATT over the treated and the ATC over the "
                "controls. They are causal only if the covariates hold every common cause of "
                "treatment and outcome, which the data cannot show."
            ),
            figures(
                figure("Posterior of the average effect", plots.effect_posterior, fit, level=level),
                figure("Each row's effect, with its interval", plots.ranked, fit, level=level),
            ),
            *_tables(summary, "doubly_robust"),
        ],
    )
    if "waves" in summary.tables:
        yield Section("Waves", [_beside(summary.caption("waves"), summary["waves"], quantity(fit))])
        pictures = figures(
            figure("Each step, with and without treatment", plots.trajectories, fit, level=level),
            figure("Each row's growth without treatment", plots.growth_histogram, fit),
        )
        yield Section("Growth", [*_tables(summary, "growth"), pictures, *_tables(summary, "noise")])
    yield from _groups(fit, level)
    yield from _subgroups(fit, by, level)
    advice = (
        "Effects rest on comparing treated and control rows that are alike. Where one arm has "
        "almost no rows, they are extrapolated."
    )
    charted = [figure("The chance of treatment in each arm", plots.overlap, fit)]
    if not (balance := analysis.balance(fit)).to_frame().empty:
        charted.append(figure("The covariates that differ most between arms", balance.plot, top=15))
    yield Section("Overlap", [paragraph(advice), figures(*charted)])
    yield from _checks(fit, level)


def _did(fit: DidFit, summary: Summary, by: Sequence[str], level: float) -> Iterator[Section]:
    advice = (
        "The ATT averages over the treated rows. It is causal only if, without treatment, units "
        "with the same covariates would have had parallel trends. Placebos away from zero say that "
        "they did not before adoption; nothing can show that they would have after it."
    )
    pictures = figures(
        figure("The event study", plots.event_study, fit, level=level),
        figure("Each row's effect, with its interval", plots.ranked, fit, level=level),
    )
    parts = [paragraph(advice), pictures, *_tables(summary, "event_study")]
    yield Section("Effect", [*_tables(summary, "effects"), *parts])
    cohorts = _beside(summary.caption("cohorts"), summary["cohorts"], quantity(fit))
    yield Section("Cohorts", [cohorts])
    yield from _subgroups(fit, by, level)
    yield from _checks(fit, level)


def _regression(fit: Fit, level: float) -> Iterator[Section]:
    pictures = figures(
        figure("The outcome against its prediction, in sample", plots.fitted, fit),
        figure("Each row's prediction, with its interval", plots.ranked, fit, level=level),
    )
    yield Section("Fit", [pictures])
    yield from _groups(fit, level)
    yield from _checks(fit, level)


def _groups(fit: Any, level: float) -> Iterator[Section]:
    pictures = [
        figure(f"Each {of}'s {what}, in order", plots.groups, fit, of, what, level=level)
        for of in fit._modelled_levels
        for what in ("effect", "intercept")
        if what == "intercept" or (fit._pools_effects and of not in fit.grouping.whole)
    ]
    if pictures:
        sds = fit.parameters().table(level).filter(like="group ", axis=0)
        yield Section("Groups", [table("How far the groups differ", sds), figures(*pictures)])


def _estimates(fit: Any, summary: Summary, level: float) -> Section:
    lead, *others = summary.tables
    caption = f"The causal parameters, with {100 * level:g}% intervals"
    frame = fit.confint(level)
    picture = figure(caption, charts.intervals, frame, "Estimate", "", rows=len(frame))
    return Section(
        "Effect", [*_tables(summary, lead), figures(picture), *_tables(summary, *others)]
    )


def _checks(fit: Fit, level: float) -> Iterator[Section]:
    watched = monitored(fit)
    advice = (
        f"Chains that agree have an R-hat near 1; over {R_HAT_LIMIT}, run them longer. ESS is the "
        "number of independent draws that they are worth."
    )
    frame = watched.table(level)
    shown = [frame.index[0], *frame["r_hat"].iloc[1:].nlargest(1).index]
    traces = (figure(f"Draws of {name}", plots.trace, fit, name) for name in shown)
    diagnostics = table("Monitored quantities", frame)
    yield Section("Convergence", [paragraph(advice), diagnostics, figures(*traces)])
    yield _importance(fit, level)


def _importance(fit: Fit, level: float) -> Section:
    unit = fit._individuals.of_row
    chosen = np.random.default_rng(0).permutation(unit.max() + 1)[:_EXPLAINED_UNITS]
    what, pictures = "effect" if isinstance(fit, Estimands) else "prediction", []
    with suppress(MixedScales):
        shap = fit.shap(fit.data[np.isin(unit, chosen)])
        caption = f"How far each input moves the {what}, averaged over {len(chosen):,} units"
        pictures.append(figure(caption, plots.shap_importance, shap, top=15, level=level))
    if not fit.importance().empty:
        pictures.append(figure("How often it is split on", plots.importance, fit, top=15))
    advice = "These describe the model. They do not say that changing an input would matter."
    return Section("Importance", [paragraph(advice), figures(*pictures)])


def _subgroups(fit: Estimands, by: Sequence[str], level: float) -> Iterator[Section]:
    parts = []
    if not by:
        by = most_telling(fit)
        parts.append(
            paragraph(
                "The covariates along which the estimated effects differ most. They were picked "
                "after seeing the results, so treat differences as leads, not findings."
            )
        )
    for name in by:
        caption = f"{fit._main_estimand.upper()} by {name}, with {100 * level:g}% intervals"
        parts.append(_beside(caption, effect_by(fit, name, level), quantity(fit)))
    if by:
        yield Section("Subgroups", parts)
