"""Game records: a seed and its actions, which can be played again and checked."""

import dataclasses
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from addams_env.engine.contract import NOBODY
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.records.files import EDITED, Entry, Result, read_games, write_games
from addams_env.records.reruns import CHECK_DIGITS, Rerun, rerun, step_check
from addams_env.runtime.table import Table
from addams_env.support.checks import quoted
from addams_env.support.files import PathLike

_GAMES_AT_ONCE = 1024
_STEPS_AT_ONCE = 2**18  # which bounds the memory of a group's observations

Outcome = tuple[Result, int | None]  # and the winner


class RecordError(AddamsError):
    """Raised for a record that is damaged, or that doesn't play out as it says."""


@dataclasses.dataclass(frozen=True)
class Record:
    """One game, finished or not, stored as its seed and its actions.

    Attributes:
        game: The `Game`, with its options.
        seed: The seed that dealt it. It gives away every hidden card.
        policies: A name for each seat.
        actions: Every seat's actions, in the order in which they were played.
        result: `"won"`, `"truncated"` or `"abandoned"`.
        winner: The seat that won, or None.
    """

    game: Game
    seed: int
    policies: tuple[str, ...]  # who played each seat
    actions: tuple[int, ...]
    result: Result
    winner: int | None
    # For each step, four hex digits that depend on the seat, what it saw and what it chose.
    checks: str = dataclasses.field(repr=False)
    source: str = dataclasses.field(default="record", compare=False)  # where errors point

    @classmethod
    def from_table(cls, table: Table, policies: Sequence[str] | None = None) -> "Record":
        """Record the game on `table` so far. `policies` may give a name for each seat.

        An environment's table is `env.unwrapped.table`.
        """
        again = Table(table.dealt_by)
        try:
            record = cls._played(again, table.seed, table.actions, policies)
            if (again.as_batch().state() == table.as_batch().state()).all():
                return record
        except RecordError:
            pass
        raise RecordError("a game that was given a new seed or options midway can't be recorded")

    @classmethod
    def from_actions(
        cls, game: Game, seed: int, actions: Iterable[int], policies: Sequence[str] | None = None
    ) -> "Record":
        """Record the `game` that `seed` deals and `actions` play. `policies` may name the seats.

        A batch gives the seeds of its games with `seeds()`.
        """
        return cls._played(Table(game), seed, actions, policies)

    @classmethod
    def _played(
        cls, table: Table, seed: int, actions: Iterable[int], policies: Sequence[str] | None
    ) -> "Record":
        game = table.game
        names = tuple(map(agent_name, range(game.players)) if policies is None else policies)
        if len(names) != game.players or not all(isinstance(name, str) for name in names):
            raise AddamsError(f"policies must be {game.players} names, not {quoted(policies)}")
        table.reset(seed)
        checks = "".join(_play(table, a, f"step {n}") for n, a in enumerate(actions, 1))
        return cls(game, table.seed, names, tuple(table.actions), *_outcome(table), checks)

    @property
    def summary(self) -> str:
        """How the game ended, in words."""
        if self.winner is None:
            return f"{self.result} after {len(self.actions)} steps"
        name = self.policies[self.winner]
        who = f"{agent_name(self.winner)} ({name if name.isprintable() else ascii(name)})"
        return f"{who} won after {len(self.actions)} steps"


def replay(record: Record, *, events: bool = False) -> Iterator[Table]:
    """Play `record` again, and yield its `Table` after the deal and after each action.

    It is the same object each time, so clone it to keep a position. With `events`, the table also
    says what happened in each step.

    Raises:
        RecordError: A step differs from the record. The message counts the steps from 1.
    """
    table = Table(record.game, events=events)
    table.reset(record.seed)
    yield table
    for index, action in enumerate(record.actions):
        where = f"{record.source}: step {index + 1}"
        recorded = record.checks[index * CHECK_DIGITS : (index + 1) * CHECK_DIGITS]
        if _play(table, action, where) != recorded:
            raise RecordError(f"{where}: the position or the action is not the recorded one")
        yield table
    if _outcome(table) != (record.result, record.winner):
        raise RecordError(
            f"{record.source}: after step {len(record.actions)} the result and winner are "
            f"{_outcome(table)}, not the recorded {(record.result, record.winner)}"
        )


