"""Brings the models to the observations' units and steps, and samples them there."""

from dataclasses import replace
from pathlib import PurePath

import numpy as np

from airmeld.errors import InputError
from airmeld.fields import Field
from airmeld.fusion.alignment import AlignedModel, align
from airmeld.fusion.mapping import Grids, evaluate_at
from airmeld.fusion.points import mean_of_models
from airmeld.io.models import in_units
from airmeld.ledger import Ledger, counted, listed
from airmeld.observations import Observations
from airmeld.periods import MAX_STEPS, Steps, Window
from airmeld.targets import PointTargets


def aligned_models(
    observations: Observations,
    fields: list[Field],
    unitless: list[str],
    forecast: Window | None,
    ledger: Ledger,
) -> tuple[Observations, list[AlignedModel]]:
    """The models in the stations' units and steps, and the observations at times that they have.

    Within `forecast`, the steps run on past the last observation for as long as a model does.
    """
    if not fields:
        return observations, []
    observed = observations.quantity
    if unitless and (stated := next((field for field in fields if field.quantity.units), None)):
        raise InputError(
            f"{listed(unitless)} states no units, and {stated.name} is in "
            f"{stated.quantity.units}. Give the stations' --units."
        )
    converted = []
    for field in fields:
        converted.append(in_units(field, observed.pollutant, observed.units))
        # A model supplies the units and the pollutant that the stations leave unsaid.
        observed = replace(converted[-1].quantity, **({"metric": None} | observed.stated))
    last_observed = observations.steps.count - 1
    if forecast:
        observations = replace(observations, steps=_run_on(observations.steps, fields, forecast))
    models = [align(field, observations.steps, observed, ledger) for field in converted]

    covered = np.flatnonzero(np.any([model.covers for model in models], axis=0))
    first, last = int(covered[0]), int(covered[-1])
    while last > max(last_observed, first) and not any(model.has_values(last) for model in models):
        last -= 1  # A model's last hours may not make a whole local day.
    if first > last_observed:
        raise InputError(
            f"{listed(field.name for field in fields)} begins at "
            f"{observations.steps.label(first)}, after the last observation "
            f"({observations.steps.label(last_observed)}). Add the model's earlier times, so that "
            "its errors can be seen."
        )
    if last > last_observed:
        ledger.note(
            f"The model runs {counted(last - last_observed, 'step')} past the last observation, "
            "and so does the result (see --end)"
        )
    in_time = np.isin(observations.step, covered)
    ledger.leave_out("no model at that time", int(np.sum(~in_time)))
    models = [model.between(first, last) for model in models]
    if not in_time.all():
        observations = observations[in_time]
    return replace(
        observations,
        step=observations.step - first if first else observations.step,
        steps=observations.steps.between(first, last),
        quantity=observed,
        model_names=_short_names(fields),
        model_steps=tuple(model.covers for model in models),
    ), models


def _run_on(steps: Steps, fields: list[Field], window: Window) -> Steps:
    ends = [field.middles[-1] for field in fields if len(field.middles) > 1]
    if steps.period is None or not ends:
        return steps
    end = max(min(max(ends), (window.stop - 1).astype("M8[s]")), steps.starts[-1])
    ticks = int(end.astype(f"M8[{steps.period.unit}]").astype(np.int64)) - steps.first
    return replace(steps, count=min(ticks // steps.period.length + 1, MAX_STEPS))


def _short_names(fields: list[Field]) -> tuple[str, ...]:
    """Each model's variable, or where those repeat, its file, or else its number."""
    variables = tuple(field.name.rpartition(":")[2] for field in fields)
    files = tuple(PurePath(field.name.rpartition(":")[0]).stem for field in fields)
    numbered = tuple(f"{field.name} {number}" for number, field in enumerate(fields, 1))
    choices = (variables, files, numbered)
    return next(names for names in choices if len(set(names) - {"", "intercept"}) == len(fields))


def sampled(
    observations: Observations, grids: Grids, unitless: bool, ledger: Ledger
) -> Observations:
    """With the grids' values, without the rows that lack a model, and in canonical order."""
    if len(observations) and (grids.models or any(grids.covariates)):
        places = (observations.north, observations.east, observations.step)
        targets = PointTargets(*places, observations.models, observations.covariates)
        found = evaluate_at(
            lambda p: {"models": p.models, "covariates": p.covariates}, targets, grids
        )
        observations = replace(observations, models=found["models"], covariates=found["covariates"])
    usable = ~np.isnan(mean_of_models(observations.models)) | (not observations.model_names)
    reason = "off the model's grid" if grids.models else "no model value"
    ledger.leave_out(reason, int(np.sum(~usable)))
    if not usable[~observations.is_sensor].any():
        raise InputError(
            f"No station has a model value. Check the positions and the times. {ledger.summary()}"
        )
    observations = observations.in_canonical_order(usable)
    if unitless and observations.quantity.units:
        _require_like_sizes(observations, observations.quantity.units)
    for kind, missing in zip(
        observations.covariate_kinds, np.isnan(observations.covariates).T, strict=True
    ):
        if missing.all():
            raise InputError(f"The covariate {kind.name} has no value at any station. Check it.")
        if missing.any():
            ledger.note(
                f"{kind.name} is taken as average at {counted(int(missing.sum()), 'observation')} "
                "without it"
            )
    return observations


def _require_like_sizes(observations: Observations, units: str) -> None:
    """A column called `value` is in our units by contract. Values in ppm break it unmistakably."""
    if (
        np.abs(observations.value).max() < np.nanmedian(observations.models) / 100
        and observations.value.any()
    ):
        raise InputError(
            f"The stations are over 100 times below the model, which is in {units}. Give their "
            "--units."
        )
