"""Tables that grow on the disk. A mark says how far one went, so that it can go on from there."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import pyarrow as pa

from hedgerow.results.background import Background
from hedgerow.results.csv_text import csv_header, has_line_breaks, write_rows
from hedgerow.results.directory import Directory, sync
from hedgerow.results.files import NO_BYTES, begins_as, changed, checksum, read_in_parts

Mark = Mapping[str, Any]


class GrowingTable:
    """A file that is only added to, with a running checksum. What can follow a write has its own thread."""

    suffix: str

    def __init__(self, directory: Directory, name: str, mark: Mark) -> None:
        """A new table's mark has only its `types`."""
        self.file = directory.path / f"{name}.{self.suffix}"
        self.types = dict(mark["types"])
        self.written = {key: mark.get(key, 0) for key in NO_BYTES}
        self._follower = Background()

    def mark(self) -> Mark:
        """Put the rows safely on the disk, and say how far they go."""
        sync(self.file)
        self._follower.wait()
        return self.written | {"types": self.types}

    def close(self) -> None:
        """Let go of any open file."""
        self._follower.close()

    def _cut_back(self, header: bytes) -> None:
        if self.written["bytes"]:
            os.truncate(self.file, self.written["bytes"])
        else:
            with self._adding("wb") as file:
                file.write(header)

    @contextmanager
    def _adding(self, mode: str = "ab") -> Iterator[Any]:
        with self.file.open(mode) as file:
            yield file
        self._follower.submit(partial(self._sum_up_to, self.file.stat().st_size), 0)

    def _sum_up_to(self, length: int) -> None:
        self.written = checksum(self.file, length, self.written)


class CsvTable(GrowingTable):
    suffix = "csv"

    def __init__(self, directory: Directory, name: str, mark: Mark) -> None:
        super().__init__(directory, name, mark)
        self.line_breaks = mark.get("line_breaks", False)
        self._cells = 0

    @classmethod
    def checked(cls, directory: Directory, name: str, mark: Mark) -> Mark:
        """The mark to go on from, if the table still has the rows that it had."""
        if not begins_as(file := directory.path / f"{name}.csv", mark):
            raise changed(file)
        return mark

    def open(self) -> None:
        self._cut_back(csv_header(self.types))

    def append(self, rows: pa.Table) -> None:
        with self._adding() as file:
            write_rows(rows, file, self._cells)
        self._cells += rows.num_rows * rows.num_columns
        self.line_breaks = self.line_breaks or has_line_breaks(rows)

    def read(self) -> Iterator[pa.Table]:
        return read_in_parts(self.file, self.types, self.line_breaks)

    def mark(self) -> Mark:
        return {**super().mark(), "line_breaks": self.line_breaks}

    def finish(self) -> dict[str, Any]:
        """Complete the file, and return its checksum."""
        return {key: value for key, value in self.mark().items() if key != "types"}
