"""Positions as data: whole ones survive, partial ones are dealt, impossible ones are refused."""

import collections
import copy
import itertools
import json
import random
import re

import numpy as np
import pytest
import tomli_w
from play import (
    ALL_OPTIONS,
    LARGEST,
    SMALLEST,
    each,
    each_size,
    random_positions,
    random_steps,
    short,
)

import addams_env
from addams_env import AddamsError, Table

SOME_GAMES = [*ALL_OPTIONS[:14], *ALL_OPTIONS[16:27:5], *ALL_OPTIONS[-4:]]
SOME_GAMES += [
    addams_env.game(name, players=4, deck=deck)
    for name in addams_env.GAMES[:3]
    for deck in [(2, 2, 2, 1), (4, 1, 0, 0)]
]
LOIS = ["cousin_lumpy", "cousin_it", "long_arm", "lois"]


def through_json(data):
    return json.loads(json.dumps(data))


def all_about(table):
    seats = range(table.game.players)
    views = [table.view(seat) for seat in (None, *seats)]
    seen = [array.tolist() for array in table.observe_all()[:2]]
    return table.to_dict(), views, seen, table.as_batch().state().tolist(), table.rewards()


def ending(table):
    """Play on at random, from the game's own luck."""
    events = []
    while table.is_playing:
        table.step(table.random_action())
        events += table.events.tolist()
    return events, table.to_dict(), table.winner, table.truncated


@each(SOME_GAMES)
def test_every_position_of_random_play_survives_and_goes_on_identically(game):
    is_small = sum(game.options.get("deck", [99])) < 10
    game = short(game, 100 if game.name == "family_reunion" else 8)
    for seed in range(2**64 - (12 if is_small else 1), 2**64):
        for table in random_positions(game, seed):
            again = Table.from_dict(through_json(table.to_dict()), events=True)
            assert (again.game, again.player, again.seed) == (game, table.player, seed)
            assert all_about(again) == all_about(table)
            assert ending(again) == ending(table.clone())


@pytest.mark.slow
@each([*ALL_OPTIONS, *SOME_GAMES[-6:]])
def test_every_position_of_many_long_games_survives(game):
    for seed in range(10):
        for table in random_positions(short(game, 200), seed):
            assert all_about(Table.from_dict(through_json(table.to_dict()))) == all_about(table)


def test_a_whole_position_can_be_saved_as_json_or_toml_and_holds_names(tmp_path):
    table = next(itertools.islice(random_positions(addams_env.game("family_reunion"), 3), 11, None))
    data = table.to_dict()
    (tmp_path / "a.json").write_text(json.dumps(data))
    (tmp_path / "a.toml").write_text(tomli_w.dumps(data))
    assert [Table.from_file(path).to_dict() for path in tmp_path.iterdir()] == [data, data]
    assert data["format"] == 1
    assert data["player_1"]["mover"] == table.view(None).seats[1].mover
    assert [card["guest"] for card in data["guest_pile"]] == list(table.view(None).guest_pile)


def test_the_next_game_after_a_loaded_position_is_the_original_tables_next():
    table = next(random_positions(addams_env.game("card_game_hand"), 5))
    again = Table.from_dict(table.to_dict())
    table.reset()
    again.reset()
    assert again.to_dict() == table.to_dict()


def cards(game="card_game_hand", players=2, **pieces):
    return {"game": game, "options": {"players": players}, **pieces}


def reunion(choice="thirteen", players=3, **pieces):
    return {"game": "family_reunion", "options": {"players": players}, "choice": choice, **pieces}


def is_even(counts, shares):
    total = sum(counts.values())
    deviations = [
        (counts[key] - total * p) / (total * p * (1 - p)) ** 0.5 for key, p in shares.items()
    ]
    return set(counts) == set(shares) and max(map(abs, deviations)) < 4


def dealt(position, size=3000):
    games = addams_env.batch(position["game"], size, seed=0, position=position)
    games.reset()
    assert games.is_sound().all()
    return [games.view(index) for index in range(size)]


