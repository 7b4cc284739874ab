"""The files that a scenario reads."""

from pathlib import Path

from hedgerow.inputs.files import network_files
from hedgerow.scenario import Scenario


def input_files(scenario: Scenario) -> list[Path]:
    """Every file that the scenario names, or that is read with one that it names."""
    network = network_files(scenario.network.file) if scenario.network.file else []
    others = [each.trips for each in scenario.populations.values()] + [code.file for code in scenario.code]
    return list(dict.fromkeys(network + [file for file in others if file]))
