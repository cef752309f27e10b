"""The three card games' options and description."""

from pathlib import Path
from typing import Any

import numpy as np

import addams_env.games.cards.sampling  # noqa: F401  (registers its kernels)
from addams_env.checks import one_of, tidy_name, whole_number
from addams_env.game import DEFAULT_MAX_CYCLES, Game
from addams_env.games.cards import events, observation, state, view
from addams_env.games.cards.actions import ACTION_NAMES

_COMMON = {"players": 2, "max_cycles": DEFAULT_MAX_CYCLES}
DEFAULT_OPTIONS: dict[str, dict[str, Any]] = {
    "card_game": {**_COMMON, "pickup": "random"},
    "card_game_pickup": _COMMON,
    "card_game_hand": {**_COMMON, "pickup": "random", "hand_size": 3},
}


class CardGame(Game):
    state_type = state.STATE
    event_names = events.EVENT_NAMES
    folders = (Path(__file__).parent,)
    drawing_module = "addams_env.games.cards.drawing"

    def __init__(self, name: str, options: dict[str, Any]) -> None:
        limits = state.MIN_PLAYERS, state.MAX_PLAYERS
        players = options["players"] = whole_number("players", options["players"], *limits)
        hand_size, pickup = 0, state.CHOSEN
        if "hand_size" in options:
            hand_size = whole_number("hand_size", options["hand_size"], 1, state.MAX_HAND)
            options["hand_size"] = hand_size
        if "pickup" in options:
            options["pickup"] = one_of("pickup", tidy_name(options["pickup"]), state.PICKUP_NAMES)
            pickup = state.PICKUP_NAMES.index(options["pickup"])
        super().__init__(
            name,
            options,
            ACTION_NAMES[name],
            observation.observation_fields(players, hand_size, pickup),
            observation.secret_fields(players, hand_size),
            state.SETTINGS,
            {"hand_size": hand_size, "pickup": pickup},
        )

    def view(self, state: np.void, viewer: int | None) -> view.View:
        return view.view(state, self.players, "hand_size" in self.options, viewer)

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        return events.describe(kind, who, value)
