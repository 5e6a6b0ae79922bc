"""The library's messages, as a user of the command line needs them."""

import re
from dataclasses import replace

from pybartcausal.posterior.summary import Summary

_IN_COMMAND_WORDS = {
    r"Read the file with decimal=',' for decimal commas, or with thousands=','": (
        "Give --decimal , for decimal commas, or --thousands , for commas between thousands"
    ),
    r"Use pd\.to_datetime": "Say how they are spelt, as in --date-format %d/%m/%Y",
    r"Make them numbers, dates \(pd\.to_datetime\).*": (
        "List them in order, as in --waves pre,post, or say how dates are spelt, as in "
        "--date-format %d/%m/%Y."
    ),
    r"save\(path, columns=\[(.*?)\]\)": r"fit --keep \1",
    r"overlap\(\) marks them": "In Python, overlap() marks them",
    r"\b(burn|thin|chains|draws)=": r"--\1",
}


def reworded(message: object) -> str:
    """The library's advice, where a user of the command line has another way to follow it."""
    text = str(message)
    for pattern, words in _IN_COMMAND_WORDS.items():
        text = re.sub(pattern, words, text)
    return text


def for_commands(summary: Summary) -> Summary:
    return replace(summary, notes=tuple(map(reworded, summary.notes)))


def some_of(names: list[str], most: int) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most:,} more" * (len(names) > most)
