"""Lets a compressed model be read a few rows at a time, without unpacking it again for each."""

import tempfile
import weakref
from dataclasses import replace
from threading import Lock
from typing import IO, Any

import numpy as np

from airmeld.arrays import Floats
from airmeld.blocks import slices
from airmeld.fields import Field

_VALUES_AT_ONCE = 2_000_000


def unpacked_once(field: Field, dtype: np.dtype[Any]) -> Field:
    """Models are packed a frame at a time, and a metric wants all the frames of a few cells.

    Frames that are asked for in parts are kept in a temporary file, as `dtype`.
    """
    return field if field.times is None else replace(field, load=_Unpacker(field, dtype).load)


class _Unpacker:
    def __init__(self, field: Field, dtype: np.dtype[Any]) -> None:
        self._field, self._dtype, self._lock = field, dtype, Lock()
        self._frame_bytes = int(np.prod(field.grid.shape)) * dtype.itemsize
        self._is_kept = np.zeros(len(field.middles), dtype=bool)
        self._file: IO[bytes] | None = None

    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A worker keeps a file of its own."""
        return type(self), (self._field, self._dtype)

    def load(self, frames: slice, rows: slice) -> Floats:
        height, width = self._field.grid.shape
        wanted, band = range(len(self._is_kept))[frames], range(height)[rows]
        if len(band) == height or len(wanted) <= 1:
            return self._field.load(frames, rows)
        values = np.empty((len(wanted), len(band), width), self._dtype)
        with self._lock:
            file = self._keeping(wanted)
            for frame, part in zip(wanted, values, strict=True):
                file.seek(frame * self._frame_bytes + band.start * width * self._dtype.itemsize)
                file.readinto(part.data)  # type: ignore[attr-defined]
        return values.astype(float)

    def _keeping(self, frames: range) -> IO[bytes]:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115
            weakref.finalize(self, self._file.close)
        at_once = max(_VALUES_AT_ONCE // int(np.prod(self._field.grid.shape)), 1)
        for part in slices(len(frames), at_once):
            run = slice(frames.start + part.start, frames.start + part.stop)
            if not self._is_kept[run].all():
                self._file.seek(run.start * self._frame_bytes)
                self._file.write(self._field.load(run, slice(None)).astype(self._dtype).tobytes())
                self._is_kept[run] = True
        return self._file
