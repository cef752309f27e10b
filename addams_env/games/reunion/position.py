"""A position of Family Reunion as plain data."""

import collections
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import numpy as np
import pydantic
from pydantic import BeforeValidator, PlainSerializer, StrictBool, StrictInt, ValidationInfo

from addams_env.engine.contract import NOBODY, NONE, agent_name
from addams_env.engine.events import EVERYONE
from addams_env.games.reunion.edition import Guest, Invitation, name_reader, read_guest
from addams_env.games.reunion.observation import SPIN_FLAGS
from addams_env.games.reunion.state import (
    CHOICE_NAMES,
    GUEST_NAMES,
    INVITED,
    MAX_CARDS,
    MAX_PLAYERS,
    MOVER_NAMES,
    STATE,
)
from addams_env.position import ANY, Position, Seat, game_of, pieces, read_seat, require
from addams_env.support.checks import tidy_name, unknown
from addams_env.support.files import Schema

# The space or Thing card that asks each of these. A mover's own space asks `search` too.
_ASKED_BY = {
    "search": "cemetery",
    "lose": "lose_guest",
    "steal": "steal_guest",
    "bury": "bury_guest",
    "rival": "go_to_stairs",
    "trap_door": "trap_door",
}
_EVERYONE = "everyone"


def _read_thing(typed: Any, info: ValidationInfo) -> str:
    """Only case and spaces may differ, since `move_3` and `move_-3` are two cards."""
    labels = [card.label for card in game_of(info).edition.thing_kinds]
    label = "_".join(typed.lower().split()) if isinstance(typed, str) else ""
    if label not in (ANY, *labels):
        raise ValueError(unknown("Thing card", typed, labels))
    return label


def _read_witness(typed: Any, info: ValidationInfo) -> int:
    return EVERYONE if tidy_name(typed) == _EVERYONE else read_seat(typed, info)


def _witness_name(seat: int) -> str:
    return _EVERYONE if seat == EVERYONE else agent_name(seat)


Choice = Annotated[str, BeforeValidator(name_reader("choice", CHOICE_NAMES))]
Mover = Annotated[str, BeforeValidator(name_reader("mover", MOVER_NAMES))]
SpinFlag = Annotated[str, BeforeValidator(name_reader("fact of a spin", SPIN_FLAGS))]
Witness = Annotated[int, BeforeValidator(_read_witness), PlainSerializer(_witness_name)]
Thing = Annotated[str, BeforeValidator(_read_thing)]
Things = Annotated[tuple[Thing, ...], pieces("Thing cards", MAX_CARDS, may_be_dealt=True)]


class GuestCard(Schema):
    guest: Annotated[str, BeforeValidator(lambda g: ANY if g == ANY else read_guest(g))] = ANY
    seen_by: Annotated[tuple[Witness, ...], pieces("seats", MAX_PLAYERS)] = ()


PileCard = Annotated[
    GuestCard, BeforeValidator(lambda card: card if isinstance(card, dict) else {"guest": card})
]
GuestPile = Annotated[tuple[PileCard, ...], pieces("Guest cards", MAX_CARDS, may_be_dealt=True)]


class SeatPieces(Schema):
    mover: Mover | None = None
    square: StrictInt | None = pydantic.Field(default=None, ge=0)
    invitation: Invitation | None = None
    guests: Annotated[tuple[Guest, ...], pieces("guests", INVITED)] = ()
    nailed: StrictBool = False
    race_steps: StrictInt = pydantic.Field(default=0, ge=0)

    @property
    def needed(self) -> set[str]:
        return set(self.invitation or ()) - set(self.guests)


