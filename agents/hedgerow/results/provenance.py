"""What run.json says about a run: enough to repeat it, and to tell it from another."""

import functools
import hashlib
import platform
from importlib import metadata
from typing import TYPE_CHECKING, Any

from hedgerow.errors import HedgerowError
from hedgerow.results.folder import FORMAT
from hedgerow.scenario import Scenario
from hedgerow.scenario.input_files import input_files

if TYPE_CHECKING:
    pass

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
