"""Positions as plain data: what all games' forms share. The format is in docs/positions.md.

A game's own `Position` checks the pieces and lays them out in a state, marking those left
unstated. Its `deal_rest` kernel then deals these from each game's seed.
"""

import hashlib
import os
from pathlib import Path
from typing import Annotated, Any, ClassVar, NamedTuple, Protocol

import numpy as np
import pydantic
from pydantic import BeforeValidator, PlainSerializer, StrictBool, StrictInt, ValidationInfo

from addams_env.engine.contract import MAX_PLAYERS, PLAYING, TRUNCATED, WON, agent_name
from addams_env.engine.seeds import MAX_SEED
from addams_env.errors import AddamsError
from addams_env.options import FILE, MAX_CYCLES_LIMIT, Options, in_folder, names_a_file
from addams_env.support.checks import quoted, tidy_name, unknown, without_numpy
from addams_env.support.files import PathLike, Schema, WholeItem, read_json, read_toml, validate

FORMAT = 1
ANY = "?"  # a piece that the seed deals
SEAT_NAMES = tuple(map(agent_name, range(MAX_PLAYERS)))
STREAM_NAMES = ("table", "random_play", *SEAT_NAMES)  # as chance.py numbers them


class Declared(Protocol):
    """What positions need of a `Game`."""

    name: ClassVar[str]
    version: ClassVar[int]
    options_type: ClassVar[type[Options]]
    position_type: ClassVar["type[Position] | None"]
    state_type: ClassVar[np.dtype]
    players: int
    max_cycles: int

    def json_options(self) -> dict[str, Any]: ...

    def require_one_board(self, use: str) -> None: ...


def require(condition: object, key: str, cause: str) -> None:
    if not condition:
        raise AddamsError(f"{key}: {cause}")


def game_of(info: ValidationInfo) -> Any:
    """In a validator, the game that the position is of."""
    return info.context


def read_seat(typed: Any, info: ValidationInfo) -> int:
    """From `player_1` or 1."""
    names, typed = SEAT_NAMES[: game_of(info).players], without_numpy(typed)
    is_number = type(typed) is int and 0 <= typed < len(names)
    if not (is_number or tidy_name(typed) in names):
        raise ValueError(unknown("seat", typed, names))
    return typed if is_number else names.index(tidy_name(typed))


def pieces(unit: str, most: int, *, may_be_dealt: bool = False) -> BeforeValidator:
    """Checks a list's length before its items.

    If they may be dealt, a number stands for that many `?`, alone or among the others.
    """

    def is_number(typed: Any) -> bool:
        return may_be_dealt and type(typed) is int and typed >= 0

    def check(typed: Any) -> Any:
        if not (is_number(typed) or isinstance(typed, list | tuple)):
            wanted = f"a list of {unit}" + ", or a number of them" * may_be_dealt
            raise ValueError(f"must be {wanted}, not {quoted(typed)}")
        items = [typed] if is_number(typed) else list(map(without_numpy, typed))
        if sum(item if is_number(item) else 1 for item in items) > most:
            raise ValueError(f"can't be more than {most} {unit}")
        return [piece for item in items for piece in ([ANY] * item if is_number(item) else [item])]

    return BeforeValidator(check)


def _read_stream(typed: Any) -> str:
    if typed not in STREAM_NAMES:
        raise ValueError(unknown("stream", typed, STREAM_NAMES))
    return typed


def _read_seed(typed: Any) -> Any:
    is_digits = isinstance(typed, str) and typed.isdecimal() and len(typed) <= len(str(MAX_SEED))
    return int(typed) if is_digits else typed


Seat = Annotated[int, BeforeValidator(read_seat), PlainSerializer(agent_name)]
Stream = Annotated[str, BeforeValidator(_read_stream)]
Seed = Annotated[StrictInt, pydantic.Field(ge=0, le=MAX_SEED), BeforeValidator(_read_seed)]


class Header(Schema):
    """What can be read before the game is known."""

    format: StrictInt = FORMAT
    game: str | None = None
    game_version: StrictInt | None = None
    options: dict[str, Any] | None = None
    seed: Seed | None = None


class Position(Header):
    """A game's subclass adds its pieces, with those of each seat under the seat's name."""

    state_type: ClassVar[np.dtype]  # that it describes in full

    draws: dict[Stream, Annotated[WholeItem, pydantic.Field(ge=0, lt=2**32)]] | None = None
    cycles: StrictInt = pydantic.Field(0, ge=0, le=MAX_CYCLES_LIMIT)
    player: Seat | None = None
    winner: Seat | None = None
    truncated: StrictBool = False

    @classmethod
    def describe_pieces(cls, game: Any, state: np.void) -> dict[str, Any]:
        """The subclass's own keys, as plain data."""
        raise NotImplementedError

    def arrange(self, game: Any, state: np.void) -> None:
        """Write the pieces and `player` into a state. `require` all that the kernels rely on."""
        raise NotImplementedError

    @property
    def is_over(self) -> bool:
        return self.winner is not None or self.truncated

    @property
    def plays_past_limit(self) -> bool:
        """With `truncated = false` stated, its duel or spin is played out even at `max_cycles`."""
        return "truncated" in self.model_fields_set and not self.is_over

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.model_dump_json().encode()).hexdigest()[:16]

    def __str__(self) -> str:
        return self.digest  # a game's repr holds this, and must give away no hidden card

    def to_state(self, game: Declared) -> np.ndarray:
        """An array of one state, with no seed yet."""
        for name in SEAT_NAMES[game.players :]:
            require(getattr(self, name, None) is None, name, f"there are {game.players} players")
        require(self.winner is None or not self.truncated, "truncated", "this game has a winner")
        if not (self.is_over or self.plays_past_limit):
            cause = f"is {self.cycles}, which is past max_cycles of {game.max_cycles}"
            require(self.cycles <= game.max_cycles, "cycles", cause)
        states = np.zeros(1, game.state_type)
        states["draws"] = [(self.draws or {}).get(stream, 0) for stream in STREAM_NAMES]
        states["cycles"], states["winner"] = self.cycles, self.winner or 0
        states["status"] = TRUNCATED if self.truncated else WON if self.is_over else PLAYING
        self.arrange(game, states[0])
        return states