class ReunionPosition(Position):
    state_type = STATE

    choice: Choice | None = None
    turn: Seat | None = None
    rival: Seat | None = None
    food: Seat | None = None
    crowd: Annotated[tuple[Seat, ...], pieces("seats", MAX_PLAYERS)] | None = None
    this_spin: Annotated[tuple[SpinFlag, ...], pieces("facts", len(SPIN_FLAGS))] = ()
    guest_pile: GuestPile = ()
    unread_things: Things = ()
    read_things: Things = ()
    player_0: SeatPieces | None = None
    player_1: SeatPieces | None = None
    player_2: SeatPieces | None = None
    player_3: SeatPieces | None = None
    player_4: SeatPieces | None = None
    player_5: SeatPieces | None = None

    @classmethod
    def describe_pieces(cls, game: Any, state: np.void) -> dict[str, Any]:
        view, unread = game.view(state, None), state["things_unread"]
        labels = [card.label for card in game.edition.thing_kinds]
        things = state["thing_pile"][: len(view.thing_pile)]
        things = [labels[kind] for kind in np.roll(things, -int(state["thing_top"]))]
        seen_by = np.roll(state["seen_by"], -int(state["guest_top"])).tolist()
        return {
            **({"choice": view.choice} if view.choice else {}),
            **{k: agent_name(state[k]) for k in ("turn", "rival", "food") if state[k] != NOBODY},
            "crowd": [agent_name(seat) for seat in view.crowd],
            "this_spin": list(view.this_spin),
            "guest_pile": [
                {"guest": guest, "seen_by": _witnesses(seats, game.players)}
                for guest, seats in zip(view.guest_pile, seen_by, strict=False)
            ],
            "unread_things": things[:unread],
            "read_things": things[unread:],
            **{
                agent_name(number): {
                    **({"mover": seat.mover} if seat.mover else {}),
                    "square": seat.position,
                    "invitation": list(seat.invitation),
                    "guests": list(seat.guests),
                    "nailed": seat.is_nailed,
                    **({} if seat.race_steps is None else {"race_steps": seat.race_steps}),
                }
                for number, seat in enumerate(view.seats)
            },
        }

    def arrange(self, game: Any, state: np.void) -> None:
        seats = [getattr(self, agent_name(n)) or SeatPieces() for n in range(game.players)]
        cause = f"a position stands at a choice, so give one of: {', '.join(CHOICE_NAMES)}"
        require(self.choice or self.is_over, "choice", cause)
        require(not (self.choice and self.is_over), "choice", "this game is over")
        turn = (self.player or 0) if self.turn is None else self.turn
        player = turn if self.player is None else self.player
        cause = "must be the seat whose turn it is, or its rival in a race"
        require(player in (turn, self.rival) or self.truncated, "player", cause)
        state["turn"], state["player"] = turn, player
        state["choice"] = CHOICE_NAMES.index(self.choice) if self.choice else NONE
        state["food"] = NOBODY if self.food is None else self.food
        self._arrange_cards(game, state, seats)
        self._arrange_movers(game, state, seats)
        self._arrange_race(game, state, seats)
        self._arrange_spin(game, state, seats)
        self._arrange_piles(game, state, seats)
        if self.choice:
            self._require_options(game, state, seats)

    def _arrange_cards(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        undealt = [set(invited) for invited in game.edition.invitations]
        for number, seat in enumerate(seats):
            name, invited = agent_name(number), set(seat.invitation or ())
            if invited:
                cause = "the edition has no such Invitation, or an earlier seat holds it"
                require(invited in undealt, f"{name}.invitation", cause)
                undealt.remove(invited)
            cause = "must be different guests, all of whom this seat's `invitation` names"
            require(len(invited & set(seat.guests)) == len(seat.guests), f"{name}.guests", cause)
            has_won = len(seat.guests) == INVITED and self.food == number
            if not hasattr(game, "has_won"):  # Python can't ask a variant's own rule
                require(has_won or self.winner != number, "winner", "lacks a guest or the Food")
                cause = "has every guest and the Food, so has won already"
                require(not has_won or self.winner == number, name, cause)
            state["invitation"][number] = _as_set(map(GUEST_NAMES.index, invited))
            state["guests"][number] = _as_set(map(GUEST_NAMES.index, seat.guests))

    def _arrange_movers(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        board, movers = game.edition.board, [seat.mover for seat in seats]
        for number, seat in enumerate(seats):
            name = agent_name(number)
            if seat.mover:
                key = f"{name}.mover"
                is_waiting = self.choice == "mover" and number >= state["turn"]
                require(seat.mover not in movers[:number], key, "an earlier seat has this mover")
                require(not is_waiting, key, "this seat has yet to choose one")
            square = board.index("start") if seat.square is None else seat.square
            require(square < len(board), f"{name}.square", f"must be from 0 to {len(board) - 1}")
            state["mover"][number] = MOVER_NAMES.index(seat.mover) if seat.mover else NONE
            state["position"][number] = square
        state["nailed"] = _as_set(number for number, seat in enumerate(seats) if seat.nailed)

    def _arrange_race(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        edition, racers = game.edition, () if self.rival is None else (state["turn"], self.rival)
        state["rival"] = NOBODY if self.rival is None else self.rival
        for number, seat in enumerate(seats):
            key = f"{agent_name(number)}.race_steps"
            require(number in racers or not seat.race_steps, key, "this seat is not in a race")
            cause = f"must be less than the race's length, which is {edition.race_length}"
            require(seat.race_steps < edition.race_length, key, cause)
        if racers:
            require("cellar" in edition.board, "rival", "this board has no Cellar to race to")
            require(racers[0] != racers[1], "rival", "must not be the seat whose turn it is")
            cause = "in a race, the only choice is `thirteen`"
            require(self.choice in (None, "thirteen"), "choice", cause)
        for side, number in enumerate(racers):
            cellar, key = edition.board.index("cellar"), f"{agent_name(number)}.square"
            require(seats[number].square in (None, cellar), key, f"a racer is on square {cellar}")
            state["position"][number], state["race_steps"][side] = cellar, seats[number].race_steps

    def _arrange_spin(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        """What the choice implies needn't be stated."""
        board, turn, flags = game.edition.board, int(state["turn"]), set(self.this_spin)
        if self.choice in _ASKED_BY and not hasattr(game, "obey"):
            state["position"][turn] = self._asking_square(game, seats[turn], turn)
            flags |= {"used_thing"} if board[state["position"][turn]] == "thing" else set()
        flags |= {"used_trap_door"} if self.choice == "trap_door" else set()
        square, crowd = state["position"][turn], set(self.crowd or ())
        if self.choice in ("mover", "thirteen") and self.rival is None:
            require(not crowd, "crowd", "must be empty, since the player has not moved yet")
            require(not flags, "this_spin", "must be empty, since the player has not moved yet")
        elif self.crowd is None and board[square] not in ("stairs", "cellar"):
            crowd = {n for n in range(game.players) if state["position"][n] == square} - {turn}
        require(turn not in crowd, "crowd", "must not hold the seat whose turn it is")
        if self.choice == "thirteen":
            key = f"{agent_name(state['player'])}.nailed"
            require(not seats[state["player"]].nailed, key, "its spin of 13 has freed it")
        state["crowd"] = _as_set(crowd)
        for flag in flags:
            state[flag] = True

    def _asking_square(self, game: Any, seat: SeatPieces, number: int) -> int:
        """The seat's square or, if that is unstated, the first one that asks this choice."""
        causes = {_ASKED_BY[str(self.choice)], *[seat.mover] * (self.choice == "search")}
        printed = [n for n, space in enumerate(game.edition.board) if space in causes]
        has_card = any(card.effect in causes for card in game.edition.thing_cards)
        things = [n for n, space in enumerate(game.edition.board) if space == "thing" and has_card]
        squares = printed + things
        require(squares, "choice", f"nothing in this edition asks `{self.choice}`")
        cause = f"`{self.choice}` is asked only on squares {', '.join(map(str, sorted(squares)))}"
        require(seat.square in (None, *squares), f"{agent_name(number)}.square", cause)
        return squares[0] if seat.square is None else seat.square

    def _arrange_piles(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        left = dict(zip(GUEST_NAMES, game.edition.guest_copies, strict=True))
        for number, seat in enumerate(seats):
            for guest in seat.guests:
                require(left[guest], f"{agent_name(number)}.guests", f"no {guest} card is left")
                left[guest] -= 1
        pile = _filled("guest_pile", [card.guest for card in self.guest_pile], [], left)
        state["guest_pile"][: len(pile)], state["guests_left"] = pile, len(pile)
        state["in_pile"] = list(left.values())
        for depth, card in enumerate(self.guest_pile):
            state["seen_by"][depth] = (
                EVERYONE if EVERYONE in card.seen_by else _as_set(card.seen_by)
            )
        if self.choice == "search":
            state["seen_by"] |= 1 << state["player"]
        things = {card.label: card.copies for card in game.edition.thing_kinds}
        pile = _filled(
            "unread_things and read_things", self.unread_things, self.read_things, things
        )
        state["thing_pile"][: len(pile)] = pile
        state["things_unread"] = len(pile) - len(self.read_things)

    def _require_options(self, game: Any, state: np.void, seats: list[SeatPieces]) -> None:
        """Nobody is asked without two options, so the stated pieces must give those."""
        player = int(state["player"])
        own, others = seats[player], {n: seat for n, seat in enumerate(seats) if n != player}
        in_pile = {guest for guest, n in zip(GUEST_NAMES, state["in_pile"], strict=True) if n}
        owners = _as_set(n for n, seat in others.items() if own.needed & set(seat.guests))
        wanted = "a guest that its `invitation` still needs"
        has_options, cause = {
            "mover": (True, ""),
            "thirteen": (self.food != player, "holds the Food, and so just moves"),
            "search": (len(own.needed & in_pile) > 1, f"must find in the pile more than {wanted}"),
            "lose": (len(own.guests) > 1, "must hold two guests or more"),
            "steal": (owners, f"must find with another seat {wanted}"),
            "crowd": (owners & state["crowd"], f"must find with a seat in `crowd` {wanted}"),
            "bury": (
                sum(len(seat.guests) for seat in others.values()) > 1,
                "must find two guests or more with other seats",
            ),
            "rival": (len(others) > 1, "has only one rival"),
            "trap_door": (
                sum(space != "trap_door" for space in game.edition.board) > 1,
                "has only one square to go to",
            ),
        }[str(self.choice)]
        cause = f"`{self.choice}` is asked only with two options, and {agent_name(player)} {cause}"
        require(has_options, "choice", cause)


def _witnesses(seats: int, players: int) -> list[str]:
    found = [EVERYONE] if seats == EVERYONE else [n for n in range(players) if seats >> n & 1]
    return [_witness_name(seat) for seat in found]


def _as_set(members: Iterable[int]) -> int:
    return sum(1 << member for member in set(members))


def _filled(
    key: str, top: Sequence[str], bottom: Sequence[str], copies: Mapping[str, int]
) -> list[int]:
    """A whole pile's kinds. The cards not named fill its other places as ~kind, to be shuffled."""
    size, given, kinds = sum(copies.values()), len(top) + len(bottom), list(copies)
    require(given <= size, key, f"{given} cards are given, and the pile has {size}")
    names = [*top, *[ANY] * (size - given), *bottom]
    named = collections.Counter(names)
    for name, most in copies.items():
        require(named[name] <= most, key, f"{named[name]} are {name}, and the pile has {most}")
    rest = (collections.Counter(copies) - named).elements()
    return [~kinds.index(next(rest)) if name == ANY else kinds.index(name) for name in names]
