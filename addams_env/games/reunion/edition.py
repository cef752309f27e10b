"""Editions: the components that the rulebook doesn't list, as validated data."""

import collections
import functools
import hashlib
import json
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
import tomli_w
from pydantic import AfterValidator, BeforeValidator, StrictInt, field_validator, model_validator

from addams_env.errors import AddamsError
from addams_env.games.reunion import state
from addams_env.games.reunion.state import GUEST_NAMES, INSTRUCTION_NAMES, SPACE_NAMES
from addams_env.position import require
from addams_env.support.checks import quoted, tidy_name, unknown
from addams_env.support.files import PathLike, Schema, WholeItem, atomic_write, read_toml, validate
from addams_env.support.frozen import FrozenDict

DEFAULT_EDITION = Path(__file__).with_name("reconstructed.toml")

# Longer names for the same things, as the rulebook and our pictures spell them.
_ALIASES = {
    "uncle_fester": "fester",
    "stairs_to_cellar": "stairs",
    "pick_up_1_guest": "pick_up_guest",
    "lose_one_guest": "lose_guest",
    "take_the_food": "take_food",
    "bury_a_guest": "bury_guest",
    "donald_and_dexter_addams": "donald_and_dexter",
    "long_arm_addams": "long_arm",
    "lois_addams": "lois",
    "cousin_itt": "cousin_it",
    "thing_space": "thing",
    "granny_space": "granny",
    "pick_up_one_guest": "pick_up_guest",
    "flip_coin_to_draw_one_guest_or_two": "flip_coin",
    "go_through_the_cards_in_the_cemetery": "cemetery",
    "bury_a_guest_not_your_own": "bury_guest",
    "steal_a_guest": "steal_guest",
    "return_the_food": "return_food",
}
_EFFECT_NAMES = tuple(name for name in INSTRUCTION_NAMES if name != "thing")
_ARGUMENT_OF = {"draw_guests": "count", "move": "spaces", "go_to": "space"}
_FOOD_SOURCES = {"granny", "take_food"}
_GUEST_SOURCES = {
    *state.MOVER_NAMES,
    *("pick_up_guest", "flip_coin", "cemetery", "go_to_stairs", "draw_guests"),
}


def name_reader(what: str, known: Sequence[str]) -> Callable[[Any], str]:
    """Reads a name however it is capitalised or spaced: `Cousin It`, `Trapdoor`, `TRAP-DOOR`."""
    spellings = {name: name for name in known} | _ALIASES
    names = {typed.replace("_", ""): name for typed, name in spellings.items() if name in known}

    def read(typed: Any) -> str:
        name = tidy_name(typed.replace("&", " and ")) if isinstance(typed, str) else ""
        if (letters := name.replace("_", "")) not in names:
            raise ValueError(unknown(what, typed, known))
        return names[letters]

    return read


def _listing(unit: str, low: int, high: int) -> BeforeValidator:
    """Checks a list's length before its items, so that an enormous one is refused at once."""

    def check(items: Any) -> Any:
        if not isinstance(items, list | tuple):
            raise ValueError(f"must be a list of {unit}, in square brackets")
        if not low <= len(items) <= high:
            raise ValueError(f"needs {low} to {high} {unit}, and has {len(items)}")
        return items

    return BeforeValidator(check)


def _check_invitation(guests: Any) -> Any:
    is_four = isinstance(guests, list | tuple) and len(guests) == state.INVITED
    if not is_four or len(set(map(read_guest, guests))) < state.INVITED:
        raise ValueError("must be a list of four different guests")
    return guests


read_guest = name_reader("guest", GUEST_NAMES)
Guest = Annotated[str, BeforeValidator(read_guest)]
Invitation = Annotated[tuple[Guest, ...], BeforeValidator(_check_invitation)]
Space = Annotated[str, BeforeValidator(name_reader("space", SPACE_NAMES))]
Effect = Annotated[str, BeforeValidator(name_reader("effect", _EFFECT_NAMES))]
CardCount = Annotated[StrictInt, pydantic.Field(ge=1, le=state.MAX_CARDS)]
Copies = Annotated[WholeItem, pydantic.Field(ge=0, le=state.MAX_CARDS)]
Spin = Annotated[WholeItem, pydantic.Field(ge=1, le=state.MAX_SPIN)]


