"""Output files. Each appears whole or not at all, with its provenance, and replaces no input."""

import json
import shutil
import tempfile
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import polars as pl

from airmeld.errors import InputError
from airmeld.io.sources import PROVENANCE_SUFFIX, PathLike, Source
from airmeld.ledger import Ledger
from airmeld.version import __version__

TABLE_SUFFIXES = (".csv", ".parquet")
GRID_SUFFIXES = (".nc", ".zarr", ".tif")
FORMAT_VERSION = 1
SCRATCH_PREFIX = ".airmeld-"


def check_output(
    output: PathLike | None, suffixes: Collection[str], inputs: Iterable[Any]
) -> Path | None:
    """Refuse before the work starts, and not after it."""
    if output is None:
        return None
    path = Path(output).expanduser()
    if path.suffix.lower() not in suffixes:
        raise InputError(
            f"{path.name}: this result can be written as {', '.join(suffixes)}. Change the suffix."
        )
    if path.is_dir() and not any((path / mark).exists() for mark in ("zarr.json", ".zgroup")):
        raise InputError(f"{path} is a folder. Give another name to -o.")
    if path.exists() and any(isinstance(s, Source) and s.path.samefile(path) for s in inputs):
        raise InputError(f"{path} is one of the inputs. Give another name to -o.")
    return path


def provenance(
    command: str, settings: Mapping[str, Any], ledger: Ledger, **fitted: Any
) -> dict[str, Any]:
    return {
        "format_version": FORMAT_VERSION,
        "software": f"airmeld {__version__}",
        "command": command,
        "settings": {name: _plain(value) for name, value in settings.items() if value is not None},
        "inputs": [{"name": name, "sha256": digest} for name, digest in ledger.checksums.items()],
        **fitted,
    }


def _plain(value: Any) -> Any:
    """Data that JSON can hold. Paths lose their folders, which are nobody else's business."""
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items() if item is not None}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, Path):
        return value.name
    return value if isinstance(value, str | int | float | bool) else str(value)


@contextmanager
def writing(path: Path | str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be written ({error.strerror or error}). Choose another place."
        ) from error


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch path, which takes the place of `path` if all goes well."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=SCRATCH_PREFIX, dir=path.parent) as folder:
            scratch = Path(folder, path.name)
            yield scratch
            if path.is_dir():
                shutil.move(path, Path(folder, "replaced"))
            scratch.replace(path)


def write_table(
    frame: pl.DataFrame, path: Path, record: Mapping[str, Any], verbatim: Collection[str] = ()
) -> None:
    """Parquet holds its provenance. A CSV has it alongside, so that any program can read it.

    The `verbatim` columns hold our own names, such as the form `+RH`, and no user's text.
    """
    text = json.dumps(record, indent=2, ensure_ascii=False)
    with atomically(path) as scratch:
        if path.suffix.lower() == ".parquet":
            frame.write_parquet(scratch, metadata={"airmeld": text})
            return
        safe = _without_formulas(frame).with_columns(c for c in frame if c.name in verbatim)
        safe.write_csv(scratch, datetime_format="%Y-%m-%dT%H:%M:%SZ")
        with atomically(path.with_name(path.name + PROVENANCE_SUFFIX)) as sidecar:
            sidecar.write_text(text + "\n", encoding="utf-8")


def read_result(path: Path, command: str) -> tuple[pl.DataFrame, dict[str, Any]]:
    """A table that `write_table` wrote for this command, and its provenance."""
    try:
        if path.suffix.lower() == ".parquet":
            frame, text = pl.read_parquet(path), pl.read_parquet_metadata(path)["airmeld"]
        else:
            names = {"region": pl.String, "site": pl.String}
            frame = pl.read_csv(
                path, try_parse_dates=True, infer_schema_length=None, schema_overrides=names
            )
            text = path.with_name(path.name + PROVENANCE_SUFFIX).read_text(encoding="utf-8")
        if (record := json.loads(text))["command"] == command:
            return frame, record
    except (OSError, KeyError, ValueError, pl.exceptions.PolarsError):
        pass
    raise InputError(f"{path} is not there as airmeld {command} wrote it, with its provenance.")


def _without_formulas(frame: pl.DataFrame) -> pl.DataFrame:
    """A spreadsheet runs text that starts with = + - or @, unless an apostrophe comes first."""

    def guarded(text: pl.Series) -> pl.Series:
        is_number = text.cast(pl.Float64, strict=False).is_not_null()
        risky = text.str.contains(r"^\s*[=+\-@]|^[\t\r]") & ~is_number
        return ("'" + text).zip_with(risky.fill_null(False), text).alias(text.name)

    kinds = (pl.String, pl.Categorical, pl.Enum)
    safe = pl.DataFrame([guarded(c.cast(pl.String)) if c.dtype in kinds else c for c in frame])
    safe.columns = guarded(pl.Series(frame.columns)).to_list()
    return safe
