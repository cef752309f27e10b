"""What the tests of rules and interfaces share: the games to cover, and ways to play them."""

import pickle

import numpy as np
import pytest

import addams_env
from addams_env.games.reunion.state import GUEST_NAMES, SPACE_NAMES

# The limits of an edition: the longest board and decks, laps in one spin, the longest race.
LARGEST = {
    "name": "largest",
    "spinner": [1, 2, 3, 5, 13, 99],
    "race_length": 64,
    "board": [*(SPACE_NAMES + SPACE_NAMES[9:] * 4)[:63], "lurch"],
    "invitations": [[GUEST_NAMES[(n + k) % 6] for k in range(4)] for n in range(15)],
    "thing_cards": [
        *({"effect": "move", "spaces": spaces} for spaces in (-63, -1, 1, 63)),
        *({"effect": "draw_guests", "count": count} for count in (2, 64)),
        *({"effect": "go_to", "space": space} for space in SPACE_NAMES),
        *({"effect": space} for space in SPACE_NAMES if space != "thing"),
        {"effect": "return_food"},
        {"effect": "spin_again", "copies": 9},
        {"effect": "steal_guest", "copies": 9},
    ],
    "guest_cards": dict(zip(GUEST_NAMES, (11, 11, 11, 11, 10, 10), strict=True)),
}
# The other limits: the shortest board and race, no Thing cards, and a Guest pile that runs out.
SMALLEST = {
    "name": "smallest",
    "spinner": [1, 2, 13],
    "race_length": 1,
    "board": [
        *("cellar", "gomez", "start", "pick_up_guest"),
        *("go_to_stairs", "cemetery", "trap_door", "bury_guest"),
    ],
    "invitations": [GUEST_NAMES[:4]] * 6,
    "guest_cards": dict.fromkeys(GUEST_NAMES[:4], 1),
}
MIXED = [LARGEST, SMALLEST, addams_env.load_edition(), addams_env.random_edition(5)]


def _games(name, sizes, **options):
    return [addams_env.game(name, players=players, **options) for players in sizes]


_CARDS, _REUNION, _FIXED = (2, 3, 4), (2, 3, 4, 5, 6), ("winner_first", "loser_first")
_DEFAULTS = [addams_env.game(name) for name in addams_env.GAMES]
_SIZES = [
    game
    for name in addams_env.GAMES
    for game in _games(name, _REUNION if name == "family_reunion" else _CARDS)
]
ALL_OPTIONS = [
    *_SIZES,
    *(game for order in _FIXED for game in _games("card_game", _CARDS, pickup=order)),
    *(game for order in _FIXED for game in _games("card_game_hand", _CARDS, pickup=order)),
    *(g for size in (1, 2, 4, 5, 6) for g in _games("card_game_hand", _CARDS, hand_size=size)),
    *_games("card_game", (3,), deck="0-1-0-4"),
    *_games("card_game_pickup", (2, 4), deck="2-2-2-1"),
    *_games("card_game_hand", (2, 4), deck="3-0-2-2", hand_size=2),
    *_games("card_game_pickup", (4,), observation="compact"),
    *_games("card_game_hand", (2,), observation="compact"),
    *_games("family_reunion", (2, 6), edition=LARGEST),
    *_games("family_reunion", (2, 6), edition=SMALLEST),
]
GENERAL = _games("family_reunion", (2, 6), edition=MIXED, observation="general")


def each(games):
    """Run a test once for each of these games, which it takes as `game`."""

    def label(game):
        options = (value for key, value in game.options.items() if key != "max_cycles")
        return "-".join([game.name, *(str(getattr(value, "name", value)) for value in options)])

    return pytest.mark.parametrize("game", games, ids=label)


each_game, each_size, each_option = each(_DEFAULTS), each(_SIZES), each(ALL_OPTIONS + GENERAL)


def short(game, cycles=40):
    """The same game, cut off early: random card play can last for thousands of duels."""
    return addams_env.game(game, max_cycles=cycles)


def random_actions(masks, rng):
    return addams_env.random_policy(None, masks, rng)


def first_legal(observations, masks, rng):
    """A policy that needs no luck."""
    return masks.argmax(axis=1)


def random_steps(games, count):
    """Reset a batch and play it at random, yielding every Step."""
    rng = np.random.default_rng(0)
    step = games.reset()
    yield step
    for _ in range(count):
        step = games.step(random_actions(step.action_mask, rng))
        yield step


def random_positions(game, seed):
    """Play one game at random, yielding its Table at every position, the last included."""
    table = addams_env.Table(game, events=True)
    table.reset(seed)
    yield table
    while table.is_playing:
        table.step(table.random_action())
        yield table


def random_nodes(game, rng):
    """Play one game by explicit chance and random actions, yielding every Node."""
    node = addams_env.Node(game)
    yield node
    while not node.is_over:
        chances = list(node.chances().values()) or None
        node = node.child(rng.choice(node.moves, p=chances))
        yield node


def pickled(thing):
    return pickle.loads(pickle.dumps(thing))


def pickled_read_only(thing):
    """As Ray passes objects: their arrays come back as views of memory that must not change."""
    buffers = []
    data = pickle.dumps(thing, protocol=5, buffer_callback=buffers.append)
    return pickle.loads(data, buffers=[bytes(buffer.raw()) for buffer in buffers])


class Scene:
    """A Table played by action names, which remembers every event."""

    def __init__(self, table):
        self.table, self._events = table, table.events.tolist()

    def play(self, *names):
        for name in names:
            self.table.step(self.table.game.action_names.index(name))
            self._events += self.table.events.tolist()
        return self

    def offered(self, seat):
        """The names of the actions in a seat's mask."""
        mask = self.table.observe(seat)[1]
        return {self.table.game.action_names[action] for action in mask.nonzero()[0]}

    def observed(self, seat):
        return self.table.game.observation_layout.decode(self.table.observe(seat)[0])

    def view(self, viewer=None):
        return self.table.view(viewer)

    def events(self, *kinds):
        """(kind, seat, value, detail) of each event of those kinds so far."""
        names = self.table.game.event_names
        assert set(kinds) <= set(names)
        found = ((names[kind], *rest) for _, kind, *rest, _ in self._events)
        return [event for event in found if event[0] in kinds]

    def order_of(self, *kinds):
        return [kind for kind, *_ in self.events(*kinds)]

    def who(self, kind):
        return [seat for _, seat, _, _ in self.events(kind)]

    def values(self, kind):
        return [value for _, _, value, _ in self.events(kind)]
