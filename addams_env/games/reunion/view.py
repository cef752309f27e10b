"""The board as one seat or a spectator may see it: the source of text and pictures."""

import functools
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from addams_env.engine.contract import NOBODY, NONE, PLAYING, WON
from addams_env.game import agent_name
from addams_env.games.reunion.edition import Edition
from addams_env.games.reunion.events import counted, thing_title, title
from addams_env.games.reunion.observation import SPIN_FLAGS
from addams_env.games.reunion.state import (
    CHOICE_NAMES,
    GUEST_NAMES,
    MAX_CARDS,
    MAX_PLAYERS,
    MOVER_NAMES,
)

QUESTIONS = {
    "mover": "chooses a mover",
    "thirteen": "spun 13: move, or take the Food",
    "search": "takes a guest from the pile",
    "lose": "chooses a guest to lose",
    "steal": "may take a guest from any player",
    "crowd": "may take a guest: Two's a Crowd",
    "bury": "buries another player's guest",
    "rival": "chooses whom to race",
    "trap_door": "chooses where the Trap Door leads",
}
_SPIN_WORDS = {
    "used_thing": "has used its Thing card",
    "used_trap_door": "has used its Trap Door",
    "spin_again": "earns another turn",
}
_LINES_KEPT = 4096  # wrapping is slow, and most lines stay the same from turn to turn
_LINE_WIDTH = 96


@dataclass(frozen=True)
class SeatView:
    mover: str | None
    position: int
    invitation: tuple[str, ...]
    guests: tuple[str, ...]
    has_food: bool
    is_nailed: bool
    race_steps: int | None  # None outside a race


@dataclass(frozen=True)
class View:
    viewer: int | None
    edition: Edition
    seats: tuple[SeatView, ...]
    turn: int
    asked: int | None
    choice: str | None
    this_spin: tuple[str, ...]  # which of SPIN_FLAGS hold
    crowd: tuple[int, ...]  # the seats that the active player has landed on during this spin
    guest_pile: tuple[str | None, ...]  # from the top; None where the viewer hasn't seen the card
    thing_pile: tuple[str | None, ...]  # likewise, as titles
    spins: int
    is_over: bool
    winner: int | None

    @property
    def headline(self) -> str:
        if self.asked is not None and self.choice is not None:
            return f"{agent_name(self.asked)} {QUESTIONS[self.choice]}"
        if not self.is_over:  # a moment between two choices
            racers = [n for n, seat in enumerate(self.seats) if seat.race_steps is not None]
            racing = " races ".join(map(agent_name, sorted(racers, key=lambda n: n != self.turn)))
            return racing or f"{agent_name(self.turn)}'s turn"
        return "No winner" if self.winner is None else f"{agent_name(self.winner)} has won"

    def menu(self, actions: Sequence[str]) -> dict[int, str]:
        """Legal actions, in order, as a person is offered them: a number to type, and words."""
        if self.choice == "trap_door":  # the number is the square's
            squares = [int(action.split("_")[2]) for action in actions]
            return {square: title(self.edition.board[square]) for square in squares}
        return dict(enumerate(map(self._action_words, actions), start=1))

    def _action_words(self, action: str) -> str:
        what, _, places = action.partition("_left_")
        if places and self.asked is not None:
            other = agent_name((self.asked + int(places)) % len(self.seats))
            guest = title(what.removesuffix("_of"))
            if self.choice == "rival":
                return f"race {other}"
            is_burial = self.choice == "bury"
            return f"bury {other}'s {guest}" if is_burial else f"take {guest} from {other}"
        kind, _, name = action.partition("_")
        if kind == "mover":
            return f"play as {title(name)}"
        if kind == "guest":
            return f"{'lose' if self.choice == 'lose' else 'take'} {title(name)}"
        return {"move_13": "move 13", "take_food": "take the Food"}.get(action, action)

    def __str__(self) -> str:
        board = (f"{square}:{space}" for square, space in enumerate(self.edition.board))
        return self.text(["Board: " + " ".join(board)], _LINE_WIDTH)

    def text(self, board: Sequence[str], width: int) -> str:
        """Everything in words, around some lines that show the board."""
        lines = [f"Spin {self.spins}: {self.headline}", *board]
        lines += [self._describe_seat(number) for number in range(len(self.seats))]
        if not any(seat.has_food for seat in self.seats):
            lines.append("Granny has the Food.")
        facts = [_SPIN_WORDS[flag] for flag in self.this_spin]
        facts += [f"has landed on {agent_name(seat)}" for seat in self.crowd]
        if facts and not self.is_over:
            lines.append(f"{agent_name(self.turn)}'s spin {', '.join(facts)}.")
        for name, pile in (("Guest", self.guest_pile), ("Thing", self.thing_pile)):
            cards = ", ".join(title(c) if c in GUEST_NAMES else c or "?" for c in pile)
            shown = cards if any(pile) else "none seen"
            lines.append(f"{name} pile ({len(pile)}, from the top): {shown}")
        return "\n".join(_wrapped(line, width) for line in lines)

    def _describe_seat(self, number: int) -> str:
        seat = self.seats[number]
        name = agent_name(number)
        if self.viewer is not None:  # actions name the others by where they sit
            places = (number - self.viewer) % len(self.seats)
            name += f" (left_{places})" if places else " (you)"
        place = f"on {seat.position}:{self.edition.board[seat.position]}"
        if seat.race_steps is not None:
            place = f"{seat.race_steps} of {self.edition.race_length} steps down the stairs"
        facts = [f"{name} as {title(seat.mover)}, {place}" if seat.mover else name]
        facts += ["needs a 13 to move"] * seat.is_nailed
        held = [*map(title, seat.guests), *["the Food"] * seat.has_food]
        needed = [title(guest) for guest in seat.invitation if guest not in seat.guests]
        needed += ["the Food"] * (not seat.has_food)
        facts += [f"has {', '.join(held) or 'nothing'}", f"needs {', '.join(needed) or 'nothing'}"]
        return "; ".join(facts)


