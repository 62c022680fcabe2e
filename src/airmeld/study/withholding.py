"""The withheld predictions of several methods under one scheme, as a table."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from airmeld.arrays import Floats
from airmeld.blocks import Runner
from airmeld.errors import InputError
from airmeld.fusion.folds import Folds, Scheme
from airmeld.fusion.mapping import evaluate_at
from airmeld.fusion.methods import Method
from airmeld.fusion.points import mean_of_models
from airmeld.fusion.validation import COLUMNS, distances_km, withheld_predictions
from airmeld.ledger import counted
from airmeld.observations import Observations
from airmeld.study.cases import Case
from airmeld.study.destinations import grid_of
from airmeld.study.results import step_labels
from airmeld.targets import PointTargets

log = logging.getLogger(__name__)


def at_cell_centres(case: Case, grid: Any, bbox: str | Sequence[float] | None) -> Observations:
    """Each observation, moved to the centre of its cell if the models are known there."""
    observations = case.observations
    if case.model_is_column:
        case.ledger.note("The model has no grid, so predictions are for the stations themselves")
        return observations
    cells = grid_of(case, 0.5 if grid is None else grid, bbox)
    cell = cells.cell_of(observations.north, observations.east)
    north, east = (centres.flat[cell] for centres in np.broadcast_arrays(*cells.centres()))
    targets = PointTargets(north, east, observations.step, observations.models)
    models = evaluate_at(lambda points: {"models": points.models}, targets, case.grids)["models"]
    moves = (cell >= 0) & (~np.isnan(mean_of_models(models)) | (not observations.model_names))
    return replace(
        observations,
        north=np.where(moves, north, observations.north),
        east=np.where(moves, east, observations.east),
        models=np.where(moves[:, None], models, observations.models),
    )


def predictions_by(
    scheme: Scheme,
    methods: list[Method],
    case: Case,
    leaky: Observations | None,
    beside_km: float,
    run: Runner,
) -> pl.DataFrame:
    """A row for each method and monitor value, less those that some method cannot predict."""
    everything, is_monitor = case.observations, ~case.observations.is_sensor
    monitors = everything[is_monitor]
    if (monitors.soft >= 0).all():
        raise InputError("Every station gives bounds or a density, so there is no value to score.")
    folds = scheme.folds(monitors)
    if not folds.shares_unseen:
        methods = [*methods, Method("persistence")]

    def predict(
        method: Method, rows: Observations, folds: Folds, moved: Observations | None
    ) -> Floats:
        past = None if folds.shares_unseen else case.known_before  # It is large to send.
        return withheld_predictions(method, case.settings, rows, folds, moved, past, run)

    results: dict[str, Floats] = {}
    for done, method in enumerate(methods):
        log.debug(f"Validating by {scheme}", extra={"progress": (done, len(methods))})
        name = method.name
        if method.takes_sensors and not is_monitor.all():
            found = predict(method, everything, scheme.folds(everything, beside_km), leaky)
            results[name], name = found[:, is_monitor], f"{name} without sensors"
        results[name] = predict(
            method, monitors, folds, None if leaky is None else leaky[is_monitor]
        )

    scored = np.asarray(~np.isnan(list(results.values())).any(axis=(0, 1)))
    if not scored.any():
        raise InputError(
            f"{scheme} leaves too few observations to predict from. Give a smaller one, or more "
            "data."
        )
    if missed := sum(len(group.targets) for group in folds.groups) - int(scored.sum()):
        case.ledger.note(f"{scheme} leaves too little to predict {counted(missed, 'value')} from")

    known, context = _described(monitors)
    context = context.with_columns(distance_km=distances_km(monitors, folds.exclusion))
    frames = (
        pl.select(
            pl.lit(name).alias("method"),
            pl.lit(str(scheme)).alias("scheme"),
            *known,
            *pl.DataFrame(columns.T, COLUMNS, orient="row"),
            *context,
        )
        for name, columns in results.items()
    )
    return pl.concat(
        frame.filter(scored).sort("site", "time", maintain_order=True) for frame in frames
    )


def _described(monitors: Observations) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Each row's site, time and value, and its position."""
    north, east = monitors.surface.value
    known = pl.select(
        site=pl.Series(monitors.station_names).gather(monitors.station),
        time=step_labels(monitors.steps, monitors.step),
        value=monitors.value,
    )
    return known, pl.DataFrame({north: monitors.north, east: monitors.east})
