"""The options that several commands share."""

from collections.abc import Callable
from functools import reduce
from typing import Any

from click import argument, option

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, wrap: wrap(inner), reversed(decorators), command)


scheduler_option = option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
paths = argument("paths", nargs=-1, required=True)
table_options = together(
    option(
        "--sites",
        multiple=True,
        metavar="FILE",
        help="A list of positions, for files that have none.",
    ),
    option(
        "--column",
        multiple=True,
        metavar="OURS=THEIRS",
        help="What a column is. A * in THEIRS stands for each site of a wide table.",
    ),
    option("--set", multiple=True, metavar="NAME=VALUE", help="Fill a column that a table lacks."),
    option("--missing", multiple=True, metavar="VALUE", help="A code for a missing value."),
    option("--tz", metavar="ZONE", help="As in America/Denver or UTC-07:00."),
    option("--stamp", metavar="start|end", help="Which end of its period a time marks. [start]"),
    option("--date-order", metavar="dmy|mdy", help="For dates such as 01/02/2024."),
)
quantity_options = together(
    option("--units", help="As in ppb, ppm or ug/m3."),
    option("--pollutant", metavar="NAME", help="As in pm25 or o3."),
    option("--metric", metavar="NAME", help="What the values are, as in mean or mda8."),
)
window_options = together(
    option("--start", metavar="TIME", help="The first year, month, date or time to use."),
    option("--end", metavar="TIME", help="The last, which is included."),
)
population_options = together(
    option("--population", metavar="FILE[:VARIABLE]", help="Counts or density, on any grid."),
    option("--population-kind", metavar="count|density", help="If its file does not say."),
    option("--population-step", type=int, help="Its year, or its step counted from 1."),
)
limit_options = together(
    option(
        "--completeness",
        type=float,
        metavar="SHARE",
        help="How much of a period must have data. [0.75; 0.9 for barkjohn2021]",
    ),
    option(
        "--limit",
        multiple=True,
        metavar="NAME=VALUE",
        help="Change a screening limit, as in relative_difference=0.5.",
    ),
)


def output_option(suffixes: str) -> Decorator:
    return option("-o", "--output", required=True, metavar="FILE", help=f"Ends in {suffixes}.")
