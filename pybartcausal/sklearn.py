"""BART as scikit-learn estimators, for pipelines, searches and other libraries' learners."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.design import as_frame
from pybartcausal.design.formula.syntax import quote
from pybartcausal.models.bart import bart
from pybartcausal.models.priors import BartPrior
from pybartcausal.models.reading import unused_name
from pybartcausal.optional import require

require("sklearn", "sklearn", "pybartcausal.sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin  # noqa: E402
from sklearn.utils import check_random_state, multiclass, validation  # noqa: E402

__all__ = ["BartClassifier", "BartRegressor"]


class _Bart(BaseEstimator):
    def __init__(
        self,
        trees: int = 200,
        *,
        family: str = "auto",
        prior: BartPrior | None = None,
        preset: str = "default",
        chains: int | None = None,
        burn: int | None = None,
        draws: int | None = None,
        thin: int | None = None,
        random_state: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.trees = trees
        self.family = family
        self.prior = prior
        self.preset = preset
        self.chains = chains
        self.burn = burn
        self.draws = draws
        self.thin = thin
        self.random_state = random_state
        self.n_jobs = n_jobs

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _frame(self, X: Any, reset: bool) -> pd.DataFrame:
        """A data frame keeps its text and categorical columns; anything else must be numbers."""
        if hasattr(X, "columns"):
            frame = as_frame(X)
            validation.validate_data(self, frame, reset=reset, skip_check_array=True)
        else:
            frame = pd.DataFrame(
                validation.validate_data(self, X, reset=reset, ensure_all_finite="allow-nan")
            )
        unnamed = [f"x{number}" for number in range(frame.shape[1])]
        return frame.set_axis(list(getattr(self, "feature_names_in_", unnamed)), axis=1)

    def _target(self, X: Any, y: Any, dtype: str | None) -> NDArray:
        if y is None:
            raise ValueError("BART requires y to be passed, but the target y is None.")
        y = validation.check_array(
            y, dtype=dtype, ensure_2d=False, ensure_min_samples=2, input_name="y"
        )
        validation.check_consistent_length(X, y)
        return validation.column_or_1d(y, warn=True)

    def _fit(self, frame: pd.DataFrame, y: NDArray) -> Self:
        options = self.get_params()
        seed = options.pop("random_state")
        if not isinstance(seed, int | np.integer):
            seed = check_random_state(seed).randint(2**31 - 1)
        options |= {"seed": seed, "n_jobs": self.n_jobs or 1, "progress": False}
        # A fold may leave a column wholly missing, which is no fault in the data.
        known = frame.columns[frame.notna().any()]
        outcome = unused_name("y", frame.columns)
        formula = f"{outcome} ~ {' + '.join(map(quote, known))}"
        self.fit_ = bart(formula, frame.assign(**{outcome: y}), **options)
        return self

    def _mean(self, X: Any) -> NDArray:
        validation.check_is_fitted(self)
        return self.fit_.predict(self._frame(X, reset=False)).mean().to_numpy(copy=True)

    @property
    def feature_importances_(self) -> NDArray:
        """The share of the trees' splits that are on each feature."""
        validation.check_is_fitted(self)
        shares = self.fit_.importance().iloc[:, 0]
        return shares.reindex(self.fit_.data.columns[:-1], fill_value=0.0).to_numpy()


class BartRegressor(RegressorMixin, _Bart):
    """`pybartcausal.bart` as a regressor. It takes missing values, and text in data frames.

    The parameters are those of `bart`, with `random_state` for `seed`; None leaves its default,
    except that `n_jobs=None` is one core. After `fit`, `fit_` is the whole Bayesian fit.
    """

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        frame = self._frame(X, reset=True)
        y = self._target(frame, y, "float64")
        self._range = y.min(), y.max()
        return self._fit(frame, y)

    def predict(self, X: Any) -> NDArray:
        """The posterior mean of each row's expected outcome."""
        mean = self._mean(X)
        low, high = self._range
        # `bart` models a two-valued outcome by the chance of the higher value.
        return low + (high - low) * mean if self.fit_.binary else mean


class BartClassifier(ClassifierMixin, _Bart):
    """Probit `pybartcausal.bart` as a classifier of two classes; see `BartRegressor`.

    For more classes, wrap it in `sklearn.multiclass.OneVsRestClassifier`.
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any) -> Self:
        """Sample the posterior."""
        frame = self._frame(X, reset=True)
        y = self._target(frame, y, None)
        multiclass.check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported, but y has {len(self.classes_)} "
                "class(es). For more than two, use OneVsRestClassifier(BartClassifier())."
            )
        return self._fit(frame, codes)

    def predict_proba(self, X: Any) -> NDArray:
        """The posterior mean chance of each of `classes_` (rows × 2)."""
        chance = self._mean(X)
        return np.column_stack([1 - chance, chance])

    def predict(self, X: Any) -> NDArray:
        """The likelier class of each row."""
        likelier = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likelier]
