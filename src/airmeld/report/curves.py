"""RAMP's curves as a figure, after Figure 3 of Becker et al. (2023)."""

import math

import polars as pl
from matplotlib.figure import Figure

from airmeld.units import with_units

_MOST_PANELS = 12


def curves_figure(curves: pl.DataFrame, units: str | None) -> Figure:
    """A panel for each of the first points of the table that `airmeld.diagnose` gives."""
    points = curves["point"].unique(maintain_order=True)
    shown = points.head(_MOST_PANELS)
    columns = min(len(shown), 4)
    rows = math.ceil(len(shown) / columns)
    figure = Figure(figsize=(max(3.4 * columns, 6), 3.3 * rows + 1.2), layout="constrained")
    for number, point in enumerate(shown, 1):
        curve, axes = curves.filter(point=point), figure.add_subplot(rows, columns, number)
        facts = curve.row(0, named=True)
        model, mean, sd = curve["bin_model", "bin_mean", "bin_sd"].to_numpy().T
        axes.fill_between(model, mean - sd, mean + sd, alpha=0.2, label="± 1 sd")
        axes.plot(model, mean, "o-", markersize=4, label="mean observation")
        axes.axline((model[0], model[0]), slope=1, color="0.5", linestyle=":", label="no error")
        if facts["model"] is not None:
            corrected = facts["model"] - facts["systematic_error"]
            axes.plot(
                facts["model"], corrected, "*", color="crimson", markersize=13, label="this point"
            )
        name = (
            ", ".join(str(facts[n]) for n in ("site", "time") if facts.get(n)) or f"point {point}"
        )
        place = ", ".join(
            f"{facts[n]:g}"
            for n in ("lat", "lon", "x_km", "y_km")
            if facts.get(n) is not None and not isinstance(facts[n], str)
        )
        axes.set_title(
            f"{name}\n({place}), weight {facts['ramp_weight']:.2f}", fontsize=10, parse_math=False
        )
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(),
        loc="outside upper center",
        ncols=4,
        frameon=False,
    )
    part = f"; the first {len(shown)} of {len(points):,} points" if len(shown) < len(points) else ""
    figure.supxlabel(with_units("model", units) + part)
    figure.supylabel(with_units("observed", units))
    return figure
