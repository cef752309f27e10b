"""A record's figures beside the references', as plain data and as tables."""

import statistics
from dataclasses import dataclass
from typing import Any

from addams_agents.arena.listings import Listed, Listing
from addams_agents.benchmark import summary
from addams_agents.benchmark.records import Record
from addams_agents.games.suite import SUITE

_SPARE_STEPS = 0.05  # of a budget, since a trainer can stop only after a whole batch
_MISSING = "-"


@dataclass(frozen=True, repr=False)
class Results(Listed):
    """What `run_benchmark` gives. `to_dict()` has all that results.json holds."""

    record: Record
    references: list[Record]

    @property
    def tasks(self) -> list[str]:
        """Those that were run. Every summary is over these."""
        return list(self.record.runs)

    @property
    def errors(self) -> list[str]:
        """A line for each run that failed."""
        failed = self.record.errors.items()
        return [f"{task}, seed {s}: {why}" for task, seeds in failed for s, why in seeds.items()]

    def to_dict(self) -> dict[str, Any]:
        references = {
            each.name: self._figures(each) | {"probability_of_improvement": self._beats(each)}
            for each in self.references
        }
        head = {"suite": self.record.suite, "notes": self.notes()}
        return head | self._figures(self.record) | {"references": references}

    def table(self) -> Listing:
        """A row for each task and each summary, and a column for each entry."""
        records = [self.record, *self.references]
        rows = [
            [f"{task} ({SUITE[task].measure})", *(_cell(each, task) for each in records)]
            for task in self.tasks
        ]
        scores = [_summary(each, self.tasks) for each in records]
        beaten = [_MISSING if p is None else f"{p:.2f}" for p in map(self._beats, self.references)]
        rows += [
            ["seeds", *(str(each.seeds) for each in records)],
            [f"IQM, {len(self.tasks)} of {len(SUITE)} tasks", *map(_iqm_cell, scores)],
            ["95% interval", *map(_interval_cell, scores)],
            ["probability of improvement", _MISSING, *beaten],
        ]
        note = (
            "A task's figure is the mean of its seeds, and ± is their standard deviation. "
            "Lower NashConv and higher scores are better. "
            "IQM is the interquartile mean of the normalised results."
        )
        title = f"{self.record.name} on the addams-env suite {self.record.suite}"
        return Listing(title, note, ["task", *(each.name for each in records)], rows)

    def notes(self) -> list[str]:
        """All that a reader must know before citing the figures."""
        record, notes = self.record, []
        if self.errors:
            notes += ["There is no IQM, because these runs failed:", *self.errors]
        if len(self.tasks) < len(SUITE):
            notes.append(f"This is part of the suite, with the tasks: {', '.join(self.tasks)}.")
        if record.is_trained and record.seeds < summary.ADVISED_SEEDS:
            notes.append(f"A reliable interval needs at least {summary.ADVISED_SEEDS} seeds.")
        for task, runs in record.runs.items():
            if any(run.samples for run in runs.values()):
                cause = "the policy gives no probabilities. Sampling tends to raise it"
                notes.append(f"{task}: NashConv is an estimate, since {cause}.")
            budget, taken = SUITE[task].steps, [run.curve[-1][0] for run in runs.values()]
            used = max(taken, key=lambda steps: abs(steps - budget), default=budget)
            if record.is_trained and abs(used / budget - 1) > _SPARE_STEPS:
                notes.append(f"{task}: the trainer took {used:,} steps of a budget of {budget:,}.")
        return notes

    def _listing(self) -> Listing:
        return self.table()

    def _figures(self, record: Record) -> dict[str, Any]:
        about = record.model_dump(include={"name", "about", "command", "versions", "seeds"})
        tasks = {task: _task_figures(record, task) for task in self.tasks if task in record.runs}
        return about | {"summary": _summary(record, self.tasks), "tasks": tasks}

    def _beats(self, reference: Record) -> float | None:
        ours, theirs = (each.normalised(self.tasks) for each in (self.record, reference))
        if ours is None or theirs is None:
            return None
        return summary.probability_of_improvement(ours, theirs)


def _task_figures(record: Record, name: str) -> dict[str, Any]:
    task, values, runs = SUITE[name], record.values(name), record.runs[name]
    value = statistics.fmean(values) if values else None
    shown = {"curve", "against", "samples"}
    return {
        "measure": task.measure,
        "steps": task.steps,
        "value": value,
        "normalised": None if value is None else task.normalised(value),
        "runs": [
            {"seed": seed, "value": run.value, **run.model_dump(mode="json", include=shown)}
            for seed, run in runs.items()
        ],
        "errors": [{"seed": s, "cause": why} for s, why in record.errors.get(name, {}).items()],
    }


def _summary(record: Record, tasks: list[str]) -> dict[str, Any] | None:
    if (scores := record.normalised(tasks)) is None:
        return None
    _, low, high = summary.interval(scores) if record.seeds >= summary.MIN_SEEDS else [None] * 3
    return {"iqm": summary.interquartile_mean(scores), "low": low, "high": high, "tasks": tasks}


def _cell(record: Record, task: str) -> str:
    if not (values := record.values(task)):
        return "failed" if task in record.errors else _MISSING
    spread = f" ± {statistics.stdev(values):.3f}" if len(values) > 1 else ""
    part = f" ({len(values)} of {record.seeds} seeds)" * (len(values) < record.seeds)
    return f"{statistics.fmean(values):.3f}{spread}{part}"


def _iqm_cell(score: dict[str, Any] | None) -> str:
    return f"{score['iqm']:z.3f}" if score else _MISSING


def _interval_cell(score: dict[str, Any] | None) -> str:
    has_one = score is not None and score["low"] is not None
    return "{low:z.3f} to {high:z.3f}".format_map(score or {}) if has_one else _MISSING
