"""A metric in each cell of a model's grid."""

import json
from dataclasses import replace
from typing import Any

import numpy as np
import xarray as xr

from airmeld.clocks import HOUR
from airmeld.errors import InputError, concerning
from airmeld.io.map_files import check_map_format, write_map
from airmeld.io.maps import map_dataset
from airmeld.io.models import described_by, in_units, open_grid_input, read_field
from airmeld.io.options import TableOptions
from airmeld.io.outputs import GRID_SUFFIXES, TABLE_SUFFIXES, check_output, provenance
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted
from airmeld.metrics.catalogue import Request
from airmeld.metrics.reducing import reduce_field
from airmeld.periods import Period, Steps, Window


def model_metric(
    paths: Any,
    request: Request,
    options: TableOptions,
    window: Window,
    output: PathLike | None,
    settings: dict[str, Any],
) -> xr.Dataset:
    ledger = Ledger()
    grids = open_grid_input(paths, options)
    path = check_output(output, GRID_SUFFIXES + TABLE_SUFFIXES, grids.sources)
    field = described_by(read_field(grids, options.pollutant, ledger), options)
    if request.needs_units and not field.quantity.units:
        raise InputError(f"{field.name} states no units. Give --units.")
    field = in_units(field, options.pollutant)
    check_map_format(path, field.grid)
    with concerning(field.name):
        request = replace(request, source=field.quantity)
        reduced, unit = reduce_field(field, request)
    starts = np.asarray(reduced.times)
    values = reduced.load(slice(None), slice(None))
    wanted = np.flatnonzero(window.holds(starts) & ~np.isnan(values).all(axis=(1, 2)))
    if not len(wanted):
        raise InputError(
            f"{field.name} has no period complete enough for {request.name}. See --completeness, "
            "--start and --end."
        )
    steps = Steps.covering(starts[wanted], Period("s", HOUR) if unit == "h" else Period(unit))
    attrs = request.quantity.stated | {"long_name": request.name}
    values = values[wanted[0] : wanted[-1] + 1]
    data = map_dataset(field.grid, steps, {request.name.replace("-", "_"): (values, attrs)})
    summary = (
        f"{request.name} of {field.name}: {counted(steps.count, 'step')} of {steps.period}, with "
        f"{int(np.isnan(values).sum()):,} values missing or incomplete."
    )
    data.attrs |= {
        "title": f"{request.name} of {field.name}",
        "provenance": json.dumps(provenance("metric", settings, ledger)),
        "summary": summary,
    }
    if path:
        write_map(data, path)
        data.attrs["summary"] += f"\nWrote {path}"
    return data
