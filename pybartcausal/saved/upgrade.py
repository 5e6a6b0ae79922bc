"""From the records of format 1 to those of format 2, before any class is built.

The tables say what changed, under format 1's names. A value in them is what every format-1 file
meant, whatever today's default is. It may be a function of a record's fields, which then hold
other records as format 1 has them, such as `fit["recipe"].fields["outcome"].fields["levels"]`.
"""

from typing import Any

from pybartcausal.saved.format1_priors import PRIORS
from pybartcausal.storage.registry import Entry

Fields = dict[str, Any]


def _family(fit: Fields) -> str:
    return "normal" if fit["recipe"].fields["outcome"].fields["levels"] is None else "binary"


def _link(surface: Fields) -> str:
    return "probit" if surface["probit"] else "bounded" if surface["bounded"] else "identity"


NEW_FIELDS: dict[str, Fields] = {
    "LongitudinalFit": {"family": "normal"},
    "BcfPrior": {
        "two_propensity_slopes": False,
        "widen_without_overlap": False,
        "multilevel": False,
        "baseline_first": False,
    },
    "GroupPart": {"stream": 0},
    "PanelInputs": {"groups": ()},
    "LinearColumn": {"log_shift": None},
    "NoisePrior": {"trees": 0, "robust": False, "survey": False},
    "Surface": {"link": _link, "tangent": (0.0, 1.0)},
    "BartFit": {"row_options": lambda fit: fit["extras"], "family": _family},
    "CausalFit": {"row_options": lambda fit: fit["extras"], "family": _family},
    "GEstimate": {"effective": None},
    "Estimates": {"grouped": False, "contrast": ""},
    "Call": {"from_preset": lambda call: tuple(_presets_priors(call))},
}
"""By record, the fields that format 1 lacks. Those of a prior reach the presets' priors too."""

NEW_OPTIONS: dict[str, Fields] = {
    "gest": {"control": None, "group": None},
    "ltmle": {"control": None, "group": None, "survival": False, "variance": "ic"},
    **{name: {"family": _family} for name in ("bart", "bcf")},
    **{name: {"family": _family, "group": None} for name in ("bart_ite", "s_learner", "x_learner")},
    "linear_interaction": {"group": None},
    "lbcf": {"family": "normal", "group": None},
}
"""By estimator, the options that format 1 lacks, other than priors. A function gets the fit."""

OLD_FIELDS = {"BartFit": ("extras",), "CausalFit": ("extras",), "Surface": ("probit", "bounded")}
"""By record, the fields that format 2 lacks."""

NEW_NAMES = {"Estimated": "PropensityModel", "Extra": "RowOption", "StandIn": "Imputation"}


def from_format_1(entries: list[Entry]) -> None:
    """Change a file's records in place. Each comes after those that it holds."""
    for entry in reversed(entries):
        _upgrade(entry)


def _upgrade(entry: Entry) -> None:
    old = entry.fields
    entry.fields = {key: old[key] for key in old if key not in OLD_FIELDS.get(entry.name, ())}
    entry.fields |= _values(NEW_FIELDS.get(entry.name, {}), old)
    if call := old.get("call"):
        call.fields["options"] |= _values(NEW_OPTIONS.get(call.fields["estimator"], {}), old)
    if entry.name == "Call":
        priors = _presets_priors(old)
        entry.fields["options"] |= {name: _upgraded_copy(priors[name]) for name in priors}
    entry.name = NEW_NAMES.get(entry.name, entry.name)


def _values(added: Fields, old: Fields) -> Fields:
    return {name: value(old) if callable(value) else value for name, value in added.items()}


def _presets_priors(call: Fields) -> dict[str, Entry]:
    """The priors that a call left to its preset."""
    options = call["options"]
    priors = PRIORS.get((call["estimator"], options.get("preset")), {})
    return {name: prior for name, prior in priors.items() if options.get(name) is None}


def _upgraded_copy(prior: Entry) -> Entry:
    copies: list[Entry] = []

    def copy(entry: Entry) -> Entry:
        fields = {k: copy(v) if isinstance(v, Entry) else v for k, v in entry.fields.items()}
        copies.append(Entry(entry.name, fields))
        return copies[-1]

    whole = copy(prior)
    from_format_1(copies)
    return whole


UPGRADES = {1: from_format_1}
"""By format, the step to the next one."""
