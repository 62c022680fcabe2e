"""The tables of the calibration report."""

from collections.abc import Iterator

import polars as pl

from airmeld.calibration.findings import Findings
from airmeld.calibration.method import Fit
from airmeld.calibration.significance import LEVEL
from airmeld.calibration.splits import Splits
from airmeld.calibration.trials import Trial
from airmeld.calibration.validation_tables import raw_input
from airmeld.report.cells import ERRORS, count, number, percent, rounded, text, three_digits
from airmeld.report.page import Cell, Column, Row, Table

_LEADERS = 10
_CANDIDATE = {"Form": text("form"), "Input": text("input"), "Direction": text("direction")}


def choice(fit: Fit, findings: Findings) -> Iterator[Table]:
    def is_chosen(row: Row) -> bool:
        return _is_of(fit.chosen, row)

    columns = _CANDIDATE | {
        "Terms": count("terms"),
        "RMSE in sample": number("rmse", 2),
        "RMSE withheld": number("rmse_withheld", 3),
        "Outcome": text("fate"),
    }
    leaders = [
        row
        for place, row in enumerate(findings.forms.sort("rmse_withheld").rows(named=True))
        if place < _LEADERS or any(_is_of(trial, row) for trial in fit.rivals)
    ]
    caption = f"The leading forms with each {fit.folds.unit} withheld, and the paper's."
    yield Table.of(caption, leaders, columns, is_chosen)
    caption = f"All {findings.forms.height} fits (the paper's Table 2)."
    yield Table.of(caption, findings.forms, columns, is_chosen, folded=True)

    caption = "Bias at high concentrations on withheld pairs, with its 95% interval."
    columns = _CANDIDATE | {
        "Reference above": count("above"),
        "n": count("n"),
        "Bias": number("bias"),
    }
    yield Table.of(
        caption, findings.high_bias.sort("above", maintain_order=True), columns, is_chosen
    )
    caption = "Raw values, and any published corrections, on the same pairs."
    yield Table.of(caption, findings.published.sort("rmse"), {"Method": text("method"), **ERRORS})


def _is_of(trial: Trial, row: Row) -> bool:
    return trial.candidate.labels.items() <= row.items()


def data_summary(fit: Fit, findings: Findings) -> Table:
    columns = {name.capitalize(): text(name) for name in ("group", "start", "end")}
    columns |= {"Sensors": count("sensors"), "Pairs": count("n"), "Reference": count("reference")}
    for name, heading in {"raw": f"Raw {raw_input(fit)}", "temp_c": "°C", "rh": "RH %"}.items():
        if name in findings.data_summary:
            columns[heading] = count(name)
    caption = "Medians, with the lowest and highest beneath (the paper's Table 1)."
    return Table.of(caption, findings.data_summary, columns)


def scheme_title(splits: Splits) -> str:
    return f"three {splits.unit}s withheld" if splits.overlap else f"each {splits.unit} withheld"


def validation(fit: Fit, findings: Findings) -> Iterator[Table]:
    for scheme, splits in fit.schemes.items():
        tests = findings.tests.filter(pl.col("test") != "none", scheme=scheme)
        columns = {
            "Form": text("method"),
            **{heading: _tested(heading.lower(), tests) for heading in ERRORS},
            "Spearman": number("spearman", 3),
        }
        caption = f"Medians over {len(splits):,} splits, with {scheme_title(splits)}."
        if splits.overlap:
            caption += " These splits overlap, so their p-values overstate the evidence."
        rows = findings.validation.filter(scheme=scheme)
        yield Table.of(caption, rows, columns, mark=lambda row: row["method"] == "chosen")


def _tested(score: str, tests: pl.DataFrame) -> Column:
    p_values = dict(tests.filter(score=score).select("method", "p").rows())

    def cell(row: Row) -> Cell:
        median, detail = rounded(row[score], 2), f"IQR {rounded(row[f'{score}_iqr'], 2)}"
        if (p := p_values.get(row["method"])) is not None:
            median += "*" if p < LEVEL else ""
            detail += ", p < 0.001" if p < 0.001 else f", p {p:.3f}"
        return Cell(median, detail, is_number=True)

    return cell


def stability(findings: Findings) -> Iterator[Table]:
    columns = {"Withheld": text("scheme"), "Term": text("term")}
    columns |= {
        name.capitalize(): three_digits(name) for name in ("coefficient", "lowest", "highest")
    }
    columns["SD"] = three_digits("sd")
    is_chosen = pl.col("method") == "chosen"
    caption = "How far the chosen form's coefficients, as fitted, move from split to split."
    yield Table.of(caption, findings.stability.filter(is_chosen), columns)
    caption = "The same for the paper's inverted forms, in which PM is the reference."
    others = findings.stability.filter(~is_chosen)
    yield Table.of(caption, others, {"Form": text("method")} | columns, folded=True)


def breakdown(findings: Findings) -> Iterator[Table]:
    columns = {
        "n": count("n"),
        "Raw RMSE": number("raw_rmse", 2),
        "Raw bias": number("raw_bias", 2),
        **ERRORS,
        "The form refitted there alone": text("equation"),
    }
    nouns = {"group": "group", "region": "NOAA climate region", "kind": "kind of reference"}
    for by, noun in nouns.items():
        if (rows := findings.breakdown.filter(by=by)).height:
            yield Table.of(f"By {noun}.", rows, {by.capitalize(): text("name")} | columns)


def aqi(findings: Findings) -> Table:
    shares = ("right", "too_low", "too_high", "within_one")
    columns = _CANDIDATE | {"Table": text("table")}
    columns |= {name.replace("_", " ").capitalize(): percent(name, 1) for name in shares}
    caption = "How often the category is right, by today's table and by that of the paper's time."
    return Table.of(caption, findings.aqi, columns)
