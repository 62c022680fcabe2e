"""Observations and targets in the terms that `geostat` takes."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from airmeld.arrays import Floats, runs
from airmeld.blocks import run_blocks
from airmeld.geostat.samples import Samples
from airmeld.observations import Observations


@dataclass(frozen=True)
class Points:
    """Places at one step, with a column for each model and each covariate there."""

    xyz: Floats
    step: int
    models: Floats
    covariates: Floats

    def __len__(self) -> int:
        return len(self.xyz)

    @cached_property
    def model(self) -> Floats:
        return mean_of_models(self.models)


def mean_of_models(models: Floats) -> Floats:
    """Of those that have a value. NaN where none has."""
    present = ~np.isnan(models)
    count = present.sum(axis=1)
    return np.where(present, models, 0).sum(axis=1) / np.where(count > 0, count, np.nan)


def positions_of(observations: Observations) -> Floats:
    return observations.surface.cartesian(observations.north, observations.east)


def samples_of(observations: Observations) -> Samples:
    return Samples(
        xyz=positions_of(observations),
        step=observations.step,
        site=observations.site,
        kind=observations.kind,
        error_variance=observations.error_variance,
        lasting_variance=np.zeros(len(observations)),
        step_days=observations.steps.days,
    )


def at_observations(
    evaluate: Callable[[Points, slice], Floats], observations: Observations
) -> Floats:
    """`evaluate(points, rows)` for all the rows, on all cores, joined along the last axis."""
    xyz = positions_of(observations)
    models, covariates = observations.models, observations.covariates

    def evaluate_run(rows: slice) -> Floats:
        step = int(observations.step[rows.start])
        return evaluate(Points(xyz[rows], step, models[rows], covariates[rows]), rows)

    return np.concatenate(list(run_blocks(evaluate_run, runs(observations.step, 1024))), axis=-1)
