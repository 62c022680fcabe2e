"""The US EPA's Air Quality System, by its API or its yearly files. Both go by local dates."""

import io
import os
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from airmeld.clocks import DAY
from airmeld.io.documents import table_of
from airmeld.io.options import TableOptions
from airmeld.io.outputs import atomically
from airmeld.io.raw import LINE
from airmeld.io.sources import find_sources
from airmeld.io.tables import Table
from airmeld.ledger import Ledger
from airmeld.services import clock
from airmeld.services.client import Api, Client
from airmeld.services.keys import Key
from airmeld.services.service import Series, Service, Task, require_few_rows
from airmeld.services.spans import Span, moment, seconds_in, whole_year

_SQUARE_DEGREE_DAYS = 3000
"""Of hourly data in one request: two days of the whole country, or a year of a region."""


class _Epa(Service):
    credit = "The data are the US EPA's."
    pollutants: ClassVar = {
        "pm25": "88101",
        "88502": "88502",  # PM2.5 by other methods than the reference and its equivalents.
        "pm10": "81102",
        "o3": "44201",
        "no2": "42602",
        "so2": "42401",
        "co": "42101",
    }
    periods: ClassVar = {"hour": DAY, "day": DAY}
    site_form = (r"[0-9]{9}", "nine digits, as in 06-075-0005")
    settles = 730 * DAY  # Agencies certify a year in the next, and the files are rebuilt later.
    fresh_for = DAY
    zone = "local standard time"

    def tidy_site(self, given: str) -> str:
        return given.replace("-", "")


def _complaint(reply: Any) -> str | None:
    header = reply["Header"][0]
    if header["status"].lower().startswith(("success", "no data")):
        return None
    errors = header.get("error") or header["status"]
    return errors if isinstance(errors, str) else " ".join(map(str, errors))


class Aqs(_Epa):
    api = Api(
        "aqs",
        "https://aqs.epa.gov/data/api",
        (Key("AQS_EMAIL", "email", in_query=True), Key("AQS_KEY", "key", in_query=True)),
        pause=6,
        pauses_first=True,
        complaint=_complaint,
    )
    seconds = seconds_in("date_local", "%Y-%m-%d")
    site = pl.concat_str("state_code", "county_code", "site_number")
    position = ("latitude", "longitude")

    def find_series(self, client: Client, span: Span) -> list[Series]:
        return [Series(name) for name in self.sites or [self.place]]

    def split(self, span: Span) -> Iterable[Span]:
        days = 366
        if not self.sites and (box := self.box):
            area = (box.east - box.west) * (box.north - box.south)
            days = max(int(_SQUARE_DEGREE_DAYS * (1 if self.period == "hour" else 8) / area), 1)
        return (part for year in span.years() for part in year.split(days * DAY))

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        site = task.series.id
        query: dict[str, Any] = {
            "param": self.code,
            "bdate": f"{moment(task.span.start):%Y%m%d}",
            "edate": f"{moment(task.span.stop - 1):%Y%m%d}",
        }
        if self.box and not self.sites:
            query |= zip(("minlon", "minlat", "maxlon", "maxlat"), self.box, strict=True)
        else:
            query |= {"state": site[:2], "county": site[2:5], "site": site[5:]}
        if self.period == "hour":
            query["duration"] = 1
        kind = "sampleData" if self.period == "hour" else "dailyData"
        reply = client.get(f"{kind}/{'bySite' if self.sites else 'byBox'}", query)
        # Only the rows are kept. The header repeats the URL, with the key in it.
        return table_of(reply["Body"] if "Body" in reply else reply["Data"])


def _archive(body: bytes) -> bytes | None:
    return body if zipfile.is_zipfile(io.BytesIO(body)) else None


class AirData(_Epa):
    api = Api("airdata", "https://aqs.epa.gov/aqsweb/airdata")
    missing_statuses = (404,)
    seconds = seconds_in("Date Local", "%Y-%m-%d")
    site = pl.concat_str(  # Copies that have been through a spreadsheet lack the leading zeros.
        pl.col(name).str.zfill(digits)
        for name, digits in {"State Code": 2, "County Code": 3, "Site Num": 4}.items()
    )
    position = ("Latitude", "Longitude")

    def check_place(self) -> None:
        """With none, it is the whole country."""

    def find_series(self, client: Client, span: Span) -> list[Series]:
        return [Series(self.place)]

    def split(self, span: Span) -> Iterable[Span]:
        return span.years()

    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        path = self._downloaded(client, moment(task.span.start).year, folder)
        is_wanted, frames = self.is_in_place & task.span.holds(self.seconds), [pl.DataFrame()]
        for source in find_sources([path]):
            table = Table.open(source, TableOptions())
            used = [name for name in table.raw.names if name in table.meanings.columns.values()]
            for chunk in table.raw.chunks(used, (), Ledger()):
                frames.append(chunk.drop(LINE).filter(is_wanted))
                require_few_rows(sum(frame.height for frame in frames))
        return pl.concat(frames, how="diagonal")

    def _downloaded(self, client: Client, year: int, folder: Path) -> Path:
        """The year's file serves any other place or dates."""
        path = folder / f"{'hourly' if self.period == 'hour' else 'daily'}_{self.code}_{year}.zip"
        good_since = min(whole_year(year).stop + self.settles, clock.now() - self.fresh_for)
        if not path.exists() or path.stat().st_mtime < good_since:
            body = client.get(path.name, parse=_archive)
            with atomically(path) as scratch:
                scratch.write_bytes(body)
                os.utime(scratch, (clock.now(), clock.now()))
        return path
