"""What a benchmark is, and how one contender is timed."""

import multiprocessing
import os
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np

Work = Callable[[], np.ndarray | tuple[np.ndarray, float]]
"""Does the job once and gives its answer. An outside program also gives its own timing."""
_RSS_TO_A_MB = 1e6 if sys.platform == "darwin" else 1e3


class Unavailable(Exception):  # noqa: N818
    """A peer that is not installed."""


def equal(name: str, ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
    difference = np.nanmax(np.abs(ours - theirs))
    same_gaps = np.array_equal(np.isnan(ours), np.isnan(theirs))
    return bool(difference < 1e-6 and same_gaps), f"at most {difference:.0e}"


def another_job(name: str, ours: np.ndarray, theirs: np.ndarray) -> tuple[bool, str]:
    """For a yardstick, whose answer is not meant to agree."""
    return True, "another job"


@dataclass(frozen=True)
class Job:
    name: str
    description: str
    prepare: Callable[[Path], None]
    contenders: dict[str, Callable[[Path], Work]]
    """Each sets itself up, untimed, and returns its work. The first is the baseline."""
    compare: Callable[[str, np.ndarray, np.ndarray], tuple[bool, str]] = equal
    on_request: bool = False


def time_contender(job: Job, name: str, folder: Path) -> dict[str, float]:
    """The best of up to five runs in 15 seconds. Later runs are warm."""
    work = job.contenders[name](folder)
    timings: list[float] = []
    while len(timings) < 5 and sum(timings) < 15:
        start = time.perf_counter()
        answer = work()
        seconds = time.perf_counter() - start
        if isinstance(answer, tuple):
            answer, seconds = answer
        timings.append(seconds)
    np.save(folder / "answer.npy", answer)
    return {"seconds": min(timings), "peak_mb": _peak_mb()}


def _peak_mb() -> float:
    # Linux hands a parent's ru_maxrss down to its child, so the kernel's own figure is truer.
    own = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / _RSS_TO_A_MB
    if (status := Path("/proc/self/status")).exists():
        own = int(status.read_text().split("VmHWM:")[1].split()[0]) / 1e3
    return max(own, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / _RSS_TO_A_MB)


def in_r(script: str, folder: Path) -> Work:
    """Runs R code that sets `seconds` and `answer`. Start-up and reading are not counted."""
    probe = ["Rscript", "-e", "library(gstat)"]
    if not shutil.which("Rscript") or subprocess.run(probe, capture_output=True).returncode:
        raise Unavailable("needs R and gstat (apt-get install r-cran-gstat)")
    whole = f"suppressMessages(library(gstat))\n{script}\nwriteBin(c(seconds, answer), 'r.bin')"
    (folder / "job.R").write_text(whole)

    def work() -> tuple[np.ndarray, float]:
        subprocess.run(["Rscript", "job.R"], cwd=folder, check=True)
        numbers = np.fromfile(folder / "r.bin")
        return numbers[1:], numbers[0]

    return work


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu: float
    peak_mb: float


def measured(*words: object) -> Cost:
    """Runs a command. Its peak is at least this process's, so make inputs `in_a_process`."""
    start = time.perf_counter()
    with tempfile.TemporaryFile() as said:
        line = [sys.executable, "-m", "airmeld", *map(str, words)]
        _, status, usage = os.wait4(subprocess.Popen(line, stdout=said, stderr=said).pid, 0)
        if status:
            said.seek(0)
            raise RuntimeError(said.read().decode())
    cpu = usage.ru_utime + usage.ru_stime
    return Cost(time.perf_counter() - start, cpu, usage.ru_maxrss / _RSS_TO_A_MB)


def in_a_process(function: Callable, *arguments: object) -> object:
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()
