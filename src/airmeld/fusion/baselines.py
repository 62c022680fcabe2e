"""The interpolators that US agencies use: IDW, and Voronoi neighbour averaging with a model.

With weights w proportional to 1 / distance², observations o and model values m:

    idw  = Σ w o
    evna = m(target) Σ w o / m
    avna = m(target) + Σ w (o - m)
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from airmeld.arrays import Floats, Mask
from airmeld.blocks import Recent
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.points import Points, at_observations, mean_of_models, samples_of
from airmeld.fusion.prediction import Prediction
from airmeld.geostat.interpolation import inverse_distance_weights, voronoi_neighbours
from airmeld.geostat.kriging import Coincidences
from airmeld.geostat.neighbourhood import Pool
from airmeld.geostat.samples import Exclusion
from airmeld.grids import Surface
from airmeld.observations import Observations

NEIGHBOURS = {"idw": 10, "evna": 64, "avna": 64}
"""For the last two, the nearest stations among which the Voronoi neighbours are sought."""


@dataclass(frozen=True)
class Baseline:
    name: str
    neighbours: int
    mean: float
    """What `idw` gives at a step with no observation."""
    spread: float = 0.0
    """The root mean square error with each station left out. In sample there is none."""

    @classmethod
    def learn(cls, observations: Observations, name: str, neighbours: int | None) -> Self:
        baseline = cls(name, neighbours or NEIGHBOURS[name], float(observations.value.mean()))
        estimator = baseline.condition(observations)
        own = Exclusion.same_label(observations.station, observations.station)
        estimates = at_observations(
            lambda points, rows: estimator.predict(points, own.for_targets(rows)).mean, observations
        )
        return replace(
            baseline, spread=float(np.sqrt(np.mean((estimates - observations.value) ** 2)))
        )

    def condition(self, observations: Observations, unseen: Mask | None = None) -> Estimator:
        return _Interpolator(self, observations)

    @property
    def parameters(self) -> dict[str, Any]:
        return {"neighbours": self.neighbours, "spread": self.spread}

    @property
    def findings(self) -> list[str]:
        return [f"The sd is the error with each station left out: {self.spread:.3g}."]


class _Interpolator:
    def __init__(self, baseline: Baseline, observations: Observations) -> None:
        self._baseline, self._on_sphere = baseline, observations.surface is Surface.SPHERE
        samples = samples_of(observations)
        self._merged = Coincidences(replace(samples, error_variance=0 * samples.error_variance), 0)
        self._samples = samples[self._merged.kept]
        observed = self._merged.average(observations.value)
        model = self._merged.average(mean_of_models(observations.models))
        self._values: Floats = observed
        if baseline.name == "avna":
            self._values = observed - model
        elif baseline.name == "evna":
            self._values = observed / np.where(model > 0, model, np.nan)
        self._pool_at = Recent(self._make_pool)

    def predict(self, points: Points, exclude: Exclusion | None = None) -> Prediction:
        baseline, xyz = self._baseline, self._samples.xyz
        exclude = exclude and self._merged.widen(exclude)
        rows = self._pool_at(points.step).nearest_rows(points.xyz, baseline.neighbours, exclude)
        if baseline.name != "idw":
            rows = voronoi_neighbours(xyz, rows, points.xyz, self._on_sphere)
        weights = inverse_distance_weights(xyz, rows, points.xyz)
        local = np.sum(weights * np.nan_to_num(self._values[rows]), axis=1)
        alone = ~weights.any(axis=1)
        offset = np.full(len(points), baseline.mean) if baseline.name == "idw" else points.model
        blend = {"idw": local, "evna": offset * local, "avna": offset + local}[baseline.name]
        variance = np.full(len(points), baseline.spread**2)
        return Prediction(np.where(alone, offset, blend), variance, 0.0, offset)

    def _make_pool(self, step: int) -> Pool:
        rows = self._samples.rows_between(step, step)
        return Pool(self._samples, rows[~np.isnan(self._values[rows]), None])
