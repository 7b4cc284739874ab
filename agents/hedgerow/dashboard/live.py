"""The model as SolaraViz needs it: made from the controls' values, and outliving bad ones."""

import io
import tempfile
import threading
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mesa

from hedgerow.dashboard.controls import with_controls
from hedgerow.errors import HedgerowError
from hedgerow.model import RoutingModel
from hedgerow.results.results import Results
from hedgerow.scenario import Scenario
from hedgerow.scenario.opening import Opening


class LiveModel(mesa.Model):
    """It starts in round 1, so that there is something to draw. If it cannot go on, `problem` says why."""

    def __init__(self, settings: Scenario, opening: Opening, **kwargs: Any) -> None:
        super().__init__()
        self.problem, self._lock = "", threading.Lock()  # the page reads while another thread plays
        with self._guarded():
            self.routing = RoutingModel(with_controls(settings, kwargs), opening=opening)
        self.step()

    def step(self) -> None:
        with self._guarded():
            if not self.problem:
                self.routing.step()
                self.running = self.routing.running

    def results(self) -> Results:
        with self._lock:
            return self.routing.results()

    def archive(self) -> bytes:
        """A zip file of the CSV tables so far and run.json, which `hr.load` opens once unpacked."""
        packed = io.BytesIO()
        with (
            tempfile.TemporaryDirectory() as folder,
            zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as zipped,
        ):
            self.results().save(folder)
            for file in sorted(Path(folder).glob("[!.]*")):
                zipped.write(file, file.name)
        return packed.getvalue()

    @contextmanager
    def _guarded(self) -> Iterator[None]:
        with self._lock:
            try:
                yield
            except HedgerowError as error:
                self.problem, self.running = str(error), False
