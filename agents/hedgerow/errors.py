"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable


class HedgerowError(ValueError):
    """Bad input, or a limit passed. The message says where, what and how to fix it."""


class located:
    """Put `place` (a file, a key, a line) before the message of any HedgerowError raised inside."""

    def __init__(self, place: object) -> None:
        self._place = place

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        if isinstance(error, HedgerowError) and self._place:
            error.args = (f"{self._place}: {error}",)


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists a few.

    >>> suggestion("decya", ["initial", "decay"])
    'Did you mean "decay"?'
    """
    known = list(known)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from {', '.join(known[:12])}{', …' if len(known) > 12 else '.'}"
