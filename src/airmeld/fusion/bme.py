"""An offset, alone or with Bayesian Maximum Entropy estimation of what it gets wrong.

With hard data, and with Gaussian errors, the BME posterior is that of simple kriging.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from airmeld.arrays import Floats, Mask, number_rows, runs
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.offsets import Offset
from airmeld.fusion.points import Points, samples_of
from airmeld.fusion.prediction import Prediction, Transform
from airmeld.fusion.softening import soft_residuals, without_guessed_errors
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.kriging import Kriging, Weights
from airmeld.geostat.propagation import as_normal
from airmeld.geostat.samples import Exclusion
from airmeld.geostat.search import NONE
from airmeld.observations import Observations


@dataclass(frozen=True)
class OffsetAlone:
    offset: Offset
    spread: float
    """The root mean square of its residuals."""

    def condition(self, observations: Observations, unseen: Mask | None = None) -> Estimator:
        return OffsetAlone(self.offset.condition(observations), self.spread)

    def predict(self, points: Points, exclude: Exclusion | None = None) -> Prediction:
        offset = self.offset.at(points, exclude)
        variance = np.full(len(points), self.spread**2)
        return Prediction(offset.value, variance, 0.0, offset.value, diagnostics=offset.diagnostics)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.offset.parameters | {"spread": self.spread}

    @property
    def findings(self) -> list[str]:
        return self.offset.findings


@dataclass(frozen=True)
class OffsetWithBme:
    offset: Offset
    covariance: Covariance
    neighbours: int

    def condition(self, observations: Observations, unseen: Mask | None = None) -> Estimator:
        return _LocalBme(self, observations, unseen)

    @property
    def parameters(self) -> dict[str, Any]:
        kriging = {"covariance": self.covariance.to_dict(), "neighbours": self.neighbours}
        return self.offset.parameters | kriging

    @property
    def findings(self) -> list[str]:
        return [*self.offset.findings, f"Covariance: {self.covariance}."]


class _LocalBme:
    """Kriges the residuals of each point's nearest observations, as Becker et al. (2023) do."""

    def __init__(
        self, learned: OffsetWithBme, observations: Observations, unseen: Mask | None
    ) -> None:
        covariance, neighbours = learned.covariance, learned.neighbours
        self._offset = learned.offset.condition(observations)
        offsets = self._offset.at_each(observations)
        trend = offsets
        if unseen is not None and self._offset.follows_exclusions and observations.soft_data:
            trend = learned.offset.condition(observations[~unseen]).at_each(observations)
        samples = samples_of(without_guessed_errors(observations))
        residuals = observations.value - trend
        if soft := soft_residuals(observations, residuals, Transform()):
            samples, residuals = as_normal(
                samples, residuals, *soft, covariance, neighbours, unseen
            )
        self._kriging = Kriging(samples, covariance, [neighbours])
        merged = self._kriging.coincidences
        self._kept = observations[merged.kept]
        self._values = merged.average(trend + residuals)
        self._residuals = self._values - merged.average(offsets)

    def predict(self, points: Points, exclude: Exclusion | None = None) -> Prediction:
        offset = self._offset.at(points, exclude)
        weights = self._kriging.weigh(points.xyz, points.step, exclude)
        if exclude and self._offset.follows_exclusions:
            residual = self._with_fresh_offsets(weights, exclude)
        else:
            residual = weights.estimate(self._residuals)
        nugget = self._kriging.covariance.nugget
        mean = offset.value + residual
        return Prediction(
            mean, weights.variance, nugget, offset.value, diagnostics=offset.diagnostics
        )

    def _with_fresh_offsets(self, weights: Weights, exclude: Exclusion) -> Floats:
        """Krige residuals whose offsets never saw what the target must not see."""
        xyz, kept = self._kriging.samples.xyz, self._kept
        targets, slots = np.nonzero(weights.rows != NONE)
        rows = weights.rows[targets, slots]
        # Targets of one fold share their neighbours' offsets.
        job = number_rows(kept.step[rows], exclude.folds[targets], rows)
        first = np.unique(job, return_index=True)[1]
        offsets = np.empty(len(first))
        for run in runs(kept.step[rows[first]], 4096):
            row, target = rows[first[run]], targets[first[run]]
            points = Points(
                xyz[row], int(kept.step[row[0]]), kept.models[row], kept.covariates[row]
            )
            offsets[run] = self._offset.at(points, exclude.for_targets(target)).value
        terms = weights.weights[targets, slots] * (self._values[rows] - offsets[job])
        return np.bincount(targets, terms, len(weights.rows)).astype(float)
