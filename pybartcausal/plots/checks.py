"""Pictures for checking a fit: chains, overlap, predictions and the inputs it uses."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from pybartcausal.design.errors import suggestion
from pybartcausal.fits.base import Fit
from pybartcausal.fits.estimands import Estimands
from pybartcausal.plots import canvas, charts
from pybartcausal.plots.labels import causal, quantity, tree_fit
from pybartcausal.posterior.averages import ratio, weighted_sums
from pybartcausal.posterior.draws import Posterior


def monitored(fit: Fit) -> Posterior:
    """The average effect (for `bart`, the mean prediction), then the model's single numbers."""
    fit = tree_fit(fit)
    if isinstance(fit, Estimands):
        name, values = fit._main_estimand.upper(), fit.effects()
        weights = fit.estimable * fit._survey_weights(fit.effect_rows)
    else:
        name, values, weights = "mean", fit.predict(), 1.0 * fit.used
    mean = ratio(*weighted_sums(values, np.zeros(len(values), int), 1, weights))
    draws = np.column_stack([mean, *fit.scalars.values()])
    return Posterior.of(draws, [name, *fit.scalars], fit.chains, "monitored quantities")


def trace(fit: Fit, of: str | None = None, *, ax: Axes | None = None) -> Axes:
    """Each chain's draws of the ATE (for `bart`, the mean prediction), or of a named parameter."""
    posterior = monitored(fit)
    names = posterior.index.tolist()
    if of is not None and of not in names:
        raise ValueError(f"of must be one of {names}, not {of!r}.{suggestion(of, names)}")
    position, ax = names.index(of) if of else 0, canvas.axes(ax)
    lines = [
        ax.plot(np.arange(1, len(draws) + 1), draws, linewidth=0.8, **canvas.series_style(chain))[0]
        for chain, draws in enumerate(posterior.draws[:, :, position])
    ]
    if 1 < len(lines) <= 6:
        canvas.legend(ax, lines, [f"Chain {chain + 1}" for chain in range(len(lines))])
    ax.locator_params("x", integer=True)
    r_hat, ess = posterior.diagnostics().to_numpy()[position]
    name = names[position]
    if position == 0:
        name = f"{quantity(fit, fit._main_quantity)} ({name})"
    title = f"R-hat {r_hat:.2f}, effective size {ess:,.0f}" if np.isfinite(ess) else ""
    return canvas.label(ax, "Draw", name, title)


def overlap(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The propensity in each arm: the treated above the line, the controls below."""
    from matplotlib.ticker import FuncFormatter

    table = causal(fit).overlap()[causal(fit).estimable]
    ax, edges, bars = canvas.axes(ax), np.linspace(0, 1, 41), []
    for arm, sign, colour in ((1, 1, canvas.ORANGE), (0, -1, canvas.BLUE)):
        counts = np.histogram(table["propensity"][table["treatment"] == arm], edges)[0]
        bars.append(ax.stairs(sign * counts, edges, fill=True, color=colour))
    ax.axhline(0, color="black", linewidth=0.8)
    ax.yaxis.set_major_formatter(FuncFormatter(lambda count, _: f"{abs(count):,g}"))
    names = causal(fit).treatment.labels
    canvas.legend(ax, bars, [f"{names[1]} (above)", f"{names[0]} (below)"])
    title = f"Poor overlap in {table['poor'].sum():,} of {len(table):,} rows"
    return canvas.label(ax, f"Propensity: chance of {names[1]}", "Rows", title)


def importance(fit: Fit, *, top: int | None = 20, ax: Axes | None = None) -> Axes:
    """The share of each forest's splits that are on each of the `top` most used inputs."""
    shares = tree_fit(fit).importance()
    if shares.empty:
        raise TypeError("This fit has no trees, and so no splits to count.")
    return charts.dots(shares, "Share of the forest's splits", "Input", top=top, ax=ax)


def ranked(fit: Fit, of: str | None = None, *, level: float = 0.95, ax: Axes | None = None) -> Axes:
    """The rows' effects (for `bart`, predictions), smallest first, each with its interval.

    Of more than 500 rows, 500 evenly spaced ranks are drawn.
    """
    fit = tree_fit(fit)
    of = of or fit._main_quantity
    return charts.ranked(fit.posterior(of).to_frame(level), quantity(fit, of), level, ax)


def fitted(fit: Fit, *, ax: Axes | None = None) -> Axes:
    """The outcome against its in-sample prediction."""
    predicted = pd.Series(tree_fit(fit).predict().mean(), name=quantity(fit, "outcome"))
    return charts.scatter(predicted, fit.y, f"Observed {fit.recipe.outcome.name}", True, ax=ax)
