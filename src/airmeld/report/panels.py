"""The captioned figures that the collocation and calibration reports share.

Most take pairs with the columns `site`, `time`, `group`, `reference`, `raw` and `estimate`.
"""

from collections.abc import Mapping

import polars as pl

from airmeld.metrics.categories import category_counts, category_shares
from airmeld.report import figures
from airmeld.report.cells import UNITS
from airmeld.report.page import Panels, Picture

_MOST_CHANNELS, _MOST_SERIES, _MOST_PARTS = 12, 6, 10
_LEAST_FOR_RATIO = 3.0
_INPUTS = {"cf1": "cf_1", "atm": "cf_atm", "pm": "Raw PM2.5"}
_CONDITIONS = {
    "temp_c": ("temperature", "Temperature (°C)"),
    "rh": ("humidity", "Relative humidity (%)"),
    "reference": ("concentration", f"Reference ({UNITS})"),
}


def channels(periods: pl.DataFrame, noun: str) -> Panels:
    """From `site`, `a`, `b` and `rejected`. The sensors with the most rejections come first."""
    sensors = periods.drop_nulls(["a", "b"]).partition_by("site")
    sensors.sort(key=lambda own: -own["rejected"].sum())
    pictures = []
    for own in sensors[:_MOST_CHANNELS]:
        drawn = figures.channel_agreement(a=own["a"], b=own["b"], rejected=own["rejected"])
        pictures.append(Picture.of(own["site"][0], drawn))
    caption = f"Each sensor's channels, by the {noun}. Crosses are rejected (the paper's Figure 1)."
    return Panels(caption + _cut(sensors, _MOST_CHANNELS, "rejections"), pictures)


def site_pictures(sensors: pl.DataFrame, monitors: pl.DataFrame | None = None) -> list[Picture]:
    """From rows of a name, a latitude and a longitude. None if no position is known."""

    def positions(rows: pl.DataFrame | None) -> dict[str, tuple[float, float]]:
        distinct = [] if rows is None else rows.drop_nulls().unique(maintain_order=True).rows()
        return {name: (lat, lon) for name, lat, lon in distinct}

    placed = {"sensors": positions(sensors), "monitors": positions(monitors)}
    if not any(placed.values()):
        return []
    drawn = figures.site_map(sensors=placed["sensors"], monitors=placed["monitors"])
    return [Picture.of("Sites (the paper's Figure 2)", drawn)]


def inputs(pairs: pl.DataFrame) -> Panels:
    names = [name for name in _INPUTS if name in pairs]
    top = _highest(pairs, *names)
    pictures = []
    if "cf1" in names and "atm" in names:
        both = figures.scatter(
            reference=pairs["cf1"], sensor=pairs["atm"], names=("cf_1", "cf_atm")
        )
        pictures.append(Picture.of("cf_atm against cf_1", both))
    for name in names:
        drawn = figures.scatter(reference=pairs["reference"], sensor=pairs[name], top=top)
        pictures.append(Picture.of(_INPUTS[name], drawn))
    caption = (
        "Uncorrected values, with 1:1 dashed and the fitted line solid (the paper's Figure 3)."
    )
    return Panels(caption, pictures)


def spread(caption: str, scores: pl.DataFrame, schemes: Mapping[str, str]) -> Panels:
    """From `method`, `scheme`, `bias`, `mae` and `rmse`. `schemes` gives each its title."""
    pictures = []
    for scheme, title in schemes.items():
        methods = scores.filter(scheme=scheme).partition_by("method")
        for name, label in {"bias": "Bias", "mae": "MAE", "rmse": "RMSE"}.items():
            boxes = {own["method"][0]: own[name] for own in methods}
            drawn = figures.score_spread(boxes, label=f"{label} ({UNITS})")
            pictures.append(Picture.of(f"{label}, {title}", drawn))
    boxes_are = "Boxes hold the middle half, and whiskers 90% (the paper's Figure 4)."
    return Panels(f"{caption} {boxes_are}", pictures)


