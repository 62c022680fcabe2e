"""`fetch`: data from a service, as a folder that the other commands take as it is."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from airmeld.clocks import DAY, HOUR
from airmeld.errors import InputError, concerning, unknown
from airmeld.grids import Box, Surface
from airmeld.io.options import as_list
from airmeld.io.outputs import provenance
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, counted, listed
from airmeld.periods import Window
from airmeld.services import clock
from airmeld.services.cache import FOLDER_NAME, opened_cache
from airmeld.services.catalogue import SERVICES
from airmeld.services.client import connected
from airmeld.services.downloading import Download
from airmeld.services.saving import Folder
from airmeld.services.service import Service
from airmeld.services.spans import ALWAYS, Span, moment
from airmeld.study.map_grids import parse_box

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Fetched:
    """It serves as the path of its folder."""

    folder: Path
    files: list[Path]
    rows: int
    """Of this place and time, whether they were new or in the cache."""
    requests: int
    points: int
    """What PurpleAir is reckoned to have charged."""
    estimate: int
    """The most points that the readings not yet in the cache were expected to cost."""
    summary: str

    def __fspath__(self) -> str:
        return os.fspath(self.folder)

    def __str__(self) -> str:
        return self.summary


def fetch(
    service: str,
    *,
    output: PathLike,
    bbox: str | Sequence[float] | None = None,
    site: str | int | Sequence[str | int] | None = None,
    pollutant: str | None = None,
    start: Any = None,
    end: Any = None,
    last: str | None = None,
    period: str = "hour",
    extra: str | Sequence[str] | None = None,
    budget: int = 100_000,
    cache: PathLike | None = None,
    dry_run: bool = False,
) -> Fetched:
    """Fetch what the cache lacks, and add the data to a folder: see docs/fetching.md.

    Args:
        service: `purpleair`, `aqs`, `airdata`, `airnow`, `openaq` or `toar`.
        output: The folder.
        bbox: West, south, east and north.
        site: The service's own ids.
        pollutant: `pm25` by default, or `o3` for TOAR.
        start, end: The first and last time wanted, both included. The end is now by default.
        last: In place of those, the whole hours up to now, as in `"12hours"` or `"7days"`.
        period: `hour`, or `day` for AQS, AirData and PurpleAir, which also has `raw`,
            `10minutes` and `30minutes`.
        extra: More of PurpleAir's fields: `cf1`, `alt`, `counts` or `temperature`.
        budget: The most PurpleAir points to spend.
        cache: A folder for the replies, to share between outputs. It is in `output` by default.
        dry_run: Whether to stop at the estimate. The list of sites is still fetched.
    """
    source = service_for(service, bbox, site, pollutant, period, extra)
    span = _whole_periods(source, span_of(start, end, last, clock.now()))
    folder = Folder(Path(output).expanduser(), source)
    folder.check(span)
    name, store = source.api.name, Path(cache or folder.path / FOLDER_NAME).expanduser()
    with (
        concerning(name),
        connected(source.api, budget) as client,
        opened_cache(store, name) as held,
    ):
        download = Download(source, span, client, held)
        tasks = download.plan()
        estimate = sum(map(source.price, tasks))
        outlook = f"{name}: {counted(len(tasks), 'request')} to make"
        if estimate:
            outlook += f", for at most {estimate:,} points of a budget of {budget:,}"
        files, rows, lines = list[Path](), 0, [f"{outlook}.", "This dry run fetched no readings."]
        if not dry_run:
            log.info(lines[0])
            client.require_points(estimate)
            try:
                download.carry_out(tasks)
            except InputError as error:
                if download.ledger.rows_read:
                    kept = "What has arrived is in the cache, and the same command will resume."
                    error.args = (f"{error} {kept}",)
                raise
            files, rows, lines = _saved(download, folder)
    cost = f", for about {client.points:,} points" if client.points else ""
    lines.insert(1, f"Made {counted(client.requests, 'request')}{cost}.")
    return Fetched(
        folder.path, files, rows, client.requests, client.points, estimate, "\n".join(lines)
    )


def service_for(
    service: str,
    bbox: Any = None,
    site: Any = None,
    pollutant: str | None = None,
    period: str = "hour",
    extra: Any = None,
) -> Service:
    if (name := service.lower()) not in SERVICES:
        raise unknown("service", service, SERVICES)
    with concerning(name):
        box = None if bbox is None else _box(bbox)
        return SERVICES[name](box, _words(site), pollutant, period, _words(extra))


def span_of(start: Any, end: Any, last: str | None, now: float) -> Span:
    if last is None:
        if start is None:
            raise InputError("No time is named. Give --start, or --last as in 12hours.")
        span = Span(*map(int, Window.parse(start, end).seconds)).within(ALWAYS)
        if not span.length or span.start > now:
            raise InputError("--start and --end hold no time between 1970 and now. Check them.")
        return span
    if start is not None or end is not None:
        raise InputError("Give either --last, or --start and --end.")
    if not (given := re.fullmatch(r"([1-9][0-9]{0,3})? ?(hour|day)s?", str(last).strip().lower())):
        raise InputError(f"Cannot read --last {last!r}. Write it as 12hours or 7days.")
    stop = int(now) // HOUR * HOUR
    return Span(max(stop - int(given[1] or 1) * (HOUR if given[2] == "hour" else DAY), 0), stop)


def as_options(span: Span) -> dict[str, str]:
    """The `start` and `end` that give it."""
    first, last = moment(span.start), moment(span.stop - 1)
    return {"start": f"{first:%Y-%m-%dT%H:%M}", "end": f"{last:%Y-%m-%dT%H:%M}"}


def _whole_periods(source: Service, span: Span) -> Span:
    """A period that is still running would pass for a whole one."""
    ended = int(clock.now() - source.delay) // source.step * source.step
    if not (span := span.widened(source.step).within(Span(0, ended))).length:
        raise InputError(
            f"{source.api.name} has whole periods only until {moment(ended):%Y-%m-%d %H:%M} UTC. "
            "Give an earlier --start, or a longer --last."
        )
    return span


def _box(bbox: Any) -> Box:
    box = parse_box(bbox, Surface.SPHERE)
    if box.west < -180 or box.east > 180:
        raise InputError(
            "--bbox takes longitudes from -180 to 180, west first. Fetch each side of the dateline "
            "by itself."
        )
    return box


def _words(given: Any) -> list[str]:
    return [word.strip() for each in as_list(given) for word in str(each).split(",")]


def _saved(download: Download, folder: Folder) -> tuple[list[Path], int, list[str]]:
    """The files, the number of rows and the summary's lines."""
    source, span, ledger = download.service, download.span, download.ledger
    settings = {"service": source.api.name, "pollutant": source.pollutant, "period": source.period}
    place = {"bbox": source.box, "site": source.sites or None, "extra": source.extra or None}
    record = provenance("fetch", settings | place | as_options(span), Ledger(), terms=source.credit)
    files, count, sites = list[Path](), 0, set[str]()
    for year in span.years():
        if (rows := download.rows(year)).height:
            count += rows.height
            sites.update(rows.select(source.site).to_series().unique())
        files += filter(None, [folder.add(rows, year, not download.refusals, record)])
    if download.refusals and not count:
        raise download.refusals[0]
    found = f"{counted(count, 'row')} from {counted(len(sites), 'site')}" if count else "no rows"
    lines = [f"{source.api.name} has {found} of {source.pollutant}, {span} {source.zone}."]
    if silent := [site for site in source.sites if site not in sites]:
        ledger.note("No rows from", *silent)
    if span.stop > clock.now() - source.settles and source.revises:
        ledger.note("The latest data are not final, and a later fetch will ask for them again")
    lines += ledger.notes
    if count:
        lines += [source.credit, f"Wrote {listed(file.name for file in files)} to {folder.path}"]
    return files, count, lines
