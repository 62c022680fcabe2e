"""A study's inputs that name a service: their checks, and the time that each is to cover."""

from dataclasses import dataclass
from typing import Any

from airmeld.clocks import HOUR
from airmeld.errors import InputError
from airmeld.io.layouts.entry import Holds
from airmeld.services import clock
from airmeld.services.spans import Span
from airmeld.study.fetching import as_options, service_for, span_of

_NOWCAST_LEAD = 11 * HOUR
_OF_THE_SERVICE = ("service", "bbox", "site", "pollutant", "period", "extra")


def check_service(role: str, options: dict[str, Any]) -> None:
    """It makes no request, and needs no key."""
    service = service_for(**{key: options[key] for key in _OF_THE_SERVICE if key in options})
    if role == "model" or (role == "stations" and service.holds is Holds.SENSORS):
        raise InputError(f"{service.api.name} has {service.holds}, which cannot be the {role}.")
    _span(options, clock.now())


@dataclass(frozen=True)
class Schedule:
    """All inputs count back from one moment, however long each takes to fetch."""

    now: float
    is_nowcast: bool

    def fetching(self, entry: dict[str, Any]) -> dict[str, Any]:
        """The options of `fetch`. The first hour's NowCast needs the hours before it."""
        start, stop = _span(entry, self.now)
        lead = _NOWCAST_LEAD if self.is_nowcast else 0
        span = Span(max(start - lead, 0), stop)
        return {key: value for key, value in entry.items() if key != "last"} | as_options(span)

    def start(self, entries: list[dict[str, Any]]) -> dict[str, str]:
        """The option that leaves out whatever comes before the time that these ask for."""
        if not entries:
            return {}
        return {"start": as_options(min(_span(entry, self.now) for entry in entries))["start"]}


def _span(entry: dict[str, Any], now: float) -> Span:
    return span_of(entry.get("start"), entry.get("end"), entry.get("last"), now)
