"""What `compare` returns: it prints, holds its table as a frame, and plots."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.posterior.summary import Summary
from r_compat.comparison.verdicts import VERDICTS, worst

_FORMATS = {"gap": "{:.2g}", "MC error": "{:.2g}", "p": "{:.2g}", "verdict": "{}"}


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """One of our models beside R's, both run just now.

    Attributes:
        table: A line per quantity, with its `verdict`. Gaps are in posterior sds, or in
            standard errors.
        seconds: The time that each side took to fit, under `"ours"` and `"R"`.
        points: For each quantity that has many items, our values and R's.
        notes: What was changed to match R, and the known differences.
    """

    title: str
    table: pd.DataFrame
    seconds: dict[str, float]
    points: dict[str, tuple[NDArray, NDArray]]
    notes: tuple[str, ...]

    @property
    def verdict(self) -> str:
        """The worst of the lines' verdicts."""
        return worst(self.table["verdict"])

    def summary(self) -> Summary:
        """The table as text, the verdict, the run times and the notes."""
        text = pd.DataFrame(
            {
                name: column.map(_FORMATS.get(str(name), "{:#.4g}").format).where(
                    column.notna(), ""
                )
                for name, column in self.table.items()
            }
        )
        times = (f"{side} {took:.3g} s" for side, took in self.seconds.items() if np.isfinite(took))
        unit = "standard errors" if "p" not in self.table else "posterior sds"
        return Summary(
            title=self.title,
            tables={"comparison": text},
            captions={"comparison": "Side by side" + f", with gaps in {unit}" * ("gap" in text)},
            lines=(
                f"Verdict: {self.verdict} ({VERDICTS[self.verdict]})",
                f"Time to fit, on one thread: {', '.join(times)}",
            ),
            notes=self.notes,
        )

    def __repr__(self) -> str:
        return repr(self.summary())

    def plot(self) -> Any:
        """A matplotlib figure: our values against R's, and the gaps with their errors."""
        import matplotlib.pyplot as plt

        panels = len(self.points) + ("MC error" in self.table)
        columns = min(panels, 3)
        rows = -(-panels // columns)
        figure = plt.figure(figsize=(max(4 * columns, 6), 3.7 * rows), layout="constrained")
        axes = (figure.add_subplot(rows, columns, number + 1) for number in range(panels))
        for (name, (ours, theirs)), ax in zip(self.points.items(), axes, strict=False):
            ax.scatter(theirs, ours, s=10 if len(ours) > 50 else 30, alpha=0.6, linewidths=0)
            ax.axline((np.nanmean(theirs),) * 2, slope=1, color="0.4", linewidth=0.8)
            ax.set(title=name, xlabel="R", ylabel="pybartcausal")
        for ax in axes:
            self._plot_gaps(ax)
        figure.suptitle(f"{self.title.partition(':')[0]}: {self.verdict}", parse_math=False)
        return figure

    def _plot_gaps(self, ax: Any) -> None:
        labels = [", ".join(line) for line in self.table.index]
        colours = np.where(self.table["verdict"] == "differ", "C3", "C0")
        ax.barh(labels, self.table["MC error"], color="0.85", label="Monte Carlo error")
        ax.scatter(self.table["gap"], labels, c=colours, zorder=2, label="gap")
        ax.set(title="Gaps", xlabel="posterior sds")
        ax.invert_yaxis()
        ax.legend(loc="upper center", bbox_to_anchor=(0.4, -0.18), ncols=2, frameon=False)
