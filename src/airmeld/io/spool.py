"""A temporary file of arrays, which many threads may add to and read from."""

import os
import tempfile
import weakref
from collections.abc import Iterable
from threading import Lock
from typing import Any

import numpy as np
from numpy.typing import NDArray

_IN_MEMORY = 4 << 20


class Spool:
    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(_IN_MEMORY)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = Lock()

    def append(self, arrays: Iterable[NDArray[Any]]) -> int:
        """Keep them one after another, and return where they start."""
        with self._lock:
            start = self._file.seek(0, os.SEEK_END)
            for array in arrays:
                self._file.write(np.ascontiguousarray(array).data)
        return start

    def read_into(self, start: int, arrays: Iterable[NDArray[Any]]) -> None:
        with self._lock:
            self._file.seek(start)
            for array in arrays:
                self._file.readinto(array.data)
