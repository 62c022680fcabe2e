"""The `errors` group of a saved map, from which its errors can be simulated.

It holds the observations as kriging saw them: on the working scale, under one stationary
covariance, whatever the method. `scale` and `unlikeness` say how `auto` departs from that.
"""

import json
from dataclasses import asdict, replace
from typing import Any

import numpy as np
import xarray as xr

from airmeld.arrays import Floats
from airmeld.fusion.bme import OffsetWithBme
from airmeld.fusion.chaining import Chained, with_offset_as_model
from airmeld.fusion.estimator import Learned
from airmeld.fusion.layered import Layered
from airmeld.fusion.points import samples_of
from airmeld.fusion.soft_ramp import SoftRamp
from airmeld.geostat.covariance import Covariance, SharedError
from airmeld.geostat.samples import Samples
from airmeld.geostat.simulation import ErrorModel
from airmeld.observations import Observations
from airmeld.periods import Steps

GROUP = "errors"
_COLUMNS = ("step", "site", "kind", "error_variance", "lasting_variance")


def error_groups(
    observations: Observations, learned: Learned, steps: Steps
) -> dict[str, xr.Dataset]:
    """For a map with these steps. Empty for a method with no covariance."""
    if isinstance(learned, Chained):
        return error_groups(
            with_offset_as_model(observations, learned.offset), learned.inner, steps
        )
    if isinstance(learned, SoftRamp):
        return error_groups(observations, learned.stations, steps)
    local: dict[str, Any] = {}
    if isinstance(learned, Layered):
        samples, covariance, residuals, shared, scale = _of_layered(observations, learned)
        local["scale"] = ("sample", scale.astype(np.float32))
        if (axes := samples.xyz[:, 3:].astype(np.float32)).size:
            local["unlikeness"] = (("sample", "feature"), axes, {"units": "km"})
    elif isinstance(learned, OffsetWithBme):
        samples, covariance = samples_of(observations), learned.covariance
        offsets = learned.offset.condition(observations).at_each(observations)
        residuals, shared = observations.value - offsets, np.zeros((len(samples), 1))
    else:
        return {}
    variables = {name: ("sample", getattr(samples, name)) for name in _COLUMNS} | {
        "position": (("sample", "axis"), samples.xyz[:, :3], {"units": "km"}),
        "residual": ("sample", residuals),
        "shared": (("sample", "cause"), shared.astype(np.float32)),
        "step_start": ("each_step", steps.starts.astype(float), {"units": "s"}),
    }
    attrs = {
        "covariance": json.dumps(covariance.to_dict()),
        "network_error": json.dumps(asdict(covariance.shared)),
        "neighbours": learned.neighbours,
    }
    return {GROUP: xr.Dataset(variables | local, attrs=attrs)}


def _of_layered(
    observations: Observations, learned: Layered
) -> tuple[Samples, Covariance, Floats, Floats, Floats]:
    """The drift's coefficients are uncertain too, and that error is shared by all."""
    (data, scale), regression = learned.data(observations), learned.regression
    variances, directions = np.linalg.eigh(regression.covariance)
    shared = data.design @ (directions * np.sqrt(np.maximum(variances, 0)))
    residuals = data.values - data.design @ regression.coefficients
    return data.samples, learned.structure.field_covariance, residuals, shared, scale


def error_model(group: xr.Dataset, steps: Steps) -> ErrorModel | None:
    """For a map with these steps, which may be some of those that were saved."""
    starts, wanted = group["step_start"].to_numpy(), steps.starts.astype(float)
    if len(starts) == steps.count == 1:
        wanted = starts
    if not np.isin(wanted, starts).all():
        return None
    columns = {name: group[name].to_numpy() for name in _COLUMNS}
    samples = replace(
        Samples.at(group["position"].to_numpy()), step_days=(starts - starts[0]) / 86400, **columns
    )
    covariance = Covariance.from_dict(json.loads(group.attrs["covariance"]))
    return ErrorModel(
        replace(covariance, shared=SharedError(**json.loads(group.attrs["network_error"]))),
        samples,
        int(group.attrs["neighbours"]),
        group["shared"].to_numpy(),
        np.searchsorted(starts, wanted),
    )
