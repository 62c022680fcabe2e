"""Vecchia's (1988) approximation: each sample is conditioned on a few earlier ones only.

That gives a likelihood and a sparse inverse covariance at a cost linear in the samples. Steps are
taken in turn, and within a step the sites run from coarse to fine (Guinness 2018), so that the
first of them carry the large scales.

Samples of the first kind come first, and are conditioned on each other alone. So their part of the
likelihood is what it would be without the rest.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from airmeld.arrays import Floats, Ints, runs
from airmeld.blocks import BLOCK_SIZE, run_blocks, slices
from airmeld.geostat import solver
from airmeld.geostat.compiled import kernel
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.geometry import farthest_first
from airmeld.geostat.neighbourhood import Neighbourhood
from airmeld.geostat.samples import Exclusion, Samples
from airmeld.geostat.search import NONE

_NEIGHBOURS = 24
_ORDERED_SITES = 256
"""Past these, a random order serves as well as farthest-first, and is cheaper."""


@dataclass(frozen=True)
class Conditionals:
    """For each of some samples, the nearest of the samples that come earlier."""

    rows: Ints
    order: Ints
    """Each row's place in the conditioning order."""
    neighbours: Ints
    lots: Floats
    """The lowest are the first to be kept when there are too many."""

    @classmethod
    def among(cls, samples: Samples, most: int | None = None) -> Self:
        """For every sample, or for the `most` that tell the most about a covariance."""
        order, quotas = _coarse_to_fine(samples), samples.quotas(_NEIGHBOURS)
        # Rows early in their step are favoured, since only they say much about the large scales.
        place_in_step = order - np.searchsorted(samples.step, samples.step)
        lots = np.random.default_rng(0).random(len(samples)) * np.sqrt(place_in_step + 30)
        lots *= np.sqrt(np.bincount(samples.kind))[samples.kind]  # So is the rarer kind.
        rows = np.sort(np.argsort(lots)[:most])
        neighbours = np.full((len(rows), sum(quotas)), NONE, dtype=np.int32)
        is_first = samples.kind[rows] == 0
        neighbours[is_first] = _earlier(samples, order, rows[is_first], [_NEIGHBOURS])
        if not is_first.all():
            neighbours[~is_first] = _earlier(samples, order, rows[~is_first], quotas)
        return cls(rows, order[rows], neighbours, lots[rows])

    def thinned(self, most: int) -> Self:
        kept = np.sort(np.argsort(self.lots)[:most])
        return type(self)(*(column[kept] for column in vars(self).values()))

    def regress(
        self, table: Floats, covariance: Covariance, block: slice = slice(None)
    ) -> tuple[Floats, Floats]:
        """The weights of the earlier samples, and the variance that they leave, noise included."""
        targets = table[self.rows[block]]
        weights, variance = solver.solve(table, targets, self.neighbours[block], covariance)
        variance += covariance.nugget + targets[:, solver.ERROR]
        return weights, np.maximum(variance, 1e-9 * (covariance.sill + covariance.nugget))


def _earlier(samples: Samples, order: Ints, rows: Ints, quotas: list[int]) -> Ints:
    """For each of `rows`, the nearest samples that come before it, by the quota of each kind."""
    neighbours = np.full((len(rows), sum(quotas)), NONE, dtype=np.int32)
    neighbourhood = Neighbourhood(samples, quotas, past_only=True)

    def search(block: slice) -> None:
        own, xyz = order[rows[block]], samples.xyz[rows[block], :3]
        later = Exclusion(order, own, np.full(len(own), len(order)), xyz)
        found = neighbourhood.rows(xyz, int(samples.step[rows[block][0]]), later)
        neighbours[block, : found.shape[1]] = found

    list(run_blocks(search, runs(samples.step[rows], BLOCK_SIZE)))
    return neighbours


def _coarse_to_fine(samples: Samples) -> Ints:
    _, first, site = np.unique(samples.site, return_index=True, return_inverse=True)
    priority = np.random.default_rng(0).permutation(len(first))
    coarse = farthest_first(samples.xyz[first, :3], _ORDERED_SITES)[0]
    priority[coarse] = np.arange(-len(coarse), 0)
    return np.argsort(np.lexsort((priority[site], samples.kind, samples.step)))


class Whitener:
    """The sparse matrix W that turns values into independent unit innovations, so K ≈ (WᵀW)⁻¹."""

    def __init__(
        self,
        samples: Samples,
        conditionals: Conditionals,
        covariance: Covariance,
        scale: Floats | float = 1.0,
    ) -> None:
        """`conditionals` must cover every sample. `scale` multiplies each one's sd."""
        table = solver.sample_table(samples)
        columns = np.column_stack([conditionals.rows.astype(np.int32), conditionals.neighbours])
        entries = np.ones(columns.shape)

        def fill(block: slice) -> None:
            weights, variance = conditionals.regress(table, covariance, block)
            entries[block, 1:] = -weights
            entries[block] /= np.sqrt(variance)[:, None]

        list(run_blocks(fill, slices(len(columns), 2048)))
        entries /= np.reshape(scale, (-1, 1))
        self._rows = (entries, np.maximum(columns, 0))  # A missing neighbour has no weight.
        self.matrix = solver.as_matrix(entries, columns, len(entries))
        self._in_order = np.argsort(conditionals.order)

    @property
    def sd_given_others(self) -> Floats:
        entries, columns = self._rows
        return np.bincount(columns.ravel(), entries.ravel() ** 2).astype(float) ** -0.5

    def whiten(self, values: Floats) -> Floats:
        return solver.weighted_sum(*self._rows, np.ascontiguousarray(values))

    def times_precision(self, vector: Floats) -> Floats:
        return self.whiten(vector) @ self.matrix

    def times_covariance(self, vector: Floats) -> Floats:
        result = vector.copy()
        _substitute_twice(*self._rows, self._in_order, result)
        return result


@kernel
def _substitute_twice(entries: Floats, columns: Ints, in_order: Ints, vector: Floats) -> None:
    """Solve with Wᵀ and then with W, in place. Each row of W starts with its diagonal."""
    for place in range(len(in_order) - 1, -1, -1):
        row = in_order[place]
        solved = vector[row] = vector[row] / entries[row, 0]
        for slot in range(1, entries.shape[1]):
            vector[columns[row, slot]] -= entries[row, slot] * solved
    for place in range(len(in_order)):
        row = in_order[place]
        rest = vector[row]
        for slot in range(1, entries.shape[1]):
            rest -= entries[row, slot] * vector[columns[row, slot]]
        vector[row] = rest / entries[row, 0]