def test_the_cards_not_named_are_dealt_evenly_round_those_that_are():
    mine = {"hand": ["wild", "Wild", "?"], "unseen_pile": "W ? W", "seen_pile": ["?", "wild"]}
    views = dealt(cards(players=3, player_0=mine))
    assert {tuple(len(seat.pile) for seat in view.seats) for view in views} == {(5, 13, 12)}
    assert {view.seats[0].pile[::2] for view in views} == {("wild",) * 3}
    shares = {"gomez": 11 / 34, "morticia": 11 / 34, "children": 11 / 34, "wild": 1 / 34}
    for seat, depth in ((0, 1), (0, 3), (2, -1)):
        assert is_even(collections.Counter(v.seats[seat].pile[depth] for v in views), shares)


@pytest.mark.parametrize("players", [2, 3, 4])
@pytest.mark.parametrize("named", [{"hand": "W W ?"}, {"known_hand": "W"}], ids=["all", "part"])
def test_naming_a_hand_gives_that_seat_no_extra_card(players, named):
    started = Table.from_dict(cards(players=players, player_1=named))
    usual = Table(started.game)
    usual.reset(0)
    sizes = ([len(seat.pile) for seat in table.view(None).seats] for table in (started, usual))
    assert next(sizes) == next(sizes)


def test_the_pieces_of_reunion_not_named_are_dealt_evenly():
    mine = {"mover": "Uncle Fester", "invitation": LOIS, "guests": ["Lois"]}
    pile = ["?", "lois", "lois", "?", "lois"]
    views = dealt(reunion(player_1=mine, guest_pile=pile, unread_things=["move -3", "move_3"]))
    others = {guest: 1 / 5 for guest in views[0].edition.guest_cards if guest != "lois"}
    for depth in (0, 3, -1):
        assert is_even(collections.Counter(view.guest_pile[depth] for view in views), others)
    movers = dict.fromkeys(["gomez", "morticia", "lurch", "pugsley", "wednesday"], 1 / 5)
    assert is_even(collections.Counter(view.seats[2].mover for view in views), movers)
    invitations = collections.Counter(view.seats[0].invitation for view in views)
    assert is_even(invitations, dict.fromkeys(invitations, 1 / 5))
    assert tuple(LOIS) not in invitations
    assert len({view.thing_pile[:2] for view in views}) == 1
    assert len({view.thing_pile[2] for view in views}) == 12


def test_a_small_deck_is_dealt_round_the_named_cards():
    position = cards(player_0={"hand": "W ?"}) | {"options": {"deck": "2-1-1-1", "hand_size": 2}}
    views = dealt(position)
    assert {view.seats[0].hand[-1] for view in views} == {"wild"}
    shares = {"gomez": 1 / 2, "morticia": 1 / 4, "children": 1 / 4}
    assert is_even(collections.Counter(view.seats[0].hand[0] for view in views), shares)
    with pytest.raises(AddamsError, match="cards: 2 are wild, of a deck's 1"):
        Table.from_dict(position | {"player_1": {"hand": "W ?"}})


@pytest.mark.parametrize("edition", [LARGEST, SMALLEST], ids=["largest", "smallest"])
def test_the_piles_of_any_edition_are_shuffled_to_their_ends(edition):
    views = dealt(reunion() | {"options": {"edition": edition}}, 200)
    for depth in (0, -1):
        assert {view.guest_pile[depth] for view in views} == set(edition["guest_cards"])


def test_each_seat_knows_what_the_position_says_that_it_does():
    theirs = {"hand": "G M C", "known_hand": "M", "unseen_pile": "W", "seen_pile": "C"}
    seat = Table.from_dict(cards(player_1=theirs)).view(0).seats[1]
    assert (seat.hand, seat.pile) == (("morticia", None, None), (None, "children"))
    pile = [
        {"guest": "lois", "seen_by": [1]},
        {"guest": "long_arm", "seen_by": ["everyone"]},
        "lois",
    ]
    table = Table.from_dict(reunion(guest_pile=pile, read_things=["spin_again"]))
    assert table.view(0).guest_pile[:3] == (None, "long_arm", None)
    assert table.view(1).guest_pile[:3] == ("lois", "long_arm", None)
    assert [bool(card) for card in table.view(0).thing_pile[-2:]] == [False, True]


def test_what_a_choice_implies_need_not_be_typed():
    view = Table.from_dict(reunion("trap_door", turn=1, player_2={"square": 5})).view(1)
    assert (view.asked, view.seats[1].position, view.crowd) == (1, 5, (2,))
    assert view.this_spin == ("used_trap_door",)
    searcher = Table.from_dict(reunion("search", player_0={"invitation": LOIS, "square": 2}))
    assert all(searcher.view(0).guest_pile)
    assert not any(searcher.view(1).guest_pile)
    assert searcher.view(0).this_spin == ("used_thing",)
    second = Table.from_dict(cards(player="player_1", player_0={"hand": "W W W"}))
    assert (second.player, second.view(None).seats[0].chosen) == (1, "wild")


