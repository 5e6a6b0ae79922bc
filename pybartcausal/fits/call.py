"""The call that made a fit."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Call:
    """How to fit the same model again: `estimator(formula, data, **options)`.

    An option that was given as an array is here the name of a column added to the fit's `data`.
    """

    estimator: str
    formula: str
    options: dict[str, Any]
    """With the priors that were used, so that the model stays the same if defaults change."""
    from_preset: tuple[str, ...] = ()
    """The options that the user left out, and whose values the preset supplied."""

    @classmethod
    def of(
        cls, estimator: str, formula: str, options: dict[str, Any], defaults: dict[str, Any]
    ) -> "Call":
        """The call with the preset's `defaults` in place of options that are None."""
        filled = {name: value for name, value in defaults.items() if options.get(name) is None}
        return cls(estimator, formula, options | filled, tuple(filled))

    @property
    def given(self) -> dict[str, Any]:
        """The options as the user gave them, with the default for what the preset supplied."""
        return self.options | {
            name: "auto" if name == "family" else None for name in self.from_preset
        }

    def changed(self, changes: dict[str, Any]) -> dict[str, Any]:
        """The options with `changes`. Naming a preset replaces what the earlier one supplied."""
        return (self.given if "preset" in changes else self.options) | changes
