"""CAMP and RAMP: the model, corrected by one curve or by a curve for each place.

Both follow Becker et al. (2023), Elementa 11, 00025.
"""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.blocks import Recent, slices
from airmeld.errors import InputError
from airmeld.fusion.curves import Pairs, read_curves
from airmeld.fusion.offsets import Offset, OffsetValues
from airmeld.fusion.points import Points, samples_of
from airmeld.geostat.geometry import arc_to_km
from airmeld.geostat.neighbourhood import Pool
from airmeld.geostat.samples import Exclusion
from airmeld.geostat.search import NONE
from airmeld.observations import Observations

_SITES_AT_ONCE = 1 << 18
"""Points × stations, so that their table stays in cache."""


@dataclass(frozen=True)
class RampSettings:
    """The defaults are the paper's."""

    stations: int = 250
    window: int = 1
    """Steps on each side of the target's."""
    bins: int = 10
    monotone: bool = True
    radius: float = 25.0
    """In degrees of arc. The weight of RAMP is the share of its stations within this."""

    def __post_init__(self) -> None:
        limits = {"stations": (1, 5000), "window": (0, 1000), "bins": (1, 100), "radius": (0, 180)}
        for name, (low, high) in limits.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"--ramp-{name} must be from {low} to {high}, not {value}.")


@dataclass(frozen=True)
class Camp(Offset):
    base: Offset
    """What is corrected: the only model, or the composite."""
    curve: Floats

    @classmethod
    def learn(cls, observations: Observations, base: Offset, settings: RampSettings) -> Self:
        as_one_site = np.arange(len(observations))[None]
        pairs = Pairs(base.at_each(observations), observations.value, as_one_site)
        return cls(
            base, pairs.curves(np.zeros((1, 1), np.int32), settings.bins, settings.monotone)[0]
        )

    def at(self, points: Points, exclude: Exclusion | None = None) -> OffsetValues:
        mean, variance = read_curves(self.curve[None], self.base.at(points).value)
        return OffsetValues(mean, {"ramp_variance": variance})

    @property
    def parameters(self) -> dict[str, Any]:
        return self.base.parameters | {
            "camp_curve": self.curve[~np.isnan(self.curve[:, 0])].tolist()
        }

    @property
    def findings(self) -> list[str]:
        return self.base.findings


@dataclass(frozen=True)
class Ramp(Offset):
    """RAMP has nothing to learn: its curves come from the observations that condition it."""

    base: Offset
    settings: RampSettings
    weighted: bool

    def condition(self, observations: Observations) -> "ConditionedRamp":
        return ConditionedRamp(self, observations)

    @property
    def parameters(self) -> dict[str, Any]:
        return self.base.parameters | {"ramp": asdict(self.settings)}

    @property
    def findings(self) -> list[str]:
        return self.base.findings


class ConditionedRamp(Offset):
    follows_exclusions = True

    def __init__(self, ramp: Ramp, observations: Observations) -> None:
        self._settings, self._weighted = ramp.settings, ramp.weighted
        self._base = ramp.base
        self._modelled, self._observed = ramp.base.at_each(observations), observations.value
        self._samples = samples_of(observations)
        self._radius_km = arc_to_km(ramp.settings.radius, observations.surface)
        self._window_at = Recent(self._make_window)

    def at(self, points: Points, exclude: Exclusion | None = None) -> OffsetValues:
        curves, weight = self._curves(points, exclude)
        model = self._base.at(points).value
        mean, variance = read_curves(curves, model)
        diagnostics = {"ramp_variance": variance}
        if self._weighted:
            mean = weight * mean + (1 - weight) * model
            diagnostics["ramp_weight"] = weight
        return OffsetValues(mean, diagnostics)

    def diagnosis(self, points: Points, with_curves: bool) -> dict[str, Floats]:
        """The model's systematic error, model - λ1, and its random error, √λ2."""
        curves, weight = self._curves(points)
        model = self._base.at(points).value
        mean, variance = read_curves(curves, model)
        return {
            "model": model,
            "systematic_error": model - mean,
            "random_error": np.sqrt(np.maximum(variance, 0)),
            "ramp_weight": weight,
        } | ({"curves": curves} if with_curves else {})

    def _curves(self, points: Points, exclude: Exclusion | None = None) -> tuple[Floats, Floats]:
        """Each point's curve, and the share of its stations that lie within the radius."""
        settings = self._settings
        rows, pool, pairs = self._window_at(points.step)
        curves, weight = np.empty((len(points), settings.bins, 3)), np.empty(len(points))
        for part in slices(len(points), _SITES_AT_ONCE // settings.stations):
            xyz, own = points.xyz[part], exclude and exclude.for_targets(part)
            sites = pool.nearest_sites(xyz, settings.stations, own)
            labels = bans = None
            if own is not None:
                labels, bans = own.labels[rows], np.column_stack([own.lowest, own.highest])
            curves[part] = pairs.curves(sites, settings.bins, settings.monotone, labels, bans)
            weight[part] = pool.tree.share_within(xyz, sites, self._radius_km)
        return curves, weight

    def _make_window(self, step: int) -> tuple[Ints, Pool, Pairs]:
        rows = self._samples.rows_between(
            step - self._settings.window, step + self._settings.window
        )
        of_site = _by_site(self._samples.site[rows])
        pool = Pool(self._samples, np.append(rows, NONE)[of_site])
        return rows, pool, Pairs(self._modelled[rows], self._observed[rows], of_site)


def _by_site(site: Ints) -> Ints:
    """The positions in `site` that hold each site, as rows padded with `NONE`."""
    order = np.argsort(site, kind="stable")
    _, first, which, counts = np.unique_all(site[order])
    table = np.full((len(first), counts.max(initial=1)), NONE)
    table[which, np.arange(len(site)) - first[which]] = order
    return table
