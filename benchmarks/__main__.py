"""Times airmeld beside its peers on synthetic data, and checks that the answers agree.

Each contender runs in a process of its own, which gives its peak memory.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks import (
    calibrating,
    correcting,
    exposure,
    kriging,
    ramp,
    smoke,
    study,
    validation,
    variogram,
)
from benchmarks.harness import Job, Unavailable, time_contender

_MODULES = (
    kriging,
    ramp,
    variogram,
    validation,
    study,
    exposure,
    smoke,
    correcting,
    calibrating,
)
JOBS: dict[str, Job] = {job.name: job for module in _MODULES for job in module.JOBS}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    usual = [name for name, job in JOBS.items() if not job.on_request]
    parser.add_argument("jobs", nargs="*", default=usual, help=f"any of: {', '.join(JOBS)}")
    parser.add_argument("--contender", nargs=2, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if unknown := set(arguments.jobs) - set(JOBS):
        parser.error(f"no such job: {', '.join(unknown)}")
    if arguments.contender:
        name, folder = arguments.contender
        try:
            outcome = time_contender(JOBS[arguments.jobs[0]], name, Path(folder))
        except Unavailable as reason:
            outcome = {"skipped": str(reason)}
        print(json.dumps(outcome))
        return
    agreed = [run(JOBS[name]) for name in arguments.jobs]
    sys.exit(0 if all(agreed) else "Some answers disagree.")


def run(job: Job) -> bool:
    print(f"\n{job.name}: {job.description}")
    print(f"  {'':<26}{'seconds':>9}{'ratio':>8}{'peak MB':>9}  difference from airmeld")
    agreed = True
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        job.prepare(folder)
        ours = baseline = None
        for name in job.contenders:
            command = [sys.executable, "-m", "benchmarks", job.name, "--contender", name, scratch]
            finished = subprocess.run(command, stdout=subprocess.PIPE, check=True)
            outcome = json.loads(finished.stdout.splitlines()[-1])
            if "skipped" in outcome:
                print(f"  {name:<26}skipped: {outcome['skipped']}")
                continue
            answer = np.load(folder / "answer.npy")
            if ours is None:
                ours, baseline, verdict = answer, outcome["seconds"], ""
            else:
                close, verdict = job.compare(name, ours, answer)
                agreed &= close
                verdict += "" if close else "  DISAGREES"
            seconds = outcome["seconds"]
            print(
                f"  {name:<26}{seconds:>9.2f}{seconds / baseline:>8.1f}{outcome['peak_mb']:>9.0f} "
                f" {verdict}",
                flush=True,
            )
    return agreed


if __name__ == "__main__":
    main()
