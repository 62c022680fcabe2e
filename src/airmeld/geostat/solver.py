"""The simple kriging system of each target, solved eight at a time.

Adjacent targets mostly share their neighbours. So targets are gathered into jobs with one set of
neighbours each, a job is factorised once, and jobs of like length run side by side in lanes.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from airmeld.arrays import Floats, Ints
from airmeld.geostat.compiled import kernel, subroutine
from airmeld.geostat.correlation import field_covariance
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.lanes import WIDTH, Lanes, decay, if_greater, load, pack, repeat, sqrt, store
from airmeld.geostat.samples import Samples
from airmeld.geostat.search import NONE

# The columns of a table of samples or targets. Any extra axes follow.
DAY, SITE, LASTING, ERROR, SHARES, X, Y, Z = range(8)

_LONGEST_JOB = 64
_MOST_TABULATED, _BUCKETS = 1024, 4096
_REDUNDANT = 1e-11
"""A neighbour with less than this share of its variance unexplained by the others is skipped."""


def sample_table(samples: Samples) -> Floats:
    days = samples.step_days[samples.step]
    columns = [days, samples.site, samples.lasting_variance, samples.error_variance]
    table = np.column_stack([*columns, samples.kind > 0, samples.xyz])
    return np.ascontiguousarray(table, dtype=float)


def target_table(xyz: Floats, day: float) -> Floats:
    table = np.zeros((len(xyz), X + xyz.shape[1]))
    table[:, X:], table[:, DAY], table[:, SITE] = xyz, day, NONE
    return table


def solve(
    samples: Floats, targets: Floats, neighbours: Ints, covariance: Covariance
) -> tuple[Floats, Floats]:
    """The weights K⁻¹k of each target's neighbours, and the variance C(0) - kᵀK⁻¹k that remains.

    The nugget and the errors sit on the diagonal of K only. A `NONE` neighbour gets no weight.
    """
    neighbours = np.ascontiguousarray(neighbours, dtype=np.int32)
    weights, explained = np.zeros(neighbours.shape), np.zeros(len(targets))
    shared = covariance.shared
    if neighbours.size:
        first, length, following = _gather_jobs(neighbours)
        first = first[np.argsort(-length, kind="stable")]
        fading = np.array([shared.sill, shared.wander, 1 / shared.scale_days])
        model = (covariance.packed, float(covariance.nugget), fading)
        samples, neighbours, pairs = _tabulated(samples, neighbours, len(first), model)
        _solve_jobs(
            samples, targets, neighbours, first, following, pairs, *model, weights, explained
        )
    prior = (
        covariance.sill + targets[:, LASTING] + (shared.sill + shared.wander) * targets[:, SHARES]
    )
    return weights, np.maximum(prior - explained, 0)


def _tabulated(
    samples: Floats, neighbours: Ints, jobs: int, model: tuple[Floats, float, Floats]
) -> tuple[Floats, Ints, Floats]:
    """Many jobs among few samples meet each pair again and again, so it is worked out once.

    Then this gives those samples alone, the neighbours numbered among them, and their covariances.
    """
    most = int(min(neighbours.shape[1] * np.sqrt(jobs) / 4, _MOST_TABULATED))
    used, renumbered = _distinct(neighbours, most)
    if not 0 < len(used) <= most:
        return samples, neighbours, np.empty((0, 0))
    packs = pack(samples[used])
    pairs = np.empty((len(used), len(packs), WIDTH))
    _fill_pairs(samples[used], packs, model[0], model[2], pairs)
    return samples[used], renumbered, pairs.reshape(len(used), -1)


@kernel
def _distinct(neighbours: Ints, most: int) -> tuple[Ints, Ints]:
    """The samples in order of appearance, and their places there. It stops past `most`."""
    used, count = np.empty(most + 1, np.int64), 0
    places = np.empty(neighbours.shape, np.int32)
    buckets = np.empty(_BUCKETS, np.int32)
    for bucket in range(_BUCKETS):
        buckets[bucket] = NONE
    for target in range(len(neighbours)):
        for slot in range(neighbours.shape[1]):
            sample = neighbours[target, slot]
            bucket = (sample * 40503) & (_BUCKETS - 1)
            while buckets[bucket] != NONE and used[buckets[bucket]] != sample:
                bucket = (bucket + 1) & (_BUCKETS - 1)
            if buckets[bucket] == NONE and sample != NONE:
                buckets[bucket], used[count] = count, sample
                count += 1
                if count > most:
                    return used, places
            places[target, slot] = buckets[bucket]
    return used[:count], places


@kernel
def _fill_pairs(
    samples: Floats, packs: Floats, terms: Floats, shared: Floats, pairs: Floats
) -> None:
    points = np.empty((2, samples.shape[1], WIDTH))
    for row in range(len(samples)):
        for column in range(samples.shape[1]):
            store(points, (0, column), samples[row, column])
        for other in range(len(packs)):
            for column in range(samples.shape[1]):
                store(points, (1, column), load(packs, (other, column)))
            store(pairs, (row, other), _covariance(points, 0, 1, terms, shared))


def as_matrix(weights: Floats, neighbours: Ints, width: int) -> csr_array:
    """A sparse matrix with a row for each target. A `NONE` neighbour must have no weight."""
    starts = np.arange(len(weights) + 1) * weights.shape[1]
    entries = (weights.ravel(), np.maximum(neighbours, 0).ravel(), starts)
    return csr_array(entries, shape=(len(weights), width))


@kernel
def weighted_sum(weights: Floats, neighbours: Ints, values: Floats) -> Floats:
    """For each target, the sum of its neighbours' values times their weights."""
    total = np.empty(len(weights))
    for target in range(len(weights)):
        running = 0.0
        for slot in range(weights.shape[1]):
            if neighbours[target, slot] != NONE:
                running += weights[target, slot] * values[neighbours[target, slot]]
        total[target] = running
    return total


