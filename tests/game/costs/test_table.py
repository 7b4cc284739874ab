import numba
import numpy as np
import pytest

from hedgerow.compiled.lanes import WIDTH
from hedgerow.game.costs.edge_costs import Costs
from hedgerow.game.costs.table import evaluate_some


@numba.njit
def some_costs(table, edges, flows, extra):
    out = np.empty(len(edges))
    evaluate_some(table, edges[:-WIDTH], flows, extra, out)
    return out[:-WIDTH]


@pytest.mark.parametrize("count", [0, 1, 8, 37])
@pytest.mark.parametrize("extra", [0.0, 0.7])
def test_some_edges_are_priced_as_their_formulas_say(count, extra):
    rng = np.random.default_rng(count)
    times, capacities, powers = rng.uniform(1, 9, 9), rng.uniform(1, 9, 9), np.resize([4, 4.446, 0.5], 9)
    costs = Costs.bpr(times, 0.15, capacities, powers).replace(np.array([1, 3]), ["exp(x)", "1/(3 - x)"])
    flows = np.array([2.0, 1.0, 0.0, 2.5, 30.0, 4.0, 0.0, 1e-3, 5.0])
    x = flows + extra
    expected = times * (1 + 0.15 * (x / capacities) ** powers)
    expected[[1, 3]] = np.exp(x[1]), np.inf if extra else 2.0
    edges = rng.permutation(np.arange(count + WIDTH, dtype=np.uint32) % 9)
    found = some_costs(costs.table, edges, flows, extra)
    np.testing.assert_allclose(found, expected[edges[:count]], rtol=2e-15)
