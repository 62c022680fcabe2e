"""A drift with BME under a global layer: `drift+bme`, and `auto` once it has made its choices."""

from dataclasses import asdict, dataclass, replace
from typing import Any, Self

import numpy as np

from airmeld.arrays import Floats, Mask
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.forms import Form
from airmeld.fusion.lone_readings import LONE_SDS, LoneReadings
from airmeld.fusion.points import Points, samples_of
from airmeld.fusion.prediction import Prediction, Transform
from airmeld.fusion.sensor_conflict import SensorConflict
from airmeld.fusion.softening import soft_residuals, without_guessed_errors
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.global_layer import GlobalLayer, Regression, fit_global_layer
from airmeld.geostat.layered_kriging import Data, LayeredKriging, UpdatedKriging
from airmeld.geostat.propagation import as_normal
from airmeld.geostat.samples import Exclusion
from airmeld.geostat.structure import Structure
from airmeld.geostat.vecchia import Conditionals
from airmeld.observations import Observations


@dataclass(frozen=True)
class Layered:
    form: Form
    structure: Structure
    neighbours: int
    regression: Regression
    layer: GlobalLayer
    first_coefficients: Floats
    """Those before soft data were settled, which is done about that drift."""
    lone: LoneReadings | None = None
    choices: tuple[str, ...] = ()
    conflict: SensorConflict | None = None

    @classmethod
    def learn(
        cls,
        observations: Observations,
        covariance: Covariance | None,
        neighbours: int,
        automatic: bool = False,
        pilot: "Layered | None" = None,
    ) -> Self:
        """On the plain scale, with one covariance everywhere. Or else as the pilot has them."""
        if pilot:
            form = pilot.form.for_others(observations, automatic)
            conditionals = Conditionals.among(samples_of(observations))
            return cls.with_layer(observations, form, pilot.structure, conditionals, neighbours)
        form = Form.learn(observations, Transform.floored_for(observations.value), automatic)
        data, features = form.data(observations)
        conditionals = Conditionals.among(data.samples)
        structure = form.fitted_structure(data, features, conditionals, given=covariance)
        return cls.with_layer(observations, form, structure, conditionals, neighbours)

    @classmethod
    def with_layer(
        cls,
        observations: Observations,
        form: Form,
        structure: Structure,
        conditionals: Conditionals,
        neighbours: int,
        lone: LoneReadings | None = None,
    ) -> Self:
        def fit(data: Data) -> tuple[Regression, GlobalLayer]:
            return fit_global_layer(
                data.samples, conditionals, data.values, data.design, structure.field_covariance
            )

        regression, layer = fit(_stationary(observations, form, structure, lone)[0])
        form = form.reined(observations, regression.coefficients)
        first = cls(form, structure, neighbours, regression, layer, regression.coefficients, lone)
        if not (observations.soft >= 0).any():
            return first
        regression, layer = fit(first.data(observations)[0])
        return replace(first, regression=regression, layer=layer)

    def data(self, observations: Observations, unseen: Mask | None = None) -> tuple[Data, Floats]:
        """What is kriged, with soft data settled, and the scale of each row's error."""
        form, structure = self.form, self.structure
        data, scale = _stationary(
            without_guessed_errors(observations), form, structure, self.lone, unseen
        )
        drift = data.design @ self.first_coefficients
        soft = soft_residuals(observations, data.values - drift, form.transform)
        if soft is None:
            return data, scale
        samples, residuals = as_normal(
            data.samples,
            data.values - drift,
            *soft,
            structure.field_covariance,
            self.neighbours,
            unseen,
        )
        return Data(samples, drift + residuals, data.design), scale

    def condition(self, observations: Observations, unseen: Mask | None = None) -> Estimator:
        return _LayeredBme(self, observations, unseen)

    @property
    def parameters(self) -> dict[str, Any]:
        form, structure = self.form, self.structure
        return (
            {
                "transform": asdict(form.transform),
                "drift": form.regressors.equations(self.regression.coefficients),
                "covariance": structure.covariance.to_dict(),
                "neighbours": self.neighbours,
                "background": form.background,
            }
            | form.variation.parameters(structure)
            | self._sensor_errors
        )

    @property
    def _sensor_errors(self) -> dict[str, Any]:
        if not self.form.regressors.has_sensors:
            return {}
        bias = self.form.regressors.sensor_bias(self.regression.coefficients)
        by_step = bias + self.structure.network.gain * self.layer.shared_error
        return {"sensor_errors": asdict(self.structure.network) | {"bias": by_step.tolist()}}

    @property
    def findings(self) -> list[str]:
        lines = list(self.choices)
        if self.form.background:
            lines.append(
                "The model is often near zero, so it gets a background of "
                f"{self.form.background:.3g}."
            )
        lines += self.form.regressors.describe(self.regression.coefficients)
        lines.append(f"Covariance: {self.structure.covariance}.")
        if self.form.regressors.has_sensors:
            lines.append(self._describe_sensors())
        return lines

    def _describe_sensors(self) -> str:
        network, bend = self.structure.network, self.form.transform.bend
        bias = self.form.regressors.sensor_bias(self.regression.coefficients)
        variances = {
            "shared from step to step": network.shared.sill,
            "each one's own": network.own + network.shared.wander,
            "noise": network.noise,
        }
        unit, spelling = (bend, ".0%") if bend else (1.0, ".2g")
        sds = [
            f"{network.gain * np.sqrt(v) / unit:{spelling}} {name}"
            for name, v in variances.items()
            if v
        ]
        shown = np.expm1(bias / bend) if bend else bias
        return (
            f"Sensors read {shown:+{spelling}} against the monitors, and swing {network.gain:.2f} "
            "times "
            f"as far. The sd of their errors: {', '.join(sds)}."
        )


