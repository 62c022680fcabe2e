"""Least squares for thousands of splits at once, from sums that each block of rows contributes."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from airmeld.arrays import Floats, Ints, Mask
from airmeld.blocks import slices
from airmeld.calibration.equations import Candidate, Equation
from airmeld.calibration.pairs import Pairs
from airmeld.calibration.splits import Splits

_COLLINEAR = 1e-9
_ERRORS_AT_ONCE = 200_000
_RIDGE = 1e-13
"""Against sums near 1. It only gives an answer to a split that withholds all of some variation."""


@dataclass(frozen=True)
class Regression:
    candidate: Candidate
    rows: Mask
    """The pairs at which every term is defined. The other arrays hold only those."""
    columns: Floats
    """(rows, terms + 1): the terms, and then what they are fitted to."""
    slopes: Floats | None
    """For an inverted fit, (rows, terms with PM): those terms at PM = 1."""
    basis: Floats
    triangle: Floats
    """terms = basis @ triangle. Sums of the orthonormal basis lose no digits, where sums of
    terms like PM × RH × T × D would."""

    @classmethod
    def of(cls, candidate: Candidate, pairs: Pairs) -> Self:
        form, sensor = candidate.form, pairs.means[candidate.input]
        is_direct = candidate.direction == "direct"
        pm, target = (sensor, pairs.reference) if is_direct else (pairs.reference, sensor)
        columns = np.column_stack([form.columns(pm, pairs.means), target])
        rows = np.asarray(np.isfinite(columns).all(axis=1))
        slopes = (
            None if is_direct else form.columns(np.ones(len(pm)), pairs.means)[rows][:, form.has_pm]
        )
        basis, triangle = np.linalg.qr(columns[rows, :-1])
        return cls(candidate, rows, columns[rows], slopes, basis, triangle)

    @property
    def is_determined(self) -> bool:
        """Whether the pairs vary enough to tell every term from the others."""
        count, terms = self.basis.shape[0], self.columns.shape[1] - 1
        sizes = np.linalg.norm(self.columns[:, :-1], axis=0)
        return count > terms and bool((np.abs(np.diag(self.triangle)) > _COLLINEAR * sizes).all())

    def equation(self) -> Equation:
        """Fitted to all the pairs."""
        on_basis = self.basis.T @ self.columns[:, -1]
        return Equation(self.candidate, np.asarray(np.linalg.solve(self.triangle, on_basis), float))

    def coefficients(self, splits: Splits) -> Floats:
        """(splits, terms), each fitted without the blocks that its split withholds."""
        terms = len(self.triangle)
        both = np.column_stack([self.basis, self.columns[:, -1]])
        sums = np.array([self.basis[rows].T @ both[rows] for rows, _ in self._blocks(splits)])
        training = (
            sums.sum(axis=0) + _RIDGE * np.eye(terms, terms + 1) - sums[splits.withheld[:, 0]]
        )
        for withheld in splits.withheld.T[1:]:
            training -= sums[withheld]
        on_basis = np.linalg.solve(training[..., :-1], training[..., -1:])[..., 0]
        return np.asarray(np.linalg.solve(self.triangle, on_basis.T).T, float)

    def errors(self, coefficients: Floats, rows: Ints | slice = slice(None)) -> Floats:
        """(fits, rows): estimate less reference, by each row of `coefficients`."""
        errors = (
            np.column_stack([coefficients, np.full(len(coefficients), -1)]) @ self.columns[rows].T
        )
        # From an error in the sensor's value to one in the reference's.
        if self.slopes is not None:
            with np.errstate(divide="ignore", invalid="ignore"):
                errors /= -coefficients[:, self.candidate.form.has_pm] @ self.slopes[rows].T
        return errors

    def withheld_errors(self, folds: Splits) -> Floats:
        """Each pair's error when its block alone is withheld. NaN where the form is undefined."""
        coefficients, errors = self.coefficients(folds), np.empty(len(self.columns))
        for rows, fold in self._blocks(folds):
            errors[rows] = self.errors(coefficients[fold], rows)[0]
        of_pairs = np.full(len(self.rows), np.nan)
        of_pairs[self.rows] = errors
        return of_pairs

    def scores(self, splits: Splits, coefficients: Floats) -> dict[str, Floats]:
        """Each split's RMSE, bias (the paper's MBE) and MAE over the rows that it withholds."""
        count, total, squares, sizes = np.zeros((4, len(splits)))
        for rows, withholding in self._pieces(splits):
            errors = self.errors(coefficients[withholding], rows)
            ones = np.ones(len(rows))
            count[withholding] += len(rows)
            total[withholding] += errors @ ones
            squares[withholding] += np.vecdot(errors, errors)
            sizes[withholding] += np.abs(errors, out=errors) @ ones
        count[count == 0] = np.nan
        return {"rmse": np.sqrt(squares / count), "bias": total / count, "mae": sizes / count}

    def _pieces(self, splits: Splits) -> Iterator[tuple[Ints, Ints]]:
        """Blocks, cut so that all their errors fit in the processor's cache."""
        for rows, withholding in self._blocks(splits):
            for piece in slices(len(rows), _ERRORS_AT_ONCE // max(len(withholding), 1) + 1):
                yield rows[piece], withholding

    def _blocks(self, splits: Splits) -> Iterator[tuple[Ints, Ints]]:
        """For each block, its rows and the splits that withhold it."""
        splits_of = _members(splits.withheld.ravel(), splits.blocks)
        rows_of = _members(splits.block[self.rows], splits.blocks)
        for rows, places in zip(rows_of, splits_of, strict=True):
            yield rows, places // splits.withheld.shape[1]


def _members(labels: Ints, count: int) -> list[Ints]:
    """The places at which each label from 0 to `count` - 1 stands."""
    ends = np.cumsum(np.bincount(labels, minlength=count))
    return np.split(np.argsort(labels, kind="stable"), ends[:-1])
