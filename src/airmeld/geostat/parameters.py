"""The structures to choose among, as a vector of parameters with a prior."""

import numpy as np
from scipy.spatial import KDTree

from airmeld.arrays import Floats
from airmeld.geostat.covariance import Covariance, SharedError, Term
from airmeld.geostat.samples import Samples
from airmeld.geostat.structure import Features, Network, Structure

_SITE_KM = 0.01
# Prior sds, on the log scale. Loose scales would let the short term merge with a longer one.
# A loose gain would trade itself against a large shared error.
_SILL_SD, _SCALE_SD, _DAYS_SD, _AXIS_SD, _SLOPE_SD, _GAIN_SD = 2.5, 1.0, 2.5, 1.5, 0.5, 0.03
_SHARED_SD = 0.5
"""Few samples can tell a shared error from the field, and a loose one would swallow real events."""
_FIRST_KINDS_ERROR = 0.4
"""As a share of a network's."""


class Parameters:
    """In order: the logs of the covariance, the network and the axes, and then the slopes.

    Several steps get a term for what a site keeps at every step, which a single step cannot tell
    from the nugget. Likewise, only they get a network's own and shared errors.
    """

    def __init__(
        self,
        samples: Samples,
        features: Features,
        variance: float,
        nugget: bool,
        given: Covariance | None,
        network_sd: float,
    ) -> None:
        self._nugget, self._given, self._has_network = nugget, given, samples.kinds > 1
        self._in_time = len(samples.step_days) > 1
        scales_km, lag = _starting_scales(samples), _usual_lag(samples)
        self._longest_shared_days = max(lag, 1.0)
        sill = (variance / (len(scales_km) + nugget + self._in_time), _SILL_SD)
        # Beside a network's many samples, a fit would hardly move the first kind's nugget.
        noise = ((_FIRST_KINDS_ERROR * network_sd) ** 2, _SILL_SD) if self._has_network else sill
        priors = [noise] * nugget + [sill] * self._in_time
        for km, lags in zip(scales_km, (10, 3, 1), strict=True):
            priors += [sill, (km, _SCALE_SD)] + [(lags * lag, _DAYS_SD)] * self._in_time
        priors = [] if given else priors
        if self._has_network:
            shared = (network_sd**2, _SHARED_SD)
            priors += [sill, (1.0, _GAIN_SD)] + [
                sill,
                shared,
                (lag, _SCALE_SD),
                sill,
            ] * self._in_time
        priors += [(scales_km[1] / 3, _AXIS_SD)] * features.axes.shape[1]
        self.before_slopes = len(priors)
        priors += [(1.0, _SLOPE_SD)] * (2 * features.drivers.shape[1])
        centres, self.prior_sd = np.reshape(priors, (-1, 2)).T
        self.prior_mean = np.log(centres)

    def structure(self, vector: Floats) -> Structure:
        numbers = iter(np.exp(vector[: self.before_slopes]).tolist())

        def take(count: int) -> list[float]:
            return [next(numbers) for _ in range(count)]

        covariance, network = self._given, Network()
        if covariance is None:
            nugget = next(numbers) if self._nugget else 0.0
            terms = [Term("exponential", next(numbers), _SITE_KM)] if self._in_time else []
            terms += [Term("exponential", *take(2 + self._in_time)) for _ in range(3)]
            covariance = Covariance(tuple(sorted(terms, key=lambda term: term.scale_km)), nugget)
        if self._has_network:
            noise, gain = take(2)
            own, *shared = take(4) if self._in_time else [0.0]
            if shared:
                # Each site's wander would set this, and carry one odd day into its neighbours.
                shared[1] = 1 / (1 / shared[1] + 1 / self._longest_shared_days)
            network = Network(gain, noise, own, SharedError(*shared))
        variance_slopes, noise_slopes = np.split(vector[self.before_slopes :], 2)
        return Structure(
            covariance, np.array(list(numbers)), variance_slopes, noise_slopes, network
        )


def _starting_scales(samples: Samples) -> tuple[float, float, float]:
    """From the distance between neighbouring sites to the size of the network, in km."""
    sites = np.unique(samples.xyz[np.unique(samples.site, return_index=True)[1]], axis=0)
    span = max(float(np.linalg.norm(np.ptp(sites, axis=0))), 1.0)
    short = min(float(np.median(KDTree(sites).query(sites, [2])[0])), span / 30)
    return short, float(np.sqrt(short * span / 5)), span / 5


def _usual_lag(samples: Samples) -> float:
    observed = samples.step_days[np.unique(samples.step)]
    lags = np.diff(observed if len(observed) > 1 else samples.step_days)
    return float(np.median(lags)) if len(lags) else 1.0
