"""What a family must say, and an outcome on the sampler's scale."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np
from numpy.typing import NDArray

from pybartcausal.design import DataError, Table
from pybartcausal.families.noise_prior import NoisePrior
from pybartcausal.predictors.surface import Addend, LinkName, Surface
from pybartcausal.sampling.model import Model, Term
from pybartcausal.sampling.run.chain import Draws

Parameters = Mapping[str, NDArray]
"""Draws × rows of the `"mean"`, and of whatever else describes the rows' distributions."""


@dataclass(frozen=True)
class Outcome:
    """An outcome, whose linear predictor is `offset` + `centre` + `spread` · the sampler's sum.

    `y` has a value per row or, for a panel, is waves × units with gaps.
    """

    y: NDArray
    family: "Family"
    offset: NDArray | float = 0.0
    weights: NDArray | None = None
    centre: float = 0.0
    spread: float = 1.0
    doubtful: NDArray | None = None
    """Which values may be wild, if any."""

    def take(self, rows: NDArray) -> "Outcome":
        """The outcome of some rows of a cross-section."""
        offset = self.offset[rows] if isinstance(self.offset, np.ndarray) else self.offset
        weights = None if self.weights is None else self.weights[rows]
        doubtful = (
            None if self.doubtful is None or not self.doubtful[rows].any() else self.doubtful[rows]
        )
        return replace(self, y=self.y[rows], offset=offset, weights=weights, doubtful=doubtful)

    def tamed(self, values: NDArray) -> NDArray:
        """A value per row, with those in doubt moved to the furthest that is not."""
        if self.doubtful is None or not np.isfinite(sound := values[~self.doubtful]).any():
            return values
        return values.clip(np.nanmin(sound), np.nanmax(sound))

    @property
    def shift(self) -> NDArray:
        """Waves × units: the known part of the linear predictor."""
        return np.atleast_2d(np.full(self.y.shape, self.centre) + self.offset)

    def scaled(self, by_range: bool = False, centred: bool = True) -> "Outcome":
        """Set the scale. An outcome that does not vary keeps the spread that it has."""
        centre, spread = self.family.scale(self, by_range, centred)
        return replace(self, centre=float(centre), spread=float(spread) or self.spread)

    def latent(self, terms: Surface, offset: str | None = None) -> Surface:
        """The linear predictor, from the sum of the sampler's terms."""
        fixed = [Addend(None, self.centre), *([Addend(None, times=(offset,))] if offset else [])]
        return terms.scaled(self.spread) + Surface(tuple(fixed))

    def mean(self, latent: Surface) -> Surface:
        return replace(latent, link=self.family.link)


