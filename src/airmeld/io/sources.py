"""From the paths that users give (files, folders, globs, archives) to streams of bytes."""

import glob
import gzip
import hashlib
import io
import os
import zipfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePath
from typing import IO, Any, cast

from airmeld.errors import InputError

PathLike = str | os.PathLike[str]

MAX_EXPANSION = 250
"""Times its packed size. Real tables reach about 40."""
_ALWAYS_ALLOWED = 16 << 20
MAX_WHOLE_BYTES = 512 << 20
"""For the formats that cannot be read in parts: JSON, XML and xlsx."""
_TABLE_SUFFIXES = {".csv", ".tsv", ".txt", ".dat", ".xlsx", ".parquet", ".json", ".xml", ".nc", ""}
PROVENANCE_SUFFIX = ".provenance.json"


@dataclass(frozen=True)
class Source:
    """A file, or a member of a zip archive."""

    path: Path
    named: bool
    """Whether the user named this very file. If not, it may be passed over."""
    archive: zipfile.ZipFile | None = None
    member: str = ""
    folder: str = ""
    """Ends in a slash, and is there only if another input has the same name."""

    def __getstate__(self) -> dict[str, Any]:
        """A worker has another working folder."""
        return vars(self) | {"path": self.path.absolute()}

    @cached_property
    def file_name(self) -> str:
        return PurePath(self.member).name or self.path.name

    @property
    def name(self) -> str:
        """For messages and provenance."""
        if self.member:
            return f"{self.path.name}/{self.member}"
        return self.folder + self.path.name

    @property
    def stem(self) -> str:
        return PurePath(self.file_name.removesuffix(".gz")).stem

    @property
    def label(self) -> str:
        """For a site that nothing else names."""
        return self.folder + self.stem

    @property
    def may_be_table(self) -> bool:
        """By its suffix. An archive's only member is tried whatever it is called."""
        is_alone = self.archive is not None and len(self.archive.filelist) == 1
        return self.named or is_alone or self.suffix in _TABLE_SUFFIXES

    @property
    def suffix(self) -> str:
        return PurePath(self.file_name.lower().removesuffix(".gz")).suffix

    @property
    def size(self) -> int:
        return (
            self.archive.getinfo(self.member).file_size
            if self.archive
            else self.path.stat().st_size
        )

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        try:
            with ExitStack() as stack:
                stream: Any = (
                    self.archive.open(self.member) if self.archive else self.path.open("rb")
                )
                stack.enter_context(stream)
                if self.file_name.lower().endswith(".gz"):
                    stream = io.BufferedReader(_Unpacked(stream))
                yield stream
        except (OSError, EOFError, zlib.error, zipfile.BadZipFile, RuntimeError) as error:
            raise InputError(f"{self.name}: cannot be read ({error}). Get it again.") from error

    def read_whole(self) -> bytes:
        with self.open() as stream:
            data = stream.read(MAX_WHOLE_BYTES + 1)
        if len(data) > MAX_WHOLE_BYTES:
            raise InputError(
                f"a {self.suffix} file may hold {MAX_WHOLE_BYTES >> 20} MB. Split it, or save it "
                "as CSV or Parquet."
            )
        return data

    def checksum(self) -> str:
        if self.path.is_dir():
            digest = hashlib.sha256()
            for file in sorted(file for file in self.path.rglob("*") if file.is_file()):
                digest.update(file.read_bytes())
            return digest.hexdigest()
        with self.archive.open(self.member) if self.archive else self.path.open("rb") as stream:
            return hashlib.file_digest(cast(io.BufferedReader, stream), "sha256").hexdigest()


def find_sources(paths: Iterable[PathLike]) -> list[Source]:
    """Every file that the paths lead to, once each."""
    files: dict[Path, Source] = {}
    for path in paths:
        for file, named in _expand(Path(path).expanduser()):
            files.setdefault(file.resolve(), Source(file, named))
    sources = [member for source in files.values() for member in _members(source)]
    namesakes = defaultdict(list)
    for source in sources:
        namesakes[source.stem].append(_folder_of(source))
    roots = {stem: os.path.commonpath(found) for stem, found in namesakes.items() if len(found) > 1}
    return [_told_apart(s, roots[s.stem]) if s.stem in roots else s for s in sources]


def require_sane_expansion(archive: zipfile.ZipFile, packed_size: int) -> None:
    # zipfile never yields more than a member's stated size, so the statement can be trusted.
    if sum(member.file_size for member in archive.infolist()) > _allowance(packed_size):
        raise _too_expansive()


def _expand(path: Path) -> Iterator[tuple[Path, bool]]:
    if path.is_file() or (path.is_dir() and path.suffix == ".zarr"):
        yield path, True
    elif path.is_dir():
        children = sorted(child for child in path.iterdir() if not _is_clutter(child.name))
        # A linked folder could lead back up the tree.
        wanted = (c for c in children if c.is_file() or (c.is_dir() and not c.is_symlink()))
        yield from ((file, False) for child in wanted for file, _ in _expand(child))
    elif matches := sorted(glob.glob(str(path), recursive=True)):  # noqa: PTH207
        existing = (Path(m) for m in matches if Path(m).exists() and not _is_clutter(Path(m).name))
        yield from ((file, False) for match in existing for file, _ in _expand(match))
    else:
        raise InputError(f"{path}: no such file or folder. Check the path.")


def _is_clutter(name: str) -> bool:
    return name.startswith((".", "~$", "__MACOSX")) or name.endswith(PROVENANCE_SUFFIX)


def _members(source: Source) -> list[Source]:
    if source.path.suffix.lower() != ".zip":
        return [source]
    try:
        archive = _Archive(source.path.absolute())
        require_sane_expansion(archive, source.path.stat().st_size)
    except (zipfile.BadZipFile, OSError) as error:
        raise InputError(f"{source.name}: cannot be read ({error}). Get it again.") from error
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    names = [
        name
        for name in sorted(archive.namelist())
        if not name.endswith("/") and not any(map(_is_clutter, PurePath(name).parts))
    ]
    return [Source(source.path, source.named and len(names) == 1, archive, name) for name in names]


def _folder_of(source: Source) -> Path:
    return Path(os.path.abspath(source.path / source.member)).parent  # noqa: PTH100


def _told_apart(source: Source, root: str) -> Source:
    """With only the folders in which namesakes differ, since names end up in shared files."""
    parts = _folder_of(source).relative_to(root).parts
    return replace(source, folder="".join(f"{part}/" for part in parts))


def _allowance(packed_size: int) -> int:
    return max(_ALWAYS_ALLOWED, MAX_EXPANSION * packed_size)


def _too_expansive() -> InputError:
    return InputError(
        f"unpacks to more than {MAX_EXPANSION} times its size, which no real table does. If you "
        "trust it, unpack it yourself."
    )


class _Archive(zipfile.ZipFile):
    def __reduce__(self) -> tuple[type, tuple[Any, ...]]:
        """A worker opens it again."""
        return type(self), (self.filename,)


class _Unpacked(io.RawIOBase):
    """A gzip stream, which states no size, so its expansion is watched as it is read."""

    def __init__(self, packed: IO[bytes]) -> None:
        self._packed, self._text = packed, gzip.GzipFile(fileobj=packed)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count = self._text.readinto(buffer)
        if self._text.tell() > _allowance(self._packed.tell()):
            raise _too_expansive()
        return count
