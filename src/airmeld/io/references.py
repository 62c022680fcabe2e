"""Reference files as instruments. Hours and days may be mixed, and a zone may be unknown."""

from collections import defaultdict
from dataclasses import replace

from airmeld.collocation.instruments import Instrument, instruments_in
from airmeld.errors import InputError, concerning
from airmeld.io.inputs import Inputs
from airmeld.io.measurements import read_measurements
from airmeld.io.options import TableOptions
from airmeld.io.tables import Table
from airmeld.ledger import Ledger, listed
from airmeld.periods import Period
from airmeld.units import MICROGRAMS


def read_instruments(inputs: Inputs, options: TableOptions, ledger: Ledger) -> list[Instrument]:
    """Stamps that state no zone are in `options.tz`. Without that, they stay as written."""
    alike: dict[tuple[bool, bool], list[Table]] = defaultdict(list)
    for table in inputs.tables:
        table.require("time")
        clock = table.clock(inputs.sites)
        zone = options.tz or (None if clock.is_settled else "UTC")
        alike[clock.dated, clock.is_settled or bool(options.tz)].append(_in_zone(table, zone))
    instruments: list[Instrument] = []
    for (_, zoned), tables in alike.items():
        measured = read_measurements(Inputs(tables, inputs.sites), options, ledger)
        names = listed(table.name for table in tables)
        if measured.quantity.units not in (None, MICROGRAMS):
            raise InputError(
                f"{names}: PM2.5 cannot be in {measured.quantity.units}. Check --units."
            )
        with concerning(names):
            measured.require_one_value_a_date()
        times = measured.frame["time"].to_numpy()
        period = measured.period or (Period.of(times) if measured.dated else None)
        if period and str(period) not in ("1 day", "1 hour"):
            raise InputError(f"{names}: these are means over {period}. Give hours or days.")
        if measured.unitless:
            ledger.note("Taken to be in µg/m³, since no units are stated", *measured.unitless)
        instruments += instruments_in(measured.frame, zoned)
    return _named_apart(instruments)


def _in_zone(table: Table, zone: str | None) -> Table:
    return replace(table, options=replace(table.options, tz=zone))


def _named_apart(instruments: list[Instrument]) -> list[Instrument]:
    """One site may have a file of hours and a file of days, with nothing else to tell them by."""
    hourly = {own.name for own in instruments if not own.is_daily}
    return [
        replace(own, name=f"{own.name}, daily") if own.is_daily and own.name in hourly else own
        for own in instruments
    ]
