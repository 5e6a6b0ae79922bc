"""A treatment that a row gets (z = 1) or does not (z = 0)."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from pybartcausal.arguments import check_choice
from pybartcausal.families import BINARY, Family
from pybartcausal.predictors.surface import Surface

CONTROL, TREATED, UNKNOWN = range(3)
PROPENSITY_BOUND = 0.01
"""Inverse weights hold propensities this far from 0 and 1."""
OVERLAP_ODDS = 20.0
"""A row lacks overlap if its odds of treatment are this many times the overall odds, or less."""


@dataclass(frozen=True)
class TwoArms:
    name: str
    control: str
    treated: str

    arms: ClassVar[tuple[str, ...]] = ("control", "treated")
    estimands: ClassVar[dict[str, tuple[int, ...]]] = {
        "ate": (CONTROL, TREATED, UNKNOWN),
        "att": (TREATED,),
        "atc": (CONTROL,),
    }
    """The rows that each average is over, by their `codes`."""
    propensity_family: ClassVar[Family] = BINARY

    @property
    def labels(self) -> list[str]:
        """Such as `z = 0` and `z = 1`."""
        return [f"{self.name} = {level}" for level in (self.control, self.treated)]

    @property
    def contrast(self) -> str:
        return f"{self.name} = {self.treated} against {self.control}"

    def codes(self, z: NDArray) -> NDArray:
        return np.nan_to_num(z, nan=UNKNOWN).astype(np.intp)

    def tilt(self, estimand: str, codes: NDArray, propensity: NDArray) -> NDArray:
        """Each row's weight in an average. `"ato"` favours rows that might be in either arm."""
        check_choice("estimand", estimand, [*self.estimands, "ato"])
        if estimand == "ato":
            return propensity * (1 - propensity)
        return 1.0 * np.isin(codes, self.estimands[estimand])

    def loading(self, arm: int) -> NDArray:
        """The loading (arms × one wave) of a term that is that arm's alone."""
        return np.eye(len(self.arms))[arm, :, None]

    def centred_loading(self, z: NDArray) -> NDArray:
        """z less its mean, as a loading. A term that has it mixes well with a baseline."""
        return (self.loading(TREATED) - self.loading(CONTROL)) / 2 + (0.5 - z.mean())

    def as_received(self, control: Surface, treated: Surface) -> Surface:
        """A quantity in each row's own arm."""
        return control + (treated - control).times(self.name)

    def quantities(self, control: Surface, treated: Surface) -> dict[str, Surface]:
        """A causal fit's quantities, from the mean outcome in each arm."""
        means = {"control": control, "treated": treated}
        return {"effect": treated - control, "outcome": self.as_received(control, treated), **means}

    def all_quantities(self, arms: list[dict[str, Surface]]) -> dict[str, Surface]:
        """Those, and the family's other quantities in each row's own arm."""
        control, treated = arms
        one = Surface.of([None])  # the relative sd of an arm whose noise is even
        others = {
            name: self.as_received(control.get(name, one), treated.get(name, one))
            for name in control | treated
        }
        means = self.quantities(control["outcome"], treated["outcome"])
        return means | {name: own for name, own in others.items() if name not in means}

    def bounded(self, propensity: Any) -> Any:
        return np.clip(propensity, PROPENSITY_BOUND, 1 - PROPENSITY_BOUND)

    def inverse_weights(self, z: NDArray, propensity: NDArray) -> NDArray:
        """Arms × rows: one over a row's chance of its own arm, and zero in the other."""
        chance = self.bounded(propensity)
        return np.array([(z == CONTROL) / (1 - chance), (z == TREATED) / chance])

    def poor_overlap(self, propensity: Any, share: float) -> Any:
        """Which rows have almost no counterpart, if a `share` of all rows is treated."""
        treated, control = propensity * (1 - share), (1 - propensity) * share
        return (treated > OVERLAP_ODDS * control) | (control > OVERLAP_ODDS * treated)
