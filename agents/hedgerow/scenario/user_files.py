"""Running the Python files that scenarios name, so that what is used is what is on the disk."""

import hashlib
import importlib
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from hedgerow.compiled.names import imported_names, is_library


@dataclass(frozen=True)
class UserFile:
    """A file that has been run. It is a module, so that what it defines can be pickled."""

    module: ModuleType
    code: CodeType
    digest: str  # of the bytes that were run

    @property
    def definitions(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self.module).items() if not name.startswith("__")}

    @property
    def stands_alone(self) -> bool:
        """Whether it imports only libraries, so that its digest covers all of the user's code."""
        return all(map(is_library, imported_names(self.code)))


_FILES: dict[Path, UserFile] = {}
_NEIGHBOURS: dict[str, tuple[Path, Path, str]] = {}  # by module: the folder, its file and that file's digest
_FOLDERS: list[str] = []  # those that were added to sys.path


def run_file(file: Path) -> UserFile:
    """Run a file once, and again if it changes, or a file beside it that has been imported."""
    content = file.read_bytes()
    _forget_edited_neighbours(file.parent)
    if file not in _FILES or _FILES[file].digest != _digest(content):
        _FILES[file] = _run(file, content)
    return _FILES[file]


def forget_file(file: Path) -> None:
    _FILES.pop(file, None)


def _run(file: Path, content: bytes) -> UserFile:
    name = f"{file.stem}_{zlib.crc32(bytes(file) + content):x}".replace(".", "_")
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = str(file)
    code = compile(content, file, "exec")
    _look_first_in(file.parent)
    before = set(sys.modules)
    setting = sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Python's own cache misses an edit within the same second
    try:
        exec(code, vars(module))
    finally:
        sys.dont_write_bytecode = setting
        _note_neighbours(file.parent, sys.modules.keys() - before)
    return UserFile(module, code, _digest(content))


def _look_first_in(folder: Path) -> None:
    """Let a file import its own neighbours, and not their namesakes beside an earlier file."""
    for name, (home, _, _) in list(_NEIGHBOURS.items()):
        top = name.partition(".")[0]
        if home != folder and ((folder / f"{top}.py").is_file() or (folder / top).is_dir()):
            _forget(home)
    if str(folder) in _FOLDERS or str(folder) not in sys.path:
        _FOLDERS[:] = dict.fromkeys([str(folder), *_FOLDERS])
        sys.path[:] = [entry for entry in sys.path if entry not in _FOLDERS] + _FOLDERS
    importlib.invalidate_caches()


def _note_neighbours(folder: Path, imported: set[str]) -> None:
    for name in imported:
        file = Path(getattr(sys.modules[name], "__file__", None) or "")
        top = folder / name.partition(".")[0]
        if file.suffix == ".py" and (file == top.with_suffix(".py") or top in file.parents):
            _NEIGHBOURS[name] = folder, file, _digest(file.read_bytes())


def _forget_edited_neighbours(folder: Path) -> None:
    noted = [(file, digest) for home, file, digest in _NEIGHBOURS.values() if home == folder]
    if any(not file.is_file() or _digest(file.read_bytes()) != digest for file, digest in noted):
        _forget(folder)


def _forget(folder: Path) -> None:
    """All that was run from a folder, since any of its files may hold on to another."""
    for name in [name for name, (home, _, _) in _NEIGHBOURS.items() if home == folder]:
        del _NEIGHBOURS[name]
        sys.modules.pop(name, None)
    for file in [file for file in _FILES if file.parent == folder]:
        del _FILES[file]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
