"""Pollutants and their units. Gases are held in ppb and particles in µg/m³."""

import re
import unicodedata
from dataclasses import dataclass

from airmeld.errors import InputError, unknown

PPB = "ppb"
MICROGRAMS = "ug m-3"
_MASS_RATIO = "ug kg-1"

_SPELLINGS = {
    (PPB, 1.0): "ppb ppbv partsperbillion nmol/mol nmolmol-1 1e-9",
    (PPB, 1e3): "ppm ppmv partspermillion umol/mol umolmol-1 1e-6",
    (PPB, 1e9): "mol/mol molmol-1 molemole-1 mole/mole ppv v/v vmr molmol-1dry",
    (MICROGRAMS, 1.0): "ug/m3 ugm-3 ugm3 ug/m-3 micrograms/m3 micrograms/cubicmeter",
    (MICROGRAMS, 1e3): "mg/m3 mgm-3",
    (MICROGRAMS, 1e9): "kg/m3 kgm-3",
    (_MASS_RATIO, 1e9): "kg/kg kgkg-1",
}
_UNITS = {name: unit for unit, names in _SPELLINGS.items() for name in names.split()}

_POLLUTANT_PATTERNS = {
    "pm25": r"pm[ ._]?2[.,_p]?5|88101|88502",
    "pm10": r"pm[ ._]?10|81102",
    "o3": r"(?:g|sconc)?o3|ozone|44201",
    "no2": r"no2|42602",
    "so2": r"so2|42401",
    "co": r"co(?![a-z])|42101",
    "no": r"no(?![a-z])|42601",
}
POLLUTANTS = tuple(_POLLUTANT_PATTERNS)
_MOLAR_MASS = {"o3": 47.997, "no2": 46.0055, "so2": 64.066, "co": 28.010, "no": 30.006}
_MOLAR_MASS_OF_AIR = 28.9647


@dataclass(frozen=True)
class Quantity:
    """What a set of values measures, as far as that is known."""

    units: str | None = None
    pollutant: str | None = None
    metric: str | None = None

    @property
    def stated(self) -> dict[str, str]:
        """The parts that are known, by name."""
        return {name: said for name, said in vars(self).items() if said}


def pollutant_in(text: str) -> str | None:
    """The pollutant that a name or an AQS parameter code speaks of."""
    for pollutant, pattern in _POLLUTANT_PATTERNS.items():
        if re.search(rf"(?<![a-z0-9])(?:{pattern})(?!\d)", text.lower()):
            return pollutant
    return None


def pollutant_named(text: str) -> str:
    if pollutant := pollutant_in(text):
        return pollutant
    raise unknown("pollutant", text, POLLUTANTS)


def units_in(text: str) -> str | None:
    """The units that a column's name states, as `summer_mda8_ppb` or `PM2.5 (µg/m³)` do."""
    found = re.search(r"(?<![a-z])(pp[bm]|[um]g[/ ]?m-?3)(?![a-uw-z])", _plain(text))
    return found[1] if found else None


def metric_in(text: str) -> str | None:
    """The ozone metric that a column's or variable's name states."""
    name = re.sub(r"[\W_]", "", text.lower())
    if re.search("osdma8|6mdma8", name):
        return "osdma8"
    return "mda8" if re.search("mda8|avgdma8|8h(ou)?rmax|max8h", name) else None


def micrograms_per_ppb(pollutant: str, celsius: float = 20.0) -> float:
    """The ideal gas law at 101,325 Pa: µg/m³ = ppb × M P / (R T) / 1000, with M in g/mol."""
    return _MOLAR_MASS[pollutant] * 101325 / (8.314462 * (celsius + 273.15)) / 1000


def pretty_units(units: str | None) -> str | None:
    """As people write them. A pure number has none."""
    return {MICROGRAMS: "µg/m³", "1": None}.get(units or "", units)


def with_units(label: str, units: str | None) -> str:
    shown = pretty_units(units)
    return f"{label} ({shown})" if shown else label


def is_concentration(units: str | None) -> bool:
    return _spelling(units or "") in _UNITS


def conversion(units: str, pollutant: str | None, to: str | None = None) -> tuple[str, float]:
    """The units that such values are held in (or `to`), and the factor that takes them there."""
    if not is_concentration(units):
        raise InputError(
            f"the units {units!r} are not known. Known are ppb, ppm, mol/mol, kg/kg, ug/m3, mg/m3 "
            "and kg/m3."
        )
    stated, factor = _UNITS[_spelling(units)]
    is_gas = pollutant in _MOLAR_MASS
    wanted = to or (PPB if is_gas or stated == _MASS_RATIO else stated)
    if stated == wanted:
        return wanted, factor
    if pollutant is None or not is_gas:
        remedy = "That holds only for a gas." if pollutant else "Name the gas with --pollutant."
        raise InputError(f"values in {units} would have to become {wanted}. {remedy}")
    in_ppb = {
        PPB: 1.0,
        MICROGRAMS: 1 / micrograms_per_ppb(pollutant),
        _MASS_RATIO: _MOLAR_MASS_OF_AIR / _MOLAR_MASS[pollutant],
    }
    return wanted, factor * in_ppb[stated] / in_ppb[wanted]


def _spelling(units: str) -> str:
    """Without spaces, powers' marks, or EPA's note of local or standard conditions."""
    return re.sub(r"[\s^*.]|\(?(lc|25 ?c)\)?$|\(l\)$", "", _plain(units))


def _plain(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).lower().strip()
    return plain.replace("\N{GREEK SMALL LETTER MU}", "u").replace("\N{MINUS SIGN}", "-")
