"""PurpleAir's API, where every value costs points."""

import logging
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from airmeld.clocks import DAY, HOUR
from airmeld.errors import InputError
from airmeld.io.documents import records_in, table_of
from airmeld.io.layouts.entry import PARTICLE_SIZES, Holds
from airmeld.services import clock
from airmeld.services.client import Api, Client
from airmeld.services.keys import Key
from airmeld.services.service import Series, Service, Task
from airmeld.services.spans import Span

log = logging.getLogger(__name__)

MAX_SQUARE_DEGREES = 25
"""The list of a box's sensors must be bought before anything can be estimated."""
_CALL_POINTS, _VALUE_POINTS = 5, 2
# The API's `average`, and the days in one request by the stricter of its two published limits.
_AVERAGES = {
    "raw": (0, 2),
    "10minutes": (10, 3),
    "30minutes": (30, 7),
    "hour": (60, 14),
    "day": (1440, 365),
}


def _both_channels(*names: str) -> list[str]:
    return [f"{name}_{channel}" for name in names for channel in "ab"]


_FIELDS = {
    "atm": [*_both_channels("pm2.5_atm"), "humidity"],  # All that the default correction takes.
    "cf1": _both_channels("pm2.5_cf_1"),
    "alt": _both_channels("pm2.5_alt"),
    "counts": _both_channels(*(f"{size}_um_count" for size in PARTICLE_SIZES)),
    "temperature": ["temperature"],
}


def _points(rows: int, fields: list[str]) -> int:
    return _CALL_POINTS + rows * len(fields) * _VALUE_POINTS


def _bought(
    client: Client, path: str, query: dict[str, Any], fields: list[str], rows: int
) -> list[dict[str, Any]]:
    """`rows` is how many are expected. The account is then put right by how many came."""
    price = _points(rows, fields)
    reply = client.get(path, query | {"fields": ",".join(fields)}, price=price)
    client.points += _points(len(reply["data"]), fields) - price
    return records_in(reply)


class PurpleAir(Service):
    api = Api(
        "purpleair",
        "https://api.purpleair.com/v1",
        (Key("PURPLEAIR_API_KEY", "X-API-Key"),),
        complaint=lambda reply: f"{reply['error']}: {reply.get('description', '')}",
        temporary="RateLimitExceededError|DataInitializingError",
        too_large="InvalidTimestampSpanError",
    )
    credit = "Credit PurpleAir, as its terms require."
    holds = Holds.SENSORS
    pollutants: ClassVar = {"pm25": "pm25"}
    periods: ClassVar = {name: 60 * (minutes or 2) for name, (minutes, _) in _AVERAGES.items()}
    extras = tuple(_FIELDS)[1:]
    delay = 600
    settles = 3 * HOUR
    revises = False
    missing_statuses = (404,)
    seconds = pl.col("time_stamp").cast(pl.Int64)
    site = pl.col("sensor_index")
    position = ("latitude", "longitude")

    def check_place(self) -> None:
        super().check_place()
        if not self.sites and (box := self.box):
            area = (box.east - box.west) * (box.north - box.south)
            if area > MAX_SQUARE_DEGREES:
                raise InputError(
                    f"--bbox covers {area:,.0f} square degrees, and the limit is "
                    f"{MAX_SQUARE_DEGREES}, since even the list of sensors costs points. Fetch it "
                    "in parts."
                )

    @property
    def parts(self) -> list[str]:
        return ["atm", *self.extra]

    def find_series(self, client: Client, span: Span) -> list[Series]:
        fields = [*self.position, "date_created"]
        query: dict[str, Any]
        if self.box and not self.sites:
            query = dict(zip(("nwlng", "selat", "selng", "nwlat"), self.box, strict=True))
            query |= {"location_type": 0, "max_age": int(clock.now()) - span.start + HOUR}
        else:
            query = {"show_only": ",".join(self.sites), "max_age": 0}
            fields.append("location_type")
        log.info(f"Listing the sensors costs about {len(fields) * _VALUE_POINTS} points for each.")
        return [
            Series(
                str(int(sensor["sensor_index"])),
                {name: sensor.get(name) for name in ("sensor_index", *self.position)}
                | {"location_type": sensor.get("location_type", 0)},
                int(sensor["date_created"] or 0),
            )
            for sensor in _bought(client, "sensors", query, fields, len(self.sites) or 1)
        ]

    def split(self, span: Span) -> Iterable[Span]:
        return span.split(_AVERAGES[self.period][1] * DAY)

    def price(self, task: Task) -> int:
        return _points(task.span.length // self.step, _FIELDS[task.part])

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        span, average = task.span, _AVERAGES[self.period][0]
        query = {"start_timestamp": span.start, "end_timestamp": span.stop, "average": average}
        path, rows = f"sensors/{task.series.id}/history", span.length // self.step
        return table_of(_bought(client, path, query, _FIELDS[task.part], rows))

    def final_until(self, rows: pl.DataFrame, now: float) -> int:
        """A row is never bought again. Recent periods that have none yet may still arrive."""
        latest = rows.select(self.seconds.max()).item() if rows.height else 0
        return max(super().final_until(rows, now), (latest // self.step + 1) * self.step)

    def joined(self, rows: pl.DataFrame) -> pl.DataFrame:
        return rows.group_by("sensor_index", "time_stamp").agg(pl.all().drop_nulls().first())
