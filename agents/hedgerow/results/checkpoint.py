"""Checkpoints: named groups of arrays, and the tables' marks, in one .npz file without pickles."""

import json
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from hedgerow.errors import HedgerowError
from hedgerow.results.folder import CHECKPOINT, Folder, Marks
from hedgerow.results.manifest import Entries

Groups = Mapping[str, Mapping[str, np.ndarray]]


def save_checkpoint(folder: Folder, groups: Groups) -> None:
    arrays: dict[str, Any] = {
        f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()
    }
    notes = {"contents": _contents(groups), "marks": folder.marks()}  # marks last: a cut list lacks them
    arrays |= {name: np.frombuffer(json.dumps(note).encode(), np.uint8) for name, note in notes.items()}
    with folder.replacing(CHECKPOINT) as partial, partial.open("wb") as file:
        np.savez(file, **arrays)


def load_checkpoint(folder: Folder) -> tuple[Groups, Marks]:
    """What was last saved, if the tables still agree with it. Both are empty if nothing was."""
    file = folder.checkpoint
    if not file.exists():
        return {}, {}
    with _opened(file) as stored:
        listed = json.loads(stored["contents"].tobytes()) if "contents" in stored else {}
        groups: dict[str, dict[str, np.ndarray]] = {group: {} for group in listed}
        for group, slash, name in (key.partition("/") for key in stored.files):
            if slash:
                groups.setdefault(group, {})[name] = stored[f"{group}/{name}"]
        if stored.zip.testzip() or not groups or (listed and listed != _contents(groups)):
            raise zipfile.BadZipFile
    return Entries(groups, file), folder.checked(read_marks(file))


def read_marks(file: Path) -> Marks:
    with _opened(file) as stored:
        return Entries(json.loads(stored["marks"].tobytes()), file)


def _contents(groups: Groups) -> dict[str, dict[str, str]]:
    """A zip file has a checksum for each member, but none for its list of them."""
    return {
        group: {name: f"{np.asarray(array).dtype.name}{np.shape(array)}" for name, array in members.items()}
        for group, members in groups.items()
    }


@contextmanager
def _opened(file: Path) -> Iterator[Any]:
    with file.open("rb") as handle:
        try:
            with np.load(handle, allow_pickle=False) as stored:
                yield stored
        except Exception:  # damage comes out of zipfile and NumPy as a dozen kinds of error
            raise HedgerowError(f"{file} is damaged. Restore it, or start again with --overwrite.") from None
