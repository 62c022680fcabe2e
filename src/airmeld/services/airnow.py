"""AirNow's hourly monitor values, which are preliminary and are rewritten for three days."""

from collections.abc import Iterable
from pathlib import Path
from typing import ClassVar

import polars as pl

from airmeld.clocks import DAY
from airmeld.errors import InputError
from airmeld.io.documents import table_of
from airmeld.services.client import Api, Client
from airmeld.services.keys import Key
from airmeld.services.service import Series, Service, Task
from airmeld.services.spans import Span, moment, seconds_in


class AirNow(Service):
    api = Api(
        "airnow",
        "https://www.airnowapi.org",
        (Key("AIRNOW_API_KEY", "API_KEY", in_query=True),),
        pause=3600 / 500,
        complaint=lambda reply: reply["WebServiceError"][0]["Message"],
        too_large="exceeds the record query limit",
    )
    credit = "The data are preliminary. Credit AirNow and the agencies that report to it."
    pollutants: ClassVar = {"pm25": "PM25", "o3": "OZONE"} | {
        name: name.upper() for name in ("pm10", "no2", "so2", "co")
    }
    site_form = (r"[0-9A-Za-z]{9,12}", "an AQS code, as in 06-075-0005")
    settles = 3 * DAY
    seconds = seconds_in("UTC", "%Y-%m-%dT%H:%M")
    site = pl.col("FullAQSCode").str.replace(r"^840(.{9})$", "${1}")
    position = ("Latitude", "Longitude")

    def tidy_site(self, given: str) -> str:
        code = given.replace("-", "")
        return code.removeprefix("840") if len(code) == 12 else code

    def check_place(self) -> None:
        if not self.box:
            raise InputError("it is asked by box. Give --bbox, within which --site can choose.")

    def find_series(self, client: Client, span: Span) -> list[Series]:
        return [Series(",".join(map(str, self.box or ())))]

    def split(self, span: Span) -> Iterable[Span]:
        return span.split(14 * DAY)

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        query = {
            "startDate": f"{moment(task.span.start):%Y-%m-%dT%H}",
            "endDate": f"{moment(task.span.stop - 1):%Y-%m-%dT%H}",
            "parameters": self.code,
            "BBOX": task.series.id,
            "dataType": "C",
            "format": "application/json",
            "verbose": 1,
            "monitorType": 0,
            "includerawconcentrations": 1,
        }
        return table_of(client.get("aq/data/", query))
