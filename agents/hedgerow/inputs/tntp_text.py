"""What TNTP's links and trips files share: metadata tags and comments."""

import math
import re

from hedgerow.errors import HedgerowError

_TAGS = (
    *("FIRST THRU NODE", "NUMBER OF ZONES", "NUMBER OF LINKS", "TOTAL OD FLOW"),
    *("TOLL FACTOR", "DISTANCE FACTOR", "DEMAND MULTIPLIER"),
)
_TAG = re.compile(r"^[ \t]*<([^<>\n]*)>[ \t]*([^\s;~<]*)", re.MULTILINE)


def body(text: str) -> str:
    """The text without its metadata and comments, with every line where it was."""
    end = re.search("<END OF METADATA>", text[: text.rfind(">") + 1], re.IGNORECASE)
    if end:
        text = "\n" * text.count("\n", 0, end.start()) + text[end.start() :]
    last = text.find("\n", max(text.rfind("~"), text.rfind("<"), 0))
    head, rest = (text, "") if last < 0 else (text[:last], text[last:])
    return re.sub(r"^[ \t]*<.*|~.*", "", head, flags=re.MULTILINE) + rest


def read_tags(text: str) -> dict[str, float]:
    """The numbers after the tags that bear on the game. A count or total that is left open is no tag."""
    tags: dict[str, float] = {}
    for found in _TAG.finditer(text, 0, text.rfind(">") + 1000):
        name = " ".join(found[1].upper().replace("_", " ").replace("THROUGH", "THRU").split())
        if name not in _TAGS:
            continue
        try:
            value = float(found[2])
        except ValueError:
            value = math.nan
        if 0 <= value < 1e100:
            tags.setdefault(name, value)
        elif not name.startswith(("NUMBER", "TOTAL")):
            line = text.count("\n", 0, found.start()) + 1
            raise HedgerowError(f"line {line}: <{name}> must be followed by a number, 0 or more.")
    return tags
