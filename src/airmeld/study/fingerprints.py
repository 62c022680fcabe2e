"""A digest of all that a map's values depend on, so that a job resumes only its own work."""

import hashlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from airmeld.blocks import slices
from airmeld.fusion.methods import Method
from airmeld.study.cases import Case
from airmeld.version import __version__

_VALUES_AT_ONCE = 2_000_000


def fingerprint_of(
    case: Case, method: Method, quantiles: Sequence[float], empty_map: xr.Dataset
) -> str:
    """Files count by their checksums, and what was given in memory by its values."""
    observations = case.observations
    facts = [__version__, method, replace(case.settings, regions=None), quantiles]
    facts += [sorted(case.ledger.checksums.values()), observations.quantity]
    facts += [observations.model_names, observations.covariate_kinds]
    facts += [case.given.get("downscale"), [grid.level for grid in case.grid_inputs]]
    if regions := case.settings.regions:
        facts += [regions.names, regions.owner.tolist()]
    digest = hashlib.sha256(repr(facts).encode())
    unfiled = [data for grid in case.grid_inputs if not grid.sources for data in grid.datasets]
    arrays = [
        *vars(observations).values(),
        *getattr(observations.soft_data, "__dict__", {}).values(),
    ]
    arrays += [variable for data in (empty_map, *unfiled) for variable in data.variables.values()]
    for array in arrays:
        if isinstance(array, np.ndarray | xr.Variable) and array.dtype.kind in "fiubM":
            for part in _parts(array):
                digest.update(part)
    return digest.hexdigest()


def _parts(array: Any) -> Iterator[bytes]:
    """A model may be too large to read at once."""
    if array.ndim and array.size:
        for rows in slices(len(array), max(_VALUES_AT_ONCE * len(array) // array.size, 1)):
            yield np.asarray(array[rows]).tobytes()
