"""Joins the monitors' rows and the screened sensors' into one set of observations."""

from dataclasses import dataclass, replace
from typing import Any, cast

import polars as pl

from airmeld.fusion.mapping import Grids
from airmeld.ledger import Ledger
from airmeld.observations import Kind, Observations
from airmeld.periods import Steps, Window
from airmeld.study.covariates import (
    CovariateSource,
    covariates_in,
)
from airmeld.study.model_matching import sampled
from airmeld.study.sensor_rows import Monitors, SensorRows
from airmeld.study.stations import observations_from


@dataclass(frozen=True)
class CaseRows:
    """The monitors' rows and the sensors', before they become arrays."""

    monitor_rows: pl.DataFrame
    monitors: Monitors
    sensors: SensorRows | None
    window: Window
    covariates: list[CovariateSource]
    missing: tuple[str, ...]

    def observations(self, ledger: Ledger) -> tuple[Observations, pl.DataFrame | None]:
        """With the sensors screened, and their verdicts."""
        rows, verdicts = self.sensors.screened(ledger) if self.sensors else (pl.DataFrame(), None)
        return self._with(rows, None, ledger), verdicts

    def known_before(self, whole: Observations, grids: Grids, step: int) -> Observations:
        rows = cast(SensorRows, self.sensors).screened(Ledger(), whole.steps.edges[step])[0]
        about_models: dict[str, Any] = {
            name: getattr(whole, name) for name in ("quantity", "model_names", "model_steps")
        }
        past = replace(self._with(rows, whole.steps, Ledger()), **about_models)
        past = sampled(past, grids, False, Ledger())
        return past[past.step < step]

    def _with(self, sensor_rows: pl.DataFrame, steps: Steps | None, ledger: Ledger) -> Observations:
        kinds = {Kind.MONITOR: self.monitor_rows, Kind.SENSOR: sensor_rows}
        parts = [rows.with_columns(kind=int(kind)) for kind, rows in kinds.items() if rows.height]
        monitors, quantity = self.monitors, self.monitors.quantity
        if self.sensors:
            quantity = replace(self.sensors.quantity, **quantity.stated)
        frame = pl.concat(parts, how="diagonal_relaxed")
        observations, frame = observations_from(
            frame, quantity, monitors.period, monitors.surface, self.window, ledger, steps
        )
        return replace(
            observations,
            covariates=covariates_in(frame, self.covariates, self.missing),
            covariate_kinds=tuple(source.kind for source in self.covariates),
        )
