import os
import shutil
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from airmeld.cli import main

# The tests fill the cores already, and idle BLAS threads spin. NumPy has not been loaded yet.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=50)
settings.load_profile("seeded")

_DATA = Path(os.environ.get("AIRMELD_DATA", Path(__file__).parents[2] / "shared/data"))


def _require(present, reason):
    if not present:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def data():
    """The folder of real files. Their licences keep them out of the repository."""
    _require(_DATA.is_dir(), "needs the real files, in ../shared/data or $AIRMELD_DATA")
    return _DATA


@pytest.fixture(scope="session")
def gstat():
    """Runs R code with gstat loaded, in a folder."""
    probe = ["Rscript", "-e", "library(gstat)"]
    found = shutil.which("Rscript") and subprocess.run(probe, capture_output=True).returncode == 0
    _require(found, "needs R and gstat (apt-get install r-cran-gstat)")

    def run(script, folder):
        (folder / "job.R").write_text(f"library(gstat)\n{script}")
        subprocess.run(["Rscript", "job.R"], cwd=folder, check=True, capture_output=True)

    return run


@pytest.fixture(scope="session")
def browser():
    """Headless Chromium, from the PATH or $AIRMELD_CHROMIUM, driven by Playwright."""
    from playwright.sync_api import sync_playwright

    program = os.environ.get("AIRMELD_CHROMIUM") or shutil.which("chromium")
    _require(program, "needs Chromium (apt-get install chromium)")
    quiet = ["background-networking", "component-update", "gpu", "quic", "sync"]
    is_root = hasattr(os, "geteuid") and os.geteuid() == 0  # Its sandbox will not start as root.
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=[f"--disable-{feature}" for feature in quiet],
            chromium_sandbox=not is_root,
        )


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Runs a command in `tmp_path`. Any exception but an exit fails the test."""
    monkeypatch.chdir(tmp_path)
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
