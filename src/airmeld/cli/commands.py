"""The commands and their options. Each passes them to the function of the same name."""

from typing import Any

import click
from click import argument, option

from airmeld.cli import collocation, fetching, mapping, studies
from airmeld.cli.options import (
    limit_options,
    output_option,
    paths,
    quantity_options,
    scheduler_option,
    table_options,
    window_options,
)
from airmeld.cli.running import run
from airmeld.version import __version__

_sensor_units = option("--units", help="Of the particle readings, as in mg/m3. [ug/m3]")


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="airmeld")
def main() -> None:
    """Corrected sensor series and fused air-quality maps. Start with: airmeld demo"""


@main.command()
@argument("folder", required=False)
def demo(**options: Any) -> None:
    """Write a small synthetic study, and run it. FOLDER is airmeld-demo by default."""
    run("demo", options)


@main.command()
@paths
@table_options
@quantity_options
def inspect(**options: Any) -> None:
    """Say what each file is, and which options it still needs."""
    run("inspect", options)


@main.command()
@paths
@output_option(".csv or .parquet")
@option("--period", metavar="day|hour|raw", help="Local standard days, or hours in UTC. [day]")
@option(
    "--method",
    metavar="NAME",
    help=(
        "epa, barkjohn2021, barkjohn2022, fire-smoke-map, lrapa, aqu, woodsmoke, holder2020, alt, "
        "none, or the path of a correction.json. [epa]"
    ),
)
@option(
    "--missing-rh",
    metavar="assume|drop",
    help="Assume 50% humidity where it is missing, or drop the period. [assume]",
)
@scheduler_option
@limit_options
@window_options
@table_options
@_sensor_units
def correct(**options: Any) -> None:
    """Screen, average and correct raw sensor files. PATHS are files, folders, globs or archives."""
    run("correct", options)


@main.command()
@paths
@output_option(".csv or .parquet")
@limit_options
@window_options
@table_options
@_sensor_units
def health(**options: Any) -> None:
    """List what is wrong with each sensor, day by day."""
    run("health", options)


@main.command()
@argument("name")
@paths
@output_option(".csv or .parquet, or for a model .nc, .zarr or .tif")
@option("--period", metavar="hour|day|month|year", help="Each metric has its own default.")
@option(
    "--completeness",
    type=float,
    metavar="SHARE",
    help="How much of a period must have data. [0.75]",
)
@option("--months", metavar="FIRST-LAST", help="The season of aot40, as in 5-7.")
@window_options
@table_options
@quantity_options
def metric(**options: Any) -> None:
    """Compute a metric for stations or for a model's grid.

    NAME is mean, aqi, aqi-2012, nowcast, mda8, mda8-eu, osdma8, fourth-highest, aot40, w126 or
    somo35.
    """
    run("metric", options)


for command in (*collocation.COMMANDS, *fetching.COMMANDS, *mapping.COMMANDS, *studies.COMMANDS):
    main.add_command(command)
