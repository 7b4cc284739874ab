"""A locked folder: the results that stand in it, and any that are growing to replace them.

A replacement grows in a hidden folder. Once its run.json says that it is complete, it moves in.
If a kill cuts that short, whoever next opens the folder finishes it.
"""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.results.directory import Directory, sync
from hedgerow.results.manifest import MANIFEST, read_manifest

LOCK, SCRATCH, REPLACEMENT = ".hedgerow-lock", ".hedgerow-scratch", ".hedgerow-new"


class Workspace:
    def __init__(self, path: Path) -> None:
        self.standing = Directory(path, path / SCRATCH)
        self.replacement = Directory(path / REPLACEMENT, path / SCRATCH)

    @property
    def latest(self) -> Directory:
        return self.replacement if self.replacement.manifest else self.standing

    def vacant(self) -> Directory:
        """Where new results can grow. An unfinished replacement makes way for them."""
        self.drop_replacement()
        directory = self.replacement if self.standing.manifest else self.standing
        directory.path.mkdir(exist_ok=True)
        return directory

    def copy_standing(self, names: list[str], listed: list[str]) -> None:
        """Begin a replacement, of the `listed` files, with copies of some that stand. It gets all or none."""
        self.replacement.path.mkdir()
        try:
            for name in names:
                sync(shutil.copyfile(self.standing.path / name, self.replacement.path / name))
            self.replacement.update(**self.standing.manifest | {"files": listed, "complete": False})
        except BaseException:
            self.drop_replacement()
            raise

    def settle(self) -> None:
        """Move a complete replacement in, and clear away what is left of one."""
        if self.replacement.manifest.get("complete"):
            self.standing.take_over(self.replacement)
        if not self.replacement.manifest:
            self.drop_replacement()

    def drop_replacement(self) -> None:
        """Its run.json goes first, so that what a kill leaves is never taken for results."""
        self.replacement.remove([MANIFEST])
        self.replacement.manifest = {}
        with suppress(FileNotFoundError):
            shutil.rmtree(self.replacement.path)


@contextmanager
def locked(path: Path) -> Iterator[Workspace]:
    import filelock

    path.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(path / LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise HedgerowError(
            f"{path}: another process is writing here. Wait, or choose another folder."
        ) from None
    with lock:
        (path / SCRATCH).mkdir(exist_ok=True)
        try:
            workspace = Workspace(path)
            workspace.settle()
            yield workspace
        finally:
            shutil.rmtree(path / SCRATCH, ignore_errors=True)


def standing_manifest(path: Path) -> dict[str, Any]:
    """The folder's run.json, once a complete replacement has moved in."""
    try:
        moving_in = read_manifest(path / REPLACEMENT)["complete"]
    except HedgerowError:
        moving_in = False
    if not moving_in:
        return read_manifest(path)
    with locked(path) as workspace:
        return workspace.standing.manifest


def growing_in(path: Path, resume: bool) -> Path:
    """The folder whose tables a writer goes on with or frees, so that their room counts as its own."""
    return path if resume and not (path / REPLACEMENT / MANIFEST).exists() else path / REPLACEMENT
