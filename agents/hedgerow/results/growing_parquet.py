"""A table that grows as Parquet, with the same bytes however its rows came."""

from base64 import b64decode, b64encode
from collections import deque
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from hedgerow.results.background import Background
from hedgerow.results.directory import Directory
from hedgerow.results.files import begins_as, changed, parquet, read_in_parts, schema_of
from hedgerow.results.growing import GrowingFile, Mark
from hedgerow.results.row_groups import (
    GROUP_ROWS,
    MAGIC,
    add_group,
    coded,
    empty_footer,
    footer_bytes,
    read_footer,
    with_codes,
)

MOST_PARTS = 256  # that wait for a row group, before they are joined


class ParquetTable:
    """NAME.groups has the full row groups, and becomes NAME.parquet when it is given its footer.

    A mark holds that footer, and saves the rows that still wait for a group at the end of NAME.rest.
    A finished table has neither file: to go on, it copies the `kept` rows of NAME.parquet.
    """

    SUFFIXES = ("groups", "rest", "parquet")

    def __init__(self, directory: Directory, name: str, mark: Mark) -> None:
        self.types = dict(mark["types"])
        groups, rest, self._finished = self._paths(directory, name)
        self._groups = GrowingFile(groups, mark)
        self._rest = GrowingFile(rest, mark.get("rest", {}))
        self._start = mark
        self._schema = schema_of(self.types)
        self._footer = (
            read_footer(b64decode(mark["footer"])) if "footer" in mark else empty_footer(self._schema)
        )
        self._waiting = with_codes(self._schema).empty_table()
        self._encoding = Background()  # of one group, while the next is gathered
        self._unsaved = 0  # rows that came after the last mark
        self._last_row = mark.get("last_row")

    @classmethod
    def checked(cls, directory: Directory, name: str, mark: Mark) -> Mark:
        """The mark to go on from, if the table still has the rows that it had."""
        groups, rest, finished = cls._paths(directory, name)
        if begins_as(groups, mark) and begins_as(rest, mark["rest"]):
            return mark
        last = deque(_first_rows(finished, mark["rows"]) if finished.exists() else (), maxlen=1)
        if mark["last_row"] not in (None, *map(_last_row, last)):
            unfinished = rest if begins_as(groups, mark) else groups
            raise changed(finished if directory.manifest["complete"] else unfinished)
        return {"types": mark["types"], "kept": mark["rows"], "bytes": 0}

    def open(self) -> None:
        self._groups.open(MAGIC)
        self._rest.open(self._schema.serialize())
        if waiting := self._start.get("rows", 0) - self._footer.num_rows:
            with pa.OSFile(str(self._rest.path)) as file:
                for batch in pa.ipc.open_stream(file):
                    self._gather(batch)
                    self._waiting = self._waiting.slice(max(len(self._waiting) - waiting, 0))
        for part in _first_rows(self._finished, self._start.get("kept", 0)):
            self.append(part)

    def append(self, rows: pa.Table) -> None:
        for batch in filter(len, rows.to_batches(GROUP_ROWS)):
            self._gather(batch)
            if len(self._waiting) >= GROUP_ROWS:
                self._write_group()
        self._unsaved += len(rows)
        self._last_row = _last_row(rows) if len(rows) else self._last_row

    def read(self) -> Iterator[pa.Table]:
        self._encoding.wait()
        with parquet().ParquetFile(self._groups.path, metadata=self._footer, pre_buffer=False) as groups:
            yield from map(pa.table, groups.iter_batches())
        yield from filter(len, [self._waiting.cast(self._schema)])

    def mark(self) -> Mark:
        self._encoding.wait()
        unsaved = self._waiting.slice(max(len(self._waiting) - self._unsaved, 0)).cast(self._schema)
        with self._rest.adding() as file:
            file.writelines(batch.serialize() for batch in filter(len, unsaved.to_batches()))
        self._unsaved = 0
        return {
            "types": self.types,
            "rows": self._footer.num_rows + len(self._waiting),
            "last_row": self._last_row,
            **self._groups.mark(),
            "rest": self._rest.mark(),
            "footer": b64encode(footer_bytes(self._footer)).decode(),
        }

    def finish(self) -> dict[str, Any]:
        """Complete the file, and return its checksum."""
        if len(self._waiting):
            self._write_group()
        self._encoding.wait()
        with self._groups.adding() as file:
            file.write(footer_bytes(self._footer))
        written = self._groups.mark()
        self.close()
        self._groups.path.replace(self._finished)
        return written

    def close(self) -> None:
        self._encoding.close()
        self._groups.close()
        self._rest.close()

    @classmethod
    def _paths(cls, directory: Directory, name: str) -> list[Path]:
        return [directory.path / f"{name}.{suffix}" for suffix in cls.SUFFIXES]

    def _gather(self, batch: pa.RecordBatch) -> None:
        rows = pa.concat_tables([self._waiting, pa.table(batch.cast(self._waiting.schema))])
        self._waiting = rows.combine_chunks() if rows.column(0).num_chunks > MOST_PARTS else rows

    def _write_group(self) -> None:
        self._encoding.submit(partial(self._encode, coded(self._waiting.slice(0, GROUP_ROWS))))
        self._waiting = self._waiting.slice(min(GROUP_ROWS, len(self._waiting)))

    def _encode(self, rows: pa.Table) -> None:
        with self._groups.adding():
            add_group(self._groups.path, rows, self._footer)


def _first_rows(file: Path, count: int) -> Iterator[pa.Table]:
    for part in read_in_parts(file, {}) if count else ():
        yield part.slice(0, count)
        if (count := count - len(part)) <= 0:
            break


def _last_row(rows: pa.Table) -> str:
    """It tells a table's own row from one of the last round's, which only a finished table has."""
    return str([column[-1].as_py() for column in rows.columns])
