"""Which samples inform a target in space and time.

Sites are picked first and times second, so a long record at the nearest site cannot crowd out the
other sites. Two thirds of a neighbourhood are the nearest samples of the target's own step. The
rest come from the nearest sites at the closest other steps, two from each.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.blocks import Recent
from airmeld.geostat.samples import Exclusion, Samples
from airmeld.geostat.search import NONE, SiteTree


class Pool:
    """Sites that each offer a few samples: one row of `rows` each, padded with `NONE`."""

    def __init__(self, samples: Samples, rows: Ints) -> None:
        self.rows = rows.astype(np.int32)
        self.tree = _tree_of(samples.xyz[rows[:, 0], :3].tobytes())

    def nearest_sites(self, targets: Floats, count: int, exclude: Exclusion | None) -> Ints:
        """Each target's nearest sites, passing over those whose samples share a banned label."""
        if exclude is not None:
            labels = exclude.labels[self.rows]
            shared = ((labels == labels[:, :1]) | (self.rows == NONE)).all(axis=1)
            exclude = replace(exclude, labels=np.where(shared, labels[:, 0], NONE))
        return self.tree.nearest(targets[:, :3], min(count, len(self.rows)), exclude)

    def nearest_rows(self, targets: Floats, count: int, exclude: Exclusion | None) -> Ints:
        """The samples on offer at each target's nearest sites."""
        sites = self.nearest_sites(targets, count, exclude)
        padded = np.vstack([self.rows, np.full_like(self.rows[:1], NONE)])
        rows = padded.take(sites, axis=0).reshape(len(targets), -1)
        if exclude is not None:
            labels = exclude.labels[rows]
            rows[(exclude.lowest[:, None] <= labels) & (labels <= exclude.highest[:, None])] = NONE
        return rows


@lru_cache(maxsize=8)
def _tree_of(positions: bytes) -> SiteTree:
    """A network mostly has the same sites from one step to the next."""
    return SiteTree(np.frombuffer(positions).reshape(-1, 3).copy())


class Neighbourhood:
    """Finds up to `quotas[kind]` samples of each kind for any target."""

    def __init__(self, samples: Samples, quotas: Sequence[int], past_only: bool = False) -> None:
        self._samples = samples
        self._quotas = quotas
        self._past_only = past_only
        by_site = np.lexsort((samples.step, samples.site))
        kinds = samples.kind[by_site]
        self._records = [_Records(samples, by_site[kinds == kind]) for kind in range(len(quotas))]
        self._pools_at = Recent(self._make_pools)

    def rows(self, targets: Floats, step: int, exclude: Exclusion | None = None) -> Ints:
        """The neighbours of targets at one step, as (targets, neighbours) rows of the samples."""
        found = [pool.nearest_rows(targets, count, exclude) for pool, count in self._pools_at(step)]
        return np.hstack(found) if found else np.empty((len(targets), 0), dtype=np.int32)

    def _make_pools(self, step: int) -> list[tuple[Pool, int]]:
        """The pools to draw on, and the number of sites to take from each."""
        samples = self._samples
        at_step = samples.rows_between(step, step)
        draws = []
        for kind, (quota, records) in enumerate(zip(self._quotas, self._records, strict=True)):
            now = at_step[samples.kind[at_step] == kind]
            sites, others = records.count_others(step, self._past_only)
            now_count = min(len(now), quota - min(quota // 3, others))
            if now_count:
                draws.append((Pool(samples, now[:, None]), now_count))
            room = quota - now_count
            if 0 < others <= room:
                every = records.closest_others(step, others, self._past_only)
                draws.append((Pool(samples, every[every != NONE][:, None]), others))
            elif room and others:
                # Two steps a site, or one if sites have no more, or more if sites are few.
                each = max(min(2, room, others // sites), room // sites)
                closest = records.closest_others(step, each, self._past_only)
                draws.append((Pool(samples, closest), room // each))
        return draws


class _Records:
    """Samples in order of site and then step, for finding each site's closest other steps."""

    def __init__(self, samples: Samples, rows: Ints) -> None:
        self._rows = rows
        self._steps = samples.step[rows]
        sites, self._starts = np.unique(samples.site[rows], return_index=True)
        self._stops = np.append(self._starts[1:], len(rows))[: len(sites)]
        self._keys = samples.site[rows] * len(samples.step_days) + self._steps
        self._site_keys = sites * len(samples.step_days)

    def _split(self, step: int, past_only: bool) -> tuple[Ints, Ints]:
        """Where each site's earlier samples stop, and where its later ones start."""
        keys = self._site_keys + step
        later = self._stops if past_only else np.searchsorted(self._keys, keys, side="right")
        return np.searchsorted(self._keys, keys), later

    def count_others(self, step: int, past_only: bool) -> tuple[int, int]:
        """The number of sites with samples at other steps, and the number of those samples."""
        earlier, later = self._split(step, past_only)
        others = (earlier - self._starts) + (self._stops - later)
        return int(np.count_nonzero(others)), int(others.sum())

    def closest_others(self, step: int, count: int, past_only: bool) -> Ints:
        """For each such site, its `count` samples closest in time. Ties go to the earlier."""
        earlier, later = self._split(step, past_only)
        reach = np.arange(count)
        near = np.hstack([earlier[:, None] - 1 - reach, later[:, None] + reach])
        exists = (near >= self._starts[:, None]) & (near < self._stops[:, None])
        near = np.where(exists, near, 0)
        lag = np.where(exists, np.abs(self._steps[near] - step), np.inf)
        best = np.argsort(lag, axis=1, kind="stable")[:, :count]
        rows = np.take_along_axis(np.where(exists, self._rows[near], NONE), best, axis=1)
        return rows[rows[:, 0] != NONE]
