"""Where chains stood, so that they can go on: in memory, and in a checkpoint folder."""

import dataclasses
import hashlib
import os
import secrets
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pybartcausal.files import FilePath, check_writable, naming, replacing

LAYOUT = 2
"""Raise it when a snapshot's arrays change their meaning: earlier ones are then passed over."""

Snapshot = dict[str, NDArray]


@dataclass(frozen=True, eq=False)
class Snapshots:
    """Each chain's latest snapshot, under a name made of all that decides its draws.

    So other data, priors or seeds never pick up a chain that is not theirs.
    """

    folder: Path | None = None
    latest: dict[str, Snapshot] = field(default_factory=dict)

    @classmethod
    def of(cls, checkpoint: "FilePath | Snapshots | None") -> "Snapshots":
        if isinstance(checkpoint, Snapshots):
            return checkpoint
        if checkpoint is None:
            return cls()
        if not isinstance(checkpoint, str | os.PathLike):
            raise TypeError(f"checkpoint must be the path of a folder, not {checkpoint!r}")
        folder = Path(checkpoint).expanduser().resolve()
        if folder.is_file():
            raise NotADirectoryError(f"checkpoint must be a folder, and {checkpoint} is a file.")
        with naming(checkpoint):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        check_writable(folder, checkpoint)
        return cls(folder)

    def seed(self) -> int:
        """A random seed; a folder keeps its first, so that a run without one can resume."""
        fresh = secrets.randbelow(2**31)
        if self.folder is None:
            return fresh
        path = self.folder / "pybartcausal-seed.txt"
        if not path.exists():
            with replacing(path) as file:
                file.write(b"%d\n" % fresh)
        return int(path.read_bytes())

    def place(self, name: str) -> "Place":
        return Place(self.folder and self.folder / f"chain-{name}.npz", self.latest.get(name))


@dataclass(frozen=True)
class Place:
    """One chain's snapshot, as a worker gets it."""

    path: Path | None
    held: Snapshot | None

    def read(self) -> Snapshot | None:
        if self.held or not (self.path and self.path.exists()):
            return self.held
        try:
            with self.path.open("rb") as file, np.load(file, allow_pickle=False) as arrays:
                return dict(arrays)
        except (zipfile.BadZipFile, ValueError, EOFError) as error:
            raise ValueError(
                f"The checkpoint {self.path} is damaged. Delete it, and its chain starts again."
            ) from error

    def write(self, snapshot: Snapshot) -> None:
        if self.path:
            with replacing(self.path) as file:
                np.savez(file, allow_pickle=False, **snapshot)


def fingerprint(*values: Any) -> str:
    """A name for arrays, numbers, and the tuples and dataclasses made of them."""
    digest = hashlib.sha256()
    for part in _parts((LAYOUT, *values)):
        digest.update(part)
    return digest.hexdigest()[:24]


def _parts(value: Any) -> Iterator[Any]:
    if dataclasses.is_dataclass(value):
        value = tuple(getattr(value, each.name) for each in dataclasses.fields(value))
    elif isinstance(value, np.ndarray) and value.dtype.names:  # records have stray padding
        value = tuple(value[name] for name in value.dtype.names)
    if isinstance(value, tuple):
        yield b"(%d" % len(value)
        for item in value:
            yield from _parts(item)
    elif isinstance(value, np.ndarray):
        yield f"[{value.dtype}{value.shape}".encode()
        yield np.ascontiguousarray(value)
    elif callable(value):
        yield f"{value.__qualname__},".encode()
    else:
        yield f"{value!r},".encode()
