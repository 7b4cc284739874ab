"""Handing rows to a slow disk."""

import threading

import numpy as np
import pyarrow as pa

from hedgerow.results.writer import BATCH_BYTES, Writer


class Stalled(list):
    __hash__ = object.__hash__

    def __init__(self):
        self.moving = threading.Event()

    def append(self, rows):
        self.moving.wait()
        super().append(rows)


def test_a_stalled_disk_holds_play_back_and_then_gets_every_row_in_order():
    table, writer, handed = Stalled(), Writer(), []
    size = BATCH_BYTES // 8 // 4

    def play():
        for number in range(20):
            writer.append(table, pa.table({"x": np.full(size, number)}))
            handed.append(number)
        writer.close()

    (playing := threading.Thread(target=play)).start()
    playing.join(0.5)
    ahead = len(handed)
    table.moving.set()
    playing.join()
    assert ahead <= 9
    assert len(table) < 20
    assert np.array_equal(pa.concat_tables(table)["x"], np.arange(20).repeat(size))
