"""One thread pool runs blocks of work, such as the serial kernels, on all cores.

Numba's own threading is not used: it is unsafe after a fork and beside other thread pools.
"""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextvars import ContextVar
from functools import lru_cache
from itertools import chain, islice
from typing import Any, Generic, Protocol, TypeVar

from threadpoolctl import ThreadpoolController

Block = TypeVar("Block")
Result = TypeVar("Result")

BLOCK_SIZE = 8192
"""Points in a block: enough to hide Python's overhead, and few enough to stay in cache."""

has_one_thread = ContextVar("has_one_thread", default=False)
"""Set where another scheduler has shared out the cores already."""


class Runner(Protocol):
    """`run_blocks`, or the like on a cluster."""

    def __call__(
        self, work: Callable[[Block], Result], blocks: Iterable[Block], /
    ) -> Iterator[Result]: ...


@lru_cache(maxsize=1)
def _native_threads(modules_loaded: int) -> ThreadpoolController:
    """The search for libraries is slow, and only an import can bring a new one."""
    return ThreadpoolController()


def cores() -> int:
    """The cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_blocks(
    work: Callable[[Block], Result], blocks: Iterable[Block], threads: int | None = None
) -> Iterator[Result]:
    """Yield `work(block)` for each block in order, with only a few in memory at a time."""
    threads = threads or cores()
    # The blocks fill the cores already, and more threads inside BLAS would fight them.
    with _native_threads(len(sys.modules)).limit(limits=1):
        blocks = iter(blocks)
        first = list(islice(blocks, 2))
        blocks = chain(first, blocks)
        if len(first) < 2 or has_one_thread.get():
            yield from map(work, blocks)
            return
        pool = ThreadPoolExecutor(threads)
        try:
            yield from in_order((pool.submit(work, block) for block in blocks), lambda: 3 * threads)
        finally:
            pool.shutdown(cancel_futures=True)


def in_order(futures: Iterable[Future[Result]], ahead: Callable[[], int]) -> Iterator[Result]:
    """Their results. No more than `ahead()` futures are made before they are needed."""
    running: deque[Future[Result]] = deque()
    for future in futures:
        running.append(future)
        while len(running) > ahead():
            yield running.popleft().result()
    while running:
        yield running.popleft().result()


def slices(length: int, size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Cut `range(length)` into blocks."""
    return (slice(start, min(start + size, length)) for start in range(0, length, size))


class Recent(Generic[Result]):
    """A function that keeps its last few results. Unlike `lru_cache`, it can go to a worker."""

    def __init__(self, function: Callable[..., Result], most: int | None = None) -> None:
        """By default, enough for each thread to be at a step of its own."""
        self._given = (function, most)
        self._cached = lru_cache(most or cores() + 2)(function)

    def __call__(self, *arguments: Any) -> Result:
        return self._cached(*arguments)

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        return type(self), self._given
