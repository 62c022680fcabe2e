"""A prediction is a distribution: a normal on a working scale, and the way back from it."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
from scipy.special import ndtr, ndtri

from airmeld.arrays import Floats


@dataclass(frozen=True)
class Transform:
    """The working scale is `bend` × ln(1 + value / `bend`), or without a bend the value itself.

    It is straight well below the bend and logarithmic well above it, so zeros do it no harm.
    """

    bend: float | None = None
    floor: bool = False
    """Whether whatever falls below zero is zero."""

    @classmethod
    def floored_for(cls, values: Floats) -> Self:
        """Concentrations get a floor, though monitors do read a little below zero.

        Values that go well below it are differences or anomalies, which a floor would falsify.
        """
        are_slight = -values[values < 0].sum() <= 0.1 * np.abs(values).sum()
        return cls(floor=bool(are_slight or np.mean(values < 0) <= 0.1))

    def apply(self, values: Floats) -> Floats:
        if self.bend is None:
            return values
        return self.bend * np.log1p(np.maximum(values, 0) / self.bend) + np.minimum(values, 0)

    def slope(self, values: Floats) -> Floats:
        return 1 / (1 + np.maximum(values, 0) / (self.bend or np.inf))

    def restore(self, working: Floats) -> Floats:
        values = working if self.bend is None else self.bend * np.expm1(working / self.bend)
        return np.maximum(values, 0) if self.floor else values

    def mean(self, working: Floats, variance: Floats) -> Floats:
        return self.restore(working + variance / (2 * (self.bend or np.inf)))

    def sd(self, working: Floats, variance: Floats) -> Floats:
        if self.bend is None:
            return np.sqrt(variance)
        return (self.mean(working, variance) + self.bend) * np.sqrt(
            np.expm1(variance / self.bend**2)
        )

    def __str__(self) -> str:
        scale = "identity" if self.bend is None else f"ln(value + {self.bend:.3g})"
        return f"{scale}, with a floor at zero" if self.floor else scale


@dataclass(frozen=True)
class Prediction:
    mean: Floats
    variance: Floats
    """Of the field. A monitor's reading varies by `nugget` more."""
    nugget: Floats | float
    offset: Floats
    transform: Transform = Transform()
    diagnostics: dict[str, Floats] = field(default_factory=dict)

    @classmethod
    def of(cls, estimate: Floats, sd: Floats, transform: Transform) -> Self:
        """The distribution with this `estimate` and `sd`, as a saved map gives them."""
        if (bend := transform.bend) is None:
            return cls(estimate, sd**2, 0.0, estimate, transform)
        variance = bend**2 * np.log1p((sd / (estimate + bend)) ** 2)
        mean = transform.apply(estimate) - variance / (2 * bend)
        return cls(mean, variance, 0.0, estimate, transform)

    @property
    def estimate(self) -> Floats:
        """The mean of what a monitor there would read."""
        return self.transform.mean(self.mean, self._reading_variance)

    @property
    def sd(self) -> Floats:
        return self.transform.sd(self.mean, self._reading_variance)

    @property
    def field_sd(self) -> Floats:
        """Of the concentration itself: `sd` without the nugget, about the same estimate."""
        mean = self.mean + self.nugget / (2 * (self.transform.bend or np.inf))
        return self.transform.sd(mean, np.where(np.isnan(mean), np.nan, self.variance))

    def quantile(self, share: Floats | float) -> Floats:
        return self.transform.restore(self.mean + ndtri(share) * np.sqrt(self._reading_variance))

    def exceedance(self, threshold: float) -> Floats:
        """The probability of a reading above a threshold of zero or more."""
        margin = self.mean - self.transform.apply(np.array(threshold))
        return ndtr(margin / np.sqrt(self._reading_variance + 1e-300))

    @property
    def _reading_variance(self) -> Floats:
        return np.where(np.isnan(self.mean), np.nan, self.variance + self.nugget)
