"""Kriging with a regression and a global layer, and its update with further samples."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from airmeld.arrays import Floats, Ints, Mask, runs
from airmeld.blocks import run_blocks
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.global_layer import GlobalLayer, Regression
from airmeld.geostat.kriging import Kriging, Weights
from airmeld.geostat.samples import Exclusion, Samples
from airmeld.geostat.sparse_kriging import SparseKriging

_SPARSE_SITES = 256
"""Half as many do beside a second kind or other steps, which leave that bound loose in any case."""


@dataclass(frozen=True)
class Data:
    samples: Samples
    values: Floats
    design: Floats

    def __getitem__(self, rows: Ints | Mask | slice) -> "Data":
        return Data(self.samples[rows], self.values[rows], self.design[rows])

    def each_step(self, evaluate: Callable[[Floats, int, Floats], Floats]) -> Floats:
        """`evaluate(positions, step, design)` at every sample, joined along the last axis."""
        xyz, step = self.samples.xyz, self.samples.step
        parts = run_blocks(
            lambda run: evaluate(xyz[run], int(step[run.start]), self.design[run]), runs(step, 1024)
        )
        return np.concatenate(list(parts), axis=-1)


class _Local:
    """Local weights under the whole covariance. Their variance holds the layer's uncertainty."""

    def __init__(
        self, data: Data, covariance: Covariance, regression: Regression, quotas: Sequence[int]
    ) -> None:
        self.kriging = Kriging(data.samples, covariance, quotas)
        self.merge = self.kriging.coincidences.average
        self.design = np.column_stack([self.merge(column) for column in data.design.T])
        self._uncertainty = regression.covariance

    def variance(self, weights: Weights, design: Floats) -> Floats:
        return weights.variance + self.of_regression(design - weights.estimate_all(self.design))

    def of_regression(self, gap: Floats) -> Floats:
        """The regression's variance, given the part of the design that kriging does not carry."""
        return np.einsum("ij,ij->i", gap @ self._uncertainty, gap)


class LayeredKriging:
    """Takes the large scales from the layer fitted to `data`, and kriges only what that leaves."""

    def __init__(
        self,
        data: Data,
        covariance: Covariance,
        regression: Regression,
        layer: GlobalLayer,
        quotas: Sequence[int],
    ) -> None:
        self.covariance, self.regression, self.quotas = covariance, regression, quotas
        self._layer = layer
        self._local = _Local(data, covariance, regression, quotas)
        large = data.design @ regression.coefficients + layer.at_samples(data.samples)
        large += self.shared_error(data.samples)
        self._residuals = self._local.merge(data.values - large)
        kept = self._local.kriging.samples
        first_kind = kept.kind == 0
        most = (
            _SPARSE_SITES if first_kind.all() and len(kept.step_days) == 1 else _SPARSE_SITES // 2
        )
        self._sparse = SparseKriging(
            kept[first_kind], covariance, self._local.design[first_kind], most
        )

    def shared_error(self, samples: Samples) -> Floats:
        return self._layer.shared_error[samples.step] * (samples.kind > 0)

    def predict(self, targets: Floats, step: int, design: Floats) -> Floats:
        """The mean and the variance of the field, as two rows."""
        local = self._local
        whole = local.kriging.weigh(targets, step)
        rest = local.kriging.reweigh(targets, step, whole.rows, self._layer.remainder)
        mean = design @ self.regression.coefficients + self._layer.at(targets, step)
        mean += rest.estimate(self._residuals)
        carried, sparse_variance = self._sparse.at(targets, step)
        sparse_variance += local.of_regression(design - carried)
        return np.array([mean, np.minimum(local.variance(whole, design), sparse_variance)])


class UpdatedKriging:
    """Adds samples that the layer was not fitted to, any of which a target may exclude.

    Kriging is linear, so E[f | old, new] = E[f | old] + Σ λ (new - E[new | old]), where λ are the
    weights of the new samples among all. Local weights stand in for those.
    """

    def __init__(self, base: LayeredKriging, data: Data, is_new: Mask, trusted_sds: Floats) -> None:
        """A new sample counts as no further than `trusted_sds` from what the old ones foretold."""
        self._base = base
        self._local = _Local(data, base.covariance, base.regression, base.quotas)
        new = data[is_new]
        mean, variance = new.each_step(base.predict)
        mean += base.shared_error(new.samples)
        noise = new.samples.error_variance + new.samples.lasting_variance
        limit = trusted_sds[is_new] * np.sqrt(variance + noise + 1e-300)
        surprises = np.zeros(len(is_new))
        surprises[is_new] = np.clip(new.values - mean, -limit, limit)
        self._surprises = self._local.merge(surprises)

    def predict(
        self, targets: Floats, step: int, design: Floats, exclude: Exclusion | None
    ) -> Floats:
        mean, variance = self._base.predict(targets, step, design)
        weights = self._local.kriging.weigh(targets, step, exclude)
        variance = np.minimum(variance, self._local.variance(weights, design))
        return np.array([mean + weights.estimate(self._surprises), variance])
