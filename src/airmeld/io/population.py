"""A population grid, as the people in each cell."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from airmeld.arrays import Floats
from airmeld.errors import InputError, concerning, unknown
from airmeld.fields import Field
from airmeld.grids import Grid
from airmeld.io.models import open_grid_input, read_field
from airmeld.io.options import TableOptions
from airmeld.io.sources import Source
from airmeld.ledger import Ledger, listed

KINDS = ("count", "density")
_PER_KM2 = {
    r"(/|per)(km2|sqkm|squarekilomet)|km-2": 1.0,
    r"(/|per)(m2|squaremet)|(?<!k)m-2": 1e6,
    r"(/|per)(ha$|hectare)|ha-1": 100.0,
    r"(/|per)(mi2|sqmi|squaremile)|mi-2": 1 / 2.589988,
}
_MULTIPLES = {
    r"thousands?|(?<![\d.,])(1[, ]?000s?|1e\+?0?3|10(\^|\*\*)3)(?!,?\d)": 1e3,
    r"millions?|(?<![\d.,])(1[, ]?000[, ]?000s?|1e\+?0?6|10(\^|\*\*)6)(?!,?\d)": 1e6,
}
_PEOPLE = (
    r"(numberof)?(persons?|people|population|inhabitants|counts?)((/|per)(grid)?(cell|pixel))?"
)


@dataclass(frozen=True)
class Population:
    name: str
    grid: Grid
    counts: Floats
    sources: list[Source]


def read_population(given: Any, kind: str | None, step: int | None, ledger: Ledger) -> Population:
    """`kind` supplies what the file does not state. A density without units is per km²."""
    if kind not in (None, *KINDS):
        raise unknown("--population-kind", kind, KINDS)
    opened = open_grid_input(given, TableOptions())
    field = read_field(opened, None, ledger)
    with concerning(field.name):
        values = np.nan_to_num(field.frame(_frame(field, step)))
        multiple, units = _multiple(field.quantity.units or "")
        per_km2 = _density_factor(field, units, kind)
        if multiple > 1:
            ledger.note(f"Multiplied by {multiple:,.0f}, as the units say", field.name)
        if (values < 0).any():
            ledger.note("Negative values are taken as nobody", field.name)
        if not (values > 0).any():
            raise InputError("it holds no people.")
    counts = multiple * np.maximum(values, 0) * (per_km2 * field.grid.areas if per_km2 else 1)
    return Population(field.name, field.grid, counts, opened.sources)


def _frame(field: Field, step: int | None) -> int:
    years = (field.starts.astype("M8[Y]").astype(int) + 1970).tolist()
    count = max(len(years), 1)
    if step is None and count == 1:
        return 0
    if years.count(step) == 1:
        return years.index(step)
    if step is not None and 1 <= step <= count:
        return step - 1
    one_a_year = len(set(years)) == len(years) > 0
    by_year = f", or a year ({listed(years, 8)})" if one_a_year else ""
    raise InputError(f"choose one of its steps with --population-step: 1 to {count}{by_year}.")


def _multiple(stated: str) -> tuple[float, str]:
    """How many people a value of 1 stands for, and the units without that."""
    people, *area = re.split(r"(/|\bper\b)", stated.lower(), maxsplit=1)
    multiple = 1.0
    for pattern, factor in _MULTIPLES.items():
        people, found = re.subn(rf"(\bin |\bx ?)?({pattern})( of\b)?", "", people)
        multiple *= factor**found
    units = re.sub(r"[\s^*.,()_]", "", "".join([people, *area]).replace("²", "2"))
    if re.search(r"^(?!1$|1/)\d|(/|per)\d|billion|hundred", units):
        raise InputError(f"its units, {stated}, have a factor that is not known. Scale it first.")
    return multiple, "people" if multiple > 1 and not units else units


def _density_factor(field: Field, units: str, kind: str | None) -> float | None:
    """What takes the values to people per km². None for counts."""
    stated = next(
        (factor for pattern, factor in _PER_KM2.items() if re.search(pattern, units)), None
    )
    if stated or re.fullmatch(_PEOPLE, units):
        if kind not in (None, "density" if stated else "count"):
            raise InputError(f"it is in {field.quantity.units}. Leave out --population-kind.")
        return stated
    words = re.findall("[a-z]+", field.name.lower())
    says_density = any(word.startswith("dens") for word in words)
    says_count = not {"count", "counts"}.isdisjoint(words)
    if kind is None and (says_density == says_count or units not in ("", "1")):
        raise InputError(
            "nothing says whether it holds people per cell or per km². Give --population-kind "
            "count or --population-kind density."
        )
    return 1.0 if kind == "density" or (kind is None and says_density) else None
