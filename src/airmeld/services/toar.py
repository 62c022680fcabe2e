"""The TOAR-II database of the Tropospheric Ozone Assessment Report."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from airmeld.clocks import DAY
from airmeld.io.documents import table_of
from airmeld.services.client import Api, Client
from airmeld.services.keys import Key
from airmeld.services.service import Series, Service, Task
from airmeld.services.spans import ALWAYS, Span, moment, seconds_in, seconds_of

_ALL = {"limit": "None"}


class Toar(Service):
    api = Api(
        "toar",
        "https://toar-data.fz-juelich.de/api/v2",
        (Key("TOAR_TOKEN", "AccessToken", is_optional=True),),
        complaint=lambda reply: reply["detail"],
    )
    credit = "Credit the TOAR database and the providers of each series."
    pollutants: ClassVar = {"o3": "o3", "pm25": "pm2p5"} | {
        name: name for name in ("pm10", "no2", "so2", "co", "no")
    }
    settles = 730 * DAY  # Networks send it whole years, once they are validated.
    fresh_for = DAY
    missing_statuses = (401, 403, 404)
    seconds = seconds_in("datetime")
    site = pl.col("metadata.station.id")
    position = ("metadata.station.coordinates.lat", "metadata.station.coordinates.lng")

    def find_series(self, client: Client, span: Span) -> list[Series]:
        variable = client.get(f"variables/{self.code}")
        places = [{"station_id": site} for site in self.sites]
        if not places and (box := self.box):
            places = [{"bounding_box": f"{box.south},{box.west},{box.north},{box.east}"}]
        return [
            self._series(found, variable["units"])
            for place in places
            for found in client.get("search/", place | {"variable_id": variable["id"]} | _ALL)
            if str(found.get("sampling_frequency", "hourly")).lower() == "hourly"
            and str(found.get("data_origin_type")).lower() != "model"
        ]

    def _series(self, found: dict[str, Any], units: str) -> Series:
        station, first, last = found["station"], found["data_start_date"], found["data_end_date"]
        columns = {
            "timeseries_id": found["id"],
            "metadata.station.id": station["id"],
            self.position[0]: station["coordinates"]["lat"],
            self.position[1]: station["coordinates"]["lng"],
            "metadata.variable.name": self.code,
            "metadata.variable.units": units,
        }
        start = seconds_of(first) if first else ALWAYS.start
        # One that was added to lately may well go on.
        stop = seconds_of(last) + self.settles if last else ALWAYS.stop
        return Series(str(int(found["id"])), columns, start, stop)

    def split(self, span: Span) -> Iterable[Span]:
        return span.split(5 * 366 * DAY)

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        ends = (moment(task.span.start), moment(task.span.stop - 1))
        query = {"daterange": ",".join(f"{end:%Y-%m-%dT%H:%M:%S}" for end in ends)} | _ALL
        return table_of(client.get(f"data/timeseries/id/{task.series.id}", query)["data"])
