"""A run's tables as arrays by round, for the statements that sum over every round."""

from functools import cached_property

import numpy as np
import pandas as pd

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.results.results import Results
from hedgerow.scenario import Scenario
from hedgerow.scenario.sections import GAME_KEYS
from hedgerow.theory.path_game import PathGame


def every_round(results: Results, name: str) -> pd.DataFrame:
    """One of the tables, which must not have been thinned."""
    table = getattr(results, name)
    if table["round"].nunique() < results.info["rounds_played"]:
        more = " and record.strategies = true" * (name == "strategies")
        raise HedgerowError(f"this needs every round of the {name} table. Run with record.every = 1{more}.")
    return table


class History:
    """The rounds of one unchanging game. A *cell* is one open path of one agent."""

    def __init__(self, results: Results) -> None:
        self.results, self.scale = results, results.info["loss_scale"]
        self.rounds = np.arange(1, results.info["rounds_played"] + 1)
        stayed = np.count_nonzero(results.regret["round"] == self.rounds[-1])
        keys = results.info["scenario"]
        changed = (
            results.info["changes_made"] or results.rounds["average_potential_gap"].iloc[-1:].isna().any()
        )
        if len(results.info["stages"]) > 1 or changed or stayed < len(results.agents):
            raise HedgerowError("this needs one game throughout. Run without events, and remove no players.")
        if keys["network"]["variation"] or any(each["sample"] for each in keys["populations"].values()):
            raise HedgerowError("this needs the losses of the mean game. Run without variation or sample.")
        if results.info.get("discovering"):
            raise HedgerowError('this needs fixed sets of paths. Run with paths = "equilibrium".')

    @cached_property
    def game(self) -> PathGame:
        """The game alone is built again, so that the user's own rules and schedules are not needed."""
        keys = self.results.info["scenario"]
        populations = {
            name: {key: each[key] for key in GAME_KEYS if key in each}
            for name, each in keys["populations"].items()
        }
        return PathGame.of(Scenario(**keys | {"populations": populations, "controller": None}))

    def by_path(self, column: str) -> Floats:
        """A column of the paths table, by [round, open path]."""
        table = every_round(self.results, "paths")
        return self._by_round(table[column][table["loss"].notna()])

    def by_agent(self, column: str) -> Floats:
        """A column of the regret table, by [round, agent]."""
        return self._by_round(every_round(self.results, "regret")[column])

    def strategies(self) -> Floats:
        """π by [round, cell]."""
        table = every_round(self.results, "strategies")
        return self._by_round(table["probability"][self.game.numbers(table) >= 0])

    def cells(self, t: int = 1) -> pd.DataFrame:
        """The strategies of round t, with each path's `number`."""
        table = self.results.strategies.query("round == @t")
        if table.empty:
            raise HedgerowError(f"there are no strategies for round {t}. Run with record.strategies = true.")
        return table.assign(number=self.game.numbers(table)).query("number >= 0")

    def shared_rate(self) -> Floats:
        """The ηₜ that all agents have."""
        rates = self.by_agent("rate")
        if (rates != rates[:, :1]).any():
            raise HedgerowError("this needs one rate for all agents. Give all the same rate, with no spread.")
        return rates[:, 0]

    def spreads(self) -> Floats:
        """sₜ: the largest difference between the losses of two paths of one pair."""
        losses, starts = self.by_path("loss"), self.game.paths.pair_starts[:-1]
        return (np.maximum.reduceat(losses, starts, 1) - np.minimum.reduceat(losses, starts, 1)).max(1)

    def _by_round(self, column: pd.Series) -> Floats:
        return column.to_numpy(float).reshape(len(self.rounds), -1)


def clock(rates: Floats) -> Floats:
    """τₜ = η₁ + … + ηₜ₋₁, along the first axis.

    >>> clock(np.array([1.0, 0.5, 0.25]))
    array([0. , 1. , 1.5])
    """
    return np.insert(rates[:-1].cumsum(0), 0, 0.0, axis=0)
