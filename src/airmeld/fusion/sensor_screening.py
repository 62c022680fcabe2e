"""Finds the sensors that disagree with the sensors around them: indoor, misplaced or broken.

Only sensors are compared, so a bias that they share cancels and no monitor's value enters. Half
of a city's sensors can be indoors. Those read low, so the first consensus is taken from the upper
part of the neighbours, and later ones from the neighbours still trusted. Both follow the slope
across the neighbours, or the clean side of a plume would pass for indoors.
"""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np
from scipy.spatial import KDTree

from airmeld.arrays import Floats, Ints, Mask, runs

_NEIGHBOURS, _FEWEST_NEIGHBOURS, _ROUNDS = 16, 4, 6
_AREA, _AREA_SLACK, _UPPER_PART = 64, 0.15, 0.7
_BLOCK_KM = 4.0
"""Beyond this radius, an area's low part is more likely clean air than a block of offices."""
_LEAST_BASELINE = 0.02
"""In squared spacings. It flattens a slope that bunched or lined-up neighbours cannot show."""
_INDOOR_RATIO, _HIGH_RATIO = 0.75, 1.5
"""A sensor between these multiples of its neighbours is never at fault."""
_SLACK = 0.06
"""By how much more the log of real air may differ, times the root of the km between sensors."""
_LOW_SDS, _HIGH_SDS = 2.0, 3.5
_LOW_STRAY_SDS, _HIGH_STRAY_SDS = 3.0, 4.0
_LEAST_SD = 0.08
"""On the log scale. Good sensors side by side differ by about this much."""
_ERRATIC_SHARE = 0.3
_FEWEST_TO_CORRELATE = 100


class Verdict(IntEnum):
    USED = 0
    INDOOR = 1
    """It reads well below its neighbours, above all when the air is bad."""
    TOO_HIGH = 2
    ERRATIC = 3
    """Many of its readings stray."""
    NOISE = 4
    """The network's readings are no more like their neighbours' than chance would make them."""


@dataclass(frozen=True)
class Screening:
    verdict: Ints
    """For each sensor."""
    ratio: Floats
    """Of each sensor to its neighbours. NaN with too few of them."""
    kept: Mask
    """For each reading."""


def screen_sensors(xyz: Floats, step: Ints, sensor: Ints, value: Floats) -> Screening:
    """The readings are sorted by step, and the sensors are numbered from 0."""
    bend = 0.1 * np.median(value[value > 0]) if (value > 0).any() else 1.0
    logs = np.log(np.maximum(value, 0) + bend)
    near, closeness, spacing = _neighbours(xyz, step)
    judged = (closeness > 0).sum(axis=1) >= _FEWEST_NEIGHBOURS
    verdict, ratio = np.zeros(sensor.max() + 1, np.int64), np.full(sensor.max() + 1, np.nan)
    if not judged.any():
        return Screening(verdict, ratio, np.ones(len(value), dtype=bool))

    around = np.where(closeness > 0, logs[near], logs[:, None])
    upper, middle = np.quantile(around, [_UPPER_PART, 0.5], axis=1)
    upper += np.minimum(_rise(xyz, near, spacing, around, np.cbrt(closeness)), 0)
    floor = _area_floor(xyz, step, logs)
    consensus = upper = np.maximum(upper, floor)
    in_plume, kept = _in_plume(logs, around, middle), np.ones(len(value), dtype=bool)
    for _ in range(_ROUNDS):
        # Beside a plume the consensus is too high, so a low reading must be low for `upper` too.
        expected = np.clip(logs, np.minimum(consensus, upper), consensus)
        gap = np.where(judged & ~in_plume, logs - expected, np.nan)
        verdict, mean_gap, strays = _judge(
            gap,
            np.exp(consensus),
            sensor,
            _SLACK * np.sqrt(spacing),
            _widening(gap, spacing, kept) * _widening_by_step(gap, step, kept),
        )
        kept = (verdict[sensor] == Verdict.USED) & ~strays
        weights = closeness * kept[near]
        total = weights.sum(axis=1)
        local = np.sum(weights * around, axis=1) / (total + 1e-300)
        local += _rise(xyz, near, spacing, around, weights)
        consensus = np.maximum(np.where(total > 0, local, consensus), floor)

    # Screening itself makes what it keeps somewhat alike, so all the readings are tested too.
    plain = np.average(around[judged], axis=1, weights=closeness[judged])
    trusted = judged & kept
    if _is_noise(logs[judged], plain, 2) or _is_noise(logs[trusted], consensus[trusted], 4):
        verdict[verdict == Verdict.USED], kept[:] = Verdict.NOISE, False
    return Screening(verdict, np.exp(mean_gap), kept)


def _neighbours(xyz: Floats, step: Ints) -> tuple[Ints, Floats, Floats]:
    """Each reading's nearest others of its step, their weights, and the km to the nearest few."""
    near, km = (
        np.zeros((len(step), _NEIGHBOURS), np.int64),
        np.full((len(step), _NEIGHBOURS), np.inf),
    )
    for run in runs(step, len(step)):
        distances, found = KDTree(xyz[run]).query(xyz[run], _NEIGHBOURS + 1)
        is_self = found == np.arange(len(found))[:, None]
        is_self[:, -1] |= ~is_self.any(axis=1)
        km[run] = distances[~is_self].reshape(-1, _NEIGHBOURS)
        near[run] = np.minimum(found[~is_self].reshape(-1, _NEIGHBOURS) + run.start, run.stop - 1)
    spacing = np.minimum(km[:, :_FEWEST_NEIGHBOURS].mean(axis=1), 1e5) + 0.01
    return near, (km + spacing[:, None] / 3) ** -3.0, spacing


