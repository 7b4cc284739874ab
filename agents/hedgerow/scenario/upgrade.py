"""Reading a run.json of an earlier format with the meaning that it had."""

from typing import Any

FORMAT = 1  # of run.json, the tables and the checkpoint


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """The contents of a run.json, as today's format would state them."""
    return manifest