class ThingCard(Schema):
    effect: Effect
    copies: CardCount = 1
    count: CardCount | None = None
    spaces: StrictInt | None = None
    space: Space | None = None

    @field_validator(*_ARGUMENT_OF.values(), mode="before")
    @classmethod
    def _refuse_other_arguments(cls, value: Any, info: pydantic.ValidationInfo) -> Any:
        """Before the value is read, since `space = -2` is a slip for `spaces`, not a bad name."""
        effect = info.data.get("effect")
        if effect and value is not None and (wanted := _ARGUMENT_OF.get(effect)) != info.field_name:
            advice = f", but `{wanted}`" if wanted else ""
            raise ValueError(f"{effect} takes no `{info.field_name}`{advice}")
        return value

    @model_validator(mode="after")
    def _require_argument(self) -> Self:
        if (wanted := _ARGUMENT_OF.get(self.effect)) and getattr(self, wanted) is None:
            raise ValueError(f"{self.effect} needs `{wanted}`")
        return self

    @property
    def label(self) -> str:
        """A name for the kind of card, such as `move_-3` or `go_to_cellar`."""
        argument = self.count or self.spaces or self.space
        # `go_to_stairs` already names the race.
        effect = "jump_to" if self.space == "stairs" else self.effect
        return f"{effect}_{argument}" if argument else effect


