"""Fits a nested exponential covariance by maximum Vecchia likelihood."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.blocks import run_blocks
from airmeld.geostat import solver
from airmeld.geostat.covariance import Covariance
from airmeld.geostat.kriging import Coincidences
from airmeld.geostat.parameters import Parameters
from airmeld.geostat.samples import Samples
from airmeld.geostat.scoring import Linearisation, maximise
from airmeld.geostat.structure import Features, Structure
from airmeld.geostat.vecchia import Conditionals

_ROUGH_CONDITIONALS, _MOST_CONDITIONALS = 1200, 6000
"""The likelihood sums at most this many, so its cost stops growing with the data."""
_SAMPLES_PER_COLUMN = 4
_NUDGE = 1e-5
_NETWORKS_SAY = 500
"""In samples. It is enough to fix a network's own errors, and the shortest scales."""


def say_of(kind: Ints) -> Floats:
    """Each sample's weight in a likelihood.

    No model fits exactly, and a fit bends to whatever is most numerous. Unweighted, a dense network
    in one city would set the covariance of a whole state.
    """
    return np.where(kind, _NETWORKS_SAY / max(int(np.sum(kind > 0)), _NETWORKS_SAY), 1.0)


def fit_covariance(samples: Samples, values: Floats, nugget: bool = True) -> Covariance:
    """The covariance of `values` about zero."""
    merged = Coincidences(samples, float(nugget))
    samples, values = samples[merged.kept], merged.average(values)
    conditionals = Conditionals.among(samples, _MOST_CONDITIONALS)
    nothing = Features.none(len(samples))
    return fit_structure(samples, conditionals, values, nothing.axes, nothing, nugget).covariance


def fit_structure(
    samples: Samples,
    conditionals: Conditionals,
    values: Floats,
    design: Floats,
    features: Features,
    nugget: bool = True,
    rough: bool = False,
    given: Covariance | None = None,
    network_sd: float = 1.0,
) -> Structure:
    """The structure of `values` about a regression on the columns of `design`.

    A rough fit, on a few of the conditionals, comes first and takes most of the steps.
    `network_sd` is the likely size of an error that the samples past the first kind share.
    """
    if len(samples) < _SAMPLES_PER_COLUMN * design.shape[1]:
        design = design[:, :1]  # So many slopes would leave nothing to judge the variance by.
    residuals = values - design @ np.linalg.lstsq(design, values, rcond=1e-9)[0]
    variance = float(np.mean(residuals**2) + np.median(samples.error_variance))
    variance = max(variance, 1e-12 * float(np.mean(values**2)), 1e-20)
    parameters = Parameters(samples, features, variance, nugget, given, network_sd)
    if not len(parameters.prior_mean):
        return parameters.structure(parameters.prior_mean)
    few = conditionals.thinned(_ROUGH_CONDITIONALS)
    likelihood = _Likelihood(samples, few, np.vstack([values, design.T]), features, parameters)
    best = maximise(likelihood.linearise, parameters, parameters.prior_mean, likelihood.say)
    if not rough and len(conditionals.rows) > _ROUGH_CONDITIONALS:
        likelihood = replace(likelihood, conditionals=conditionals.thinned(_MOST_CONDITIONALS))
        best = maximise(likelihood.linearise, parameters, best, likelihood.say)
    structure = parameters.structure(best)
    # A variance from few samples is itself unsure. This is about the widening of Student's t.
    widening = (len(samples) + design.shape[1]) / max(len(samples) - design.shape[1] - 2, 0.5)
    return (
        structure if given else replace(structure, covariance=structure.covariance.times(widening))
    )


@dataclass(frozen=True)
class _Likelihood:
    samples: Samples
    conditionals: Conditionals
    columns: Floats
    """The values, then the columns of the design."""
    features: Features
    parameters: Parameters

    @property
    def say(self) -> Floats:
        return say_of(self.samples.kind[self.conditionals.rows])

    def linearise(self, parameters: Floats) -> Linearisation:
        weights, variance = self._regress(parameters)
        whitened = np.array([self._errors(weights, column) for column in self.columns])
        whitened /= np.sqrt(variance)
        coefficients = np.linalg.lstsq(whitened[1:].T, whitened[0], rcond=1e-9)[0]
        residuals = self.columns[0] - coefficients @ self.columns[1:]

        evaluate = partial(self._innovations, residuals=residuals)
        here = np.array([self._errors(weights, residuals), np.log(variance)])
        nudges = parameters + _NUDGE * np.eye(len(parameters))[: self.parameters.before_slopes]
        slopes = (np.array(list(run_blocks(evaluate, nudges))) - here) / _NUDGE
        # Neighbours have like drivers, so a slope acts on a conditional as a change everywhere
        # would. That spares a solve for each, and the steps are judged by the exact cost.
        drivers = self.features.drivers[self.conditionals.rows].T[:, None]
        of_variance, of_noise = drivers * np.array([[0.0], [1.0]]), drivers * slopes[0]
        return evaluate, here, np.concatenate([slopes, of_variance, of_noise])

    def _innovations(self, parameters: Floats, residuals: Floats) -> Floats:
        weights, variance = self._regress(parameters)
        return np.array([self._errors(weights, residuals), np.log(variance)])

    def _errors(self, weights: Floats, values: Floats) -> Floats:
        predicted = solver.weighted_sum(weights, self.conditionals.neighbours, values)
        return values[self.conditionals.rows] - predicted

    def _regress(self, parameters: Floats) -> tuple[Floats, Floats]:
        structure, conditionals = self.parameters.structure(parameters), self.conditionals
        table = solver.sample_table(structure.stationary(self.samples, self.features))
        weights, variance = conditionals.regress(table, structure.field_covariance)
        gain, rows = structure.gain(self.samples.kind), conditionals.rows
        scale = gain[rows] * structure.scale(self.features[rows])
        return weights * gain[rows, None] / gain[conditionals.neighbours], variance * scale**2
