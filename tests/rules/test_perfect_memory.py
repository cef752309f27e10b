"""An observation holds just what a player who remembered every event they saw would know."""

import collections

import numpy as np
from play import each, random_positions, short

import addams_env

CARD_GAMES = [
    addams_env.game(name, players=players, **options)
    for name, options in [
        ("card_game", {}),
        ("card_game", {"pickup": "loser_first"}),
        ("card_game_pickup", {}),
        ("card_game_hand", {}),
        ("card_game_hand", {"hand_size": 6, "pickup": "winner_first"}),
    ]
    for players in (2, 3, 4)
]
UNKNOWN = -1


def events_of(table):
    for _, kind, seat, value, detail, seen_by in table.events.tolist():
        yield table.game.event_names[kind], seat, value, detail, seen_by


@each(CARD_GAMES)
def test_in_the_card_games(game):
    read, players = game.observation_layout.read, game.players
    piles = [[UNKNOWN] * len(range(seat, 39, players)) for seat in range(players)]
    known_hands = np.zeros((players, 4), int)
    has_hands = "hand_size" in game.options
    for table in random_positions(short(game, 80), seed=0):
        for kind, seat, card, _, seen_by in events_of(table):
            if kind == "put_under":
                piles[seat].append(card)
            elif kind == "flip" and has_hands:
                known_hands[seat, card] -= known_hands[seat, card] > 0
            elif kind in ("flip", "draw"):
                remembered = piles[seat].pop(0)
                assert remembered in (UNKNOWN, card)
                if kind == "draw":
                    known_hands[seat, card] += remembered == card
                    assert seen_by == (-1 if remembered == card else 1 << seat)
        seen = table.observe(0)[0]
        assert read(seen, "pile_size").tolist() == list(map(len, piles))
        assert read(seen, "pile").tolist() == [(pile + [UNKNOWN] * 39)[:39] for pile in piles]
        assert not has_hands or (read(seen, "known_hand") == known_hands).all()


@each([addams_env.game("family_reunion", players=players) for players in range(2, 7)])
def test_in_family_reunion(game):
    for seed in range(5):
        for table in random_positions(game, seed):
            if not table.actions:
                order = game.state_layout.read(table.as_batch().state()[0], "guest_order")
                pile = [(guest, set()) for guest in order]  # each card, and who knows it
                things = []
            remember(table, pile, things)
            for seat in range(game.players):
                check_piles(game, table.observe(seat)[0], seat, pile, things)


def remember(table, pile, things):
    seats = range(table.game.players)
    for kind, seat, value, depth, seen_by in events_of(table):
        if kind in ("keep", "return", "find"):
            guest, knowers = pile.pop(depth)
            assert guest == value
            if kind == "return":
                pile.append((guest, knowers | {seat}))
                assert {n for n in seats if seen_by >> n & 1} == knowers | {seat}
        elif kind in ("lose", "bury"):
            pile.append((value, set(seats)))
        elif kind == "search":
            for _, knowers in pile:
                knowers.add(seat)
        elif kind == "thing":
            things.append(value)


def check_piles(game, seen, seat, pile, things):
    read = game.observation_layout.read
    top = [guest if seat in knowers else UNKNOWN for guest, knowers in pile[:3]]
    assert read(seen, "next_guests").tolist() == (top + [UNKNOWN] * 3)[:3]
    make_up = collections.Counter(guest for guest, _ in pile)
    assert read(seen, "guest_pile").tolist() == [make_up[guest] for guest in range(6)]
    copies = [card.copies for card in game.edition.thing_kinds]
    unread = [count - things[: sum(copies)].count(kind) for kind, count in enumerate(copies)]
    assert read(seen, "unread_things").tolist() == unread
    assert read(seen, "next_thing") == (UNKNOWN if any(unread) else things[-sum(copies)])
