"""`auto`: a drift with BME, whose scale, covariance and screening are all chosen from the data."""

from dataclasses import replace

import numpy as np

from airmeld.arrays import Floats
from airmeld.fusion.disputed_readings import DISPUTED_SDS, disputes
from airmeld.fusion.forms import Form
from airmeld.fusion.layered import Layered
from airmeld.fusion.lone_readings import LONE_SDS, LoneReadings, shifts_of
from airmeld.fusion.points import samples_of
from airmeld.fusion.prediction import Transform
from airmeld.fusion.sensor_conflict import SensorConflict, is_among_sensors
from airmeld.fusion.variation import Surroundings, Variation
from airmeld.geostat.fitting import say_of
from airmeld.geostat.layered_kriging import Data
from airmeld.geostat.structure import Features, Structure
from airmeld.geostat.vecchia import Conditionals, Whitener
from airmeld.ledger import counted, listed
from airmeld.observations import Observations

_FEWEST_TO_CHOOSE = 10
_MOST_PASSES, _HARMLESS_SWAY = 3, 0.15
"""The sway is the share of the variance that lone readings bring."""
_BENDS = (3.0, 1.0, 0.3, 0.1, 0.02)
"""The candidates, as multiples of the median value."""
_TELLING_GAIN = 5.0
"""The log likelihood by which a bend must beat the plain scale."""


def learn_automatically(
    observations: Observations, neighbours: int, pilot: Layered | None = None
) -> Layered:
    if len(observations) < _FEWEST_TO_CHOOSE:
        note = (
            f"With under {_FEWEST_TO_CHOOSE} observations, the scale is plain and none is screened."
        )
        return replace(
            Layered.learn(observations, None, neighbours, automatic=True, pilot=pilot),
            choices=(note,),
        )
    conditionals = Conditionals.among(samples_of(observations))
    tamed = observations
    for _ in range(_MOST_PASSES):
        form, structure, whitener, reason = (
            _follow(pilot, tamed, conditionals) if pilot else _choose(tamed, conditionals)
        )
        shifts, sd = _screen(observations, form, structure, whitener)
        cleaned = form.transform.apply(observations.value) - shifts
        # Lone readings that would have swayed the choices are set aside, and all is chosen again.
        sway = whitener.whiten(form.transform.apply(tamed.value) - cleaned)
        if np.sum(sway**2) < _HARMLESS_SWAY * np.sum(~observations.is_sensor):
            break
        value = np.where(shifts, form.transform.restore(cleaned), observations.value)
        tamed = replace(observations, value=value)

    lone = LoneReadings.among(samples_of(observations), shifts, sd)
    variation = _describe_variation(form.variation, structure, form.data(observations)[1])
    learned = Layered.with_layer(observations, form, structure, conditionals, neighbours, lone)
    conflict = _conflict(learned, observations)
    notes = (*_describe_lone(lone, observations), *_describe_conflict(conflict, observations))
    return replace(learned, choices=(reason, *variation, *notes), conflict=conflict)


def _conflict(learned: Layered, observations: Observations) -> SensorConflict | None:
    regressors = learned.form.regressors
    if not regressors.has_sensors:
        return None
    return SensorConflict.among(
        samples_of(observations),
        regressors.sensor_bias(learned.regression.coefficients),
        learned.layer.shared_error,
        learned.structure.network.shared.scale_days,
        regressors.sensor_sd,
    )


def _choose(
    observations: Observations, conditionals: Conditionals
) -> tuple[Form, Structure, Whitener, str]:
    def fit(form: Form, rough: bool) -> tuple[Structure, Whitener]:
        data, features = form.data(observations)
        structure = form.fitted_structure(data, features, conditionals, rough=rough)
        return structure, _whitener(data, features, structure, conditionals)

    plain = Transform.floored_for(observations.value)
    _, rough = fit(Form.learn(observations, plain, automatic=True), rough=True)
    form, reason = _choose_scale(observations, plain, rough)
    # The sd is that of a monitor's reading. Regions cut to a dense network would fit its noise.
    monitors = observations[~observations.is_sensor]
    base = form.base(monitors.models)
    surroundings = Surroundings.learn(observations, form.transform)
    variation = Variation.learn(monitors, form.regressors.columns, base, surroundings)
    form = replace(form, variation=variation)
    return form, *fit(form, rough=False), reason


def _follow(
    pilot: Layered, observations: Observations, conditionals: Conditionals
) -> tuple[Form, Structure, Whitener, str]:
    form, structure = pilot.form.for_others(observations, automatic=True), pilot.structure
    whitener = _whitener(*form.data(observations), structure, conditionals)
    return form, structure, whitener, pilot.choices[0]


def _whitener(
    data: Data, features: Features, structure: Structure, conditionals: Conditionals
) -> Whitener:
    samples, scale = structure.stationary(data.samples, features), structure.scale(features)
    return Whitener(samples, conditionals, structure.field_covariance, scale)


