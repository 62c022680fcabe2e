"""Runs blocks of work on Dask distributed, in place of the local threads."""

import importlib.metadata
import logging
import pickle
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from threading import Lock
from typing import Any

from airmeld.blocks import Block, Result, Runner, has_one_thread, in_order, run_blocks
from airmeld.errors import InputError
from airmeld.version import __version__

log = logging.getLogger(__name__)

_SECONDS_TO_CONNECT = 10


@contextmanager
def runner_for(scheduler: Any, threads: int | None = None) -> Iterator[Runner]:
    """For a scheduler's address or a `distributed.Client`. With none, for threads here."""
    if scheduler is None:
        yield partial(run_blocks, threads=threads)
        return
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            '--scheduler needs an extra. In airmeld\'s folder, run: pip install ".[cluster]"'
        ) from None
    is_ours = not isinstance(scheduler, Client)
    try:
        client: Any = scheduler
        if is_ours:
            client = Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler} ({error}). Give the address that it "
            "printed, as in tcp://HOST:8786."
        ) from error
    try:
        _require_like_workers(client)
        yield partial(_run_on, client)
    except KilledWorker as error:
        raise InputError(
            "One task killed several workers in turn. Give each worker more memory, and run the "
            "same command again."
        ) from error
    finally:
        if is_ours:
            client.close()


def _require_like_workers(client: Any) -> None:
    if not client.nthreads():
        log.info("Waiting for the first worker.")
        client.wait_for_workers(1)
    versions = client.run(importlib.metadata.version, "airmeld", on_error="return")
    for worker, version in versions.items():
        if version != __version__:
            found = version if isinstance(version, str) else "none"
            raise InputError(
                f"This is airmeld {__version__}, and the worker {worker} has {found}. Install the "
                "same version everywhere."
            )


def _run_on(
    client: Any, work: Callable[[Block], Result], blocks: Iterable[Block]
) -> Iterator[Result]:
    import cloudpickle
    import dask.config

    # A task's result, unlike scattered data, is made again if the workers that hold it die.
    with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1 TB"}):
        parcel = client.submit(_Parcel, cloudpickle.dumps(work), pure=False)
    futures = (client.submit(_work_on, parcel, cloudpickle.dumps(b), pure=False) for b in blocks)
    return in_order(futures, lambda: 3 * max(sum(client.nthreads().values()), 1))


class _Parcel:
    """The work and its fitted state. It travels as bytes, and each worker unpacks it once."""

    def __init__(self, packed: bytes) -> None:
        self._packed, self._lock = packed, Lock()
        self._work: Callable[[Any], Any] | None = None

    def __reduce__(self) -> tuple[type, tuple[bytes]]:
        return type(self), (self._packed,)

    def __sizeof__(self) -> int:
        """Small, or Dask would keep every block on the one worker that has it."""
        return 0

    def opened(self) -> Callable[[Any], Any]:
        with self._lock:
            self._work = self._work or pickle.loads(self._packed)
            return self._work


def _work_on(parcel: _Parcel, block: bytes) -> Any:
    token = has_one_thread.set(True)
    try:
        return parcel.opened()(pickle.loads(block))
    except FileNotFoundError as error:
        raise InputError(
            f"A worker cannot find {error.filename}. Workers need the inputs at the same paths."
        ) from error
    finally:
        has_one_thread.reset(token)
