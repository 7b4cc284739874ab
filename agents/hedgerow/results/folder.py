"""A folder of results: tables, and a run.json that says whether they are complete.

Tables grow as CSV, which can be cut back to a mark after a crash, and become Parquet only at the
end. Every other file is replaced in one step. So a folder can be resumed whenever its writer died.
"""

import json
import os
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import pyarrow as pa

from hedgerow.errors import HedgerowError
from hedgerow.results.files import csv_chunks, csv_to_parquet, read_in_parts, types_of
from hedgerow.scenario.upgrade import FORMAT, upgraded

MANIFEST, CHECKPOINT, LOCK, PARTIAL = "run.json", "checkpoint.npz", ".lock", ".partial"
FILE_FORMATS = ("csv", "parquet")
TAIL = 4096  # bytes before a mark that are checked on resuming

Marks = dict[str, dict[str, Any]]  # for each table: its length, the checksum of its tail, and its types


def read_manifest(folder: Path) -> dict[str, Any]:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        newer, _ = manifest["format"] > FORMAT, manifest["files"]
    except (FileNotFoundError, NotADirectoryError):
        raise HedgerowError(
            f"{folder}: there is no {MANIFEST} here. Give a folder that hedgerow wrote."
        ) from None
    except (ValueError, KeyError, TypeError):
        raise HedgerowError(
            f"{folder / MANIFEST}: hedgerow did not write this. Choose another folder."
        ) from None
    if newer:
        raise HedgerowError(
            f"{folder}: these results have format {manifest['format']}. Upgrade hedgerow to open them."
        )
    return upgraded(manifest)


def can_resume(out: str | Path | None, resume: bool, overwrite: bool) -> bool:
    """Whether resuming was asked for, and the folder holds results to go on from."""
    if resume and (overwrite or out is None):
        raise HedgerowError("--resume needs the folder to go on in (--out), and no --overwrite.")
    return resume and out is not None and Path(out, MANIFEST).exists()


def growing_in(out: Path, resume: bool) -> Path:
    """The folder whose tables a writer goes on with or frees, so that their room counts as its own."""
    return out if resume else out / ".hedgerow" / "new"


