"""The one shape of a service: which series it has for a place, and how to get a span of one."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar

import polars as pl

from airmeld.clocks import DAY, HOUR
from airmeld.errors import InputError, unknown
from airmeld.grids import Box
from airmeld.io.layouts.entry import Holds
from airmeld.services.client import Api, Client
from airmeld.services.spans import ALWAYS, Span
from airmeld.units import pollutant_in

MAX_SITES = 500
MAX_ROWS = 2_000_000


@dataclass(frozen=True)
class Series:
    """What one request can ask about: a sensor, a site or a whole box."""

    id: str
    columns: Mapping[str, Any] = field(default_factory=dict)
    """What its rows lack and the list of sites has, such as the position."""
    start: int = ALWAYS.start
    stop: int = ALWAYS.stop


@dataclass(frozen=True)
class Task:
    series: Series
    part: str
    span: Span


class Service(ABC):
    """A service, with what is wanted of it. Making one checks the options, and asks nothing."""

    api: ClassVar[Api]
    credit: ClassVar[str]
    holds: ClassVar[Holds] = Holds.OBSERVATIONS
    pollutants: ClassVar[Mapping[str, str]]
    """Our names to its own. The first is the default."""
    periods: ClassVar[Mapping[str, int]] = {"hour": HOUR}
    """The seconds by which spans go, for each."""
    extras: ClassVar[Sequence[str]] = ()
    site_form: ClassVar[tuple[str, str]] = (r"[1-9][0-9]{0,9}", "a whole number")
    delay: ClassVar[int] = 0
    """The seconds after a period's end before it is asked for."""
    settles: ClassVar[int]
    """The age in seconds at which data are taken as final."""
    revises: ClassVar[bool] = True
    """Whether it may change or withdraw a value that it has given."""
    fresh_for: ClassVar[int] = 600
    """How long a span that is not final stays in the cache."""
    missing_statuses: ClassVar[tuple[int, ...]] = ()
    """Refusals that concern one series, and so do not stop the others."""
    zone: ClassVar[str] = "UTC"
    # How to find these in its rows, whose columns are all text.
    seconds: ClassVar[pl.Expr]
    site: ClassVar[pl.Expr]
    position: ClassVar[tuple[str, str]]

    def __init__(
        self,
        box: Box | None,
        sites: Iterable[str],
        pollutant: str | None,
        period: str,
        extra: Iterable[str],
    ) -> None:
        self.box, self.period, self.extra = box, period, sorted(set(extra))
        self.sites = sorted({self.tidy_site(site) for site in sites})
        self.pollutant = (pollutant or next(iter(self.pollutants))).lower()
        if self.pollutant not in self.pollutants:
            self.pollutant = pollutant_in(self.pollutant) or self.pollutant
        if self.pollutant not in self.pollutants:
            raise unknown("pollutant", pollutant, self.pollutants)
        if period not in self.periods:
            raise unknown("period", period, self.periods)
        for name in (name for name in self.extra if name not in self.extras):
            if not self.extras:
                raise InputError("it has no --extra. Leave that out.")
            raise unknown("extra", name, self.extras)
        for site in (site for site in self.sites if not re.fullmatch(self.site_form[0], site)):
            raise InputError(f"--site takes {self.site_form[1]}, not {site!r}.")
        if len(self.sites) > MAX_SITES:
            raise InputError(f"--site takes at most {MAX_SITES} sites. Give --bbox instead.")
        self.check_place()

    def check_place(self) -> None:
        if not (self.box or self.sites):
            raise InputError("no place is named. Give --bbox or --site.")

    def tidy_site(self, given: str) -> str:
        return given

    @property
    def step(self) -> int:
        return self.periods[self.period]

    @property
    def code(self) -> str:
        return self.pollutants[self.pollutant]

    @property
    def parts(self) -> list[str]:
        """The columns of a series that are asked for, and cached, apart."""
        return [self.code]

    @property
    def place(self) -> str:
        return f"{self.box and tuple(self.box)} {self.sites}"

    @property
    def is_in_place(self) -> pl.Expr:
        wanted = self.site.is_in(self.sites) if self.sites else pl.lit(True)
        if self.box:
            lat, lon = (pl.col(name).cast(pl.Float64, strict=False) for name in self.position)
            wanted &= lat.is_between(self.box.south, self.box.north)
            wanted &= lon.is_between(self.box.west, self.box.east)
        return wanted.fill_null(False)

    @abstractmethod
    def find_series(self, client: Client, span: Span) -> list[Series]:
        """At least those with data since the span's start."""

    @abstractmethod
    def get(self, client: Client, task: Task, folder: Path) -> pl.DataFrame:
        """The rows, in its own layout. `folder` is for files that can serve again."""

    def split(self, span: Span) -> Iterable[Span]:
        """Into what one request may cover."""
        return span.split(120 * DAY)

    def price(self, task: Task) -> int:
        """The most that it can cost, in points."""
        return 0

    def final_until(self, rows: pl.DataFrame, now: float) -> int:
        return int(now - self.settles) // self.step * self.step

    def joined(self, rows: pl.DataFrame) -> pl.DataFrame:
        """With the parts of each reading in one row."""
        return rows


def require_few_rows(count: int) -> None:
    if count > MAX_ROWS:
        raise InputError(
            f"this comes to {count:,} rows or more, and one fetch may take {MAX_ROWS:,}. Ask for "
            "a smaller box or a shorter time."
        )
