"""Charging rounds to the accounts, and reading regret from them."""

from dataclasses import dataclass

import numpy as np

from hedgerow.arrays import Floats
from hedgerow.compiled.jit import helper, inline
from hedgerow.compiled.lanes import Value, multiply_add, where
from hedgerow.compiled.record import Record
from hedgerow.compiled.rows import rows
from hedgerow.engine.crowd import Block, Crowd
from hedgerow.learning.simplex import Rows
from hedgerow.play.order import DISCOUNTED, FIGURES, PLAIN

RATE, LOSS, DISCOUNTED_REGRET, AVERAGE_REGRET, REGRET_BOUND = range(len(FIGURES))
FIGURE_COUNT = len(FIGURES)


@dataclass(frozen=True, eq=False)
class Ledger(Record):
    """The packed form of these entries of `Accounts` and `State`."""

    paid: Floats  # [tile, DISCOUNTED or PLAIN]
    totals: Floats  # [account, path row]
    own_totals: Floats  # [DISCOUNTED or PLAIN, row]
    by_own_totals: Floats  # [block]: 1 where regret is measured against those
    spreads: Floats  # [block, 2]
    start_term: Floats  # [tile]
    figures: Floats  # [tile, FIGURES]: of the latest round that asked for them


@inline
def charge(ledger: Ledger, block: Block, trips: Floats, loss: Rows, excess: Rows, weights: tuple) -> None:
    """Enter a round's true losses in one block's accounts, and fill in `excess`."""
    paths, least = block.paths, loss.min()
    for p in range(paths):
        excess[p] = loss[p] - least
    for account in range(3):
        totals = path_totals(ledger, block, account)
        for p in range(paths):
            totals[p] = multiply_add(weights[account], excess[p], totals[p])
    spreads = rows(ledger.spreads, 2 * block.number, 2)
    spread = weights[DISCOUNTED] * excess.max()
    spreads[0] += spread * spread
    spreads[1] = max(spreads[1], spread)
    for level in range(block.depth):
        paid = rows(ledger.paid, 2 * (block.tile + level), 2)
        bill = excess.dot(rows(trips, block.row + level * paths, paths))
        paid[DISCOUNTED] = multiply_add(weights[DISCOUNTED], bill, paid[DISCOUNTED])
        paid[PLAIN] += bill


@helper(_nrt=False)
def keep_figures(
    crowd: Crowd, ledger: Ledger, block: Block, method: Value, trips: Floats, loss: Rows, clock: tuple
) -> None:
    """Work out each agent's figures for a round that has been charged. `clock` is (aₜ, Σa, Σ1)."""
    schedule, elapsed = clock[0], clock[1:]
    pair_best = path_totals(ledger, block, DISCOUNTED).min(), path_totals(ledger, block, PLAIN).min()
    spreads = rows(ledger.spreads, 2 * block.number, 2)
    for level in range(block.depth):
        tile, row = block.tile + level, block.row + level * block.paths
        best = _own_best(ledger, block, row, pair_best) if method.sampled else pair_best
        figures = rows(ledger.figures, FIGURE_COUNT * tile, FIGURE_COUNT)
        paid = rows(ledger.paid, 2 * tile, 2)
        rate = rows(crowd.rate, tile, 1)[0]
        figures[RATE] = rate * schedule
        if method.own_schedule >= 0:
            own = rate * rows(crowd.memory, method.own_schedule * len(crowd.strategy) + row, 1)[0]
            figures[RATE] = where(rate > 0.0, where(own < np.inf, own, np.nan), 0.0)
        figures[LOSS] = loss.dot(rows(trips, row, block.paths))
        figures[DISCOUNTED_REGRET] = (paid[DISCOUNTED] - best[DISCOUNTED]) / elapsed[DISCOUNTED]
        figures[AVERAGE_REGRET] = (paid[PLAIN] - best[PLAIN]) / elapsed[PLAIN]
        step = rate * (1.0 / crowd.loss_scale)
        terms = rows(ledger.start_term, tile, 1)[0] + method.bound_constant * step * step * spreads[0]
        bound = terms / (step * elapsed[DISCOUNTED])
        unguarded = rows(crowd.guarded, tile, 1)[0] == 0.0
        applies = (bound < np.inf) & (step * spreads[1] <= method.bound_step) & unguarded
        figures[REGRET_BOUND] = where(applies, bound, np.nan)


@inline
def _own_best(ledger: Ledger, block: Block, row: int, pair_best: tuple) -> tuple:
    own = rows(ledger.by_own_totals, block.number, 1)[0] > 0.0
    return (
        where(own, own_totals(ledger, block, DISCOUNTED, row).min(), pair_best[DISCOUNTED]),
        where(own, own_totals(ledger, block, PLAIN, row).min(), pair_best[PLAIN]),
    )


@inline
def path_totals(ledger: Ledger, block: Block, account: int) -> Rows:
    return rows(ledger.totals, account * ledger.totals.shape[1] + block.path_row, block.paths)


@inline
def own_totals(ledger: Ledger, block: Block, account: int, row: int) -> Rows:
    return rows(ledger.own_totals, account * ledger.own_totals.shape[1] + row, block.paths)
