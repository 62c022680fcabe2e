"""From a study file's sections to the commands that carry them out, in order."""

import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import airmeld
from airmeld.errors import InputError
from airmeld.io.formats import is_grid
from airmeld.io.options import as_list
from airmeld.metrics.catalogue import Request
from airmeld.services import clock
from airmeld.study.study_files import Study, options_of
from airmeld.study.study_previews import check_boxes, check_thresholds
from airmeld.study.study_services import Schedule
from airmeld.units import Quantity

_OF_FUSE_ALONE = ("method", "at", "output")
_REGRESSORS = ("covariate", "categorical")
_OF_POPULATION = ("population", "population_kind", "population_step")


@dataclass(frozen=True)
class Step:
    """A call of a command. It writes only inside its own folder."""

    folder: Path
    command: str
    file: str
    """What the command is told to write. Empty for one that takes a folder."""
    options: dict[str, Any]

    @property
    def result(self) -> Path:
        return self.folder / self.file


@dataclass
class _Planner:
    study: Study
    schedule: Schedule
    steps: dict[str, Step] = field(default_factory=dict)

    def add(self, name: str, command: str, file: str, options: dict[str, Any]) -> Path:
        for parameter in inspect.signature(getattr(airmeld, command)).parameters.values():
            is_needed = (
                parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
            )
            if is_needed and parameter.name not in (*options, "output"):
                raise InputError(f"[{name.partition('-')[0]}] needs {parameter.name}. Add it.")
        self.steps[name] = Step(self.study.output / name, command, file, options)
        return self.steps[name].result

    def results(self, *names: str) -> list[Path]:
        return [self.steps[name].result for name in names if name in self.steps]

    def prepared(self, role: str) -> list[Any]:
        """An input as `fuse` takes it: corrected, reduced to the metric, or read by its options."""
        sections, given = self.study.sections, self.study.inputs[role]
        entries = self._fetched(role, given)
        if role == "sensors" and "correct" in sections:
            raw = self._as_one(role, entries)
            if "health" in sections:
                self.add("health", "health", "health.csv", raw | sections["health"])
            hourly = {"period": "hour"} if self.schedule.is_nowcast else {}
            options = raw | hourly | sections["correct"]
            entries = [{"paths": self.add("correct", "correct", "sensors.csv", options)}]
        if role in ("stations", "sensors") and "metric" in sections:
            led = [entry for entry in given if "service" in entry and self.schedule.is_nowcast]
            options = self._as_one(role, entries) | self.schedule.start(led) | sections["metric"]
            return [self.add(f"metric-{role}", "metric", f"{role}.csv", options)]
        return self._each_read(role, entries)

    def _fetched(self, role: str, entries: list[dict[str, Any]]) -> list[dict[str, Any]]:
        """With the folder that a service is fetched to in its place."""
        entries = list(entries)
        for place, entry in enumerate(entries):
            if "service" in entry:
                name = f"fetch-{role}-{place + 1}" if len(entries) > 1 else f"fetch-{role}"
                folder = self.add(name, "fetch", "", self.schedule.fetching(entry))
                entries[place] = {"paths": folder}
        return entries

    def _as_one(self, role: str, entries: list[dict[str, Any]]) -> dict[str, Any]:
        return entries[0] if len(entries) == 1 else {"paths": self._each_read(role, entries)}

    def _each_read(self, role: str, entries: list[dict[str, Any]]) -> list[Any]:
        paths = []
        for number, entry in enumerate(entries, 1):
            if len(entry) == 1:
                paths += as_list(entry["paths"])
                continue
            name = f"{role}-{number}" if len(entries) > 1 else role
            suffix = ".nc" if is_grid(entry["paths"]) else ".parquet"
            paths.append(self.add(f"read-{name}", "read", name + suffix, entry))
        return paths


