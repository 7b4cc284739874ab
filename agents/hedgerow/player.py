"""The player: a Mesa agent whose numbers live in the model's arrays."""

import math
from typing import TYPE_CHECKING

import mesa
import numpy as np
from numpy.typing import ArrayLike

from hedgerow.arrays import Bools, Floats
from hedgerow.errors import HedgerowError

if TYPE_CHECKING:
    from hedgerow.model import RoutingModel


def _figure(name: str, meaning: str) -> property:
    def read(player: "Player") -> float:
        scheduler = player.model.scheduler
        return scheduler.engine.figure(player._number, name) if scheduler.round else math.nan

    return property(read, doc=f"{meaning} As of the latest round, and NaN before the first.")


class Player(mesa.Agent):
    """A driver, who splits its mass over its paths by its own distribution.

    The model makes its players. To learn in plain Python, subclass this, write `learn`, and give
    the class as a population's `rule`; the rule's parameters reach `__init__` as keywords.
    """

    model: "RoutingModel"

    def __init__(self, model: "RoutingModel", number: int) -> None:
        self._number = number  # not a view of the arrays, which would go stale in a pickle
        super().__init__(model)

    def learn(self, losses: Floats, step: float) -> ArrayLike:
        """Return the next distribution, given the observed losses and the step α = η/ρ.

        A closed path's loss is infinite. Meanwhile, every player's `distribution` is the one it just played.
        """
        raise HedgerowError(f"{type(self).__name__} needs a method learn(self, losses, step).")

    rate = _figure("rate", "η.")
    loss = _figure("loss", "⟨π, ℓ⟩, on the true losses.")
    discounted_regret = _figure("discounted_regret", "Regret with each round weighted by the rate schedule.")
    average_regret = _figure("average_regret", "Regret with all rounds weighted alike.")
    regret_bound = _figure("regret_bound", "The bound on the discounted regret, or NaN where none applies.")

    @property
    def population(self) -> str:
        roster = self.model.scheduler.roster
        return roster.names[roster.populations[self._number]]

    @property
    def mass(self) -> float:
        scheduler, pair = self.model.scheduler, self.model.scheduler.roster.pairs[self._number]
        stage = scheduler.world.stage_at(max(scheduler.round, 1))
        return float(stage.game.demand.masses[pair] / scheduler.roster.pair_agents[pair])

    @property
    def paths(self) -> list[str]:
        """The labels of its paths, closed ones included."""
        return self.model.world.labels[self._paths()].to_pylist()[: len(self._open())]

    @property
    def distribution(self) -> Floats:
        """A copy of what it will play next, in the order of `paths`. Assign to change it."""
        scheduler = self.model.scheduler
        state = scheduler.engine.state
        return self._read(state.played if scheduler.frozen else state.crowd.strategy, closed=0.0)

    @distribution.setter
    def distribution(self, value: ArrayLike) -> None:
        shares, is_open = np.asarray(value, float), self._open()
        if shares.shape != is_open.shape or not (shares.min() >= 0 and abs(shares.sum() - 1) <= 1e-6):
            raise HedgerowError(
                f"{self._name()}: expected {len(is_open)} probabilities that sum to 1, got {shares}."
            )
        if shares[~is_open].any():
            raise HedgerowError(f"{self._name()}: {shares} uses a closed path. Give closed paths 0.")
        self.model.scheduler.assign(self._number, shares[is_open] / shares.sum())

    @property
    def rate_factor(self) -> float:
        """What its population's rate is multiplied by. Assign to change it."""
        return float(self.model.scheduler.roster.rate_factors[self._number])

    @rate_factor.setter
    def rate_factor(self, value: float) -> None:
        if not 0 <= value < math.inf:
            raise HedgerowError(
                f"{self._name()}: rate_factor should be a finite number, 0 or more, got {value}."
            )
        self.model.scheduler.roster.rate_factors[self._number] = value
        self.model.scheduler.engine.reassign(self._number)

    def remove(self) -> None:
        """Leave the game, mass and all. The equilibrium is solved again before the next round."""
        if self.model.scheduler.roster.present[self._number]:
            self.model.scheduler.remove(self._number)
        super().remove()

    def decide(self) -> ArrayLike:
        """Call `learn` with what this player observed in the latest round."""
        observed = self._read(self.model.scheduler.engine.state.crowd.memory[0], closed=math.inf)
        return self.learn(observed, self.rate / self.model.loss_scale)

    def _paths(self) -> slice:
        starts, pair = self.model.world.paths.pair_starts, self.model.scheduler.roster.pairs[self._number]
        return slice(starts[pair], starts[pair + 1])

    def _open(self) -> Bools:
        """Which of its known paths are open."""
        stage, own = self.model.scheduler.engine.stage, self._paths()
        return stage.offered[own][stage.known[own]]

    def _read(self, rows: Floats, closed: float) -> Floats:
        is_open = self._open()
        values = np.full(len(is_open), closed)
        values[is_open] = self.model.scheduler.engine.row_of(rows, self._number)
        return values

    def _name(self) -> str:
        return f"player {self.unique_id} of {self.population}"
