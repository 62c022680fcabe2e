"""Opens everything that an option names, and passes over what does not belong."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import polars as pl

from airmeld.errors import InputError
from airmeld.io.layouts.entry import Holds
from airmeld.io.options import TableOptions, as_list
from airmeld.io.sites import SiteList
from airmeld.io.sources import Source, find_sources
from airmeld.io.tables import Table
from airmeld.ledger import Ledger, listed


@dataclass(frozen=True)
class Inputs:
    tables: list[Table]
    sites: SiteList


def gather(given: Any) -> list[Source | Any]:
    """Sources for the paths, and the tables that are already in memory."""
    items = as_list(given)
    paths = [item for item in items if isinstance(item, str | os.PathLike)]
    frames = [item for item in items if not isinstance(item, str | os.PathLike)]
    for frame in frames:
        is_pandas = hasattr(frame, "reset_index")
        if not (is_pandas or isinstance(frame, Source | pl.DataFrame | pl.LazyFrame)):
            kind = type(frame).__name__
            raise InputError(f"Give a path, or a pandas or polars table, not {kind}.")
    return [*find_sources(paths), *frames]


def open_inputs(
    items: list[Source | Any],
    wanted: Holds | None,
    options: TableOptions,
    sites: Any,
    ledger: Ledger,
) -> Inputs:
    """The tables that hold what is wanted. A list of sites among them supplies positions."""
    lists = [Table.open(item, options) for item in gather(sites)]
    for table in lists:
        if not table.layout.refine:
            table.require("site", "lat", "lon")
    known = _site_list(lists, ledger)
    opened = list(_open_each(items, options, known, ledger))
    if wanted is None:
        first = next((kind for kind in Holds if any(t.holds is kind for t in opened)), None)
        wanted = first or Holds.OBSERVATIONS
    found = [] if wanted is Holds.SITES else [table for table in opened if table.lists_sites]
    tables = [table for table in opened if table.holds is wanted]
    if not tables:
        raise _nothing_usable(opened, wanted)
    if found:
        known = _site_list([*lists, *found], ledger)
        ledger.note("Positions come from", *(table.name for table in found))
    used = {id(table) for table in [*tables, *found]}
    for table in (table for table in opened if id(table) not in used):
        if table.source is None or table.source.named:
            raise _nothing_usable([table], wanted)
        ledger.note(f"Passed over, since they hold no {wanted}", table.name)
    return Inputs(tables, known)


def _open_each(
    items: list[Source | Any], options: TableOptions, sites: SiteList, ledger: Ledger
) -> Iterator[Table]:
    for item in items:
        if not isinstance(item, Source) or item.named:
            yield Table.open(item, options, sites)
        elif not item.may_be_table:
            ledger.note("Passed over, since they are not tables", item.name)
        else:
            try:
                yield Table.open(item, options, sites)
            except InputError as error:
                cause = str(error).removeprefix(f"{item.name}: ").split(". ")[0].rstrip(".")
                ledger.note(f"Passed over ({cause})", item.name)


def _site_list(tables: list[Table], ledger: Ledger) -> SiteList:
    ledger.checksums |= {t.name: t.source.checksum() for t in tables if t.source}
    skip = ("time", "date", "value")
    return SiteList(chunk for table in tables for chunk in table.chunks(Ledger(), skip=skip))


def _nothing_usable(tables: list[Table], wanted: Holds) -> InputError:
    if not tables:
        return InputError("No table was found there. Check the path.")
    table = tables[0]
    if wanted is Holds.SENSORS:
        return InputError(
            f"{table.name}: no sensor readings were found. If it has some, name them, as in "
            "--column cf1_a=NAME or --column pm=NAME. The columns are: "
            f"{listed(table.raw.names, 40)}."
        )
    if table.holds is Holds.SENSORS:
        return InputError(
            f"{table.name}: these are raw sensor readings. Run airmeld correct on them first."
        )
    return table.lacks("value")