class Folder:
    """The one writer of a folder, while it is open as a context manager."""

    def __init__(self, path: str | Path) -> None:
        self.path = Path(path)
        self.manifest: dict[str, Any] = {}  # empty until the folder holds results
        self.types: dict[str, dict[str, str]] = {}

    def __enter__(self) -> Self:
        import filelock

        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = filelock.FileLock(self.path / LOCK)
        try:
            self._lock.acquire(blocking=False)
        except filelock.Timeout:
            raise HedgerowError(
                f"{self.path}: another process is writing here. Wait, or choose another folder."
            ) from None
        try:
            self.manifest = read_manifest(self.path) if (self.path / MANIFEST).exists() else {}
        except HedgerowError:
            self._lock.release()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self._lock.release()

    def begin(
        self, info: Mapping[str, Any], tables: Iterable[str], file_format: str, overwrite: bool
    ) -> None:
        """Start new results. Only with `overwrite` are earlier ones removed, and nothing else ever is."""
        if file_format not in FILE_FORMATS:
            raise HedgerowError(f'unknown format "{file_format}". Choose csv or parquet.')
        if self.manifest and not overwrite:
            raise HedgerowError(
                f"{self.path} already holds results. Use --resume, --overwrite or another folder."
            )
        files = [
            CHECKPOINT,
            *(f"{table}.{suffix}" for table in tables for suffix in sorted({"csv", file_format})),
        ]
        self._refuse_foreign(files)
        if self.manifest:
            self.update(complete=False)
            self._remove(self.manifest["files"])
        self.manifest = {}
        self.update(**{"format": FORMAT, "complete": False, **info}, file_format=file_format, files=files)

    def claim(self, names: Iterable[str]) -> None:
        """Note further files as hedgerow's, before writing them, so that overwriting removes them too."""
        files = list(dict.fromkeys([*self.manifest["files"], *names]))
        self._refuse_foreign(files)
        self.update(files=files)

    def update(self, **entries: Any) -> None:
        self.manifest |= entries
        with self.replacing(MANIFEST) as file:
            file.write_text(json.dumps(self.manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A temporary file that takes the place of `name` once it is whole and on the disk."""
        partial = self.path / PARTIAL
        try:
            yield partial
            _sync(partial)
            partial.replace(self.path / name)
        finally:
            partial.unlink(missing_ok=True)

    def append(self, table: str, rows: pa.Table) -> None:
        """Add rows. A table keeps the columns that it began with."""
        new = table not in self.types
        rows = rows if new else rows.select(list(self.types[table]))
        with (self.path / f"{table}.csv").open("wb" if new else "ab") as file:
            file.writelines(csv_chunks(rows, header=new))
        self.types.setdefault(table, types_of(rows))

    def read(self, table: str) -> Iterator[pa.Table]:
        """The rows appended so far, a part at a time."""
        return read_in_parts(self.path / f"{table}.csv", self.types[table])

    def marks(self) -> Marks:
        """Put the tables safely on the disk, and say how far they go."""
        marks = {}
        for table, types in self.types.items():
            file = self.path / f"{table}.csv"
            _sync(file)
            marks[table] = {
                "bytes": file.stat().st_size,
                "tail": _tail(file, file.stat().st_size),
                "types": types,
            }
        return marks

    def check_same_format(self, file_format: str | None) -> None:
        if file_format not in (None, stored := self.manifest["file_format"]):
            raise HedgerowError(f"cannot resume in another format than {stored}. Leave --format out.")

    def rewind(self, marks: Marks, **info: Any) -> None:
        """Reopen the results, with each table cut back to its mark."""
        tables = self.manifest.get("tables", ())
        own = {CHECKPOINT, *(f"{table}.{suffix}" for table in tables for suffix in FILE_FORMATS)}
        reports = set(self.manifest["files"]) - own if self.manifest["complete"] else set()
        self.claim(f"{table}.csv" for table in tables)
        for table, mark in marks.items():
            file = self.path / f"{table}.csv"
            if not file.exists() and file.with_suffix(".parquet").exists():
                self._parquet_to_csv(table, mark["types"])
            if not file.exists() or _tail(file, mark["bytes"]) != mark["tail"]:
                raise HedgerowError(
                    f"{file} has changed since hedgerow wrote it. Start again with --overwrite."
                )
        self.update(**info | {"complete": False})
        self._remove(reports)  # they would describe other results
        for table, mark in marks.items():
            os.truncate(self.path / f"{table}.csv", mark["bytes"])
        self.types = {table: mark["types"] for table, mark in marks.items()}

    def finish(self, **info: Any) -> None:
        for table, types in self.types.items():
            file = self.path / f"{table}.csv"
            if self.manifest["file_format"] == "parquet":
                with self.replacing(f"{table}.parquet") as partial:
                    csv_to_parquet(file, partial, types)
                file.unlink()
            else:
                _sync(file)
        files = [name for name in self.manifest["files"] if (self.path / name).exists()]
        self.update(**info, files=files, tables=dict(sorted(self.types.items())), complete=True)

    def _parquet_to_csv(self, table: str, types: dict[str, str]) -> None:
        with self.replacing(f"{table}.csv") as partial, partial.open("wb") as file:
            file.writelines(csv_chunks(pa.table({name: [] for name in types}), header=True))
            for part in read_in_parts(self.path / f"{table}.parquet", types):
                file.writelines(csv_chunks(part, header=False))

    def _remove(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.path / name).parent.resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)

    def _refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.path / name).exists() and name not in self.manifest.get("files", ()):
                raise HedgerowError(
                    f"{self.path / name} is not hedgerow's to replace. Move it, or choose another folder."
                )


def _sync(file: Path) -> None:
    with file.open("r+b") as handle:
        os.fsync(handle.fileno())


def _tail(file: Path, end: int) -> int:
    with file.open("rb") as handle:
        handle.seek(max(end - TAIL, 0))
        return zlib.crc32(handle.read(min(end, TAIL)))
