"""Where predictions go, a piece at a time: into memory, or straight into netCDF or Zarr."""

import logging
import math
import shutil
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import xarray as xr

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.grids import MAX_CELLS
from airmeld.io.map_files import add_groups, open_saved, write_whole
from airmeld.io.outputs import writing
from airmeld.io.unfinished import Unfinished
from airmeld.targets import Piece

log = logging.getLogger(__name__)

STREAMED_SUFFIXES = (".nc", ".zarr")
_FEWEST_IN_A_CHUNK = 1 << 16


class MemoryStore:
    def __init__(self, shape: tuple[int, ...]) -> None:
        self.shape, self.dtype = shape, np.dtype(float)
        self.arrays: dict[str, Floats] = {}
        self.groups: dict[str, xr.Dataset] = {}

    def has(self, number: int, piece: Piece) -> bool:
        return False

    def write(self, number: int, piece: Piece, arrays: Mapping[str, Floats]) -> None:
        for name, values in arrays.items():
            if name not in self.arrays:
                self.arrays[name] = np.full(self.shape, np.nan)
            self.arrays[name][piece] = values

    def add_groups(self, groups: Mapping[str, xr.Dataset]) -> None:
        self.groups |= groups


@dataclass(frozen=True)
class MapShape:
    """An empty map, and how its variables will lie in it."""

    empty: xr.Dataset
    dims: tuple[str, ...]
    piece: tuple[int, int, int]
    """The steps, rows and columns of a whole piece."""
    attrs_of: Callable[[str], dict[str, Any]]

    @property
    def sizes(self) -> tuple[int, ...]:
        return tuple(self.empty.sizes[dim] for dim in self.dims)

    @property
    def axes(self) -> list[int]:
        """Which of step, row and column the map has. A list of cells is one row."""
        timed = "time" in self.dims
        return [0] * timed + [1, 2][timed - len(self.dims) :]


class FileStore:
    """A file that is closed between pieces, and whose layout no piece changes, survives a kill."""

    def __init__(self, unfinished: Unfinished, shape: MapShape, variables: int) -> None:
        """`variables` is how many are expected, for the check on the disk's room."""
        self._unfinished, self._shape, self._path = unfinished, shape, unfinished.path
        self._is_zarr = self._path.suffix.lower() == ".zarr"
        values = math.prod(shape.sizes)
        self.dtype = np.dtype(float if values <= MAX_CELLS else np.float32)
        if unfinished.checksums and self._opens():
            log.info(f"Resuming, with {len(unfinished.checksums):,} pieces done already.")
            return
        with writing(self._path.name):
            unfinished.begin()
            needed, free = (
                variables * values * self.dtype.itemsize,
                shutil.disk_usage(unfinished.folder).free,
            )
            if needed > free:
                raise InputError(
                    f"{self._path.name} needs {needed / 1e9:,.1f} GB, and its disk has "
                    f"{free / 1e9:,.1f} GB free. Give another place, a coarser --grid, a smaller "
                    "--bbox, or --start and --end."
                )
            write_whole(shape.empty, self._path)

    def has(self, number: int, piece: Piece) -> bool:
        """A machine that goes down can lose what the journal lists, so each piece is read back."""
        if number not in self._unfinished.checksums:
            return False
        try:
            with self._opened() as (file, arrays):
                names = sorted(arrays.keys() - self._shape.empty.variables.keys())
                found = _checksum([file[name][self._index(piece)] for name in names])
        except (OSError, RuntimeError, ValueError):
            return False
        return found == self._unfinished.checksums[number]

    def write(self, number: int, piece: Piece, arrays: Mapping[str, Floats]) -> None:
        with writing(self._path.name), self._opened() as (file, present):
            for name, values in arrays.items():
                variable = file[name] if name in present else self._create(file, name)
                kept = [values.shape[axis] for axis in self._shape.axes]
                variable[self._index(piece)] = values.reshape(kept)
        self._unfinished.record(number, _checksum([arrays[name] for name in sorted(arrays)]))

    def add_groups(self, groups: Mapping[str, xr.Dataset]) -> None:
        with writing(self._path.name):
            add_groups(groups, self._path)

    def so_far(self) -> xr.Dataset:
        """Read lazily. Close it before `finish`."""
        return open_saved(self._path)

    def finish(self, attrs: Mapping[str, Any]) -> None:
        with writing(self._path.name), self._opened() as (file, _):
            if self._is_zarr:
                import zarr

                file.attrs.update(attrs)
                zarr.consolidate_metadata(self._path, zarr_format=2)
            else:
                file.setncatts(attrs)
        self._unfinished.finish()

    def _index(self, piece: Any) -> tuple[slice, ...]:
        return tuple((*piece, slice(None))[axis] for axis in self._shape.axes)

    def _opens(self) -> bool:
        try:
            with self._opened():
                return True
        except (OSError, RuntimeError, ValueError):
            return False

    @contextmanager
    def _opened(self) -> Iterator[tuple[Any, Mapping[str, Any]]]:
        """The file, and its variables."""
        if self._is_zarr:
            import zarr

            group = zarr.open_group(self._path, mode="r+", zarr_format=2, use_consolidated=False)
            yield group, dict(group.arrays())
            return
        import netCDF4
        from xarray.backends.netCDF4_ import NETCDF4_PYTHON_LOCK

        # Other threads read the models meanwhile, and the library takes one caller at a time.
        with NETCDF4_PYTHON_LOCK, netCDF4.Dataset(self._path, "r+") as file:
            file.set_auto_maskandscale(False)
            file.set_fill_off()  # Or the whole file would be written twice.
            yield file, file.variables

    def _create(self, file: Any, name: str) -> Any:
        shape = self._shape
        attrs = shape.attrs_of(name)
        attrs |= {"grid_mapping": "crs"} if "crs" in shape.empty.coords else {}
        if positions := [n for n in ("lat", "lon", "y_km", "x_km") if _is_auxiliary(shape, n)]:
            attrs |= {"coordinates": " ".join(positions)}
        if self._is_zarr:
            _, rows, columns = shape.piece
            chunk = (max(_FEWEST_IN_A_CHUNK // (rows * columns), 1), rows, columns)
            return file.create_array(
                name,
                shape=shape.sizes,
                chunks=[chunk[axis] for axis in shape.axes],
                dtype=self.dtype,
                fill_value=np.nan,
                attributes=attrs | {"_ARRAY_DIMENSIONS": shape.dims},
            )
        variable = file.createVariable(
            name, self.dtype, shape.dims, fill_value=np.nan, contiguous=True
        )
        variable.setncatts(attrs)
        return variable


def _is_auxiliary(shape: MapShape, name: str) -> bool:
    return name in shape.empty.coords and name not in shape.dims


def _checksum(arrays: list[Floats]) -> int:
    total = 0
    for values in arrays:
        total = zlib.crc32(np.ascontiguousarray(values).data, total)
    return total
