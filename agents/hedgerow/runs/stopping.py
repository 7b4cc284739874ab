"""Making sure that Ctrl-C stops the work, and is seen for what it is.

Python raises KeyboardInterrupt wherever it happens to be. If that is in a call from LLVM or from a
compiled kernel, the exception is dropped, or comes out as a RuntimeError or a SystemError.
"""

import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

RETRY_SECONDS = 0.05


@contextmanager
def sure_interrupts() -> Iterator[None]:
    """Once a signal's handler has raised, the block ends with that exception, whatever became of it."""
    raised: dict[BaseException, int] = {}  # with the signal's number

    def stop_if_interrupted() -> None:
        if raised:
            raise next(iter(raised)) from None

    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            _watch(signal.SIGINT, raised, stack)
            _watch(signal.SIGTERM, raised, stack)
            _repeat_if_dropped(raised, stack)
        try:
            yield
        except Exception:
            stop_if_interrupted()
            raise
    stop_if_interrupted()


def _watch(number: int, raised: dict[BaseException, int], stack: ExitStack) -> None:
    if not callable(handler := signal.getsignal(number)):
        return

    def handle(number: int, frame: Any) -> None:
        try:
            handler(number, frame)
        except BaseException as stop:
            raised[stop] = number
            raise

    signal.signal(number, handle)
    stack.callback(signal.signal, number, handler)


def _repeat_if_dropped(raised: dict[BaseException, int], stack: ExitStack) -> None:
    report = sys.unraisablehook

    def hook(dropped: Any) -> None:
        if dropped.exc_value not in raised:
            report(dropped)
            return
        again = threading.Timer(RETRY_SECONDS, signal.raise_signal, [raised[dropped.exc_value]])
        stack.callback(again.cancel)
        again.start()

    sys.unraisablehook = hook
    stack.callback(setattr, sys, "unraisablehook", report)
