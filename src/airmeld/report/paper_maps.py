"""The maps of Becker et al. (2023), each from a dataset that a command gives.

Each function draws one step, the last by default, and returns a matplotlib figure.
"""

from dataclasses import replace

import xarray as xr
from matplotlib.figure import Figure

from airmeld.io.models import open_grid_input, read_field
from airmeld.io.options import TableOptions
from airmeld.report.maps import AQI, ESTIMATE, SD, Layer, map_figure

DIFFERENCE = Layer("difference", "RdBu_r", about_zero=True)
_MOST_LAYERS = 3


def estimate_figure(fused: xr.Dataset, step: int = -1) -> Figure:
    """Figure 6, from `fuse`: the estimate and its sd."""
    return _one_step(fused, [ESTIMATE, replace(SD, marks_stations=False)], step)


def ramp_figure(errors: xr.Dataset, step: int = -1) -> Figure:
    """Figures 2 and 4, from `diagnose`: RAMP's weight, and its correction to the model."""
    correction = (-errors["systematic_error"] * errors["ramp_weight"]).assign_attrs(
        errors["model"].attrs
    )
    layers = [
        Layer("ramp_weight", "cividis", limits=(0, 1), label="weight of RAMP"),
        Layer("correction", "RdBu_r", about_zero=True, label="weighted correction"),
    ]
    return _one_step(errors.assign(correction=correction), layers, step)


def streaks_figure(errors: xr.Dataset, step: int = -1) -> Figure:
    """Figure 5, from `diagnose`: RAMP without and with its weight, on one scale."""
    model, error = errors["model"], errors["systematic_error"]
    corrected = {"RAMP": model - error, "weighted RAMP": model - errors["ramp_weight"] * error}
    data = errors.assign({name: v.assign_attrs(model.attrs) for name, v in corrected.items()})
    limits = ESTIMATE.scale(corrected["RAMP"].to_numpy()).get_clim()
    return _one_step(data, [Layer(name, "viridis", limits=limits) for name in corrected], step)


def difference_figure(difference: xr.Dataset, step: int = -1) -> Figure:
    """Figure 7, from `compare`."""
    return _one_step(difference, [DIFFERENCE], step)


def exceedance_figure(chances: xr.Dataset, step: int = -1) -> Figure:
    """Figure 9, from `exceedance`."""
    return _one_step(chances, exceedance_layers(chances)[:_MOST_LAYERS], step)


def exceedance_layers(chances: xr.Dataset) -> list[Layer]:
    layers = [
        Layer(str(name), "cividis", limits=(0, 1), label=variable.attrs["long_name"])
        for name, variable in chances.data_vars.items()
        if "threshold" in variable.attrs
    ]
    return [AQI, *layers] if AQI.variable in chances else layers


def _one_step(data: xr.Dataset, layers: list[Layer], step: int) -> Figure:
    data = data.isel(time=[step]) if "time" in data.dims else data
    opened = replace(open_grid_input(data, TableOptions()), variable=layers[0].variable)
    field = read_field(opened, None)
    return map_figure(data.assign_attrs(title=""), field.grid, field.steps, layers)
