"""The fetched folder: a table for each pollutant and year, which later fetches add to."""

import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from airmeld.errors import InputError
from airmeld.io.outputs import FORMAT_VERSION, atomically, write_table
from airmeld.io.sources import PROVENANCE_SUFFIX, Source
from airmeld.services.service import Service
from airmeld.services.spans import Span, moment


@dataclass(frozen=True)
class Folder:
    path: Path
    service: Service

    @property
    def feed(self) -> str:
        return f"{self.service.api.name} with --period {self.service.period}"

    def file_for(self, year: Span) -> Path:
        service = self.service
        words = (service.api.name, service.pollutant, service.period, moment(year.start).year)
        return self.path / f"{'_'.join(map(str, words))}.csv"

    def check(self, span: Span) -> None:
        """Refuse before anything is paid for."""
        if self.path.is_file():
            raise InputError(f"{self.path} is a file. Give -o a folder.")
        for record in self._records():
            if record["holds"] == self.service.holds and record["feed"] != self.feed:
                raise InputError(
                    f"{self.path} holds {record['holds']} from {record['feed']}, so the same ones "
                    "could count twice. Give -o another folder."
                )
        for year in span.years():
            _own_checksum(self.file_for(year))

    def add(
        self, rows: pl.DataFrame, year: Span, is_whole: bool, record: dict[str, Any]
    ) -> Path | None:
        """Merge the rows of a span into its year's file. Returns that, unless there are none.

        If they are the whole of what the service has there, any others at their times have
        been withdrawn. A time with no row at all is more likely an outage, and keeps what it has.
        """
        service, path = self.service, self.file_for(year)
        before = _own_checksum(path)
        if not rows.height:
            return None
        table = rows
        if before:
            old = pl.read_csv(path, infer_schema=False, glob=False)
            sites, times = (
                rows.select(key).to_series().unique().implode()
                for key in (service.site, service.seconds)
            )
            is_renewed = service.site.is_in(sites) | (service.is_in_place & is_whole)
            is_stale = service.seconds.is_in(times) & is_renewed & service.revises
            kept = old.filter(~is_stale.fill_null(False))
            table = service.joined(pl.concat([rows, kept], how="diagonal"))
        earlier = _record_of(path)["fetches"] if before else []
        record = dict(record)
        settings = record.pop("settings")
        with atomically(path) as scratch:
            write_table(table.sort(service.site, service.seconds, maintain_order=True), scratch, {})
            # The sidecar lands first. It vouches for the old table too, in case of a kill between.
            record |= {
                "feed": self.feed,
                "holds": service.holds,
                "fetches": [*(each for each in earlier if each != settings), settings],
                "sha256": [Source(scratch, named=True).checksum(), *filter(None, [before])],
            }
            with atomically(_sidecar(path)) as sidecar:
                sidecar.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
        return path

    def _records(self) -> Iterator[dict[str, Any]]:
        return filter(None, map(_record_of, self.path.glob("*.csv")))


def _sidecar(path: Path) -> Path:
    return path.with_name(path.name + PROVENANCE_SUFFIX)


def _record_of(path: Path) -> dict[str, Any]:
    """Empty unless `fetch` wrote it."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        record = json.loads(_sidecar(path).read_text(encoding="utf-8"))
        is_whole = {"feed", "holds", "fetches", "sha256"} <= set(record)
        if is_whole and (record["command"], record["format_version"]) == ("fetch", FORMAT_VERSION):
            return record
    return {}


def _own_checksum(path: Path) -> str | None:
    """Of the file, if there is one. It must be as a fetch left it."""
    if not path.exists():
        return None
    checksum = Source(path, named=True).checksum()
    if checksum not in _record_of(path).get("sha256", ()):
        raise InputError(
            f"{path} would be replaced, and is not as a fetch left it. Move it away, or give -o "
            "another folder."
        )
    return checksum
