"""A large output on its way: it grows in a hidden folder, with a list of its finished blocks."""

import glob
import json
import logging
import re
import shutil
from pathlib import Path
from typing import Self

from airmeld.errors import InputError
from airmeld.io.outputs import FORMAT_VERSION, atomically

log = logging.getLogger(__name__)

_JOURNAL = "blocks.txt"


class Unfinished:
    """The folder's name holds the job's fingerprint, so two jobs never write to one file."""

    def __init__(self, output: Path, fingerprint: str, restart: bool) -> None:
        self._output = output
        self.folder = output.with_name(f".{output.name}.unfinished-{fingerprint[:16]}")
        self.path = self.folder / output.name
        for found in output.parent.glob(f".{glob.escape(output.name)}.unfinished-*"):
            if restart or not _finished_blocks(found):
                shutil.rmtree(found)
            elif found != self.folder:
                raise InputError(
                    f"A stopped job has left part of {output} in {found.name}, and its inputs, "
                    "settings or version of airmeld differ from these. Give the same again to "
                    "finish it, or --restart to discard it."
                )
        self.checksums = _finished_blocks(self.folder)
        """Of each finished block, by its number."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if not _finished_blocks(self.folder):
            self.discard()
        else:
            log.info(f"The finished blocks are kept in {self.folder}. The same command resumes.")

    def begin(self) -> None:
        """With nothing finished."""
        self.discard()
        self.folder.mkdir(parents=True)
        (self.folder / _JOURNAL).write_text(json.dumps({"version": FORMAT_VERSION}) + "\n")

    def record(self, block: int, checksum: int) -> None:
        with (self.folder / _JOURNAL).open("a") as journal:
            journal.write(f"{block} {checksum}\n")

    def finish(self) -> None:
        with atomically(self._output) as scratch:
            self.path.rename(scratch)
        self.discard()

    def discard(self) -> None:
        self.checksums = {}
        shutil.rmtree(self.folder, ignore_errors=True)


def holds_unfinished(folder: Path) -> bool:
    return any(folder.glob(".*.unfinished-*"))


def _finished_blocks(folder: Path) -> dict[int, int]:
    journal = folder / _JOURNAL
    text = journal.read_text(errors="replace") if journal.exists() else ""
    return {int(block): int(crc) for block, crc in re.findall(r"^(\d+) (\d+)$", text, re.MULTILINE)}
