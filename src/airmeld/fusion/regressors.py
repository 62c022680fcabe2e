"""The columns of a drift: an intercept, the models and the covariates."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask
from airmeld.fusion.points import mean_of_models
from airmeld.observations import Covariate, Observations

_MOST_CATEGORIES = 30
_SHARE_SPREAD = 0.25
"""Built-in shares have a known size, so a network that hardly varies in one gets no steep slope."""
_VAGUE = 30.0


@dataclass(frozen=True)
class Column:
    """A covariate, or one class of it, centred and of about unit size."""

    name: str
    covariate: int
    category: float | None
    low: float
    high: float
    centre: float
    spread: float

    @classmethod
    def of(cls, name: str, covariate: int, values: Floats, spread: float | None = None) -> Self:
        low, high, centre = (float(f(values)) for f in (np.min, np.max, np.mean))
        return cls(name, covariate, None, low, high, centre, spread or float(values.std()))

    def at(self, covariates: Floats) -> Floats:
        """Held within the range that the stations show. A missing value counts as the centre."""
        given = covariates[:, self.covariate]
        values = (
            given.clip(self.low, self.high) if self.category is None else given == self.category
        )
        return np.where(np.isnan(given), 0.0, (values - self.centre) / self.spread)


@dataclass(frozen=True)
class Regressors:
    """A drift is `base` + `design` @ coefficients, each with a standard normal prior.

    With no evidence it is therefore the mean of the models, moved to the stations' level. Models
    may cover different steps, and each set of them (an era) has coefficients of its own.
    """

    level: float
    size: float
    """The sd of the values about `base`."""
    caution: float
    """A prior sd, as a multiple of a plausible coefficient."""
    eras: Mask
    model_centres: Floats
    model_names: tuple[str, ...]
    columns: tuple[Column, ...]
    sensor_sd: float = 0.0
    """By how much a network of sensors is apt to be off. 0 with no sensors.

    With them, a last column carries their mean bias.
    """

    @property
    def has_sensors(self) -> bool:
        return self.sensor_sd > 0

    @classmethod
    def learn(cls, observations: Observations, automatic: bool = False) -> Self:
        """`automatic` adds the built-in covariates, and shrinks the slopes that have no support."""
        models, kinds = observations.models, observations.covariate_kinds
        gaps = observations.value - (mean_of_models(models) if models.shape[1] else 0)
        columns = [
            column
            for number, kind in enumerate(kinds)
            if automatic or not kind.built_in
            for column in _columns(kind, number, observations.covariates[:, number])
        ]
        present = ~np.isnan(models)
        return cls(
            level=float(gaps.mean()),
            size=max(float(gaps.std()), 1e-6 * float(np.abs(observations.value).max()), 1e-9),
            caution=0.5 if automatic else _VAGUE,
            eras=np.unique(present[np.unique(observations.step, return_index=True)[1]], axis=0),
            model_centres=np.nansum(models, axis=0) / np.maximum(present.sum(axis=0), 1),
            model_names=observations.model_names,
            columns=tuple(columns),
        )

    def base(self, models: Floats) -> Floats:
        return self.level + (mean_of_models(models) if models.shape[1] else np.zeros(len(models)))

    def design(self, models: Floats, covariates: Floats, kind: Ints | int = 0) -> Floats:
        parts = [np.full(len(models), _VAGUE * self.size)]
        parts += [self.caution * self.size * column.at(covariates) for column in self.columns]
        present, centred = ~np.isnan(models), np.nan_to_num(models - self.model_centres)
        for era in self.eras:
            now = (present == era).all(axis=1)
            parts += [self.caution * self.size * now] if len(self.eras) > 1 else []
            parts += [self.caution * centred[:, model] * now for model in np.flatnonzero(era)]
        parts += [parts[0] * (kind > 0)] if self.has_sensors else []
        return np.column_stack(parts)

    def sensor_bias(self, coefficients: Floats) -> float:
        return float(_VAGUE * self.size * coefficients[-1])

    def equations(self, coefficients: Floats) -> list[dict[str, float]]:
        """For each era, the intercept and the slope of each column in its own units."""
        numbers = iter((self.caution * coefficients[1:]).tolist())
        shared = {c.name: self.size * next(numbers) / c.spread for c in self.columns}
        level = self.level + _VAGUE * self.size * coefficients[0]
        level -= sum(shared[column.name] * column.centre for column in self.columns)
        equations = []
        for era in self.eras:
            intercept = level + (self.size * next(numbers) if len(self.eras) > 1 else 0)
            slopes = {}
            for model in np.flatnonzero(era):
                slope = next(numbers)
                slopes[self.model_names[model]] = float(slope + 1 / era.sum())
                intercept -= slope * self.model_centres[model]
            equations.append({"intercept": float(intercept)} | slopes | shared)
        return equations

    def describe(self, coefficients: Floats) -> list[str]:
        lines = []
        for equation in self.equations(coefficients):
            (_, intercept), *slopes = equation.items()
            terms = "".join(f" {slope:+.3g} × {name}" for name, slope in slopes)
            lines.append(f"Drift: {intercept:.3g}{terms}.")
        return lines


def _columns(kind: Covariate, number: int, values: Floats) -> list[Column]:
    """None for a constant. Classes are set against the commonest, and the rarest join it."""
    values = values[~np.isnan(values)]
    if len(values) == 0 or np.ptp(values) <= (0.01 if kind.built_in else 0):
        return []
    if kind.categories is None:
        return [Column.of(kind.name, number, values, _SHARE_SPREAD if kind.built_in else None)]
    codes, counts = np.unique(values, return_counts=True)
    commonest_first = np.argsort(-counts, kind="stable")[:_MOST_CATEGORIES]
    return [
        Column(
            f"{kind.name}={kind.categories.get(code, f'{code:g}')}", number, code, 0, 1, share, 1
        )
        for code, share in zip(
            codes[commonest_first].tolist(),
            (counts[commonest_first] / len(values)).tolist(),
            strict=True,
        )
    ][1:]
