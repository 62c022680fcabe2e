"""What a table's stamps mean: their zone, who says so, and which end of a period they mark."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Self

from airmeld.io.layouts.entry import SENSOR_PM
from airmeld.io.meanings import Meanings
from airmeld.io.options import TableOptions
from airmeld.io.raw import folded


class ZoneSource(StrEnum):
    """From the most trusted to the least."""

    STAMPS = "stated by the stamps"
    HEADER = "as the layout or the column's name has it"
    OPTION = "from --tz"
    OWN_NAMES = "since the columns have airmeld's own names"
    NONE = "not stated"


@dataclass(frozen=True)
class Clock:
    zone: str | None
    """Of stamps that state none."""
    source: ZoneSource
    stamp: str | None
    """`start` or `end`, where something says."""
    dated: bool = False
    """Whether the rows are days or longer, which need no zone."""

    @classmethod
    def declared(cls, meanings: Meanings, options: TableOptions) -> Self:
        """As far as the header and the options tell. The rows may then say more."""
        layout, name = meanings.layout, folded(meanings.columns.get("time", ""))
        stamp = layout.stamp or options.stamp or ("end" if name in _ENDS else None)
        if layout.zone and not layout.stamps_state_zone:
            return cls(layout.zone, ZoneSource.HEADER, stamp)
        if "utc" in name or "gmt" in name:
            return cls("UTC", ZoneSource.HEADER, stamp)
        if options.tz:
            return cls(options.tz, ZoneSource.OPTION, stamp)
        if _uses_own_names(meanings):
            return cls("UTC", ZoneSource.OWN_NAMES, stamp)
        return cls(None, ZoneSource.NONE, stamp)

    @property
    def is_settled(self) -> bool:
        """Whether the times stand whatever `--tz` says."""
        return self.dated or self.source in (ZoneSource.STAMPS, ZoneSource.HEADER)

    def __str__(self) -> str:
        if self.dated:
            return "local standard dates"
        zone = f"{self.zone}, " if self.zone else ""
        ends = "; stamps mark ends" if self.stamp == "end" else ""
        return f"{zone}{self.source}{ends}"


_ENDS = ("hourending", "endtime", "endhour")


def _uses_own_names(meanings: Meanings) -> bool:
    """In any letter case, since programs change that on saving."""
    if meanings.layout.name != "table" or meanings.wide or "date" in meanings.columns:
        return False
    return all(meanings.columns.get(n, n).lower() == n for n in ("time", "value", *SENSOR_PM))
