"""What a benchmark stores. A reference is one such record, shipped with the package."""

from pathlib import Path
from typing import TypeVar

import numpy as np
import pydantic

from addams_agents.games.suite import SUITE, VERSION
from addams_env import AddamsError
from addams_env.support.files import Schema

REFERENCES = Path(__file__).with_name("references") / VERSION

Stored = TypeVar("Stored", bound=Schema)


class Outcome(Schema):
    """Of one run, which is one seed of one task."""

    curve: list[tuple[int, float]] = pydantic.Field(min_length=1)  # steps, and the task's measure
    against: dict[str, float]  # the last policy's score against each of the panel
    samples: int | None = None  # behind each probability, if NashConv is only an estimate
    cpu_seconds: float = 0
    digest: str = ""  # of the entry, so that no folder mixes the runs of two

    @property
    def value(self) -> float:
        return self.curve[-1][1]


class Record(Schema):
    """All the runs of one entry: a policy, a recipe or an outside trainer."""

    suite: str = VERSION
    name: str
    about: str
    is_trained: bool
    command: str
    versions: dict[str, str]
    seeds: int
    runs: dict[str, dict[int, Outcome]]  # by task and seed, for those that finished
    errors: dict[str, dict[int, str]]  # likewise, for those that failed

    def values(self, task: str) -> list[float]:
        return [run.value for run in self.runs.get(task, {}).values()]

    def normalised(self, tasks: list[str]) -> np.ndarray | None:
        """Tasks x seeds. None if any run is missing, since a summary must leave nothing out."""
        if any(len(self.values(task)) < self.seeds for task in tasks):
            return None
        return np.array([list(map(SUITE[task].normalised, self.values(task))) for task in tasks])


def read(kind: type[Stored], path: Path) -> Stored:
    try:
        return kind.model_validate_json(path.read_bytes())
    except pydantic.ValidationError:
        raise AddamsError(f"{path} is damaged; remove it, and run this again") from None


def references() -> list[Record]:
    """The shipped results: fixed policies first, and then trainers."""
    found = (read(Record, path) for path in sorted(REFERENCES.glob("*.json")))
    return sorted(found, key=lambda record: record.is_trained)
