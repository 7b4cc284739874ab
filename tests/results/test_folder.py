"""Writing tables into a folder."""

import pyarrow as pa
import pytest

import hedgerow as hr
from hedgerow.results.folder import Folder


@pytest.mark.parametrize("file_format", ["csv", "parquet"])
def test_a_table_keeps_the_columns_that_it_began_with(tmp_path, file_format):
    with Folder(tmp_path) as folder:
        folder.begin({"kind": "sweep"}, ["runs"], file_format, overwrite=False)
        folder.append("runs", pa.table({"run": [0], "gap": [0.5]}))
        folder.append("runs", pa.table({"run": [1], "outcome": ["converged"], "gap": [0.25]}))
        folder.finish()
    assert hr.load(tmp_path).runs.to_dict("list") == {"run": [0, 1], "gap": [0.5, 0.25]}
