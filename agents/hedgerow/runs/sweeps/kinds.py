"""Points that differ only in their levels are of one *kind*: checked once, and played as a stack."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from pydantic import TypeAdapter, ValidationError

from hedgerow.arrays import Ints
from hedgerow.population import Levels
from hedgerow.runs.sweeps.design import Design, are_numbers, replicate_seeds
from hedgerow.scenario import Scenario
from hedgerow.scenario.sections import Noise, PopulationSection, Rate
from hedgerow.scenario.settings import key_parts

# Each level of a population: its section, and its key there.
KEYS = {
    "initial": ("rate", "initial"),
    "decay": ("rate", "decay"),
    "spread": ("rate", "spread"),
    "noise": ("noise", "std"),
}
SECTIONS = {"": Scenario, "rate": Rate, "noise": Noise}


class Kinds:
    """Kinds are numbered in the order of their first points. A level of 0 makes a kind of its own."""

    def __init__(self, design: Design, populations: Mapping[str, PopulationSection]) -> None:
        self.design = design
        keys = list(design.section.vary)
        self._levels: dict[str, tuple[str, str, np.ndarray]] = {}
        for n, key in reversed(list(enumerate(keys))):
            later = [other for other in keys[n + 1 :] if other not in self._levels]
            level = _level(key, design.section.vary[key].data, later, populations)
            if level and (level[0] != "decay" or _only_decays_differ(design, populations)):
                self._levels = {key: level} | self._levels
        points, kinds = np.arange(design.points), np.zeros(design.points, np.int64)
        firsts = points[:1]
        self.dividing: list[str] = []  # the keys that make one kind differ from another
        decays: list[Any] = sorted({each.rate.decay for each in populations.values()})
        for key in keys:
            places = design.place(key, points)
            if key in self._levels:
                name, _, values = self._levels[key]
                own, places = values[places], (values[places] > 0) | (name == "seed")
                if name == "decay":  # equal ones share a schedule, and above 1 rates have a finite sum
                    traits = np.column_stack([own > 0, own > 1, *(own == other for other in decays)])
                    places = np.unique(traits, axis=0, return_inverse=True)[1].ravel()
                    decays.append(own)
            if np.ptp(places.astype(int)):
                self.dividing.append(key)
            _, firsts, kinds = np.unique(kinds * (places.max() + 1) + places, True, True)
        self.firsts = np.sort(firsts)  # [kind]: its first point
        self.of_points = self.firsts.searchsorted(firsts)[kinds]

    def levels(self, scenario: Scenario, runs: Ints) -> Levels:
        """Of some runs of one kind, given the scenario of any of its points."""
        points, replicates = np.divmod(runs, self.design.replicates)
        arrays = {
            name: np.array([value]).repeat(len(runs), 0) for name, value in vars(Levels.of(scenario)).items()
        }
        for key, (name, population, values) in self._levels.items():
            own = slice(None) if population == "*" else [list(scenario.populations).index(population)]
            arrays[name].reshape(len(runs), -1)[:, own] = values[self.design.place(key, points), None]
        return Levels(replicate_seeds(arrays.pop("seed"), replicates), **arrays)


def with_levels(scenario: Scenario, levels: Levels) -> Scenario:
    """The scenario of one run, from that of its kind."""
    populations = dict(scenario.populations)
    for name, (section, key) in KEYS.items():
        for (population, each), value in zip(
            populations.items(), getattr(levels, name).tolist(), strict=True
        ):
            if getattr(keys := getattr(each, section), key) != value:
                populations[population] = each.model_copy(
                    update={section: keys.model_copy(update={key: value})}
                )
    return scenario.model_copy(update={"seed": int(levels.seed), "populations": populations})


def _level(
    key: str, values: list[Any], later: list[str], populations: Collection[str]
) -> tuple[str, str, np.ndarray] | None:
    """The level that a key sets, its population and its values, if all are valid and none is set again."""
    parts = key_parts(key)
    if parts == ("seed",):
        return ("seed", "*", np.array(values, np.int64)) if _are_valid("", "seed", values) else None
    name = next(
        (name for name, place in KEYS.items() if parts[0] == "populations" and parts[2:] == place), None
    )
    others = [other for other in map(key_parts, later) if other[0] == "populations"]
    if not name or any(
        other[2:] in ((), parts[2:3], parts[2:]) or other[1] not in ("*", *populations) for other in others
    ):
        return None
    return (name, parts[1], np.array(values, float)) if _are_valid(*KEYS[name], values) else None


def _only_decays_differ(design: Design, populations: Mapping[str, PopulationSection]) -> bool:
    """Whether a run's schedules follow from its decays: no table or function has a say in them."""
    if any(each.agent_table or each.rate.schedule for each in populations.values()):
        return False
    keys = [key_parts(key) for key, values in design.section.vary.items() if not are_numbers(values.data)]
    varied = [parts[2:] for parts in keys if parts[0] == "populations"]
    return not any(each in ((), ("rate",), ("agents",), ("rate", "schedule")) for each in varied)


def _are_valid(section: str, key: str, values: list[Any]) -> bool:
    """A level's valid values make an interval. NaN, which has no place in their order, shows in a sum."""
    if not are_numbers(values) or (key == "seed" and float in set(map(type, values))):
        return False
    try:
        _validator(section, key).validate_python([min(values), max(values), sum(values) * 0])
    except (ValidationError, OverflowError):
        return False
    return True


@functools.cache
def _validator(section: str, key: str) -> TypeAdapter:
    return TypeAdapter(list[SECTIONS[section].model_fields[key].rebuild_annotation()])  # type: ignore[attr-defined,misc,arg-type]