PICKUP = "card_game_pickup"
HOLDS_ALL = {"invitation": LOIS, "guests": LOIS}
IMPOSSIBLE = [
    ({}, "game: say which"),
    ({"game": "card_gam"}, "Did you mean 'card_game'"),
    (cards(format=2, anything=1), "format: is 2, and this release reads 1"),
    (cards(game_version=1), "game_version: is 1"),
    (cards(players=9), "players must be"),
    (cards(seed=2**64), "seed: "),
    ({"game": "card_game", "players": 3}, "players: is an option, so put it under `options`"),
    (cards(frist=0), "Did you mean 'first'"),
    (cards(draws={"tabel": 1}), "Did you mean 'table'"),
    (cards(cycles=-1), "cycles: "),
    (cards(cycles=2001), "cycles: is 2001, which is past max_cycles of 2000"),
    (cards(first=2), "first: unknown seat 2"),
    (cards(player_2={}), "player_2: there are 2 players"),
    (cards(player_0={"hand": ["gomes"]}), "player_0.hand[0]: unknown card 'gomes'"),
    (cards(player_0={"hand": "G G G G"}), "player_0.hand: has 4 cards, and a hand holds 3"),
    (cards(player_0={"hand": "G"}), "player_0.hand: must be full"),
    (cards("card_game", player_0={"hand": "G"}), "player_0.hand: has 1 cards, and a hand is not"),
    (cards(player_0={"unseen_pile": 10**9}), "player_0.unseen_pile: can't be more than 39"),
    (cards(player_0={"seen_pile": "W " * 7}), "cards: 7 are wild, of a deck's 6"),
    (cards(player_0={"seen_pile": 3}, player_1={"seen_pile": 3}), "hold 12, and the deck has 39"),
    (cards(player_0={"hand": "G G G", "known_hand": "W"}), "player_0.known_hand: must be"),
    (cards(player_0={"hand": "G G G", "chosen": "W"}), "player_0.chosen: must be"),
    (cards(player_1={"hand": "G G G", "chosen": "G"}), "player_1.chosen: only the first"),
    (cards(player_0={"played": "G"}), "player_1.played: must be as many"),
    (cards(player_0={"played": "G"}, player_1={"played": "M"}), "settled the duel already"),
    (cards(player_0={"unseen_pile": "0"}), "first: player_0 has no card"),
    (cards(players=3, second=2), "second: must be the next seat"),
    (cards(players=3, player=2), "player: the seat to act here is player_0 or player_1"),
    (cards(players=3, player_2={"played": "G"}), "player_2.played: this seat is not in a duel"),
    (cards(left_over="G G"), "left_over: must be"),
    (cards(winner=0), "winner: must hold every card"),
    (cards(PICKUP), "player_0.played: the only choice follows a duel"),
    (cards(PICKUP, player_0={"played": "G G"}, player_1={"played": "M M"}), "settled before"),
    (cards(PICKUP, player=1, player_0={"played": "G"}, player_1={"played": "M"}), "player: "),
    (reunion(None), "choice: a position stands at a choice"),
    (reunion(player=1, turn=0), "player: must be the seat whose turn it is"),
    (reunion(food=0), "choice: `thirteen` is asked only with two options"),
    (reunion("lose"), "must hold two guests"),
    (reunion("steal", player_0={"invitation": LOIS}), "must find with another seat"),
    (reunion("rival", players=2), "has only one rival"),
    (reunion("trap_door", player_0={"square": 3}), "player_0.square: `trap_door` is asked only on"),
    (reunion(player_1={"square": 32}), "player_1.square: must be from 0 to 31"),
    (reunion(player_0={"mover": "lurch"}, player_1={"mover": "lurch"}), "player_1.mover: an earl"),
    (reunion("mover", player_0={"mover": "lurch"}), "player_0.mover: this seat has yet"),
    (reunion(player_0=HOLDS_ALL, player_1=HOLDS_ALL), "player_1.invitation: "),
    (reunion(player_0={"guests": ["lois"]}), "player_0.guests: must be"),
    (reunion(food=1, player_1=HOLDS_ALL), "player_1: has every guest and the Food"),
    (reunion(guest_pile=["lois"] * 5), "guest_pile: 5 are lois, and the pile has 4"),
    (reunion(guest_pile=[{"seen_by": [3]}]), "guest_pile[0].seen_by[0]: unknown seat 3"),
    (reunion(read_things=["move-3"]), "read_things[0]: unknown Thing card"),
    (reunion(read_things=22), "22 cards are given, and the pile has 20"),
    (reunion(rival=0), "rival: must not be"),
    (reunion(rival=1, player_1={"race_steps": 13}), "player_1.race_steps: must be less"),
    (reunion(crowd=[1]), "crowd: must be empty"),
    (reunion() | {"options": {"edition": "mine.toml"}}, "options.edition: must be embedded"),
]


