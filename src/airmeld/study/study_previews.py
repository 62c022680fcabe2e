"""Checks a study's box and thresholds against the map that it will make, before any work.

Only what is sure to fail is refused here. A fault in the stations themselves is left to their step.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

from airmeld.errors import InputError, concerning
from airmeld.grids import Surface
from airmeld.io.inputs import Inputs, gather, open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.measurements import read_measurements
from airmeld.io.options import TableKeywords, TableOptions, as_list
from airmeld.ledger import Ledger
from airmeld.metrics.catalogue import Request
from airmeld.metrics.reducing import unit_of
from airmeld.periods import Period
from airmeld.population.thresholds import check_threshold, threshold_for
from airmeld.study.map_grids import parse_box
from airmeld.study.stations import period_of
from airmeld.study.study_files import Study
from airmeld.units import MICROGRAMS, PPB, Quantity

_WITH_STANDARDS = (Quantity(MICROGRAMS, "pm25"), Quantity(PPB, "o3"))


def check_boxes(study: Study) -> None:
    boxes = {name: given["bbox"] for name, given in study.sections.items() if "bbox" in given}
    if not boxes:
        return
    on_plane = True  # Where in doubt, since a plane takes any four numbers in order.
    with suppress(InputError):
        opened = [_opened(study, each)[0] for each in study.inputs["stations"] if "paths" in each]
        on_plane = any(table.has("x_km") for inputs in opened for table in inputs.tables)
    for name, box in boxes.items():
        with concerning(f"[{name}]"):
            if not (on_plane and _is_box(box, Surface.PLANE)):
                parse_box(box, Surface.SPHERE)


def check_thresholds(study: Study, step: str | None) -> None:
    """`step` is that of `fuse`, if the study gives or implies one."""
    named = [
        (name, threshold)
        for name, given in study.sections.items()
        for threshold in as_list(given.get("threshold"))
        if isinstance(check_threshold(threshold), str)
    ]
    maps = []
    with suppress(InputError):
        maps = _possible_maps(study, step) if named else []
    for name, threshold in named:
        if maps and not any(_suits(threshold, *possible) for possible in maps):
            with concerning(f"[{name}]"):
                threshold_for(threshold, *maps[0])


def _possible_maps(study: Study, step: str | None) -> list[tuple[Quantity, Period | None]]:
    """Empty if it cannot be told yet. A model may supply what the stations leave unsaid."""
    stations, metric = study.inputs["stations"], study.sections.get("metric")
    if len(stations) > 1 or "service" in stations[0]:
        return []
    inputs, options = _opened(study, stations[0])
    measured = read_measurements(inputs, options, Ledger())
    quantity = measured.quantity
    if metric and "time" in measured.frame:
        request = Request(metric["name"].lower(), quantity)
        finest = unit_of(measured.frame["time"].unique().sort().to_numpy())
        unit = request.unit_for(finest if measured.dated else "h")
        quantity = request.quantity
        period: Period | None = Period.parse("hour") if unit == "h" else Period(unit)
        period = Period.parse(step) if step else period
    else:
        period = period_of(measured, step)
    completed = [replace(usual, **quantity.stated) for usual in _WITH_STANDARDS]
    return [(each, period) for each in (quantity, *completed)]


def _opened(study: Study, entry: dict[str, Any]) -> tuple[Inputs, TableOptions]:
    given = study.sections.get("fuse", {}) | study.sections.get("metric", {}) | entry
    table = {key: value for key, value in given.items() if key in TableKeywords.__annotations__}
    options, items = TableOptions.parse(**table), gather(entry["paths"])
    return open_inputs(items, Holds.OBSERVATIONS, options, given.get("sites"), Ledger()), options


def _is_box(box: Any, surface: Surface) -> bool:
    with suppress(InputError):
        return bool(parse_box(box, surface))
    return False


def _suits(threshold: object, quantity: Quantity, period: Period | None) -> bool:
    with suppress(InputError):
        return bool(threshold_for(threshold, quantity, period))
    return False
