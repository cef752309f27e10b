"""Game records: a seed and its actions, stored as JSON Lines. The format is in docs/records.md."""

import dataclasses
import itertools
import json
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Annotated, Any, Literal

import pydantic
from pydantic import StrictInt

from addams_env import catalog
from addams_env.checks import quoted
from addams_env.engine.contract import NOBODY
from addams_env.engine.table import Table
from addams_env.errors import AddamsError
from addams_env.files import PathLike, Schema, atomic_write, validate
from addams_env.game import Game, agent_name
from addams_env.reruns import CHECK_DIGITS, Rerun, rerun, step_check

FORMAT = "addams-record"
FORMAT_VERSION = 1
MAX_LINE_BYTES = 2**24
_GAMES_AT_ONCE = 1024
_STEPS_AT_ONCE = 2**18  # which bounds the memory of a group's observations
_COMPACT = json.JSONEncoder(separators=(",", ":"))
_SORTED = json.JSONEncoder(separators=(",", ":"), sort_keys=True)

Result = Literal["won", "truncated", "abandoned"]
Outcome = tuple[Result, int | None]  # and the winner


class RecordError(AddamsError):
    """A record that is damaged, or that doesn't play out as it says."""


@dataclasses.dataclass(frozen=True)
class Record:
    """One game, finished or not."""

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
        """The game on a table so far. An environment's table is `env.unwrapped.table`."""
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
        """The game that `seed` deals and `actions` play. A batch gives its seeds in `seeds()`."""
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
    """Yield one table again and again: after the deal, and then after each action.

    Raises `RecordError` at the first step, counted from 1, that differs from the record.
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
    """Replay a record to its end, and return the table as it then stands."""
    *_, table = replay(record)
    return table


def verify_all(records: Iterable[Record]) -> None:
    """As `verify` of each, but many times quicker. They must share one game and options."""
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


class _Header(Schema):
    format: str
    version: StrictInt
    game: str
    rules_version: StrictInt
    options: dict[str, Any]
    games: StrictInt = pydantic.Field(ge=1)
    checksum: str


class _GameLine(Schema):
    number: StrictInt
    # As text, since many JSON tools round numbers above 2**53.
    seed: str = pydantic.Field(pattern=r"^[0-9]{1,20}$")
    policies: tuple[str, ...]
    result: Result
    winner: StrictInt | None
    actions: Annotated[tuple[StrictInt, ...], pydantic.Field(fail_fast=True)]
    checks: str
    checksum: str


def write_records(path: PathLike, records: Iterable[Record]) -> None:
    """Write games that share one game and options to a new file."""
    records = list(records)
    game = common_game(records)
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "game": game.name,
        "rules_version": game.version,
        "options": game.json_options(),
        "games": len(records),
    }
    lines = itertools.chain([header], map(_game_line, itertools.count(1), records))
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        for line in lines:
            text = _COMPACT.encode({**line, "checksum": _checksum(line)})
            if len(text) >= MAX_LINE_BYTES:
                raise AddamsError(f"a game's line would pass the limit of {MAX_LINE_BYTES:,} bytes")
            file.write(text.encode() + b"\n")


def common_game(records: Sequence[Record]) -> Game:
    """The game that all the records are of."""
    if not records:
        raise AddamsError("there are no records")
    game = records[0].game
    for record in records:
        if record.game is not game and record.game != game:
            raise AddamsError(f"records of {game!r} and of {record.game!r} can't go together")
    return game


def _game_line(number: int, record: Record) -> dict[str, Any]:
    return {
        "number": number,
        "seed": str(record.seed),
        "policies": record.policies,
        "result": record.result,
        "winner": record.winner,
        "actions": record.actions,
        "checks": record.checks,
    }


def _checksum(line: dict[str, Any]) -> str:
    """Of the content, so that spacing, key order and line endings don't matter."""
    content = line.copy()
    content.pop("checksum", None)
    return f"{zlib.crc32(_SORTED.encode(content).encode()):08x}"


def read_records(path: PathLike) -> list[Record]:
    """Every game in a file. A damaged file raises `RecordError`, naming the line and cause."""
    try:
        return _read(path)
    except RecordError:
        raise
    except AddamsError as error:
        raise RecordError(str(error)) from None
    except OSError as error:
        raise RecordError(f"{path}: {error.strerror}") from None


def _read(path: PathLike) -> list[Record]:
    lines = _json_lines(path)
    where, first = next(lines, (f"{path}, line 1", {}))
    game, promised = _read_header(first, where)
    records: list[Record] = []
    for where, line in lines:
        if len(records) == promised:
            raise RecordError(f"{where}: more lines follow the file's last game, number {promised}")
        records.append(_read_game(line, where, game, len(records) + 1))
    if len(records) < promised:
        raise RecordError(
            f"{where}: the file is cut short after {len(records)} of {promised} games"
        )
    return records


def _json_lines(path: PathLike) -> Iterator[tuple[str, dict[str, Any]]]:
    with Path(path).open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            where = f"{path}, line {number}"
            if len(line) > MAX_LINE_BYTES:
                raise RecordError(f"{where}: longer than the limit of {MAX_LINE_BYTES:,} bytes")
            try:
                text = line.decode("utf-8-sig")
                if not text.strip():
                    continue
                content = json.loads(text)
            except UnicodeDecodeError:
                raise RecordError(f"{where}: not UTF-8 text") from None
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too long a number, or nested too deeply")
                raise RecordError(f"{where}: cut short, or not JSON ({cause})") from None
            if not isinstance(content, dict):
                raise RecordError(f"{where}: not a JSON object")
            yield where, content


def _read_header(line: dict[str, Any], where: str) -> tuple[Game, int]:
    if line.get("format") != FORMAT:
        raise RecordError(f'{where}: not a game record, which starts with "format": "{FORMAT}"')
    _require_version("version", line.get("version"), FORMAT_VERSION, where)  # all else may differ
    header = validate(_Header, line, where)
    if files := catalog.file_options(header.options):  # a stranger's file must not open another
        raise RecordError(f"{where}: the {files[0]} must be embedded")
    try:
        kind = catalog.game_class(header.game)
        _require_version("rules_version", header.rules_version, kind.version, where)
        game = kind(**header.options)
    except RecordError:
        raise
    except AddamsError as error:
        raise RecordError(f"{where}: {error}") from None
    if header.checksum != _checksum(line):
        raise RecordError(f"{where}: edited since it was written (the checksum differs)")
    return game, header.games


def _require_version(key: str, theirs: Any, ours: int, where: str) -> None:
    if isinstance(theirs, int) and theirs != ours:
        advice = "is newer than" if theirs > ours else "is not"
        upgrade = "; upgrade addams-env" if theirs > ours else ""
        raise RecordError(f"{where}: {key} {theirs} {advice} this release's {ours}{upgrade}")


def _read_game(line: dict[str, Any], where: str, game: Game, number: int) -> Record:
    got = validate(_GameLine, line, where)
    if got.number != number:
        raise RecordError(f"{where}: game {got.number} stands where game {number} should")
    if int(got.seed) >= 2**64:
        raise RecordError(f"{where}: seed {got.seed} is not below 2**64")
    if len(got.policies) != game.players or got.winner not in (None, *range(game.players)):
        raise RecordError(f"{where}: the policies or the winner don't fit {game.players} players")
    seed = int(got.seed)
    record = Record(
        game, seed, got.policies, got.actions, got.result, got.winner, got.checks, where
    )
    if got.checksum != _checksum(line):
        verify(record)  # names the step, if the edit changed the play
        raise RecordError(f"{where}: edited since it was written (the checksum differs)")
    return record
