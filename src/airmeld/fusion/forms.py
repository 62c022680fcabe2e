"""How observations become a regression problem on a working scale."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.fusion.points import mean_of_models, samples_of
from airmeld.fusion.prediction import Transform
from airmeld.fusion.regressors import Regressors
from airmeld.fusion.variation import Variation
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.fitting import fit_structure
from airmeld.geostat.layered_kriging import Data
from airmeld.geostat.structure import Features, Structure
from airmeld.geostat.vecchia import Conditionals
from airmeld.observations import Observations

_SENSOR_BIAS = 0.25
"""The share by which a corrected network is apt to be off, until monitors show otherwise."""


@dataclass(frozen=True)
class Form:
    transform: Transform
    regressors: Regressors
    background: float = 0.0
    """Added to a model of smoke alone, which is zero where there is none."""
    variation: Variation = field(default_factory=Variation)
    reins: tuple[Floats, Floats, float] | None = None
    """The models' range at the stations, and the share of any excess that counts."""

    @classmethod
    def learn(cls, observations: Observations, transform: Transform, automatic: bool) -> Self:
        background = _background(observations) if automatic else 0.0
        working = _on_working_scale(observations, transform, background)
        regressors = Regressors.learn(working, automatic)
        if len(values := observations.value[observations.is_sensor]):
            usual = float(np.mean(np.abs(values) * transform.slope(values)))
            regressors = replace(regressors, sensor_sd=_SENSOR_BIAS * max(usual, 1e-9))
        return cls(transform, regressors, background)

    def fitted_structure(
        self,
        data: Data,
        features: Features,
        conditionals: Conditionals,
        given: Covariance | None = None,
        rough: bool = False,
    ) -> Structure:
        """For what `data` returned."""
        problem = (data.samples, conditionals, data.values, data.design, features)
        return fit_structure(
            *problem, given=given, rough=rough, network_sd=self.regressors.sensor_sd
        )

    def for_others(self, observations: Observations, automatic: bool) -> Self:
        """With the same scale and variation, and regressors of their own."""
        own = self.learn(observations, self.transform, automatic)
        return replace(own, variation=self.variation)

    def data(self, observations: Observations) -> tuple[Data, Features]:
        working = _on_working_scale(observations, self.transform, self.background)
        samples = samples_of(working)
        base, design, features = self.at(
            samples.xyz, observations.models, observations.covariates, samples.kind
        )
        return Data(samples, working.value - base, design), features

    def at(
        self, xyz: Floats, models: Floats, covariates: Floats, kind: Ints | int = 0
    ) -> tuple[Floats, Floats, Features]:
        models = self.transform.apply(models + self.background)
        if self.reins:
            within = models.clip(*self.reins[:2])
            models = within + self.reins[2] * (models - within)
        base = self.regressors.base(models)
        design = self.regressors.design(models, covariates, kind)
        return base, design, self.variation.features(xyz, base, covariates)

    def reined(self, observations: Observations, coefficients: Floats) -> Self:
        """Beyond what the stations saw, the drift rises no faster than the models do.

        On a logarithm, a slope of 2 would square a plume that no station is in.
        """
        if not (self.transform.bend and observations.model_names):
            return self
        models = self.transform.apply(observations.models + self.background)
        names = observations.model_names
        slope = max(
            sum(e.get(name, 0) for name in names) for e in self.regressors.equations(coefficients)
        )
        return replace(
            self,
            reins=(
                np.nan_to_num(np.fmin.reduce(models)),
                np.nan_to_num(np.fmax.reduce(models)),
                1 / max(slope, 1),
            ),
        )

    def base(self, models: Floats) -> Floats:
        return self.regressors.base(self.transform.apply(models + self.background))


def _on_working_scale(
    observations: Observations, transform: Transform, background: float
) -> Observations:
    return replace(
        observations,
        value=transform.apply(observations.value),
        models=transform.apply(observations.models + background),
        error_variance=observations.error_variance * transform.slope(observations.value) ** 2,
    )


def _background(observations: Observations) -> float:
    """What monitors usually read where the model has next to nothing, if that is often so."""
    monitors = observations[~observations.is_sensor]
    model = mean_of_models(monitors.models)
    clear = (model >= 0) & (model < 0.05 * monitors.value)
    return float(np.median(monitors.value[clear])) if clear.mean() > 0.2 else 0.0
