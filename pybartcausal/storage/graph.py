"""Objects to JSON and blocks of bytes, and back. docs/saving.md describes the format."""

import math
from collections.abc import Callable, Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from pybartcausal.files import FilePath, replacing
from pybartcausal.storage.archive import FORMAT, Archive, LoadError, NewerError, pack
from pybartcausal.storage.kinds import KINDS, OBJECTS, Kind
from pybartcausal.storage.registry import BY_CLASS, Entry, record_named

Upgrades = Mapping[int, Callable[[list[Entry]], None]]

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_SHARED = np.ndarray, pd.DataFrame, pd.Series, pd.Index
_BY_NAME = {kind.name: kind for kind in KINDS}


def write(value: Any, path: FilePath, about: dict[str, Any] | None = None) -> None:
    """Save registered classes, tuples, lists, dicts, arrays and pandas objects, atomically.

    An instance, array or pandas object that is reached twice is stored once, and is one object
    again when read. Anything else is refused with a TypeError, and `path` is left as it was.
    `about` goes into the manifest.
    """
    encoder = _Encoder()
    root = encoder.encode(value, share=True)
    with replacing(path) as file:
        pack(file, about or {}, {"shared": encoder.shared, "root": root}, encoder.blocks)


def read(path: FilePath, upgrades: Upgrades | None = None) -> Any:
    """What `write` saved. A file that it could not have written raises `LoadError`.

    `upgrades` has, for each earlier format, a step that turns its records into the next one's.
    """
    with Path(path).expanduser().open("rb") as file:
        try:
            return _Decoder(Archive(file)).root(upgrades or {})
        except LoadError as error:
            raise LoadError(f"Cannot load {path}: {error}") from None
        except MemoryError:
            raise LoadError(f"Cannot load {path}: it needs more memory than is free.") from None
        except Exception as error:  # zipfile, json, numpy and pandas each refuse in their own way
            cause = f"{type(error).__name__}: {str(error)[:200]}"
            raise LoadError(f"Cannot load {path}: it is damaged or cut short ({cause}).") from error


@cache
def _kind_of(cls: type) -> Kind:
    for kind in KINDS:
        if issubclass(cls, kind.types):
            return kind
    raise TypeError(f"A value of type {cls.__module__}.{cls.__qualname__} cannot be saved.")


class _Encoder:
    def __init__(self) -> None:
        self.shared: list[Any] = []
        self.blocks: list[NDArray] = []
        self._seen: dict[int, tuple[int, Any]] = {}  # holding the object keeps its id its own

    def encode(self, value: Any, share: bool) -> Any:
        cls = type(value)
        if cls in _AS_THEY_ARE or (cls is float and math.isfinite(value)):
            return value
        if cls in (tuple, list):
            plain = _AS_THEY_ARE.issuperset(map(type, value))
            return [cls.__name__, *(value if plain else [self.encode(v, share) for v in value])]
        if cls is dict:
            keys, values = list(value), list(value.values())
            return ["dict", self.encode(keys, False), self.encode(values, share)]
        if not (share and (cls in BY_CLASS or isinstance(value, _SHARED))):
            return self._plain(value)
        if id(value) not in self._seen:
            whole = self._instance if cls in BY_CLASS else self._plain
            self.shared.append(whole(value))
            self._seen[id(value)] = len(self.shared) - 1, value
        return ["shared", self._seen[id(value)][0]]

    def _instance(self, value: Any) -> dict[str, Any]:
        record = BY_CLASS[type(value)]
        fields = {name: self.encode(own, True) for name, own in record.take_apart(value).items()}
        return {"class": record.name, "fields": fields}

    def _plain(self, value: Any) -> list[Any]:
        cls: type = type(value)
        if cls is np.ndarray and value.dtype != object:
            return self._array(value)
        kind = OBJECTS if cls is np.ndarray else _kind_of(cls)
        return [kind.name, *(self.encode(part, False) for part in kind.parts(value))]

    def _array(self, array: NDArray) -> list[Any]:
        # The order in memory decides the order of sums, and so their last bits.
        by_column = array.ndim > 1 and abs(array.strides[0]) < abs(array.strides[-1])
        order: Any = "F" if by_column else "C"
        if array.dtype.str[0] == ">":
            array = array.astype(array.dtype.newbyteorder("<"))
        dtype = self.encode(array.dtype, False)
        self.blocks.append(array.ravel(order).view(np.uint8))
        return ["array", len(self.blocks) - 1, dtype, order, *array.shape]


class _Decoder:
    """Only instances, and the containers in them, may refer to what is shared, and only to what
    came before. So there are no cycles, and no small file can have one array copied many times."""

    def __init__(self, archive: Archive) -> None:
        self.archive = archive
        self.shared: list[Any] = []
        self._built: dict[Entry, Any] = {}

    def root(self, upgrades: Upgrades) -> Any:
        contents = self.archive.contents()
        for entry in contents["shared"]:
            if isinstance(entry, dict):
                fields = {name: self.decode(v, True) for name, v in entry["fields"].items()}
                self.shared.append(Entry(entry["class"], fields))
            else:
                self.shared.append(self.decode(entry, False))
                if type(self.shared[-1]) in (tuple, list, dict):
                    raise ValueError("a container is shared")
        root = self.decode(contents["root"], True)
        for number in range(self.archive.format, FORMAT):
            upgrades[number]([each for each in self.shared if type(each) is Entry])
        for entry in self.shared:  # in this order, however deep they nest
            self.build(entry)
        return self.build(root)

    def build(self, value: Any) -> Any:
        """The value with an instance in place of each entry."""
        cls = type(value)
        if cls is Entry:
            if value not in self._built:
                self._built[value] = record_named(value.name).put_together(self.build(value.fields))
            return self._built[value]
        if cls is dict:
            return {key: self.build(item) for key, item in value.items()}
        return cls(map(self.build, value)) if cls in (tuple, list) else value

    def decode(self, entry: Any, share: bool) -> Any:
        match entry:
            case ["shared", int(number)] if share and number >= 0:
                return self.shared[number]
            case ["tuple" | "list" as name, *items]:
                if not _AS_THEY_ARE.issuperset(map(type, items)):
                    items = [self.decode(item, share) for item in items]
                return tuple(items) if name == "tuple" else items
            case ["dict", keys, values]:
                return dict(zip(self.decode(keys, False), self.decode(values, share), strict=True))
            case ["array", int(number), ["dtype", *_] as dtype, "C" | "F" as order, *shape]:
                flat = self.archive.block(number).view(self.decode(dtype, False))
                return flat.reshape(shape, order=order)
            case [str(name), *parts] if name not in ("shared", "dict", "array"):
                if name not in _BY_NAME:
                    raise NewerError(f"a kind of value, {name[:60]!r}, that is not known here")
                built = _BY_NAME[name].build(*(self.decode(part, False) for part in parts))
                if isinstance(built, pd.RangeIndex):
                    self.archive.spend(len(built))
                return built
            case list() | dict():
                raise ValueError("an entry is malformed")
        return entry
