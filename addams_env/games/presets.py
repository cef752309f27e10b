"""The games of the benchmark's tasks. Each name stands for these options, and never changes."""

from addams_env.catalog import Preset

_HAND, _PICKUP, _REUNION = "card_game_hand", "card_game_pickup", "family_reunion"
_TRAINING_BOARDS = {"benchmark": "train-v1", "count": 200}

PRESETS = {
    "five": Preset(_HAND, {"players": 2, "deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}),
    "seven": Preset(_HAND, {"players": 2, "deck": "2-2-2-1", "hand_size": 2, "max_cycles": 4}),
    "trio": Preset(_HAND, {"players": 3, "deck": "2-2-2-1", "hand_size": 2, "max_cycles": 3}),
    "eleven": Preset(_PICKUP, {"players": 2, "deck": "5-3-2-1", "max_cycles": 8}),
    "hand": Preset(_HAND, {"players": 2}),
    "pickup": Preset(_PICKUP, {"players": 2}),
    "reunion_2p": Preset(_REUNION, {"players": 2}),
    "reunion_4p": Preset(_REUNION, {"players": 4}),
    "unseen_boards": Preset(
        _REUNION, {"players": 2, "observation": "general", "edition": _TRAINING_BOARDS}
    ),
}
