"""`Table`, at the edges of what it takes."""

import copy
import pickle

import numpy as np
import pytest

import addams_env
from addams_env import Table
from addams_env.engine import contract
from addams_env.engine.fields import read_one_hot, write_one_hot
from addams_env.engine.layout import Field

WIDTH, PLACE = 32_767, 32_766


class Wide(addams_env.Game):
    """One move wins, and leaves nobody to act."""

    name = "wide"
    state_type = contract.state_type(("place", np.int32))

    def choices(self):
        return ["win"]

    def observation_fields(self):
        return [Field("place", (WIDTH,), "one-hot", "Always the same.")]

    def view(self, state, viewer):
        return ""

    @staticmethod
    def deal(play):
        play.state.place = PLACE

    @staticmethod
    def legal_actions(play, seat):
        return 1, 1

    @staticmethod
    def act(play, action):
        contract.win(play, 0)
        play.state.player = contract.NOBODY

    @staticmethod
    def write_observation(play, viewer, out):
        write_one_hot(out, 0, WIDTH, play.state.place)

    @staticmethod
    def imagine(play, observation):
        play.state.place = read_one_hot(observation, 0, WIDTH)
        return play.state.place >= 0


def test_a_game_may_end_with_nobody_to_act():
    table = Table(Wide())
    table.reset(0)
    table.step(1)
    assert (table.is_playing, table.winner, table.player) == (False, 0, contract.NOBODY)


def test_the_widest_field_is_read_back():
    seen = np.eye(1, WIDTH, PLACE, np.int8)
    worlds = addams_env.batch(Wide(), 1).sample_state(seen, np.random.default_rng(0))
    assert worlds.raw_states()["place"].tolist() == [PLACE]


@pytest.mark.parametrize("seed", [0, 2**63 - 1, 2**63, 2**64 - 1])
def test_the_largest_seeds_deal_as_in_a_batch(seed):
    table, games = Table("card_game_hand"), addams_env.batch("card_game_hand", 1)
    table.reset(seed)
    games.reset([seed])
    assert table.seed == seed
    assert (table.as_batch().state() == games.state()).all()


@pytest.mark.parametrize("name", ["card_game_hand", "family_reunion"])
def test_observing_in_place_gives_the_same_values(name):
    table = Table(name)
    table.reset(0)
    while table.is_playing:
        for seat in range(table.game.players):
            assert all(map(np.array_equal, table.observe_in_place(seat), table.observe(seat)))
        table.step(table.random_action())


@pytest.mark.parametrize(
    "twin_of", [Table.clone, copy.deepcopy, lambda t: pickle.loads(pickle.dumps(t))]
)
def test_only_a_tables_own_next_call_changes_what_it_observed_in_place(twin_of):
    table = Table("family_reunion")
    table.reset(0)
    seen, mask = table.observe_in_place(0)
    assert not np.array_equal(twin_of(table).observe_in_place(1)[0], seen)
    assert np.array_equal(seen, table.observe(0)[0])
    with pytest.raises(ValueError, match="read-only"):
        mask[0] = 1
    with pytest.raises(addams_env.AddamsError, match="seat"):
        table.observe_in_place(4)


def test_a_game_with_too_many_actions_is_refused(monkeypatch):
    monkeypatch.setattr(Wide, "choices", lambda _: [f"a{number}" for number in range(WIDTH)])
    with pytest.raises(addams_env.AddamsError, match="up to 32,767 actions"):
        Wide()
