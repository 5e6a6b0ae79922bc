"""The result of `bartMachine`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal import Posterior
from pybartcausal.fits.cross_section import BartFit
from r_compat.bartMachine.data import Data
from r_compat.spelling.matrices import linear_sd
from r_compat.spelling.results import RList, noise_stream

_IN_SAMPLE = {
    "y_hat_train": "y_hat",
    "p_hat_train": "p_hat",
    "residuals": "e",
    "L1_err_train": "L1_err",
    "L2_err_train": "L2_err",
    "rmse_train": "rmse",
    "PseudoRsq": "PseudoRsq",
    "confusion_matrix": "confusion_matrix",
    "misclassification_error": "misclassification_error",
}


@dataclass(frozen=True, eq=False, repr=False)
class BartMachine(RList):
    """R's fields: the `settings` by name, and the fit to the training rows when first read."""

    native: BartFit
    data: Data
    settings: dict[str, Any]

    def __getattr__(self, name: str) -> Any:
        if name in _IN_SAMPLE:
            return self._in_sample.get(_IN_SAMPLE[name])
        settings = vars(self).get("settings", {})
        return settings[name] if name in settings else super().__getattr__(name)

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.settings, *_IN_SAMPLE]

    @cached_property
    def _in_sample(self) -> dict[str, Any]:
        if not self.run_in_sample:
            return {}
        return self.errors(self.data.y, self.native.predict().mean().to_numpy(copy=True))

    @cached_property
    def sig_sq_est(self) -> float | None:
        """The guess at σ² that calibrates its prior."""
        data, given = self.data, self.settings["sig_sq_est"]
        if data.levels or given is not None:
            return None if data.levels else given
        if self.s_sq_y == "var":
            return float(data.y.var(ddof=1))
        return linear_sd(data.x, data.y) ** 2 * residual_share(data)

    @property
    def model_matrix_training_data(self) -> pd.DataFrame:
        """The matrix, with the response as its last column."""
        matrix = self.data.x.to_frame().set_axis(self.data.X.index)
        matrix.insert(self.p, "y_remaining", self.data.y, allow_duplicates=True)
        return matrix

    @cached_property
    def rng(self) -> np.random.Generator:
        return noise_stream(self.native.call.options["seed"])

    def posterior(self, new_data: Any) -> Posterior:
        """The mean, or the chance of `y_levels[0]`, at new rows."""
        return self.native.evaluate("outcome", *self.data.features.read(new_data))

    def classes(self, chance: NDArray, rule: float | None = None) -> pd.Categorical:
        first = chance > (self.prob_rule_class if rule is None else rule)
        return pd.Categorical.from_codes(1 - first, pd.Index(self.data.levels))

    def errors(self, y: NDArray, predicted: NDArray, rule: float | None = None) -> dict[str, Any]:
        """R's measures of fit. For classes, `y` is 1 at the first level."""
        if self.data.levels is None:
            e = y - predicted
            sums = {"L1_err": float(np.abs(e).sum()), "L2_err": float(e @ e)}
            fit = {
                "rmse": np.sqrt(e @ e / len(e)),
                "PseudoRsq": 1 - e @ e / len(e) / (y.var() or np.nan),
            }
            return {"y_hat": predicted, "e": e, **sums, **fit}
        classes = self.classes(predicted, rule)
        confusion = _confusion(1 - y.astype(int), classes.codes, self.data.levels)
        scores = {"confusion_matrix": confusion, "misclassification_error": confusion.iloc[2, 2]}
        return {"y_hat": classes, "p_hat": predicted, **scores}

    def __repr__(self) -> str:
        lines = [
            f"bartMachine for {self.pred_type}, on pybartcausal",
            f"training data size: n = {self.n:,} and p = {self.p:,}",
            f"built in {self.time_to_build:.2g} secs, {self.num_trees} trees, {self.num_burn_in} "
            f"burn-in and {self.num_iterations_after_burn_in} post. samples",
        ]
        if self.data.levels:
            lines.append(f"probabilities are those of {self.data.levels[0]}")
        else:
            lines.append(f"sigsq est for y beforehand: {self.sig_sq_est:.4g}")
            lines.append(
                f"avg sigsq after burn-in: {np.mean(self.native.scalars['sigma'] ** 2):.4g}"
            )
        return "\n".join(lines + (self._in_sample_lines() if self.run_in_sample else []))

    def _in_sample_lines(self) -> list[str]:
        if self.data.levels:
            return ["confusion matrix:", self.confusion_matrix.round(3).to_string()]
        from scipy.stats import shapiro, ttest_1samp

        own, e = self._in_sample, self.residuals
        lines = [f" {name} = {own[name]:.4g}" for name in ("L1_err", "L2_err", "rmse", "PseudoRsq")]
        if 3 <= len(e) <= 5000:  # the range in which the test's p-value holds
            lines.append(f"p-val for normality of residuals: {shapiro(e).pvalue:.4g}")
        zero = f"p-val for zero-mean noise: {ttest_1samp(e, 0).pvalue:.4g}"
        return ["in-sample statistics:", *lines, zero]


def summary(object: BartMachine, verbose: bool = True) -> BartMachine:
    """The fit itself, which prints as R's summary does."""
    return object


def residual_share(data: Data) -> float:
    """bartMachine divides the residual sum of squares by n − 1, not by its degrees of freedom."""
    values, rows = data.x.values, data.x.rows
    varying = np.count_nonzero(np.nanmax(values, axis=1) > np.nanmin(values, axis=1))
    return 1.0 if varying > rows - 2 else (rows - 1 - varying + data.factors) / (rows - 1)


def _confusion(actual: NDArray, predicted: NDArray, levels: tuple[Any, Any]) -> pd.DataFrame:
    counts = np.bincount(2 * actual + predicted, minlength=4).reshape(2, 2)
    table, right = np.empty((3, 3)), np.diag(counts)
    with np.errstate(invalid="ignore"):
        table[:2, 2], table[2, :2] = 1 - right / counts.sum(axis=1), 1 - right / counts.sum(axis=0)
    table[:2, :2], table[2, 2] = counts, 1 - right.sum() / counts.sum()
    rows = [*(f"actual {level}" for level in levels), "use errors"]
    return pd.DataFrame(table, rows, [*(f"predicted {level}" for level in levels), "model errors"])
