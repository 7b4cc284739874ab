"""A table that grows as Parquet, with the same bytes however its rows came."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from hedgerow.results.background import Background
from hedgerow.results.directory import Directory, sync
from hedgerow.results.files import begins_as, changed, checksum, parquet, read_in_parts, schema_of
from hedgerow.results.growing import GrowingTable, Mark

GROUP_ROWS = 131_072  # in each row group
MOST_PARTS = 256  # that wait for a row group, before they are joined


class ParquetTable(GrowingTable):
    """Parquet cannot be read until it is closed, so the rows also go to a journal, as raw Arrow batches.

    The table is the first `kept` rows of an earlier Parquet file, if there is one, and then the journal.
    Going on means writing both to a new file. Row groups are all of one size, however the rows came.
    """

    suffix = "arrows"

    def __init__(self, directory: Directory, name: str, mark: Mark) -> None:
        super().__init__(directory, name, mark)
        self.rows = mark.get("rows", 0)
        self.kept = mark.get("kept", 0)
        self.last_row = mark.get("last_row")
        self._schema = schema_of(self.types)
        self._target = directory.path / f"{name}.parquet"
        self._partial = directory.scratch / self._target.name
        self._encoder = Background()
        self._waiting: list[pa.Table] = []
        self._waiting_rows = 0

    @classmethod
    def checked(cls, directory: Directory, name: str, mark: Mark) -> Mark:
        """Once the table was finished the journal is gone, and the Parquet file has all the rows."""
        journal = directory.path / f"{name}.{cls.suffix}"
        file = directory.path / f"{name}.parquet"
        if begins_as(journal, mark):
            if mark["kept"] and sum(map(len, _first_rows(file, mark["kept"]))) < mark["kept"]:
                raise changed(file)
            return mark
        last = deque(_first_rows(file, mark["rows"]) if file.exists() else (), maxlen=1)
        if mark["last_row"] not in (None, *map(_last_row, last)):
            raise changed(file if directory.manifest["complete"] else journal)
        return {**mark, "kept": mark["rows"], "bytes": 0, "crc32": 0}

    def open(self) -> None:
        self._cut_back(self._schema.serialize())
        repeating = [field.name for field in self._schema if not pa.types.is_floating(field.type)]
        self._writer = parquet().ParquetWriter(
            self._partial, self._schema, use_dictionary=repeating, write_statistics=repeating
        )
        for part in self.read():
            self._encode(part)

    def append(self, rows: pa.Table) -> None:
        for batch in filter(len, rows.to_batches(GROUP_ROWS)):
            plain = batch.cast(self._schema)
            self._encoder.submit(partial(self._encode, pa.table(plain)), plain.nbytes)
            with self._adding() as journal:
                journal.write(plain.serialize())
        self.rows += len(rows)
        self.last_row = _last_row(rows) if len(rows) else self.last_row

    def read(self) -> Iterator[pa.Table]:
        yield from _first_rows(self._target, self.kept)
        with pa.OSFile(str(self.file)) as journal:
            yield from map(pa.table, pa.ipc.open_stream(journal))

    def mark(self) -> Mark:
        return {**super().mark(), "rows": self.rows, "kept": self.kept, "last_row": self.last_row}

    def finish(self) -> dict[str, Any]:
        self._encoder.wait()
        if self._waiting_rows:
            self._write_group(pa.concat_tables(self._waiting))
        self._writer.close()
        self._encoder.submit(partial(sync, self._partial), 0)
        written = checksum(self._partial)
        self._encoder.wait()
        self._follower.wait()
        self._partial.replace(self._target)
        self.file.unlink()
        return written

    def close(self) -> None:
        super().close()
        self._encoder.close()
        with suppress(AttributeError, OSError):  # never opened, or the disk is full: the file is dropped
            self._writer.close()

    def _encode(self, rows: pa.Table) -> None:
        self._waiting.append(rows)
        self._waiting_rows += len(rows)
        while self._waiting_rows >= GROUP_ROWS:
            waiting = pa.concat_tables(self._waiting)
            self._write_group(waiting.slice(0, GROUP_ROWS))
            self._waiting = [waiting.slice(GROUP_ROWS)]
            self._waiting_rows -= GROUP_ROWS
        if len(self._waiting) > MOST_PARTS:
            self._waiting = [pa.concat_tables(self._waiting).combine_chunks()]

    def _write_group(self, rows: pa.Table) -> None:
        """In one piece, since pages would end where pieces do."""
        self._writer.write_table(rows.combine_chunks(), row_group_size=GROUP_ROWS)


def _first_rows(file: Path, count: int) -> Iterator[pa.Table]:
    for part in read_in_parts(file, {}) if count else ():
        yield part.slice(0, count)
        if (count := count - len(part)) <= 0:
            break


def _last_row(rows: pa.Table) -> str:
    """It tells a table's own row from one of the last round's, which only a finished table has."""
    return str([column[-1].as_py() for column in rows.columns])
