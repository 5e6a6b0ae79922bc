"""The allow-list: the only classes that a file can hold, under names that never change."""

import dataclasses
from collections.abc import Callable
from functools import cache
from numbers import Number
from types import UnionType
from typing import Any, Union, get_args, get_origin, get_type_hints

import numpy as np

from pybartcausal.saved.archive import NewerError

Check = Callable[[Any], None]

_CLASSES: dict[str, type] = {}
_ENTRIES: dict[type, tuple[str, Check | None]] = {}


def register(name: str, cls: type, check: Check | None = None) -> None:
    """Let a dataclass or named tuple be saved. Files know it by `name`, wherever it moves to.

    It is rebuilt by calling it with its fields, so a field that an older file lacks takes its
    default. `check` raises ValueError for an instance that would be unsafe to use; a class whose
    arrays reach compiled code needs one.
    """
    if _CLASSES.setdefault(name, cls) is not cls:
        raise ValueError(f"The name {name!r} is taken by {_CLASSES[name]}.")
    _ENTRIES[cls] = name, check


def is_registered(cls: type) -> bool:
    return cls in _ENTRIES


def take_apart(instance: Any) -> tuple[str, dict[str, Any]]:
    """The name and fields of an instance. What could not be loaded again is refused now."""
    cls: type = type(instance)
    fields = {name: getattr(instance, name) for name in _annotations(cls)}
    _check_types(cls, fields)
    name, check = _ENTRIES[cls]
    if check:
        check(instance)
    return name, fields


def put_together(name: str, fields: dict[str, Any]) -> Any:
    if name not in _CLASSES:
        raise NewerError(f"a class, {name[:60]!r}, that is not known here")
    cls = _CLASSES[name]
    for field in fields.keys() - _annotations(cls).keys():
        raise NewerError(f"a field of {name}, {field[:60]!r}, that is not known here")
    _check_types(cls, fields)
    instance = cls(**fields)
    if check := _ENTRIES[cls][1]:
        check(instance)
    return instance


@cache
def _annotations(cls: Any) -> dict[str, Any]:
    hints = get_type_hints(cls)
    if dataclasses.is_dataclass(cls):
        return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}
    return {name: hints[name] for name in cls._fields}


def _check_types(cls: type, fields: dict[str, Any]) -> None:
    for name, value in fields.items():
        if not _conforms(value, _annotations(cls)[name]):
            raise TypeError(f"{cls.__name__}.{name} cannot hold this {type(value).__name__}")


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
