"""Exposure through time, from the table that `exposure` gives, as pandas or polars."""

import math
from typing import Any

import numpy as np
import polars as pl
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from airmeld.population.residents import ALL, OUTSIDE
from airmeld.report.figures.style import BLUE, GREY, panel
from airmeld.units import with_units

_MOST_REGIONS, _FEW_STEPS = 9, 40
_TICKS = ["%Y", "%b", "%d %b", "%H:%M", "%H:%M", "%S"]
_TICKS_AT_ZERO = ["", "%Y", "%d %b", "%d %b", "%H:%M", "%H:%M"]


def largest_regions(table: pl.DataFrame) -> list[str]:
    """By the people on the map. `all` comes first, and `outside` last."""
    people = (pl.col("population") * pl.col("covered")).max().alias("people")
    sizes = table.drop_nulls("mean").group_by("region", maintain_order=True).agg(people)
    names = sizes.sort("people", descending=True, maintain_order=True)["region"]
    return sorted(names, key=lambda name: (name != ALL, name == OUTSIDE))


def trend_figure(exposure: Any, units: str | None = None) -> Figure:
    """Figure S6 of Becker et al. (2023): weighted means in the most populous regions."""
    figure, panels = _by_region(exposure)
    for axes, rows in panels:
        time = rows["time"].to_numpy()
        mean, low, high = _numbers(rows, "mean", "mean_low", "mean_high")
        axes.fill_between(time, low, high, color=BLUE, alpha=0.2, linewidth=0)
        axes.plot(
            time, mean, color=BLUE, marker="o" if len(time) < _FEW_STEPS else "", markersize=3
        )
    figure.supylabel(with_units("population-weighted mean", units), fontsize=10)
    return figure


def share_figure(exposure: Any, threshold: str) -> Figure:
    """Figure 10 of Becker et al. (2023): the share of people above a threshold, by its name."""
    figure, panels = _by_region(exposure)
    lines = {
        "share": ("by the estimate", BLUE, "-"),
        "expected": ("allowing for its sd", GREY, "--"),
    }
    for axes, rows in panels:
        for kind, (label, colour, style) in lines.items():
            if (name := f"{kind}_above_{threshold}") in rows:
                shares = _numbers(rows, name)[0]
                axes.plot(rows["time"].to_numpy(), shares, style, color=colour, label=label)
        axes.set_ylim(-0.03, 1.03)
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside upper right", ncols=2, frameon=False, fontsize=9)
    figure.supylabel("share of people", fontsize=10)
    return figure


def _numbers(rows: pl.DataFrame, *names: str) -> np.ndarray:
    return rows.select(pl.col(names).cast(pl.Float64)).to_numpy().T


def _by_region(exposure: Any) -> tuple[Figure, list[tuple[Axes, pl.DataFrame]]]:
    table = pl.DataFrame(exposure)
    names = [name for name in largest_regions(table) if name != OUTSIDE][:_MOST_REGIONS]
    names = names[:1] if len(names) == 2 else names  # A lone region only repeats the whole.
    columns = min(len(names), 3)
    rows = math.ceil(len(names) / columns)
    figure, panels = Figure(figsize=(10.5, 2 * rows + 1), layout="constrained"), []
    for number, name in enumerate(names, 1):
        first = figure.axes[0] if figure.axes else None
        with panel(figure.add_subplot(rows, columns, number, sharey=first)) as axes:
            axes.set_title(
                "Whole map" if name == ALL else name, loc="left", fontsize=10, parse_math=False
            )
        locator = AutoDateLocator(minticks=2, maxticks=12 // columns + 2)  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_locator(locator)
        dates = ConciseDateFormatter(
            locator, formats=_TICKS, zero_formats=_TICKS_AT_ZERO, show_offset=False
        )  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(dates)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=9)
        axes.grid(alpha=0.25)
        panels.append((axes, table.filter(region=name)))
    return figure, panels
