"""The groups of a saved map: all that conditioned it, so that it can be simulated from.

A long record has a set of groups for each span: `errors`, `errors_2` and so on.
"""

import json
from collections.abc import Callable
from dataclasses import asdict
from itertools import count, takewhile

import numpy as np
import xarray as xr

from airmeld.fusion.estimator import Learned
from airmeld.fusion.layered import Layered
from airmeld.fusion.spans import Span
from airmeld.geostat.covariance import Covariance
from airmeld.observations import Observations
from airmeld.periods import Steps
from airmeld.study.error_models import error_groups

_ROWS = {"observations": "observation", "errors": "sample"}
"""The dimension along which the spans' groups join."""


def groups_of(span: Span, steps: Steps, number: int) -> dict[str, xr.Dataset]:
    """Without the span's margins, and with steps counted from the start of the whole map."""
    groups = _state(span.observations, span.learned)
    groups |= error_groups(span.observations, span.learned, steps)
    own = slice(span.inner.start, span.inner.stop)
    rows = slice(*np.searchsorted(span.observations.step, [own.start, own.stop]))
    for name, group in groups.items():
        if name in _ROWS:
            group = group.isel({_ROWS[name]: rows})
            groups[name] = group.assign(step=group["step"] + span.seen.start)
        else:
            groups[name] = group.isel(step=own)
    return {_numbered(name, number): group for name, group in groups.items()}


def joined_group(read: Callable[[str], xr.Dataset | None], name: str) -> xr.Dataset | None:
    """`observations` or `errors`, for all the spans."""
    found = (read(_numbered(name, number)) for number in count())
    parts = [part for part in takewhile(lambda part: part is not None, found) if part is not None]
    if len(parts) < 2:
        return next(iter(parts), None)
    causes = max(part.sizes.get("cause", 0) for part in parts)
    if causes:  # Spans may differ in their regressors.
        parts = [p.pad(cause=(0, causes - p.sizes["cause"]), constant_values=0) for p in parts]
    return xr.concat(parts, _ROWS[name], data_vars="minimal", compat="override", coords="minimal")


def _numbered(name: str, number: int) -> str:
    return f"{name}_{number + 1}" if number else name


def _state(observations: Observations, learned: Learned) -> dict[str, xr.Dataset]:
    north, east = observations.surface.value
    columns = {
        name: getattr(observations, name)
        for name in ("site", "step", "value", "error_variance", "kind")
    }
    columns |= {north: observations.north, east: observations.east}
    conditioning = xr.Dataset({name: ("observation", values) for name, values in columns.items()})
    if observations.models.size:
        conditioning["models"] = (("observation", "each_model"), observations.models)
    if observations.covariates.size:
        names = {"names": json.dumps([kind.name for kind in observations.covariate_kinds])}
        conditioning["covariates"] = (
            ("observation", "each_covariate"),
            observations.covariates,
            names,
        )
    if not isinstance(learned, Layered):
        return {"observations": conditioning}
    if learned.lone:
        shifts = np.bincount(learned.lone.rows, learned.lone.shifts, len(observations))
        conditioning["lone_shift"] = ("observation", shifts.astype(float))
    layer, regression = learned.layer, learned.regression
    arrays = {
        "knots": (("knot", "axis"), layer.knots, {"units": "km"}),
        "weights": (("term", "step", "knot"), layer.weights),
        "drift_coefficients": ("regressor", regression.coefficients),
        "drift_covariance": (("regressor", "other_regressor"), regression.covariance),
    }
    described = {
        "covariance": Covariance(layer.terms).to_dict(),
        "remainder": layer.remainder.to_dict(),
        "regressors": asdict(learned.form.regressors),
    }
    attrs = {name: json.dumps(each, default=np.ndarray.tolist) for name, each in described.items()}
    return {"observations": conditioning, "global_layer": xr.Dataset(arrays, attrs=attrs)}