def _choose_scale(
    observations: Observations, plain: Transform, whitener: Whitener
) -> tuple[Form, str]:
    """The likeliest transform, and the reason."""
    positive = observations.value[observations.value > 0]
    bends = np.multiply(_BENDS, np.median(positive)) if plain.floor and len(positive) else []
    transforms = [plain, *(replace(plain, bend=float(f"{bend:.2g}")) for bend in bends)]
    forms = [Form.learn(observations, transform, automatic=True) for transform in transforms]
    say = say_of(observations.kind)

    def log_likelihood(form: Form) -> float:
        innovations = whitener.whiten(_residuals(form.data(observations)[0], whitener, 0.0))
        sd = np.sqrt(np.average(innovations**2, weights=say)) + 1e-150
        return float(say @ np.log(form.transform.slope(observations.value) / sd))

    gains = np.array(list(map(log_likelihood, forms)))
    gains -= gains[0]
    if not gains.max() > _TELLING_GAIN:
        return forms[0], "Scale: plain, since no logarithm fits clearly better."
    best = int(gains.argmax())
    return forms[best], (
        f"Scale: ln(value + {transforms[best].bend:g}), since errors grow with the level (the log "
        f"likelihood is {gains[best]:,.0f} higher). The drift and covariance are on that scale."
    )


def _screen(
    observations: Observations, form: Form, structure: Structure, whitener: Whitener
) -> tuple[Floats, Floats]:
    """What must come off each value for the others to support it, and the sd that they leave.

    A soft datum has no value to be wild. Sensors have been screened.
    """
    data, features = form.data(observations)
    gain = structure.gain(observations.kind)
    data = Data(data.samples, data.values / gain, data.design / gain[:, None])
    is_hard, is_among = observations.soft < 0, is_among_sensors(data.samples)
    # A wild value bends the drift too, so the drift is fitted again without it.
    # The first is fitted with the extremes held back, or it could take a wild value as true.
    shifts = data.values - data.values.clip(*np.quantile(data.values, [0.1, 0.9]))
    for _ in range(3):
        residuals = _residuals(data, whitener, shifts) + shifts
        is_suspect = is_hard & ~is_among & ~observations.is_sensor
        shifts = shifts_of(data.samples, whitener, residuals, is_suspect)
    # The whitener is too rough a judge of a monitor that hundreds of sensors are conditioned on.
    disputed, sd = disputes(
        structure.stationary(data.samples, features),
        structure.field_covariance,
        structure.scale(features),
        residuals - shifts,
        np.flatnonzero(is_hard & is_among),
    )
    return shifts + disputed, np.where(disputed, sd, whitener.sd_given_others)


def _residuals(data: Data, whitener: Whitener, shifts: Floats | float) -> Floats:
    """About the drift, by generalised least squares."""
    values, design = data.values - shifts, whitener.matrix @ data.design
    return values - data.design @ np.linalg.lstsq(design, whitener.whiten(values), rcond=1e-9)[0]


def _describe_variation(
    variation: Variation, structure: Structure, features: Features
) -> list[str]:
    lines = []
    if variation.axes:
        worth = zip(variation.axes, structure.axis_km, strict=True)
        steps = [
            c.name + (f" by {c.spread:.2g}" if c.category is None else "") + f" is {km:,.0f} km"
            for c, km in worth
        ]
        lines.append(f"Unlike places count as further apart: a change in {', '.join(steps)}.")
    if features.drivers.size:
        low, high = np.quantile(structure.scale(features), [0.05, 0.95])
        drivers = {
            "region": len(variation.centres),
            "surrounding level" if variation.surroundings else "model's level": variation.level,
            "covariates": variation.axes,
        }
        followed = ", ".join(name for name, used in drivers.items() if used)
        lines.append(
            f"The sd follows the {followed}: mostly from {low:.2f} to {high:.2f} times the usual."
        )
    return lines


def _describe_lone(lone: LoneReadings, observations: Observations) -> list[str]:
    sds = DISPUTED_SDS if observations.is_sensor.any() else LONE_SDS
    order = np.argsort(-np.abs(lone.shifts))
    stations, is_contradicted = observations.station[lone.rows[order]], lone.doubt[order] > 0
    fates = {
        "will count only close to their own site": stations[~is_contradicted],
        "will only widen the sd, since an instrument close by disagrees": stations[is_contradicted],
    }
    return [
        f"{counted(len(found), 'reading')} over {sds:g} sd from what the others foretell {fate}: "
        f"{listed((observations.station_names[number] for number in found), 5)}."
        for fate, found in fates.items()
        if len(found)
    ]


def _describe_conflict(conflict: SensorConflict | None, observations: Observations) -> list[str]:
    if conflict is None or not len(conflict.marked_steps):
        return []
    steps, when = observations.steps, ""
    if steps.period and steps.count > 1:
        starts = steps.starts[conflict.marked_steps]
        labels = starts.astype("M8[D]" if steps.period.is_dated else "M8[m]")
        when = f" ({listed(labels, 5)})"
    return [
        f"The monitors hold the map far from what the sensors read{when}. Either may be wrong, so "
        "the sd near the sensors is wider."
    ]
