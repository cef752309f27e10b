"""The game's pieces, and the records that hold one game and its settings."""

import numpy as np

from addams_env.engine.contract import state_type

MIN_PLAYERS, MAX_PLAYERS = 2, 6
MIN_SPACES, MAX_SPACES = 8, 64
MAX_CARDS = 64  # in either pile
WRAP = MAX_CARDS - 1  # the Guest pile is a ring: `& WRAP` is a quick `% MAX_CARDS`
MAX_INVITATIONS = 15
MAX_SPINNER_VALUES = 64
MAX_SPIN = 99
MAX_RACE_LENGTH = 64

INVITED = 4  # guests on an Invitation
LUCKY_SPIN = 13
RACE_PRIZE = 3  # Guest cards

MOVER_NAMES = ("gomez", "morticia", "fester", "lurch", "pugsley", "wednesday")
MOVERS = len(MOVER_NAMES)
GUEST_NAMES = (
    "donald_and_dexter",
    "cousin_lumpy",
    "cousin_it",
    "long_arm",
    "lois",
    "cousin_ophelia",
)
GUESTS = len(GUEST_NAMES)

# Spaces and Thing cards share one list of instructions. A mover's own space has its number.
SPACE_NAMES = (
    *MOVER_NAMES,
    *("start", "stairs", "cellar", "thing", "trap_door", "granny", "take_food", "pick_up_guest"),
    *("flip_coin", "lose_guest", "cemetery", "bury_guest", "bed_of_nails", "go_to_stairs"),
)
START, STAIRS, CELLAR, THING, TRAP_DOOR, GRANNY, TAKE_FOOD, PICK_UP_GUEST = range(MOVERS, 14)
FLIP_COIN, LOSE_GUEST, CEMETERY, BURY_GUEST, BED_OF_NAILS, GO_TO_STAIRS = range(14, 20)
INSTRUCTION_NAMES = (
    *SPACE_NAMES,
    *("draw_guests", "steal_guest", "return_food", "move", "go_to", "spin_again"),
)
DRAW_GUESTS, STEAL_GUEST, RETURN_FOOD, MOVE, GO_TO, SPIN_AGAIN = range(20, len(INSTRUCTION_NAMES))

# What a player can be asked.
CHOICE_NAMES = (
    "mover",
    "thirteen",
    "search",
    "lose",
    "steal",
    "crowd",
    "bury",
    "rival",
    "trap_door",
)
CHOICES = len(CHOICE_NAMES)
PICK_MOVER, THIRTEEN, SEARCH, LOSE, STEAL, CROWD, BURY, PICK_RIVAL, PICK_SQUARE = range(CHOICES)

# The values that describe an edition and a table's size in the general observation.
_CARDS_SIZE = MAX_INVITATIONS * GUESTS + GUESTS + 3 * MAX_CARDS
EDITION_SIZE = MAX_SPACES + MAX_SPINNER_VALUES + 1 + _CARDS_SIZE + MAX_PLAYERS

SETTINGS = [
    ("is_general", np.bool_),  # the observation
    ("board_in_order", np.uint16),  # see boards.py
    ("spaces", np.uint8),
    ("start", np.uint8),  # squares
    ("cellar", np.uint8),
    ("race_length", np.uint8),
    ("spinner_size", np.uint8),
    ("invitation_count", np.uint8),
    ("guest_count", np.uint8),
    ("thing_count", np.uint8),
    ("thing_kinds", np.uint8),
    ("trap_door_exits", np.int64),  # a set of squares
    ("board", np.int8, (MAX_SPACES,)),
    ("to_pick_up", np.int16, (MAX_SPACES,)),  # steps to the next Pick Up 1 Guest ahead
    ("spinner", np.int8, (MAX_SPINNER_VALUES,)),
    ("invitations", np.int8, (MAX_INVITATIONS,)),  # each a set of guests
    ("guest_copies", np.int8, (GUESTS,)),
    ("thing_copies", np.int8, (MAX_CARDS,)),  # these three by kind of Thing card
    ("thing_effect", np.int8, (MAX_CARDS,)),
    ("thing_amount", np.int8, (MAX_CARDS,)),  # cards to draw, spaces to move, or a kind of space
    ("edition", np.int8, (EDITION_SIZE,)),
]

STATE = state_type(
    ("choice", np.int8),  # what `player` is being asked, or NONE
    ("turn", np.int8),  # whose turn it is; `player` differs only in a race
    ("food", np.int8),  # its holder, or NOBODY while Granny has it
    ("nailed", np.int8),  # the set of seats whose next turn is on the Bed of Nails
    # The spin being played out:
    ("landed", np.bool_),  # on a space that is still to be followed
    ("used_thing", np.bool_),
    ("used_trap_door", np.bool_),
    ("spin_again", np.bool_),
    ("crowd", np.int8),  # the set of seats that the active player has landed on
    ("rival", np.int8),  # in a race, or NOBODY
    ("race_steps", np.int8, (2,)),  # the active player's, the rival's
    # Seats:
    ("position", np.int8, (MAX_PLAYERS,)),
    ("mover", np.int8, (MAX_PLAYERS,)),  # or NONE
    ("invitation", np.int8, (MAX_PLAYERS,)),  # a set of guests
    ("guests", np.int8, (MAX_PLAYERS,)),  # likewise
    # Piles:
    ("guest_top", np.int8),
    ("guests_left", np.int8),
    ("thing_top", np.int8),
    ("things_unread", np.int8),
    ("in_pile", np.int8, (GUESTS,)),
    ("options", np.int64),  # the legal answers to `choice`; here, so that `seen_by` is aligned
    ("seen_by", np.int8, (MAX_CARDS,)),  # the set of seats that know each card of `guest_pile`
    ("guest_pile", np.int8, (MAX_CARDS,)),
    ("thing_pile", np.int8, (MAX_CARDS,)),
    ("unread", np.int8, (MAX_CARDS,)),  # by kind of Thing card
)
