"""What a calibration found, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from airmeld.calibration.equations import INPUTS
from airmeld.calibration.findings import Findings
from airmeld.calibration.method import Fit
from airmeld.calibration.result_tables import interval_coverage, missed_targets
from airmeld.calibration.significance import Bias
from airmeld.calibration.validation_tables import raw_input
from airmeld.clocks import DAY
from airmeld.ledger import counted
from airmeld.report.cells import UNITS, rounded, span
from airmeld.report.outliers import outlier_cautions
from airmeld.report.page import Tone, Verdict

_FEW_DAYS = 30
_FOLLOWS = 0.3
_HIGH_FOR_COVERAGE = 20.0


def calibration_verdict(fit: Fit, findings: Findings) -> Verdict:
    chosen, missed = fit.chosen, missed_targets(fit)
    raw = findings.published.filter(method=f"raw {raw_input(fit)}").row(0, named=True)
    outcome = f"misses EPA's targets for: {', '.join(missed)}" if missed else "meets EPA's targets"
    headline = (
        f"The correction takes the RMSE from {rounded(raw['rmse'], 2)} to "
        f"{rounded(chosen.rmse_withheld, 2)} {UNITS}, and {outcome}."
    )
    correlation = _rank_correlation(fit)
    if correlation < _FOLLOWS:
        headline = (
            f"The sensor does not follow the reference (rank correlation "
            f"{rounded(correlation, 2)}), so do not use this correction. It {outcome}. Check "
            "the pairing and the clocks."
        )
    lines = [
        f"PM2.5 = {chosen.equation}",
        f"That is the form {chosen.candidate}, one of {len(fit.trials)} fits to "
        f"{len(fit.pairs):,} pairs. It is scored with each {fit.folds.unit} withheld, and set "
        f"against {raw['method']}.",
    ]
    for paper in fit.rivals[1:]:
        rmse = rounded(paper.rmse_withheld, 2)
        lines.append(f"The paper's form, {paper.candidate}, is {paper.equation}: RMSE {rmse}.")
    lines += [*_high_biases(fit), *_coverage(fit), _range(fit)]
    cautions = list(_cautions(fit, findings.published))
    tone: Tone = "bad" if missed or correlation < _FOLLOWS else "mixed" if cautions else "good"
    return Verdict(tone, headline, lines, cautions)


def _rank_correlation(fit: Fit) -> float:
    """By ranks, so that one fault code cannot hide a sensor that does follow."""
    sensor = fit.pairs.means[fit.chosen.candidate.input]
    both = pl.DataFrame({"sensor": sensor, "reference": fit.pairs.reference})
    return float(both.select(pl.corr("sensor", "reference", method="spearman")).item())


def _high_biases(fit: Fit) -> Iterator[str]:
    def written(bias: Bias) -> str:
        return f"{rounded(bias.bias)} ({span(bias.low, bias.high) or 'too few days to bound'})"

    for own, *papers in zip(*(trial.high for trial in fit.rivals), strict=True):
        if own.n:
            beside = "".join(f", against {written(bias)} for the paper's form" for bias in papers)
            yield f"Above {own.above:g} {UNITS} (n = {own.n:,}) the bias is {written(own)}{beside}."


def _coverage(fit: Fit) -> Iterator[str]:
    share, count = interval_coverage(fit)
    high_share, high_count = interval_coverage(fit, _HIGH_FOR_COVERAGE)
    high = ""
    if high_count >= 10:
        high = f", and {high_share:.1%} of the {high_count:,} above {_HIGH_FOR_COVERAGE:g} {UNITS}"
    if count:
        yield f"Its 90% intervals hold {share:.1%} of the references{high}."


def _range(fit: Fit) -> str:
    name = fit.chosen.candidate.input
    fitted = fit.correction.ranges[name]
    blend = "" if name == "pm" else " and blends it into epa"
    is_daily = (fit.pairs.seconds % DAY == 0).all()
    hours = " It does so by the hour, and hours range wider than days: fit on hours if you can."
    return (
        f"It was fitted on {INPUTS[name]} from {span(fitted.low, fitted.high, 0)} {UNITS}. Outside "
        f"the fitted ranges, airmeld correct flags the value{blend}.{hours if is_daily else ''}"
    )


def _cautions(fit: Fit, published: pl.DataFrame) -> Iterator[str]:
    chosen = fit.chosen
    yield from outlier_cautions(fit.table, fit.estimate)
    name, rmse = published.sort("rmse").select("method", "rmse").row(0)
    if rmse <= chosen.rmse_withheld:
        yield f"With no fitting, {name} does as well on these pairs (RMSE {rounded(rmse, 2)})."
    if bias := next((bias for bias in chosen.high if bias.is_significant), None):
        caution = f"Above {bias.above:g} {UNITS} it reads {'low' if bias.bias < 0 else 'high'}."
        if bias.bias < 0 and chosen.candidate.direction == "direct":
            caution += " --direction inverted lessens that, at the cost of a higher RMSE."
        yield caution
    if "groups" not in fit.schemes:
        yield "No second group is large enough to fit on, so it is untested at any other site."
    if (days := len(np.unique(fit.pairs.day))) < _FEW_DAYS:
        yield f"It rests on {counted(days, 'day')}, and may not hold in other seasons."
