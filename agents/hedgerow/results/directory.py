"""One set of results on the disk: a run.json, and the files that it lists as hedgerow's own."""

import json
import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.results.manifest import MANIFEST, read_manifest


class Directory:
    """A file is listed before it is written, and only listed files are ever replaced or removed."""

    def __init__(self, path: Path, scratch: Path) -> None:
        self.path = path
        self.scratch = scratch  # a folder for files that are not yet whole
        self.manifest = read_manifest(path) if (path / MANIFEST).exists() else {}

    def update(self, **entries: Any) -> None:
        self.manifest |= entries
        with self.replacing(MANIFEST) as file:
            file.write_text(json.dumps(self.manifest, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")

    def claim(self, names: Iterable[str]) -> None:
        files = list(dict.fromkeys([*self.manifest["files"], *names]))
        self.refuse_foreign(files)
        self.update(files=files)

    def refuse_foreign(self, names: Iterable[str]) -> None:
        for name in names:
            if os.path.lexists(self.path / name) and name not in self.manifest.get("files", ()):
                raise HedgerowError(
                    f"{self.path / name} is not hedgerow's to replace. Move it, or choose another folder."
                )

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """A temporary file that takes the place of `name` once it is whole and on the disk."""
        partial = self.scratch / "partial"
        yield partial
        sync(partial)
        partial.replace(self.path / name)

    def remove(self, names: Iterable[str]) -> None:
        for name in names:
            if (self.path / name).parent.resolve().is_relative_to(self.path.resolve()):
                (self.path / name).unlink(missing_ok=True)

    def keep_only(self, names: Collection[str]) -> None:
        """Remove the other listed files. The list on the disk follows at the next update."""
        self.remove(name for name in self.manifest["files"] if name not in names)
        self.manifest["files"] = [name for name in self.manifest["files"] if name in names]

    def take_over(self, new: "Directory") -> None:
        """Move the complete results of `new` here, in place of these. If cut short, it can be repeated."""
        names = new.manifest["files"]
        self.refuse_foreign(names)
        if self.manifest:
            self.update(complete=False)
            self.claim(names)
            self.keep_only(names)
        for name in (*names, MANIFEST):
            if (new.path / name).exists():
                (new.path / name).replace(self.path / name)
        self.manifest = new.manifest
        new.manifest = {}


def sync(file: Path) -> None:
    with file.open("r+b") as handle:
        os.fsync(handle.fileno())
