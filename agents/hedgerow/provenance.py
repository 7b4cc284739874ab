"""What run.json says about a run: enough to repeat it, and to tell it from another."""

import functools
import hashlib
import platform
from importlib import metadata
from typing import TYPE_CHECKING, Any

import numpy as np

from hedgerow.errors import HedgerowError
from hedgerow.formats.folder import FORMAT
from hedgerow.game.network import Network
from hedgerow.scenario import Scenario
from hedgerow.timeline import input_files
from hedgerow.world import Stage, World

if TYPE_CHECKING:
    from hedgerow.scheduler import Scheduler

LIBRARIES = ("hedgerow", "mesa", "numpy", "numba", "scipy", "pandas", "pyarrow", "networkx")


def describe_inputs(scenario: Scenario, kind: str) -> dict[str, Any]:
    """The entries that every kind of result has."""
    return {
        "format": FORMAT,
        "complete": False,
        "kind": kind,
        "scenario": scenario.as_json(),
        "inputs": {
            str(file): hashlib.sha256(file.read_bytes()).hexdigest()
            for file in input_files(scenario)
            if file.is_file()
        },
        "code": [code.fingerprint for code in scenario.code if not code.file],
        "versions": _versions(),
    }


def describe_run(scenario: Scenario, world: World) -> dict[str, Any]:
    """What is known of a run before its first round."""
    network, opening = world.game.network, world.stages[0]
    return describe_inputs(scenario, "run") | {
        "loss_scale": world.loss_scale,
        "optimal_potential": opening.optimal_potential,
        "reference_gap": opening.relative_gap,
        "stages": [_describe_stage(stage) for stage in world.stages],
        "positions": _positions(network),
        "free_flow_costs": network.costs(np.zeros(len(network.tails))).tolist(),
    }


def _describe_stage(stage: Stage) -> dict[str, Any]:
    return {
        "round": stage.round,
        "optimal_potential": stage.optimal_potential,
        "reference_gap": stage.relative_gap,
        "paths_hold_equilibrium": stage.holds_equilibrium,
    }


def _positions(network: Network) -> dict[str, list[float]]:
    if network.positions is None:
        return {}
    placed = np.flatnonzero(np.isfinite(network.positions).all(1))
    return {network.nodes[node]: network.positions[node].tolist() for node in placed}


def describe_outcome(scheduler: "Scheduler") -> dict[str, Any]:
    """What is known after the latest round."""
    return {
        "rounds_played": scheduler.round,
        "guarded_steps": int(scheduler.engine.state.crowd.guarded.sum()),
    }


def check_same_inputs(before: dict[str, Any], now: dict[str, Any], ignoring: tuple[str, ...] = ()) -> None:
    """Refuse to resume with another scenario or other input files. Files may have moved."""
    if before.get("kind") != now["kind"]:
        raise HedgerowError(f"this folder holds a {before.get('kind')}, not a {now['kind']}. Choose another.")
    old, new = (_flattened(info["scenario"], info["inputs"]) for info in (before, now))
    fix = "Undo that, or start again with --overwrite."
    for key in dict.fromkeys([*new, *old]):
        if key not in ignoring and old.get(key) != new.get(key):
            raise HedgerowError(f"cannot resume: {key}, or a file that it names, has changed. {fix}")
    if list(before["scenario"]["populations"]) != list(now["scenario"]["populations"]):
        raise HedgerowError(f"cannot resume: the populations are in another order. {fix}")
    if list(before["inputs"].values()) != list(now["inputs"].values()):
        raise HedgerowError(f"cannot resume: one of {', '.join(now['inputs'])} has changed. {fix}")
    same_python = before["versions"]["python"] == now["versions"]["python"]  # fingerprints are of bytecode
    if same_python and before["code"] != now["code"]:
        raise HedgerowError(f"cannot resume: a rule or schedule, or a value that it uses, has changed. {fix}")


def _flattened(value: Any, hashes: dict[str, str], key: str = "") -> dict[str, Any]:
    """Settings by dotted key, with each file's hash in the place of its path."""
    if isinstance(value, dict):
        return {
            dotted: leaf
            for name, item in value.items()
            for dotted, leaf in _flattened(item, hashes, f"{key}.{name}").items()
        }
    if isinstance(value, str):
        file, _, name = value.rpartition(":")
        value = (hashes[file], name) if file in hashes else hashes.get(value, value)
    return {key[1:]: value}


@functools.cache
def _versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: metadata.version(name) for name in LIBRARIES}
