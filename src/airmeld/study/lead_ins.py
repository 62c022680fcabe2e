"""Observations before `--start` that inform a map, though their own steps are not mapped."""

from dataclasses import replace

import numpy as np

from airmeld.arrays import Times
from airmeld.errors import InputError
from airmeld.fusion.methods import Method, Settings
from airmeld.ledger import Ledger, counted
from airmeld.observations import Observations
from airmeld.periods import Period, Window

_STEPS = 24


def with_lead_in(
    wanted: Window, monitored: Times, period: Period, method: Method, settings: Settings
) -> Window:
    """The times to read. `monitored` are those of the monitors' rows.

    Days and years stand by themselves, as people who choose a season or a year expect. An hour is
    much like those before it, and a forecast has nothing else to go on.
    """
    earlier = monitored[monitored < wanted.start]
    if not len(earlier):
        return wanted
    if not wanted.holds(monitored).any():
        anchor, steps = earlier.max(), _STEPS - 1
    elif period == Period.parse("hour") and _looks_back(method, settings):
        anchor, steps = wanted.start, _STEPS
    else:
        return wanted
    first = anchor.astype(f"M8[{period.unit}]") - steps * period.length
    return replace(wanted, start=first.astype("M8[us]"))


def _looks_back(method: Method, settings: Settings) -> bool:
    """A covariance that is constant in time would take earlier hours for this one."""
    given = settings.covariance
    return method.has_bme and (given is None or any(term.scale_days for term in given.terms))


def lead_in_steps(observations: Observations, wanted: Window, ledger: Ledger) -> int:
    steps = observations.steps
    lead = int(np.sum(steps.starts < wanted.start))
    if lead == steps.count:
        raise InputError(
            f"The last step that can be mapped is {steps.label(lead - 1)}, which is before "
            "--start. Give an earlier one, or a model that runs further."
        )
    if count := int(np.sum(observations.step < lead)):
        ledger.note(f"The result also draws on {counted(count, 'observation')} before --start")
    return lead
