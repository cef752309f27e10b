"""`Table.sample_worlds` keeps all that the seat to act knows, and owes nothing to the rest."""

import numpy as np
import pytest
from play import LARGEST, SMALLEST, each
from positions import with_other_secrets

import addams_env
from addams_env import AddamsError, Table
from addams_env.games.reunion.state import GUEST_NAMES

REUNION = addams_env.game("family_reunion", players=2)
GAMES = [
    REUNION,
    addams_env.game("family_reunion", players=5),
    addams_env.game("family_reunion", players=3, edition=SMALLEST),
    addams_env.game("family_reunion", players=3, edition=LARGEST, observation="general"),
    addams_env.game("card_game", players=3, pickup="loser_first"),
    addams_env.game("card_game_pickup", players=4, deck="3-3-2-1", observation="compact"),
    addams_env.game("card_game_hand", players=3),
    addams_env.game("card_game_hand", observation="compact", pickup="winner_first"),
]


def decisions(game, seeds, events=False):
    table = Table(game, events=events)
    for seed in range(seeds):
        table.reset(seed)
        while table.is_playing and len(table.actions) < 40:
            yield table
            table.step(table.random_action())


def worlds_of(table, count=4):
    return table.sample_worlds(count, np.random.default_rng(0))


def known(view, seat):
    """What a view shows of the cards, with the seats counted from `seat`."""
    if hasattr(view, "guest_pile"):
        return view.guest_pile, view.thing_pile, view.seats[seat:] + view.seats[:seat]
    return [(each.pile, each.hand) for each in view.seats[seat:] + view.seats[:seat]]


@each(GAMES)
def test_known_cards_stay_in_place_and_others_know_the_same_places(game):
    for table in decisions(game, 3):
        worlds, seat = worlds_of(table, 2), table.player
        assert worlds.is_sound().all() and (worlds.current().player == 0).all()
        assert (worlds.cycles() == table.as_batch().cycles()).all()
        assert all(map(np.array_equal, table.observe(seat), (a[1] for a in worlds.observe())))
        assert known(worlds.view(1, 0), 0) == known(table.view(seat), seat)
        for places in range(game.players) if game.name == "family_reunion" else ():
            views = worlds.view(1, places), table.view((seat + places) % game.players)
            ours, theirs = ([card is None for card in view.guest_pile] for view in views)
            assert ours == theirs


@each(GAMES)
def test_other_hidden_cards_and_other_chance_change_no_world(game):
    rng, differences = np.random.default_rng(0), 0
    for table in decisions(game, 2, events=True):
        twin = with_other_secrets(table, table.player, rng)
        differences += twin.view(None) != table.view(None)
        assert worlds_of(twin).raw_states().tobytes() == worlds_of(table).raw_states().tobytes()
    assert differences or game.options.get("edition") == addams_env.load_edition(SMALLEST)


def test_a_card_that_another_seat_put_back_is_one_that_it_did_not_need():
    checked = 0
    for table in decisions(REUNION, 12, events=True):
        events = table.witnessed(table.player, since_deal=True)
        names = np.array(REUNION.event_names)[events["kind"]]
        moved = events[np.isin(names, ["return", "keep", "find", "lose", "bury", "steal"])]
        if len(moved) and moved[-1]["value"] == -1:
            other, worlds = table.view(None).seats[1 - table.player], worlds_of(table, 60)
            bottoms = {worlds.view(row).guest_pile[-1] for row in range(60)}
            assert bottoms <= set(GUEST_NAMES) - set(other.invitation) | set(other.guests)
            assert table.view(None).guest_pile[-1] in bottoms
            checked += 1
    assert checked > 10


def test_a_table_without_events_knows_as_much_after_loading_and_new_seeds():
    start = {"game": "family_reunion", "options": {"players": 2}, "choice": "mover"}
    tables = [Table.from_dict(start, seed=5, events=events) for events in (False, True)]
    for step in range(9):
        action = tables[0].random_action()
        for table in tables:
            table.step(action)
        tables = [table.clone(step) if step % 4 == 1 else table for table in tables]
        assert np.array_equal(*(worlds_of(table).state() for table in tables))


def test_a_typed_position_keeps_deep_cards_and_shuffles_those_that_only_others_saw():
    pile = [5, {"guest": "lois", "seen_by": [1]}, {"guest": "long_arm", "seen_by": [0]}]
    position = {"game": "family_reunion", "choice": "thirteen", "player": 1, "guest_pile": pile}
    worlds = worlds_of(Table.from_dict(position), 3000)
    order = worlds.game.state_layout.slices["guest_order"]
    shares = worlds.state()[:, order].reshape(3000, -1, len(GUEST_NAMES)).mean(axis=0)
    copies = np.array([worlds.game.edition.guest_cards[name] for name in GUEST_NAMES])
    copies[lois := GUEST_NAMES.index("lois")] -= 1
    assert shares[5, lois] == 1 and len(set(worlds.seeds().tolist())) == 3000
    assert np.abs(np.delete(shares, 5, 0) - copies / copies.sum()).max() < 0.03


def test_bad_requests_are_refused():
    table = Table(REUNION)
    with pytest.raises(AddamsError, match="no game is in progress"):
        worlds_of(table)
    table.reset(0)
    with pytest.raises(AddamsError, match="count must be a whole number"):
        worlds_of(table, 0)
