"""The account of a run: what was read, what became of each row, and what was decided."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Self

from airmeld.errors import InputError

_EXAMPLES = 3


@dataclass
class Ledger:
    """Not for sharing between threads: give each its own, and `absorb` them."""

    checksums: dict[str, str] = field(default_factory=dict)
    """The SHA-256 of each file read."""
    rows_read: int = 0
    left_out: Counter[str] = field(default_factory=Counter)
    _places: dict[str, list[str]] = field(default_factory=dict)
    _notes: dict[str, list[str]] = field(default_factory=dict)
    _words: dict[str, tuple[int, str]] = field(default_factory=dict)

    def leave_out(self, reason: str, count: int, places: Iterable[str] = ()) -> None:
        """Count rows that go no further, and remember where the first few are."""
        if count:
            self.left_out[reason] += int(count)
            known = self._places.setdefault(reason, [])
            known += islice(places, _EXAMPLES - len(known))

    def note(self, text: str, *subjects: str) -> None:
        """Record a decision. The files or sites that share one are listed after it."""
        self._notes.setdefault(text, []).extend(subjects)

    def count_words(self, column: str, count: int, examples: Iterable[str]) -> None:
        """Count the cells of a column of numbers that hold other text, and remember the first."""
        if count:
            so_far, example = self._words.get(column, (0, next(iter(examples))[:30]))
            self._words[column] = (so_far + count, example)

    def absorb(self, other: Self) -> None:
        self.checksums |= other.checksums
        self.rows_read += other.rows_read
        for reason, count in other.left_out.items():
            self.leave_out(reason, count, other._places[reason])
        for text, subjects in other._notes.items():
            self.note(text, *subjects)
        for column, (count, example) in other._words.items():
            self.count_words(column, count, [example])

    @property
    def losses(self) -> list[str]:
        lines = []
        for reason, count in self.left_out.items():
            places = self._places[reason]
            more = ", ..." if count > len(places) else ""
            where = f" ({', '.join(places)}{more})" if places else ""
            lines.append(f"{count:,} left out: {reason}{where}")
        return lines

    @property
    def notes(self) -> list[str]:
        unread = [
            f"Taken as missing: {counted(count, 'cell')} of text in {column}, such as {example!r}."
            for column, (count, example) in self._words.items()
        ]
        return unread + [
            f"{text}: {listed(about)}." if about else f"{text}."
            for text, about in self._notes.items()
        ]

    def summary(self, *results: str) -> str:
        used = self.rows_read - self.left_out.total()
        account = [f"Read {counted(self.rows_read, 'row')} and used {used:,}."]
        return "\n".join([*account, *(f"  {loss}" for loss in self.losses), *self.notes, *results])

    def nothing_left(self) -> InputError:
        files = f"{listed(self.checksums)}: " if self.checksums else ""
        if self.rows_read == 0:
            return InputError(f"{files}There is a header, but no rows. Check the download.")
        return InputError(f"{files}No row can be used. {self.summary()}")


def places(file: str, word: str, numbers: Iterable[object]) -> Iterator[str]:
    """`a.csv line 4`, `line 9`, and so on."""
    for index, number in enumerate(numbers):
        yield f"{word} {number}" if index else f"{file} {word} {number}"


def counted(number: int, noun: str) -> str:
    return f"1 {noun}" if number == 1 else f"{number:,} {noun}s"


def listed(names: Iterable[object], most: int = _EXAMPLES) -> str:
    distinct = [str(name) for name in dict.fromkeys(names)]
    more = f" and {len(distinct) - most:,} more" if len(distinct) > most else ""
    return ", ".join(distinct[:most]) + more
