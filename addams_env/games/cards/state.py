"""The cards, and the records that hold one game and its settings."""

import numpy as np

from addams_env.engine.contract import state_type

KIND_NAMES = ("gomez", "morticia", "children", "wild")  # each of the first three takes the next
KINDS = len(KIND_NAMES)
GOMEZ, MORTICIA, CHILDREN, WILD = range(KINDS)
COPIES = (11, 11, 11, 6)  # as printed, and the most that a deck may have
CARDS = sum(COPIES)
MAX_TABLE = CARDS - 1  # cards reach the table in pairs

MIN_PLAYERS, MAX_PLAYERS = 2, 4
MAX_HAND = 6

PICKUP_NAMES = ("random", "winner_first", "loser_first")
SHUFFLED, WINNER_FIRST, LOSER_FIRST, CHOSEN = range(4)

SETTINGS = [
    ("deck", np.int32),  # packed, as in counts.py
    ("cards", np.int8),
    ("hand_size", np.int8),  # 0 where cards are flipped from the pile
    ("pickup", np.int8),
    ("is_compact", np.bool_),  # of the observation
]

STATE = state_type(
    ("taker", np.int8),  # who is about to take the table, or NOBODY
    ("first", np.int8),  # the duellists
    ("second", np.int8),
    # These three are read as counts.py says, so they must start at a multiple of four bytes.
    ("hand", np.int8, (MAX_PLAYERS, KINDS)),
    ("known_hand", np.int8, (MAX_PLAYERS, KINDS)),  # the part of a hand that everyone knows
    ("on_table", np.int8, (KINDS,)),
    ("battle", np.int8),  # the kind that wins the battle, or NONE
    ("table_size", np.int8),
    ("left_over", np.int8),  # cards at the start of `table` from a duel that nobody survived
    ("chosen", np.int8, (MAX_PLAYERS,)),  # a choice not yet revealed, or NONE
    ("pile_size", np.int8, (MAX_PLAYERS,)),
    ("unseen", np.int8, (MAX_PLAYERS,)),  # cards on top of a pile that nobody has seen
    ("hand_size", np.int8, (MAX_PLAYERS,)),
    ("table", np.int8, (CARDS,)),  # as played: first's, second's, first's, ...
    ("pile", np.int64, (MAX_PLAYERS, 2)),  # see piles.py
)
