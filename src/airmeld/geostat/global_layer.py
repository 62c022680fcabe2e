"""The large scales of a field, fitted to every sample at once.

A local neighbourhood cannot see the large scales, and leaves a seam wherever its members change.
So each covariance term that reaches further than the spacing of a set of knots is carried by a
smooth basis on those knots (the predictive process of Banerjee et al. 2008). Only what is left is
kriged locally, and that fades before the edge of a neighbourhood can show. With no more sites
than knots, the layer is kriging from all the samples.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce

import numpy as np
from scipy.linalg import cholesky, solve_triangular
from scipy.sparse.linalg import LinearOperator, cg

from airmeld.arrays import Floats, Ints
from airmeld.blocks import Recent, cores, slices
from airmeld.geostat.compiled import kernel
from airmeld.geostat.covariance import Covariance, Term
from airmeld.geostat.geometry import COINCIDENT_KM, farthest_first
from airmeld.geostat.samples import Samples
from airmeld.geostat.vecchia import Conditionals, Whitener

_FEWEST_KNOTS, _MOST_KNOTS = 256, 1024
_STEPS_AT_ONCE, _BLOCKS_KEPT = 16, 16
"""The blocks are for each core."""
_BASIS_ENTRIES = 10_000_000
"""Sites × knots. Very large networks get fewer knots, to bound memory and time."""


@dataclass(frozen=True)
class GlobalLayer:
    knots: Floats
    """Each is the farthest site from those before it."""
    terms: tuple[Term, ...]
    weights: Floats
    """(terms, steps, knots). The layer is the sum of weight × covariance with the knot."""
    remainder: Covariance
    """The covariance of what the layer leaves to local kriging."""
    shared_error: Floats
    """At each step, of the samples that are not of the first kind."""

    def at(self, targets: Floats, step: int) -> Floats:
        chunk, within = divmod(step, _STEPS_AT_ONCE)
        return self._at_many_steps(targets.tobytes(), chunk)[:, within]

    def at_samples(self, samples: Samples) -> Floats:
        """Each place is worked out once, for all the steps."""
        _, first, site = np.unique(samples.site, return_index=True, return_inverse=True)
        return _summed(self.knots, self.terms, self.weights, samples.xyz[first])[site, samples.step]

    @cached_property
    def _at_many_steps(self) -> Recent[Floats]:
        """The covariances cost the most, and a map asks for the same blocks at every step."""
        knots, terms, weights = self.knots, self.terms, self.weights

        def evaluate(positions: bytes, chunk: int) -> Floats:
            targets = np.frombuffer(positions).reshape(-1, knots.shape[1])
            steps = weights[:, chunk * _STEPS_AT_ONCE : (chunk + 1) * _STEPS_AT_ONCE]
            return _summed(knots, terms, steps, targets)

        return Recent(evaluate, _BLOCKS_KEPT * cores())


def _summed(knots: Floats, terms: tuple[Term, ...], weights: Floats, targets: Floats) -> Floats:
    """The layer, as (targets, steps)."""
    total = np.zeros((len(targets), weights.shape[1]))
    for term, own in zip(terms, weights, strict=True):
        for block, matrix in Covariance((term,)).in_blocks(targets, knots):
            total[block] += matrix @ own.T
    return total


@dataclass(frozen=True)
class Regression:
    coefficients: Floats
    covariance: Floats


def fit_global_layer(
    samples: Samples,
    conditionals: Conditionals,
    values: Floats,
    design: Floats,
    covariance: Covariance,
) -> tuple[Regression, GlobalLayer]:
    """Fit the layer together with a regression, whose coefficients have standard normal priors."""
    # Some noise keeps the system regular. Local kriging restores an exact fit afterwards.
    noise = max(covariance.nugget, 1e-4 * covariance.sill, 1e-9 * np.sum(design**2) / len(design))
    whole = Whitener(samples, conditionals, replace(covariance, nugget=noise))
    pulled = np.column_stack([whole.times_precision(column) for column in design.T])
    uncertainty = np.linalg.inv(np.eye(design.shape[1]) + design.T @ pulled).astype(float)

    _, first, site = np.unique(samples.site, return_index=True, return_inverse=True)
    sites = samples.xyz[first]
    count = np.clip(_BASIS_ENTRIES // len(sites), _FEWEST_KNOTS, _MOST_KNOTS)
    picks, gaps = farthest_first(sites, count)
    knots, spacing_km = sites[picks], max(float(gaps.max()), COINCIDENT_KM)
    wide = tuple(term for term in covariance.terms if term.scale_km > spacing_km and term.sill)
    bases = [_Basis(term, knots, sites, site, samples) for term in wide]
    narrow = [term for term in covariance.terms if term not in wide]
    remainder = Covariance(
        (*narrow, *(b.leftover(spacing_km) for b in bases)),
        covariance.nugget,
        replace(covariance.shared, sill=0),
    )
    rest = Whitener(samples, conditionals, replace(remainder, nugget=noise))
    shares, shared = samples.kind > 0, covariance.shared
    persistence = np.exp(-np.diff(samples.step_days) / shared.scale_days)

    def shared_error(dual: Floats) -> Floats:
        sums = np.bincount(samples.step, dual * shares, len(samples.step_days))
        return shared.sill * _spread_in_time(sums[:, None].astype(float), persistence)[:, 0]

    def times_covariance(vector: Floats) -> Floats:
        layers = sum(basis.times_covariance(vector) for basis in bases)
        layers += shares * shared_error(vector)[samples.step]
        return rest.times_covariance(vector) + layers + design @ (vector @ design)

    def times_rough_inverse(vector: Floats) -> Floats:
        return whole.times_precision(vector) - pulled @ (uncertainty @ (vector @ pulled))

    shape = (len(samples), len(samples))
    dual, _ = cg(
        LinearOperator(shape, times_covariance, dtype=float),
        values,
        M=LinearOperator(shape, times_rough_inverse, dtype=float),
        rtol=1e-4,
        maxiter=500,
    )
    weights = np.array([basis.knot_weights(dual) for basis in bases])
    weights = weights.reshape(len(wide), len(samples.step_days), len(knots))
    layer = GlobalLayer(knots, wide, weights, remainder, shared_error(dual))
    return Regression(dual @ design, uncertainty), layer


class _Basis:
    """One term, as independent functions of space that share a correlation in time."""

    def __init__(
        self, term: Term, knots: Floats, sites: Floats, site: Ints, samples: Samples
    ) -> None:
        alone = Covariance((term,))
        among_knots = alone.between(knots, knots) + 1e-9 * term.sill * np.eye(len(knots))
        self._term = term
        self._factor = cholesky(among_knots, lower=True)
        self._functions = np.empty((len(sites), len(knots)))
        for block in slices(len(sites), 2048):
            cross = alone.between(sites[block], knots)
            self._functions[block] = solve_triangular(self._factor, cross.T, lower=True).T
        # With many steps, one product with the sites' covariances costs less than two with these.
        is_worth_it = len(sites) < 2 * len(knots) and len(samples.step_days) > 1
        self._factors = [self._functions, self._functions.T]
        if is_worth_it:
            self._factors = [self._functions @ self._functions.T]
        self._cell = samples.step * len(sites) + site
        self._persistence = np.exp(-np.diff(samples.step_days) / (term.scale_days or np.inf))

    def leftover(self, spacing_km: float) -> Term:
        """What the functions miss between the knots, as a term of that reach."""
        carried = np.einsum("ij,ij->", self._functions, self._functions) / len(self._functions)
        sill = max(self._term.sill - float(carried), 1e-9 * self._term.sill)
        return Term("exponential", sill, spacing_km / 2, self._term.scale_days)

    def times_covariance(self, vector: Floats) -> Floats:
        return np.take(reduce(np.matmul, self._factors, self._spread(vector)), self._cell)

    def knot_weights(self, dual: Floats) -> Floats:
        return np.asarray(
            solve_triangular(self._factor.T, (self._spread(dual) @ self._functions).T).T
        )

    def _spread(self, dual: Floats) -> Floats:
        """A weight for each sample, as (steps, sites), times the correlation in time."""
        steps = len(self._persistence) + 1
        table = np.bincount(self._cell, dual, steps * len(self._functions)).reshape(steps, -1)
        return _spread_in_time(table.astype(float), self._persistence)


@kernel
def _spread_in_time(values: Floats, persistence: Floats) -> Floats:
    """Multiply by an exponential correlation in time, which is a running sum from each end."""
    result = np.empty(values.shape)
    for column in range(values.shape[1]):
        earlier = later = 0.0
        for step in range(len(values)):
            result[step, column] = earlier = earlier + values[step, column]
            earlier *= persistence[step] if step < len(persistence) else 0.0
        for step in range(len(values) - 2, -1, -1):
            later = persistence[step] * (later + values[step + 1, column])
            result[step, column] += later
    return result