def residuals(pairs: pl.DataFrame) -> Panels:
    estimate, reference = pairs["estimate"], pairs["reference"]
    ratio = (estimate / reference).set(reference < _LEAST_FOR_RATIO, None)
    views = {
        "Error": (estimate - reference, f"Error ({UNITS})", 0),
        "Ratio": (ratio, "Ratio to the reference", 1),
        "Estimate": (estimate, f"Estimate ({UNITS})", None),
    }
    conditions = [name for name in _CONDITIONS if name in pairs and pairs[name].count()]
    pictures = []
    for view, (values, label, expected) in views.items():
        # The estimate against the reference has a figure of its own.
        for name in conditions[:-1] if view == "Estimate" else conditions:
            condition, condition_label = _CONDITIONS[name]
            drawn = figures.residuals(
                against=pairs[name],
                values=values,
                labels=(condition_label, label),
                expected=expected,
                groups=pairs["group"],
            )
            pictures.append(Picture.of(f"{view} by {condition}", drawn))
    if pairs["group"].n_unique() > 1:
        pictures.append(Picture.of("Key", figures.group_key(pairs["group"])))
    caption = (
        "What the error depends on. Black dots are the means of ten bins, and ratios are for "
        f"references of {_LEAST_FOR_RATIO:g} {UNITS} or more (the paper's Figure 5)."
    )
    return Panels(caption, pictures)


def stages(pairs: pl.DataFrame, by: str, noun: str, titles: Mapping[str, str]) -> Panels:
    """For each value of `by`, a panel for each of the columns that `titles` names."""
    parts, pictures = _largest_first(pairs, by), []
    for own in parts[:_MOST_PARTS]:
        top = _highest(own, *titles)
        for name, title in titles.items():
            drawn = figures.scatter(reference=own["reference"], sensor=own[name], top=top)
            pictures.append(Picture.of(f"{own[by][0]}: {title}", drawn))
    caption = f"Each {noun} against the reference (the paper's Figure 6)."
    return Panels(
        caption + _cut(parts, _MOST_PARTS, "pairs"), pictures, 2 if len(titles) == 2 else 3
    )


def aqi(pairs: pl.DataFrame) -> Panels:
    estimate, observed = pairs.select("estimate", "reference").drop_nulls().to_numpy().T
    counts = category_counts(estimate=estimate, observed=observed)
    shares = category_shares(counts)
    pictures = [
        Picture.of("The index", figures.aqi_agreement(reference=observed, sensor=estimate)),
        Picture.of("Pairs in each category", figures.aqi_counts(counts)),
    ]
    caption = (
        f"By the 2024 table, the category is right in {shares['right']:.1%} of the pairs, too low "
        f"in {shares['too_low']:.1%} and too high in {shares['too_high']:.1%} "
        "(the paper's Figure 7)."
    )
    return Panels(caption, pictures)


def series(pairs: pl.DataFrame, titles: Mapping[str, str]) -> Panels:
    """Of the columns that `titles` names. Several references of one period show as their mean."""
    means = pairs.group_by("site", "time").agg(pl.col("reference", *titles).mean())
    sensors, pictures = _largest_first(means, "site"), []
    for own in sensors[:_MOST_SERIES]:
        lines = {title: own[name] for name, title in titles.items()}
        drawn = figures.time_series(
            time=own["time"].to_numpy(), reference=own["reference"], series=lines
        )
        pictures.append(Picture.of(own["site"][0], drawn))
    clock = "Local standard days." if pairs["time"].dtype == pl.Date else "Hours in UTC."
    return Panels(clock + _cut(sensors, _MOST_SERIES, "pairs"), pictures, across=1)


def _largest_first(pairs: pl.DataFrame, by: str) -> list[pl.DataFrame]:
    return sorted(pairs.drop_nulls(by).partition_by(by), key=lambda own: (-own.height, own[by][0]))


def _highest(pairs: pl.DataFrame, *names: str) -> float:
    return float(pairs.select(pl.max_horizontal("reference", *names).max()).item())


def _cut(parts: list[pl.DataFrame], most: int, what: str) -> str:
    return f" Of {len(parts):,}, these {most} have the most {what}." if len(parts) > most else ""