@pytest.mark.parametrize(("position", "message"), IMPOSSIBLE, ids=[m for _, m in IMPOSSIBLE])
def test_an_impossible_position_is_refused_by_field_and_cause(position, message):
    with pytest.raises(AddamsError, match=f"^position: .*{re.escape(message)}"):
        Table.from_dict(position)


def places(data):
    """Every (container, key) in a position, but for those that name its game."""
    for key in list(data) if isinstance(data, dict) else range(len(data)):
        if key not in ("game", "options"):
            yield data, key
            yield from places(data[key]) if isinstance(data[key], dict | list) else ()


def damaged(data, rng):
    """With a few values removed, or replaced by those of another key or by nonsense."""
    data = copy.deepcopy(data)
    for _ in range(rng.randint(1, 3)):
        found = list(places(data))
        holder, key = rng.choice([p for p in found if rng.random() < 0.2 or isinstance(p[1], str)])
        alike = [h[k] for h, k in found if type(h[k]) is type(holder[key])]
        if rng.random() < 0.5:
            del holder[key]
        else:
            others = ["?", -1, 0, 1, 5, 64, True, None, [], {}, "player_1", "search", "crowd"]
            holder[key] = copy.deepcopy(rng.choice(alike if rng.random() < 0.6 else others))
    return data


@each_size
def test_a_damaged_position_is_refused_or_else_is_sound_and_plays(game):
    rng, accepted = random.Random(0), 0
    wholes = [table.to_dict() for table in random_positions(short(game, 60), 1)]
    for _ in range(100):
        try:
            started = addams_env.game(game.name, position=damaged(rng.choice(wholes), rng))
        except AddamsError:
            continue
        accepted += 1
        games = addams_env.batch(started, 8, seed=0)
        for step in random_steps(games, 3):
            assert games.is_sound().all()
            assert np.all(step.observation <= started.observation_layout.high)
    assert 10 < accepted < 95


@each([addams_env.game(name, max_cycles=6) for name in addams_env.GAMES])
def test_a_position_at_the_limit_uses_no_more_cycles_and_loads_again(game):
    table = Table(game)
    for seed in range(6):
        table.reset(seed)
        while table.is_playing:
            late = Table.from_dict(table.to_dict() | {"cycles": 6})
            assert late.is_playing == (game.name == "family_reunion")  # its last spin is open
            ending(late)
            assert late.to_dict()["cycles"] == 6
            assert all_about(Table.from_dict(late.to_dict())) == all_about(late)
            table.step(table.random_action())
    assert Table.from_dict(table.to_dict() | {"cycles": 7}).truncated  # as 0.3.0 could write


@pytest.mark.parametrize("pile", ["G 5 W", "G,2,?,2,W", ["gomez", 5, "wild"]])
def test_a_number_among_cards_is_that_many_to_deal(pile):
    table = Table.from_dict({"game": "card_game", "player_0": {"unseen_pile": pile}})
    first, *dealt, last = table.view(None).seats[0].pile
    assert (first, len(dealt), last) == ("gomez", 5, "wild")


def test_a_number_among_reunions_cards_is_that_many_to_deal():
    piles = {"guest_pile": [4, "lois"], "unread_things": [2, "steal_guest"]}
    data = Table.from_dict({"game": "family_reunion", "choice": "mover", **piles}).to_dict()
    assert (data["guest_pile"][4]["guest"], data["unread_things"][2]) == ("lois", "steal_guest")
    with pytest.raises(AddamsError, match="can't be more than 64 Guest cards"):
        Table.from_dict({"game": "family_reunion", "guest_pile": ["lois", 10**12]})
