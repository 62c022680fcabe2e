"""The only way that fetching tells or passes the time, so that tests can replace it."""

from time import sleep
from time import time as now

__all__ = ["now", "sleep"]
