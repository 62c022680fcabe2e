"""The map report. A section with nothing to show is left out."""

import polars as pl
from matplotlib.figure import Figure

from airmeld.ledger import counted
from airmeld.population.residents import ALL
from airmeld.report import cells, paper_maps
from airmeld.report.curves import curves_figure
from airmeld.report.exposure_figures import largest_regions, share_figure, trend_figure
from airmeld.report.fit_figures import covariance_figure, weights_figure
from airmeld.report.map_findings import BASELINES, MapFindings, map_verdict, withheld
from airmeld.report.map_methods import methods_blocks
from airmeld.report.page import Block, Cell, Page, Picture, Plate, Section, Table, Text
from airmeld.report.skill import skill_figure

_DPI, _LEADING_REGIONS = 110, 15
_HOW_TO_READ = (
    "Drag to pan, scroll to zoom, and hover for the value ± sd. The sd is that of what a monitor "
    "there would read. Stations are filled with their own readings, on the map's scale."
)


def map_page(found: MapFindings) -> Page:
    records = [each.record if each else None for each in (found.scores, found.exposure)]
    account = found.fused.attrs.get("summary", "")
    sections = {
        "Map": _map(found),
        "Validation": _validation(found),
        "Covariance": _covariance(found),
        "The model's errors": _model_errors(found),
        "Against another map": _comparison(found),
        "Exposure": _exposure(found),
        "Methods": methods_blocks(found.record, account, *records),
    }
    steps = found.steps
    when = f"{counted(steps.count, 'step')} of {steps.period}" if steps.period else "One map"
    subtitle = (
        f"{when}, by the method {found.method}. Captions point to the like figures of "
        "Becker et al. 2023, called the paper here."
    )
    shown = [Section(title, blocks) for title, blocks in sections.items() if blocks]
    return Page(found.title, subtitle, map_verdict(found), shown)


def _figure(title: str, caption: str, figure: Figure) -> Plate:
    return Plate(Picture.of(title, figure, _DPI), caption)


def _map(found: MapFindings) -> list[Block]:
    still = paper_maps.estimate_figure(found.fused, found.shown_step)
    caption = f"{found.which_step} (the paper's Figure 6)."
    blocks: list[Block] = [
        Text(_HOW_TO_READ),
        found.view,
        _figure("Estimate and sd", caption, still),
    ]
    if found.chances:
        caption = "Where a monitor would read above a threshold (the paper's Figure 9)."
        drawn = paper_maps.exceedance_figure(found.chances, found.shown_step)
        blocks.append(_figure("Exceedance", caption, drawn))
    return blocks


def _validation(found: MapFindings) -> list[Block]:
    if not (found.scores and found.by_distance):
        return []
    columns = {
        "Withheld": lambda row: Cell(withheld(row["scheme"])),
        "Method": lambda row: Cell(BASELINES.get(row["method"], row["method"])),
        "Readings": cells.count("n"),
        **cells.ERRORS,
        "R²": cells.number("r2", 2),
        "Inside 90%": cells.percent("coverage90"),
        "CRPS": cells.number("crps", 2),
    }
    caption = (
        f"Errors in {found.units or 'the units of the map'}. This map's method is marked. "
        "Bias is the estimate less the reading, and a lower CRPS is better."
    )
    scores = found.scores.table
    drawn = skill_figure(scores, found.by_distance.table, found.units)
    return [
        Table.of(caption, scores, columns, lambda row: row["method"] == found.method),
        _figure(
            "Skill",
            "Scores, and the error by the distance to a station (the paper's Figure 8).",
            drawn,
        ),
    ]


def _covariance(found: MapFindings) -> list[Block]:
    if not found.variograms:
        return []
    caption = (
        "How unlike two residuals from the first guess are, on the working scale, by how far apart "
        "they lie. The line is what the covariance expects of the same pairs. It is fitted by "
        "likelihood, which heeds the nearest pairs most, and not to these points. So they are a "
        "check on it (the paper's Figure S3)."
    )
    return [_figure("Variograms", caption, covariance_figure(found.variograms))]


