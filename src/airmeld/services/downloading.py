"""Works out what the cache lacks, and gets it."""

import logging
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace

import polars as pl

from airmeld.errors import InputError
from airmeld.ledger import Ledger
from airmeld.services import clock
from airmeld.services.cache import Cache
from airmeld.services.client import Client, RefusedError, TooLargeError
from airmeld.services.service import Series, Service, Task, require_few_rows
from airmeld.services.spans import Span

log = logging.getLogger(__name__)

MAX_REQUESTS = 20_000


@dataclass
class Download:
    service: Service
    span: Span
    client: Client
    cache: Cache
    ledger: Ledger = field(default_factory=Ledger)
    series: list[Series] = field(default_factory=list)
    refusals: list[RefusedError] = field(default_factory=list)

    def plan(self) -> list[Task]:
        """The requests that are needed. Only the list of sites may be asked for."""
        service, tasks, rows = self.service, [], 0
        self.series = self._listed()
        for series in self.series:
            alive = Span(series.start, series.stop).widened(service.step).within(self.span)
            for part in service.parts if alive.length else ():
                for gap in self.cache.gaps(self._key(series, part), alive):
                    tasks += [Task(series, part, span) for span in service.split(gap)]
            require_few_rows(rows := rows + len(service.parts) * alive.length // service.step)
            if len(tasks) > MAX_REQUESTS:
                raise InputError(
                    f"this needs over {MAX_REQUESTS:,} requests, which is the limit. Ask for a "
                    "smaller box or a shorter time."
                )
        return tasks

    def carry_out(self, tasks: list[Task]) -> None:
        queue, done, longest, step = deque(tasks), 0, self.span.length, self.service.step
        while queue:
            task = queue.popleft()
            if task.span.length > longest:
                shorter = [replace(task, span=span) for span in task.span.split(longest)]
                queue.extendleft(reversed(shorter))
                continue
            log.debug("Fetching", extra={"progress": (done, done + 1 + len(queue))})
            try:
                self._get(task)
            except TooLargeError:
                if task.span.length <= step:
                    raise
                longest = -(-task.span.length // (2 * step)) * step
                queue.appendleft(task)
            except RefusedError as error:
                if error.status not in self.service.missing_statuses:
                    raise
                self.refusals.append(error)
                self.ledger.note(
                    f"Not to be had (status {error.status})", f"{task.series.id} ({task.span})"
                )
            done += 1

    def rows(self, span: Span) -> pl.DataFrame:
        """From the cache, with what the list of sites adds."""
        frames, count = [], 0
        for series in self.series:
            keys = [self._key(series, part) for part in self.service.parts]
            if pieces := [piece for key in keys for piece in self.cache.rows(key, span)]:
                require_few_rows(count := count + sum(piece.height for piece in pieces))
                added = {
                    name: pl.lit(None if value is None else str(value), pl.String)
                    for name, value in series.columns.items()
                }
                frames.append(pl.concat(pieces, how="diagonal").with_columns(**added))
        if not frames:
            return pl.DataFrame()
        is_wanted = span.holds(self.service.seconds) & self.service.is_in_place
        return self.service.joined(pl.concat(frames, how="diagonal").filter(is_wanted))

    def _key(self, series: Series, part: str) -> str:
        return f"{self.service.period} {part} {series.id}"

    def _listed(self) -> list[Series]:
        place = f"{self.service.code} {self.service.place}"
        if (known := self.cache.sites(place, self.span, self.service.settles)) is not None:
            return [Series(**entry) for entry in known]
        with _as_documented():
            found = {each.id: each for each in self.service.find_series(self.client, self.span)}
            series = list(filter(self._may_be_in_place, found.values()))
        self.cache.keep_sites(place, self.span, [asdict(each) for each in series])
        return series

    def _may_be_in_place(self, series: Series) -> bool:
        """A list can hold more than was asked for, and data can cost money."""
        cells = {name: [str(value)] for name, value in series.columns.items()}
        return not cells or pl.DataFrame(cells).select(self.service.is_in_place).item()

    def _get(self, task: Task) -> None:
        service, span = self.service, task.span
        with _as_documented():
            rows = service.get(self.client, task, self.cache.folder)
            if rows.height:  # A row that could not be placed later must not enter the cache.
                placed = {name: pl.lit("") for name in task.series.columns}
                rows.with_columns(**placed).select(service.site.alias("site"), *service.position)
            now = clock.now()
            # An empty reply may be an outage, so where asking is free it is never final.
            is_doubtful = not rows.height and not service.price(task)
            cut = span.start if is_doubtful else service.final_until(rows, now)
            final, recent = span.within(Span(span.start, cut)), span.within(Span(cut, span.stop))
            pieces = [
                (part, expires, rows.filter(part.holds(service.seconds)) if rows.height else rows)
                for part, expires in ((final, None), (recent, now + service.fresh_for))
                if part.length
            ]
        self.cache.keep(self._key(task.series, task.part), pieces)
        self.ledger.rows_read += sum(rows.height for _, _, rows in pieces)
        require_few_rows(self.ledger.rows_read)


@contextmanager
def _as_documented() -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, AttributeError, pl.exceptions.PolarsError) as error:
        raise InputError(
            f"its reply is not laid out as expected ({type(error).__name__}). The service may "
            "have changed: look for a newer airmeld."
        ) from None
