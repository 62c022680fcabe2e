"""How errors spread, and what they depend on."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from numpy.typing import ArrayLike

from airmeld.arrays import Ints
from airmeld.report.figures import style
from airmeld.report.figures.style import cloud, dot_size, figure_of, known, panel

_BINS = 10
_FEWEST_FOR_BOX = 5
_GROUP_COLOURS = (*style.PALETTE, style.GREY)


def score_spread(scores: Mapping[str, ArrayLike], *, label: str, ax: Axes | None = None) -> Figure:
    """Figure 4: for each method, a box of the middle half of its scores, and whiskers for 90%."""
    width, height = style.PANEL
    with panel(ax, (width, min(0.7 + 0.3 * len(scores), height))) as ax:
        ax.axvline(0, color=style.GREY, linewidth=0.8)
        for place, values in enumerate(known(own)[0] for own in scores.values()):
            if len(values) < _FEWEST_FOR_BOX:
                cloud(ax, values, np.full(len(values), float(place)))
                continue
            low, q1, median, q3, high = np.quantile(values, [0.05, 0.25, 0.5, 0.75, 0.95])
            ax.plot([low, high], [place, place], color=style.BLUE, linewidth=1, zorder=1)
            ax.barh(place, q3 - q1, 0.55, q1, color="#b9d8ec", edgecolor=style.BLUE, zorder=2)
            ax.plot([median, median], [place - 0.27, place + 0.27], color=style.INK)
        ax.use_sticky_edges = False
        ax.set_yticks(range(len(scores)), list(scores))
        ax.set(xlabel=label, ylim=(len(scores) - 0.4, -0.6))
    return figure_of(ax)


def residuals(
    *,
    against: ArrayLike,
    values: ArrayLike,
    labels: tuple[str, str],
    expected: float | None = 0,
    groups: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Figure:
    """Figure 5: errors or ratios against a condition, with their means in ten equal bins.

    The six largest groups have colours of their own, and the rest are grey.
    """
    colours = np.zeros(np.shape(values)) if groups is None else _coloured(groups)[1]
    x, y, colour = known(against, values, colours)
    with panel(ax) as ax:
        # Grey goes underneath, and the smallest group on top.
        for place in np.roll(np.arange(len(_GROUP_COLOURS)), 1):
            own = colour == place
            cloud(ax, x[own], y[own], _GROUP_COLOURS[place], dot_size(len(x)))
        if expected is not None:
            ax.axhline(expected, color=style.INK, linewidth=0.8)
        if len(x):
            bins = np.digitize(x, np.linspace(x.min(), x.max(), _BINS + 1)[1:-1])
            means = np.array([(x[bins == b].mean(), y[bins == b].mean()) for b in np.unique(bins)])
            ax.plot(*means.T, "o", color="black", markeredgecolor="white", markersize=6)
        ax.set(xlabel=labels[0], ylabel=labels[1])
    return figure_of(ax)


def group_key(groups: ArrayLike, ax: Axes | None = None) -> Figure:
    """The colours of `residuals`."""
    names = [name[:36] for name in _coloured(groups)[0]]
    colours = [*_GROUP_COLOURS[: len(names)], "black"]
    marks = [Line2D([], [], linestyle="", marker="o", color=colour) for colour in colours]
    with panel(ax) as ax:
        ax.legend(marks, [*names, "mean of a bin"], loc="center", fontsize=9)
        ax.set_axis_off()
    return figure_of(ax)


def _coloured(groups: ArrayLike) -> tuple[list[str], Ints]:
    """What each colour stands for, and each row's colour."""
    names, which, sizes = np.unique(
        np.asarray(groups, str), return_inverse=True, return_counts=True
    )
    order, most = np.argsort(-sizes, kind="stable"), len(style.PALETTE)
    meanings = names[order][:most].tolist()
    if len(names) > most:
        meanings.append("others")
    return meanings, np.minimum(np.argsort(order)[which], most)
