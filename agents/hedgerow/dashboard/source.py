"""Where each tab's models come from."""

import threading
import traceback
from collections.abc import Iterator, Mapping
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.model import RoutingModel
from hedgerow.results.provenance import describe_inputs
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening

Settings = Mapping[tuple[str, str], Any]  # by population and dotted key


class Source:
    """A scenario, with the files that it names as they now are. Its game is solved again if they change."""

    def __init__(self, scenario: Scenario) -> None:
        self.scenario = scenario
        self._solved: tuple[dict[str, str], Opening] | None = None  # with its inputs' hashes
        self._lock = threading.Lock()  # tabs share it, and the table of users' modules

    def changed(self, settings: Settings) -> Scenario:
        """Naming a user's file again runs it again, if it has been edited."""
        code = {key: str(each) for key, each in self._code() if getattr(each, "file", None)}
        with self._lock:
            return self.scenario.replace(code | {dotted(*key): value for key, value in settings.items()})

    def model(self, settings: Settings) -> RoutingModel:
        """It plays on one thread, since Numba's own pool cannot serve two tabs at once."""
        scenario = self.changed(settings)
        inputs = describe_inputs(scenario, "run")["inputs"]
        with self._lock:
            if not self._solved or self._solved[0] != inputs:
                self._solved = inputs, Opening.of(scenario)
            opening = self._solved[1]
        return RoutingModel(scenario, opening=opening, threads=1)

    def explain(self, error: BaseException) -> str:
        """A message in place of a traceback, with the last line of the user's own files that it passed."""
        if isinstance(error, HedgerowError):
            return str(error).removeprefix(f"{self.scenario.source}: ")
        files = {str(code.file): code.file.name for code in self.scenario.code if code.file}
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename in files]
        place = f"{files[frames[-1].filename]}, line {frames[-1].lineno}: " if frames else ""
        return f"{place}{type(error).__name__}: {error}"

    def _code(self) -> Iterator[tuple[str, Any]]:
        yield "controller", self.scenario.controller
        for name, population in self.scenario.populations.items():
            yield dotted(name, "rule.name"), population.rule.name
            yield dotted(name, "rate.schedule"), population.rate.schedule


def dotted(population: str, key: str) -> str:
    """
    >>> dotted("fast", "rule"), dotted("v1.2", "noise.std")
    ('populations.fast.rule', 'populations."v1.2".noise.std')
    """
    return f'populations."{population}".{key}' if "." in population else f"populations.{population}.{key}"
