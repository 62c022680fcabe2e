"""The results behind a map report, and its opening verdict."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl
import xarray as xr

from airmeld.periods import Steps
from airmeld.population.residents import ALL
from airmeld.report.cells import rounded, span
from airmeld.report.fit_figures import Semivariances
from airmeld.report.page import MapView, Tone, Verdict
from airmeld.units import pretty_units

BASELINES = {"mean": "the model alone", "idw": "IDW", "evna": "eVNA", "avna": "aVNA"}
_HONEST_COVERAGE = (0.85, 0.95)


@dataclass(frozen=True)
class Result:
    """A table that a command wrote, with its provenance."""

    table: pl.DataFrame
    record: Mapping[str, Any]


@dataclass(frozen=True)
class MapFindings:
    title: str
    fused: xr.Dataset
    record: Mapping[str, Any]
    steps: Steps
    view: MapView
    shown_step: int
    """For the still figures and the tables."""
    variograms: list[Semivariances]
    chances: xr.Dataset | None = None
    scores: Result | None = None
    by_distance: Result | None = None
    exposure: Result | None = None
    ramp_errors: xr.Dataset | None = None
    ramp_curves: Result | None = None
    difference: xr.Dataset | None = None
    differences: Result | None = None

    @property
    def method(self) -> str:
        return self.record["fitted"]["method"]

    @property
    def units(self) -> str:
        return pretty_units(self.fused["estimate"].attrs.get("units")) or ""

    @property
    def which_step(self) -> str:
        if self.steps.count == 1:
            return "As a still picture"
        is_yearly = self.steps.period and self.steps.period.unit == "Y"
        return f"At the {'last' if is_yearly else 'most polluted'} step"

    def at_shown_step(self, table: pl.DataFrame) -> tuple[pl.DataFrame, str]:
        """A table's rows for that step, or else for its own last, and the words for when."""
        if self.steps.period is None:
            return table, ""
        step = self.steps.locate(table["time"].cast(pl.Datetime("ms")).to_numpy())
        chosen = self.shown_step if self.shown_step in step else int(step.max())
        return table.filter(step == chosen), f" ({self.steps.label(chosen)})"


def map_verdict(found: MapFindings) -> Verdict:
    tone, headline, findings, cautions = _skill(found)
    if found.exposure:
        findings += _exposure(found, found.exposure)
        cautions += found.exposure.record.get("cautions", [])
    return Verdict(tone, headline, findings, cautions)


def _skill(found: MapFindings) -> tuple[Tone, str, list[str], list[str]]:
    own = found.scores.table.filter(method=found.method).rows(named=True) if found.scores else []
    if not (found.scores and own):
        advice = f"Run airmeld validate with the method {found.method}, and give --validation."
        return "mixed", "This map has not been validated.", [advice], []
    findings, cautions = [], []
    for row in own:
        rivals = found.scores.table.filter(
            pl.col("method").is_in(list(BASELINES.keys() - {found.method})), scheme=row["scheme"]
        ).sort("rmse")
        line = (
            f"With {withheld(row['scheme'])} withheld, the RMSE is {row['rmse']:.2f} {found.units}"
        )
        if rivals.height:
            name, rmse = BASELINES[rivals["method"][0]], rivals["rmse"][0]
            line += f", against {rmse:.2f} for the best baseline ({name})"
            if rmse < row["rmse"]:
                cautions.append(f"With {withheld(row['scheme'])} withheld, {name} does better.")
        findings.append(f"{line}. The 90% interval holds {row['coverage90']:.0%} of readings.")
        if not _HONEST_COVERAGE[0] <= round(row["coverage90"], 2) <= _HONEST_COVERAGE[1]:
            size = "small" if row["coverage90"] < 0.9 else "large"
            cautions.append(f"With {withheld(row['scheme'])} withheld, the sd is too {size}.")
    alone = found.scores.table.filter(method=f"{found.method} without sensors")["rmse"].head(1)
    if len(alone) and alone[0] < 0.98 * own[0]["rmse"]:
        cautions.append(f"At the monitors, the RMSE is lower without the sensors: {alone[0]:.2f}.")
    if found.scores.record["settings"].get("leaky_paper_protocol"):
        cautions.append("These scores leak: the offsets saw the withheld data.")
    errors = dict.fromkeys(f"{pick(row['rmse'] for row in own):.1f}" for pick in (min, max))
    headline = (
        f"At monitors that it has not seen, the map errs by {' to '.join(errors)} {found.units}"
    )
    return "mixed" if cautions else "good", f"{headline.strip()} (RMSE).", findings, cautions


def withheld(scheme: str) -> str:
    kind, _, size = scheme.partition(":")
    words = {"box": f"{size}° boxes", "buffer": f"all within {size} km", "forward": "later data"}
    return words.get(kind, f"each {kind}")


def _exposure(found: MapFindings, exposure: Result) -> list[str]:
    rows, when = found.at_shown_step(exposure.table.filter(region=ALL))
    whole = rows.row(0, named=True)
    if whole["mean"] is None:
        return []
    interval = span(whole["mean_low"], whole["mean_high"])
    lines = [
        f"Over the {whole['population'] * whole['covered']:,.0f} people on the map{when}, the "
        f"mean is {rounded(whole['mean'])} {found.units}"
        + (f", with a 90% interval of {interval}." if interval else ".")
    ]
    shares = [
        f"{whole[f'share_above_{name}']:.0%} are above {level}"
        for name, level in exposure.record["settings"]["thresholds"].items()
    ]
    if shares:
        lines.append(f"By the estimate, {', and '.join(shares)}.")
    return lines
