"""Tables about agents: who they are, how they start, and how they were seen to play."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow.arrays import Floats, Ints
from hedgerow.errors import HedgerowError, located, suggestion
from hedgerow.filenames import as_path
from hedgerow.game.costs.edge_costs import Place
from hedgerow.inputs.sheets import read_table
from hedgerow.inputs.sources import Frame, Source, is_frame
from hedgerow.inputs.table import Table, check_keys, composed, speller
from hedgerow.inputs.titles import AGENT_NUMBERS, AGENTS, LOSSES, STRATEGIES, Names

if TYPE_CHECKING:
    import pandas as pd

LARGEST = 1e100  # as for a scenario's own numbers
ROUNDING = 1e-6  # by which an agent's probabilities may miss 1
_FORMULA_GUARD = re.compile(r"^'(?=\s*[=+\-@'])")  # which our own CSV files put before such a name


@dataclass(frozen=True, eq=False)
class Agents:
    """One population's agents. What a row leaves to the population is "" or NaN."""

    names: list[str]
    origins: list[str]
    destinations: list[str]
    numbers: dict[str, Floats]  # each of AGENT_NUMBERS
    place: Place  # an agent's file and row, for an error
    facts: dict[str, Any]  # which column became what, and which were not needed

    def __len__(self) -> int:
        return len(self.names)

    @property
    def fitted(self) -> bool:
        """Whether it is a table that `fit_rates` gave."""
        return "initial_error" in self.facts["other_columns"]


@dataclass(frozen=True, eq=False)
class Starts:
    """One population's first strategies, with a row for each agent and path, as they came."""

    names: list[str]  # of the agents, each once
    agents: Ints  # [row]: among the names
    paths: list[str]  # [row]
    probabilities: Floats  # [row]: each agent's sum to 1, to within ROUNDING, or to 0 without a path
    place: Place  # a row's file and number, for an error


def read_agents(
    given: Path | Frame, population: str, known: Collection[str], encoding: str | None = None
) -> Agents:
    """A table with a row for each agent, and any of the columns of `AGENTS`.

    Its rows may be for any of the `known` populations, and those of one are read.
    """
    with located(given):
        table = _own_rows(read_table(Source(given, encoding), AGENTS), population, known, given)
        names = list(map(composed, _labels(table["agent"], given)))
        claims = (name and f'the agent "{name}" is' for name in names)
        _refuse_repeats(table, claims, "Rename or remove one.")
        numbers = {name: _numbers(table, name) for name in AGENT_NUMBERS}
        for name, values in numbers.items():
            if name != "decay":  # a fit may find a rate that grows
                table.require(~(values < 0), f"{name} is negative. Give 0 or more.")
        table.require(~(numbers["age"] % 1 > 0), "age counts rounds. Give a whole number.")
        origins, destinations = (_unguarded(table[end], given) for end in ("origin", "destination"))
    place, facts = _in_file(table.place, given), {"source": given.name, **table.facts()}
    return Agents(names, origins, destinations, numbers, place, facts)


def read_starts(
    given: Path | Frame, population: str, known: Collection[str], encoding: str | None = None, count: int = 0
) -> Starts:
    """The last round of a table like a run's `strategies`, for a population of `count` agents."""
    with located(given):
        table = read_table(Source(given, encoding), STRATEGIES, ("agent", "path", "probability"))
        table = _own_rows(table, population, known, given)
        if "round" in table:
            table = table.take(_last_rows(table, count))
        names = list(map(composed, _labels(table.names("agent"), given)))
        paths = _unguarded(table.names("path"), given)
        probabilities = table.numbers("probability")
        good = (probabilities >= 0) & (probabilities <= 1 + ROUNDING)
        table.require(good, "probability must be a number from 0 to 1.")
        claims = map('the agent "{}" has the path {}'.format, names, paths)
        _refuse_repeats(table, claims, "Remove one.")
        numbers = {name: number for number, name in enumerate(dict.fromkeys(names))}
        agents = np.array([numbers[name] for name in names])
        totals = np.bincount(agents, probabilities)[agents]
        for row in np.flatnonzero((abs(totals - 1) > ROUNDING) & (totals > 0))[:1].tolist():
            raise HedgerowError(
                f'{table.place(row)}: the probabilities of the agent "{names[row]}" sum to '
                f"{totals[row]:.9g}. Make them sum to 1."
            )
    places = list(map(_in_file(table.place, given), range(len(table))))  # models keep and pickle these
    return Starts(list(numbers), agents, paths, probabilities, places.__getitem__)


