"""Observed play, as a lab experiment's spreadsheets hold it: strategies.csv and paths.csv."""

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from hedgerow.errors import HedgerowError, located
from hedgerow.game.costs.edge_costs import Place, require
from hedgerow.inputs.edges import attribute
from hedgerow.inputs.files import read_text
from hedgerow.inputs.spreadsheet import Row, read_rows

_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@'])")


@dataclass(frozen=True)
class Observations:
    strategies: pd.DataFrame
    paths: pd.DataFrame


def read_observations(folder: Path) -> Observations:
    """The column `population` may be left out, and columns that fitting does not need are ignored."""
    return Observations(
        _frame(folder / "strategies.csv", ("agent", "path"), "probability"),
        _frame(folder / "paths.csv", ("path",), "loss"),
    )


def _frame(file: Path, names: tuple[str, ...], number: str) -> pd.DataFrame:
    text, needed = read_text(file), ("round", *names, number)
    with located(file):
        rows, place = read_rows(text, needed, {}, example=",".join(needed), numbers=("round", number))
        if not rows:
            raise HedgerowError("there are no rows under the header.")
        names += ("population",) * ("population" in rows[0])
        columns = {name: _names(rows, name, place) for name in names}
        return pd.DataFrame({"round": _rounds(rows, place), **columns, number: _numbers(rows, number, place)})


def _names(rows: list[Row], column: str, place: Place) -> list[str]:
    names = [_FORMULA_GUARD.sub("", row[column]) for row in rows]
    require(np.array(names) != "", f"{column} is empty. Fill it in on every line.", place)
    return names


def _rounds(rows: list[Row], place: Place) -> np.ndarray:
    rounds = _numbers(rows, "round", place)
    whole = (rounds >= 1) & (rounds < 2**53) & (rounds == np.round(rounds))
    require(whole, "round must be a whole number, counting from 1.", place)
    return rounds.astype(np.int64)


def _numbers(rows: list[Row], column: str, place: Place) -> np.ndarray:
    numbers = attribute(rows, column, place)
    require(~np.isinf(numbers), f"{column} must be finite.", place)
    return numbers
