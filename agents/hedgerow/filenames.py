"""The names that users give to files and folders."""

import os
import re
from pathlib import Path

from hedgerow.errors import HedgerowError


def as_path(name: str | Path) -> Path:
    """`~` stands for a home folder, where there is such a folder. So does `./~`, which a Path cannot tell
    from it: a second call must name the same file.

    >>> as_path("~net.csv").name
    '~net.csv'
    """
    return Path(os.path.expanduser(Path(name)))  # noqa: PTH111, since Path's method raises on that example


def check_utf_8(folder: Path) -> None:
    """Arrow cannot open a table in any other folder."""
    if re.search(r"[\ud800-\udfff]", name := os.path.realpath(folder)):
        raise HedgerowError(f"{name!a}: this folder's name is not UTF-8. Rename it, or choose another.")