def _model_errors(found: MapFindings) -> list[Block]:
    blocks: list[Block] = []
    if weights := found.record["fitted"].get("weights"):
        caption = "Each model's weight in the M3Fusion composite."
        blocks.append(_figure("Composite weights", caption, weights_figure(weights)))
    if (found.ramp_curves or found.ramp_errors) and "ramp" not in found.record["fitted"]:
        blocks.append(Text("RAMP only judges the model here. It played no part in this map."))
    if found.ramp_curves:
        caption = "What stations read, against what the model says (the paper's Figures 1 and 3)."
        drawn = curves_figure(found.ramp_curves.table, found.units)
        blocks.append(_figure("RAMP curves", caption, drawn))
    if errors := found.ramp_errors:
        step = min(found.shown_step, errors.sizes.get("time", 1) - 1)
        caption = "RAMP counts only near stations (the paper's Figures 2 and 4)."
        blocks.append(_figure("RAMP's correction", caption, paper_maps.ramp_figure(errors, step)))
        caption = "The weight removes streaks between distant networks (the paper's Figure 5)."
        blocks.append(_figure("Corrected model", caption, paper_maps.streaks_figure(errors, step)))
    return blocks


def _comparison(found: MapFindings) -> list[Block]:
    if not (found.difference and found.differences):
        return []
    rows, when = found.at_shown_step(found.differences.table)
    names = ("first", "second", "difference", "absolute", "lowest", "highest")
    columns = {"Region": cells.text("region")} | {n.title(): cells.number(n, 2) for n in names}
    basis = found.differences.record["settings"]["weights"]
    step = min(found.shown_step, found.difference.sizes.get("time", 1) - 1)
    title = found.difference.attrs["title"].replace(":estimate", "")
    drawn = paper_maps.difference_figure(found.difference, step)
    return [
        _figure("Difference", f"{title} (the paper's Figure 7).", drawn),
        Table.of(
            f"Means by {basis}, and extremes{when}. Absolute is the mean size of the difference "
            f"(the paper's Table S1).",
            rows,
            columns,
        ),
    ]


def _exposure(found: MapFindings) -> list[Block]:
    if not found.exposure:
        return []
    table, thresholds = found.exposure.table, found.exposure.record["settings"]["thresholds"]
    if not (order := largest_regions(table)):
        return []
    rows, when = found.at_shown_step(table.filter(pl.col("region").is_in(order)))
    rows = rows.sort(pl.col("region").cast(pl.Enum(order)))
    columns = {
        "Region": cells.text("region"),
        "People": cells.count("population"),
        "On the map": cells.percent("covered", 1),
        "Mean": cells.number("mean"),
    }
    if rows["covered"].min() < 0.5:  # type: ignore[operator]
        rows = rows.with_columns(pl.col("population") * pl.col("covered"))
        columns = {
            "Region": columns["Region"],
            "People on the map": columns["People"],
            "Mean": columns["Mean"],
        }
    columns |= {f"Above {x}": cells.percent(f"share_above_{n}") for n, x in thresholds.items()}
    columns |= {"Trend per year": cells.number("trend", 2)} if "trend" in rows else {}
    columns |= {"Deaths a year": cells.count("deaths")} if "deaths" in rows else {}
    caption = f"Population-weighted figures{when}, in {found.units}, with 90% intervals beneath."
    leading, rest = rows[:_LEADING_REGIONS], rows[_LEADING_REGIONS:]
    blocks: list[Block] = [Table.of(caption, leading, columns, lambda row: row["region"] == ALL)]
    if rest.height:
        blocks.append(Table.of(f"The other {rest.height:,} regions.", rest, columns, folded=True))
    if table["time"].n_unique() > 1:
        caption = "Each step's mean at its start, with its 90% interval (the paper's Figure S6)."
        blocks.append(_figure("Means through time", caption, trend_figure(table, found.units)))
        for name, level in thresholds.items():
            caption = "The share of people above a threshold (the paper's Figure 10)."
            blocks.append(_figure(f"Above {level}", caption, share_figure(table, name)))
    return blocks
