"""A finished table on the disk, which is read only if it is as hedgerow wrote it."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.results import format_1
from hedgerow.results.checkpoint import read_marks
from hedgerow.results.files import is_exactly
from hedgerow.results.folder import CHECKPOINT, Marks


class StoredTable:
    def __init__(self, folder: Path, name: str, info: Mapping[str, Any]) -> None:
        self._file = folder / f"{name}.{info['file_format']}"
        self._info = info
        self.types = info["tables"][name]
        self._written = info["checksums"][name] if "checksums" in info else {}
        self.line_breaks = self._written.get("line_breaks", True)
        self._opened = self._stamp()
        self._checked = False

    def checked_file(self) -> Path:
        if self._stamp() != self._opened:
            raise HedgerowError(f"{self._file} has changed since these results were opened. Load them again.")
        if not (self._checked or self._is_whole()):
            raise HedgerowError(
                f"{self._file}: this is not the table that hedgerow wrote. It has changed, or is missing."
                " Restore it, or run again."
            )
        self._checked = True
        return self._file

    def _is_whole(self) -> bool:
        if self._written:
            return is_exactly(self._file, self._written)
        return format_1.is_whole(self._file, self._info, self._marks())

    def _marks(self) -> Marks:
        """Finished tables can be read without their checkpoint."""
        try:
            return read_marks(self._file.with_name(CHECKPOINT))
        except (HedgerowError, OSError):
            return {}

    def _stamp(self) -> tuple[int, int] | None:
        return (self._file.stat().st_mtime_ns, self._file.stat().st_size) if self._file.exists() else None
