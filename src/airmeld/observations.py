"""Observations as plain arrays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any, Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, number_rows
from airmeld.grids import Surface, bands
from airmeld.periods import Steps
from airmeld.soft_data import SoftData
from airmeld.units import Quantity


class Kind(IntEnum):
    MONITOR = 0
    SENSOR = 1


@dataclass(frozen=True)
class Covariate:
    name: str
    categories: Mapping[float, str] | None = None
    """The name of each code, if the values are classes."""
    built_in: bool = False
    """A share from 0 to 1 that we supply ourselves. Only `auto` uses these."""


@dataclass(frozen=True)
class Observations:
    """One row for each measurement. The science expects them `in_canonical_order`."""

    station: Ints
    """An index into `station_names`."""
    site: Ints
    north: Floats
    east: Floats
    step: Ints
    value: Floats
    error_variance: Floats
    """Error beyond the nugget."""
    kind: Ints
    models: Floats
    """(rows, models): each model at that place and step. NaN where it has no such step."""
    covariates: Floats
    soft: Ints
    """The row of `soft_data`, or -1. The value and its error are then only a first guess."""
    surface: Surface
    steps: Steps
    quantity: Quantity
    station_names: Sequence[str]
    model_names: tuple[str, ...] = ()
    model_steps: tuple[Mask, ...] = ()
    """For each model, the steps that it has."""
    covariate_kinds: tuple[Covariate, ...] = ()
    soft_data: SoftData | None = None

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, rows: Ints | Mask | slice) -> Self:
        columns: dict[str, Any] = {
            name: value[rows] for name, value in vars(self).items() if isinstance(value, np.ndarray)
        }
        return replace(self, **columns)

    @property
    def is_sensor(self) -> Mask:
        return self.kind == Kind.SENSOR

    @property
    def model_covers(self) -> Mask:
        """(steps, models)."""
        return np.array(self.model_steps, dtype=bool).reshape(-1, self.steps.count).T

    def at_steps(self, steps: Ints) -> Self:
        """Those at these ascending steps, as if the steps followed one another from the first."""
        edges = np.searchsorted(self.step, [steps, steps + 1])
        part = self[np.concatenate([np.arange(*pair) for pair in edges.T])]
        return replace(
            part,
            step=np.searchsorted(steps, part.step),
            steps=self.steps.between(int(steps[0]), int(steps[0]) + len(steps) - 1),
            model_steps=tuple(covers[steps] for covers in self.model_steps),
        )

    def in_canonical_order(self, kept: Mask | None = None) -> Self:
        """Sorted by step and then position, so that results ignore the order of the input.

        Sites are numbered again, by position. A station that moved becomes a new site. Rows that
        are not `kept` go in the same pass, which saves a copy of a long record.
        """
        rows = np.arange(len(self)) if kept is None else np.flatnonzero(kept)
        site = self._site_numbers(rows)
        key = self.step[rows] * len(rows) + site
        order = np.argsort(key, kind="stable")
        if not np.diff(key[order]).all():  # A site has several values at one step.
            order = np.lexsort((self.error_variance[rows], self.value[rows], key))
        site, rows = site[order], rows[order]
        del key, order
        return replace(self[rows], site=site)

    def _site_numbers(self, rows: Ints) -> Ints:
        """Most rows are where their station always is, so one of them is sorted for all."""
        usual = np.zeros(len(self.station_names), np.int64)
        usual[self.station[rows]] = rows
        stand_in = usual[self.station[rows]]
        for column in (self.north, self.east, self.kind):
            np.copyto(stand_in, rows, where=column[rows] != column[stand_in])
        few = self[chosen := rows[stand_in == rows]]
        east = few.east % 360 if self.surface is Surface.SPHERE else few.east
        numbers = number_rows(bands(few.north), east, few.north, few.kind, few.station)
        return numbers[np.searchsorted(chosen, stand_in)]
