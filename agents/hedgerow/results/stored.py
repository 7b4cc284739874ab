"""A finished table on the disk, which is read only if it is as hedgerow wrote it."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import pyarrow as pa

from hedgerow.errors import HedgerowError
from hedgerow.results import format1
from hedgerow.results.checkpoint import read_marks
from hedgerow.results.files import changed, is_exactly, read_in_parts, read_table, schema_of
from hedgerow.results.folder import CHECKPOINT, Marks


class StoredTable:
    def __init__(self, folder: Path, name: str, info: Mapping[str, Any]) -> None:
        self.file = folder / f"{name}.{info['file_format']}"
        self._info = info
        self._types = info["tables"][name]
        self._written = info["checksums"][name] if "checksums" in info else {}
        self._line_breaks = self._written.get("line_breaks", True)
        self._opened = self._stamp()
        self._checked = False

    def read(self) -> pa.Table:
        self._check()
        return read_table(self.file, self._types, self._line_breaks)

    def parts(self) -> Iterator[pa.Table]:
        self._check()
        return read_in_parts(self.file, self._types, self._line_breaks)

    def empty(self) -> pa.Table:
        return schema_of(self._types).empty_table()

    def _check(self) -> None:
        if self._stamp() != self._opened:
            raise HedgerowError(f"{self.file} has changed since these results were opened. Load them again.")
        if self._checked:
            return
        if not self._written:
            format1.check_table(self.file, self._info, self._marks())
        elif not is_exactly(self.file, self._written):
            raise changed(self.file)
        self._checked = True

    def _marks(self) -> Marks:
        """Finished tables can be read without their checkpoint."""
        try:
            return read_marks(self.file.with_name(CHECKPOINT))
        except (HedgerowError, OSError):
            return {}

    def _stamp(self) -> tuple[int, int] | None:
        return (self.file.stat().st_mtime_ns, self.file.stat().st_size) if self.file.exists() else None
