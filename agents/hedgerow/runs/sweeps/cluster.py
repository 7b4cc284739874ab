"""Playing batches on a Dask cluster."""

import functools
import hashlib
import logging
import pickle
import platform
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from importlib import metadata
from pathlib import Path
from typing import Any

from hedgerow.errors import HedgerowError
from hedgerow.runs.sweeps.batches import Outcome
from hedgerow.runs.sweeps.play import play_batch

LOST = "the Dask scheduler was lost, or it cancelled the runs. With --out, start it again and use --resume."


class ClusterPool:
    """A Dask cluster, given as its scheduler's address or as a Client, which is left open."""

    def __init__(self, cluster: Any) -> None:
        try:
            import distributed
        except ImportError:
            raise HedgerowError(
                "a cluster needs Dask. In hedgerow's folder: pip install '.[cluster]'"
            ) from None
        self.deaths = (distributed.KilledWorker,)
        self._own = not isinstance(cluster, distributed.Client)
        try:
            self._client = distributed.Client(cluster, set_as_default=False) if self._own else cluster
        except (OSError, ValueError) as error:
            raise HedgerowError(f"--cluster {cluster}: no Dask scheduler answers there. {error}") from None

    def width(self) -> int:
        """It changes as workers come and go."""
        with self._connected():
            return max(sum(self._client.nthreads().values()), 1)

    def submit(self, parcel: bytes) -> Any:
        """The scheduler unpickles each task, so a task names nothing of hedgerow's outside its bytes."""
        task = pickle.dumps(_CallOnLoading(_play_if_alike, versions(), parcel))
        with self._connected(), warnings.catch_warnings():  # scattered data would die with its worker
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(pickle.loads, task, pure=False)

    def result(self, future: Any) -> Outcome:
        with self._connected():
            return future.result()

    def close(self) -> None:
        if not self._own:
            return
        log = logging.getLogger("distributed.client")  # it would print how its try at reconnecting ended
        log.disabled = True
        try:
            self._client.close()
        finally:
            log.disabled = False

    @contextmanager
    def _connected(self) -> Iterator[None]:
        if self._client.status != "running":
            raise HedgerowError(LOST)
        try:
            yield
        except Exception as error:
            if isinstance(error, CancelledError | OSError) or self._client.status != "running":
                raise HedgerowError(LOST) from None
            raise


class _CallOnLoading:
    def __init__(self, function: Callable, *arguments: Any) -> None:
        self.call = (function, arguments)

    def __reduce__(self) -> tuple:
        return self.call


@functools.cache
def versions() -> dict[str, str]:
    """Of all that decides a run's numbers, and how its code is pickled."""
    files = sorted(Path(__file__).parents[2].rglob("*.py"), key=Path.as_posix)
    source = "".join(file.read_text(encoding="utf-8") for file in files)
    return {
        "Python": ".".join(platform.python_version_tuple()[:2]),
        "hedgerow": f"{metadata.version('hedgerow')} ({hashlib.sha256(source.encode()).hexdigest()[:8]})",
        "numpy": metadata.version("numpy"),
        "numba": metadata.version("numba"),
    }


def _play_if_alike(expected: dict[str, str], parcel: bytes) -> Outcome:
    """Every batch checks its worker, since workers may join at any time."""
    for name, version in expected.items():
        if (found := versions().get(name)) != version:
            raise HedgerowError(
                f"a worker on {platform.node()} has {name} {found}, and this sweep has {version}."
                " Install the same version on both."
            )
    return play_batch(pickle.loads(parcel))
