"""The methods by name, and what each one learns."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Self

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

OFFSETS = ("mean", "m3fusion", "camp", "ramp", "wramp", "drift")
NAMES = (
    "auto",
    "becker2023",
    "soft-ramp",
    *OFFSETS,
    *(f"{name}+bme" for name in OFFSETS),
    *baselines.NEIGHBOURS,
)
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
        return {"auto": "drift", "becker2023": "wramp", "soft-ramp": "ramp"}.get(
            self.name, self.name.removesuffix("+bme")
        )

    @property
    def has_bme(self) -> bool:
        return self.offset != self.name

    @property
    def has_separate_offset(self) -> bool:
        """Whether the offset is fitted before the rest. That of drift+bme is not."""
        return self.offset in OFFSETS and not (self.offset == "drift" and self.has_bme)

    @property
    def takes_sensors(self) -> bool:
        return self.has_bme and self.name != "soft-ramp"

    @property
    def needs_model(self) -> bool:
        return self.offset not in ("mean", "drift", "idw", "persistence")

    def uses_composite(self, models: int) -> bool:
        return self.offset == "m3fusion" or (
            self.offset in ("camp", "ramp", "wramp") and models > 1
        )

    def learn(
        self, observations: Observations, settings: Settings, offset: Offset | None = None
    ) -> Learned:
        """A separate `offset` is learned too, unless it is given."""
        observations = with_better_guesses(observations)
        if self.name in baselines.NEIGHBOURS:
            return baselines.Baseline.learn(observations, self.name, settings.neighbours)
        if self.name == "persistence":
            return Persistence(observations)
        covariance = settings.covariance
        neighbours = settings.neighbours or (32 if observations.steps.count == 1 else 48)
        if self.has_bme and covariance is None and len(observations) < FEWEST_TO_FIT:
            raise InputError(
                f"Fitting a covariance needs at least {FEWEST_TO_FIT} observations, and there are "
                f"{len(observations)}. Give one with --covariance."
            )
        if self.name == "auto" and covariance is None:
            return learn_automatically(observations, neighbours, settings.pilot)
        if not self.has_separate_offset:
            return Layered.learn(observations, covariance, neighbours, pilot=settings.pilot)

        monitors = observations[~observations.is_sensor]
        offset = offset or self.learn_offset(monitors, settings)
        if len(monitors) < len(observations) or settings.pilot:
            offset = Frozen(offset, monitors)
            return Chained(
                offset, Method("auto").learn(with_offset_as_model(observations, offset), settings)
            )
        if self.name == "soft-ramp":
            mean = Constant(float(observations.value.mean()))
            return SoftRamp(self._with_bme(observations, mean, covariance, neighbours), offset)
        if self.has_bme:
            return self._with_bme(observations, offset, covariance, neighbours)
        return OffsetAlone(offset, float(np.sqrt(np.mean(_residuals(observations, offset) ** 2))))

    def _with_bme(
        self, observations: Observations, offset: Offset, given: Covariance | None, neighbours: int
    ) -> OffsetWithBme:
        covariance = given or fit_covariance(
            samples_of(observations), _residuals(observations, offset), self.name != "becker2023"
        )
        return OffsetWithBme(offset, covariance, neighbours)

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
        if self.offset in ("ramp", "wramp"):
            return Ramp(base, settings.ramp, weighted=self.offset == "wramp")
        return base


def _residuals(observations: Observations, offset: Offset) -> Floats:
    return observations.value - offset.condition(observations).at_each(observations)
