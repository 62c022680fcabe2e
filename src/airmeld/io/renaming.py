"""From a chunk's cells as they were written to columns with our names and types."""

from dataclasses import dataclass

import polars as pl

from airmeld.io import cells
from airmeld.io.layouts.entry import NUMBERS
from airmeld.io.meanings import Meanings
from airmeld.io.raw import LINE
from airmeld.ledger import Ledger


@dataclass(frozen=True)
class Renamer:
    meanings: Meanings
    missing: tuple[str, ...]
    ledger: Ledger

    def typed(self, raw: pl.DataFrame, columns: dict[str, str]) -> pl.DataFrame:
        """`columns` maps ours to theirs."""
        typed = (self._column(ours, raw[theirs]).alias(ours) for ours, theirs in columns.items())
        return pl.DataFrame([raw[LINE], *typed])

    def stacked(self, raw: pl.DataFrame, columns: dict[str, str]) -> tuple[pl.DataFrame, pl.Series]:
        """A wide table with a row for each site, and which of those rows hold no number.

        From here on, each of them counts as a row read.
        """
        wide = self.meanings.wide
        self.ledger.rows_read += raw.height * (len(wide) - 1)

        def of_all_sites(ours: str) -> pl.Series:
            parts = [raw[own[ours]] for own in wide.values()]
            alike = len({part.dtype for part in parts}) == 1
            return pl.concat(parts if alike else map(cells.text, parts)).alias(ours)

        names = list(next(iter(wide.values())))
        place = pl.int_range(raw.height * len(wide), eager=True)
        shared = self.typed(raw, columns)[place % raw.height]
        long = pl.DataFrame([shared[LINE], *map(of_all_sites, names)])
        keys = pl.Series(self.meanings.layout.wide_over, list(wide)).gather(place // raw.height)
        frame = shared.with_columns(*self.typed(long, {name: name for name in names}), keys)
        is_empty = pl.all_horizontal(pl.col(name).is_null() for name in names if name in NUMBERS)
        return frame, frame.select(is_empty).to_series()

    def _column(self, ours: str, written: pl.Series) -> pl.Series:
        if ours in NUMBERS:
            return self._numbers(written, in_percent=ours == "rh")
        if ours == "time" and (written.dtype.is_temporal() or not self.meanings.layout.refine):
            return written  # The reader of stamps trims them only if it has to.
        return cells.text(written)

    def _numbers(self, written: pl.Series, in_percent: bool) -> pl.Series:
        if written.dtype != pl.String:
            return cells.numbers(written, self.missing)
        if in_percent:
            written = written.str.replace(r"%\s*$", "")
        values = cells.numbers(written, self.missing)
        words = cells.words(written.filter(values.is_null()), self.missing)
        self.ledger.count_words(written.name, len(words), words.head(1))
        return values
