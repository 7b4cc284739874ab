import numpy as np
import pytest

from hedgerow.game.paths.sets import Paths
from random_games import network_of, routes_of


def random_routes(rng, pairs=6):
    """Few edges and short routes, so that two draws overlap. Some pairs have no path."""
    draws = [[rng.integers(3, size=rng.integers(1, 4)) for _ in range(rng.integers(6))] for _ in range(pairs)]
    return [[list(route) for route in dict.fromkeys(tuple(r.tolist()) for r in pair)] for pair in draws]


@pytest.mark.parametrize("seed", range(20))
def test_rearranging_agrees_with_lists(seed):
    rng = np.random.default_rng(seed)
    routes, others = random_routes(rng), random_routes(rng)
    paths = Paths.from_routes(routes)
    assert routes_of(paths) == routes
    assert paths.pairs.tolist() == [k for k, pair in enumerate(routes) for _ in pair]
    assert routes_of(Paths.concatenate([paths, Paths.from_routes(others)])) == routes + others
    pairs = rng.integers(6, size=9)
    assert routes_of(paths.take_pairs(pairs)) == [routes[k] for k in pairs]
    mask = rng.random(len(paths)) < 0.5
    marks = iter(mask)
    assert routes_of(paths.select(mask)) == [[route for route in pair if next(marks)] for pair in routes]


@pytest.mark.parametrize("seed", range(20))
def test_a_union_keeps_order_and_says_where_paths_went(seed):
    rng = np.random.default_rng(seed)
    routes, others = random_routes(rng), random_routes(rng)
    sides = Paths.from_routes(routes), Paths.from_routes(others)
    union, *positions = sides[0].union(sides[1])
    assert routes_of(union) == [a + [r for r in b if r not in a] for a, b in zip(routes, others, strict=True)]
    for side, places in zip(sides, positions, strict=True):
        assert union.pairs[places].tolist() == side.pairs.tolist()
        assert [union.route(p).tolist() for p in places] == [side.route(p).tolist() for p in range(len(side))]


def test_sums_and_loads_are_products_with_the_incidence_matrix():
    rng = np.random.default_rng(0)
    paths = Paths.from_routes(random_routes(rng))
    incidence = np.array([np.bincount(paths.route(p), minlength=4) for p in range(len(paths))])
    values, flows = rng.random((5, 4)), rng.random((5, len(paths)))
    np.testing.assert_allclose(paths.sums(values), values @ incidence.T, rtol=1e-14)
    np.testing.assert_allclose(paths.loads(flows, 4), flows @ incidence, rtol=1e-14)
    np.testing.assert_array_equal(paths.sums(values[2]), paths.sums(values)[2])
    np.testing.assert_array_equal(paths.loads(flows[2], 4), paths.loads(flows, 4)[2])


def test_sums_run_from_the_first_edge_to_the_last():
    paths = Paths.from_routes([[[0, 1, 2], [2, 1, 0]]])
    assert paths.sums(np.array([1e16, 1.0, 1.0])).tolist() == [1e16, 1e16 + 2]


def test_labels_mark_parallel_edges_and_keep_names():
    network = network_of(("Zürich", "a", 1), ("Zürich", "a", 2), ("a", "007", 1), ("a", "007", 1))
    labels = Paths.from_routes([[[1, 2], [0, 3]], [], [[3]]]).labels(network)
    labels.validate(full=True)
    assert labels.to_pylist() == ["Zürich>a#2>007", "Zürich>a>007#2", "a>007#2"]
    assert Paths.from_routes([]).labels(network).to_pylist() == []
