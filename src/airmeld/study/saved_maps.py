"""Reads back a result of `fuse`, saved or not, or any other grid that stands in for one."""

import hashlib
import json
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import xarray as xr

from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.fusion.prediction import Transform
from airmeld.io.map_files import read_group
from airmeld.io.models import GridInput, in_units, open_grid_input, read_field
from airmeld.io.options import TableOptions
from airmeld.io.outputs import FORMAT_VERSION
from airmeld.ledger import Ledger
from airmeld.periods import Steps
from airmeld.population.uncertain_maps import Frames, UncertainMap
from airmeld.study import error_models
from airmeld.study.map_states import joined_group
from airmeld.units import is_concentration


@dataclass(frozen=True)
class SavedMap:
    name: str
    opened: GridInput
    fused: UncertainMap
    record: dict[str, Any]
    """Its provenance. Empty for a grid that `fuse` did not make."""

    @property
    def attrs(self) -> dict[Any, Any]:
        return self.opened.datasets[0].attrs

    def frames(self, variable: str) -> Frames | None:
        if variable not in self.opened.datasets[0]:
            return None
        return _by_step(_field(replace(self.opened, variable=variable)), self.fused.steps)

    def group(self, name: str) -> xr.Dataset | None:
        """The groups of one file say nothing of the others that are joined to it."""
        if len(self.opened.datasets) > 1:
            return None
        encoding = self.opened.datasets[0].encoding
        if "groups" in encoding:
            return joined_group(encoding["groups"].get, name)
        path = self.opened.sources[0].path if self.opened.sources else encoding.get("source")
        return joined_group(partial(read_group, Path(path)), name) if path else None

    @property
    def interval_note(self) -> str | None:
        if self.fused.field_sd is None:
            return f"{self.name} has no sd, so there are no intervals"
        if self.fused.errors is None:
            return (
                f"{self.name} holds no covariance, so all its errors are taken to move together, "
                "which gives the widest intervals. A +bme method, saved as .nc or .zarr, holds one"
            )
        return None


def identity(opened: GridInput) -> str | None:
    """Of a result of `fuse`: a digest of its provenance, the same in memory and in any copy."""
    data = opened.datasets[0]
    if "provenance" not in data.attrs or not _is_estimate(opened):
        return None
    return hashlib.sha256(data.attrs["provenance"].encode()).hexdigest()


def _is_estimate(opened: GridInput) -> bool:
    return "estimate" in opened.datasets[0] and opened.variable in (None, "", "estimate")


def open_map(given: Any, ledger: Ledger) -> SavedMap:
    opened = open_grid_input(given, TableOptions())
    data = opened.datasets[0]
    if not opened.variable and any(str(name).startswith("estimate ") for name in data):
        raise InputError(
            f"{opened.name} has a band for each step, and a GeoTIFF cannot be read back as a "
            "series of maps. Have fuse write .nc or .zarr."
        )
    if data.attrs.get("airmeld_format_version", FORMAT_VERSION) > FORMAT_VERSION:
        raise InputError(f"{opened.name} needs a newer airmeld.")
    field = _field(opened, ledger)
    steps = field.steps
    fused = UncertainMap(field.grid, steps, field.quantity, _by_step(field, steps))
    if not _is_estimate(opened):
        return SavedMap(opened.name, opened, fused, {})

    saved = SavedMap(opened.name, opened, fused, json.loads(data.attrs.get("provenance", "{}")))
    sd, group = saved.frames("sd"), saved.group(error_models.GROUP)
    fused = replace(
        fused,
        sd=sd,
        field_sd=saved.frames("field_sd") or sd,
        transform=Transform(**saved.record.get("fitted", {}).get("transform", {})),
        errors=None if group is None else error_models.error_model(group, steps),
    )
    return replace(saved, fused=fused)


def _field(opened: GridInput, ledger: Ledger | None = None) -> Field:
    field = read_field(opened, None, ledger)
    is_convertible = is_concentration(field.quantity.units)
    return in_units(field, field.quantity.pollutant) if is_convertible else field


def _by_step(field: Field, steps: Steps) -> Frames:
    """A step that the file lacks is empty."""
    located = steps.locate(field.starts).tolist() if steps.period else [0]
    frame_of, cells = {step: frame for frame, step in enumerate(located)}, np.prod(field.grid.shape)
    return lambda step: (
        field.frame(frame_of[step]).ravel() if step in frame_of else np.full(cells, np.nan)
    )