def _last_rows(table: Table, count: int) -> list[int]:
    """Those of the last round. If that has too few agents, each who left has its own last round."""
    rounds, agents = _rounds(table), np.array(table["agent"], object)
    last = rounds == rounds.max()
    if len(set(agents[last])) < count:
        order = rounds.argsort()
        latest = dict(zip(agents[order], rounds[order], strict=True))
        last = rounds == [latest[agent] for agent in agents]
    return np.flatnonzero(last).tolist()


@dataclass(frozen=True)
class Observations:
    strategies: "pd.DataFrame"
    paths: "pd.DataFrame"


def observed_file(folder: Path, name: str) -> Path:
    files = [folder / f"{name}.{suffix}" for suffix in ("csv", "tsv", "xlsx", "parquet")]
    return next(filter(Path.is_file, files), files[0])


def read_observations(strategies: Any, paths: Any, columns: Mapping[str, str]) -> Observations:
    """Observed play, from two files or DataFrames. The column `population` may be left out."""
    check_keys(columns, {**STRATEGIES, **LOSSES})
    return Observations(
        _observed("strategies", strategies, STRATEGIES, columns),
        _observed("paths", paths, LOSSES, columns),
    )


def _observed(what: str, data: Any, names: Names, columns: Mapping[str, str]) -> "pd.DataFrame":
    import pandas as pd

    if not (is_frame(data) or isinstance(data, str | Path)):
        raise HedgerowError(f"{what}: expected a pandas DataFrame or a file, got {type(data).__name__}.")
    given = Frame.of(data) if is_frame(data) else as_path(data)
    needed = [name for name in names if name not in ("population", "chosen")]
    stated = {name: columns[name] for name in names if name in columns}
    with located(what if is_frame(data) else given):
        table = _not_empty(read_table(Source(given), names, needed, stated))
        labelled = [name for name in ("agent", "path", "population") if name in table]
        labels = {name: _labels(table.names(name), given) for name in labelled}
        value = needed[-1]
        frame = pd.DataFrame({"round": _rounds(table), **labels, value: _numbers(table, value)})
    if "chosen" in table:
        frame["chosen"] = np.where(table.filled("chosen"), 1.0, np.nan)
    if is_frame(data) and "agent" in table and table.title("agent") in data:
        own = data[table.title("agent")].unique()  # the caller's numbers stay numbers
        spelled = _labels([str(agent).strip() for agent in own], given)
        frame["agent"] = frame["agent"].map(dict(zip(spelled, own, strict=True)))
    return frame


def _not_empty(table: Table) -> Table:
    if not len(table):
        raise HedgerowError("there are no rows under the header.")
    return table


def _own_rows(table: Table, population: str, known: Collection[str], given: Path | Frame) -> Table:
    if "population" not in _not_empty(table):
        return table
    names = _labels(table.names("population"), given)
    for row, name in enumerate(names):
        if name not in known:
            raise HedgerowError(
                f'{table.place(row)}: the scenario has no population "{name}". Correct the name, '
                f"or remove those rows. {suggestion(name, known)}"
            )
    rows = [row for row, name in enumerate(names) if name == population]
    if not rows:
        raise HedgerowError(f'no row has the population "{population}". Add its rows.')
    return table.take(rows) if len(rows) < len(table) else table


def _unguarded(cells: list[str], given: Path | Frame) -> list[str]:
    if isinstance(given, Frame):
        return cells
    return [_FORMULA_GUARD.sub("", cell) if cell.startswith("'") else cell for cell in cells]


def _labels(cells: list[str], given: Path | Frame) -> list[str]:
    return list(map(speller(cells), _unguarded(cells, given)))


def _refuse_repeats(table: Table, claims: Iterable[str], fix: str) -> None:
    """Refuse a row that says what an earlier one did. An empty claim says nothing."""
    seen: dict[str, int] = {}
    for row, claim in enumerate(claims):
        if claim and seen.setdefault(claim, row) != row:
            raise HedgerowError(f"{table.place(row)}: {claim} on {table.place(seen[claim])} too. {fix}")


def _in_file(place: Place, given: Path | Frame) -> Place:
    return lambda row: f"{given}: {place(row)}"


def _rounds(table: Table) -> Ints:
    rounds = _numbers(table, "round")
    counted = (rounds >= 1) & (rounds < 2**53) & (rounds == np.round(rounds))
    table.require(counted, "round must be a whole number, counting from 1.")
    return rounds.astype(np.int64)


def _numbers(table: Table, name: str) -> Floats:
    numbers = table.numbers(name)
    table.require(~(abs(numbers) > LARGEST), f"{name} must be finite, and at most {LARGEST:g}.")
    return numbers
