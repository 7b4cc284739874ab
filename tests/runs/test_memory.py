"""What a finished run leaves behind."""

import gc

import pytest

import hedgerow as hr
from examples import icml
from hedgerow.engine.engine import Engine


@pytest.mark.parametrize("streamed", [False, True])
def test_the_engine_goes_without_waiting_for_the_collector(tmp_path, streamed):
    def engines():
        return sum(type(each) is Engine for each in gc.get_objects())

    hr.run(icml())
    gc.collect()
    gc.disable()
    try:
        before = engines()
        hr.run(icml(), tmp_path if streamed else None)
        assert engines() == before
    finally:
        gc.enable()