def plan(study: Study) -> list[Step]:
    sections = study.sections
    is_nowcast = sections.get("metric", {}).get("name", "").lower() == "nowcast"
    planner = _Planner(study, Schedule(clock.now(), is_nowcast))
    for name in {"correct", "health"} & sections.keys():
        if "sensors" not in study.inputs or "correct" not in sections:
            raise InputError(f"[{name}] needs sensors in [inputs], and [correct].")
    if "collocate" in sections:
        planner.add("collocate", "collocate", "", sections["collocate"])
    inputs = {role: planner.prepared(role) for role in study.inputs}
    if "stations" in inputs:
        sliding = [entry for given in study.inputs.values() for entry in given if "last" in entry]
        implied = _implied(study) | planner.schedule.start(sliding)
        fusing: dict[str, Any] = inputs | implied | sections.get("fuse", {})
        _plan_maps(planner, fusing)
        check_boxes(study)
        check_thresholds(study, fusing["step"])
    elif needy := sections.keys() - {"correct", "health", "collocate", "metric"}:
        raise InputError(f"[{min(needy)}] needs stations in [inputs].")
    if not planner.steps:
        raise InputError("there is nothing to do. Add stations to [inputs].")
    return list(planner.steps.values())


def _implied(study: Study) -> dict[str, Any]:
    """What the rest of the file tells `fuse`. A lone date cannot show that it starts a year."""
    metric = study.sections.get("metric", {})
    is_yearly = metric and Request(metric["name"].lower(), Quantity()).unit == "Y"
    return {"title": study.title, "step": metric.get("period", "year" if is_yearly else None)}


def _plan_maps(planner: _Planner, fusing: dict[str, Any]) -> None:
    sections = planner.study.sections
    fused = planner.add("fuse", "fuse", "map.nc", fusing)

    def like_fuse(command: str) -> dict[str, Any]:
        taken = options_of(command).keys() - _OF_FUSE_ALONE
        return {key: value for key, value in fusing.items() if key in taken} | sections[command]

    if "validate" in sections:
        options = like_fuse("validate")
        if (method := fusing.get("method", "auto")) != "auto":
            baselines = ["mean", "idw", "evna", "avna"] if "model" in fusing else ["idw"]
            options.setdefault("method", [*baselines, method])
        planner.add("validate", "validate", "", options)
    if "diagnose" in sections:
        unused = (*_REGRESSORS, "sensors")  # RAMP's curves come from monitors alone.
        options = {k: v for k, v in like_fuse("diagnose").items() if k not in unused}
        planner.add("diagnose", "diagnose", "", {k: v for k, v in options.items() if k != "at"})
        planner.add("curves", "diagnose", "", {"at": "networks"} | options)

    exposing = sections.get("exposure", {})
    if "compare" in sections:
        options = {key: exposing[key] for key in _OF_POPULATION if key in exposing}
        options |= {"first": fused} | sections["compare"]
        if other := options.pop("method", None):
            if "second" in options:
                raise InputError("[compare] takes second or method, and has both. Leave one out.")
            remaking = {k: v for k, v in fusing.items() if k not in _REGRESSORS or "drift" in other}
            name = f"{other}.nc"
            options["second"] = planner.add(
                "fuse-other", "fuse", name, remaking | {"method": other}
            )
        planner.add("compare", "compare", "", options)
    thresholds = {"threshold": exposing["threshold"]} if "threshold" in exposing else {}
    if "exceedance" in sections:
        options = {"map": fused} | thresholds | sections["exceedance"]
        planner.add("exceedance", "exceedance", "exceedance.nc", options)
    for name, needed in (("exposure", "population"), ("cohort", "at")):
        if name in sections:
            if needed not in sections[name]:
                raise InputError(f"[{name}] needs {needed}. Addresses go in [cohort], as at.")
            planner.add(name, "exposure", f"{name}.csv", {"map": fused} | sections[name])
    if "report" in sections:
        parts = {"validation": "validate", "exposure": "exposure", "comparison": "compare"}
        options = {key: path for key, name in parts.items() for path in planner.results(name)}
        options |= {"map": fused, "diagnosis": planner.results("diagnose", "curves")} | thresholds
        planner.add("report", "map_report", "report.html", options | sections["report"])
