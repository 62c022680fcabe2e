"""Validation scores as a figure, after Figure 8 of Becker et al. (2023)."""

from typing import Any

import numpy as np
import polars as pl
from matplotlib import colormaps
from matplotlib.figure import Figure

from airmeld.units import with_units


def skill_figure(scores: pl.DataFrame, by_distance: pl.DataFrame, units: str | None) -> Figure:
    """Scores by scheme, and the error by distance under the first scheme."""
    schemes = scores["scheme"].unique(maintain_order=True).to_list()
    by_distance = by_distance.filter(scheme=schemes[0])
    bands = by_distance.select("from_km", "to_km").unique().sort("from_km")
    figure = Figure(figsize=(11, 7), layout="constrained")
    *panels, far = figure.subplots(2, 2).ravel()
    labels = {
        "rmse": with_units("RMSE", units),
        "r2": "R²",
        "coverage90": "share inside the 90% interval",
    }

    for number, ((method,), rows) in enumerate(scores.group_by("method", maintain_order=True)):
        style: dict[str, Any] = {
            "color": "black" if method == "auto" else colormaps["tab10"](number % 10),
            "marker": "osD^v<>P"[number % 8],
            "markersize": 5,
            "linewidth": 2 if method == "auto" else 1,
        }
        for axes, score in zip(panels, labels, strict=True):
            if len(schemes) > 1:
                axes.plot(rows["scheme"].to_list(), rows[score].to_numpy(), **style)
            else:
                bars = axes.barh(str(method), rows[score].to_numpy(), color=style["color"])
                axes.bar_label(bars, fmt="%.2f", padding=3)
        own = bands.join(
            by_distance.filter(method=method), "from_km", "left", maintain_order="left"
        )
        far.plot(own["rmse"].to_numpy(), label=method, **style)

    for axes, label in zip(panels, labels.values(), strict=True):
        if len(schemes) > 1:
            axes.set(xlabel="what is withheld", ylabel=label)
            axes.tick_params("x", labelrotation=30 if len(schemes) > 5 else 0)
        else:
            axes.set(xlabel=f"{label}, scheme {schemes[0]}", xmargin=0.12, axisbelow=True)
            axes.invert_yaxis()
    mark_nominal = panels[2].axhline if len(schemes) > 1 else panels[2].axvline
    mark_nominal(0.9, color="0.5", linestyle=":")
    counts = own["n"].fill_null(0)
    ticks = [
        (f"{low:g} to {high:g}" if np.isfinite(high) else f"over {low:g}") + f"\nn = {count:,}"
        for (low, high), count in zip(bands.rows(), counts, strict=True)
    ]
    far.set_xticks(range(len(ticks)), ticks, fontsize=8)
    far.set(
        xlabel=f"km to the nearest station left in (scheme {schemes[0]})", ylabel=labels["rmse"]
    )
    for axes in (*panels, far):
        axes.grid(alpha=0.3)
    figure.legend(loc="outside upper center", ncols=8, frameon=False)
    return figure
