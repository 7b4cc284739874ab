"""Where the agents stand before round 1."""

import numpy as np

from hedgerow.arrays import Bools, Floats, Ints, reduce_runs
from hedgerow.errors import HedgerowError, located, suggestion
from hedgerow.learning.draws import substreams, uniforms
from hedgerow.play.cells import Cells, proportional
from hedgerow.play.state import State
from hedgerow.population import Populations


def first_state(populations: Populations) -> State:
    """Given many runs' populations, an array in which they differ has a first axis of runs."""
    opening = populations.opening
    is_open = opening.paths.are_open(opening.game.network)
    cells = Cells(opening.timeline.network, populations.pairs, opening.paths, is_open)
    with located(populations.scenario.source):
        strategy, start_term = _first_strategies(populations, cells)
    discovers = opening.path_sets.discovers[populations.pairs]
    return State(
        round=0,
        cells=cells,
        strategy=strategy,
        savings=np.sign(strategy) if discovers.any() else None,  # type: ignore[arg-type]
        born=-populations.first_ages if populations.first_ages.any() else None,  # type: ignore[arg-type]
        start_term=np.where(discovers | populations.own_schedules, np.nan, start_term),
    )


def _first_strategies(populations: Populations, cells: Cells) -> tuple[Floats, Floats]:
    """π by cell, and ln(1/π_min) by agent."""
    shared, tables = _shared_weights(populations), populations.opening.path_sets.start_tables
    at_random = [section.start == "random" for section in populations.sections]
    if not (any(at_random) or tables):
        shares, terms = _normalised(shared, cells.is_open, cells.open_counts)
        return shares[cells.path_numbers], terms[cells.pairs]
    weights = shared[cells.path_numbers]
    for name, table in tables.items():
        agents = populations.agents_of(populations.names.index(name))
        names = populations.rosters[name].names if name in populations.rosters else []
        with located(f"populations.{name}.start"):
            owners, ranks, probabilities = table.matched(agents, names, cells.pairs, cells.paths)
        weights[cells.starts[agents.start] : cells.starts[agents.stop]] = 0.0
        weights[cells.starts[owners] + ranks] = probabilities
    if any(at_random):
        draws = uniforms(substreams(populations.agent_streams("start"), cells.starts))
        random = populations.by_agent(at_random).repeat(cells.sizes)
        weights = np.where(random, -np.log(draws), weights)
    return _normalised(weights, cells.open_cells, cells.open_sizes)


def _shared_weights(populations: Populations) -> Floats:
    """By path, for the populations whose agents all start alike. The others have 1."""
    opening, timeline = populations.opening, populations.timeline
    weights = np.ones(len(opening.paths))
    for number, (name, section) in enumerate(populations.scenario.populations.items()):
        own = populations.paths_of(number, opening.paths)
        if section.start == "equilibrium":
            assert opening.equilibrium_shares is not None
            weights[own] = opening.equilibrium_shares[own]
        elif isinstance(section.start, dict):
            paths = opening.paths.take_pairs(timeline.pair_starts[[number]])
            labels = paths.labels(timeline.network).to_pylist()
            for label in section.start.keys() - set(labels):
                hint = suggestion(label, labels)
                raise HedgerowError(f'populations.{name}.start: "{label}" is not among its paths. {hint}')
            timeline.routes(name, "start", labels[:1])  # it must have one pair
            weights[own] = [section.start.get(label, 0.0) for label in labels]
    return weights


def _normalised(weights: Floats, is_open: Bools | slice, sizes: Ints) -> tuple[Floats, Floats]:
    shares = np.zeros(weights.shape)
    shares[..., is_open] = proportional(weights[..., is_open], sizes)
    with np.errstate(divide="ignore"):
        return shares, 0.0 - np.log(reduce_runs(np.minimum, shares[..., is_open], sizes, empty=1.0))
