"""`run`: carries out a study file, and redoes only what has changed since the last time.

Each step has a folder of its own, which appears whole or not at all. A record inside it says what
it was made from, so no other state is kept, and a run can be killed at any moment.
"""

import hashlib
import json
import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import airmeld
from airmeld.errors import InputError, concerning
from airmeld.io.outputs import SCRATCH_PREFIX, atomically, writing
from airmeld.io.sources import PathLike, Source
from airmeld.io.unfinished import holds_unfinished
from airmeld.ledger import counted, listed
from airmeld.study.plans import Step, plan
from airmeld.study.study_files import read_study
from airmeld.study.study_paths import paths_in, sources_in
from airmeld.version import __version__

log = logging.getLogger(__name__)

_RECORD = ".step.json"
_CLUTTER = (".", "~$", "Thumbs.db")


@dataclass(frozen=True)
class StudyRun:
    results: dict[str, Path]
    """The file or folder of each step, by its name."""
    redone: tuple[str, ...]
    summary: str

    def __str__(self) -> str:
        return self.summary


def run(study: PathLike, *, check: bool = False) -> StudyRun:
    """Run a study file: see docs/studies.md.

    Args:
        study: The TOML file. Paths inside it are relative to it.
        check: Whether to stop once the file is checked.
    """
    path = Path(study).expanduser()
    if not path.is_file():
        raise InputError(f"{path}: no such file. airmeld demo writes an example.")
    with concerning(path.name):
        steps = plan(read_study(path))
    results, output = {step.folder.name: step.result for step in steps}, steps[0].folder.parent
    for step in steps:
        _require_only_our_files(step.folder)
    if check:
        return StudyRun(results, (), f"{path.name} is sound. Its steps: {', '.join(results)}.")

    redone, parts = [], []
    for step in steps:
        name, fingerprint = step.folder.name, _fingerprint(step, path.absolute().parent)
        record = _record_in(step.folder)
        as_recorded = (record.get("fingerprint"), record.get("files"))
        # Only a fetch's own cache can tell whether the service has anything new.
        if step.command == "fetch" or as_recorded != (fingerprint, _checksums(step.folder)):
            log.info(f"Running {name}")
            with concerning(f"[{name}]"):
                summary = _carry_out(step, fingerprint, _built_on(step, steps))
            parts.append(f"[{name}]\n{summary}")
            redone.append(name)
    for leftover in output.glob(f"{SCRATCH_PREFIX}*"):  # From a run that was killed.
        shutil.rmtree(leftover, ignore_errors=True)
    closing = _closing(results, redone, output)
    return StudyRun(results, tuple(redone), "\n\n".join([*parts, closing]))


def _closing(results: dict[str, Path], redone: list[str], output: Path) -> str:
    text = f"Ran {counted(len(redone), 'step')}."
    if kept := [name for name in results if name not in redone]:
        text += f" Up to date already: {', '.join(kept)}."
    if stale := sorted({r.parent.name for r in output.glob(f"*/{_RECORD}")} - results.keys()):
        text += f" No longer in the study, and left as they were: {', '.join(stale)}."
    text += f"\nThe results are in {output}."
    return f"{text} Start with {results['report']}" if "report" in results else text


def _built_on(step: Step, steps: list[Step]) -> list[Path]:
    """The folders of the steps that use its result, directly or not."""
    folders = [step.folder]
    for later in steps[steps.index(step) + 1 :]:
        if any(path.is_relative_to(used) for path in paths_in(later.options) for used in folders):
            folders.append(later.folder)
    return folders[1:]


def _discard(folder: Path) -> None:
    """It is moved first, so that a killed run leaves no part of it."""
    with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=folder.parent) as scratch:
        folder.rename(Path(scratch, folder.name))


@contextmanager
def _workplace(folder: Path, fingerprint: str) -> Iterator[Path]:
    """Takes the folder's place if all goes well. A large map that is stopped resumes in it."""
    prefix = f"{SCRATCH_PREFIX}{folder.name}."
    scratch = folder.with_name(prefix + fingerprint[:16])
    with writing(folder):
        for leftover in folder.parent.glob(f"{prefix}*"):
            if leftover != scratch or not holds_unfinished(scratch):
                shutil.rmtree(leftover)
        scratch.mkdir(parents=True, exist_ok=True)
    try:
        yield scratch
        with atomically(folder) as place:
            scratch.rename(place)
    finally:
        if not holds_unfinished(scratch):
            shutil.rmtree(scratch, ignore_errors=True)


def _carry_out(step: Step, fingerprint: str, dependants: list[Path]) -> str:
    with _workplace(step.folder, fingerprint) as scratch:
        result = getattr(airmeld, step.command)(**step.options, output=scratch / step.file)
        if step.command == "fetch" and not result.rows:
            raise InputError(f"{result.summary.splitlines()[0]} Check the place and the time.")
        record = {"version": 1, "fingerprint": fingerprint, "files": _checksums(scratch)}
        (scratch / _RECORD).write_text(json.dumps(record, indent=2), encoding="utf-8")
        if record["files"] != _record_in(step.folder).get("files"):
            # Should the run stop before it reaches them, they would pass for this result's own.
            for folder in filter(Path.is_dir, reversed(dependants)):
                _discard(folder)
    summary = result.attrs["summary"] if hasattr(result, "attrs") else str(result)
    return summary.replace(str(scratch), f"{step.folder.parent.name}/{step.folder.name}")


def _fingerprint(step: Step, home: Path) -> str:
    """Of the settings, and of what the input files hold. It survives a move of the whole study."""

    def relative(value: object) -> str:
        return os.path.relpath(value, home) if isinstance(value, Path) else str(value)

    sources = () if step.command == "fetch" else sources_in(step.options)
    files = [(source.name, source.checksum()) for source in sources]
    settings = {name: value for name, value in step.options.items() if name != "scheduler"}
    facts = [__version__, step.command, settings, files]
    return hashlib.sha256(json.dumps(facts, sort_keys=True, default=relative).encode()).hexdigest()


def _files_in(folder: Path) -> list[Path]:
    return [file for file in sorted(folder.glob("*")) if not file.name.startswith(_CLUTTER)]


def _checksums(folder: Path) -> dict[str, str]:
    return {file.name: Source(file, named=True).checksum() for file in _files_in(folder)}


def _record_in(folder: Path) -> dict[str, Any]:
    try:
        return json.loads((folder / _RECORD).read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return {}


def _require_only_our_files(folder: Path) -> None:
    """A step replaces its whole folder, and must not take anything else with it."""
    record = _record_in(folder)
    present = _files_in(folder) if record else list(folder.glob("*"))
    foreign = [file.name for file in present if file.name not in record.get("files", {})]
    if foreign or folder.is_file():
        raise InputError(
            f"{folder} would be replaced, and this study did not write "
            f"{listed(foreign) or 'it'}. Move that away, or change the study's output."
        )
