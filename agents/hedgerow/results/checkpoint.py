"""Checkpoints: named groups of arrays, and the tables' marks, in one .npz file without pickles."""

import json
import zipfile
from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from hedgerow.errors import HedgerowError
from hedgerow.results.folder import CHECKPOINT, Folder, Marks

Groups = Mapping[str, Mapping[str, np.ndarray]]


def save_checkpoint(folder: Folder, groups: Groups) -> None:
    arrays = {
        f"{group}/{name}": array for group, members in groups.items() for name, array in members.items()
    }
    marks = np.frombuffer(json.dumps(folder.marks(), sort_keys=False).encode(), np.uint8)
    with folder.replacing(CHECKPOINT) as partial, partial.open("wb") as file:
        np.savez(file, allow_pickle=False, marks=marks, **arrays)


def load_checkpoint(folder: Folder) -> tuple[Groups, Marks]:
    """What was last saved. Both are empty if nothing was."""
    file, groups = folder.path / CHECKPOINT, defaultdict(dict)  # type: ignore[var-annotated]
    if not file.exists():
        return {}, {}
    try:
        with np.load(file, allow_pickle=False) as stored:
            for key in set(stored.files) - {"marks"}:
                group, name = key.split("/")
                groups[group][name] = stored[key]
            return groups, json.loads(stored["marks"].tobytes())
    except (zipfile.BadZipFile, ValueError, KeyError, EOFError):
        raise HedgerowError(f"{file} is damaged. Start again with --overwrite.") from None
