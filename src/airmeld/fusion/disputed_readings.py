"""Monitor readings that the sensors around them and the other monitors both contradict.

Monitors set the level of a whole sensor network. Where they are few, one bad filter would move a
city's map for days. Sensors alone never outvote a monitor, since they may all be wrong together.
"""

import numpy as np
from scipy.spatial import KDTree

from airmeld.arrays import Floats, Ints, runs
from airmeld.fusion.sensor_conflict import AMONG_KM
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.kriging import Kriging
from airmeld.geostat.samples import Exclusion, Samples

DISPUTED_SDS = 4.0
_NEIGHBOURS, _FEWEST_FOR_MEDIAN = 48, 20
_MEDIAN_OF_NORMAL = 0.6745


def disputes(
    samples: Samples, covariance: Covariance, scale: Floats, residuals: Floats, rows: Ints
) -> tuple[Floats, Floats]:
    """What must come off each residual, which is mostly 0, and the sd of what foretold it.

    `rows` are the monitors among sensors. `samples` carry their own noise, and `scale`
    multiplies each one's sd.
    """
    shifts, sd = np.zeros(len(samples)), np.ones(len(samples))
    rows = rows[np.bincount(samples.step[rows])[samples.step[rows]] > 1]
    if not len(rows):
        return shifts, sd
    surprise, variance = _left_out(samples, covariance, residuals, rows)
    sd[rows] = scale[rows] * np.sqrt(variance)
    sds = np.abs(surprise) / sd[rows]
    typical = np.median(sds) / _MEDIAN_OF_NORMAL if len(rows) >= _FEWEST_FOR_MEDIAN else 1.0
    wild = np.flatnonzero(sds > DISPUTED_SDS * max(typical, 1))
    # A wild reading makes its neighbours look wild too.
    for run in runs(samples.step[rows[wild]], len(rows)):
        now = wild[run]
        xyz = samples.xyz[rows[now], :3]
        for one, near in zip(now, KDTree(xyz).query_ball_point(xyz, 2 * AMONG_KM), strict=True):
            shifts[rows[one]] = surprise[one] * (one == now[near][sds[now[near]].argmax()])
    return shifts, sd


def _left_out(samples: Samples, covariance: Covariance, residuals: Floats, rows: Ints) -> Floats:
    """How far each of `rows` lies from what all others foretell, and the variance of that."""
    kriging = Kriging(samples, covariance, samples.quotas(_NEIGHBOURS))
    merged, labels = kriging.coincidences.average(residuals), np.arange(len(samples))
    found = np.empty((2, len(rows)))
    for run in runs(samples.step[rows], 1024):
        own = rows[run]
        exclude = Exclusion.same_label(labels, own)
        weights = kriging.weigh(samples.xyz[own], int(samples.step[own[0]]), exclude)
        found[0, run] = residuals[own] - weights.estimate(merged)
        found[1, run] = weights.variance + samples.error_variance[own]
    return found
