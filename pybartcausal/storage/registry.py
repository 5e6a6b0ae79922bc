"""Records: how instances of the listed classes, and of no others, stand in a file."""

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from numbers import Number
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from pybartcausal.storage.archive import NewerError


@dataclass(eq=False)
class Entry:
    """An instance as a file holds it: its record's name, and its fields under their names there."""

    name: str
    fields: dict[str, Any]


@dataclass(frozen=True)
class Record:
    """How a dataclass or named tuple is saved. Files know it by `name`, wherever it moves to."""

    name: str
    cls: Any
    fields: str
    """Separated by spaces: each an attribute's name, or `name_in_files=attribute`."""
    check: Callable[[Any], None] | None = None
    """Raises ValueError for an instance that would be unsafe to use. A class whose arrays reach
    compiled code needs one."""

    @cached_property
    def attributes(self) -> dict[str, str]:
        """The attribute behind each field. They must be all that the class is built from."""
        named = {names[0]: names[-1] for names in (f.split("=") for f in self.fields.split())}
        if dataclasses.is_dataclass(self.cls):
            needed = {field.name for field in dataclasses.fields(self.cls) if field.init}
        else:
            needed = set(self.cls._fields)
        if odd := needed ^ set(named.values()):
            raise TypeError(
                f"The class {self.cls.__name__} and its record in pybartcausal.saved.records "
                f"differ in {', '.join(sorted(odd))}."
            )
        return named

    @cached_property
    def _hints(self) -> dict[str, Any]:
        return get_type_hints(self.cls)

    def take_apart(self, instance: Any) -> dict[str, Any]:
        """The fields of an instance. What could not be loaded again is refused now."""
        fields = {name: getattr(instance, own) for name, own in self.attributes.items()}
        self._check_types(fields)
        if self.check:
            self.check(instance)
        return fields

    def put_together(self, fields: dict[str, Any]) -> Any:
        """The instance. No field takes its default, which may have changed since it was saved."""
        for name in fields.keys() - self.attributes.keys():
            raise NewerError(f"a field of {self.name}, {name[:60]!r}, that is not known here")
        for name in self.attributes.keys() - fields.keys():
            raise ValueError(f"{self.name} lacks its field {name!r}")
        self._check_types(fields)
        instance = self.cls(**{self.attributes[name]: value for name, value in fields.items()})
        if self.check:
            self.check(instance)
        return instance

    def _check_types(self, fields: dict[str, Any]) -> None:
        for name, value in fields.items():
            if not _conforms(value, self._hints[self.attributes[name]]):
                raise TypeError(f"{self.name}.{name} cannot hold this {type(value).__name__}")


BY_NAME: dict[str, Record] = {}
BY_CLASS: dict[type, Record] = {}


def register(*records: Record) -> None:
    """Let the records' classes be saved and loaded."""
    for record in records:
        if BY_NAME.setdefault(record.name, record).cls is not record.cls:
            raise ValueError(f"The name {record.name!r} is taken by {BY_NAME[record.name].cls}.")
        BY_CLASS[record.cls] = record


def record_named(name: str) -> Record:
    if name not in BY_NAME:
        raise NewerError(f"a class, {name[:60]!r}, that is not known here")
    return BY_NAME[name]


def _conforms(value: Any, hint: Any) -> bool:
    """Whether a value suits an annotation. Any number passes for another, a list for a tuple."""
    origin, arguments = get_origin(hint) or hint, get_args(hint)
    if origin in (Union, UnionType):
        return any(_conforms(value, option) for option in arguments)
    if origin in (int, float, bool):
        return isinstance(value, Number | np.bool_)
    if origin in (tuple, list):
        if not isinstance(value, tuple | list):
            return False
        if origin is tuple and arguments and arguments[-1] is not ...:
            return len(value) == len(arguments) and all(map(_conforms, value, arguments))
        if arguments[:1] == (str,):
            return all(isinstance(item, str) for item in value)
        return not arguments or all(_conforms(item, arguments[0]) for item in value)
    if origin is dict and arguments and isinstance(value, dict):
        return all(_conforms(item, arguments[1]) for item in value.values())
    return origin is Any or not isinstance(origin, type) or isinstance(value, origin)
