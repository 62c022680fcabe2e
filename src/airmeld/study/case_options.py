"""The options of a fusion that need checking against its inputs, or a file of their own."""

import json
import os
from collections.abc import Mapping
from typing import Any

from airmeld.errors import InputError, concerning
from airmeld.fusion.methods import Method
from airmeld.geostat.covariance import Covariance
from airmeld.grids import Surface
from airmeld.io.delimited import decode
from airmeld.io.inputs import Inputs
from airmeld.io.sources import PathLike, find_sources
from airmeld.ledger import Ledger
from airmeld.observations import Covariate
from airmeld.periods import Period
from airmeld.study.covariates import (
    CovariateSource,
)


def check_methods(
    methods: list[Method], has_model: bool, has_covariates: bool, ledger: Ledger
) -> None:
    for method in methods:
        if method.needs_model and not has_model:
            raise InputError(f"{method.name} needs a model. Give --model, or a model column.")
    if not has_covariates:
        return
    blind = [method.name for method in methods if method.offset != "drift"]
    if len(blind) == len(methods):
        raise InputError(f"{blind[0]} takes no covariates. Use auto, drift or drift+bme.")
    if blind:
        ledger.note("These take no covariates", *blind)


def check_hourly_metric(metric: str | None, period: Period | None, inputs: Inputs) -> None:
    """Plain hours under the name of another metric would be set against its thresholds."""
    if metric in (None, "mean", "hourly") or period is None or period.is_dated:
        return
    # Every known layout gives the hour's own mean. Only a table of the user's may hold NowCasts.
    if metric != "nowcast" or any(table.layout.marks for table in inputs.tables):
        raise InputError(
            f"The stations hold hourly means, and --metric only says what values are. Compute "
            f"{metric} first, with airmeld metric {metric}."
        )


def coast_covariates() -> list[CovariateSource]:
    from airmeld.io.coasts import land_shares  # GDAL is slow to load.

    return [CovariateSource(Covariate(field.name, built_in=True), field) for field in land_shares()]


def composite_regions(given: PathLike | None, surface: Surface, ledger: Ledger) -> Any:
    from airmeld.io.polygons import read_regions, world_regions  # GDAL is slow to load.

    if surface is Surface.SPHERE:
        return world_regions() if given is None else read_regions(given, ledger)
    if given is not None:
        raise InputError("--regions needs stations with lat and lon.")
    return None


def given_covariance(
    given: Mapping[str, Any] | PathLike | None, ledger: Ledger
) -> Covariance | None:
    if given is None:
        return None
    name, description = "--covariance", given
    if isinstance(given, str | os.PathLike):
        source = next(iter(find_sources([given])), None)
        if source is None:
            raise InputError(f"{given}: no covariance file was found there.")
        name = source.name
        ledger.checksums[name] = source.checksum()
        try:
            description = json.loads(decode(source.read_whole()))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{name}: this is not JSON ({error}).") from error
    with concerning(name):
        covariance = Covariance.from_dict(description)
        if covariance.sill == 0:
            raise InputError("the covariance needs a term with a sill above 0.")
    return covariance
