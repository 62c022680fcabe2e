"""Predicts each observation without its fold. No method is known here by name."""

from collections.abc import Callable

import numpy as np

from airmeld.arrays import Floats
from airmeld.blocks import Runner
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.folds import Folds, Group
from airmeld.fusion.methods import FEWEST_TO_FIT, Method, Settings
from airmeld.fusion.offsets import Frozen
from airmeld.fusion.points import Points, at_observations, samples_of
from airmeld.geostat.neighbourhood import Pool
from airmeld.geostat.samples import Exclusion
from airmeld.geostat.search import NONE
from airmeld.metrics.scores import crps
from airmeld.observations import Observations

COLUMNS = ("estimate", "sd", "low", "high", "crps")
"""`low` and `high` are the 5% and 95% quantiles."""


def withheld_predictions(
    method: Method,
    settings: Settings,
    observations: Observations,
    folds: Folds,
    leaky_targets: Observations | None,
    known_before: Callable[[int], Observations] | None,
    run: Runner,
) -> Floats:
    """The `COLUMNS`, as rows. They are NaN for what is no target, or has too little to learn from.

    With `leaky_targets`, a separate offset is fitted to every observation, withheld or not, and
    each prediction is made at that row's place in them. That is Becker et al.'s (2023) protocol.
    """
    targets = observations if leaky_targets is None else leaky_targets
    if (
        leaky_targets is not None
        and method.has_separate_offset
        and folds.shares_unseen
        and not observations.is_sensor.any()
    ):
        offset = Frozen(method.learn_offset(observations, settings), observations)
        estimator = method.learn(observations, settings, offset).condition(observations)
        return np.where(
            observations.soft < 0, _predict(estimator, targets, folds.exclusion), np.nan
        )

    def predict_group(group: Group) -> Floats | float:
        seen = observations[~group.unseen]
        if not folds.shares_unseen and len(seen) and known_before and observations.is_sensor.any():
            seen = known_before(int(folds.exclusion.lowest[group.targets[0]]))
        if np.sum(~seen.is_sensor) < (1 if settings.covariance else FEWEST_TO_FIT):
            return np.nan
        learned = method.learn(seen, settings)
        if not folds.shares_unseen:
            return _predict(learned.condition(seen), targets[group.targets], None)
        estimator = learned.condition(observations, group.unseen)
        return _predict(
            estimator, targets[group.targets], folds.exclusion.for_targets(group.targets)
        )

    results = np.full((len(COLUMNS), len(observations)), np.nan)
    for group, found in zip(folds.groups, run(predict_group, folds.groups), strict=True):
        results[:, group.targets] = found
    return results


def _predict(estimator: Estimator, targets: Observations, exclusion: Exclusion | None) -> Floats:
    def columns(points: Points, rows: slice) -> Floats:
        found = estimator.predict(points, exclusion and exclusion.for_targets(rows))
        score = crps(quantile=found.quantile, observed=targets.value[rows])
        return np.array(
            [found.estimate, found.sd, found.quantile(0.05), found.quantile(0.95), score]
        )

    return at_observations(columns, targets)


def distances_km(observations: Observations, exclusion: Exclusion) -> Floats:
    """From each observation to the nearest of its step that is not withheld with it."""
    samples = samples_of(observations)

    def distances(points: Points, rows: slice) -> Floats:
        pool = Pool(samples, samples.rows_between(points.step, points.step)[:, None])
        nearest = pool.nearest_rows(points.xyz, 1, exclusion.for_targets(rows))[:, 0]
        km = np.linalg.norm(samples.xyz[nearest] - points.xyz, axis=1)
        return np.where(nearest == NONE, np.inf, km)

    return at_observations(distances, observations)
