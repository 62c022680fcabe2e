"""`validate`: how well each method predicts observations that it has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Unpack

import numpy as np
import polars as pl

from airmeld.cluster import runner_for
from airmeld.fusion.folds import Scheme
from airmeld.fusion.methods import Method
from airmeld.io.options import as_list
from airmeld.io.outputs import provenance, write_table
from airmeld.io.sources import PathLike
from airmeld.metrics.scores import coverage, error_scores
from airmeld.study.cases import CaseKeywords, load_case
from airmeld.study.folders import check_folder
from airmeld.study.withholding import at_cell_centres, predictions_by

if TYPE_CHECKING:
    import pandas as pd

_PAPER = ["mean", "m3fusion", "camp", "wramp", "m3fusion+bme", "camp+bme", "wramp+bme"]
_DISTANCE_EDGES_KM = np.array([0, 3, 10, 30, 100, 300, 1000, np.inf])
_FILES = ("scores.csv", "predictions.csv", "by_distance.csv", "skill.png")


@dataclass(frozen=True)
class Validation:
    scores: "pd.DataFrame"
    predictions: "pd.DataFrame"
    by_distance: "pd.DataFrame"
    """The scores by the distance to the nearest station that was not withheld."""
    summary: str

    def __str__(self) -> str:
        return self.summary


def validate(
    stations: Any,
    *,
    model: Any = None,
    method: str | Sequence[str] | None = None,
    scheme: str | Sequence[str] = "station",
    withhold_sensors: float = 0.0,
    leaky_paper_protocol: bool = False,
    grid: Any = None,
    bbox: str | Sequence[float] | None = None,
    output: PathLike | None = None,
    scheduler: Any = None,
    **options: Unpack[CaseKeywords],
) -> Validation:
    """Score methods on the same folds. A withheld value never moves its own prediction.

    Args:
        stations, model, **options: As for `fuse`.
        method: Names as for `fuse`, or `paper` for the seven of Becker et al. (2023). The default
            is `auto` beside the baselines.
        scheme: `station`, `observation`, `box:DEGREES`, `buffer:KM` or `forward:HOURS`. Sizes may
            repeat, as in `"box:1,5,20"`.
        withhold_sensors: The km within which sensors are withheld with their nearest monitor.
        leaky_paper_protocol: Fit offsets to all the data, withheld or not, and predict for the
            centre of each station's cell, as the paper does. This flatters RAMP.
        grid, bbox: The cells for that protocol, as for `fuse`. The paper's are 0.5°.
        output: A folder for the three tables and a figure.
        scheduler: As for `fuse`. It runs the folds.
    """
    schemes = list(dict.fromkeys(s for text in as_list(scheme) for s in Scheme.parse(text)))
    methods = _methods(as_list(method))
    case = load_case(stations, model, methods or [Method("auto")], forecasts=False, **options)
    observations = case.observations
    usual = ["mean", "idw", "evna", "avna", "auto"] if observations.model_names else ["idw", "auto"]
    if any(each.kind == "forward" for each in schemes):  # The baselines cannot look ahead.
        usual = ["mean", "auto"]
    methods = methods or _methods(usual)
    if (grid is not None or bbox is not None) and not leaky_paper_protocol:
        case.ledger.note("--grid and --bbox were not used: every station is scored where it is")
    leaky = at_cell_centres(case, grid, bbox) if leaky_paper_protocol else None
    folder = check_folder(output, _FILES, case.sources)

    with runner_for(scheduler) as run:
        predictions = pl.concat(
            predictions_by(each, methods, case, leaky, withhold_sensors, run) for each in schemes
        )
    scores = _scores(predictions, ["method", "scheme"])
    band = np.searchsorted(_DISTANCE_EDGES_KM[:-1], predictions["distance_km"], side="right")
    banded = predictions.with_columns(
        from_km=_DISTANCE_EDGES_KM[band - 1], to_km=_DISTANCE_EDGES_KM[band]
    )
    by_distance = _scores(
        banded.sort("from_km", maintain_order=True), ["method", "scheme", "from_km", "to_km"]
    )

    lines = [_as_text(scores)]
    if leaky:
        lines.insert(0, "These scores leak: offsets saw the withheld data, as in the paper.")
    summary = case.ledger.summary(*lines)
    tables = (scores, predictions, by_distance)
    if folder:
        from airmeld.report.maps import save_figure  # Matplotlib is slow to load.
        from airmeld.report.skill import skill_figure

        asked = {
            "method": [m.name for m in methods],
            "scheme": schemes,
            "withhold_sensors": withhold_sensors,
            "leaky_paper_protocol": leaky_paper_protocol,
        }
        record = provenance("validate", asked | case.given, case.ledger)
        for table, name in zip(tables, _FILES, strict=False):
            write_table(table, folder / name, record)
        save_figure(
            skill_figure(scores, by_distance, observations.quantity.units), folder / _FILES[-1]
        )
        summary += f"\nWrote {', '.join(_FILES)} in {folder}"
    return Validation(scores.to_pandas(), predictions.to_pandas(), by_distance.to_pandas(), summary)


def _methods(given: list[str]) -> list[Method]:
    names = [name.strip().lower() for text in given for name in text.split(",")]
    spelled_out = (each for name in names for each in (_PAPER if name == "paper" else [name]))
    return list(dict.fromkeys(map(Method.named, spelled_out)))


def _scores(predictions: pl.DataFrame, keys: list[str]) -> pl.DataFrame:
    def scores_of(rows: pl.DataFrame) -> dict[str, float]:
        observed, estimate, low, high = rows["value", "estimate", "low", "high"].to_numpy().T
        return {
            "n": rows.height,
            **error_scores(estimate=estimate, observed=observed),
            "coverage90": coverage(low=low, high=high, observed=observed),
            "crps": rows["crps"].to_numpy().mean(),
        }

    groups = predictions.group_by(keys, maintain_order=True)
    rows = [dict(zip(keys, key, strict=True)) | scores_of(group) for key, group in groups]
    return pl.DataFrame(rows).fill_nan(None)


def _as_text(scores: pl.DataFrame) -> str:
    return scores.to_pandas().to_string(index=False, float_format="{:.3f}".format, na_rep="")
