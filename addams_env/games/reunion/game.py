"""Family Reunion's options and description."""

from pathlib import Path
from typing import Any

import numpy as np

import addams_env.games.reunion.rules
import addams_env.games.reunion.sampling  # noqa: F401  (these two register their kernels)
from addams_env.checks import whole_number
from addams_env.errors import AddamsError
from addams_env.game import DEFAULT_MAX_CYCLES, Game
from addams_env.games.reunion import events, observation, state, view
from addams_env.games.reunion.actions import action_names
from addams_env.games.reunion.edition import Edition, load_edition
from addams_env.games.reunion.state import GUEST_NAMES, INSTRUCTION_NAMES

DEFAULT_OPTIONS: dict[str, dict[str, Any]] = {
    "family_reunion": {"players": 4, "max_cycles": DEFAULT_MAX_CYCLES, "edition": None},
}
_OUT_OF_REACH = state.MAX_SPIN + 1


class FamilyReunion(Game):
    state_type = state.STATE
    event_names = events.EVENT_NAMES
    folders = (Path(__file__).parent,)
    drawing_module = "addams_env.games.reunion.drawing"

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        limits = state.MIN_PLAYERS, state.MAX_PLAYERS
        players = options["players"] = whole_number("players", options["players"], *limits)
        self.edition = edition = options["edition"] = load_edition(options["edition"])
        self.is_common = edition == load_edition(None)  # trying out editions never compiles
        if len(edition.invitations) < players:
            raise AddamsError(
                f"edition {edition.name}: invitations: {players} players need {players} "
                f"Invitations, and it has {len(edition.invitations)}"
            )
        super().__init__(
            name,
            options,
            action_names(edition.board),
            observation.observation_fields(players, edition),
            observation.secret_fields(players, edition),
            state.SETTINGS,
            _settings(edition),
        )

    def view(self, state: np.void, viewer: int | None) -> view.View:
        return view.view(state, self.players, self.edition, viewer)

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        return events.describe(self.edition, kind, who, value, detail)

    def json_options(self) -> dict[str, Any]:
        return {**self.options, "edition": self.edition.to_dict()}


def _settings(edition: Edition) -> dict[str, Any]:
    """An edition in the form that the kernels read."""
    board, things = edition.board, edition.thing_kinds
    exits = sum(1 << square for square, space in enumerate(board) if space != "trap_door")
    return {
        "spaces": len(board),
        "start": board.index("start"),
        "cellar": board.index("cellar") if "cellar" in board else 0,
        "race_length": edition.race_length,
        "spinner_size": len(edition.spinner),
        "invitation_count": len(edition.invitations),
        "guest_count": sum(edition.guest_cards.values()),
        "thing_count": sum(card.copies for card in things),
        "thing_kinds": len(things),
        "trap_door_exits": np.uint64(exits).view(np.int64),
        "board": [INSTRUCTION_NAMES.index(space) for space in board],
        "to_pick_up": [_steps_to_pick_up(board, square) for square in range(len(board))],
        "spinner": edition.spinner,
        "invitations": [
            sum(1 << GUEST_NAMES.index(guest) for guest in invited)
            for invited in edition.invitations
        ],
        "guest_copies": [edition.guest_cards.get(guest, 0) for guest in GUEST_NAMES],
        "thing_copies": [card.copies for card in things],
        "thing_effect": [INSTRUCTION_NAMES.index(card.effect) for card in things],
        "thing_amount": [
            INSTRUCTION_NAMES.index(card.space) if card.space else card.count or card.spaces or 0
            for card in things
        ],
    }


def _steps_to_pick_up(board: tuple[str, ...], square: int) -> int:
    lap = board[square + 1 :] + board[: square + 1]
    return lap.index("pick_up_guest") + 1 if "pick_up_guest" in lap else _OUT_OF_REACH
