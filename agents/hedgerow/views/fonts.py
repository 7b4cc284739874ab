"""Installed fonts for the letters that Matplotlib's own font lacks, such as Japanese ones."""

import functools
from collections.abc import Iterable
from typing import Any

from matplotlib import font_manager
from matplotlib.text import Text


def cover(texts: Iterable[Text]) -> None:
    """Give each text, after its own font, those that have the rest of its letters."""
    for text in texts:
        if not text.get_text().isascii():
            own = font_manager.findfont(text.get_fontproperties())
            missing = {letter for letter in text.get_text() if letter.isprintable() and not _has(own, letter)}
            others = [family for family in map(_family_with, sorted(missing)) if family]
            text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *others])))


def all_truetype(figure: Any) -> bool:
    families = {family for text in figure.findobj(Text) for family in text.get_fontfamily()}
    files = (font_manager.findfont(font_manager.FontProperties(family=[family])) for family in families)
    return all(file.lower().endswith(".ttf") for file in files)


def _has(file: str, letter: str) -> bool:
    return bool(font_manager.get_font(file).get_char_index(ord(letter)))


@functools.cache
def _family_with(letter: str) -> str | None:
    """Sans-serif fonts come first. "Last Resort" has only a box for each letter."""
    fonts = sorted(font_manager.fontManager.ttflist, key=lambda font: ("Sans" not in font.name, font.name))
    real = (font for font in fonts if font.style == "normal" and not font.name.startswith(("Last", ".")))
    return next((font.name for font in real if _has(font.fname, letter)), None)
