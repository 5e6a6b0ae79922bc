"""What the summary of a difference in differences says."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from pybartcausal.design.errors import listing
from pybartcausal.posterior.summary import Summary

_FEW_CLUSTERS = 10


def did_summary(fit: Any, level: float) -> Summary:
    panel, cohort, test = fit.layout, fit.adoption.cohort, fit.placebo_test()
    never, units = (cohort == len(fit.times)).sum(), fit.units
    lines = [
        f"Panel: {len(panel.units):,} units ({panel.id}), {len(fit.times)} waves "
        f"({panel.time}); {len(cohort) - never:,} treated, {never:,} never",
        panel.in_order(),
        f"{fit._rows_line()}; averaged over {fit.estimable.sum():,} treated rows",
        f"Intervals treat each {units.column} as independent ({units.count:,})",
        "No wave before adoption can serve as a placebo, so the trends are unchecked"
        if np.isnan(test)
        else f"Placebo leads, all together: p = {test:.3f}",
        fit._sampling_line(),
    ]
    return Summary(
        title=f"{fit.title}: {fit.call.formula}",
        lines=tuple(lines),
        tables={
            "effects": fit.ate().table(level),
            "event_study": fit.event_study().table(level),
            "cohorts": fit.ate(by=fit._timing["cohort"]).table(level),
        },
        notes=(*_notes(fit, test), *fit.notes),
        captions={
            "effects": fit._effect_caption(level),
            "event_study": "By waves since adoption; below 0, placebos against wave -1",
            "cohorts": "ATT by time of adoption",
        },
    )


def _notes(fit: Any, test: float) -> Iterable[str]:
    adoption, panel, outcomes = fit.adoption, fit.layout, fit._outcomes
    if test < 0.05:
        yield (
            "The trends were not parallel before adoption, or units anticipated it, so the "
            "effects are in doubt. Add the covariates that go with the trends."
        )
    always = adoption.treated.any(axis=0) & ~outcomes.known.any(axis=0)
    seen = ~np.isnan(outcomes.y)
    causes = {
        "with no outcome or no weight": ~seen & (panel.row_of >= 0),
        "with unknown treatment": seen & ~adoption.treated & ~adoption.untreated,
        f"of {always.sum():,} units with no untreated outcome": seen & adoption.treated & always,
        "with no untreated unit to compare": seen
        & adoption.treated
        & ~always
        & ~outcomes.estimable,
    }
    if left := [f"{rows.sum():,} {cause}" for cause, rows in causes.items() if rows.any()]:
        yield f"Rows left out: {'; '.join(left)}."
    if adoption.varying:
        yield f"Each unit's first value stands for {listing(adoption.varying)} at all waves."
    treated = len(np.unique(fit.units.of_row[fit.effect_rows[fit.estimable]]))
    if treated < _FEW_CLUSTERS:
        yield (
            f"Only {treated} of {fit.units.column} are treated, so the intervals assume that "
            "their errors are like those of the untreated."
        )
