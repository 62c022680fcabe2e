"""OpenAQ's API, version 3. What it calls a sensor is one pollutant at one location."""

from itertools import count
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from airmeld.clocks import DAY
from airmeld.io.documents import table_of
from airmeld.services.client import Api, Client, RefusedError
from airmeld.services.keys import Key
from airmeld.services.service import Series, Service, Task, require_few_rows
from airmeld.services.spans import ALWAYS, Span, moment, seconds_in, seconds_of

_PAGE = 1000


def _paged(client: Client, path: str, query: dict[str, Any]) -> list[Any]:
    """`meta.found` can be text such as ">1000", so the end is a page that is not full."""
    results: list[Any] = []
    for page in count(1):
        reply = client.get(path, query | {"limit": _PAGE, "page": page})
        is_repeat = results[-len(reply["results"]) :] == reply["results"]
        results += reply["results"] * (not is_repeat)
        require_few_rows(len(results))
        if is_repeat or len(reply["results"]) < reply["meta"]["limit"]:
            break
    return results


class OpenAq(Service):
    api = Api(
        "openaq",
        "https://api.openaq.org/v3",
        (Key("OPENAQ_API_KEY", "X-API-Key"),),
        pause=3600 / 2000,
        complaint=lambda reply: reply.get("detail") or reply.get("message"),
        too_large="answered 408",
    )
    credit = "Credit OpenAQ and its providers, whose licences differ."
    pollutants: ClassVar = {name: name for name in ("pm25", "pm10", "o3", "no2", "so2", "co", "no")}
    settles = 3 * DAY
    missing_statuses = (404,)
    # It selects hours by their ends, and in India those are not whole hours of UTC.
    seconds = seconds_in("period.datetimeTo.utc") - 1
    site = pl.col("locationsId")
    position = ("coordinates.latitude", "coordinates.longitude")

    def find_series(self, client: Client, span: Span) -> list[Series]:
        if self.box and not self.sites:
            box = ",".join(f"{edge:.4f}" for edge in self.box)
            query = {"bbox": box, "monitor": "true", "mobile": "false"}
            locations = _paged(client, "locations", query)
        else:
            locations = [found for site in self.sites for found in self._location(client, site)]
        return [
            self._series(location, int(sensor["id"]))
            for location in locations
            for sensor in location["sensors"]
            if sensor["parameter"]["name"] == self.code
        ]

    def _location(self, client: Client, site: str) -> list[Any]:
        try:
            return client.get(f"locations/{site}")["results"]
        except RefusedError as error:
            if error.status not in self.missing_statuses:
                raise
            return []

    def _series(self, location: dict[str, Any], sensor: int) -> Series:
        first, last = (location.get(name) for name in ("datetimeFirst", "datetimeLast"))
        position = {
            f"coordinates.{k}": location["coordinates"][k] for k in ("latitude", "longitude")
        }
        return Series(
            str(sensor),
            {"locationsId": location["id"], "sensorsId": sensor} | position,
            seconds_of(first["utc"]) - DAY if first else ALWAYS.start,
            # One that reported lately may well go on.
            seconds_of(last["utc"]) + 30 * DAY if last else ALWAYS.stop,
        )

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        start, stop = (moment(edge).isoformat() for edge in task.span)
        query = {"datetime_from": start, "datetime_to": stop}
        rows = table_of(_paged(client, f"sensors/{task.series.id}/hours", query))
        return rows.drop(r"^(summary\..*|coverage\.datetime.*)$")
