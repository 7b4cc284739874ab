"""Files and CSV tables that grow. A mark says how far one went, so that it can go on from there."""

import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from hedgerow.results.background import Background
from hedgerow.results.csv_text import csv_header, has_line_breaks, write_rows
from hedgerow.results.directory import Directory, sync
from hedgerow.results.files import NO_BYTES, begins_as, changed, checksum, read_in_parts

SYNC_BYTES = 32_000_000  # between writes to the disk itself, so that a mark has little to wait for

Mark = Mapping[str, Any]  # a new table's has only its `types`


class GrowingFile:
    """A file that is only added to. Another thread keeps its checksum up to date."""

    def __init__(self, path: Path, mark: Mark) -> None:
        self.path = path
        self._written = {key: mark.get(key, 0) for key in NO_BYTES}
        self._summing = Background()

    def open(self, header: bytes) -> None:
        """Cut the file back to its mark, or else begin it."""
        if self._written["bytes"]:
            os.truncate(self.path, self._written["bytes"])
        else:
            with self.adding("wb") as file:
                file.write(header)

    @contextmanager
    def adding(self, mode: str = "ab") -> Iterator[Any]:
        with self.path.open(mode) as file:
            yield file
        if not self._summing.is_busy():
            self._summing.submit(partial(self._sum_up_to, self.path.stat().st_size))

    def mark(self) -> dict[str, Any]:
        """Put the file safely on the disk, and return its checksum."""
        sync(self.path)
        self._summing.wait()
        self._written = checksum(self.path, None, self._written)
        return self._written

    def close(self) -> None:
        self._summing.close()

    def _sum_up_to(self, length: int) -> None:
        if length // SYNC_BYTES > self._written["bytes"] // SYNC_BYTES:
            sync(self.path)
        self._written = checksum(self.path, length, self._written)


class CsvTable:
    SUFFIXES: tuple[str, ...] = ("csv",)

    def __init__(self, directory: Directory, name: str, mark: Mark) -> None:
        self.types = dict(mark["types"])
        self._file = GrowingFile(directory.path / f"{name}.csv", mark)
        self._line_breaks = mark.get("line_breaks", False)
        self._cells = 0

    @staticmethod
    def checked(directory: Directory, name: str, mark: Mark) -> Mark:
        """The mark to go on from, if the table still has the rows that it had."""
        if not begins_as(file := directory.path / f"{name}.csv", mark):
            raise changed(file)
        return mark

    def open(self) -> None:
        self._file.open(csv_header(self.types))

    def append(self, rows: pa.Table) -> None:
        with self._file.adding() as file:
            write_rows(rows, file, self._cells)
        self._cells += rows.num_rows * rows.num_columns
        self._line_breaks = self._line_breaks or has_line_breaks(rows)

    def read(self) -> Iterator[pa.Table]:
        return read_in_parts(self._file.path, self.types)

    def mark(self) -> Mark:
        return self.finish() | {"types": self.types}

    def finish(self) -> dict[str, Any]:
        """What run.json says of the file."""
        return self._file.mark() | {"line_breaks": self._line_breaks}

    def close(self) -> None:
        self._file.close()
