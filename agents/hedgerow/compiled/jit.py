"""Numba compilation, with a disk cache that cannot go stale.

Numba checks only the file that a function is in, so it would keep the old code of a helper edited
elsewhere. Here a kernel's cache folder is named after its module and every module that it imports.
The folder is in the user's cache directory, so that a read-only install works.
"""

import functools
import hashlib
import logging
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba.core import event

SOURCE_ROOT = Path(__file__).parents[2]
CACHE_ROOT = Path(numba.config.CACHE_DIR or platformdirs.user_cache_dir("hedgerow"))


def kernel(
    function: Callable | None = None, /, *, fingerprint: str = "", cached: bool = True, **options: Any
) -> Any:
    """`numba.njit`, cached, without the GIL, and with IEEE division. Use it bare or with options.

    `fingerprint` stands for any code that the kernel calls and its module does not import.
    """
    if function is None:
        return functools.partial(kernel, fingerprint=fingerprint, cached=cached, **options)
    compiled = numba.njit(function, nogil=True, error_model="numpy", **options)
    if not cached:
        return compiled
    default = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(CACHE_ROOT / (source_digest(function.__module__) + fingerprint))
    with suppress(RuntimeError):  # no folder can be written: compile in each process
        compiled.enable_caching()
    numba.config.CACHE_DIR = default
    return compiled


def helper(function: Callable | None = None, /, **options: Any) -> Any:
    """A function that only kernels call. It compiles sooner, for want of a Python entry point."""
    if function is None:
        return functools.partial(helper, **options)
    return numba.njit(
        function, error_model="numpy", no_cpython_wrapper=True, no_cfunc_wrapper=True, **options
    )


def inline(function: Callable) -> Any:
    """A helper that allocates nothing and melts into its caller."""
    return helper(function, _nrt=False, forceinline=True)


@functools.cache
def source_digest(module: str) -> str:
    sources = "".join(source for _, source in sorted(_sources(module).items()))
    return hashlib.sha256(sources.encode()).hexdigest()[:16]


@functools.cache
def _sources(module: str) -> dict[str, str]:
    """The source of a module of ours, and of all those that it imports, by name."""
    path = SOURCE_ROOT.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return {}
    found = {module: path.read_text(encoding="utf-8")}
    for package, names in re.findall(r"^from (hedgerow[\w.]*) import (.*)", found[module], re.MULTILINE):
        for imported in (package, *(f"{package}.{name}" for name in names.split(", "))):
            found |= _sources(imported)
    return found


class _CompilationNotice(event.Listener):
    """Tells the user, once, why they are waiting."""

    given = False

    def on_start(self, event: Any) -> None:
        if not self.given and event.data["dispatcher"].py_func.__module__.startswith("hedgerow."):
            self.given = True
            logging.getLogger("hedgerow").warning(
                "hedgerow is compiling for this machine: a few seconds now, and none next time."
            )

    def on_end(self, event: Any) -> None:
        pass


event.register("numba:compile", _CompilationNotice())
