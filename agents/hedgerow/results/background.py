"""Writing on another thread, while play goes on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor


class Background:
    """Does jobs in order. After one fails it does no more, and raises that error when next called.

    Only one job may wait for the one that is under way, which keeps memory flat.
    """

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "hedgerow-writer")
        self._jobs: deque[Future] = deque()
        self._error: BaseException | None = None

    def submit(self, job: Callable[[], None]) -> None:
        self._jobs.append(self._thread.submit(self._do, job))
        self.wait(leaving=2)

    def is_busy(self) -> bool:
        return bool(self._jobs) and not self._jobs[-1].done()

    def wait(self, leaving: int = 0) -> None:
        while len(self._jobs) > leaving:
            self._jobs[0].result()
            self._jobs.popleft()
        if self._error is not None:
            raise self._error

    def close(self) -> None:
        """Let the jobs end, whatever becomes of them."""
        self._thread.shutdown()

    def _do(self, job: Callable[[], None]) -> None:
        if self._error is None:
            try:
                job()
            except BaseException as error:
                self._error = error
