"""The commands that make, check and compare maps."""

from typing import Any

from click import argument, command, option

from airmeld.cli.options import (
    output_option,
    population_options,
    quantity_options,
    scheduler_option,
    table_options,
    together,
    window_options,
)
from airmeld.cli.running import run

_OFFSETS = "mean, m3fusion, camp, ramp, wramp or drift"
_METHODS = f"auto, becker2023, soft-ramp, idw, evna, avna, or with or without +bme: {_OFFSETS}."
_folder = option("-o", "--output", required=True, metavar="DIR", help="A folder for the results.")
_regions = option("--regions", metavar="FILE:FIELD", help="Named polygons. [eight world regions]")
_at = option("--at", metavar="FILE", help="A table of points, in place of a grid.")
_inputs = together(
    option("--stations", multiple=True, required=True, metavar="PATH", help="Observations."),
    option(
        "--model",
        multiple=True,
        metavar="FILE[:VARIABLE]",
        help="A grid. Quote a glob to join many files into one model.",
    ),
)
_cells = together(
    option("--grid", metavar="DEGREES|Nkm|FILE", help="The cells of the map. [the first model's]"),
    option("--bbox", metavar="W,S,E,N", help="Its extent. [the first model's, or the stations']"),
)
_fitting = together(
    option(
        "--sensors",
        multiple=True,
        metavar="PATH",
        help="Raw sensor files, or the output of correct.",
    ),
    option(
        "--covariate",
        multiple=True,
        metavar="NAME[=FILE[:VARIABLE]]",
        help="A column or a grid, for auto and drift. A map needs the grid.",
    ),
    option("--categorical", multiple=True, metavar="NAME", help="A covariate of numbered classes."),
    option("--coast/--no-coast", default=None, help="Let auto use the share of land nearby. [on]"),
    option("--covariance", metavar="FILE", help="A covariance as JSON. [fitted]"),
    option(
        "--neighbours", type=int, help="Observations in a local solve. [32; 48 with many steps]"
    ),
)
_details = together(
    _regions,
    option("--ramp-stations", type=int, help="Stations in each RAMP curve. [250]"),
    option("--ramp-window", type=int, help="Steps on each side of the target's. [1]"),
    option("--ramp-bins", type=int, help="Bins of the model's values. [10]"),
    option("--ramp-monotone/--no-ramp-monotone", default=None, help="Curves never fall. [on]"),
    option("--ramp-radius", type=float, help="Degrees within which stations give weight. [25]"),
    option("--step", metavar="LENGTH", help="As in day or 5years. [what the times imply]"),
    window_options,
    table_options,
    quantity_options,
)


@command()
@_inputs
@output_option(".nc, .zarr, .tif, .csv or .parquet")
@option("--method", metavar="NAME", help=f"{_METHODS} [auto]")
@_cells
@_at
@option("--downscale", metavar="FILE[:VARIABLE]", help="A finer model, for its grid and pattern.")
@option("--quantile", multiple=True, type=float, metavar="SHARE", help="Add one, as in 0.95.")
@option("--title", help="For the map and its picture.")
@option("--restart", is_flag=True, help="Discard what a stopped job has left of this output.")
@scheduler_option
@_fitting
@_details
def fuse(**options: Any) -> None:
    """Fuse stations with models into a map with its uncertainty."""
    run("fuse", options)


@command()
@_inputs
@_folder
@option(
    "--method",
    multiple=True,
    metavar="NAME",
    help=f"{_METHODS} paper stands for Becker's seven. [auto and the baselines]",
)
@option(
    "--scheme",
    multiple=True,
    metavar="SCHEME",
    help="station, observation, box:DEGREES, buffer:KM or forward:HOURS, as in box:1,5. [station]",
)
@option(
    "--leaky-paper-protocol",
    is_flag=True,
    help="Fit offsets to the withheld data too, and predict for cells of --grid. [0.5]",
)
@option(
    "--withhold-sensors",
    type=float,
    metavar="KM",
    help="Withhold with a monitor the sensors this close to it. [0]",
)
@_cells
@scheduler_option
@_fitting
@_details
def validate(**options: Any) -> None:
    """Score methods on stations that they have not seen."""
    run("validate", options)


@command()
@_inputs
@_folder
@_cells
@_at
@_details
def diagnose(**options: Any) -> None:
    """Map a model's errors by RAMP, or with --at, draw its curves."""
    run("diagnose", options)


@command()
@argument("first")
@argument("second")
@_folder
@population_options
@_regions
def compare(**options: Any) -> None:
    """Give the FIRST map less the SECOND, overall and by region."""
    run("compare", options)


COMMANDS = (fuse, validate, diagnose, compare)
