"""Building a Parquet file a row group at a time, with its footer kept apart until the end.

Arrow's writer gives up its footer only when it is closed, and cannot append. So each group has a writer of
its own, which is first walked to the group's place in the file, since a footer holds absolute positions.
"""

import io
from typing import Any, BinaryIO

import pyarrow as pa

from hedgerow.results.csv_text import is_text
from hedgerow.results.files import parquet

MAGIC = b"PAR1"  # begins a file, and ends it
STRIDE = memoryview(bytes(2**24))  # never read, so it takes no memory

Footer = Any  # pyarrow.parquet.FileMetaData


class _Gate(io.RawIOBase):
    """Drops what is written until it is given a file."""

    file: BinaryIO | None = None

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        return self.file.write(data) if self.file else len(data)


def add_group(file: BinaryIO, rows: pa.Table, footer: Footer) -> None:
    """Add the rows to a file that is open for appending, and note them in its footer."""
    gate = _Gate()
    sink = pa.PythonFile(gate, mode="w")
    notes: list[Footer] = []
    with _writer(sink, rows.schema, notes) as writer:
        while distance := file.tell() - sink.tell():
            sink.write(STRIDE[:distance])
        gate.file = file
        writer.write_table(
            rows.combine_chunks(), len(rows)
        )  # in one piece, or pages would end where pieces do
    file.truncate(file.tell() - len(footer_bytes(notes[0])))
    footer.append_row_groups(notes[0])


def empty_footer(schema: pa.Schema) -> Footer:
    notes: list[Footer] = []
    _writer(pa.BufferOutputStream(), schema, notes).close()
    return notes[0]


def footer_bytes(footer: Footer) -> bytes:
    """All that follows the last row group."""
    footer.write_metadata_file(sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes().removeprefix(MAGIC)


def read_footer(data: bytes) -> Footer:
    return parquet().read_metadata(pa.BufferReader(MAGIC + data))


def _writer(sink: pa.NativeFile, schema: pa.Schema, notes: list[Footer]) -> Any:
    """Only names repeat enough for a dictionary, and only rounds and runs are in order for statistics."""
    return parquet().ParquetWriter(
        sink,
        schema,
        use_dictionary=[field.name for field in schema if is_text(field.type)],
        write_statistics=[name for name in schema.names if name in ("run", "round")],
        metadata_collector=notes,
    )
