"""Steps at which the map lies far from what the sensors read.

A normal model puts such a gap down to an error that the sensors share, and is no less sure for its
being large. That fails in two ways. With no monitor near, a plume over the city looks the same as
that error. And a few monitors can be wrong together too.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from airmeld.arrays import Floats, Ints, Mask
from airmeld.fusion.points import Points
from airmeld.geostat.samples import Samples

AMONG_KM = 25.0
"""A monitor this near a sensor shows what the network gets wrong. Past twice this, ever less."""


def km_to_sensors(samples: Samples) -> Floats:
    """From each monitor to the nearest sensor. It is infinite for the sensors themselves."""
    if samples.kinds == 1:
        return np.full(len(samples), np.inf)
    _, first, site = np.unique(samples.site, return_index=True, return_inverse=True)
    xyz, is_sensor = samples.xyz[first, :3], samples.kind[first] > 0
    return np.where(is_sensor, np.inf, KDTree(xyz[is_sensor]).query(xyz)[0])[site]


def is_among_sensors(samples: Samples) -> Mask:
    return km_to_sensors(samples) < AMONG_KM


@dataclass(frozen=True)
class SensorConflict:
    sensors: KDTree
    restored: Floats
    """At each step, the part of the gap that no monitor is near enough to vouch for."""
    variance: Floats
    """What each step adds beside a sensor."""
    marked_steps: Ints
    """Those where monitors show over twice the usual gap, with the widest first."""

    @classmethod
    def among(
        cls, samples: Samples, bias: float, shared: Floats, scale_days: float, usual_sd: float
    ) -> Self:
        """`bias` + `shared` is the fitted gap at each step, and `shared` fades in `scale_days`."""
        km, is_sensor = km_to_sensors(samples), samples.kind > 0
        nearest_km = np.full(len(shared), np.inf)
        np.minimum.at(nearest_km, samples.step, km)
        unchecked = 1 - (2 * AMONG_KM / np.maximum(nearest_km, 2 * AMONG_KM)) ** 2
        is_checked, whole = unchecked == 0, bias + shared
        # The network's correction counts as one more step, with no gap.
        usual = np.median(np.append(whole[is_checked], 0))
        vouched = usual + _carried(whole - usual, is_checked, samples.step_days, scale_days)
        has_sensors = np.bincount(samples.step, is_sensor, len(shared)) > 0
        restored = has_sensors * unchecked * (whole - vouched)

        is_among = km < AMONG_KM
        steps = np.unique([samples.step[is_among], samples.site[is_among]], axis=1)[0]
        monitors = np.bincount(steps, minlength=len(shared))
        # A bias that many steps show is no conflict.
        gap = has_sensors * (shared + bias / max(int(np.sum(monitors > 0)), 1))
        # Laplace's rule gives the chance that the sensors are right, against so many monitors.
        chance = 1 / (monitors + 2)
        variance = chance * (1 - chance) * np.maximum(gap**2 - usual_sd**2, 0)
        left = np.abs(gap) * (monitors > 0)
        marked = np.argsort(-left)[: np.count_nonzero(left > 2 * usual_sd)]
        first = np.unique(samples.site[is_sensor], return_index=True)[1]
        return cls(KDTree(samples.xyz[is_sensor][first]), restored, variance, marked)

    def at(self, points: Points) -> Floats:
        """What it adds to the mean and to the variance on the working scale, as two rows."""
        added = np.array([[self.restored[points.step]], [self.variance[points.step]]])
        if not added.any():
            return added
        km = self.sensors.query(points.xyz, distance_upper_bound=3 * AMONG_KM)[0]
        return added * np.exp(-((km / AMONG_KM) ** 2))


def _carried(shared: Floats, is_known: Mask, days: Floats, scale_days: float) -> Floats:
    """What the known steps on either side imply for each other one, as the error fades."""
    known = np.flatnonzero(is_known)
    after = np.searchsorted(known, np.arange(len(days)))
    known_days, values = np.r_[-np.inf, days[known], np.inf], np.r_[0, shared[known], 0]
    back = np.exp((known_days[after] - days) / scale_days)
    ahead = np.exp((days - known_days[after + 1]) / scale_days)
    weighted = back * (1 - ahead**2) * values[after] + ahead * (1 - back**2) * values[after + 1]
    return weighted / (1 - (back * ahead) ** 2)
