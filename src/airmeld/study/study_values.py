"""Tries a study's settings on the parsers that the commands use, before any of them runs."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from airmeld.errors import InputError, unknown
from airmeld.fusion.folds import Scheme
from airmeld.fusion.methods import Method, Settings
from airmeld.fusion.ramp import RampSettings
from airmeld.geostat.covariance import Covariance
from airmeld.io.options import TableKeywords, TableOptions, as_list
from airmeld.io.polygons import read_regions
from airmeld.io.population import KINDS
from airmeld.ledger import Ledger
from airmeld.metrics import catalogue
from airmeld.periods import Period, Window
from airmeld.population.thresholds import check_threshold
from airmeld.sensors.corrections import recipe_named
from airmeld.study.following import parse_lag
from airmeld.study.map_grids import is_spacing
from airmeld.study.peopling import MAX_REGIONS


def _one_of(what: str, choices: tuple[str, ...]) -> Callable[[Any], None]:
    def check(given: Any) -> None:
        if given.lower() not in choices:
            raise unknown(what, given, choices)

    return check


def _fusion_methods(given: str) -> None:
    for name in given.split(","):
        if name.strip().lower() != "paper":
            Method.named(name)


def _correction(given: Any) -> None:
    if not isinstance(given, Path):
        recipe_named(str(given))


def _grid(given: Any) -> None:
    if not (isinstance(given, Path) or is_spacing(given)):
        raise InputError(f"grid takes a spacing, such as 0.5 or '12km', or a file, not {given!r}.")


_PARSERS: dict[str, Callable[[Any], object]] = {
    "scheme": Scheme.parse,
    "grid": _grid,
    "step": Period.parse,
    "threshold": check_threshold,
    "lag": parse_lag,
    "neighbours": lambda count: Settings(neighbours=count),
    "covariance": lambda given: isinstance(given, Path) or Covariance.from_dict(given),
    "regions": lambda given: read_regions(given, Ledger(), MAX_REGIONS),
    "name": _one_of("metric", catalogue.NAMES),
    "population_kind": _one_of("population_kind", KINDS),
}


def check_values(command: str, options: dict[str, Any]) -> None:
    parsers = _PARSERS | {"method": _correction if command == "correct" else _fusion_methods}
    for key in (key for key in options if key in parsers):
        for value in as_list(options[key]):
            parsers[key](value)
    Window.parse(options.get("start"), options.get("end"))
    RampSettings(
        **{
            key.removeprefix("ramp_"): value
            for key, value in options.items()
            if key.startswith("ramp_")
        }
    )
    if command != "exposure":  # The columns of addresses have names of their own.
        TableOptions.parse(
            **{k: v for k, v in options.items() if k in TableKeywords.__annotations__}
        )