def verify(record: Record) -> Table:
    """Replay `record`, and return its last `Table`. Raise `RecordError` if any step differs."""
    *_, table = replay(record)
    return table


def verify_all(records: Iterable[Record]) -> None:
    """Verify many `records` of one game and options. It is far quicker than `verify` of each."""
    for _ in verified_groups(list(records)):
        pass


def verified_groups(
    records: Sequence[Record], *, observe: bool = False
) -> Iterator[tuple[list[Record], Rerun]]:
    """The records in order, some at a time, with the steps that they were found to make."""
    game = common_game(records)
    for group in _groups(records):
        try:
            seeds, played = [r.seed for r in group], [r.actions for r in group]
            again = rerun(game, seeds, played, observe=observe)
        except AddamsError:
            for record in group:
                verify(record)  # names the step
            raise
        for record, checks, outcome in zip(group, again.checks, _outcomes(again), strict=True):
            if record.checks != checks or (record.result, record.winner) != outcome:
                verify(record)
        yield group, again


def _groups(records: Iterable[Record]) -> Iterator[list[Record]]:
    group, steps = list[Record](), 0
    for record in records:
        if len(group) == _GAMES_AT_ONCE or steps >= _STEPS_AT_ONCE:
            yield group
            group, steps = [], 0
        group.append(record)
        steps += len(record.actions)
    yield group


def records_of(
    game: Game, seeds: Sequence[int], played: Sequence[Sequence[int]], policies: Sequence[str]
) -> Iterator[Record]:
    """As `Record.from_actions` of each seed and its actions, but many times quicker."""
    again, names = rerun(game, seeds, played), tuple(policies)
    columns = seeds, played, _outcomes(again), again.checks
    for seed, actions, outcome, checks in zip(*columns, strict=True):
        yield Record(game, seed, names, tuple(actions), *outcome, checks)


def _play(table: Table, action: int, where: str) -> str:
    """Play an action, and return the step's check."""
    if not table.is_playing:
        raise RecordError(f"{where}: the game has already ended")
    seat = table.player
    observation, mask = table.observe(seat)
    try:
        table.step(action)
    except AddamsError as error:
        raise RecordError(f"{where}: {error}") from None
    return step_check(observation, mask, seat, table.actions[-1])


def _outcome(table: Table) -> Outcome:
    return _ending(NOBODY if table.winner is None else table.winner, table.truncated)


def _outcomes(again: Rerun) -> Iterator[Outcome]:
    return map(_ending, again.ends.winners().tolist(), again.ends.current().truncated.tolist())


def _ending(winner: int, is_truncated: bool) -> Outcome:
    if winner != NOBODY:
        return "won", winner
    return "truncated" if is_truncated else "abandoned", None


def common_game(records: Sequence[Record]) -> Game:
    """The game that all the records are of."""
    if not records:
        raise AddamsError("there are no records")
    game = records[0].game
    for record in records:
        if record.game is not game and record.game != game:
            raise AddamsError(f"records of {game!r} and of {record.game!r} can't go together")
    return game


def write_records(path: PathLike, records: Iterable[Record]) -> None:
    """Write `records` to a new file at `path`. They must all have the same game and options."""
    records = list(records)
    write_games(path, common_game(records), len(records), map(_as_line, records))


def _as_line(record: Record) -> dict[str, Any]:
    return {
        "seed": str(record.seed),
        "policies": record.policies,
        "result": record.result,
        "winner": record.winner,
        "actions": record.actions,
        "checks": record.checks,
    }


def read_records(path: PathLike) -> list[Record]:
    """Return a `Record` for each game in the file at `path`.

    Raises:
        RecordError: The file is missing or damaged. The message names the line and the cause.
    """
    return list(stream_records(path))


def stream_records(path: PathLike) -> Iterator[Record]:
    """Yield the games at `path` one at a time. It takes less memory than `read_records`."""
    try:
        yield from map(_from_entry, read_games(path))
    except AddamsError as error:
        raise RecordError(str(error)) from None
    except OSError as error:
        raise RecordError(f"{path}: {error.strerror}") from None


def _from_entry(entry: Entry) -> Record:
    game, got, where, is_edited = entry
    seed = int(got.seed)
    record = Record(
        game, seed, got.policies, got.actions, got.result, got.winner, got.checks, where
    )
    if is_edited:
        verify(record)  # names the step, if the edit changed the play
        raise RecordError(f"{where}: {EDITED}")
    return record
