"""The file that holds records: JSON Lines, a header and then a line a game. See docs/records.md."""

import itertools
import json
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
from pydantic import StrictInt

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.files import PathLike, Schema, atomic_write, validate

FORMAT = "addams-record"
FORMAT_VERSION = 1
MAX_LINE_BYTES = 2**24
EDITED = "edited since it was written (the checksum differs)"
_COMPACT = json.JSONEncoder(separators=(",", ":"))
_SORTED = json.JSONEncoder(separators=(",", ":"), sort_keys=True)

Result = Literal["won", "truncated", "abandoned"]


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


class Entry(NamedTuple):
    """One game of a file."""

    game: Game
    line: _GameLine
    where: str
    is_edited: bool  # its checksum differs


def write_games(path: PathLike, game: Game, count: int, games: Iterable[dict[str, Any]]) -> None:
    """Each of `games` is a line's fields, less its number and checksum."""
    header = {
        "format": FORMAT,
        "version": FORMAT_VERSION,
        "game": game.name,
        "rules_version": game.version,
        "options": game.json_options(),
        "games": count,
    }
    numbered = ({"number": number, **line} for number, line in enumerate(games, 1))
    with atomic_write(path) as scratch, scratch.open("wb") as file:
        for line in itertools.chain([header], numbered):
            text = _COMPACT.encode({**line, "checksum": _checksum(line)})
            if len(text) >= MAX_LINE_BYTES:
                raise AddamsError(f"a game's line would pass the limit of {MAX_LINE_BYTES:,} bytes")
            file.write(text.encode() + b"\n")


def _checksum(line: dict[str, Any]) -> str:
    """Of the content, so that spacing, key order and line endings don't matter."""
    content = line.copy()
    content.pop("checksum", None)
    return f"{zlib.crc32(_SORTED.encode(content).encode()):08x}"


def read_games(path: PathLike) -> Iterator[Entry]:
    lines = _json_lines(path)
    where, first = next(lines, (f"{path}, line 1", {}))
    game, promised = _read_header(first, where)
    number = 0
    for number, (where, line) in enumerate(lines, 1):
        if number > promised:
            raise AddamsError(f"{where}: more lines follow the file's last game, number {promised}")
        yield _read_game(line, where, game, number)
    if number < promised:
        raise AddamsError(f"{where}: the file is cut short after {number} of {promised} games")


def _json_lines(path: PathLike) -> Iterator[tuple[str, dict[str, Any]]]:
    with Path(path).open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_BYTES + 1), b""), 1):
            where = f"{path}, line {number}"
            if len(line) > MAX_LINE_BYTES:
                raise AddamsError(f"{where}: longer than the limit of {MAX_LINE_BYTES:,} bytes")
            try:
                text = line.decode("utf-8-sig")
                if not text.strip():
                    continue
                content = json.loads(text)
            except UnicodeDecodeError:
                raise AddamsError(f"{where}: not UTF-8 text") from None
            except (ValueError, RecursionError) as error:
                cause = getattr(error, "msg", "too long a number, or nested too deeply")
                raise AddamsError(f"{where}: cut short, or not JSON ({cause})") from None
            if not isinstance(content, dict):
                raise AddamsError(f"{where}: not a JSON object")
            yield where, content


def _read_header(line: dict[str, Any], where: str) -> tuple[Game, int]:
    if line.get("format") != FORMAT:
        raise AddamsError(f'{where}: not a game record, which starts with "format": "{FORMAT}"')
    _require_version(f"{where}: version", line.get("version"), FORMAT_VERSION)  # before all else
    header = validate(_Header, line, where)
    if files := catalog.file_options(header.options):  # a stranger's file must not open another
        raise AddamsError(f"{where}: the {files[0]} must be embedded")
    try:
        kind = catalog.game_class(header.game)
        _require_version("rules_version", header.rules_version, kind.version)
        game = kind(**header.options)
    except AddamsError as error:
        raise AddamsError(f"{where}: {error}") from None
    if header.checksum != _checksum(line):
        raise AddamsError(f"{where}: {EDITED}")
    return game, header.games


def _require_version(key: str, theirs: Any, ours: int) -> None:
    if isinstance(theirs, int) and theirs != ours:
        advice = "is newer than" if theirs > ours else "is not"
        upgrade = "; upgrade addams-env" if theirs > ours else ""
        raise AddamsError(f"{key} {theirs} {advice} this release's {ours}{upgrade}")


def _read_game(line: dict[str, Any], where: str, game: Game, number: int) -> Entry:
    got = validate(_GameLine, line, where)
    if got.number != number:
        raise AddamsError(f"{where}: game {got.number} stands where game {number} should")
    if int(got.seed) >= 2**64:
        raise AddamsError(f"{where}: seed {got.seed} is not below 2**64")
    if len(got.policies) != game.players or got.winner not in (None, *range(game.players)):
        raise AddamsError(f"{where}: the policies or the winner don't fit {game.players} players")
    return Entry(game, got, where, got.checksum != _checksum(line))
