"""Readings that nothing around them supports: a fault, or something real and very local.

The data cannot tell which. So such a reading counts in full at its own station, and fades out
before the next one. It has no say in the covariance or in the rest of the map.

With another instrument beside it, a local source is ruled out, and one of the two is wrong. The map
then sides with the one that the rest support, and its sd allows for that being the wrong choice.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.spatial import KDTree

from airmeld.arrays import Floats, Ints, Mask, runs
from airmeld.fusion.points import Points
from airmeld.geostat.samples import Samples
from airmeld.geostat.screening import lone_shifts
from airmeld.geostat.vecchia import Whitener

LONE_SDS = 6.0
_BESIDE_KM, _FARTHEST_KM = 0.25, 25.0


def shifts_of(samples: Samples, whitener: Whitener, residuals: Floats, is_suspect: Mask) -> Floats:
    """What must come off each residual for the others to support it. Mostly that is 0."""
    shifts = lone_shifts(whitener, residuals, np.arange(len(samples)), is_suspect, LONE_SDS)
    if samples.step[0] < samples.step[-1]:  # A site that is always wrong supports itself.
        shifts += lone_shifts(whitener, residuals - shifts, samples.site, is_suspect, LONE_SDS)
    return shifts


@dataclass(frozen=True)
class LoneReadings:
    rows: Ints
    samples: Samples
    shifts: Floats
    reach_km: Floats
    doubt: Floats
    """Of a reading with another instrument beside it: the sd that it adds in place of itself."""

    @classmethod
    def among(cls, samples: Samples, shifts: Floats, sd: Floats) -> Self:
        """The wilder a reading, the likelier a fault, and the shorter its reach."""
        rows = np.flatnonzero(shifts)
        lone, gaps_km = samples[rows], np.empty((len(rows), 2))
        for run in runs(lone.step, len(rows) + 1):
            now = samples[samples.rows_between(lone.step[run.start], lone.step[run.start])]
            gaps_km[run] = _gaps_km(lone.xyz[run], now)
        to_any, to_next_monitor = gaps_km.T
        is_contradicted = to_any < _BESIDE_KM
        belief = np.clip(LONE_SDS * sd[rows] / np.abs(shifts[rows]), 0.1, 1)
        room_km = np.where(is_contradicted, to_next_monitor, to_any)
        doubt = is_contradicted * np.minimum(np.abs(shifts[rows]), LONE_SDS * sd[rows]) / 3
        return cls(rows, lone, shifts[rows], belief * np.minimum(room_km / 3, _FARTHEST_KM), doubt)

    def at(self, points: Points, largest_sd: float = np.inf) -> Floats:
        """What they add to the mean and to the variance, as two rows."""
        now = self.samples.rows_between(points.step, points.step)
        added = np.zeros((2, len(points)))
        if len(now):
            tree = KDTree(self.samples.xyz[now])
            km, nearest = tree.query(points.xyz, distance_upper_bound=4 * _FARTHEST_KM)
            near = np.isfinite(km)
            which = now[nearest[near]]
            share = np.exp(-((km[near] / self.reach_km[which]) ** 2))
            added[0, near] = self.shifts[which] * share * (self.doubt[which] == 0)
            sd = np.abs(added[0, near]) * (1 - share) + self.doubt[which] * share
            added[1, near] = np.minimum(sd, largest_sd) ** 2
        return added


def _gaps_km(xyz: Floats, now: Samples) -> Floats:
    """From some of a step's samples to the nearest other, and to the nearest monitor elsewhere."""
    to_any = KDTree(now.xyz).query(xyz, [2])[0]
    to_monitors = KDTree(now.xyz[now.kind == 0]).query(xyz, 8)[0]
    return np.column_stack([to_any, np.where(to_monitors < _BESIDE_KM, np.inf, to_monitors).min(1)])
