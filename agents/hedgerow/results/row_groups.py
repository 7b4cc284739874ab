"""Building a Parquet file a row group at a time, with its footer kept apart until the end.

Arrow's writer gives up its footer only when it is closed, and refuses to append. So each group has a writer
of its own, which is shown the file's start and then moved to its end: a footer holds absolute positions.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.results.csv_text import is_text
from hedgerow.results.files import parquet

GROUP_ROWS = 131_072  # in each row group but the last
SAMPLE_ROWS = 8192  # floats that Snappy sees at a time
LARGEST_PAGE = 2**30  # bytes
MAGIC = b"PAR1"  # begins a file, and ends it
CODED_TEXT = pa.dictionary(pa.int32(), pa.large_string())

Footer = Any  # pyarrow.parquet.FileMetaData


def add_group(file: Path, rows: pa.Table, footer: Footer) -> None:
    """Add the rows to the end of a file, and note them in its footer.

    The file is open for appending, so the writer's bytes go to its end even while it is shown the start.
    """
    notes: list[Footer] = []
    with pa.OSFile(str(file), "ab") as sink:
        end = sink.tell()
        os.lseek(sink.fileno(), 0, os.SEEK_SET)
        writer = _writer(sink, rows, notes)
        try:
            os.truncate(sink.fileno(), end)  # the MAGIC that it began with
            os.lseek(sink.fileno(), end, os.SEEK_SET)
            writer.write_table(rows, len(rows))
        finally:
            with suppress(RuntimeError):  # it has no footer after a failed write, whose error says why
                writer.close()
        os.truncate(sink.fileno(), sink.tell() - len(footer_bytes(notes[0])))
    footer.append_row_groups(notes[0])


def with_codes(schema: pa.Schema) -> pa.Schema:
    """With text as dictionaries, as a run makes it and as `coded` takes it."""
    return pa.schema(each.with_type(CODED_TEXT) if is_text(each.type) else each for each in schema)


def coded(rows: pa.Table) -> pa.Table:
    """The rows with dictionaries that depend on their text alone, so that the file's bytes do too."""
    columns = [_recoded(each) if each.type == CODED_TEXT else each for each in rows.columns]
    return pa.table(columns, rows.column_names)


def _recoded(column: pa.ChunkedArray) -> pa.DictionaryArray:
    """With one dictionary: the names in use, sorted. No name is looked at once for each of its rows."""
    codes = [chunk.indices.drop_null().to_numpy() for chunk in column.chunks]
    used = [np.flatnonzero(np.bincount(each)) for each in codes]
    own = [chunk.dictionary.take(each) for chunk, each in zip(column.chunks, used, strict=True)]
    names = pa.chunked_array(own, CODED_TEXT.value_type).unique().sort()
    parts = []
    for chunk, places, own_names in zip(column.chunks, used, own, strict=True):
        new = np.zeros(len(chunk.dictionary), np.int32)
        new[places] = pc.index_in(own_names, names)
        parts.append(pa.array(new).take(chunk.indices))
    return pa.DictionaryArray.from_arrays(pa.concat_arrays(parts), names, safe=False)


def empty_footer(schema: pa.Schema) -> Footer:
    notes: list[Footer] = []
    _writer(pa.BufferOutputStream(), schema.empty_table(), notes).close()
    return notes[0]


def footer_bytes(footer: Footer) -> bytes:
    """All that follows the last row group."""
    footer.write_metadata_file(sink := pa.BufferOutputStream())
    return sink.getvalue().to_pybytes().removeprefix(MAGIC)


def read_footer(data: bytes) -> Footer:
    return parquet().read_metadata(pa.BufferReader(MAGIC + data))


def _writer(sink: pa.NativeFile, rows: pa.Table, notes: list[Footer]) -> Any:
    """Only names repeat enough for a dictionary, and only rounds and runs are in order for statistics.

    Each column is one page, so the bytes do not depend on the pieces that it came in.
    """
    whole_numbers = [field.name for field in rows.schema if field.type == pa.int64()]
    return parquet().ParquetWriter(
        sink,
        rows.schema,
        use_dictionary=[field.name for field in rows.schema if pa.types.is_dictionary(field.type)],
        write_statistics=[name for name in rows.column_names if name in ("run", "round")],
        compression={name: "snappy" if _shrinks(rows[name]) else "none" for name in rows.column_names},
        column_encoding=dict.fromkeys(whole_numbers, "DELTA_BINARY_PACKED"),
        write_batch_size=2**14,  # in far larger ones, pyarrow 25 miscounts the nulls for its footer
        max_rows_per_page=GROUP_ROWS,
        data_page_size=LARGEST_PAGE,
        dictionary_pagesize_limit=LARGEST_PAGE,
        metadata_collector=notes,
    )


def _shrinks(column: pa.ChunkedArray) -> bool:
    """Whether to compress it. Most floats would take the time and stay as large."""
    if not pa.types.is_floating(column.type):
        return True
    sample = column.slice(0, SAMPLE_ROWS).drop_null().to_numpy()
    return len(pa.compress(sample, "snappy")) < 0.95 * sample.nbytes
