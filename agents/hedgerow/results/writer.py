"""Passing rows to growing tables, in the background."""

from collections import defaultdict
from contextlib import suppress
from functools import partial
from itertools import groupby

import pyarrow as pa

from hedgerow.results.background import Background
from hedgerow.results.growing import CsvTable
from hedgerow.results.growing_parquet import ParquetTable

BATCH_BYTES = 28_000_000  # of rows that are gathered while the writer is busy
PART_BYTES = 4000  # what a part takes besides its cells

GrowingTable = CsvTable | ParquetTable
Batch = defaultdict[GrowingTable, list[pa.Table]]


class Writer(Background):
    """When it falls behind, it takes more rows at a time, which is faster."""

    def __init__(self) -> None:
        super().__init__()
        self._batch: Batch = defaultdict(list)
        self._bytes = 0

    def append(self, table: GrowingTable, rows: pa.Table) -> None:
        self._batch[table].append(rows)
        self._bytes += rows.get_total_buffer_size() + PART_BYTES
        if self._bytes > BATCH_BYTES or not self.is_busy():
            self.wait()  # so that only two batches take memory
            self._hand_over()

    def catch_up(self) -> None:
        self._hand_over()
        self.wait()

    def close(self) -> None:
        with suppress(Exception):
            self._hand_over()
        super().close()

    def _hand_over(self) -> None:
        batch = self._batch
        self._batch = defaultdict(list)
        self._bytes = 0
        self.submit(partial(_write, batch))


def _write(batch: Batch) -> None:
    for table, parts in batch.items():
        for _, alike in groupby(parts, lambda part: part.schema):
            table.append(pa.concat_tables(alike))
