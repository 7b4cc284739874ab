"""Words for a round that could not be finished."""

import numpy as np

from hedgerow.engine.compiler import why_failed
from hedgerow.engine.records import Packed
from hedgerow.engine.rounds import BAD_COST
from hedgerow.engine.sampling import ENDLESS_SURCHARGE
from hedgerow.game.network import Game
from hedgerow.game.paths.switching import LARGEST_COST
from hedgerow.population import Populations


def explain(outcome: int, packed: Packed, game: Game, populations: Populations) -> str:
    """`outcome` is BAD_COST or BAD_RULE."""
    t, flows, labels = packed.clock.item(), packed.roads.flows, game.network.edge_labels
    if outcome == BAD_COST:
        edge = int(np.argmin(game.losses(flows) < LARGEST_COST))
        return (
            f"round {t + 1}: edge {labels[edge]} has no finite cost at its flow of {flows[edge]:.6g}, which"
            " is beyond its domain or overflows. Lower the mass or the rates, or change the start or cost."
        )
    if not (packed.trips.surcharges < ENDLESS_SURCHARGE).all():
        heaviest = (packed.columns.mass / packed.columns.members).max()
        edge = int(np.argmin(game.losses(flows + heaviest) < ENDLESS_SURCHARGE))
        return (
            f"round {t}: an edge such as {labels[edge]} would have no finite cost if one more driver who"
            " samples switched to it. Use more agents, so that each weighs less, or a cost without a limit."
        )
    method = populations.methods[packed.crowd.blocks["method"][packed.faults.max() - 1]]
    return f"round {t}: {why_failed(method.rule, packed.crowd)}"
