"""EPA's 2021 performance targets for PM2.5 sensors, with intervals.

Every score is a function of sums, so resampling blocks of time costs one matrix product.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from airmeld.arrays import Floats, Ints, number_rows

LIMITS = {
    "slope": (0.65, 1.35),
    "intercept": (-5, 5),
    "r2": (0.7, math.inf),
    "rmse": (0, 7),
    "nrmse": (0, 30),
    "sd": (0, 5),
    "cv": (0, 30),
}
"""In µg/m³, or percent for `nrmse` and `cv`."""
TARGETS = {
    "slope": ("slope",),
    "intercept": ("intercept",),
    "R²": ("r2",),
    "error": ("rmse", "nrmse"),
    "precision": ("sd", "cv"),
}
"""A target is met if any of its scores is within its limits."""
_RESAMPLES = 1000
_FEWEST_BLOCKS = 5
_DAYS_FOR_WEEKS = 56


def accuracy(*, sensor: Floats, reference: Floats, day: Ints) -> dict[str, float]:
    """The least-squares line of sensor on reference, R², RMSE, NRMSE (%) and bias."""
    x, y = reference, sensor

    def scores(
        n: Floats, sx: Floats, sy: Floats, sxx: Floats, sxy: Floats, syy: Floats
    ) -> dict[str, Floats]:
        xx, xy, yy = _centred(sxx, sx * sx / n), sxy - sx * sy / n, _centred(syy, sy * sy / n)
        rmse = np.sqrt(np.maximum(syy - 2 * sxy + sxx, 0) / n)
        return {
            "slope": xy / xx,
            "intercept": (sy - xy / xx * sx) / n,
            "r2": xy**2 / (xx * yy),
            "rmse": rmse,
            "nrmse": 100 * rmse * n / sx,
            "bias": (sy - sx) / n,
        }

    return _with_intervals(scores, [np.ones(len(x)), x, y, x * x, x * y, y * y], day)


def precision(*, sensor: Floats, occasion: Ints, day: Ints) -> dict[str, float]:
    """SD = sqrt(Σ (x - mean of the sensors on that occasion)² / (N M - 1)), and CV in percent.

    An occasion is one period at one site, in which all M sensors there have a value.
    """
    deviation = sensor - (np.bincount(occasion, sensor) / np.bincount(occasion))[occasion]

    def scores(n: Floats, total: Floats, squares: Floats) -> dict[str, Floats]:
        sd = np.sqrt(squares / (n - 1))
        return {"sd": sd, "cv": 100 * sd * n / total}

    return _with_intervals(scores, [np.ones(len(sensor)), sensor, deviation**2], day)


def missed(scores: Mapping[str, float]) -> list[str]:
    """The targets that these scores miss. One with no score at all is not judged."""
    return [
        target
        for target, names in TARGETS.items()
        if names[0] in scores
        and not any(LIMITS[name][0] <= scores[name] <= LIMITS[name][1] for name in names)
    ]


def in_doubt(scores: Mapping[str, Any]) -> list[str]:
    """The targets that are met within their 95% intervals, and also missed within them."""

    def outcomes(name: str) -> tuple[bool, bool]:
        """Whether the score is surely within its limits, and whether it may be."""
        (lowest, highest), low, high = LIMITS[name], scores[f"{name}_low"], scores[f"{name}_high"]
        return lowest <= low and high <= highest, lowest <= high and low <= highest

    doubtful = []
    for target, names in TARGETS.items():
        if all(scores.get(f"{name}_low") is not None for name in names):
            surely, maybe = np.any([outcomes(name) for name in names], axis=0)
            if maybe and not surely:
                doubtful.append(target)
    return doubtful


def _centred(squares: Floats, of_mean: Floats) -> Floats:
    """NaN for a constant series, whose rounding error would otherwise pass for variance."""
    return np.where(squares - of_mean > 1e-12 * squares, squares - of_mean, np.nan)


def _with_intervals(
    scores: Callable[..., dict[str, Floats]], terms: list[Floats], day: Ints
) -> dict[str, float]:
    """Each score, and its 95% interval as `_low` and `_high`.

    Neighbouring hours and days share their errors, so whole weeks are resampled, or whole days
    on a campaign under eight weeks.
    """
    block = number_rows(day // 7 if np.ptp(day) >= _DAYS_FOR_WEEKS else day)
    sums = np.array([np.bincount(block, term) for term in terms])
    count = sums.shape[1]
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), _RESAMPLES)
    result: dict[str, float] = {}
    with np.errstate(divide="ignore", invalid="ignore"):
        whole, resampled = scores(*sums.sum(axis=1)), scores(*(sums @ draws.T))
    for name, values in resampled.items():
        known = values[np.isfinite(values)]
        is_telling = count >= _FEWEST_BLOCKS and len(known) > _RESAMPLES / 2
        low, high = np.quantile(known, [0.025, 0.975]) if is_telling else (np.nan, np.nan)
        result |= {name: float(whole[name]), f"{name}_low": float(low), f"{name}_high": float(high)}
    return result
