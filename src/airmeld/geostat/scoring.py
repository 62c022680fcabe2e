"""Fisher scoring, for a likelihood that is a product of normal conditionals."""

from collections.abc import Callable
from typing import Protocol

import numpy as np

from airmeld.arrays import Floats
from airmeld.blocks import run_blocks

_MOST_STEPS = 25
_DAMPINGS = ((0.0, 5.0), (50.0, 1000.0))
"""The second pair is tried only if the first gains too little."""
_WORTHWHILE_GAIN = 2.0
"""In log likelihood. Less than this is well within the sampling error of the fit."""


Linearisation = tuple[Callable[[Floats], Floats], Floats, Floats]
"""A function from parameters to innovations, their value at a point, and their slopes there.

Innovations are two rows: each conditional mean's error, and the log of its variance.
"""


class Prior(Protocol):
    """It settles only what the data cannot."""

    prior_mean: Floats
    prior_sd: Floats


def maximise(
    linearise: Callable[[Floats], Linearisation], prior: Prior, parameters: Floats, say: Floats
) -> Floats:
    """Newton steps, with the information as Hessian, until the log posterior gains too little.

    `say` is the weight of each conditional.
    """
    centre, precision = prior.prior_mean, prior.prior_sd**-2

    def cost(parameters: Floats, innovations: Floats) -> float:
        error, log_variance = innovations
        penalty = precision @ (parameters - centre) ** 2
        return float(say @ (error**2 / np.exp(log_variance) + log_variance) + penalty) / 2

    for _ in range(_MOST_STEPS):
        evaluate, here, slopes = linearise(parameters)
        sd = np.exp(here[1] / 2)
        error, error_slope, log_slope = here[0] / sd, slopes[:, 0] / sd, slopes[:, 1]
        gradient = error_slope @ (say * error) + log_slope @ (say * (1 - error**2)) / 2
        gradient += precision * (parameters - centre)
        information = (say * error_slope) @ error_slope.T + (say * log_slope) @ log_slope.T / 2
        # Damping shortens the steps along which the likelihood is flat, and spares the others.
        before = cost(parameters, here)
        tried = [(before, parameters)]
        for dampings in _DAMPINGS:
            moves = [
                np.linalg.solve(information + np.diag(precision + d), gradient) for d in dampings
            ]
            trials = [parameters - move.clip(-2, 2) for move in moves]
            tried += zip(map(cost, trials, run_blocks(evaluate, trials)), trials, strict=True)
            after, best = min(tried, key=lambda trial: trial[0])
            if before - after > _WORTHWHILE_GAIN:
                break
        else:
            return best
        parameters = best
    return parameters
