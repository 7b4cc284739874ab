"""The scenario keys that the page can change."""

from collections.abc import Mapping
from typing import Any

from hedgerow.learning.rules import RULES
from hedgerow.scenario import Scenario
from hedgerow.scenario.sections import PopulationSection

MOST_POPULATIONS = 12


def controls(scenario: Scenario) -> dict[str, dict[str, Any]]:
    """SolaraViz's description of each control, by dotted key."""
    found = {}
    for name, population in list(scenario.populations.items())[:MOST_POPULATIONS]:
        table = f'populations."{name}"' if "." in name else f"populations.{name}"
        for key, control in _controls_of(population).items():
            found[f"{table}.{key}"] = control | {"label": f"{name}: {control['label']}"}
    return found


def with_controls(scenario: Scenario, values: Mapping[str, Any]) -> Scenario:
    """The scenario with the controls that were changed. An untouched rule keeps its parameters."""
    changed = [
        key for key, control in controls(scenario).items() if values.get(key) not in (None, control["value"])
    ]
    return scenario.replace({key: _number_or_text(values[key]) for key in changed})


def _controls_of(population: PopulationSection) -> dict[str, dict[str, Any]]:
    rule, rate = str(population.rule.name), population.rate
    decay = {} if rate.schedule else {"rate.decay": _box("decay", rate.decay)}
    return {
        "rule": {
            "type": "Select",
            "label": "rule",
            "value": rule,
            "values": list(dict.fromkeys([*RULES, rule])),
        },
        "rate.initial": _box("rate", rate.initial),
        **decay,
        "noise.std": _box("noise", population.noise.std),
    }


def _box(label: str, value: float) -> dict[str, Any]:
    return {"type": "InputText", "label": label, "value": f"{value:g}"}


def _number_or_text(typed: str) -> float | str:
    try:
        return float(typed)
    except ValueError:
        return typed