def view(state: np.void, players: int, edition: Edition, viewer: int | None) -> View:
    ring = (int(state["guest_top"]) + np.arange(state["guests_left"])) % MAX_CARDS
    guest_pile = tuple(
        GUEST_NAMES[guest] if viewer is None or seen_by >> viewer & 1 else None
        for guest, seen_by in zip(state["guest_pile"][ring], state["seen_by"][ring], strict=True)
    )
    titles = [thing_title(card) for card in edition.thing_kinds]
    thing_count = sum(card.copies for card in edition.thing_cards)
    things = np.roll(state["thing_pile"][:thing_count], -int(state["thing_top"]))
    unread = 0 if viewer is None else int(state["things_unread"])
    is_over = bool(state["status"] != PLAYING)
    return View(
        viewer=viewer,
        edition=edition,
        seats=tuple(_seat_view(state, seat) for seat in range(players)),
        turn=int(state["turn"]),
        asked=None if is_over else int(state["player"]),
        choice=None if is_over else CHOICE_NAMES[state["choice"]],
        this_spin=tuple(flag for flag in SPIN_FLAGS if state[flag]),
        crowd=tuple(seat for seat in range(players) if state["crowd"] >> seat & 1),
        guest_pile=guest_pile,
        thing_pile=(None,) * unread + tuple(titles[kind] for kind in things[unread:]),
        spins=int(state["cycles"]),
        is_over=is_over,
        winner=int(state["winner"]) if state["status"] == WON else None,
    )


def _seat_view(state: np.void, seat: int) -> SeatView:
    racers = () if state["rival"] == NOBODY else (state["turn"], state["rival"])
    mover = state["mover"][seat]
    return SeatView(
        mover=None if mover == NONE else MOVER_NAMES[mover],
        position=int(state["position"][seat]),
        invitation=_guest_names(state["invitation"][seat]),
        guests=_guest_names(state["guests"][seat]),
        has_food=bool(state["food"] == seat),
        is_nailed=bool(state["nailed"] >> seat & 1),
        race_steps=int(state["race_steps"][racers.index(seat)]) if seat in racers else None,
    )


def _guest_names(guests: int) -> tuple[str, ...]:
    return tuple(name for guest, name in enumerate(GUEST_NAMES) if guests >> guest & 1)


def describe_edition(edition: Edition) -> str:
    """Everything in an edition as it was understood, to compare with the box."""
    players = min(len(edition.invitations), MAX_PLAYERS)
    guests = dict(zip(map(title, GUEST_NAMES), edition.guest_copies, strict=True))
    things = {thing_title(card): card.copies for card in edition.thing_kinds}
    squares = (f"{square} {title(space)}" for square, space in enumerate(edition.board))
    lines = [
        f"{edition} is valid, for up to {players} players.",
        f"Spinner: {', '.join(map(str, edition.spinner))}",
        f"Race: {counted(edition.race_length, 'step')}",
        f"Board ({len(edition.board)}): {', '.join(squares)}",
        *(f"Invitation: {', '.join(map(title, invited))}" for invited in edition.invitations),
    ]
    for name, cards in (("Guest", guests), ("Thing", things)):
        listed = ", ".join(f"{copies} x {card}" for card, copies in cards.items())
        lines.append(f"{name} cards ({sum(cards.values())}): {listed or 'none'}")
    return "\n".join(_wrapped(line, _LINE_WIDTH) for line in lines)


@functools.lru_cache(maxsize=_LINES_KEPT)
def _wrapped(line: str, width: int) -> str:
    return textwrap.fill(line, width, subsequent_indent="    ")
