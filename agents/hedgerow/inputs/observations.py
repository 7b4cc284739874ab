"""Observed play, as a lab experiment's tables hold it: strategies and paths."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from hedgerow.errors import HedgerowError, located, suggestion
from hedgerow.filenames import as_path
from hedgerow.game.costs.edge_costs import require
from hedgerow.inputs.frames import Frame, is_frame
from hedgerow.inputs.sheets import read_table
from hedgerow.inputs.table import Table, whole

_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@'])")
_STRATEGIES = ("round", "agent", "path", "probability")
_PATHS = ("round", "path", "loss")
_OPTIONAL = ("population", "chosen")


@dataclass(frozen=True)
class Observations:
    strategies: pd.DataFrame
    paths: pd.DataFrame


def observed_file(folder: Path, name: str) -> Path:
    files = [folder / f"{name}.{suffix}" for suffix in ("csv", "tsv", "xlsx", "parquet")]
    return next(filter(Path.is_file, files), files[0])


def read_observations(strategies: Any, paths: Any, columns: Mapping[str, str]) -> Observations:
    """Two files or DataFrames. The column `population` may be left out."""
    known = dict.fromkeys(_STRATEGIES + _PATHS + _OPTIONAL)
    for name in columns.keys() - known:
        raise HedgerowError(f'columns: unknown key "{name}". {suggestion(name, known)}')
    return Observations(
        _frame("strategies", strategies, _STRATEGIES, columns), _frame("paths", paths, _PATHS, columns)
    )


def _frame(what: str, given: Any, needed: tuple[str, ...], columns: Mapping[str, str]) -> pd.DataFrame:
    if not (is_frame(given) or isinstance(given, str | Path)):
        raise HedgerowError(f"{what}: expected a DataFrame or a file's name, got {type(given).__name__}.")
    source = Frame.of(given) if is_frame(given) else as_path(given)
    names = needed + _OPTIONAL
    with located(what if is_frame(given) else source):
        table = read_table(source, names, needed, {name: columns[name] for name in names if name in columns})
        if not len(table):
            raise HedgerowError("there are no rows under the header.")
        labels = [*needed[1:-1], *(["population"] if "population" in table else [])]
        found = {name: _labels(table, name, guarded=not is_frame(given)) for name in labels}
        frame = pd.DataFrame({"round": _rounds(table), **found, needed[-1]: _numbers(table, needed[-1])})
    if "chosen" in table:
        frame["chosen"] = np.where(table.filled("chosen"), 1.0, np.nan)
    if is_frame(given) and "agent" in table and table.title("agent") in given:
        own = {whole(str(agent).strip()): agent for agent in given[table.title("agent")].unique()}
        frame["agent"] = frame["agent"].map(own)  # the caller's numbers stay numbers
    return frame


def _labels(table: Table, name: str, guarded: bool) -> list[str]:
    cells = table.names(name)
    plain = {cell: whole(_FORMULA_GUARD.sub("", cell) if guarded else cell) for cell in set(cells)}
    return [plain[cell] for cell in cells]


def _rounds(table: Table) -> np.ndarray:
    rounds = _numbers(table, "round")
    counted = (rounds >= 1) & (rounds < 2**53) & (rounds == np.round(rounds))
    require(counted, "round must be a whole number, counting from 1.", table.place)
    return rounds.astype(np.int64)


def _numbers(table: Table, name: str) -> np.ndarray:
    numbers = table.numbers(name)
    require(~np.isinf(numbers), f"{name} must be finite.", table.place)
    return numbers
