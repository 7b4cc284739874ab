"""From a round's flows to its edges' losses."""

import numpy as np

from hedgerow.compiled.elementary import exp_below_overflow
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import WIDTH, as_word
from hedgerow.compiled.rows import rows
from hedgerow.engine.records import Days, Roads
from hedgerow.game.costs.edge_costs import evaluate
from hedgerow.game.paths.switching import LARGEST_COST
from hedgerow.learning.draws import draw, normals


@inline
def price(roads: Roads, t: int) -> bool:
    """Set each edge's cost and loss, and say whether all are finite."""
    evaluate(roads.cost_table, roads.flows, roads.costs)
    if roads.marginal:
        evaluate(roads.untolled_table, roads.flows, roads.untolled)
    losses, untolled, tolls = roads.losses[0, day_of(roads, t)], roads.untolled, roads.tolls
    finite = True
    for edge in range(len(losses)):
        losses[edge] = untolled[edge] + tolls[edge]
        finite &= losses[edge] < LARGEST_COST
    if finite and roads.days.spread:
        _vary(roads, t)
    return finite


@inline
def day_of(roads: Roads, t: int) -> int:
    """Where the edges' losses of round t are, if that is at most the longest delay ago."""
    kept = roads.losses.shape[1]
    return t % kept if kept > 1 else 0


@helper(_nrt=False)
def _vary(roads: Roads, t: int) -> None:
    """Keep the average day's losses, and turn the round's into those of its own day."""
    _draw_factors(roads.days, t)
    losses, mean = roads.losses[0, day_of(roads, t)], roads.losses[1, day_of(roads, t)]
    factors, costs, fixed = roads.days.factors, roads.costs, roads.included_tolls
    flows, cost_sums = roads.flows, roads.cost_sums
    for edge in range(len(losses)):
        extra = (costs[edge] - fixed[edge]) * (factors[edge] - 1.0)
        mean[edge] = losses[edge]
        losses[edge] += extra
        cost_sums[edge] += flows[edge] * extra


@inline
def _draw_factors(days: Days, t: int) -> None:
    """exp(sz − s²/2), where edges 2n and 2n + 1 have the n-th pair of the round's normals."""
    stream, count, spread = draw(days.stream[0], np.uint64(t)), len(days.numbers), days.spread
    for row in range(count):
        even, odd = normals(stream, as_word(rows(days.numbers, row, 1)[0]))
        rows(days.drawn, row, 1)[0] = exp_below_overflow(spread * even - spread * spread / 2)
        rows(days.drawn, count + row, 1)[0] = exp_below_overflow(spread * odd - spread * spread / 2)
    factors, drawn = days.factors, days.drawn.flat
    for edge in range(len(factors)):
        factors[edge] = drawn[np.uint64((edge & 1) * count * WIDTH + (edge >> 1))]
