"""The accounts from which regret is read.

Losses enter them as the excess over the round's cheapest path. Regret is the same, and keeps its
digits when it is tiny beside the losses.
"""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import multiply_add, where
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import Block, Crowd
from hedgerow.learning.simplex import Rows

DISCOUNTED, PLAIN, AVERAGED = range(3)  # a round's weights in the accounts: aₜ, 1 and γₜ
REPORT = ("rate", "loss", "discounted_regret", "average_regret", "regret_bound")
RATE, LOSS, DISCOUNTED_REGRET, AVERAGE_REGRET, REGRET_BOUND = range(len(REPORT))


@dataclass(frozen=True, eq=False)
class Ledger(Record):
    """Running sums. The last axis of each array is the lane."""

    paid: Floats  # [tile, DISCOUNTED or PLAIN]: Σ weight·⟨π, ℓ⟩
    totals: Floats  # [weight, path row]: Σ weight·ℓ
    spreads: Floats  # [block]: Σ(as)² and max as, where s = max ℓ − min ℓ
    surprise: Floats  # [tile]: ln(1/π_min) of the start, or NaN where no regret bound applies
    report: Floats  # [tile, REPORT]: of the latest round that asked for it


@inline
def charge(crowd: Crowd, ledger: Ledger, block: Block, loss: Rows, excess: Rows, weights: tuple) -> None:
    """Enter a round's true losses in one block's accounts, and fill in `excess`."""
    paths, first_tile, first_row, least = block.paths, block.tile, block.row, loss.min()
    for p in range(paths):
        excess[p] = loss[p] - least
    for account in range(3):
        totals = path_totals(ledger, block, account)
        for p in range(paths):
            totals[p] = multiply_add(weights[account], excess[p], totals[p])
    spreads, spread = rows(ledger.spreads, 2 * block.number, 2), weights[DISCOUNTED] * excess.max()
    spreads[0], spreads[1] = spreads[0] + spread * spread, max(spreads[1], spread)
    for level in range(block.depth):
        paid, bill = (
            rows(ledger.paid, 2 * (first_tile + level), 2),
            excess.dot(rows(crowd.strategy, first_row + level * paths, paths)),
        )
        paid[DISCOUNTED] = multiply_add(weights[DISCOUNTED], bill, paid[DISCOUNTED])
        paid[PLAIN] += bill


@helper(_nrt=False)
def report(
    crowd: Crowd, ledger: Ledger, block: Block, loss: Rows, schedule: float, elapsed: tuple, bound: tuple
) -> None:
    """Work out each agent's figures for a round that has been charged.

    `elapsed` is (Σa, Σ1), and `bound` the rule's entry in REGRET_BOUNDS.
    """
    best = path_totals(ledger, block, DISCOUNTED).min(), path_totals(ledger, block, PLAIN).min()
    spreads = rows(ledger.spreads, 2 * block.number, 2)
    for level in range(block.depth):
        tile = block.tile + level
        figures, paid = rows(ledger.report, len(REPORT) * tile, len(REPORT)), rows(ledger.paid, 2 * tile, 2)
        rate = rows(crowd.rate, tile, 1)[0]
        figures[RATE] = rate * schedule
        figures[LOSS] = loss.dot(rows(crowd.strategy, block.row + level * block.paths, block.paths))
        figures[DISCOUNTED_REGRET] = (paid[DISCOUNTED] - best[DISCOUNTED]) / elapsed[DISCOUNTED]
        figures[AVERAGE_REGRET] = (paid[PLAIN] - best[PLAIN]) / elapsed[PLAIN]
        step = rate * (1.0 / crowd.loss_scale)
        limit = (rows(ledger.surprise, tile, 1)[0] + bound[0] * step * step * spreads[0]) / (
            step * elapsed[DISCOUNTED]
        )
        applies = (
            (limit < np.inf) & (step * spreads[1] <= bound[1]) & (rows(crowd.guarded, tile, 1)[0] == 0.0)
        )
        figures[REGRET_BOUND] = where(applies, limit, np.nan)


@inline
def path_totals(ledger: Ledger, block: Block, account: int) -> Rows:
    return rows(ledger.totals, account * ledger.totals.shape[1] + block.path_row, block.paths)
