"""The one error that users are meant to see."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class HedgerowError(ValueError):
    """Bad input, or a limit passed. The message says where, what and how to fix it."""


@contextmanager
def located(place: object) -> Iterator[None]:
    """Put `place` (a file, a key, a line) before the message of any HedgerowError raised inside."""
    try:
        yield
    except HedgerowError as error:
        if place:
            error.args = (f"{place}: {error}",)
        raise


def suggestion(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists a few.

    >>> suggestion("decya", ["initial", "decay"])
    'Did you mean "decay"?'
    """
    known = list(known)
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f'Did you mean "{nearest[0]}"?'
    return f"Choose from {', '.join(known[:12])}{', …' if len(known) > 12 else '.'}"
