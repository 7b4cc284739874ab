"""Tables as CSV. Floats have the fewest digits that read back exactly, and text is no formula.

Polars writes numbers about twice as fast as Arrow, but takes a tenth of a second to import, and
hangs in a forked process. So Arrow writes small tables and those of forks, and spells its numbers
as Polars does: the bytes are the same either way.
"""

import csv
import io
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from hedgerow.interrupts import is_fork

CALL_ROWS = 600_000  # given to a writer at a time
CHUNK_ROWS = 131_072  # whose names are quoted at a time
ARROW_ROWS = 8192  # that Arrow turns into text at a time, since each takes about 1 kB meanwhile
MANY_CELLS = 2_000_000  # that repay importing Polars
FEW_CELLS = 10_000  # that repay calling it
SEARCHED_BYTES = 65_536  # at a time

# Text that a spreadsheet would run gets an apostrophe before it, as does text that has one.
DANGEROUS = r"^(\s*[=+\-@]|['\t\r])"
NUMBER = r"^-\d+(\.\d+)?$"

TEXT = pa.large_string()
IMPORTED_BY = os.getpid()


def csv_header(names: Iterable[str]) -> bytes:
    """Every column's name begins with a word of ours, so none is a formula."""
    line = io.StringIO()
    csv.writer(line, lineterminator="\n").writerow(names)
    return line.getvalue().encode()


def write_csv(table: pa.Table, file: Path, header: bool = True) -> None:
    """A whole table at once."""
    with file.open("wb") as handle:
        if header:
            handle.write(csv_header(table.column_names))
        write_rows(table, handle)


def write_rows(table: pa.Table, file: BinaryIO, cells_before: int = 0) -> None:
    """`cells_before` is how much of the same table has been written already."""
    cells = table.num_rows * table.num_columns
    repaid = cells_before + cells >= MANY_CELLS or (cells >= FEW_CELLS and "polars" in sys.modules)
    write = _by_polars if repaid and not _in_child_process() else _by_arrow
    for first in range(0, len(table), CALL_ROWS):
        batches = filter(len, table.slice(first, CALL_ROWS).to_batches(CHUNK_ROWS))
        write(([_on_text(_quoted, column) for column in batch.columns] for batch in batches), file)


def _in_child_process() -> bool:
    """Polars hangs in a process that was forked from one that had used it."""
    return os.getpid() != IMPORTED_BY or multiprocessing.parent_process() is not None or is_fork()


def _by_polars(batches: Iterable[list[pa.Array]], file: BinaryIO) -> None:
    import polars as pl

    frames = [pl.DataFrame({str(n): each for n, each in enumerate(batch)}) for batch in batches]
    file.flush()  # Polars writes past Python's buffer
    whole = pl.concat(frames, how="vertical_relaxed")
    whole.write_csv(file, include_header=False, quote_style="never")


def _by_arrow(batches: Iterable[list[pa.Array]], file: BinaryIO) -> None:
    for columns in batches:
        for first in range(0, len(columns[0]), ARROW_ROWS):
            file.write(_lines([column.slice(first, ARROW_ROWS) for column in columns]))


def _lines(columns: list[pa.Array]) -> pa.Buffer:
    cells = [_floats(each) if pa.types.is_floating(each.type) else each.cast(TEXT) for each in columns]
    cells[-1] = _joined(cells[-1], "\n")
    lines = pc.binary_join_element_wise(*cells, pa.scalar(",", TEXT), null_handling="replace")
    return lines.buffers()[2][: pc.sum(pc.binary_length(lines)).as_py()]


def _floats(column: pa.Array) -> pa.Array:
    """Arrow's text, but for the numbers that it spells in its own way.

    >>> _floats(pa.array([0.25, 3.0, 2e-6, 1e12, None])).to_pylist()
    ['0.25', '3.0', '2e-6', '1000000000000.0', None]
    """
    text = column.cast(TEXT)
    values = column.fill_null(0.5).to_numpy()
    sizes = np.abs(values)
    with np.errstate(invalid="ignore"):
        whole = (sizes < 1e10) & (sizes == np.floor(sizes))
    if whole.any():
        text = pc.if_else(whole, _joined(text, ".0"), text)
    odd = (sizes >= 1e-6) & (sizes < 1e-5) | (sizes >= 1e10) & (sizes < 1e16) | np.isnan(sizes)
    if odd.any():
        by_python = map(repr, values[odd].tolist())
        spelled = [each.replace("e-0", "e-").replace("nan", "NaN") for each in by_python]
        text = pc.replace_with_mask(text, odd, pa.array(spelled, TEXT))
    return text


def _joined(*pieces: pa.Array | str, nulls: str = "replace") -> pa.Array:
    texts = (pa.scalar(piece, TEXT) if isinstance(piece, str) else piece for piece in (*pieces, ""))
    return pc.binary_join_element_wise(*texts, null_handling=nulls)


def is_text(kind: pa.DataType) -> bool:
    return pa.types.is_string(kind) or pa.types.is_large_string(kind)


def _on_text(change: Callable[[pa.Array], pa.Array], column: pa.Array) -> pa.Array:
    """Change a column if it is text, and each name only once if there are fewer names than rows."""
    if pa.types.is_dictionary(column.type):
        if len(column.dictionary) < len(column):
            names = _on_text(change, column.dictionary)
            return pa.DictionaryArray.from_arrays(column.indices, names, safe=False)
        column = column.dictionary_decode()
    return change(column.cast(TEXT)) if is_text(column.type) else column


def _quoted(text: pa.Array) -> pa.Array:
    text = defused(text)
    text = pc.replace_substring(text, '"', '""') if _holds(text, b'"') else text
    return _joined('"', text, '"', nulls="emit_null")


def _holds(text: pa.Array, letters: bytes) -> bool:
    """Whether some cell has one of these. On a city's paths, Arrow takes ten times as long."""
    if not len(text):
        return False
    _, starts, data = (text := text.cast(TEXT)).buffers()
    first, last = np.frombuffer(starts, np.int64)[[text.offset, text.offset + len(text)]].tolist()
    pieces = (
        data[at : min(at + SEARCHED_BYTES, last)].to_pybytes() for at in range(first, last, SEARCHED_BYTES)
    )
    return any(letter in piece for piece in pieces for letter in letters)


def defused(text: pa.Array) -> pa.Array:
    dangerous = pc.match_substring_regex(text, DANGEROUS)
    if not pc.any(dangerous).as_py():
        return text
    return pc.if_else(
        pc.and_not(dangerous, pc.match_substring_regex(text, NUMBER)),
        pc.replace_substring_regex(text, "^", "'", max_replacements=1),
        text,
    )


def restored(text: pa.Array) -> pa.Array:
    """Text as it was before it was defused."""
    if not pc.any(pc.starts_with(text, "'")).as_py():
        return text
    return pc.replace_substring_regex(text, "^'", "", max_replacements=1)


def has_line_breaks(table: pa.Table) -> bool:
    """Whether a row may take more than one line."""
    chunks = (chunk for column in table.columns for chunk in column.chunks)
    arrays = (getattr(chunk, "dictionary", chunk) for chunk in chunks)
    return any(_holds(array, b"\r\n") for array in arrays if is_text(array.type))
