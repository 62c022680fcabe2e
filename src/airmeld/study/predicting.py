"""Fits a method and fills a store with its predictions, a span and then a piece at a time."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any

import numpy as np

from airmeld.arrays import Floats
from airmeld.blocks import Runner
from airmeld.fusion.estimator import Estimator
from airmeld.fusion.mapping import Grids, predict_at
from airmeld.fusion.methods import Method
from airmeld.fusion.spans import Span, learned_spans
from airmeld.io.stores import FileStore, MemoryStore
from airmeld.study.cases import Case
from airmeld.study.fine_patterns import FinePattern
from airmeld.study.map_states import groups_of
from airmeld.targets import GridTargets, Piece, PointTargets

log = logging.getLogger(__name__)

Destination = GridTargets | PointTargets | FinePattern
_OF_A_SPAN = ("drift", "mean", "spread", "camp_curve", "background", "sensor_errors")


@dataclass(frozen=True)
class Fit:
    """What was fitted: in words, and as plain data."""

    findings: list[str]
    parameters: dict[str, Any]
    first_step: str


@dataclass(frozen=True)
class _PiecePredictor:
    """All that a worker needs to predict any piece of one span."""

    estimator: Estimator
    grids: Grids
    first_step: int
    destination: Destination
    quantiles: Sequence[float]
    dtype: np.dtype[Any]

    def __call__(self, piece: Piece) -> dict[str, Floats]:
        targets = self.destination.within(piece, self.first_step)
        found = predict_at(self.estimator, targets, self.grids, self.quantiles)
        placed = self.destination.arranged(found, piece)
        return {name: values.astype(self.dtype, copy=False) for name, values in placed.items()}


def predict_into(
    store: MemoryStore | FileStore,
    destination: Destination,
    case: Case,
    method: Method,
    quantiles: Sequence[float],
    run: Runner,
) -> Fit:
    """Pieces that the store has already are passed over."""
    log.debug("Fitting", extra={"progress": (0, 1)})
    numbers, steps = count(), case.observations.steps
    fits: list[Fit] = []
    for span in learned_spans(method, case.observations, case.settings):
        wanted = range(max(span.own.start - case.lead, 0), max(span.own.stop - case.lead, 0))
        pieces = [(next(numbers), piece) for piece in destination.pieces(wanted)]
        missing = [numbered for numbered in pieces if not store.has(*numbered)]
        if missing:
            estimator, grids = span.learned.condition(span.observations), case.grids.at(span.seen)
            predictor = _PiecePredictor(
                estimator, grids, span.seen.start - case.lead, destination, quantiles, store.dtype
            )
            found = run(predictor, (piece for _, piece in missing))
            for done, (numbered, arrays) in enumerate(zip(missing, found, strict=True), 1):
                store.write(*numbered, arrays)
                reached = span.own.stop - len(span.own) * (len(missing) - done) / len(pieces)
                log.debug("Predicting", extra={"progress": (reached, steps.count)})
            del estimator, predictor, found  # Before the next span takes as much again.
        if not isinstance(destination, PointTargets):
            store.add_groups(groups_of(span, steps, len(fits)))
        fits.append(_fit_of(span))
    return fits[0] if len(fits) == 1 else _joined(fits)


def _fit_of(span: Span) -> Fit:
    """Without what it holds for the steps of its margins."""
    parameters, steps = span.learned.parameters, span.observations.steps
    own = span.inner
    if len(own) < steps.count and "weights" in parameters:
        labels = set(map(steps.label, own))
        parameters["weights"] = [row for row in parameters["weights"] if row["time"] in labels]
    if errors := parameters.get("sensor_errors"):
        errors["bias"] = errors["bias"][own.start : own.stop]
    return Fit(span.learned.findings, parameters, steps.label(own.start))


def _joined(fits: list[Fit]) -> Fit:
    parameters = dict(fits[0].parameters)
    parameters["spans"] = [
        {"from": fit.first_step} | {k: v for k, v in fit.parameters.items() if k in _OF_A_SPAN}
        for fit in fits
    ]
    if "weights" in parameters:
        parameters["weights"] = [row for fit in fits for row in fit.parameters["weights"]]
    note = (
        f"The record is long, so it was fitted in {len(fits):,} spans of time, with one scale and "
        "covariance. The first span's fit:"
    )
    return Fit([note, *fits[0].findings], parameters, fits[0].first_step)
