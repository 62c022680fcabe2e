"""The paper's validation by date beside refitting every split."""

from functools import partial

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.harness import Job

_DAYS = 836
"""The paper's span, which makes 30 periods and so 4,060 splits."""


def prepare_pairs(folder, rows):
    random = np.random.default_rng(0)
    day, site = random.integers(0, _DAYS, rows), random.integers(0, rows // 250, rows)
    reference, rh = random.lognormal(2, 0.55, rows), random.uniform(15, 90, rows)
    cf1 = np.maximum(1.9 * reference + 0.16 * rh - 11 + random.normal(0, 4, rows), 0)
    pairs = {
        "site": [f"s{number}" for number in site],
        "group": [f"g{number // 3}" for number in site],
        "time": (np.datetime64("2017-09-30") + day).astype(str),
        "reference": reference,
        "cf1": cf1,
        "atm": cf1 / np.interp(cf1, [30, 100], [1, 1.5]),
        "rh": rh,
        "temp_c": 18 - 12 * np.cos(day / 58) + random.normal(0, 4, rows),
    }
    pd.DataFrame(pairs).to_csv(folder / "pairs.csv", index=False)


def _problem(folder):
    import polars as pl

    from airmeld.calibration.forms import PAPER_FORMS, Form
    from airmeld.calibration.pairs import usable_pairs
    from airmeld.calibration.splits import each_period, each_three
    from airmeld.ledger import Ledger
    from airmeld.sensors.limits import Limits

    threadpool_limits(1)  # For both. More threads only slow problems as small as these.
    table = pl.read_csv(folder / "pairs.csv", try_parse_dates=True)
    pairs = usable_pairs(table, Limits(), Ledger())
    return pairs, each_three(each_period(pairs), 0), [Form.parse(name) for name in PAPER_FORMS]


def with_sums(folder):
    from airmeld.calibration.equations import Candidate
    from airmeld.calibration.regression import Regression

    pairs, splits, forms = _problem(folder)

    def scores(form):
        regression = Regression.of(Candidate(form, "cf1", "inverted"), pairs)
        found = regression.scores(splits, regression.coefficients(splits))
        return np.column_stack([found["rmse"], found["bias"], found["mae"]])

    return lambda: np.array([scores(form) for form in forms])


def with_lstsq(folder):
    """The columns are built once for each form, and scaled, or lstsq would drop some."""
    pairs, splits, forms = _problem(folder)
    sensor, reference = pairs.means["cf1"], pairs.reference
    held_out = [np.isin(splits.block, withheld) for withheld in splits.withheld]

    def scores(form):
        fitted, at_0, at_1 = (
            np.ascontiguousarray(form.columns(pm + 0 * sensor, pairs.means))
            for pm in (reference, 0, 1)
        )
        scale = np.abs(fitted).max(axis=0)
        fitted = fitted / scale
        for test in held_out:
            beta = np.linalg.lstsq(fitted[~test], sensor[~test])[0] / scale
            base = at_0[test] @ beta
            error = (sensor[test] - base) / (at_1[test] @ beta - base) - reference[test]
            yield np.sqrt(np.mean(error**2)), error.mean(), np.abs(error).mean()

    return lambda: np.array([list(scores(form)) for form in forms])


JOBS = [
    Job(
        "splits",
        "4,060 splits of 16 forms on 12,246 pairs: fits, RMSE, bias and MAE, on one core",
        partial(prepare_pairs, rows=12_246),
        {"sums of periods": with_sums, "numpy.linalg.lstsq": with_lstsq},
    ),
]