def _rise(xyz: Floats, near: Ints, spacing: Floats, around: Floats, weights: Floats) -> Floats:
    """From the neighbours' weighted centre to each sensor, along the plane that fits them."""
    rise = np.empty(len(xyz))
    for start in range(0, len(xyz), 4096):
        rows = slice(start, start + 4096)
        shares = (weights[rows] / (weights[rows].sum(axis=1, keepdims=True) + 1e-300))[:, None]
        offsets = (xyz[near[rows]] - xyz[rows, None]) / spacing[rows, None, None]
        centre = shares @ offsets
        offsets -= centre
        weighted = offsets.transpose(0, 2, 1) * shares
        slope = np.linalg.solve(
            weighted @ offsets + _LEAST_BASELINE * np.eye(3), weighted @ around[rows, :, None]
        )
        rise[rows] = -(centre @ slope).ravel()
    return rise


def _area_floor(xyz: Floats, step: Ints, logs: Floats) -> Floats:
    """The least that the outdoor air can be, by the upper part of a wider area.

    In an office district, all of a sensor's neighbours can be indoors. But outdoor air has no deep
    holes a mile wide, so the allowance is small where the area is.
    """
    floor = np.empty(len(step))
    for run in runs(step, len(step)):
        km, found = KDTree(xyz[run]).query(xyz[run], range(1, min(_AREA, run.stop - run.start) + 1))
        allowance = _AREA_SLACK * np.sqrt(km[:, -1] * np.maximum(km[:, -1] / _BLOCK_KM, 1))
        floor[run] = np.quantile(logs[run][found], _UPPER_PART, axis=1) - allowance
    return floor


def _in_plume(logs: Floats, around: Floats, middle: Floats) -> Mask:
    """High readings of which two of the five nearest sensors see at least half."""
    excess = logs - middle
    witnesses = around[:, :5] - middle[:, None] > excess[:, None] / 2
    return (excess > np.log(2)) & (witnesses.sum(axis=1) >= 2)


def _widening(gap: Floats, spacing: Floats, kept: Mask) -> Floats:
    """How much wider each gap is apt to be than the usual one. Far neighbours tell less."""
    usable = kept & ~np.isnan(gap)
    if usable.sum() < 100:
        return np.ones(len(gap))
    bands = np.array_split(
        np.flatnonzero(usable)[np.argsort(spacing[usable])], min(usable.sum() // 50, 8)
    )
    spreads = np.array([_upper_sd(gap[band]) for band in bands])
    middles = [np.median(spacing[band]) for band in bands]
    return np.interp(spacing, middles, np.sort(spreads) / np.median(spreads))


def _widening_by_step(gap: Floats, step: Ints, kept: Mask) -> Floats:
    """Likewise for steps. Under deep smoke a city is even, and at the edge of fog it is not."""
    usable = kept & ~np.isnan(gap)
    usual, widening = _upper_sd(gap[usable]), np.ones(len(gap))
    for run in runs(step, len(step)):
        if usable[run].sum() >= 20:
            widening[run] = _upper_sd(gap[run][usable[run]]) / usual
    return widening


def _judge(
    gap: Floats, level: Floats, sensor: Ints, slack: Floats, widening: Floats
) -> tuple[Ints, Floats, Mask]:
    """Each sensor's verdict and mean gap, and the readings that stray from their sensor's."""
    known = ~np.isnan(gap)

    def mean_by_sensor(values: Floats, weights: Floats | Mask) -> Floats:
        total = np.bincount(sensor, np.where(known, weights, 0))
        return np.bincount(sensor, np.where(known, values * weights, 0)) / np.where(
            total > 0, total, np.nan
        )

    # Clean air hides a wall, so the worst days count most. Cooking must not make up for them.
    is_series = np.bincount(sensor, known)[sensor] > 2
    mean_gap = mean_by_sensor(
        np.where(is_series, np.minimum(gap, np.log(3)), gap), level / widening**2
    )
    scaled = mean_gap / np.sqrt(mean_by_sensor(widening**2, level / widening**2))
    sds = scaled / _upper_sd(scaled[mean_gap > np.log(_INDOOR_RATIO) * 2])
    swing = (gap - np.nan_to_num(mean_by_sensor(gap, known))[sensor].clip(-0.2, 0.3)) / widening
    strays = is_series & (
        np.abs(swing)
        > np.where(swing < 0, _LOW_STRAY_SDS, _HIGH_STRAY_SDS) * _upper_sd(swing[known])
    )
    strays &= np.abs(gap) > 2 * slack
    own_slack = mean_by_sensor(slack, known)
    rules = {
        Verdict.INDOOR: (sds < -_LOW_SDS) & (mean_gap < np.log(_INDOOR_RATIO) - own_slack),
        Verdict.TOO_HIGH: (sds > _HIGH_SDS) & (mean_gap > np.log(_HIGH_RATIO) + own_slack),
        Verdict.ERRATIC: mean_by_sensor(strays.astype(float), known) > _ERRATIC_SHARE,
    }
    return np.select(list(rules.values()), list(rules), Verdict.USED), mean_gap, strays


def _upper_sd(gaps: Floats) -> float:
    """From the upper half alone, which indoor sensors do not reach."""
    if not len(gaps):
        return np.inf
    middle, upper = np.quantile(gaps, [0.5, 0.84])
    return max(float(upper - middle), _LEAST_SD)


def _is_noise(logs: Floats, theirs: Floats, errors: float) -> bool:
    """Whether readings fail to follow their neighbours', by so many standard errors."""
    if len(logs) < _FEWEST_TO_CORRELATE or np.ptp(logs) == 0 or np.ptp(theirs) == 0:
        return False
    return bool(np.corrcoef(logs, theirs)[0, 1] < errors * np.sqrt(2 / len(logs)))
