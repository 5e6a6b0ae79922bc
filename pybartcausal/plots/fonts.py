"""Finding installed fonts for letters that matplotlib's own lacks, such as Chinese."""

import warnings
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from weakref import WeakSet

from matplotlib import font_manager
from matplotlib.text import Text

from pybartcausal.design.errors import warn

_WARNED: WeakSet = WeakSet()


def cover(texts: Iterable[Text]) -> None:
    """Give each text further fonts where it needs them. A figure warns once if there is none."""
    for text in texts:
        if text.get_text().isascii():
            continue
        own = font_manager.findfont(text.get_fontproperties())
        letters = (letter for letter in text.get_text() if letter.isprintable())
        found = {letter: _family_with(letter) for letter in letters if not _has(own, letter)}
        families = [*text.get_fontfamily(), *filter(None, found.values())]
        text.set_fontfamily(list(dict.fromkeys(families)))
        lacking = [letter for letter, family in found.items() if family is None]
        for letter in lacking:
            warnings.filterwarnings("ignore", f"Glyph {ord(letter)} ")
        if lacking and text.figure not in _WARNED:
            _WARNED.add(text.figure)
            warnings.filterwarnings("ignore", "Matplotlib currently does not support")
            warn(
                "No font that matplotlib knows has all the letters of these labels, so some show "
                "as boxes. Install one, such as Noto Sans CJK, and empty the folder that "
                "matplotlib.get_cachedir() names."
            )


def _has(path: str, letter: str) -> bool:
    with suppress(OSError, RuntimeError):  # the font was removed, or is damaged
        return bool(font_manager.get_font(path).get_char_index(ord(letter)))
    return False


@cache
def _family_with(letter: str) -> str | None:
    upright = (
        font
        for font in font_manager.fontManager.ttflist
        if font.style == "normal" and "lastresort" not in font.name.lower().replace(" ", "")
    )
    ranked = sorted(upright, key=lambda font: (font.weight != 400, "Sans" not in font.name))
    return next((font.name for font in ranked if _has(font.fname, letter)), None)
