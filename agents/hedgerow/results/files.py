"""Tables as CSV and Parquet files."""

import csv
import importlib
import io
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import ModuleType

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from hedgerow.errors import HedgerowError

CHUNK_ROWS = 16_384  # turned into text by one thread at a time

# Text that a spreadsheet would run gets an apostrophe before it, and so does text that already has one.
DANGEROUS = r"^(\s*[=+\-@]|['\t\r])"
NUMBER = r"^-\d+(\.\d+)?$"

Types = Mapping[str, str]  # each column's Arrow type, by name


def types_of(table: pa.Table) -> dict[str, str]:
    return {field.name: str(getattr(field.type, "value_type", field.type)) for field in table.schema}


def csv_chunks(table: pa.Table, header: bool) -> Iterator[bytes | pa.Buffer]:
    """A table as CSV text, in pieces. Floats have the fewest digits that read back exactly."""
    if header:  # every column's name begins with a word of ours, so none is a formula
        names = io.StringIO()
        csv.writer(names, lineterminator="\n").writerow(table.column_names)
        yield names.getvalue().encode()
    batches = pa.table([_defused(column) for column in table.columns], table.column_names).to_batches(
        CHUNK_ROWS
    )
    if len(batches) < 2:
        yield from map(_csv_text, batches)
        return
    with ThreadPoolExecutor(pa.cpu_count()) as threads:
        for first in range(0, len(batches), 4 * pa.cpu_count()):
            yield from threads.map(_csv_text, batches[first : first + 4 * pa.cpu_count()])


def _csv_text(batch: pa.RecordBatch) -> pa.Buffer:
    text = pa.BufferOutputStream()
    pyarrow.csv.write_csv(batch, text, pyarrow.csv.WriteOptions(include_header=False, batch_size=2048))
    return text.getvalue()


def _is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _defused(column: pa.ChunkedArray | pa.Array) -> pa.ChunkedArray | pa.Array:
    if pa.types.is_dictionary(column.type):
        chunks = [
            pa.DictionaryArray.from_arrays(c.indices, _defused(c.dictionary), safe=False)
            for c in column.chunks
        ]
        return pa.chunked_array(chunks, column.type)
    if not _is_text(column.type):
        return column
    dangerous = pc.match_substring_regex(column, DANGEROUS)
    if not pc.any(dangerous).as_py():
        return column
    return pc.if_else(
        pc.and_not(dangerous, pc.match_substring_regex(column, NUMBER)),
        pc.replace_substring_regex(column, "^", "'", max_replacements=1),
        column,
    )


def _restored(batch: pa.Table | pa.RecordBatch) -> pa.Table:
    columns = [
        pc.replace_substring_regex(column, "^'", "", max_replacements=1)
        if _is_text(column.type) and pc.any(pc.starts_with(column, "'")).as_py()
        else column
        for column in batch.columns
    ]
    return pa.table(columns, batch.column_names)


def _csv_options(types: Types) -> dict:
    arrow_types = {name: pa.type_for_alias(kind) for name, kind in types.items()}
    return {
        "read_options": pyarrow.csv.ReadOptions(block_size=2**23),
        "parse_options": pyarrow.csv.ParseOptions(newlines_in_values=True),
        "convert_options": pyarrow.csv.ConvertOptions(
            column_types=arrow_types, include_columns=list(types), null_values=[""]
        ),
    }


@contextmanager
def _reading(file: Path) -> Iterator[None]:
    try:
        yield
    except (pa.ArrowInvalid, pa.ArrowKeyError, FileNotFoundError) as error:
        raise HedgerowError(f"{file}: this is not the table that hedgerow wrote: {error}") from None


def read_table(file: Path, types: Types) -> pa.Table:
    """A whole table that hedgerow wrote."""
    with _reading(file):
        if file.suffix == ".parquet":
            return _parquet().ParquetFile(file).read()
        return _restored(pyarrow.csv.read_csv(file, **_csv_options(types)))


def read_in_parts(file: Path, types: Types) -> Iterator[pa.Table]:
    """A table a part at a time, so that its size does not matter."""
    with _reading(file):
        if file.suffix == ".parquet":
            yield from map(pa.table, _parquet().ParquetFile(file).iter_batches())
        else:
            yield from map(_restored, filter(len, pyarrow.csv.open_csv(file, **_csv_options(types))))


def _parquet() -> ModuleType:
    """Imported late, since most runs do without it."""
    return importlib.import_module("pyarrow.parquet")


def csv_to_parquet(source: Path, target: Path, types: Types) -> None:
    schema = pa.schema({name: pa.type_for_alias(kind) for name, kind in types.items()})
    with _parquet().ParquetWriter(target, schema) as writer:
        for part in read_in_parts(source, types):
            writer.write_table(part)
