"""Reading a run.json of an earlier format with the meaning that it had."""

from typing import Any

FORMAT = 2  # of run.json, the tables and the checkpoint
GUARD_OF_FORMAT_1 = 5.0  # under the default loss scale, whatever the rates


def upgraded(manifest: dict[str, Any]) -> dict[str, Any]:
    """The contents of a run.json, as today's format would state them. `first_format` outlives a resume."""
    if manifest.get("format") != 1 or "first_format" in manifest:
        return manifest
    keys = _with_defaults(keys_of_format_1(manifest["scenario"]))
    added = {"guard": keys["guard"], "changes": [], "changes_made": 0, "notes": []}
    return manifest | (added if manifest["kind"] == "run" else {}) | {"scenario": keys, "first_format": 1}


def keys_of_format_1(keys: dict[str, Any]) -> dict[str, Any]:
    """Today's keys for what these meant in format 1."""
    populations = {name: _fixed_paths("populations.*", each) for name, each in keys["populations"].items()}
    keys = keys | {"populations": populations}
    if keys.get("guard", "auto") == "auto":
        keys["guard"] = _guard(keys.get("loss_scale", "equilibrium"))
    return keys | {"sweep": _sweep(keys["sweep"])} if keys.get("sweep", {}).get("vary") else keys


def _guard(loss_scale: Any) -> float | bool:
    return loss_scale == "equilibrium" and GUARD_OF_FORMAT_1


def _fixed_paths(key: str, value: Any) -> Any:
    """The value of a dotted key, with "equilibrium" for paths that were "auto"."""
    if key == "populations":
        return {name: _fixed_paths("populations.*", each) for name, each in value.items()}
    if key.endswith(".paths"):
        return "equilibrium" if value == "auto" else value
    if key.startswith("populations.") and isinstance(value, dict) and value.keys() & {"origin", "trips"}:
        return value | {"paths": _fixed_paths(".paths", value.get("paths", "auto"))}
    return value


def _sweep(sweep: dict[str, Any]) -> dict[str, Any]:
    """Where the loss scale varied, the guard came and went with it."""
    vary = {key: [_fixed_paths(key, value) for value in values] for key, values in sweep["vary"].items()}
    if "loss_scale" not in vary or "guard" in vary:
        return sweep | {"vary": vary}
    groups = sweep.get("together", [])
    own = next((group for group in groups if "loss_scale" in group), ["loss_scale"])
    together = [*(group for group in groups if group is not own), [*own, "guard"]]
    return sweep | {"vary": vary | {"guard": list(map(_guard, vary["loss_scale"]))}, "together": together}


def _with_defaults(keys: dict[str, Any]) -> dict[str, Any]:
    """With the keys that have been added since, so that resuming can compare scenarios key by key."""
    from hedgerow.scenario.events import Event
    from hedgerow.scenario.roads import NetworkSection
    from hedgerow.scenario.sections import PopulationSection

    def filled(section: Any, table: dict[str, Any]) -> dict[str, Any]:
        defaults = {name: field.default for name, field in section.model_fields.items()}
        return {
            name: value for name, value in defaults.items() if isinstance(value, int | float | str)
        } | table

    return keys | {
        "network": filled(NetworkSection, keys["network"]),
        "populations": {name: filled(PopulationSection, each) for name, each in keys["populations"].items()},
        "events": [filled(Event, each) for each in keys["events"]],
    }
