"""What summaries and reports need of a table, read a part at a time so that its size does not matter."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa


def in_whole_rounds(results: Any, table: str) -> Iterator[pd.DataFrame]:
    """A stored table in parts, none of which splits a round."""
    waiting: list[pa.Table] = []
    for part in results.parts(table):
        rounds = part["round"].to_numpy()
        cut = rounds.searchsorted(rounds[-1])
        if cut or (waiting and waiting[-1]["round"][-1].as_py() < rounds[0]):
            yield _frame(results, [*waiting, part[:cut]])
            waiting = []
        waiting.append(part[cut:])
    if waiting:
        yield _frame(results, waiting)


def spaced(count: int, most: int) -> np.ndarray:
    """At most so many of the numbers below `count`, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).round().astype(int)


def last_round(results: Any, table: str) -> pd.DataFrame:
    return deque(in_whole_rounds(results, table), maxlen=1)[0]


def rounds_before(results: Any, table: str, limits: Iterable[int]) -> dict[int, pd.DataFrame]:
    """For each limit, the rows of the latest round before it that the table has."""
    found = {}
    for part in in_whole_rounds(results, table):
        for limit in limits:
            if len(earlier := part["round"][part["round"] < limit]):
                found[limit] = part[part["round"] == earlier.iloc[-1]].reset_index(drop=True)
    return found


def flow_extremes(results: Any) -> pd.DataFrame:
    """Each path's least and greatest flow, as two rows. They rank paths as the whole table would."""
    extremes = pd.DataFrame()
    for part in in_whole_rounds(results, "paths"):
        rows = pd.concat([extremes, part[["population", "path", "flow"]]])
        flows = rows.groupby(["population", "path"], sort=False, observed=True)["flow"]
        extremes = pd.concat([flows.min(), flows.max()]).reset_index()
    return extremes


def matching(results: Any, table: str, wanted: pd.DataFrame) -> pd.DataFrame:
    """The rows that agree with one of `wanted` in all of its columns."""
    parts = (part.to_pandas() for part in results.parts(table))
    wanted = wanted.drop_duplicates()
    return pd.concat((part.merge(wanted) if wanted.size else part for part in parts), ignore_index=True)


def _frame(results: Any, parts: list[pa.Table]) -> pd.DataFrame:
    """Populations become categories, and so keep their colours in any excerpt."""
    rows = pa.concat_tables(parts).to_pandas()
    names = list(results.info["scenario"]["populations"])
    return rows.astype({"population": pd.CategoricalDtype(names)}) if "population" in rows else rows
