"""How large a constant rate Hedge can take."""

import math
from dataclasses import dataclass

from hedgerow.errors import located
from hedgerow.game import monotone
from hedgerow.scenario import Scenario
from hedgerow.theory.path_game import PathGame
from hedgerow.theory.stability import stiffness

MOST_WORK = 1e8  # for the exact monotone limit: a fraction of a second


@dataclass(frozen=True)
class StepLimits:
    """Limits on one constant rate η that all agents share, without delay. Divide by ρ for steps α."""

    monotone: float  # up to this, V never rises
    stable: float  # below this, the equilibrium of a uniform start attracts; a delay of 1 halves it
    exact: bool  # false where `monotone` comes from the cheap form, which is safe but smaller

    @classmethod
    def of(cls, game: PathGame) -> "StepLimits":
        exact = monotone.exact_work(game.paths) <= MOST_WORK
        curvature = monotone.curvature(game.game, game.paths, game.game.demand.masses, exact)
        limits = _ratio(monotone.LIMIT, curvature), _ratio(2, stiffness(game))
        return cls(limits[0] * game.loss_scale, limits[1] * game.loss_scale, exact)


def step_limits(scenario: Scenario) -> StepLimits:
    """The limits of the scenario's opening game, on its paths. ∞ means that there is none.

    >>> twins = {"edges": [{"from": "s", "to": "t", "cost": "x"}] * 2}
    >>> drivers = {"origin": "s", "destination": "t"}
    >>> limits = step_limits(Scenario(loss_scale=1, network=twins, populations={"drivers": drivers}))
    >>> round(limits.monotone, 9), round(limits.stable, 9)
    (4.0, 4.0)
    """
    game = PathGame.of(scenario)
    game.say_if_standing_in(scenario)
    with located(scenario.source):
        return StepLimits.of(game)


def _ratio(limit: float, eigenvalue: float) -> float:
    return limit / eigenvalue if eigenvalue > 0 else math.inf
