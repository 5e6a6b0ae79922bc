"""Writing a file so that nobody ever finds half of it."""

import os
import secrets
import stat
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

FilePath = str | os.PathLike[str]


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Within the block, an error of the system names the path that the user gave."""
    try:
        yield
    except OSError as error:
        if error.strerror is None:
            raise
        named = type(error)(f"Cannot write {path}: {error.strerror}.")
        named.errno = error.errno
        raise named from error


def check_writable(folder: Path, path: FilePath) -> None:
    """Refuse now, if no file can be made in the folder. The error names `path`."""
    with naming(path), tempfile.TemporaryFile(dir=folder, buffering=0) as file:
        file.write(b"\0")


@contextmanager
def replacing(path: FilePath) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` once it is whole and on disk.

    It keeps an earlier file's permissions, and is written through a symbolic link.
    """
    with naming(path):
        target = checked_target(path)
        partial = target.with_name(f"{target.name[:50]}.{secrets.token_hex(4)}.partial")
        try:
            with partial.open("xb") as file:
                if target.exists():
                    partial.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)


def checked_target(path: FilePath) -> Path:
    """The file that `path` leads to, if one may be written there."""
    target = Path(path).expanduser().resolve()
    if not target.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {target.parent}.")
    if target.exists() and not target.is_file():
        raise OSError(f"Cannot write {path}: it is a folder or a device, not a file.")
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError(f"Cannot write {path}: it is read-only.")
    return target