def describe(game: Declared, state: np.void) -> dict[str, Any]:
    """A whole position with its game, as plain data."""
    own = _form_of(type(game)).describe_pieces(game, state)
    ending: dict[int, Any] = {
        WON: {"winner": agent_name(state["winner"])},
        TRUNCATED: {"truncated": True},
        PLAYING: {"truncated": False} if state["cycles"] >= game.max_cycles else {},
    }
    streams = zip(STREAM_NAMES, state["draws"].tolist(), strict=True)
    return {
        "format": FORMAT,
        "game": game.name,
        "game_version": game.version,
        "options": game.json_options(),
        "seed": str(state["seed"]),  # as text, since many JSON tools round numbers above 2**53
        "draws": {stream: draws for stream, draws in streams if draws},
        "cycles": int(state["cycles"]),
        "player": agent_name(state["player"]),
        **ending[int(state["status"])],
        **own,
    }


def _form_of(kind: type[Declared]) -> type[Position]:
    if kind.position_type is None or kind.position_type.state_type != kind.state_type:
        raise AddamsError(
            f"{kind.name} has no positions: its class names no position_type for its state_type"
        )
    return kind.position_type


class Given(NamedTuple):
    """A position as it was read, before its game has checked the pieces."""

    source: str  # where errors point
    folder: Path | None  # of its file
    header: Header
    pieces: dict[str, Any]

    @staticmethod
    def read(given: PathLike | dict[str, Any] | Position) -> "Given":
        source, folder = "position", None
        if isinstance(given, str | os.PathLike):
            source, folder = str(given), Path(given).parent
            data = read_json(given) if Path(given).suffix.lower() == ".json" else read_toml(given)
        elif isinstance(given, Position):
            data = given.model_dump(mode="json", exclude_none=True, exclude_unset=True)
        else:
            data = given
        if not isinstance(data, dict):
            wanted = "hold a JSON object" if folder else "be a file's path or a dict"
            raise AddamsError(f"{source} must {wanted}, not {quoted(data)}")
        number = without_numpy(data.get("format", FORMAT))
        cause = f"is {quoted(number)}, and this release reads {FORMAT}"
        require(type(number) is int and number == FORMAT, f"{source}: format", cause)
        header = validate(Header, {k: data[k] for k in Header.model_fields if k in data}, source)
        rest = {key: value for key, value in data.items() if key not in Header.model_fields}
        return Given(source, folder, header, rest)

    def options_for(self, kind: type[Declared]) -> dict[str, Any]:
        """The options that it states, if it is of this game or of one that this game extends."""
        header, declared = self.header, kind.options_type.model_fields
        name = kind.name if header.game is None else tidy_name(header.game)
        family: list[Any] = [base for base in kind.__mro__ if vars(base).get("name") == name]
        require(family, f"{self.source}: game", f"is {quoted(header.game)}, not {kind.name}")
        version = family[0].version
        cause = f"is {header.game_version}, and this release plays {version}"
        require(header.game_version in (None, version), f"{self.source}: game_version", cause)
        for key in declared:
            cause = "is an option, so put it under `options`"
            require(key not in self.pieces, f"{self.source}: {key}", cause)
        options = dict(header.options or {})
        for key, value in options.items():
            require(key in declared, f"{self.source}: options", unknown("key", key, declared))
            if FILE in declared[key].metadata and names_a_file(value):
                # Data from a stranger must not open a file.
                require(self.folder, f"{self.source}: options.{key}", "must be embedded")
                options[key] = in_folder(self.folder or Path(), value)
        return options

    def settle(self, kind: type[Declared], chosen: dict[str, Any]) -> Options:
        """Its options with a user's, who may change only `max_cycles`. They hold no position."""
        stated = self.options_for(kind) | {"position": None}
        chosen = chosen | {"position": None}
        settled = validate(kind.options_type, stated | chosen, f"{self.source}: {kind.name}")
        own = validate(kind.options_type, chosen | stated, f"{self.source}: options")
        for key in sorted(stated.keys() - {"max_cycles"}):
            cause = f"it is {getattr(own, key)} here, not {getattr(settled, key)}"
            require(getattr(own, key) == getattr(settled, key), f"{self.source}: {key}", cause)
        return settled

    def as_start(self, game: Declared) -> Position:
        position = self.checked(game)
        require(not position.is_over, self.source, "this game is over, so none can start from it")
        return position

    def checked(self, game: Declared) -> Position:
        game.require_one_board(f"{self.source}: a position")
        position = validate(_form_of(type(game)), self.pieces, self.source, context=game)
        try:
            position.to_state(game)
        except AddamsError as error:
            raise AddamsError(f"{self.source}: {error}") from None
        return position
