"""Writing on another thread, while play goes on."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

MOST_BYTES, MOST_JOBS = 32_000_000, 256  # that may wait to be written, which keeps memory flat


class Background:
    """Does jobs in order. After one fails it does no more, and raises that error when next called."""

    def __init__(self) -> None:
        self._thread = ThreadPoolExecutor(1, "hedgerow-writer")
        self._waiting: deque[tuple[Future, int]] = deque()
        self._bytes = 0
        self._error: BaseException | None = None

    def submit(self, job: Callable[[], None], size: int) -> None:
        """`size` is the memory that the job holds until it is done."""
        self._waiting.append((self._thread.submit(self._do, job), size))
        self._bytes += size
        while len(self._waiting) > 1 and (self._bytes > MOST_BYTES or len(self._waiting) > MOST_JOBS):
            self._await_oldest()
        self._raise_failure()

    def wait(self) -> None:
        while self._waiting:
            self._await_oldest()
        self._raise_failure()

    def close(self) -> None:
        """Let the jobs end, whatever becomes of them."""
        self._thread.shutdown()

    def _do(self, job: Callable[[], None]) -> None:
        if self._error is None:
            try:
                job()
            except BaseException as error:
                self._error = error

    def _await_oldest(self) -> None:
        self._waiting[0][0].result()
        self._bytes -= self._waiting.popleft()[1]

    def _raise_failure(self) -> None:
        if self._error is not None:
            raise self._error
