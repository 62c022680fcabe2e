"""Predicts at all targets, block by block, on all cores."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.blocks import BLOCK_SIZE, run_blocks
from airmeld.fusion.alignment import AlignedModel
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.points import Points
from airmeld.grids import Surface
from airmeld.targets import Block, Targets

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Grids:
    """The models and covariates that are known everywhere."""

    surface: Surface
    models: Sequence[AlignedModel]
    covariates: Sequence[AlignedModel | None] = ()
    """None for one that only a column gives."""

    def at(self, steps: range) -> "Grids":
        """For these steps alone, of which the first counts as step 0."""
        ends = (steps.start, steps.stop - 1)
        models = [model.between(*ends) for model in self.models]
        return Grids(self.surface, models, [c and c.between(*ends) for c in self.covariates])

    def points(self, block: Block) -> Points:
        """A point that lies off one of its step's models gets no model at all."""
        place = (block.north, block.east, block.step)
        xyz = self.surface.cartesian(block.north, block.east)
        models = np.empty((len(xyz), 0)) if block.models is None else block.models
        if self.models:
            models = np.column_stack([model.sample(*place) for model in self.models])
            now = [model.covers[block.step] for model in self.models]
            models[np.isnan(models[:, now]).any(axis=1)] = np.nan
        covariates = np.full((len(xyz), len(self.covariates)), np.nan)
        if block.covariates is not None:
            covariates[:] = block.covariates
        for own, grid in zip(covariates.T, self.covariates, strict=True):
            if grid is not None:
                np.copyto(own, grid.sample(*place), where=np.isnan(own))
        return Points(xyz, block.step, models, covariates)


def evaluate_at(
    evaluate: Callable[[Points], dict[str, Floats]],
    targets: Targets,
    grids: Grids,
    shows_progress: bool = False,
) -> dict[str, Floats]:
    """Each named array, with a row for every target. It is NaN for one that is in no block."""

    def evaluate_block(block: Block) -> tuple[Ints, dict[str, Floats]]:
        return block.slots, evaluate(grids.points(block))

    results: dict[str, Floats] = {}
    done = 0
    for slots, arrays in run_blocks(evaluate_block, targets.blocks(BLOCK_SIZE)):
        for name, values in arrays.items():
            if name not in results:
                results[name] = np.full((len(targets), *values.shape[1:]), np.nan)
            results[name][slots] = values
        done += len(values)
        if shows_progress:
            log.debug("Predicting", extra={"progress": (done, len(targets))})
    return results


def predict_at(
    estimator: Estimator, targets: Targets, grids: Grids, quantiles: Sequence[float] = ()
) -> dict[str, Floats]:
    def variables(points: Points) -> dict[str, Floats]:
        found = estimator.predict(points)
        shown = {"estimate": found.estimate, "sd": found.sd, "offset": found.offset}
        shown |= {f"q{100 * q:02g}".replace(".", "_"): found.quantile(q) for q in quantiles}
        return shown | {"model": points.model, "field_sd": found.field_sd} | found.diagnostics

    return evaluate_at(variables, targets, grids)
