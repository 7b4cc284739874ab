"""What can be said of a point μ: whether it is at rest, and how fast the potential falls there."""

from collections.abc import Mapping
from typing import Literal, TypeAlias

import numpy as np
import pandas as pd

from hedgerow.arrays import Floats
from hedgerow.errors import HedgerowError
from hedgerow.game.paths.shortest import relative_gaps
from hedgerow.scenario import Scenario
from hedgerow.theory.path_game import PathGame

Point: TypeAlias = pd.DataFrame | Mapping[str, Mapping[str, float]]


def classify(
    scenario: Scenario, point: Point, tolerance: float = 1e-8
) -> Literal["nash", "stationary", "neither"]:
    """Is no path of the whole network cheaper than those in use, or do those in use merely cost the same?

    `point` is shares by population and path, or one round's rows of a paths table. `tolerance` is
    a share of the total loss.

    >>> pigou = Scenario(network={"name": "pigou"}, populations={"all": {"origin": "s", "destination": "t"}})
    >>> [classify(pigou, {"all": {"s>t": 1 - x, "s>t#2": x}}) for x in (0, 0.5, 1)]
    ['stationary', 'neither', 'nash']
    """
    game = PathGame.of(scenario)
    shares = _finite_point(game, point if isinstance(point, pd.DataFrame) else _as_table(point))
    if relative_gaps(game.game, game.flows(shares)) <= tolerance:
        return "nash"
    flows = game.masses * shares
    at_rest = flows @ abs(game.excess(shares)) <= tolerance * (flows @ game.losses(shares))
    return "stationary" if at_rest else "neither"


def lyapunov(scenario: Scenario, trajectory: pd.DataFrame) -> pd.DataFrame:
    """V along a table from `hr.replicator`: the columns time, potential, potential_gap and derivative.

    The derivative is that of the replicator equation at μ: dV/dτ = −Σₖ mₖ·Var(ℓ under μᵏ)/ρ.
    """
    game, rows = PathGame.of(scenario), []
    for time, table in trajectory.drop_duplicates().groupby("time"):
        shares = _finite_point(game, table)
        potential, variance = game.potential(shares), (game.masses * shares) @ game.excess(shares) ** 2
        gap = potential - game.opening.reference.optimal_potential
        rows.append((time, potential, gap, -variance / game.loss_scale))
    return pd.DataFrame(rows, columns=["time", "potential", "potential_gap", "derivative"])


def _finite_point(game: PathGame, table: pd.DataFrame) -> Floats:
    shares = game.shares_in(table)
    if not np.isfinite(game.losses(shares)).all():
        raise HedgerowError("a path has no finite loss at this point. Give one within the costs' domains.")
    return shares


def _as_table(point: Mapping[str, Mapping[str, float]]) -> pd.DataFrame:
    rows = [(name, path, share) for name, shares in point.items() for path, share in shares.items()]
    return pd.DataFrame(rows, columns=["population", "path", "share"])
