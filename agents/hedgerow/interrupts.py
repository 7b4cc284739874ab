"""Putting off what would break into work: the garbage collector, and a first Ctrl-C."""

import _signal  # type: ignore[import-not-found]  # `signal` without its enums, which cost as much as a step
import gc
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


@contextmanager
def uncollected() -> Iterator[None]:
    """Around making very many objects, which the collector would go over again and again."""
    if collecting := gc.isenabled():  # so that of several threads, the last to touch it turns it on
        gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


class uninterrupted:
    """Around steps that must all be taken, or none. The signal then reaches the handler that it was for."""

    def __enter__(self) -> None:
        self._pressed = False
        self._handler: Any = None
        if threading.current_thread() is threading.main_thread() and callable(
            _signal.getsignal(signal.SIGINT)
        ):
            self._handler = _signal.signal(signal.SIGINT, self._note)

    def __exit__(self, *_: object) -> None:
        if self._handler:
            _signal.signal(signal.SIGINT, self._handler)
        if self._pressed:
            self._handler(signal.SIGINT, None)

    def _note(self, number: int, frame: Any) -> None:
        self._pressed = not self._pressed
        if not self._pressed:
            self._handler(number, frame)
            self._handler(number, frame)


@contextmanager
def deferred_interrupts() -> Iterator[list[int]]:
    """Collect the signals in a list, and act on the first on leaving. A second one acts at once."""
    received: list[int] = []

    def note(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) > 1:
            raise _exception(number)

    watched = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    before = {number: signal.signal(number, note) for number in watched}
    try:
        yield received
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
    if received:
        raise _exception(received[0])


def _exception(number: int) -> BaseException:
    return KeyboardInterrupt() if number == signal.SIGINT else SystemExit(128 + number)