def _stationary(
    observations: Observations,
    form: Form,
    structure: Structure,
    lone: LoneReadings | None = None,
    unseen: Mask | None = None,
) -> tuple[Data, Floats]:
    """The data divided by their gain and less any lone readings, and the scale of their errors."""
    data, features = form.data(observations)
    if lone:
        seen = np.arange(len(observations)) if unseen is None else np.flatnonzero(~unseen)
        data.values[seen[lone.rows]] -= lone.shifts
    samples = structure.stationary(data.samples, features)
    gain = structure.gain(observations.kind)
    return Data(samples, data.values / gain, data.design / gain[:, None]), structure.scale(features)


class _LayeredBme:
    def __init__(self, learned: Layered, observations: Observations, unseen: Mask | None) -> None:
        self._learned = learned
        seen = np.ones(len(observations), dtype=bool) if unseen is None else ~unseen
        data, scale = learned.data(observations, unseen)
        quotas, covariance = (
            data.samples.quotas(learned.neighbours),
            learned.structure.field_covariance,
        )
        self._base = LayeredKriging(
            data[seen], covariance, learned.regression, learned.layer, quotas
        )
        trusted = scale * (LONE_SDS if learned.lone else np.inf)
        self._updated = None if seen.all() else UpdatedKriging(self._base, data, ~seen, trusted)

    def predict(self, points: Points, exclude: Exclusion | None = None) -> Prediction:
        learned, structure = self._learned, self._learned.structure
        transform = learned.form.transform
        base, design, features = learned.form.at(points.xyz, points.models, points.covariates)
        scale = structure.scale(features)
        targets = (structure.positions(points.xyz, features), points.step, design)
        if self._updated:
            mean, variance = self._updated.predict(*targets, exclude)
        else:
            mean, variance = self._base.predict(*targets)
        mean, variance = base + mean, scale**2 * variance
        if learned.lone:
            # On a logarithm, a large variance would by itself make a peak in the mean.
            added = learned.lone.at(points, largest_sd=(transform.bend or np.inf) / 2)
            mean, variance = mean + added[0], variance + added[1]
        if learned.conflict:
            restored, doubt = learned.conflict.at(points)
            # The doubt must leave the estimate where it is.
            mean = mean + restored - doubt / (2 * (transform.bend or np.inf))
            variance = variance + doubt
        offset = transform.restore(base + design @ learned.regression.coefficients)
        return Prediction(mean, variance, scale**2 * structure.noise(features), offset, transform)
