"""The one writer of a folder of results, which can be resumed whenever that writer dies.

Tables are only added to, and every other file is replaced in one step.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from hedgerow.errors import HedgerowError
from hedgerow.filenames import check_utf_8
from hedgerow.results import format_1
from hedgerow.results.files import changed, is_exactly, types_of
from hedgerow.results.growing import CsvTable, Mark
from hedgerow.results.growing_parquet import ParquetTable
from hedgerow.results.manifest import FILE_FORMATS, MANIFEST
from hedgerow.results.workspace import growing_in, locked
from hedgerow.results.writer import GrowingTable, Writer
from hedgerow.scenario.upgrade import FORMAT

CHECKPOINT = "checkpoint.npz"
WRITERS: dict[str, type[GrowingTable]] = {"csv": CsvTable, "parquet": ParquetTable}

Marks = Mapping[str, Mark]  # by table


def can_resume(out: Path | None, resume: bool, overwrite: bool) -> bool:
    """Whether resuming was asked for, and the folder holds results to go on from."""
    if resume and (overwrite or out is None):
        raise HedgerowError("--resume needs the folder to go on in (--out), and no --overwrite.")
    return resume and out is not None and (growing_in(out, resume) / MANIFEST).exists()


class Folder:
    """Use it as a context manager, which holds the folder's lock."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        check_utf_8(self.path)
        self._tables: dict[str, GrowingTable] = {}
        self._expendable = False  # whether what is being written has no checkpoint of its own yet

    def __enter__(self) -> Self:
        self._held = ExitStack()
        self._space = self._held.enter_context(locked(self.path))
        self._writer = Writer()
        return self

    def __exit__(self, kind: object, error: BaseException | None, trace: object) -> None:
        with self._held:
            self._writer.close()
            for table in self._tables.values():
                table.close()
            if isinstance(error, Exception) and not isinstance(error, OSError):
                self._after_failure(error)

    @property
    def manifest(self) -> dict[str, Any]:
        """The run.json of the latest results, finished or not. It is empty if there are none."""
        return self._space.latest.manifest

    @property
    def checkpoint(self) -> Path:
        return self._space.latest.path / CHECKPOINT

    def begin(
        self, info: Mapping[str, Any], tables: Iterable[str], file_format: str, overwrite: bool
    ) -> None:
        """Start new results. Only with `overwrite` may they replace others, which stand until `finish`."""
        if file_format not in FILE_FORMATS:
            raise HedgerowError(f'unknown format "{file_format}". Choose csv or parquet.')
        if self.manifest and not overwrite:
            raise HedgerowError(
                f"{self.path} already holds results. Use --resume, --overwrite or another folder."
            )
        files = [CHECKPOINT, *_files_of(tables, file_format)]
        self._space.standing.refuse_foreign(files)
        self._space.vacant().update(
            **{"format": FORMAT, **info, "complete": False}, file_format=file_format, files=files
        )
        self._expendable = True

    def append(self, table: str, rows: pa.Table) -> None:
        """Add rows, in the background. A table keeps the columns that it began with."""
        growing = self._tables.get(table) or self._open(table, {"types": types_of(rows)})
        self._writer.append(growing, rows.select(list(growing.types)))

    def is_behind(self) -> bool:
        """Whether some of the rows that were appended are still being written."""
        return self._writer.is_busy()

    def read(self, table: str) -> Iterator[pa.Table]:
        """The rows appended so far, a part at a time."""
        self._writer.catch_up()
        return self._tables[table].read()

    def marks(self) -> Marks:
        """Put the tables safely on the disk, and say how far they go."""
        self._writer.catch_up()
        return {name: table.mark() for name, table in self._tables.items()}

    def checked(self, marks: Marks) -> Marks:
        """The marks to rewind to, if no table has lost or changed the rows that they cover."""
        directory = self._space.latest
        form = self.manifest["file_format"]
        if self.manifest["complete"] and form == "parquet":
            for name, written in self.manifest.get("checksums", {}).items():
                if not is_exactly(file := directory.path / f"{name}.parquet", written):
                    raise changed(file)
        return {
            name: (format_1.checked_mark if "tail" in mark else WRITERS[form].checked)(directory, name, mark)
            for name, mark in marks.items()
        }

    def check_same_format(self, file_format: str | None) -> None:
        if file_format not in (None, stored := self.manifest["file_format"]):
            raise HedgerowError(f"cannot resume in another format than {stored}. Leave --format out.")

    def rewind(self, marks: Marks, **info: Any) -> None:
        """Reopen the results, with each table cut back to its mark. The marks must have been `checked`.

        Finished results go on as a copy, so that they stand until that is finished too.
        """
        form = self.manifest["file_format"]
        tables = [Path(name).stem for name in self.manifest["files"] if name.endswith(f".{form}")]
        if finished := self.manifest["complete"]:
            tables = list(self.manifest["tables"])
        files = [CHECKPOINT, *_files_of(tables, form)]
        if finished:
            self._space.copy_standing([CHECKPOINT, *(f"{table}.{form}" for table in marks)], files)
        self._expendable = finished or not marks
        self._space.latest.claim(files)
        self._space.latest.update(**info | {"complete": False})
        for table, mark in marks.items():
            self._open(table, mark)

    def finish(self, **info: Any) -> None:
        """Complete the results, and put them in the place of any earlier ones."""
        self._writer.catch_up()
        directory = self._space.latest
        tables = dict(sorted(self._tables.items()))
        checksums = {name: table.finish() for name, table in tables.items()}
        directory.keep_only([CHECKPOINT, *(f"{name}.{self.manifest['file_format']}" for name in tables)])
        files = sorted(name for name in self.manifest["files"] if (directory.path / name).exists())
        types = {name: table.types for name, table in tables.items()}
        self._space.standing.refuse_foreign(files)
        directory.update(**info, files=files, tables=types, checksums=checksums, complete=True)
        self._space.settle()

    def claim(self, names: Iterable[str]) -> None:
        """Note further files as the standing results', before writing them, so that they go with those."""
        self._space.standing.claim(names)

    def replacing(self, name: str) -> AbstractContextManager[Path]:
        """A temporary file that takes the place of a claimed one once it is whole and on the disk."""
        if name != CHECKPOINT:
            return self._space.standing.replacing(name)
        self._expendable = False
        return self._space.latest.replacing(name)

    def _open(self, table: str, mark: Mark) -> GrowingTable:
        self._tables[table] = WRITERS[self.manifest["file_format"]](self._space.latest, table, mark)
        self._writer.submit(self._tables[table].open)
        return self._tables[table]

    def _after_failure(self, error: Exception) -> None:
        """A replacement that failed with nothing to resume from leaves no trace."""
        replacement = self._space.replacement
        if not replacement.manifest or replacement.manifest["complete"]:
            return
        if self._expendable:
            self._space.drop_replacement()
        elif isinstance(error, HedgerowError):
            error.args = (
                f"{error}\nThe earlier results still stand, and unfinished ones wait to replace them."
                f" To give those up, delete {replacement.path}.",
            )


def _files_of(tables: Iterable[str], file_format: str) -> list[str]:
    return [f"{table}.{suffix}" for table in tables for suffix in WRITERS[file_format].SUFFIXES]
