"""A long record is fitted a span of steps at a time, so that its length does not set the memory.

The scale and the covariance are learned once, from a sample of the whole record. Each span then
gets an offset or a drift of its own, and sees a margin of steps on each side.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from airmeld.arrays import Floats, Ints
from airmeld.fusion.bme import OffsetWithBme
from airmeld.fusion.chaining import Chained
from airmeld.fusion.estimator import Learned
from airmeld.fusion.layered import Layered
from airmeld.fusion.methods import Method, Settings
from airmeld.fusion.soft_ramp import SoftRamp
from airmeld.observations import Observations
from airmeld.periods import Steps

MOST_AT_ONCE = 500_000
"""A record with more observations than this is cut into spans of a third as many."""
_MARGIN, _WINDOWS = 16, 12


@dataclass(frozen=True)
class Span:
    own: range
    """The steps that it predicts."""
    seen: range
    """The same, with the margins."""
    observations: Observations
    """Those of `seen`, whose first step counts as step 0."""
    learned: Learned

    @property
    def inner(self) -> range:
        """`own`, as its observations count their steps."""
        return range(self.own.start - self.seen.start, self.own.stop - self.seen.start)


def learned_spans(method: Method, observations: Observations, settings: Settings) -> Iterator[Span]:
    count = observations.steps.count
    edges = [0, *_cuts(observations), count]
    if len(edges) > 2 and method.has_bme:
        pilot = method.learn(_sample_of(observations), settings)
        settings = _following(pilot, settings)
    for first, stop in pairwise(edges):
        margin = max(min(_MARGIN, (stop - first) // 5), settings.ramp.window, 1)
        seen = range(max(first - margin, 0), min(stop + margin, count))
        part = observations if len(seen) == count else observations.at_steps(np.array(seen))
        yield Span(range(first, stop), seen, part, method.learn(part, settings))


def _cuts(observations: Observations) -> list[int]:
    """The first step of each later span. Every span has a step with monitors."""
    if len(observations) <= MOST_AT_ONCE:
        return []
    monitored = np.flatnonzero(np.bincount(observations.step, ~observations.is_sensor))
    spans = -(-3 * len(observations) // MOST_AT_ONCE)
    wanted = observations.step[np.arange(1, spans) * len(observations) // spans]
    places = np.searchsorted(monitored, wanted).clip(max=len(monitored) - 1)
    return monitored[np.unique(places[places > 0])].tolist()


@dataclass(frozen=True)
class _Picked(Steps):
    """Steps from all over a record, which keep their true distances in time."""

    true_days: tuple[float, ...] = ()

    @property
    def days(self) -> Floats:
        return np.array(self.true_days)


def _sample_of(observations: Observations) -> Observations:
    picked = _sampled_steps(observations)
    sample, days = observations.at_steps(picked), observations.steps.days[picked]
    return replace(sample, steps=_Picked(**vars(sample.steps), true_days=tuple(days)))


def _sampled_steps(observations: Observations) -> Ints:
    """Runs of steps spread through the record of each kind of instrument."""
    per_step = len(observations) / np.count_nonzero(np.bincount(observations.step))
    kinds = np.unique(observations.kind)
    each = max(int(MOST_AT_ONCE / 4 / per_step / len(kinds)), 2)
    windows = min(_WINDOWS, each // 2)
    steps = []
    for kind in kinds:
        step = observations.step[observations.kind == kind]
        starts = step[(2 * np.arange(windows) + 1) * len(step) // (2 * windows)]
        steps.append(starts[:, None] + np.arange(each // windows))
    return np.unique(np.minimum(steps, observations.steps.count - 1))


def _following(pilot: Learned, settings: Settings) -> Settings:
    match pilot:
        case Chained(inner=kriged) | SoftRamp(stations=kriged):
            return _following(kriged, settings)
        case OffsetWithBme():
            return replace(settings, covariance=pilot.covariance)
        case Layered():
            return replace(settings, pilot=pilot)
    return settings
