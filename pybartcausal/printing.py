"""Text that can be printed, also where output goes to a file in a narrow encoding."""

import sys

_PLAIN = {"×": "x", "≤": "<=", "≥": ">=", "²": "^2", "±": "+/-", "−": "-", "…": "..."}


def printable(text: str, errors: str = "backslashreplace") -> str:
    """The text, with a plain sign or an escape for each character that standard output lacks."""
    encoding = getattr(sys.stdout, "encoding", None) or "utf-8"
    lacking = {
        ord(sign): own for sign, own in _PLAIN.items() if not sign.encode(encoding, "ignore")
    }
    return text.translate(lacking).encode(encoding, errors).decode(encoding)
