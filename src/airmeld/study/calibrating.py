"""`calibrate`: pairs in, and out come a correction, its validation and a report."""

import logging
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, Unpack

import polars as pl

from airmeld.calibration.equations import Wish
from airmeld.calibration.findings import Findings
from airmeld.calibration.fitted import FittedCorrection
from airmeld.calibration.forms import Form
from airmeld.calibration.method import balanced_pairs, fit_correction
from airmeld.calibration.pairs import usable_pairs
from airmeld.errors import InputError, concerning
from airmeld.io.correction_files import correction_text
from airmeld.io.inputs import Inputs, gather, open_inputs
from airmeld.io.layouts.entry import Holds
from airmeld.io.options import Assignments, TableKeywords, TableOptions, as_list
from airmeld.io.outputs import provenance
from airmeld.io.sources import PathLike
from airmeld.ledger import Ledger, listed
from airmeld.periods import OUTSIDE_WINDOW, Window
from airmeld.report.calibration_page import calibration_page
from airmeld.report.calibration_verdict import calibration_verdict
from airmeld.sensors.limits import Limits
from airmeld.study.collocating import Collocation
from airmeld.study.correcting import changed_limits
from airmeld.study.folders import check_folder, write_folder
from airmeld.study.reading import read_tables

if TYPE_CHECKING:
    import pandas as pd

log = logging.getLogger(__name__)

_FILES = ("calibration.html", "correction.json", "forms.csv", "predictions.csv", "validation.csv")


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` found. docs/calibration.md describes each table."""

    correction: FittedCorrection
    summary: str
    forms: "pd.DataFrame" = field(repr=False)
    predictions: "pd.DataFrame" = field(repr=False)
    validation: "pd.DataFrame" = field(repr=False)
    split_scores: "pd.DataFrame" = field(repr=False)
    tests: "pd.DataFrame" = field(repr=False)
    stability: "pd.DataFrame" = field(repr=False)
    high_bias: "pd.DataFrame" = field(repr=False)
    breakdown: "pd.DataFrame" = field(repr=False)
    published: "pd.DataFrame" = field(repr=False)
    aqi: "pd.DataFrame" = field(repr=False)
    data_summary: "pd.DataFrame" = field(repr=False)
    correlations: "pd.DataFrame" = field(repr=False)

    def __str__(self) -> str:
        return self.summary


def calibrate(
    paths: Any,
    *,
    terms: str | list[str] | None = None,
    form: str | None = None,
    input: str | None = None,
    direction: str | None = None,
    balance: bool = True,
    seed: int = 0,
    limit: Assignments | None = None,
    sites: Any = None,
    start: Any = None,
    end: Any = None,
    output: PathLike | None = None,
    **table: Unpack[TableKeywords],
) -> Calibration:
    """Build a correction by the method of Barkjohn et al. 2021.

    Args:
        paths: Files or tables of sensor readings with a `reference`, and optionally a `group`.
            What `collocate` returned stands for its daily pairs.
        terms: Forms to try beside the built-in ones, as in `"PM*RH+T^2"`.
        form, input, direction: What to use, in place of what would be chosen.
        balance: Whether to thin a group that has over half the pairs.
        seed: For that thinning, and for sampling splits where there are over 5,000.
        limit: Screening limits to change, as in `{"relative_difference": 0.5}`.
        sites: A list of positions, for the report's map.
        start, end: The first and last time to use, both included.
        output: A folder for `correction.json`, the main tables and the report.
        **table: What a table does not say itself: `column`, `set`, `tz` and so on.
    """
    if seed < 0:
        raise InputError("--seed must be 0 or more.")
    wish = Wish(Form.parse(form) if form else None, input, direction)
    own_forms = [Form.parse(name) for name in (*as_list(terms), *as_list(form))]
    limits = changed_limits(Limits(), limit, completeness=None)
    paths = [item.pairs if isinstance(item, Collocation) else item for item in as_list(paths)]
    ledger, items, options = Ledger(), gather(paths), TableOptions.parse(**table)
    folder = check_folder(output, _FILES, [*items, *gather(sites)])

    inputs = open_inputs(items, Holds.SENSORS, options, sites, ledger)
    rows = _read_pairs(inputs, options, Window.parse(start, end), ledger)
    log.debug("Fitting", extra={"progress": (0, 1)})
    with concerning(listed(own.name for own in inputs.tables)):
        pairs = usable_pairs(rows, limits, ledger)
        if balance:
            pairs = balanced_pairs(rows, pairs, seed, ledger)
        fit = fit_correction(rows, pairs, own_forms, wish, seed)
    findings = Findings.of(fit)
    verdict = calibration_verdict(fit, findings)
    summary = ledger.summary(*verdict.lines)

    if folder:
        log.debug("Drawing the report", extra={"progress": (0, 1)})
        choice = {"terms": terms, "form": form, "input": input, "direction": direction}
        data = {"balance": balance, "seed": seed, "limit": limit, "start": start, "end": end}
        settings: dict[str, Any] = {**choice, **data, **table}
        record = provenance("calibrate", settings, ledger, summary=summary.splitlines())
        contents = (
            calibration_page(fit, findings, verdict, ledger).html(),
            correction_text(fit.correction, record),
            findings.forms,
            findings.predictions,
            findings.validation,
        )
        summary += "\n" + write_folder(folder, zip(_FILES, contents, strict=True), record)
    names = (own.name for own in fields(Calibration) if own.name not in ("correction", "summary"))
    tables = {name: getattr(findings, name).to_pandas() for name in names}
    return Calibration(fit.correction, summary, **tables)


def _read_pairs(
    inputs: Inputs, options: TableOptions, window: Window, ledger: Ledger
) -> pl.DataFrame:
    for table in inputs.tables:
        if not table.has("reference"):
            raise InputError(
                f"{table.name}: there are no reference values. Name their column with --column "
                "reference=NAME, or run airmeld collocate to make pairs."
            )
        table.require("time")
        if table.source:
            ledger.checksums[table.name] = table.source.checksum()
    rows = read_tables(inputs, options, ledger)
    wanted = window.holds(rows["time"].to_numpy())
    ledger.leave_out(OUTSIDE_WINDOW, int((~wanted).sum()))
    if not wanted.any():
        raise ledger.nothing_left()
    return rows.filter(wanted).with_columns(
        group=pl.coalesce("^group$", "site"),
        reference=pl.coalesce("^reference$", pl.lit(None, pl.Float64)),
    )
