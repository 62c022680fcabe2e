"""The methods by name. Each is an offset, and what is then done about its errors."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np

from airmeld.arrays import Floats
from airmeld.errors import InputError, unknown
from airmeld.fusion import baselines
from airmeld.fusion.automatic import learn_automatically
from airmeld.fusion.bme import OffsetAlone, OffsetWithBme
from airmeld.fusion.chaining import Chained, with_offset_as_model
from airmeld.fusion.composite import Composite
from airmeld.fusion.estimator import Learned
from airmeld.fusion.layered import Layered
from airmeld.fusion.offsets import Constant, Drift, Frozen, Offset
from airmeld.fusion.persistence import Persistence
from airmeld.fusion.points import samples_of
from airmeld.fusion.ramp import Camp, Ramp, RampSettings
from airmeld.fusion.soft_ramp import SoftRamp
from airmeld.fusion.softening import with_better_guesses
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.fitting import fit_covariance
from airmeld.observations import Observations

if TYPE_CHECKING:
    from airmeld.regions import Regions

MAX_NEIGHBOURS = 1000
FEWEST_TO_FIT = 3


@dataclass(frozen=True)
class Settings:
    covariance: Covariance | None = None
    """Fitted unless given."""
    neighbours: int | None = None
    ramp: RampSettings = field(default_factory=RampSettings)
    regions: "Regions | None" = None
    """For M3Fusion. None makes one region."""
    pilot: Layered | None = None
    """A fit to a sample of a long record, whose scale and covariance are kept."""

    def __post_init__(self) -> None:
        if self.neighbours is not None and not 1 <= self.neighbours <= MAX_NEIGHBOURS:
            raise InputError(f"--neighbours must be from 1 to {MAX_NEIGHBOURS:,}.")

    def neighbours_for(self, observations: Observations) -> int:
        return self.neighbours or (32 if observations.steps.count == 1 else 48)


@dataclass(frozen=True)
class Method:
    name: str

    @classmethod
    def named(cls, name: str) -> Self:
        name = name.lower().replace(" ", "")
        if name not in NAMES:
            raise unknown("method", name, NAMES)
        return cls(name)

    @property
    def offset(self) -> str:
        return _RECIPES[self.name].offset

    @property
    def has_bme(self) -> bool:
        return _RECIPES[self.name].has_bme

    @property
    def has_separate_offset(self) -> bool:
        """Whether the offset is fitted before the rest. That of drift+bme is not."""
        return _RECIPES[self.name].after_offset is not None

    @property
    def takes_sensors(self) -> bool:
        return self.has_bme and _RECIPES[self.name].after_offset is not _soft_ramp

    @property
    def needs_model(self) -> bool:
        return self.offset not in ("mean", "drift", "idw", "persistence")

    def uses_composite(self, models: int) -> bool:
        return self.offset == "m3fusion" or (self.offset in _CURVES and models > 1)

    def learn(
        self, observations: Observations, settings: Settings, offset: Offset | None = None
    ) -> Learned:
        """A separate `offset` is learned too, unless it is given."""
        recipe, observations = _RECIPES[self.name], with_better_guesses(observations)
        if self.has_bme and settings.covariance is None and len(observations) < FEWEST_TO_FIT:
            raise InputError(
                f"Fitting a covariance needs at least {FEWEST_TO_FIT} observations, and there are "
                f"{len(observations)}. Give one with --covariance."
            )
        if recipe.after_offset is None:
            return recipe.at_once(observations, settings)
        monitors = observations[~observations.is_sensor]
        offset = offset or self.learn_offset(monitors, settings)
        if len(monitors) < len(observations) or settings.pilot:
            offset = Frozen(offset, monitors)
            return Chained(offset, _auto(with_offset_as_model(observations, offset), settings))
        return recipe.after_offset(observations, settings, offset)

    def learn_offset(self, observations: Observations, settings: Settings) -> Offset:
        models = observations.models.shape[1]
        if self.offset == "drift":
            return Drift.learn(observations)
        if models == 0:
            return Constant(float(observations.value.mean()))
        base = Offset()
        if self.uses_composite(models):
            base = Composite.learn(observations, settings.regions)
        if self.offset == "camp":
            return Camp.learn(observations, base, settings.ramp)
        if self.offset in _CURVES:
            return Ramp(base, settings.ramp, weighted=self.offset == "wramp")
        return base


def _auto(observations: Observations, settings: Settings) -> Learned:
    if settings.covariance:
        return _layered(observations, settings)
    return learn_automatically(observations, settings.neighbours_for(observations), settings.pilot)


def _layered(observations: Observations, settings: Settings) -> Learned:
    neighbours = settings.neighbours_for(observations)
    return Layered.learn(observations, settings.covariance, neighbours, pilot=settings.pilot)


def _baseline(name: str, observations: Observations, settings: Settings) -> Learned:
    return baselines.Baseline.learn(observations, name, settings.neighbours)


def _alone(observations: Observations, settings: Settings, offset: Offset) -> Learned:
    return OffsetAlone(offset, float(np.sqrt(np.mean(_residuals(observations, offset) ** 2))))


def _bme(
    observations: Observations, settings: Settings, offset: Offset, with_nugget: bool = True
) -> OffsetWithBme:
    covariance = settings.covariance or fit_covariance(
        samples_of(observations), _residuals(observations, offset), with_nugget
    )
    return OffsetWithBme(offset, covariance, settings.neighbours_for(observations))


def _soft_ramp(observations: Observations, settings: Settings, offset: Offset) -> Learned:
    mean = Constant(float(observations.value.mean()))
    return SoftRamp(_bme(observations, settings, mean), offset)


def _residuals(observations: Observations, offset: Offset) -> Floats:
    return observations.value - offset.condition(observations).at_each(observations)


class _Recipe(NamedTuple):
    offset: str
    has_bme: bool
    after_offset: Callable[[Observations, Settings, Offset], Learned] | None = None
    at_once: Callable[[Observations, Settings], Learned] = _layered
    """For a method whose offset is not fitted by itself."""


_CURVES = ("camp", "ramp", "wramp")
_SEPARATE = ("mean", "m3fusion", *_CURVES)
_RECIPES = {
    "auto": _Recipe("drift", True, at_once=_auto),
    "becker2023": _Recipe("wramp", True, partial(_bme, with_nugget=False)),
    "soft-ramp": _Recipe("ramp", True, _soft_ramp),
    **{offset: _Recipe(offset, False, _alone) for offset in (*_SEPARATE, "drift")},
    **{f"{offset}+bme": _Recipe(offset, True, _bme) for offset in _SEPARATE},
    "drift+bme": _Recipe("drift", True, at_once=_layered),
    **{
        name: _Recipe(name, False, at_once=partial(_baseline, name))
        for name in baselines.NEIGHBOURS
    },
    "persistence": _Recipe("persistence", False, at_once=lambda past, _: Persistence(past)),
}
NAMES = tuple(name for name in _RECIPES if name != "persistence")
"""Persistence is only the yardstick of a forward scheme."""
