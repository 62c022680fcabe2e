"""`exposure`: what a population breathes, by region, or what each person of a cohort does."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from airmeld.errors import InputError
from airmeld.io.inputs import gather
from airmeld.io.options import Assignments, as_list
from airmeld.io.outputs import TABLE_SUFFIXES, check_output, provenance
from airmeld.io.population import read_population
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted
from airmeld.periods import Window
from airmeld.population.residents import ALL, OUTSIDE, Residents
from airmeld.population.thresholds import threshold_for
from airmeld.population.weighted_means import regional_exposure
from airmeld.study.burdens import as_number, burden_for
from airmeld.study.following import follow_cohort
from airmeld.study.peopling import coarseness, regions_on, residents_of
from airmeld.study.results import deliver, step_labels
from airmeld.study.saved_maps import SavedMap, identity, open_map
from airmeld.units import pretty_units

if TYPE_CHECKING:
    import pandas as pd

_LEADING = ("region", "time", "population", "covered", "mean", "mean_low", "mean_high")


def exposure(
    map: Any,
    *,
    population: Any = None,
    population_kind: str | None = None,
    population_step: int | None = None,
    regions: PathLike | None = None,
    threshold: str | float | Sequence[str | float] | None = None,
    baseline_rate: Any = None,
    relative_risk: Any = None,
    counterfactual: float | None = None,
    at: Any = None,
    lag: str | int | Sequence[str | int] | None = None,
    start: Any = None,
    end: Any = None,
    column: Assignments | None = None,
    tz: str | None = None,
    date_order: str | None = None,
    output: PathLike | None = None,
) -> "pd.DataFrame":
    """Weight a map by a population, or follow a cohort's addresses across it.

    Args:
        map: A result of `fuse`, saved or not. Any other `FILE[:VARIABLE]` gives no intervals.
        population: Counts or density on any grid, as `FILE[:VARIABLE]` or an xarray object.
        population_kind: `count` or `density`, if the file does not say.
        population_step: A year, or a step counted from 1, if the file has several.
        regions: `FILE:FIELD` of polygons, `countries`, or `world` for the eight world regions.
        threshold: Numbers in the map's units, or names such as `who`.
        baseline_rate: Deaths a year per 100,000 people, or a table of `region` and `rate`.
        relative_risk: For each 10 of the map's units, or a table of `concentration` and `rr`.
        counterfactual: The concentration below which there is no added risk.
        at: A table of `id`, `lat`, `lon`, `start` and `end`, in place of a population.
        lag: How far back to move each person's window, as in `[0, "1year"]`.
        start, end: The first and last time wanted, both included.
        column, tz, date_order: What the table of addresses does not say itself.
        output: A file to write.

    Returns:
        A row for each region and step, or with `at`, for each person and lag.
    """
    of_population = {
        "population": population,
        "population_kind": population_kind,
        "population_step": population_step,
        "regions": regions,
        "threshold": threshold,
        "baseline_rate": baseline_rate,
        "relative_risk": relative_risk,
        "counterfactual": counterfactual,
    }
    of_cohort = {"at": at, "lag": lag, "column": column, "tz": tz, "date_order": date_order}
    if at is None and population is None:
        raise InputError("Give a grid of people with --population, or addresses with --at.")
    mode, others = ("--population", of_cohort) if at is None else ("--at", of_population)
    if stray := [name for name, value in others.items() if value is not None]:
        raise InputError(f"--{stray[0].replace('_', '-')} does not go with {mode}. Leave one out.")
    ledger = Ledger()
    saved = open_map(map, ledger)
    if at is not None:
        path = check_output(output, TABLE_SUFFIXES, [*saved.opened.sources, *gather(at)])
        table, summary = follow_cohort(saved, ledger, start=start, end=end, **of_cohort)
        settings = {"lag": lag, "start": start, "end": end}
        return deliver(table, path, provenance("exposure", settings, ledger), summary)

    fused, window = saved.fused, Window.parse(start, end)
    fused = fused if start is None and end is None else fused.during(window)
    thresholds = [threshold_for(x, fused.quantity, fused.steps.period) for x in as_list(threshold)]
    people = read_population(population, population_kind, population_step, ledger)
    tables = [each for each in (baseline_rate, relative_risk) if _is_path(each)]
    sources = [*saved.opened.sources, *people.sources, *gather(tables)]
    path = check_output(output, TABLE_SUFFIXES, sources)
    residents = residents_of(people, fused.grid, regions_on(fused.grid, regions, ledger))
    burden = burden_for(
        fused, residents.names, baseline_rate, relative_risk, counterfactual, ledger
    )

    columns = regional_exposure(fused, residents, thresholds, burden)
    region, step = np.divmod(np.arange(columns["mean"].size), fused.steps.count)
    table = pl.DataFrame({name: each.ravel() for name, each in columns.items()}, nan_to_null=True)
    table = table.with_columns(
        step_labels(fused.steps, step), region=pl.Series(residents.names).gather(region)
    ).select(*_LEADING, pl.exclude(_LEADING))
    settings = {
        "population": people.name,
        "regions": regions and Path(regions),
        "baseline_rate": as_number(baseline_rate),
        "thresholds": {each.name: str(each) for each in thresholds},
        "risk": burden and str(burden.risk),
        "start": start,
        "end": end,
    }
    last = fused.steps.label(fused.steps.count - 1)
    summary = _summary(saved, residents, table.filter(region=ALL).row(-1, named=True), last, ledger)
    cautions = coarseness(people, fused.grid)
    summary = "\n".join([summary, *(f"Caution: {text}" for text in cautions)])
    maps = [identity(saved.opened)]
    record = provenance("exposure", settings, ledger, cautions=cautions, maps=maps)
    return deliver(table, path, record, summary)


def _is_path(given: Any) -> bool:
    return isinstance(given, str | os.PathLike) and Path(given).is_file()


def _summary(
    saved: SavedMap, residents: Residents, whole: dict[str, Any], when: str, ledger: Ledger
) -> str:
    totals = dict(zip(residents.names, residents.totals(), strict=True))
    on_map = residents.totals(residents.cell >= 0)[0]
    lines = [f"Of {totals[ALL]:,.0f} people, {on_map:,.0f} live on the map."]
    if OUTSIDE in totals:
        lines.append(
            f"{counted(len(totals) - 2, 'region')} hold {totals[ALL] - totals[OUTSIDE]:,.0f}, and "
            f"{totals[OUTSIDE]:,.0f} are in the row {OUTSIDE}."
        )
    if empty := [name for name, people in totals.items() if not people and name != OUTSIDE]:
        ledger.note(
            "These get nobody: they are off the population's grid, empty, or too small for it",
            *empty,
        )
    if note := saved.interval_note:
        ledger.note(note)
    lines += ledger.notes
    if whole["mean"] is None:
        return "\n".join(lines)

    def with_interval(name: str, style: str) -> str:
        value, low, high = (whole[name + end] for end in ("", "_low", "_high"))
        return f"{value:{style}}" + (
            "" if low is None else f" (90%: {low:{style}} to {high:{style}})"
        )

    units = pretty_units(saved.fused.quantity.units) or "its units"
    lines.append(f"The whole map, {when}:" if when else "The whole map:")
    lines.append(f"  mean in {units}: {with_interval('mean', '.2f')}")
    lines += [f"  {n}: {share:.1%}" for n, share in whole.items() if n.startswith("share_above")]
    if whole.get("trend") is not None:
        lines.append(f"  trend per year: {with_interval('trend', '+.3f')}")
    if whole.get("deaths") is not None:
        lines.append(f"  attributable deaths a year: {with_interval('deaths', ',.0f')}")
    return "\n".join(lines)
