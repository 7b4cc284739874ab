"""Our short way through Numba gives what Python gives."""

import itertools

import numpy as np
import pytest

import hedgerow as hr
from hedgerow.compiled import jit
from hedgerow.compiled.jit import kernel
from hedgerow.game.paths.choice import choose_paths
from hedgerow.game.solver.equilibrium import solve
from random_games import ROUGH, SMOOTH, random_game


def ours(function, **options):
    function.__module__ = "hedgerow.example"
    return kernel(function, cached=False, **options)


@pytest.mark.parametrize("kind", [np.int64, np.int32, np.uint64, np.uint32])
def test_ranges(kind):
    def trace(start, stop, step):
        total = 0.0
        for number in range(start, stop, step):
            total = 2 * total + number + 0.5
        return total

    compiled, limits = ours(trace), np.iinfo(kind)
    steps = (1, 4, -1, -4) if limits.min else (1, 4)
    for shift in (0, min(limits.max, 2**40) - 20, max(limits.min, -(2**40)) + 4):
        for start, stop, step in itertools.product((0, 3, 8), (0, 3, 9), steps):
            bounds = start + shift, stop + shift, step
            assert compiled(*map(kind, bounds)) == trace(*bounds)


def test_negative_indices_count_back_and_bounds_are_checked_on_request():
    def swap(table, row, column, value):
        old, table[row, column] = table[row, column], value
        return old

    compiled, table, expected = ours(swap), np.arange(6).reshape(2, 3), np.arange(6).reshape(2, 3)
    for value, place in enumerate(itertools.product(range(-2, 2), range(-3, 3))):
        assert compiled(table, *place, value) == swap(expected, *place, value)
    with pytest.raises(IndexError):
        ours(swap, boundscheck=True)(table, 0, 3, 0)


@pytest.mark.parametrize(("size", "patience"), [(jit.TINY + 1, np.inf), (2, 0.0)])
def test_a_kernel_is_compiled_only_for_large_arrays_or_much_work(monkeypatch, size, patience):
    def count(values):
        return len(values)

    monkeypatch.setattr(jit, "PATIENCE", patience)
    reluctant = ours(count, python_if=jit.tiny)
    assert reluctant(np.zeros(2)) == 2
    assert not reluctant.signatures
    assert reluctant(np.zeros(size)) == size
    assert reluctant.signatures


def let_kernels_wait(monkeypatch, waiting):
    monkeypatch.setattr(jit._Reluctant, "_can_wait", lambda self, given: waiting and self.python_if(*given))


@pytest.mark.parametrize("seed", range(4))
def test_kernels_give_the_same_digits_before_they_are_compiled(monkeypatch, seed):
    game = random_game(seed, edges=16, costs=SMOOTH[:-1] if seed else ROUGH)

    def outcome(waiting):
        let_kernels_wait(monkeypatch, waiting)
        found = solve(game)
        paths = found.paths.union(choose_paths(game, found, np.arange(len(game.demand)), "auto"))[0]
        return found.flows.tolist(), found.shares.tolist(), paths.labels(game.network).to_pylist()

    assert outcome(waiting=True) == outcome(waiting=False)


@pytest.mark.parametrize("size", [2, 4])
def test_play_is_the_same_before_its_paths_kernels_are_compiled(monkeypatch, size):
    drivers = {"origin": 0, "destination": size**2 - 1, "agents": 3, "paths": "discover"}
    scenario = hr.Scenario(
        rounds=9, network={"name": "grid", "size": [size, size]}, populations={"all": drivers}
    )

    def flows(waiting):
        let_kernels_wait(monkeypatch, waiting)
        return hr.run(scenario).edges.flow.tolist()

    assert flows(waiting=True) == flows(waiting=False)
