import os
from pathlib import Path

import pytest

os.environ.setdefault("MPLBACKEND", "agg")


@pytest.fixture
def tntp():
    """The folder of public TNTP networks."""
    folder = Path(os.environ.get("HEDGEROW_DATA", "/nowhere")) / "tntp"
    if not folder.is_dir():
        pytest.skip("set HEDGEROW_DATA to a folder that holds tntp/")
    return folder.resolve()
