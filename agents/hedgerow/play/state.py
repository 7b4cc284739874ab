"""The state of play. Each of its arrays is declared here, and nowhere else.

The engine holds a packed copy of them, a sweep's stack many copies, and a checkpoint a stored one.
Allocating, packing, copying, restarting and storing all follow from the declarations.
"""

import functools
from dataclasses import dataclass, field, fields
from enum import StrEnum
from typing import Any

from hedgerow.arrays import Floats
from hedgerow.play.cells import Cells

DISCOUNTED, PLAIN, AVERAGED = range(3)  # the accounts, in which a round weighs aₜ, 1 and γₜ
ONE, GAMMA = -2, -1  # in arrays by weight, where these two come after each schedule's aₜ
FIGURES = ("rate", "loss", "discounted_regret", "average_regret", "regret_bound")  # of an agent


class Axis(StrEnum):
    """What an array has a number for, along its last axis.

    The engine may split a pair's agents into several groups. A sum *in parts* belongs to a pair, and
    is the total over its agents, however it is split among them. Keeping the parts lets the engine
    go on adding in the same order, to the same last digit.
    """

    NONE = "nothing: it has only its planes"
    RUN = "the run: one number, which may differ among the runs of a stack"
    EDGE = "each edge"
    CLASS_EDGE = "each edge of each class of vehicle, class after class"
    AGENT = "each agent"
    CELL = "each path of each agent"
    PAIR = "each pair"
    PATH = "each path"
    PATH_TOTAL = "each path, which the engine keeps as a total over groups of agents"
    PAIR_IN_PARTS = "each agent, as its part of its pair's sum"
    PATH_IN_PARTS = "each cell, as its part of its path's sum"


NONE, RUN, EDGE, CLASS_EDGE, AGENT, CELL, PAIR, PATH, PATH_TOTAL, PAIR_IN_PARTS, PATH_IN_PARTS = Axis


@dataclass(frozen=True)
class Array:
    """The declaration of an array of floats. Names are those of `engine.packing.Dimensions`."""

    axis: Axis
    planes: tuple[int | str, ...]  # the sizes of the axes before the last, or their names
    needs: str = ""  # the name of a feature without which it is empty
    account: bool = False  # whether a restart sets it back to 0
    averaged: int | slice | None = None  # the planes that a removal sets back to 0
    latest: bool = False  # whether it serves only to record the latest round
    counted: bool = False  # whether it must be 0 in the places of spare copies
    recorded: bool = False  # whether play changes it and `engine.frames` reads it
    source: Any = None  # for a constant of the engine: its values, given the populations and cells


def array(axis: Axis, *planes: int | str, **traits: Any) -> Any:
    """A dataclass field that declares an `Array`."""
    return field(default=None, metadata={"array": Array(axis, planes, **traits)})


@functools.cache
def declared(kind: type) -> dict[str, Array]:
    """The arrays that a dataclass declares, by name."""
    return {each.name: each.metadata["array"] for each in fields(kind) if each.metadata}


ALL = slice(None)


@dataclass(frozen=True, eq=False, kw_only=True)
class Arrays:
    """All that a round changes. One that is None holds only zeros.

    Regret counts a loss as its *excess* over the pair's cheapest path of the round. Regret is the
    same, and keeps its digits when it is tiny beside the losses.
    """

    # The agents
    strategy: Floats = array(CELL)  # π of the coming round
    memory: Floats = array(CELL, "memories")  # each rule's own
    scalars: Floats = array(AGENT, "scalars")  # each rule's own single numbers
    savings: Floats = array(CELL, needs="discovery")  # the most that a look has shown; 1 if given
    born: Floats = array(AGENT, recorded=True)  # the round after which it had played none
    leaving: Floats = array(AGENT)  # 1 if a newcomer is to take its place in the coming round
    guarded: Floats = array(AGENT)  # how many of its steps were cut short
    start_term: Floats = array(AGENT)  # the ln(1/π_min) of its regret bound, or NaN if that is void

    # The traffic
    shares: Floats = array(PATH_TOTAL, 3, recorded=True)  # μₜ in plane t % 3, from t − 1 to t + 1
    losses: Floats = array(CLASS_EDGE, "days", "history")  # [real, then mean if days vary; t % history]
    flow_totals: Floats = array(CLASS_EDGE, recorded=True)  # Σφ since round 1
    departed: Floats = array(NONE, 2)  # the round of the latest closure, and the mass that it moved

    # Regret, summed since the last restart. The planes are DISCOUNTED, PLAIN and AVERAGED.
    elapsed: Floats = array(RUN, "weights", account=True, averaged=GAMMA, recorded=True)  # Σ weight
    paid: Floats = array(AGENT, 2, account=True)  # Σ weight·(its excess)
    totals: Floats = array(PATH, 3, account=True, averaged=AVERAGED, recorded=True)  # Σ weight·excess
    own_totals: Floats = array(CELL, 2, account=True, needs="sampling")  # had it alone switched
    spreads: Floats = array(PAIR, 2, account=True)  # Σ(as)² and max as, where s = max ℓ − min ℓ
    loss_sums: Floats = array(CLASS_EDGE, "weights", account=True, averaged=GAMMA, needs="discovery")

    # Averages, summed since the last restart or removal
    averaged_rounds: Floats = array(NONE, 1, account=True, averaged=ALL)
    share_sums: Floats = array(PATH_IN_PARTS, account=True, averaged=ALL, recorded=True)  # Σγμ
    mean_sums: Floats = array(  # Σγ⟨μ, excess⟩ and Σ⟨μ, ℓ⟩
        PAIR_IN_PARTS, 2, account=True, averaged=ALL, recorded=True
    )
    flow_sums: Floats = array(CLASS_EDGE, account=True, averaged=ALL, recorded=True)  # Σγφ
    cost_sums: Floats = array(CLASS_EDGE, account=True, averaged=ALL, recorded=True)  # Σφc

    # The latest round, as it was played
    figures: Floats = array(AGENT, len(FIGURES), latest=True, recorded=True)
    played: Floats = array(CELL, latest=True, recorded=True)  # π
    taken: Floats = array(CELL, latest=True, recorded=True, needs="sampling")  # 1 for its path
    flows: Floats = array(CLASS_EDGE, latest=True, recorded=True)  # φ, in car units
    day_factors: Floats = array(EDGE, latest=True, recorded=True, needs="variation")


@dataclass(frozen=True, eq=False, kw_only=True)
class State(Arrays):
    """The arrays in their plain form, which is the truth: an engine can be thrown away."""

    round: int  # how many have been played
    cells: Cells

    def arrays(self) -> dict[str, Floats]:
        """Those that are not None, by name."""
        named = {name: getattr(self, name) for name in declared(State)}
        return {name: values for name, values in named.items() if values is not None}
