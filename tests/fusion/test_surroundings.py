"""Without a model, the readings around a place tell how much of a reading there is noise."""

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

import airmeld


def smoke_in_noisy_clean_air(seed):
    """Synthetic monitors whose error is a large share of clean air, and a small one of smoke."""
    random = np.random.default_rng(seed)
    xy = random.uniform(0, 1000, (250, 2))
    texture = np.linalg.cholesky(np.exp(-cdist(xy, xy) / 100)) @ random.normal(0, 0.4, len(xy))
    smoke = np.exp(-((np.hypot(*(xy - 300).T) / 250) ** 2))
    noise = random.normal(0, 0.03 + 0.5 * (1 - smoke) ** 3)
    value = 5 * np.exp(3.5 * smoke + texture + noise)
    return pd.DataFrame({"site": range(250), "x_km": xy[:, 0], "y_km": xy[:, 1], "value": value})


def test_noise_in_clean_air_does_not_flatten_the_peaks_of_smoke():
    monitors = smoke_in_noisy_clean_air(0)
    peaks = monitors.nlargest(5, "value")
    fused = airmeld.fuse(monitors, at=peaks[["x_km", "y_km"]])
    assert np.mean(fused["estimate"].to_numpy() / peaks["value"]) > 0.96
    assert np.mean(fused["sd"] / fused["estimate"]) < 0.25


def test_a_withheld_peak_does_not_set_the_level_around_itself():
    monitors = smoke_in_noisy_clean_air(1)[:80]
    peak = monitors["value"].idxmax()
    changed = monitors.assign(value=monitors["value"].mask(monitors.index == peak, 1.0))
    before, after = (
        airmeld.validate(rows, method="auto").predictions.set_index("site").loc[str(peak)]
        for rows in (monitors, changed)
    )
    np.testing.assert_allclose(
        *(row[["estimate", "sd"]].astype(float) for row in (before, after)), rtol=1e-12
    )
