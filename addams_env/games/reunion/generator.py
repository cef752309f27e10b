"""A seeded generator of editions. See docs/editions.md."""

import itertools
import random
from collections.abc import Sequence
from typing import Any, TypeVar

from addams_env.engine.seeds import checked_seed
from addams_env.games.reunion import state
from addams_env.games.reunion.edition import Edition, load_edition
from addams_env.support.checks import whole_number

Item = TypeVar("Item")

_FILLERS = (
    *state.MOVER_NAMES * 2,
    *("thing",) * 5,
    *("trap_door", "granny", "take_food", "pick_up_guest", "flip_coin", "lose_guest"),
    *("cemetery", "bury_guest", "bed_of_nails"),
)
_RACE_SPACES = ("go_to_stairs", "stairs", "cellar")
_EFFECTS = (
    *("draw_guests", "steal_guest", "return_food", "move", "go_to", "spin_again", "flip_coin"),
    *("cemetery", "bury_guest", "lose_guest", "take_food", "trap_door", "bed_of_nails"),
)
_MAX_DRAW, _MAX_COPIES, _MAX_THING_KINDS, _MAX_SPINNER_SIZE, _MAX_PLAIN_SPIN = 4, 4, 16, 12, 12


class _Dice:
    """Built on `random()` alone, the one sequence that Python promises never to change."""

    def __init__(self, seed: int) -> None:
        self._random = random.Random(seed).random

    def between(self, low: int, high: int) -> int:
        return low + int(self._random() * (high - low + 1))

    def usually(self) -> bool:
        return self.between(1, 4) > 1

    def pick(self, items: Sequence[Item]) -> Item:
        return items[self.between(0, len(items) - 1)]

    def shuffled(self, items: Sequence[Item]) -> list[Item]:
        return sorted(items, key=lambda _: self._random())


def random_edition(seed: int, *, spaces: int | None = None) -> Edition:
    """Generate a valid `Edition` for 2 to 6 players.

    Args:
        seed: The same seed gives the same edition, in every release.
        spaces: The size of the board, from 8 to 64. By default the seed decides it.
    """
    seed = int(checked_seed(seed))
    dice = _Dice(seed)
    size = dice.between(state.MIN_SPACES, state.MAX_SPACES)
    if spaces is not None:
        size = whole_number("spaces", spaces, state.MIN_SPACES, state.MAX_SPACES)
    board = _board(dice, size)
    spinner = [1, dice.between(2, _MAX_PLAIN_SPIN), *[state.LUCKY_SPIN] * dice.usually()]
    extra = dice.between(0, _MAX_SPINNER_SIZE - len(spinner))
    spinner += [dice.between(1, _MAX_PLAIN_SPIN) for _ in range(extra)]
    invitations = dice.shuffled(list(itertools.combinations(state.GUEST_NAMES, state.INVITED)))
    things = dice.between(1, _MAX_THING_KINDS) if "thing" in board else 0
    most_copies = state.MAX_CARDS // state.GUESTS
    return load_edition(
        {
            "name": f"generated {seed}",
            "spinner": sorted(spinner),
            "race_length": dice.between(1, state.MAX_RACE_LENGTH // 2),
            "board": board,
            "invitations": invitations[: dice.between(state.MAX_PLAYERS, len(invitations))],
            "thing_cards": [_thing_card(dice, board) for _ in range(things)],
            "guest_cards": {guest: dice.between(2, most_copies) for guest in state.GUEST_NAMES},
        }
    )


def _board(dice: _Dice, size: int) -> list[str]:
    """Start, a way to get guests, a way to get the Food, usually a race, and then anything."""
    spaces = [dice.pick(state.MOVER_NAMES), dice.pick(("granny", "take_food"))]
    spaces += _RACE_SPACES * dice.usually()
    spaces += [dice.pick(_FILLERS) for _ in range(size - 1 - len(spaces))]
    return ["start", *dice.shuffled(spaces)]


def _thing_card(dice: _Dice, board: Sequence[str]) -> dict[str, Any]:
    effect = dice.pick(_EFFECTS + ("go_to_stairs",) * ("cellar" in board))
    card: dict[str, Any] = {"effect": effect, "copies": dice.between(1, _MAX_COPIES)}
    if effect == "draw_guests":
        card["count"] = dice.between(1, _MAX_DRAW)
    elif effect == "move":
        card["spaces"] = dice.pick((-1, 1)) * dice.between(1, len(board) - 1)
    elif effect == "go_to":
        card["space"] = dice.pick(board)
    return card
