"""Corrected low-cost sensor series and fused air-quality maps.

Each command of the `airmeld` program is a function of the same name here.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from airmeld.errors import InputError
from airmeld.version import __version__

if TYPE_CHECKING:
    from airmeld.study.calibrating import calibrate
    from airmeld.study.collocating import collocate
    from airmeld.study.comparing import compare
    from airmeld.study.correcting import correct, health
    from airmeld.study.demonstrating import demo
    from airmeld.study.diagnosing import diagnose
    from airmeld.study.exceeding import exceedance
    from airmeld.study.exposing import exposure
    from airmeld.study.fetching import fetch
    from airmeld.study.fusing import composite_weights, fuse, sensor_verdicts
    from airmeld.study.inspecting import inspect
    from airmeld.study.measuring import metric
    from airmeld.study.reading import read
    from airmeld.study.reporting import map_report
    from airmeld.study.running import run
    from airmeld.study.validating import validate

__all__ = [
    "InputError",
    "__version__",
    "calibrate",
    "collocate",
    "compare",
    "composite_weights",
    "correct",
    "demo",
    "diagnose",
    "exceedance",
    "exposure",
    "fetch",
    "fuse",
    "health",
    "inspect",
    "map_report",
    "metric",
    "read",
    "run",
    "sensor_verdicts",
    "validate",
]

# Imported on first use, so that each command loads only the libraries that it needs.
_HOMES = {
    "calibrate": "calibrating",
    "collocate": "collocating",
    "compare": "comparing",
    "composite_weights": "fusing",
    "correct": "correcting",
    "demo": "demonstrating",
    "diagnose": "diagnosing",
    "exceedance": "exceeding",
    "exposure": "exposing",
    "fetch": "fetching",
    "fuse": "fusing",
    "health": "correcting",
    "inspect": "inspecting",
    "map_report": "reporting",
    "metric": "measuring",
    "read": "reading",
    "sensor_verdicts": "fusing",
    "run": "running",
    "validate": "validating",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'airmeld' has no attribute {name!r}")
    return getattr(import_module(f"airmeld.study.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
