"""Outcome families: how an outcome is spread about its mean. A file each."""

from pybartcausal.families.base import Family
from pybartcausal.families.binary import BINARY
from pybartcausal.families.count import COUNT
from pybartcausal.families.normal import NORMAL
from pybartcausal.families.positive import POSITIVE

FAMILIES = {family.name: family for family in (NORMAL, BINARY, COUNT, POSITIVE)}


def family_of(two_valued: bool) -> Family:
    return BINARY if two_valued else NORMAL
