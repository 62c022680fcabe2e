"""The time between readings that a sensor was set to, as its files state or show it."""

from collections.abc import Iterator

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.clocks import DAY, HOUR
from airmeld.metrics.averaging import usual_interval
from airmeld.sensors.readings import Piece

_REAL_TIME = 120.0
_AVERAGING_TIMES = (600, 1800, HOUR)
TELLING_RUN = 12
"""So many readings in a row show a setting or a fault, and not chance."""
_END_OF_80_SECONDS = int(np.datetime64("2019-05-30", "s").astype(np.int64))


def intervals_of(piece: Piece, pieces: list[Piece]) -> Floats:
    """In seconds, for each row. The sensor's other `pieces` help where this one cannot tell."""
    interval = DAY if piece.dated else piece.interval or usual_interval(piece.seconds)
    if interval is None:
        interval = usual_interval(np.concatenate([other.seconds for other in pieces])) or _REAL_TIME
    if interval > HOUR and (piece.seconds % (HOUR // 4)).any():
        interval = _REAL_TIME  # Not means over long periods, but snapshots far apart.
    elif interval > DAY and not piece.interval and not _are_weeks_or_months(piece.seconds):
        interval = DAY
    if piece.interval == _REAL_TIME:
        return np.where(piece.seconds < _END_OF_80_SECONDS, 80.0, _REAL_TIME)
    intervals = np.full(len(piece.seconds), float(interval))
    if not piece.interval and interval <= HOUR:
        for rows, other in _stretches_of_means(piece.seconds, interval):
            intervals[rows] = other
    return intervals


def _stretches_of_means(seconds: Ints, usual: float) -> Iterator[tuple[Ints, int]]:
    """Downloads that were pasted together: long runs of rows with another averaging time."""
    if np.count_nonzero(np.diff(seconds) != int(usual)) < TELLING_RUN:
        return
    rows = np.argsort(seconds, kind="stable")
    gaps = np.diff(seconds[rows])
    for length in (length for length in _AVERAGING_TIMES if length != usual):
        runs = np.flatnonzero(np.diff(gaps == length, prepend=False, append=False)).reshape(-1, 2)
        for first, last in runs[runs[:, 1] - runs[:, 0] >= TELLING_RUN]:
            if seconds[rows[first]] % (HOUR // 12) == 0:  # Means start on round minutes.
                yield rows[first : last + 1], length


def _are_weeks_or_months(seconds: Ints) -> bool:
    """Otherwise, stamps that are days apart are the days of a sensor that is often off."""
    gaps = np.diff(np.unique(seconds))
    return bool(len(gaps) > 2 and gaps.min() >= 7 * DAY and np.ptp(gaps) <= 3 * DAY)
