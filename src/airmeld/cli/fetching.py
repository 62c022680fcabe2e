"""The command that downloads data."""

from typing import Any

from click import argument, command, option

from airmeld.cli import running
from airmeld.cli.options import window_options


@command()
@argument("service")
@option("-o", "--output", required=True, metavar="DIR", help="Later fetches add to it.")
@option("--bbox", metavar="W,S,E,N", help="In degrees.")
@option("--site", multiple=True, metavar="ID", help="The service's own id, or several with commas.")
@option("--pollutant", metavar="NAME", help="As in pm25 or o3. [pm25; o3 for toar]")
@window_options
@option("--last", metavar="LENGTH", help="The whole hours up to now, as in 12hours or 7days.")
@option(
    "--period",
    metavar="NAME",
    help="Also day for aqs and airdata; raw, 10minutes, 30minutes or day for purpleair. [hour]",
)
@option("--extra", multiple=True, metavar="NAME", help="PurpleAir's cf1, alt, counts, temperature.")
@option("--budget", type=int, metavar="POINTS", help="The most to spend at PurpleAir. [100000]")
@option("--cache", metavar="DIR", help="To share between folders. [.fetch-cache in the output]")
@option("--dry-run", is_flag=True, help="List the sites, and estimate the rest.")
def fetch(**options: Any) -> None:
    """Download data from a SERVICE: purpleair, aqs, airdata, airnow, openaq or toar.

    Keys are read from the environment: PURPLEAIR_API_KEY, AQS_EMAIL and AQS_KEY, AIRNOW_API_KEY,
    OPENAQ_API_KEY and TOAR_TOKEN.
    """
    running.run("fetch", options)


COMMANDS = (fetch,)
