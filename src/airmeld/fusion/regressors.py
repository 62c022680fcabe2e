"""The columns of a drift: an intercept, the models and the covariates."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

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


class _Term(NamedTuple):
    """What a column of the design stands for."""

    kind: Literal["level", "covariate", "era", "model", "sensors"]
    number: int = 0
    """Of the covariate's column, or of the model."""
    era: int = 0


_LEVEL, _SENSORS = _Term("level"), _Term("sensors")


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

    @property
    def _terms(self) -> list[_Term]:
        """The order of the design's columns, and so of the coefficients. Saved maps keep it."""
        terms = [_LEVEL, *(_Term("covariate", n) for n in range(len(self.columns)))]
        for number, era in enumerate(self.eras):
            if len(self.eras) > 1:
                terms.append(_Term("era", era=number))
            terms += [_Term("model", model, number) for model in np.flatnonzero(era).tolist()]
        return [*terms, _SENSORS] if self.has_sensors else terms

    def design(self, models: Floats, covariates: Floats, kind: Ints | int = 0) -> Floats:
        level = np.full(len(models), _VAGUE * self.size)
        present, centred = ~np.isnan(models), np.nan_to_num(models - self.model_centres)
        in_era = [(present == era).all(axis=1) for era in self.eras]

        def column(term: _Term) -> Floats:
            if term.kind == "covariate":
                return self.caution * self.size * self.columns[term.number].at(covariates)
            if term.kind == "era":
                return self.caution * self.size * in_era[term.era]
            if term.kind == "model":
                return self.caution * centred[:, term.number] * in_era[term.era]
            return level * (kind > 0) if term == _SENSORS else level

        return np.column_stack([column(term) for term in self._terms])

    def sensor_bias(self, coefficients: Floats) -> float:
        return float(_VAGUE * self.size * coefficients[self._terms.index(_SENSORS)])

    def equations(self, coefficients: Floats) -> list[dict[str, float]]:
        """For each era, the intercept and the slope of each column in its own units."""
        fitted = dict(zip(self._terms, coefficients.tolist(), strict=True))
        scaled = {term: self.caution * coefficient for term, coefficient in fitted.items()}
        shared = {
            column.name: self.size * scaled[_Term("covariate", number)] / column.spread
            for number, column in enumerate(self.columns)
        }
        level = self.level + _VAGUE * self.size * fitted[_LEVEL]
        level -= sum(shared[column.name] * column.centre for column in self.columns)
        equations = []
        for number, era in enumerate(self.eras):
            intercept = level + self.size * scaled.get(_Term("era", era=number), 0)
            slopes = {}
            for model in np.flatnonzero(era).tolist():
                slope = scaled[_Term("model", model, number)]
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
