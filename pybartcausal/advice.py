"""Advice in the words of the interface that the user is at: Python, or the command line."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

_AT_COMMAND_LINE = ContextVar("at_command_line", default=False)


@contextmanager
def at_command_line() -> Iterator[None]:
    """Within the block, messages name the command line's options."""
    token = _AT_COMMAND_LINE.set(True)
    try:
        yield
    finally:
        _AT_COMMAND_LINE.reset(token)


def either(python: str, command: str) -> str:
    """A remedy that differs between the two interfaces."""
    return command if _AT_COMMAND_LINE.get() else python


def option(name: str, value: object = None) -> str:
    """An option that both have, as `date_format='%d/%m/%Y'` or as `--date-format %d/%m/%Y`."""
    flag = f"--{name.replace('_', '-')}"
    if value is None:
        return either(f"{name}=", flag)
    typed = f'"{value}"' if " " in str(value) else value
    return either(f"{name}={value!r}", f"{flag} {typed}")


def reading_option(name: str, value: object) -> str:
    """An option of reading a file, for a message that may also concern a frame made otherwise."""
    return either(f"pbc.read(path, {option(name, value)})", option(name, value))
