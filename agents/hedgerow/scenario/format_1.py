"""The network and demand keys of a run.json of format 1, as today's keys with the same numbers."""

import math
from typing import Any


def inputs_of_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """A copy of a format 1 scenario that states what was then taken for granted."""
    return keys | {"populations": _populations(keys["populations"])}


def _populations(populations: dict[str, dict[str, Any]]) -> dict[str, dict[str, Any]]:
    """Shares could add up to more than 1. A power of two moves to `scale` without changing a digit."""
    changed = dict(populations)
    for file in {each["trips"] for each in populations.values() if each.get("trips")}:
        shares = {
            name: each.get("share", 1.0) for name, each in populations.items() if each.get("trips") == file
        }
        total = math.fsum(shares.values())
        if total > 1:
            scale = 2.0 ** math.ceil(math.log2(total))
            for name, share in shares.items():
                changed[name] = populations[name] | {"share": share / scale, "scale": scale}
    return changed