@kernel
def _gather_jobs(neighbours: Ints) -> tuple[Ints, Ints, Ints]:
    """Chain targets with equal neighbours: each job's first target and length, and the links."""
    targets, count = neighbours.shape
    first, length = np.empty(targets, np.int64), np.empty(targets, np.int64)
    following = np.empty(targets, np.int64)
    open_jobs = np.empty(4 * targets + 1, np.int64)  # A collision only costs a factorisation.
    for bucket in range(len(open_jobs)):
        open_jobs[bucket] = NONE
    jobs = 0
    for target in range(targets):
        digest = 0
        for slot in range(count):
            digest += neighbours[target, slot] * (neighbours[target, slot] + 7919)
        bucket = digest % len(open_jobs)
        job = open_jobs[bucket]
        differs = 1
        if job != NONE and length[job] < _LONGEST_JOB:
            differs = 0
            for slot in range(count):
                differs |= neighbours[target, slot] ^ neighbours[first[job], slot]
        if differs:
            job = open_jobs[bucket] = jobs
            first[job], length[job] = NONE, 0
            jobs += 1
        following[target], first[job] = first[job], target
        length[job] += 1
    return first[:jobs], length[:jobs], following


@kernel
def _solve_jobs(
    samples: Floats,
    targets: Floats,
    neighbours: Ints,
    first: Ints,
    following: Ints,
    pairs: Floats,
    terms: Floats,
    nugget: float,
    shared: Floats,
    weights: Floats,
    explained: Floats,
) -> None:
    count, columns = neighbours.shape[1], samples.shape[1]
    points = np.empty((count + 1, columns, WIDTH))  # The neighbours, then the target.
    present = np.empty((count, WIDTH))
    # Rows of the Cholesky factor, packed, with reciprocals on the diagonal. The last is L⁻¹k.
    factor = np.empty((_row_start(count + 1), WIDTH))
    last = _row_start(count)
    current, members = np.empty(WIDTH, np.int64), np.empty((count, WIDTH), np.uint64)

    for batch in range(0, len(first), WIDTH):
        for lane in range(WIDTH):
            current[lane] = first[min(batch + lane, len(first) - 1)]
            for slot in range(count):
                sample = neighbours[current[lane], slot]
                present[slot, lane], members[slot, lane] = sample != NONE, max(sample, 0)
                for column in range(columns):
                    points[slot, column, lane] = samples[max(sample, 0), column]

        for row in range(count):
            if len(pairs):
                _look_up_row(pairs, members, row, factor)
            else:
                _fill_row(points, row, terms, shared, factor)
            known = _eliminate(row, factor)
            variance = (
                _covariance(points, row, row, terms, shared) + load(points, (row, ERROR)) + nugget
            )
            pivot = variance - known
            reciprocal = if_greater(pivot, variance * _REDUNDANT, 1.0 / sqrt(pivot), 0.0)
            store(factor, _row_start(row) + row, reciprocal * load(present, row))

        while current[0] != NONE:  # The first lane has the longest job.
            for lane in range(WIDTH):
                for column in range(columns):
                    points[count, column, lane] = targets[max(current[lane], 0), column]
            _fill_row(points, count, terms, shared, factor)
            store(factor, last + count, _eliminate(count, factor))
            _substitute_back(factor, count)
            for lane in range(WIDTH):
                target = current[lane]
                if target != NONE:
                    for slot in range(count):
                        weights[target, slot] = factor[last + slot, lane]
                    explained[target] = factor[last + count, lane]
                    current[lane] = following[target]


