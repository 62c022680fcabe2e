"""Finds the samples, or whole sites, that nothing around them supports."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import spsolve

from airmeld.arrays import Floats, Ints, Mask, number_rows
from airmeld.geostat.vecchia import Whitener

_MEDIAN_OF_NORMAL = 0.6745
_MOST_ROUNDS = 20
_MOST_SHARE = 0.05
"""Of the groups. More than this would be a feature of the field."""
_RIVALS = 0.5
"""The correlation between the errors with which two groups are foretold."""


def lone_shifts(
    whitener: Whitener, residuals: Floats, group: Ints, is_suspect: Mask, limit: float
) -> Floats:
    """How far each sample's group lies from what all others foretell, or 0 within `limit` sds.

    The worst are set aside first, so that a wild value does not take its neighbours with it.
    """
    rows = np.flatnonzero(is_suspect)
    if not len(rows):
        return np.zeros(len(group))
    group = number_rows(group[rows])
    members = sparse.csc_array(
        (np.ones(len(rows)), (rows, group)), (len(residuals), group.max() + 1)
    )
    effects = (whitener.matrix @ members).tocsc()
    precision = np.maximum((effects * effects).sum(axis=0), 1e-300)
    innovations = whitener.whiten(residuals)
    shifts, lone = np.zeros(len(precision)), np.zeros(len(precision), dtype=bool)
    most = max(_MOST_SHARE * len(lone), 1)
    for _ in range(_MOST_ROUNDS):
        sds = np.abs((innovations - effects @ shifts) @ effects) / np.sqrt(precision)
        # The median shows a variance that a wild value has inflated, and also one that is too low.
        typical = np.median(sds[group]) / _MEDIAN_OF_NORMAL
        sd = max(typical, np.clip(1.5 * typical, 0.02, 1))
        worst = sds > max(limit * sd, 0.7 * sds.max())
        if not worst.any():
            break
        worst[worst] = _leading(effects[:, np.flatnonzero(worst)], sds[worst])
        if np.sum(lone | worst) > most:
            break
        lone |= worst
        chosen = effects[:, np.flatnonzero(lone)]
        shifts[lone] = spsolve((chosen.T @ chosen).tocsc(), innovations @ chosen)
    return members @ shifts


def _leading(effects: sparse.csc_array, sds: Floats) -> Mask:
    """Two that disagree side by side both look wild. The wilder is set aside first."""
    overlap = (effects.T @ effects).tocoo()
    size = np.sqrt(overlap.diagonal())
    are_rivals = np.abs(overlap.data) > _RIVALS * size[overlap.row] * size[overlap.col]
    rank = np.argsort(np.argsort(sds, kind="stable"))
    beaten = overlap.row[are_rivals & (rank[overlap.row] < rank[overlap.col])]
    return ~np.isin(np.arange(len(sds)), beaten)
