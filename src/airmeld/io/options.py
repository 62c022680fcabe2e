"""What users say about a table that does not say it itself."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self, TypedDict, Unpack

from airmeld.clocks import zone_named
from airmeld.errors import InputError, require_known, unknown
from airmeld.io.layouts.entry import NUMBERS, TEXTS
from airmeld.units import conversion, pollutant_named

Assignments = str | Iterable[str] | Mapping[str, Any]


class TableKeywords(TypedDict, total=False):
    """What a table does not say itself, as in `column={"value": "PM25"}`: see docs/inputs.md."""

    column: Assignments | None
    set: Assignments | None
    units: str | None
    pollutant: str | None
    metric: str | None
    missing: Any
    tz: str | None
    stamp: str | None
    date_order: str | None


@dataclass(frozen=True)
class TableOptions:
    columns: dict[str, list[str]] = field(default_factory=dict)
    constants: dict[str, str] = field(default_factory=dict)
    units: str | None = None
    pollutant: str | None = None
    metric: str | None = None
    missing: tuple[str, ...] = ()
    tz: str | None = None
    stamp: str | None = None
    date_order: str | None = None

    @classmethod
    def parse(cls, **given: Unpack[TableKeywords]) -> Self:
        require_known("option", given, TableKeywords.__annotations__)
        columns: dict[str, list[str]] = {}
        for ours, theirs in _our_assignments("--column", given.get("column")):
            columns.setdefault(ours, []).append(theirs)
        pollutant = (name := given.get("pollutant")) and pollutant_named(name)
        if units := given.get("units"):
            try:
                conversion(units, "o3")
            except InputError as error:
                raise InputError(f"--units: {error}") from None
        if tz := given.get("tz"):
            zone_named(tz)
        return cls(
            columns,
            dict(_our_assignments("--set", given.get("set"))),
            units,
            pollutant,
            (metric := given.get("metric")) and metric.lower(),
            tuple(map(str, as_list(given.get("missing")))),
            tz,
            _one_of("--stamp", given.get("stamp"), ["start", "end"]),
            _one_of("--date-order", given.get("date_order"), ["dmy", "mdy"]),
        )


def as_list(given: Any) -> list[Any]:
    """An option that repeats may be given once, as a list, or not at all."""
    if given is None:
        return []
    return list(given) if isinstance(given, list | tuple) else [given]


def assignments(option: str, given: Assignments | None) -> list[tuple[str, str]]:
    """`["a=b"]` or `{"a": "b"}` as pairs."""
    if isinstance(given, Mapping):
        return [(name, str(value)) for name, values in given.items() for value in as_list(values)]
    pairs = []
    for text in as_list(given):
        name, equals, value = str(text).partition("=")
        if not (name and equals and value):
            raise InputError(f"Write {option} as NAME=VALUE, not {text!r}.")
        pairs.append((name.strip(), value.strip()))
    return pairs


def _our_assignments(option: str, given: Assignments | None) -> list[tuple[str, str]]:
    pairs = [(name.lower(), value) for name, value in assignments(option, given)]
    for name, _ in pairs:
        if name not in NUMBERS | TEXTS:
            shown = sorted(known for known in NUMBERS | TEXTS if not known.startswith("n"))
            raise unknown(f"name in {option}", name, shown)
    return pairs


def _one_of(option: str, given: str | None, choices: list[str]) -> str | None:
    if given is not None and given.lower() not in choices:
        raise unknown(option, given, choices)
    return given and given.lower()
