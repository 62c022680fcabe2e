"""A large output on its way: it grows in a hidden folder, with a list of its finished pieces."""

import glob
import json
import logging
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from airmeld.errors import InputError
from airmeld.io.outputs import FORMAT_VERSION, atomically, writing

log = logging.getLogger(__name__)

_JOURNAL = "pieces.txt"


class Unfinished:
    def __init__(self, output: Path, folder: Path) -> None:
        self._output, self.folder, self.path = output, folder, folder / output.name
        self.checksums = _finished_pieces(folder)
        """Of each finished piece, by its number."""

    def begin(self) -> None:
        """With nothing finished."""
        self.discard()
        self.folder.mkdir()
        (self.folder / _JOURNAL).write_text(json.dumps({"version": FORMAT_VERSION}) + "\n")

    def record(self, piece: int, checksum: int) -> None:
        with (self.folder / _JOURNAL).open("a") as journal:
            journal.write(f"{piece} {checksum}\n")

    def finish(self) -> None:
        with atomically(self._output) as scratch:
            self.path.rename(scratch)
        self.discard()

    def discard(self) -> None:
        self.checksums = {}
        shutil.rmtree(self.folder, ignore_errors=True)


@contextmanager
def unfinished_output(output: Path, fingerprint: str, restart: bool) -> Iterator[Unfinished]:
    """What a stopped job with this fingerprint has left, or else a new start."""
    folder = output.with_name(f".{output.name}.unfinished-{fingerprint[:16]}")
    with _sole_writer(output):
        for found in output.parent.glob(f".{glob.escape(output.name)}.unfinished-*"):
            if restart or not _finished_pieces(found):
                shutil.rmtree(found)
            elif found != folder:
                raise InputError(
                    f"A stopped job has left part of {output} in {found.name}, and its inputs, "
                    "settings or version of airmeld differ from these. Give the same again to "
                    "finish it, or --restart to discard it."
                )
        unfinished = Unfinished(output, folder)
        try:
            yield unfinished
        finally:
            if _finished_pieces(folder):
                log.info(f"The finished pieces are kept in {folder}. The same command resumes.")
            else:
                unfinished.discard()


def holds_unfinished(folder: Path) -> bool:
    return any(folder.glob(".*.unfinished-*"))


@contextmanager
def _sole_writer(output: Path) -> Iterator[None]:
    """The system frees the lock of a job that is killed."""
    path = output.with_name(f".{output.name}.lock")
    with writing(output):
        output.parent.mkdir(parents=True, exist_ok=True)
        try:
            held = FileLock(path).acquire(blocking=False)
        except Timeout:
            raise InputError(f"Another job is writing {output}. Wait for it to end.") from None
    try:
        with held:
            yield
    finally:
        path.unlink(missing_ok=True)


def _finished_pieces(folder: Path) -> dict[int, int]:
    journal = folder / _JOURNAL
    text = journal.read_text(errors="replace") if journal.exists() else ""
    return {int(piece): int(crc) for piece, crc in re.findall(r"^(\d+) (\d+)$", text, re.MULTILINE)}
