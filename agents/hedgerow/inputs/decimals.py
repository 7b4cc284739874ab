"""Numbers in files with semicolons, where a comma or a point may be decimal or may group thousands."""

import re

from hedgerow.errors import HedgerowError
from hedgerow.game.costs.edge_costs import Place

_DECIMAL_COMMA = re.compile(r"(?<=\d),(?=\d)")
_UNCLEAR = re.compile(r"(?<![\d.,])[1-9]\d{0,2}([.,])\d{3}(?!\d)")  # thousands, or three decimals?


def decimal_marks(cells: list[str]) -> set[str]:
    """The marks that cannot be grouping thousands.

    >>> decimal_marks(["1.200", "1,125", "0,125"])
    {','}
    """
    clear = _UNCLEAR.sub("", " ".join(cells))
    return {mark for mark, pattern in ((".", r"\.\d"), (",", r"\d,\d")) if re.search(pattern, clear)}


def with_decimal_points(cells: list[str], marks: set[str], place: Place) -> list[str]:
    """Cells with points for decimal commas, given the marks known to be decimal. Two readings are refused."""
    text = "\n".join(cell.replace("\n", " ") for cell in cells)

    def refuse(found: re.Match, message: str) -> HedgerowError:
        return HedgerowError(place(text.count("\n", 0, found.start())) + ": " + message)

    for found in _UNCLEAR.finditer(text):
        if marks != {found[1]}:
            raise refuse(
                found,
                f'"{found[0]}" is unclear in a file with ";". Write {found[0].replace(found[1], "")} '
                f"if it is a whole number, or {found[0]}0 if it has decimals.",
            )
    for found in re.finditer(r"^.*m(in|ax).*", text, re.MULTILINE):
        if _DECIMAL_COMMA.search(found[0]):
            fix = "Use decimal points and spaces: max(x, 0.5)."
            raise refuse(found, f'the commas in "{found[0]}" are unclear. {fix}')
    return _DECIMAL_COMMA.sub(".", text).split("\n") if cells else []
