"""Kriging from a sparse selection of the whole network, for the variance far from it.

There, the nearest few samples all lie on one side, and their variance is too high and streaky.
Any subset of the samples gives an upper bound on the variance that all of them leave. So the lower
of the local variance and this one is still safe, and it is smooth where the local one is not.
"""

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from airmeld.arrays import Floats
from airmeld.blocks import Recent
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.geometry import farthest_first
from airmeld.geostat.samples import Samples


class SparseKriging:
    def __init__(self, samples: Samples, covariance: Covariance, values: Floats, most: int) -> None:
        """`values` has a row for each sample, and a column for each thing to krige.

        Up to `most` sites are used.
        """
        sites, first = np.unique(samples.site, return_index=True)
        spread = np.isin(samples.site, sites[farthest_first(samples.xyz[first], most)[0]])
        self._samples, self._values = samples[spread], values[spread]
        self._covariance = covariance
        kept, steps = self._samples, len(samples.step_days)
        self._by_site = np.lexsort((kept.step, kept.site))
        # Twice the steps apart, so that a site's closest key is always one of its own.
        self._keys = (kept.site * 2 * steps + kept.step)[self._by_site]
        self._site_keys = np.unique(kept.site) * 2 * steps
        self._selection_at = Recent(self._select)

    def at(self, targets: Floats, step: int) -> tuple[Floats, Floats]:
        """The kriged values, and the error variance of the field."""
        xyz, lags, whitener, values = self._selection_at(step)
        kriged, explained = np.empty((len(targets), values.shape[1])), np.empty(len(targets))
        for block, towards in self._covariance.in_blocks(targets, xyz, lags):
            whitened = towards @ whitener.T
            kriged[block] = whitened @ values
            explained[block] = np.einsum("ij,ij->i", whitened, whitened)
        return kriged, np.maximum(self._covariance.sill - explained, 0)

    def _select(self, step: int) -> tuple[Floats, Floats, Floats, Floats]:
        """Each site's sample closest in time: positions, lags, L⁻¹, and the values times L⁻¹."""
        samples, covariance = self._samples, self._covariance
        keys, wanted = self._keys, self._site_keys + step
        later = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
        earlier = np.maximum(later - 1, 0)
        is_closer = abs(keys[later] - wanted) < abs(keys[earlier] - wanted)
        rows = self._by_site[np.where(is_closer, later, earlier)]
        chosen = samples[rows]
        lags = samples.step_days[chosen.step] - samples.step_days[step]
        noise = covariance.nugget + chosen.error_variance + chosen.lasting_variance
        matrix = covariance.between(chosen.xyz, chosen.xyz, lags, lags)
        factor = cholesky(matrix + np.diag(noise + 1e-8 * covariance.sill), lower=True)
        whitener = solve_triangular(factor, np.eye(len(chosen)), lower=True)
        return chosen.xyz, lags, whitener, whitener @ self._values[rows]