class Edition(Schema):
    """The board, spinner and cards of Family Reunion. Make one with `load_edition`.

    docs/editions.md gives the format and the limits.

    Attributes:
        name: A label. Editions are told apart by their contents, and not by this.
        spinner: The number on each sector.
        race_length: The steps down the stairs to the Cellar.
        board: The space on each square, in the order of play.
        invitations: The four guests on each Invitation.
        thing_cards: Each kind of Thing card, with its number of copies.
        guest_cards: The number of cards of each guest.
    """

    name: str = pydantic.Field("unnamed", max_length=100)
    spinner: Annotated[tuple[Spin, ...], _listing("values", 2, state.MAX_SPINNER_VALUES)]
    race_length: StrictInt = pydantic.Field(ge=1, le=state.MAX_RACE_LENGTH)
    board: Annotated[tuple[Space, ...], _listing("spaces", state.MIN_SPACES, state.MAX_SPACES)]
    invitations: Annotated[
        tuple[Invitation, ...], _listing("Invitations", state.MIN_PLAYERS, state.MAX_INVITATIONS)
    ]
    thing_cards: Annotated[tuple[ThingCard, ...], _listing("cards", 0, state.MAX_CARDS)] = ()
    guest_cards: Annotated[dict[Guest, Copies], AfterValidator(lambda cards: FrozenDict(cards))]

    @field_validator("name")
    @classmethod
    def _refuse_control_characters(cls, name: str) -> str:
        """The name is printed in terminals and pictures."""
        name = " ".join(name.split())
        if not name.isprintable():
            raise ValueError(f"must be printable text, not {quoted(name)}")
        return name

    @field_validator("guest_cards", mode="before")
    @classmethod
    def _check_guest_names(cls, cards: Any) -> Any:
        typed = list(cards) if isinstance(cards, dict) else []
        if misplaced := [key for key in typed if key in cls.model_fields]:
            raise ValueError(f"move `{misplaced[0]}` above the line [guest_cards]")
        for name, times in collections.Counter(map(read_guest, typed)).items():
            if times > 1:
                raise ValueError(f"{name} is listed {times} times")
        return cards

    @model_validator(mode="after")
    def _check(self) -> Self:
        self._check_sizes()
        self._check_board()
        self._check_thing_cards()
        self._check_invitations()
        return self

    def _check_sizes(self) -> None:
        sizes = {
            "guest_cards": sum(self.guest_cards.values()),
            "thing_cards": sum(card.copies for card in self.thing_cards),
        }
        for key, size in sizes.items():
            cause = f"has {size} cards, and the limit is {state.MAX_CARDS}"
            require(size <= state.MAX_CARDS, key, cause)
        require(len(set(self.spinner)) >= 2, "spinner", "needs at least two different values")

    def _check_board(self) -> None:
        starts, cellars = self.board.count("start"), self.board.count("cellar")
        require(starts == 1, "board", f"needs exactly one start, and has {starts}")
        drawn = {card.effect for card in self.thing_cards} if "thing" in self.board else set()
        reachable = {*self.board, *drawn}
        if "go_to_stairs" in reachable:
            cause = f"go_to_stairs starts a race, which needs exactly one cellar, not {cellars}"
            require(cellars == 1, "board", cause)
        has_food = state.LUCKY_SPIN in self.spinner or reachable & _FOOD_SOURCES
        require(has_food, "board", "nothing gives the Food: add granny, take_food or a spin of 13")
        cause = "nothing gives Guest cards: add a family member's space, for one"
        require(reachable & _GUEST_SOURCES, "board", cause)

    def _check_thing_cards(self) -> None:
        if "thing" in self.board:
            require(self.thing_cards, "thing_cards", "the board's thing spaces need some")
        for index, card in enumerate(self.thing_cards):
            key = f"thing_cards[{index}]"
            if card.space is not None:
                require(card.space in self.board, f"{key}.space", f"the board has no {card.space}")
            if card.spaces is not None:
                cause = f"must be non-zero and under a lap of {len(self.board)}, not {card.spaces}"
                require(0 < abs(card.spaces) < len(self.board), f"{key}.spaces", cause)

    def _check_invitations(self) -> None:
        for index, invited in enumerate(self.invitations):
            for guest in invited:
                cause = f"can't be filled, since guest_cards has no {guest}"
                require(self.guest_cards.get(guest, 0) > 0, f"invitations[{index}]", cause)

    @property
    def guest_copies(self) -> list[int]:
        """Of each guest, in the order of their numbers."""
        return [self.guest_cards.get(guest, 0) for guest in GUEST_NAMES]

    @property
    def thing_kinds(self) -> list[ThingCard]:
        """The different Thing cards, each with all of its copies."""
        kinds: dict[str, ThingCard] = {}
        for card in self.thing_cards:
            label = card.label
            if label in kinds:
                card = card.model_copy(update={"copies": kinds[label].copies + card.copies})
            kinds[label] = card
        return list(kinds.values())

    @property
    def digest(self) -> str:
        """Equal for editions that play alike, whatever their names and spelling."""
        content = [
            self.spinner,
            self.race_length,
            self.board,
            [sorted(invited) for invited in self.invitations],
            [(card.label, card.copies) for card in self.thing_kinds],
            self.guest_copies,
        ]
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    def to_dict(self) -> dict[str, Any]:
        """Plain data that `load_edition` accepts."""
        return self.model_dump(mode="json", exclude_none=True)

    def __str__(self) -> str:
        return f"{self.name} ({self.digest})"


@functools.cache
def _default_edition() -> Edition:
    return load_edition(DEFAULT_EDITION)


def load_edition(source: PathLike | Edition | dict[str, Any] | None = None) -> Edition:
    """Read and check an `Edition`.

    `source` is the path of a TOML file, or a dict with the same keys. None gives our own edition.
    """
    if source is None:
        return _default_edition()
    if isinstance(source, Edition):
        # model_copy skips validation, and compiled code trusts these values.
        return validate(Edition, source.to_dict(), "edition")
    if isinstance(source, dict):
        return validate(Edition, source, "edition")
    if isinstance(source, str | os.PathLike):
        return validate(Edition, read_toml(source), source)
    raise AddamsError(f"edition must be a path, an Edition or a dict, not {quoted(source)}")


def save_edition(path: PathLike, edition: Edition) -> None:
    """Write `edition` to a new TOML file at `path`, which `load_edition` can read."""
    with atomic_write(path) as scratch:
        scratch.write_text(tomli_w.dumps(edition.to_dict()), encoding="utf-8")
