"""Tables whose few columns have fixed names: addresses, baseline rates and risk curves."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import polars as pl

from airmeld.errors import InputError, concerning
from airmeld.io.documents import from_memory, open_raw
from airmeld.io.inputs import gather
from airmeld.io.raw import LINE, folded
from airmeld.io.sources import Source
from airmeld.ledger import Ledger, listed


@dataclass(frozen=True)
class PlainTable:
    name: str
    source: Source | None
    ours: pl.DataFrame
    """The columns asked for that it has, in our names and as they were written, and `LINE`."""
    others: pl.DataFrame
    row_word: str


def read_plain_table(
    given: Any, needed: Mapping[str, str], optional: Mapping[str, str], ledger: Ledger
) -> PlainTable:
    """Each column is asked for by our name, with the names that it may have, as in `lon|long`."""
    if len(items := gather(given)) != 1:
        raise InputError(f"Give one table with the columns {', '.join(needed)}.")
    source = items[0] if isinstance(items[0], Source) else None
    name = source.name if source else "the table"

    def matched(names: tuple[str, ...]) -> dict[str, str]:
        by_fold = {folded(name): name for name in reversed(names)}
        return {
            ours: by_fold[folded(choice)]
            for ours, choices in {**needed, **optional}.items()
            for choice in reversed(choices.split("|"))
            if folded(choice) in by_fold
        }

    with concerning(name):
        raw = open_raw(source, lambda n: len(matched(n))) if source else from_memory(items[0])
        columns = matched(raw.names)
        if lacking := [ours for ours in needed if ours not in columns]:
            # Without a header, the first row would be shown, and it may be someone's address.
            shown = f" Its columns are: {listed(raw.names, 20)}." if columns else ""
            raise InputError(
                f"it needs the columns {', '.join(needed)}, and has no "
                f"{needed[lacking[0]].split('|')[0]}. Add or rename that column.{shown}"
            )
        chunks = list(raw.chunks([name for name in raw.names if name], (), ledger))
        if not sum(map(len, chunks)):
            raise InputError("there is a header, but no rows.")
    frame = pl.concat(chunks, how="diagonal_relaxed")
    ours = pl.DataFrame([frame[LINE], *(frame[them].alias(us) for us, them in columns.items())])
    others = pl.DataFrame([c for c in frame if c.name not in (LINE, *columns.values())])
    return PlainTable(name, source, ours, others, raw.row_word)
