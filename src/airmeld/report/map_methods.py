"""A map's methods in words, with citations, from the settings that made it."""

from collections.abc import Mapping
from typing import Any

from airmeld.ledger import counted, listed
from airmeld.report.map_findings import withheld
from airmeld.report.page import Block, Points, Text

_SOURCES = {
    "Becker et al. 2023": "Using Regionalized Air Quality Model Performance and Bayesian Maximum "
    "Entropy data fusion to map global surface ozone concentration. Elementa 11, 00025.",
    "Chang et al. 2019": "Geoscientific Model Development 12, 955.",
    "DeLang et al. 2021": "Environmental Science & Technology 55, 4389.",
    "WHO 2021": "WHO global air quality guidelines.",
}
_OFFSETS = {
    "mean": "The first guess was the mean of the models, or without any, of the observations.",
    "m3fusion": "The first guess was the composite.",
    "camp": "The first guess was the model, corrected by one curve of observations against model "
    "values (CAMP; Becker et al. 2023).",
    "drift": "The first guess was a regression on any models and covariates.",
    "idw": "Observations were averaged with inverse-distance weights.",
    "evna": "The model was scaled by the ratios at each point's Voronoi neighbours (eVNA).",
    "avna": "The model was shifted by the differences at each point's Voronoi neighbours (aVNA).",
}
_MOST_FILES = 20


def methods_blocks(
    fusion: Mapping[str, Any],
    account: str,
    validation: Mapping[str, Any] | None,
    exposure: Mapping[str, Any] | None,
) -> list[Block]:
    """From the provenance of each result, and the summary of `fuse`."""
    sentences = _fusion(fusion)
    sentences += _validation(validation["settings"]) if validation else []
    sentences += (
        _exposure(exposure["settings"], "covariance" in fusion["fitted"]) if exposure else []
    )
    paragraph = " ".join(sentences)
    cited = [f"{key}. {rest}" for key, rest in _SOURCES.items() if key in paragraph]
    inputs = [each for record in (fusion, exposure) if record for each in record["inputs"]]
    files = [f"{each['name']} (SHA-256 {each['sha256'][:12]})" for each in inputs]
    lines = [line.strip() for line in account.splitlines() if not line.startswith("Wrote ")]
    if files:
        lines.append(f"Inputs: {listed(files, _MOST_FILES)}.")
    return [Text(paragraph), Points(cited), Text("What was read and fitted:"), Points(lines)]


def _fusion(record: Mapping[str, Any]) -> list[str]:
    settings, fitted = record["settings"], record["fitted"]
    method, models = fitted["method"], settings.get("model", [])
    offset = {"auto": "drift", "becker2023": "wramp"}.get(method, method.removesuffix("+bme"))
    inputs = f"fused with {listed(models, 10)}" if models else "interpolated, with no model,"
    text = [f"Observations were {inputs} by the method {method} of {record['software']}."]
    if "weights" in fitted:
        text.append(
            f"The {counted(len(models), 'model')} were weighted in each region and step to make a "
            "composite, after M3Fusion (Chang et al. 2019)."
        )
    text.append(_ramp(fitted["ramp"], offset) if "ramp" in fitted else _OFFSETS[offset])
    if method == "soft-ramp":
        text.append("That guess entered as a soft datum, beside the kriged stations.")
    if covariates := settings.get("covariate"):
        text.append(f"Its covariates were {listed(covariates, 10)}.")
    if bend := fitted.get("transform", {}).get("bend"):
        text.append(f"Values were analysed as ln(value + {bend:g}), and means are given.")
    if covariance := fitted.get("covariance"):
        nugget = "a nugget" if covariance["nugget"] else "no nugget"
        text.append(
            "What the guess missed was estimated by Bayesian Maximum Entropy (DeLang et al. 2021; "
            f"Becker et al. 2023) from {fitted['neighbours']} neighbours, under a covariance with "
            f"{counted(len(covariance['terms']), 'term')} and {nugget}"
            + (", whose variance differs from place to place." if "variation" in fitted else ".")
        )
    if "sensor_errors" in fitted:
        text.append(
            "Screened low-cost sensors entered as soft data, with a fitted gain, a bias that they "
            "share, and errors of their own."
        )
    if fine := settings.get("downscale"):
        text.append(f"Each cell then took the fine pattern of {fine} (DeLang et al. 2021).")
    return text


def _ramp(ramp: Mapping[str, Any], offset: str) -> str:
    weight = f", weighted by the share of those stations within {ramp['radius']:g}°"
    return (
        f"The first guess was the model, corrected at each place by a curve of {ramp['bins']} bins "
        f"from the {ramp['stations']} nearest stations within {counted(ramp['window'], 'step')}"
        f"{weight if offset == 'wramp' else ''} (RAMP; Becker et al. 2023)."
    )


def _validation(settings: Mapping[str, Any]) -> list[str]:
    fitting = (
        "Offsets saw the withheld data, as in Becker et al. 2023, which flatters them."
        if settings.get("leaky_paper_protocol")
        else "No withheld value entered its own prediction."
    )
    parts = listed(map(withheld, settings["scheme"]), 10)
    return [f"Skill was measured by withholding {parts}.", fitting]


def _exposure(settings: Mapping[str, Any], simulated: bool) -> list[str]:
    text = [f"Exposure was weighted by {settings['population']}, the same at every step."]
    if simulated:
        text.append(
            "Its 90% intervals come from conditional simulation of the map's errors, without the "
            "nugget, and leave out errors in the population and in the covariance itself."
        )
    if any("WHO" in each for each in settings["thresholds"].values()):
        text.append("Guidelines and interim targets are those of WHO 2021.")
    if risk := settings.get("risk"):
        text.append(f"Attributable deaths assume {risk}, and the baseline rates given.")
    return text