@subroutine
def _row_start(row: int) -> int:
    return (row * (row + 1)) >> 1


@subroutine
def _covariance(points: Floats, i: int, j: int, terms: Floats, shared: Floats) -> Lanes:
    dx = load(points, (i, X)) - load(points, (j, X))
    dy = load(points, (i, Y)) - load(points, (j, Y))
    dz = load(points, (i, Z)) - load(points, (j, Z))
    lag = load(points, (i, DAY)) - load(points, (j, DAY))
    apart = load(points, (i, SITE)) - load(points, (j, SITE))
    lasting = if_greater(apart * apart, 0.0, 0.0, load(points, (i, LASTING)))
    if shared[0] + shared[1] > 0:
        both = load(points, (i, SHARES)) * load(points, (j, SHARES))
        sill = both * (shared[0] + if_greater(apart * apart, 0.0, 0.0, shared[1]))
        lasting += sill * decay(if_greater(lag, 0.0, lag, 0.0 - lag) * shared[2])
    squared = dx * dx + dy * dy + dz * dz
    for axis in range(Z + 1, points.shape[1]):
        along = load(points, (i, axis)) - load(points, (j, axis))
        squared += along * along
    return field_covariance(sqrt(squared), lag, terms) + lasting


@subroutine
def _fill_row(points: Floats, row: int, terms: Floats, shared: Floats, factor: Floats) -> None:
    for column in range(row):
        store(factor, _row_start(row) + column, _covariance(points, row, column, terms, shared))


@subroutine
def _look_up_row(pairs: Floats, members: NDArray[np.uint64], row: int, factor: Floats) -> None:
    start = np.uint64(_row_start(row))
    for lane in range(WIDTH):
        own = members[row, lane]
        for column in range(np.uint64(row)):
            factor[start + column, lane] = pairs[own, members[column, lane]]


@subroutine
def _eliminate(row: int, factor: Floats) -> Lanes:
    """Turn a row of covariances into one of the factor, and return its sum of squares."""
    start, squares, done = _row_start(row), repeat(0.0), 0
    for column in range(row):
        if column % 4 == 0:
            done = column if column + 4 <= row else 0
            if done:
                _subtract_earlier(factor, start, column)
        above = _row_start(column)
        value = load(factor, start + column)
        for k in range(done, column):
            value -= load(factor, start + k) * load(factor, above + k)
        value *= load(factor, above + column)
        store(factor, start + column, value)
        squares += value * value
    return squares


@subroutine
def _subtract_earlier(factor: Floats, start: int, column: int) -> None:
    """From four entries of a row at once, so that no sum waits for its own last step."""
    at, a = start + column, _row_start(column)
    b, c, d = a + column + 1, a + 2 * column + 3, a + 3 * column + 6
    first, second = load(factor, at), load(factor, at + 1)
    third, fourth = load(factor, at + 2), load(factor, at + 3)
    for k in range(column):
        known = load(factor, start + k)
        first -= known * load(factor, a + k)
        second -= known * load(factor, b + k)
        third -= known * load(factor, c + k)
        fourth -= known * load(factor, d + k)
    store(factor, at, first)
    store(factor, at + 1, second)
    store(factor, at + 2, third)
    store(factor, at + 3, fourth)


@subroutine
def _substitute_back(factor: Floats, count: int) -> None:
    """Turn the last row from L⁻¹k into the weights K⁻¹k."""
    last = _row_start(count)
    for row in range(count - 1, -1, -1):
        start = _row_start(row)
        weight = load(factor, last + row) * load(factor, start + row)
        store(factor, last + row, weight)
        for k in range(row):
            store(factor, last + k, load(factor, last + k) - weight * load(factor, start + k))
