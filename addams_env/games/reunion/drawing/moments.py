"""The positions within a step, which can hold many spins, so that a film can show each one."""

import dataclasses
from collections.abc import Iterator, Sequence
from typing import Any

from addams_env.games.reunion.state import GUEST_NAMES, MOVER_NAMES
from addams_env.games.reunion.view import View
from addams_env.rendering.scene import Witnessed


def moments(before: View, events: Sequence[Witnessed]) -> Iterator[tuple[int, View]]:
    """Just before each spin of a step: how many of its events have passed, and the view then."""
    view = dataclasses.replace(before, asked=None, choice=None)
    for count, event in enumerate(events):
        if event.kind == "spin" and count:
            yield count, view
        view = after(view, event)


def after(view: View, event: Witnessed) -> View:
    """Moves the pieces as an event says they moved. It decides nothing, and reveals no search."""
    kind, seat, value, other, _ = event
    seats, pile = list(view.seats), list(view.guest_pile)
    changes: dict[str, Any] = {}

    def change(number: int, **fields: Any) -> None:
        seats[number] = dataclasses.replace(seats[number], **fields)

    def hold(number: int, guest: int, is_held: bool) -> None:
        held = {*seats[number].guests} - {GUEST_NAMES[guest]} | {*[GUEST_NAMES[guest]] * is_held}
        change(number, guests=tuple(name for name in GUEST_NAMES if name in held))

    if kind == "return" or value is None:  # the only event that can be hidden
        pile = [*pile[1:], None if value is None else GUEST_NAMES[value]]
    elif kind == "mover":
        change(seat, mover=MOVER_NAMES[value])
    elif kind == "spin":
        is_racing = seats[seat].race_steps is not None
        changes = {"spins": view.spins + 1, "turn": view.turn if is_racing else seat}
        change(seat, is_nailed=False)
    elif kind in ("land", "pass"):
        change(seat, position=value)
    elif kind == "nailed":
        change(seat, is_nailed=True)
    elif kind in ("keep", "find"):
        del pile[other]  # from that depth
        hold(seat, value, True)
    elif kind in ("lose", "bury"):
        hold(seat if kind == "lose" else other, value, False)
        pile.append(GUEST_NAMES[value])
    elif kind == "steal":
        hold(other, value, False)
        hold(seat, value, True)
    elif kind in ("food", "return_food"):
        for number in range(len(seats)):
            change(number, has_food=kind == "food" and number == seat)
    elif kind == "race":
        for racer in (seat, other):
            change(racer, position=view.edition.board.index("cellar"), race_steps=0)
        change(other, is_nailed=False)
    elif kind == "race_step":
        change(seat, race_steps=value)
    elif kind == "race_won":
        for number in range(len(seats)):
            change(number, race_steps=None)
    return dataclasses.replace(view, seats=tuple(seats), guest_pile=tuple(pile), **changes)
