"""The calibration report."""

import polars as pl

from airmeld.calibration.findings import Findings
from airmeld.calibration.method import Fit
from airmeld.calibration.validation_tables import raw_input
from airmeld.ledger import Ledger, counted
from airmeld.report import calibration_tables as tables
from airmeld.report import figures, panels
from airmeld.report.credits import THE_PAPER, credits_section
from airmeld.report.page import Block, Page, Panels, Picture, Section, Text, Verdict

_FORMS = Text(
    "A form names its terms beside PM and an intercept, and A*B means A, B and their product. RH "
    "is in percent, T and the dew point D are in °C, and N2.5 counts the particles of 2.5 µm or "
    "more in a decilitre. A direct fit predicts the reference from the sensor. An inverted one, "
    "as in the paper, predicts the sensor from the reference and is then solved for the reference."
)
_STARS = Text(
    "In these tables a star marks a significant difference from the row above, or for the chosen "
    "form from +RH: by a paired t-test where Shapiro-Wilk finds the differences normal, and "
    "otherwise by Wilcoxon's signed-rank test."
)
_METHOD = (
    "Each form is fitted by least squares, on each input and in both directions. The choice is the "
    "simplest form that is not significantly worse than the best on withheld pairs, and not "
    "significantly biased at high concentrations where another such form avoids that. Those same "
    "pairs give the scores, so the chosen form's are slightly kind."
)


def calibration_page(fit: Fit, findings: Findings, verdict: Verdict, ledger: Ledger) -> Page:
    pairs, raw = findings.pairs, f"raw {raw_input(fit)}"
    lines = {"raw": raw, "estimate": "chosen form"}
    sections = [
        Section("The choice of form", [_FORMS, *tables.choice(fit, findings)]),
        Section("The pairs", _pairs(fit, findings)),
        Section("Validation", _validation(fit, findings)),
        Section("Errors of the chosen form", _errors(fit, findings)),
        Section("Air Quality Index", [panels.aqi(pairs), tables.aqi(findings)]),
        Section("Time series", [panels.series(pairs, lines)]),
        credits_section(_METHOD, ledger),
    ]
    whole = findings.data_summary.row(-1, named=True)
    sensors = counted(whole["sensors"], "sensor")
    groups = counted(pairs["group"].n_unique(), "group")
    subtitle = f"{sensors} in {groups}, {whole['start']} to {whole['end']}. {THE_PAPER}"
    return Page("Calibration report", subtitle, verdict, sections)


def _pairs(fit: Fit, findings: Findings) -> list[Block]:
    table, r = fit.table, findings.correlations
    blocks: list[Block] = [tables.data_summary(fit, findings)]
    a, b = (f"{fit.pairs.inputs[0]}_{channel}" for channel in "ab")
    if a in table and b in table:
        noun = "day" if table["time"].dtype == pl.Date else "hour"
        blocks.append(panels.channels(table.select("site", a=a, b=b, rejected=False), noun))
    pictures = [Picture.of("Pearson's r", figures.correlation_matrix(r.to_numpy(), r.columns))]
    if "lat" in table and "lon" in table:
        pictures += panels.site_pictures(table.select("site", "lat", "lon"))
    caption = "Variables that correlate strongly add little to each other as terms."
    return [*blocks, panels.inputs(findings.pairs), Panels(caption, pictures)]


def _validation(fit: Fit, findings: Findings) -> list[Block]:
    titles = {name: tables.scheme_title(splits) for name, splits in fit.schemes.items()}
    caption = "Raw values, the inverted forms that the paper validates, and the chosen one."
    spread = panels.spread(caption, findings.split_scores, titles)
    return [spread, _STARS, *tables.validation(fit, findings), *tables.stability(findings)]


def _errors(fit: Fit, findings: Findings) -> list[Block]:
    pairs = findings.pairs
    has_regions = pairs["region"].n_unique() > 1 and not pairs["region"].has_nulls()
    by, noun = ("region", "climate region") if has_regions else ("group", "group")
    titles = {"raw": f"raw {raw_input(fit)}", "linear": "linear", "estimate": "chosen form"}
    return [
        Text(f"Each estimate is made with its {fit.folds.unit} withheld."),
        panels.residuals(pairs),
        *tables.breakdown(findings),
        panels.stages(pairs, by, noun, titles),
    ]