class Family(ABC):
    """A distribution of the outcome given its linear predictor. It holds no data."""

    name: ClassVar[str]
    adjective: ClassVar[str]
    link: ClassVar[LinkName] = "identity"
    range_link: ClassVar[LinkName] = "identity"
    """What holds any sum within the values that a mean can take."""
    half_range: ClassVar[float] = 0.5
    """How far from its centre the sampler's sum may plausibly go, if scaled `by_range`."""
    noise: ClassVar[str | None] = None
    """The parameter that says how far outcomes stray from their mean, if there is one."""
    parameters: ClassVar[tuple[str, ...]] = ()
    """The scalars and quantities that, beside the mean, describe a row's distribution."""
    has_variance: ClassVar[bool] = False
    """Whether its noise is normal on the sampler's scale, so that a variance forest applies."""
    losses: ClassVar[tuple[str, ...]] = ("rmse", "mae")
    """Those of `scores` that tuning can minimise, the default first."""
    model_title: ClassVar[str] = "BART"
    effect_title: ClassVar[str] = "Effect"
    description: ClassVar[str]

    def refusal(self, outcome: Outcome) -> str | None:
        """Why the family cannot describe these values, if it cannot."""
        return None

    def check_weights(self, weights: NDArray, name: str) -> None:
        """Refuse precision weights that mean nothing for the outcome `name`."""
        if (weights != 1).any():
            raise DataError(
                f"precision_weights divide a noise variance, and the {self.adjective} outcome "
                f"{name!r} has none, so they can only be 0 or 1. To weight the average effects, "
                "use survey_weights."
            )

    @abstractmethod
    def scale(self, outcome: Outcome, by_range: bool, centred: bool) -> tuple[float, float]:
        """The centre and spread of the linear predictor."""

    def learns_variance(self, outcome: Outcome) -> bool:
        """Whether a variance for each row would help."""
        return self.has_variance

    def typical_sd(self, outcome: Outcome) -> float:
        """The size of the outcome's variation on the sampler's scale."""
        return 1.0

    @abstractmethod
    def model(
        self,
        outcome: Outcome,
        terms: tuple[Term, ...],
        prior: NoisePrior,
        regressors: Table,
        by_arm: bool = False,
    ) -> Model:
        """The sampler's model. A regression on `regressors` calibrates the noise prior."""

    def scalars(self, outcome: Outcome, model: Model, draws: Draws) -> dict[str, NDArray]:
        """Draws of the family's own parameters, in the outcome's units."""
        return {}

    def parts(self, outcome: Outcome) -> dict[str, Outcome]:
        """The outcomes that each get a model, missing in the rows that they leave out."""
        return {"": outcome}

    def surfaces(
        self, outcome: Outcome, latent: Surface, log_variance: Surface | None, draws: Draws
    ) -> dict[str, Surface]:
        """The mean `"outcome"` of one part, and its other quantities."""
        return {"outcome": outcome.mean(latent), "latent": latent}

    def join(self, outcome: Outcome, parts: dict[str, dict[str, Surface]]) -> dict[str, Surface]:
        """The quantities of the whole outcome, from those of its `parts`."""
        return parts[""]

    @abstractmethod
    def variance(self, parameters: Parameters) -> NDArray: ...

    @abstractmethod
    def log_density(self, y: NDArray, parameters: Parameters) -> NDArray: ...

    @abstractmethod
    def simulate(self, parameters: Parameters, rng: np.random.Generator) -> NDArray:
        """A new outcome for each draw and row."""

    def counterfactual(
        self, y: NDArray, mean: NDArray, other: NDArray, rng: np.random.Generator
    ) -> NDArray:
        """Outcomes `y` about a `mean`, as the same luck would have made them about an `other`."""
        return y + other - mean if self.link == "identity" else y * other / mean.clip(1e-300)

    def standardised(self, y: NDArray, parameters: Parameters, rng: np.random.Generator) -> NDArray:
        """Residuals that are standard normal if the model is right, if it has `noise`."""
        raise NotImplementedError

    def check_noise(self, problem: str) -> None:
        """Refuse what needs noise about the mean, if there is none. `problem` ends the message."""
        if self.noise is None:
            raise TypeError(f"A {self.adjective} outcome has no {problem}.")

    def strata(self, y: NDArray) -> NDArray:
        """Which rows are of a kind that every fold must have its share of."""
        return np.zeros(len(y), bool)

    def scores(self, y: NDArray, predicted: NDArray) -> dict[str, float]:
        """Measures of how well `predicted` means fit. R² is against the rows' own mean."""
        squares = np.mean((y - predicted) ** 2)
        return {
            "rmse": np.sqrt(squares),
            "mae": np.mean(np.abs(y - predicted)),
            "r2": 1 - squares / (y.var() or np.nan),
        }

    def confusion(self, y: NDArray, predicted: NDArray) -> NDArray | None:
        """Counts of observed × predicted classes, if the outcome has classes."""
        return None

    def quality(self, y: NDArray, predicted: NDArray) -> str:
        """The chief `scores`, for a summary."""
        return "RMSE {rmse:.4g}, R² {r2:.3f}".format(**self.scores(y, predicted))

    def __reduce__(self) -> str:
        """A family is its module's one instance, in every process."""
        return self.name.upper()

    def __repr__(self) -> str:
        return f"<{self.name} family>"


def normal_scores(below: NDArray, at: NDArray, rng: np.random.Generator) -> NDArray:
    """Dunn and Smyth's residuals, from the chance of a lower outcome and of this very one."""
    from scipy.special import ndtri

    return ndtri((below + rng.random(len(below)) * at).clip(1e-15, 1 - 1e-15))
