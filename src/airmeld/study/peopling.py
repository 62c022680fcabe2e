"""What `exposure` and `compare` share: regions and a population, brought onto a map's grid."""

import numpy as np

from airmeld.errors import InputError
from airmeld.grids import Grid, Surface
from airmeld.io.polygons import built_in_countries, read_regions
from airmeld.io.population import Population
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger
from airmeld.population.residents import ALL, OUTSIDE, Residents, place_residents
from airmeld.regions import Regions

MAX_REGIONS = 100_000
_COARSE_RATIO = 50


def regions_on(grid: Grid, given: PathLike | None, ledger: Ledger) -> Regions | None:
    if given is None:
        return None
    if grid.surface is not Surface.SPHERE:
        raise InputError("--regions needs maps with lat and lon.")
    regions = read_regions(given, ledger, MAX_REGIONS)
    for name in (ALL, OUTSIDE):
        if name in regions.names:
            raise InputError(f"A region is called {name}, which is the name of a total. Rename it.")
    return regions


def residents_of(population: Population, grid: Grid, regions: Regions | None) -> Residents:
    if population.grid.surface is not grid.surface:
        raise InputError(
            f"{population.name} needs the coordinates of the map, "
            f"{' and '.join(grid.surface.value)}."
        )
    residents = place_residents(
        population.counts, population.grid, grid, regions, built_in_countries()
    )
    if (residents.cell < 0).all():
        raise InputError(f"Nobody in {population.name} lives on the map. Check that they overlap.")
    return residents


def coarseness(population: Population, grid: Grid) -> list[str]:
    """A caution, if the population cannot say where on the map people live."""
    ratio = np.median(population.grid.areas) / np.median(grid.areas)
    if ratio < _COARSE_RATIO:
        return []
    return [
        f"A cell of the population is about {float(f'{ratio:.2g}'):,.0f} of the map's, and its "
        "people are spread evenly. A finer population would give truer counts and weights."
    ]
