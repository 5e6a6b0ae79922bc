"""The container: a zip file with a manifest, the contents as JSON, and each array's raw bytes."""

import json
import os
import zipfile
import zlib
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from pybartcausal.version import __version__

FORMAT = 2
MAX_EXPANSION = 50
FREE_BYTES = 100_000_000
"""A file may unpack to this size, or to `MAX_EXPANSION` times its own, whichever is more."""

_MANIFEST, _CONTENTS = "pybartcausal.json", "contents.json"
_CHUNK = 1 << 20
_SAMPLE = 1 << 15


class LoadError(ValueError):
    """A file is not a saved fit, is damaged, or comes from a later version."""


class NewerError(LoadError):
    """The file holds something that this version does not know."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"it has {what}, so a later version of pybartcausal saved it. Upgrade to read it."
        )


def pack(file: BinaryIO, about: dict[str, Any], contents: Any, blocks: list[NDArray]) -> None:
    """Write the manifest, the contents, and the blocks of bytes that they refer to by number."""
    manifest = {"format": FORMAT, "version": __version__, **about}
    members = {_MANIFEST: _json(manifest), _CONTENTS: _json(contents)}
    members |= {f"arrays/{number}": block for number, block in enumerate(blocks)}
    _zip(file, members, compress=True)
    if _is_bomb(sum(map(len, members.values())), file.tell()):  # as nearly constant data may be
        file.seek(0)
        file.truncate()
        _zip(file, members, compress=False)


def _json(value: Any) -> NDArray:
    text = json.dumps(value, separators=(",", ":"), allow_nan=False)
    return np.frombuffer(text.encode("ascii"), np.uint8)


def _zip(file: BinaryIO, members: dict[str, NDArray], compress: bool) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        for name, block in members.items():
            deflate = compress and _shrinks(block)
            method = zipfile.ZIP_DEFLATED if deflate else zipfile.ZIP_STORED
            # A bare ZipInfo has a fixed date, so that one fit always gives the same bytes.
            archive.writestr(zipfile.ZipInfo(name), block.data, method, compresslevel=1)


def _shrinks(block: NDArray) -> bool:
    """Measured floats hardly compress, and trying takes thirty times as long as writing them."""
    sample = block[len(block) // 2 :][:_SAMPLE]
    return len(zlib.compress(sample.data, 1)) < 0.85 * len(sample)


def _is_bomb(unpacked: int, packed: int) -> bool:
    return unpacked > max(FREE_BYTES, MAX_EXPANSION * packed)


class Archive:
    """A saved file, open for reading. Each member can be taken once, and its checksum is tested."""

    def __init__(self, file: BinaryIO) -> None:
        zipped = file.read(2) == b"PK"
        if not zipped:
            raise LoadError("it is not a file that pybartcausal saved.")
        self.zip = zipfile.ZipFile(file)
        self.unread = {member.filename: member for member in self.zip.infolist()}
        if _MANIFEST not in self.unread:
            raise LoadError("it is not a file that pybartcausal saved, or is damaged.")
        unpacked = sum(member.file_size for member in self.unread.values())
        if _is_bomb(unpacked, os.fstat(file.fileno()).st_size):
            raise LoadError(
                f"it would unpack to {unpacked / 1e6:,.0f} MB, over {MAX_EXPANSION} times its "
                "size, which no file that pybartcausal saves does."
            )
        self.allowance = max(FREE_BYTES, unpacked)
        manifest = json.loads(self._take(_MANIFEST).tobytes())
        self.format: int = manifest["format"]
        if self.format > FORMAT:
            origin = f" (version {manifest['version']!s:.20})" if "version" in manifest else ""
            raise NewerError(
                f"format {self.format}{origin} and this version reads up to format {FORMAT}"
            )

    def contents(self) -> Any:
        return json.loads(self._take(_CONTENTS).tobytes())

    def block(self, number: int) -> NDArray:
        return self._take(f"arrays/{number:d}")

    def spend(self, rows: int) -> None:
        """Count rows that take no room in the file, but would in memory."""
        self.allowance -= rows
        if self.allowance < 0:
            raise ValueError("it claims more rows than it can hold")

    def _take(self, name: str) -> NDArray:
        member = self.unread.pop(name)
        # zipfile bounds what it unpacks at a time for these two methods only.
        if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        block = np.empty(member.file_size, np.uint8)
        with self.zip.open(member) as source:
            for start in range(0, len(block), _CHUNK):
                block.data[start : start + _CHUNK] = source.read(_CHUNK)
        return block
