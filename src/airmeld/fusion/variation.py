"""The features by which `auto` lets the covariance differ from place to place."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from airmeld.arrays import Floats
from airmeld.fusion.points import positions_of
from airmeld.fusion.prediction import Transform
from airmeld.fusion.regressors import Column
from airmeld.geostat.geometry import cluster_centres
from airmeld.geostat.structure import Features, Structure
from airmeld.observations import Observations

_SITES_PER_COLUMN = 15
"""A covariate needs this many sites to show how alike it makes them. So does a class."""
_MOST_COLUMNS = 10
_OBSERVATIONS_PER_REGION, _SITES_PER_REGION, _MOST_REGIONS = 150, 10, 24
_OBSERVATIONS_FOR_LEVEL = 50
_SURROUNDING = 16


@dataclass(frozen=True)
class Surroundings:
    """The level of the readings around a place. It stands in for a model's.

    On a logarithm, instruments in clean air disagree far more than those in smoke. One share of
    noise for both would smooth real peaks away.
    """

    tree: KDTree
    values: Floats

    def at(self, xyz: Floats) -> Floats:
        km, found = self.tree.query(xyz, _SURROUNDING + 1)
        reach = km / (km[:, -1:] + 1e-9)
        # No weight at the rim, for a seamless map. None at the centre, or a wild reading would
        # vouch for itself.
        weights = (1 - reach**2) ** 2 * np.minimum(4 * reach, 1) + 1e-12
        return np.average(self.values[found], axis=1, weights=weights)

    @classmethod
    def learn(cls, observations: Observations, transform: Transform) -> Self | None:
        """Only for a single step of monitors alone. A sparse record of many steps lost by it."""
        if (
            transform.bend is None
            or observations.model_names
            or observations.is_sensor.any()
            or observations.steps.count > 1
            or len(np.unique(observations.site)) < _OBSERVATIONS_FOR_LEVEL
        ):
            return None
        return cls(KDTree(positions_of(observations)), transform.apply(observations.value))


@dataclass(frozen=True)
class Variation:
    axes: tuple[Column, ...] = ()
    """Covariates that stay the same at a site. They also drive the variance."""
    level: Column | None = None
    """The models' level, or that of the `surroundings`."""
    centres: Floats = field(default_factory=lambda: np.empty((0, 3)))
    """Of regions with soft borders. Far from all of them, the variance is the usual one."""
    width_km: float = 1.0
    surroundings: Surroundings | None = None

    @classmethod
    def learn(
        cls,
        observations: Observations,
        columns: tuple[Column, ...],
        base: Floats,
        surroundings: Surroundings | None,
    ) -> Self:
        _, first, site = np.unique(observations.site, return_index=True, return_inverse=True)

        def is_axis(column: Column) -> bool:
            values = column.at(observations.covariates)
            sites = len(first) if column.category is None else np.sum(values[first] > 0)
            return bool((values == values[first][site]).all() and sites >= _SITES_PER_COLUMN)

        most = min(len(first) // _SITES_PER_COLUMN, _MOST_COLUMNS)
        axes = tuple(sorted(filter(is_axis, columns), key=lambda c: c.category is not None))[:most]
        level, name = None, "model level"
        if surroundings:
            base, name = surroundings.at(positions_of(observations)), "surrounding level"
        if len(base) >= _OBSERVATIONS_FOR_LEVEL and base.std() > 1e-9 * np.abs(base).max():
            level = Column.of(name, 0, base.clip(*np.quantile(base, [0.01, 0.99])), base.std())
        count = min(len(base) // _OBSERVATIONS_PER_REGION, len(first) // _SITES_PER_REGION)
        centres = cluster_centres(positions_of(observations)[first], min(count, _MOST_REGIONS))
        if len(centres) < 2:
            return cls(axes, level, surroundings=surroundings)
        width_km = float(np.median(KDTree(centres).query(centres, [2])[0])) / 3
        return cls(axes, level, centres, width_km, surroundings)

    def features(self, xyz: Floats, base: Floats, covariates: Floats) -> Features:
        axes = np.reshape([column.at(covariates) for column in self.axes], (-1, len(xyz))).T
        if self.surroundings:
            base = self.surroundings.at(xyz)
        level = [self.level.at(base[:, None])] if self.level else []
        widths = cdist(xyz, self.centres) / self.width_km
        closeness = (1 + widths) * np.exp(-widths)
        regions = closeness / (closeness.sum(axis=1, keepdims=True) + 0.25)
        return Features(axes, np.column_stack([axes.clip(-3, 3), *level, regions]))

    def parameters(self, structure: Structure) -> dict[str, Any]:
        if not len(structure.variance_slopes):
            return {}
        return {
            "variation": {
                "axes": [asdict(column) for column in self.axes],
                "axis_km": structure.axis_km.tolist(),
                "level": self.level and asdict(self.level),
                "region_centres_km": self.centres.tolist(),
                "region_width_km": self.width_km,
                "variance_slopes": structure.variance_slopes.tolist(),
                "noise_slopes": structure.noise_slopes.tolist(),
            }
        }
