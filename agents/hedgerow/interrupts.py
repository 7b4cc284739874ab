"""What breaks into work: Ctrl-C, which waits for a good moment but not for ever; the collector; a fork."""

import gc
import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

STOPS = (signal.SIGINT, signal.SIGTERM)
GRACE = 3.0  # seconds that a round may still take, after a second signal
STILL = np.zeros(1)  # the clock of a call that has none
FORKED = 0x40  # among Linux's flags for a process: it is a fork that has started no program of its own

_blocks: list[list[int]] = []  # the signals of the outermost `uninterrupted`, while there is one


@contextmanager
def uninterrupted() -> Iterator[list[int]]:
    """Put off Ctrl-C or SIGTERM until the outermost such block ends. A second signal acts at once.

    It gives the list of the signals so far, so that long work can stop at a good moment.
    """
    on_main_thread = threading.current_thread() is threading.main_thread()
    if _blocks or not on_main_thread:
        yield _blocks[0] if on_main_thread else []
        return
    received: list[int] = []
    handlers: dict[int, Any] = {number: signal.getsignal(number) for number in STOPS}
    watched = [number for number in STOPS if handlers[number] not in (None, signal.SIG_IGN)]

    def act(number: int) -> None:
        if not callable(handlers[number]):
            raise SystemExit(128 + number)
        handlers[number](number, None)

    def note(number: int, frame: Any) -> None:
        received.append(number)
        if len(received) > 1:
            act(number)

    try:
        for number in watched:
            signal.signal(number, note)
        _blocks.append(received)
        yield received
    finally:
        _blocks.clear()
        for number in reversed(watched):
            signal.signal(number, handlers[number])
        if received:
            act(received[0])


class _Watchdog:
    """Ends a process in which a user's rule loops for ever.

    Python acts on Ctrl-C only when compiled code returns. But it writes each signal to a socket at once,
    where another thread can see it.
    """

    def __init__(self) -> None:
        self.armed = False
        self._process = 0  # the one that has the thread and the sockets, which a fork does not
        self._call: tuple[np.ndarray] | None = None  # a new tuple for each, with its clock

    def arm(self) -> None:
        """Watch from now on, since there is a user's rule."""
        self.armed = True

    def run(self, function: Callable, arguments: tuple, clock: np.ndarray = STILL) -> Any:
        """`function(*arguments)`, unless two signals come and then it neither returns nor moves its clock."""
        if not self.armed or threading.current_thread() is not threading.main_thread():
            return function(*arguments)
        if self._process != os.getpid():
            self._start()
        before = signal.set_wakeup_fd(self._sender.fileno())
        try:
            if before != -1:  # an event loop relies on it
                signal.set_wakeup_fd(before)
            self._call = (clock,)
            return function(*arguments)
        finally:
            self._call = None
            signal.set_wakeup_fd(before)

    def _start(self) -> None:
        self._process = os.getpid()
        receiver, self._sender = socket.socketpair()
        self._sender.setblocking(False)
        threading.Thread(target=self._watch, args=(receiver,), daemon=True).start()

    def _watch(self, receiver: socket.socket) -> None:
        signalled = None  # the call during which the last signal came
        while received := receiver.recv(1):
            if received[0] not in STOPS:
                continue
            call = self._call
            if call and call is signalled and self._is_stuck(call):
                print(
                    "Stopped in a rule that did not return. Look for a loop without an end.", file=sys.stderr
                )
                sys.stderr.flush()
                os._exit(128 + received[0])
            signalled = call

    def _is_stuck(self, call: tuple) -> bool:
        before = call[0].copy()
        time.sleep(GRACE)
        return self._call is call and np.array_equal(before, call[0])


WATCHDOG = _Watchdog()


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


def is_fork() -> bool:
    """Whether this process has its parent's pools of threads, but not their threads.

    Only Linux says so, but it does even if hedgerow was first imported after the fork.
    """
    try:
        return bool(int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[6]) & FORKED)
    except OSError:
        return False
