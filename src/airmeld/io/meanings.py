"""Works out which of a table's columns are which of ours."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from airmeld.io.layouts import recognise
from airmeld.io.layouts.entry import NUMBERS, SENSOR_PM, SOFT, TEXTS, Holds, Layout
from airmeld.io.options import TableOptions
from airmeld.io.raw import folded
from airmeld.units import MICROGRAMS, pollutant_in, units_in

# Our own names, and others that can mean nothing else.
_USUAL_NAMES = {name: name for name in sorted(NUMBERS | TEXTS) if name != "alt"} | {
    "site": "site|site_id|station_id|station|station_code|station_reference|sensor_id|sensor_index|"
    "sensor",
    "time": "time|datetime|timestamp|observation time|time_utc|datetime_utc|year",
    "lat": "lat|latitude",
    "lon": "lon|longitude|long|lng",
    "units": "units|unit",
    "rh": "rh|humidity",
    "flag": "flag|status|validity|valid|qc|qc_flag|qc_code|qualifier|quality",
}
_TIME_OF_DAY = re.compile(
    r"(start|begin|end|local|sample)?(time|hour|hr|hhmm)(ofday|beginning|ending|start)?"
    r"(local|utc|gmt|lt|hhmm|[a-z]{1,2}[sd]t)?"
)
_OUTPUT_OF_CORRECT = {"value", "method", "raw", "rh", "completeness"}
_NOT_A_CONCENTRATION = re.compile(r"aqi|flag|model|qc|unit|\bsd\b|_sd", re.IGNORECASE)
_AGENCY_TITLE = r'(?im)^"?Station(?:s| Name)?:\s*(?P<site>[^,;"\t\n]*[^,;"\s])'


@dataclass(frozen=True)
class Meanings:
    layout: Layout
    columns: dict[str, str]
    """Ours to theirs."""
    wide: dict[str, dict[str, str]] = field(default_factory=dict)
    """For each site of a wide table, ours to theirs."""

    @property
    def names(self) -> set[str]:
        wide = [self.layout.wide_over, *next(iter(self.wide.values()))] if self.wide else []
        return {*self.columns, *wide}


def header_score(names: tuple[str, ...], options: TableOptions) -> int:
    if recognise(names):
        return 100
    matched = _matched(names, _USUAL_NAMES, options)
    numbers = sum(bool(re.fullmatch(r"[-+]?[\d.,]+", name)) for name in names)
    if 2 * numbers >= len(names) and {"time", "date"}.isdisjoint(matched):
        return 0  # A row of data, unless it names the sites of a wide table.
    return len(matched) + bool(len(names) > 1 and pollutant_columns(names))


def interpret(names: tuple[str, ...], options: TableOptions, sites: Iterable[str] = ()) -> Meanings:
    """The user's `--column` comes first, then a known layout, then the usual names."""
    known = recognise(names)
    spec = known.columns if known else _USUAL_NAMES
    columns = _matched(names, spec, options)
    if known is None and "date" in columns and "time" not in options.columns:
        columns = _with_time_of_day(columns, names)
    patterns = {ours: theirs for ours, theirs in spec.items() if "*" in theirs} | {
        ours: theirs
        for ours, choices in options.columns.items()
        for theirs in choices
        if "*" in theirs
    }
    patterns = {ours: theirs for ours, theirs in patterns.items() if ours not in columns}
    # A list of sites may be read with a wide table's options.
    if known is None and "site" in columns:
        patterns = {}
    is_sensor = any(name in SENSOR_PM for name in [*columns, *patterns])
    if known is None and not is_sensor and not patterns and "value" not in columns:
        spare = [name for name in names if name not in columns.values()]
        measured = pollutant_columns(spare, options.pollutant)
        if len(measured) == 1 and "value" not in options.columns:
            columns["value"] = measured[0]
        elif "site" not in columns and not set(sites).isdisjoint(spare):
            patterns = {"value": "*"}

    wide = _wide([name for name in names if name and name not in columns.values()], patterns)
    if known:
        return Meanings(known, columns, wide)
    holds = Holds.SENSORS if is_sensor else Holds.OBSERVATIONS
    only_places = "lat" in columns and {"value", "time", "date", *SOFT}.isdisjoint(columns)
    if only_places and not (is_sensor or wide):
        measures = any(units_in(name) for name in names) or pollutant_columns(names)
        holds = holds if measures else Holds.SITES
    is_corrected = _OUTPUT_OF_CORRECT.issubset(names)
    constants = {"pollutant": "pm25", "units": MICROGRAMS} if is_corrected else {}
    layout = Layout("table", holds, "", {}, constants, stated_in=_AGENCY_TITLE)
    return Meanings(layout, columns, wide)


def _with_time_of_day(columns: dict[str, str], names: tuple[str, ...]) -> dict[str, str]:
    """Beside a date, the time is a column such as `Hour` or `Time (PST)`, and never `Year`."""
    if folded(columns.get("time", "year")) != "year":
        return columns
    columns = {ours: name for ours, name in columns.items() if ours != "time"}
    spare = (name for name in names if name not in columns.values())
    clocks = [name for name in spare if _TIME_OF_DAY.fullmatch(folded(name.partition("(")[0]))]
    return columns | {"time": clocks[0]} if clocks else columns


def pollutant_columns(names: Iterable[str], pollutant: str | None = None) -> list[str]:
    """The columns that are named for a pollutant, or for this one."""
    return [
        name
        for name in names
        if (found := pollutant_in(name)) and pollutant in (None, found) and found != "no"
        if not _NOT_A_CONCENTRATION.search(name)
    ]


def _matched(
    names: tuple[str, ...], spec: Mapping[str, str], options: TableOptions
) -> dict[str, str]:
    by_fold = {folded(name): name for name in reversed(names) if folded(name)}

    def first_present(choices: Iterable[str]) -> str | None:
        found = (c if c in names else by_fold.get(folded(c)) for c in choices if "*" not in c)
        return next(filter(None, found), None)

    chosen = {
        ours: name for ours, choices in options.columns.items() if (name := first_present(choices))
    }
    usual = {
        ours: name for ours, choices in spec.items() if (name := first_present(choices.split("|")))
    }
    if spec is _USUAL_NAMES:  # A column that the user gave a meaning has no other.
        usual = {ours: name for ours, name in usual.items() if name not in chosen.values()}
    return usual | chosen


def _wide(names: list[str], patterns: Mapping[str, str]) -> dict[str, dict[str, str]]:
    """The most specific pattern finds the sites, and every pattern then finds its column."""
    if not patterns:
        return {}
    before, _, after = max(patterns.values(), key=len).partition("*")
    finder = re.compile(f"{re.escape(before)}(.+){re.escape(after)}", re.IGNORECASE)
    keys = [found[1] for name in names if (found := finder.fullmatch(name))]
    by_case = {name.casefold(): name for name in names}
    filled = {
        key: {
            ours: by_case.get(pattern.replace("*", key).casefold(), "")
            for ours, pattern in patterns.items()
        }
        for key in keys
        if not key.startswith("Unnamed: ")
    }
    return {key: columns for key, columns in filled.items() if all(columns.values())}
