"""Reads a study file, and checks all of it that can be checked without doing the work.

A section's keys are the options of its command's function, so no list of them is kept here.
"""

import inspect
import os
import tomllib
import types
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Union, get_args, get_origin, get_type_hints

import airmeld
from airmeld.errors import InputError, concerning, unknown
from airmeld.io.delimited import decode
from airmeld.io.options import as_list
from airmeld.io.sources import Source
from airmeld.services.cache import FOLDER_NAME
from airmeld.study.study_paths import anchored
from airmeld.study.study_services import check_service
from airmeld.study.study_values import check_values

VERSION = 1
SECTIONS = {
    **{name: name for name in ("correct", "health", "collocate", "metric", "fuse", "validate")},
    **{name: name for name in ("diagnose", "compare", "exceedance", "exposure")},
    "cohort": "exposure",
    "report": "map_report",
}
"""The command of each."""
_ROLES = ("stations", "sensors", "model")
_HEADER = {"version": int, "title": str, "output": str, "inputs": Mapping[str, Any]}
_SUPPLIED = {"output", "map", "first", "stations", "restart"}
_KIND_WORDS = {str: "text", int: "a whole number", float: "a number", bool: "true or false"}


@dataclass(frozen=True)
class Study:
    title: str | None
    output: Path
    inputs: dict[str, list[dict[str, Any]]]
    """For each of `fuse`'s inputs, the arguments of `read` or `fetch` for each of its parts."""
    sections: dict[str, dict[str, Any]]


def read_study(path: Path) -> Study:
    try:
        content = tomllib.loads(decode(Source(path, named=True).read_whole()))
    except tomllib.TOMLDecodeError as error:
        has_backslash = "Unescaped" in str(error) or "hex" in str(error)
        hint = " Write a path with / or in 'single quotes'." if has_backslash else ""
        raise InputError(f"this is not TOML: {error}.{hint}") from None
    if "version" not in content:
        raise InputError(f"it states no version. Begin it with: version = {VERSION}")
    if content["version"] != VERSION:
        raise InputError(f"this airmeld reads version = {VERSION}, not {content['version']!r}.")
    _check_keys(content, _HEADER | dict.fromkeys(SECTIONS, Mapping[str, Any]))

    folder, inputs, sections = path.absolute().parent, {}, {}
    with concerning("[inputs]"):
        _check_keys(content.get("inputs", {}), dict.fromkeys(_ROLES, Any))
        for role, given in content.get("inputs", {}).items():
            inputs[role] = [_input(role, entry, folder) for entry in as_list(given)]
    for name in (name for name in SECTIONS if name in content):
        with concerning(f"[{name}]"):
            sections[name] = _checked(content[name], SECTIONS[name], _keys_of(name), folder)
    output = folder / Path(content.get("output", "results")).expanduser()
    return Study(content.get("title"), output, inputs, sections)


def options_of(command: str) -> dict[str, Any]:
    """Each option of a command's function, with its type."""
    options: dict[str, Any] = {}
    for parameter in inspect.signature(getattr(airmeld, command)).parameters.values():
        if parameter.kind is parameter.VAR_KEYWORD:
            options |= get_type_hints(get_args(parameter.annotation)[0])
        else:
            options[parameter.name] = parameter.annotation
    return options


def _keys_of(section: str) -> dict[str, Any]:
    supplied = set(_SUPPLIED)
    if section in ("fuse", "exposure"):
        supplied.add("at")
    if section != "collocate":
        supplied.add("paths")
    keys = {k: kind for k, kind in options_of(SECTIONS[section]).items() if k not in supplied}
    return keys | ({"method": str} if section == "compare" else {})


def _input(role: str, entry: Any, folder: Path) -> dict[str, Any]:
    entry = entry if isinstance(entry, dict) else {"path": entry}
    if "service" in entry:
        return _service(role, entry, folder)
    keys = {key.replace("paths", "path"): kind for key, kind in options_of("read").items()}
    options = _checked(entry, "read", keys, folder)
    if "path" not in options:
        raise InputError("each input needs a path or a service.")
    return {"paths": options.pop("path")} | options


def _service(role: str, entry: dict[str, Any], folder: Path) -> dict[str, Any]:
    keys = {k: kind for k, kind in options_of("fetch").items() if k not in ("output", "dry_run")}
    _check_keys(entry, keys)
    check_service(role, entry)
    # Not among the results, which people delete to start afresh: it may have been paid for.
    return entry | {"cache": folder / Path(entry.get("cache", FOLDER_NAME)).expanduser()}


def _checked(
    given: dict[str, Any], command: str, keys: dict[str, Any], folder: Path
) -> dict[str, Any]:
    options = {key.replace("-", "_"): value for key, value in given.items()}
    _check_keys(options, keys)
    options = {key: anchored(key, value, keys[key], folder) for key, value in options.items()}
    check_values(command, options)
    return options


def _check_keys(given: Mapping[str, Any], kinds: Mapping[str, Any]) -> None:
    for key, value in given.items():
        if key not in kinds:
            raise unknown("key", key, kinds)
        if not _fits(value, kinds[key]):
            raise InputError(f"{key} takes {_in_words(kinds[key])}, not {value!r}.")


def _fits(value: Any, kind: Any) -> bool:
    origin, arguments = get_origin(kind) or kind, get_args(kind)
    if kind is Any:
        return True
    if origin in (Union, types.UnionType):
        return any(_fits(value, each) for each in arguments)
    if isinstance(value, list):
        return isinstance(value, origin) and all(_fits(item, arguments[0]) for item in value)
    if isinstance(value, bool | dict):
        return origin is (bool if isinstance(value, bool) else Mapping)
    return type(value) is origin or (origin is float and isinstance(value, int))


def _in_words(kind: Any) -> str:
    origin = get_origin(kind) or kind
    if origin in (Union, types.UnionType):
        return " or ".join(dict.fromkeys(filter(None, map(_in_words, get_args(kind)))))
    if origin in (types.NoneType, os.PathLike):
        return ""
    return _KIND_WORDS.get(origin) or ("a table" if origin is Mapping else "a list")
