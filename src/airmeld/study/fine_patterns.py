"""`--downscale`: the fine model that lends a map its grid and its pattern."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from airmeld.arrays import Floats
from airmeld.errors import InputError
from airmeld.fusion.alignment import AlignedModel, align
from airmeld.fusion.downscaling import Downscaler
from airmeld.grids import Grid
from airmeld.io.models import in_units, open_grid_input, read_field
from airmeld.study.cases import Case
from airmeld.study.covariates import timeless_if_alone
from airmeld.targets import PIECE_SIZE, GridTargets, Piece


@dataclass(frozen=True)
class FinePattern:
    coarse: GridTargets
    grid: Grid
    model: AlignedModel
    downscaler: Downscaler

    @classmethod
    def read(cls, given: Any, case: Case, targets: GridTargets) -> Self:
        coarse = targets.grid
        observed, steps = case.observations.quantity, case.mapped.steps
        opened = open_grid_input(given, case.options)
        field = read_field(opened, observed.pollutant, case.ledger)
        field = timeless_if_alone(in_units(field, observed.pollutant, observed.units))
        overlaps = field.grid.surface is coarse.surface
        if not (overlaps and coarse.extent.holds(*field.grid.centres(), coarse.surface).any()):
            raise InputError(
                f"{field.name} does not overlap the map. Give --downscale one that does."
            )
        grid = field.grid.within(coarse.extent)
        downscaler = Downscaler(coarse, grid)
        if downscaler.cells_to_a_parent < 1.5:
            raise InputError(f"{field.name} is no finer than the map. Give a coarser --grid.")
        case.sources.extend(opened.sources)
        case.grid_inputs.append(opened)
        case.given.update(downscale=field.name)
        case.ledger.note(
            "Each cell keeps its mean and its sd, and takes the pattern of", field.name
        )
        return cls(targets, grid, align(field, steps, observed, case.ledger), downscaler)

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.coarse.steps), *self.grid.shape

    @property
    def piece_shape(self) -> tuple[int, int, int]:
        """Whole maps, since the fine cells of one coarse cell must stay together."""
        return max(PIECE_SIZE // math.prod(self.grid.shape), 1), *self.grid.shape

    def pieces(self, steps: range) -> Iterator[Piece]:
        length = self.piece_shape[0]
        return ((slice(n, min(n + length, steps.stop)), slice(None)) for n in steps[::length])

    def within(self, piece: Piece, first_step: int) -> GridTargets:
        return self.coarse.within(piece, first_step)

    def arranged(self, found: dict[str, Floats], piece: Any) -> dict[str, Floats]:
        """The coarse values of a piece, on the fine grid."""
        steps = self.coarse.steps[piece[0]]
        fine = {name: np.empty((len(steps), *self.grid.shape)) for name in found}
        for number, step in enumerate(steps):
            pattern = self.model.sample(*self.grid.centres(), step)
            for name, values in found.items():
                coarse = values.reshape(len(steps), -1)[number]
                if name == "estimate" or name.startswith("q"):
                    fine[name][number].flat = self.downscaler.patterned(coarse, pattern)
                else:
                    fine[name][number].flat = self.downscaler.copied(coarse)
        return fine
