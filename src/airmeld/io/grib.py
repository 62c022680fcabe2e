"""Opens one parameter of a GRIB file, which may hold hundreds on many kinds of level."""

from collections.abc import Iterator
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import xarray as xr

from airmeld.errors import InputError, unknown
from airmeld.ledger import listed

_NUMBERS = ("discipline", "parameterCategory", "parameterNumber")
_PLACE = ("dataDate", "dataTime", "stepRange", "typeOfLevel", "level", "number")
_MASS_DENSITY, _MASS_DENSITY_NUMBERS = "mdens", [0, 20, 0]
"""HRRR's smoke. WMO's table gives it in kg/m³, but not every ecCodes has a name for it."""


@dataclass(frozen=True)
class _Message:
    name: str
    selector: dict[str, int]
    place: dict[str, str]


def open_grib(path: Path, variable: str | None) -> xr.Dataset:
    if find_spec("cfgrib") is None:
        raise InputError('GRIB needs an extra. In airmeld\'s folder, run: pip install ".[grib]"')
    messages = list(_messages(path))
    name = _chosen(messages, variable)
    own = [message for message in messages if message.name == name]
    if len({tuple(message.place.values()) for message in own}) < len(own):
        raise InputError(
            f"it holds several fields of {name} for one time and level, such as smoke and dust. "
            "Cut out the one that you want, with grib_copy or wgrib2."
        )
    # An empty index path keeps cfgrib from writing beside the input.
    options = {"indexpath": "", "filter_by_keys": own[0].selector if own else {}}
    data = xr.open_dataset(
        path, engine="cfgrib", cache=False, decode_timedelta=False, backend_kwargs=options
    )
    if own and "unknown" in data:
        data["unknown"].attrs["units"] = "kg m-3" if name == _MASS_DENSITY else ""
        return data.rename(unknown=name)
    return data


def _chosen(messages: list[_Message], variable: str | None) -> str | None:
    """None if they all fit in one dataset, from which the pollutant can then choose."""
    names = {message.name.lower(): message.name for message in messages}
    if variable and names:
        if variable.lower() not in names:
            raise unknown("variable", variable, names.values())
        return names[variable.lower()]
    if _MASS_DENSITY in names:
        return _MASS_DENSITY
    if len(names) == 1:
        return messages[0].name
    if len({message.place["typeOfLevel"] for message in messages}) > 1:
        raise InputError(
            f"it holds {listed(names.values(), 20)}. Choose one, as in FILE:{messages[0].name}."
        )
    return None


def _messages(path: Path) -> Iterator[_Message]:
    eccodes = import_module("eccodes")
    try:
        with path.open("rb") as file:
            while (handle := eccodes.codes_grib_new_from_file(file)) is not None:
                try:
                    stated = {
                        key: eccodes.codes_get(handle, key, int if key in _NUMBERS else str)
                        for key in ("cfVarName", "paramId", *_NUMBERS, *_PLACE)
                        if eccodes.codes_is_defined(handle, key)
                    }
                finally:
                    eccodes.codes_release(handle)
                name, selector = stated["cfVarName"], {"paramId": int(stated["paramId"])}
                if name == "unknown" and (numbers := [stated[k] for k in _NUMBERS if k in stated]):
                    selector = dict(zip(_NUMBERS, numbers, strict=False))
                    numbered = "_".join(map(str, ["parameter", *numbers]))
                    name = _MASS_DENSITY if numbers == _MASS_DENSITY_NUMBERS else numbered
                yield _Message(name, selector, {key: stated.get(key, "") for key in _PLACE})
    except eccodes.CodesInternalError as error:
        raise InputError(f"cannot be read as GRIB ({error}). Download it again.") from error
