"""A saved map's residuals against its covariance, for the report.

`auto` lets the variance differ from place to place, and counts unlike places as further apart. So
no one curve is its variogram: each point is set against what it expects of the same pairs.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr

from airmeld.arrays import Floats, Ints, Mask
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.samples import Samples
from airmeld.geostat.simulation import ErrorModel
from airmeld.geostat.variogram import empirical_variogram
from airmeld.report.fit_figures import Semivariances

_MOST_KM, _MOST_LAGS, _MOST_SITES, _MOST_PAIRS = 3000.0, 10, 1500, 2_000_000
_BINS, _FEWEST_PAIRS = 15, 10


def semivariances(model: ErrorModel, group: xr.Dataset) -> list[Semivariances]:
    """Near, far and in time, for the kind of instrument that has the most readings.

    `group` is the map's `errors`.
    """
    samples = model.samples
    kept = samples.kind == np.bincount(samples.kind).argmax()
    sites = np.unique(samples.site[kept])
    kept &= np.isin(samples.site, sites[:: len(sites) // _MOST_SITES + 1])
    if kept.sum() < _FEWEST_PAIRS:
        return []
    residuals = _Residuals.of(model, group, kept)
    curves = [*_in_space(residuals), _in_time(residuals)]
    return [curve for curve in curves if len(curve.apart) > 1]


@dataclass(frozen=True)
class _Residuals:
    samples: Samples
    covariance: Covariance
    values: Floats
    scale: Floats
    axes: Floats
    """In km, by which places differ besides their distance."""

    @classmethod
    def of(cls, model: ErrorModel, group: xr.Dataset, kept: Mask) -> Self:
        count = len(kept)
        scale = group["scale"].to_numpy() if "scale" in group else np.ones(count)
        axes = group["unlikeness"].to_numpy() if "unlikeness" in group else np.empty((count, 0))
        values = group["residual"].to_numpy()
        return cls(model.samples[kept], model.covariance, values[kept], scale[kept], axes[kept])

    def expected(self, first: Ints, second: Ints) -> Floats:
        """The semivariance of each pair, which is of one step or of one site."""
        samples, covariance = self.samples, self.covariance
        km = np.linalg.norm(samples.xyz[first] - samples.xyz[second], axis=1)
        unlike = np.linalg.norm(self.axes[first] - self.axes[second], axis=1)
        days = samples.step_days[samples.step[second]] - samples.step_days[samples.step[first]]
        apart = np.outer(np.hypot(km, unlike), [1, 0, 0])
        expected = covariance.sill - covariance.between(np.zeros((1, 3)), apart, 0.0, days)[0]

        lasting, is_one_site = samples.lasting_variance, samples.site[first] == samples.site[second]
        expected += (samples.error_variance[first] + samples.error_variance[second]) / 2
        expected += covariance.nugget + ~is_one_site * (lasting[first] + lasting[second]) / 2
        if samples.kind[0]:
            shared = covariance.shared
            faded = -np.expm1(-days / shared.scale_days)
            expected += shared.sill * faded + shared.wander * np.where(is_one_site, faded, 1)
        return expected * self.scale[first] * self.scale[second]


def _in_space(residuals: _Residuals) -> Iterator[Semivariances]:
    samples = residuals.samples
    steps, counts = np.unique(samples.step, return_counts=True)
    stride = int(np.sum(counts**2 / 2)) // _MOST_PAIRS + 1
    pairs = []
    for step in steps[::stride]:  # What is expected varies little, so some steps will do.
        rows = samples.rows_between(step, step)[: 2 * _MOST_SITES]
        pairs.append(rows[np.array(np.triu_indices(len(rows), 1))])
    first, second = np.hstack(pairs)
    km = np.linalg.norm(samples.xyz[first] - samples.xyz[second], axis=1)
    expected = residuals.expected(first, second)
    far_km = min(float(np.linalg.norm(np.ptp(samples.xyz, axis=0))) / 2, _MOST_KM)
    far_km = max(far_km, 0.01)
    for label, cutoff_km in (("km apart, near", far_km / 10), ("km apart", far_km)):
        found = empirical_variogram(samples, residuals.values, cutoff_km, _BINS)
        bins = np.minimum(km / cutoff_km * _BINS, _BINS).astype(np.int64)
        sizes = np.bincount(bins, minlength=_BINS)[:_BINS]
        usable = np.flatnonzero((found.pairs[0] >= _FEWEST_PAIRS) & (sizes > 0))
        fitted = np.bincount(bins, expected)[usable] / sizes[usable]
        observed = found.semivariance[0, usable]
        yield Semivariances(label, found.distance_km[0, usable], observed, fitted)


def _in_time(residuals: _Residuals) -> Semivariances:
    samples = residuals.samples
    count, points = len(samples.step_days), []
    key = samples.site.astype(np.int64) * 2 * count + samples.step
    for lag in range(1, min(count, _MOST_LAGS + 1)):
        _, first, second = np.intersect1d(key + lag, key, return_indices=True)
        if len(first) >= _FEWEST_PAIRS:
            some = slice(None, None, len(first) // _MOST_PAIRS + 1)
            change = residuals.values[second] - residuals.values[first]
            fitted = residuals.expected(first[some], second[some]).mean()
            points.append((samples.step_days[lag], np.mean(change**2) / 2, fitted))
    days, observed, fitted = np.reshape(points, (-1, 3)).T
    unit, size = ("years", 365.25) if (days > 360).all() else ("days", 1)
    return Semivariances(f"{unit} apart, at one site", days / size, observed, fitted)
