"""Where predictions are wanted: the cells of a grid, or a list of points, given out in blocks.

A block is what one thread takes. A piece is many of them, and is what a worker of a cluster takes,
what is written at once, and where a stopped job resumes.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product
from typing import Any, Protocol

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, runs
from airmeld.blocks import slices
from airmeld.grids import Grid, bands

Piece = tuple[slice, slice] | Ints
"""Its place in the result: steps and rows of a map, or some of a list of points."""
PIECE_SIZE = 1 << 18
"""The values of a piece. That of a large map with many steps has four times as many."""
_STEPS_TO_A_PIECE = 16


@dataclass(frozen=True)
class Block:
    """Points at one step. `north` and `east` broadcast together, which spares grids much work."""

    north: Floats
    east: Floats
    step: int
    slots: Ints
    """Where these points go in the flattened result."""
    models: Floats | None = None
    """(points, models), where the targets bring their own."""
    covariates: Floats | None = None
    """Likewise. NaN is left to the covariate's grid."""


class Targets(Protocol):
    def __len__(self) -> int: ...

    def blocks(self, size: int) -> Iterator[Block]: ...


@dataclass(frozen=True)
class GridTargets:
    """Every cell of some rows at some steps, in the order (step, north, east)."""

    grid: Grid
    steps: range
    rows: range

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.steps), len(self.rows), self.grid.shape[1]

    def __len__(self) -> int:
        return math.prod(self.shape)

    def blocks(self, size: int) -> Iterator[Block]:
        """Tiles, since cells that lie together share their neighbours."""
        _, height, width = self.shape
        tall = _even_share(height, max(math.isqrt(size), size // width))
        tiles = []
        for band, columns in product(
            slices(height, tall), slices(width, _even_share(width, size // tall))
        ):
            rows = slice(self.rows.start + band.start, self.rows.start + band.stop)
            slots = np.add.outer(np.arange(height)[band] * width, np.arange(width)[columns])
            tiles.append((*self.grid.centres(rows, columns), slots.ravel()))
        for number, step in enumerate(self.steps):
            for north, east, slots in tiles:
                yield Block(north, east, step, slots + number * height * width)

    @property
    def piece_shape(self) -> tuple[int, int, int]:
        """Steps share much work, and so do cells, so a piece has many of both where it can."""
        steps, height, width = self.shape
        cells = PIECE_SIZE // min(steps, _STEPS_TO_A_PIECE // 4)
        rows = _even_share(height, max(cells // width, 1))
        runs_of_steps = max(PIECE_SIZE // (rows * width * _STEPS_TO_A_PIECE), 1)
        return runs_of_steps * _STEPS_TO_A_PIECE, rows, width

    def pieces(self, steps: range) -> Iterator[Piece]:
        length, rows, _ = self.piece_shape
        for first in steps[::length]:
            for band in slices(len(self.rows), rows):
                yield slice(first, min(first + length, steps.stop)), band

    def within(self, piece: Any, first_step: int) -> "GridTargets":
        """The targets of a piece, with `first_step` as step 0."""
        steps, rows = piece
        own = range(steps.start - first_step, steps.stop - first_step)
        return GridTargets(self.grid, own, self.rows[rows])

    def arranged(self, found: dict[str, Floats], piece: Piece) -> dict[str, Floats]:
        return {name: flat.reshape(self.within(piece, 0).shape) for name, flat in found.items()}


@dataclass(frozen=True)
class PointTargets:
    """Points that each have a step. One with step -1 or no position gets no prediction."""

    north: Floats
    east: Floats
    step: Ints
    models: Floats | None = None
    covariates: Floats | None = None

    def __len__(self) -> int:
        return len(self.step)

    @property
    def shape(self) -> tuple[int]:
        return (len(self),)

    def blocks(self, size: int) -> Iterator[Block]:
        order = self._usable(self.step >= 0)
        order = order[np.argsort(self.step[order], kind="stable")]
        for run in runs(self.step[order], size):
            rows = order[run]
            own = self._part(rows)
            yield Block(own.north, own.east, int(own.step[0]), rows, own.models, own.covariates)

    def pieces(self, steps: range) -> Iterator[Piece]:
        """Sorted so that each point is near the next, and may share its neighbours."""
        rows = self._usable((steps.start <= self.step) & (self.step < steps.stop))
        order = rows[np.lexsort((self.east[rows], bands(self.north[rows]), self.step[rows]))]
        return (order[run] for run in slices(len(order), PIECE_SIZE))

    def within(self, piece: Any, first_step: int) -> "PointTargets":
        """The targets of a piece, with `first_step` as step 0."""
        return replace(self._part(piece), step=self.step[piece] - first_step)

    def arranged(self, found: dict[str, Floats], piece: Piece) -> dict[str, Floats]:
        return found

    def _part(self, rows: Ints) -> "PointTargets":
        columns: list[Any] = [None if c is None else c[rows] for c in vars(self).values()]
        return PointTargets(*columns)

    def _usable(self, wanted: Mask) -> Ints:
        return np.flatnonzero(wanted & np.isfinite(self.north + self.east))


def _even_share(length: int, most: int) -> int:
    """The size of the fewest equal parts that are no larger than `most`."""
    return math.ceil(length / math.ceil(length / most))
