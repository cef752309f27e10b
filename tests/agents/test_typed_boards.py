"""`general-v2`: the champion of a board that somebody typed in."""

import os
from pathlib import Path

import numpy as np
import pytest

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.policies.loader import result_name
from addams_agents.training.config import load_config
from addams_env import AddamsError, Table
from addams_env.support.files import read_toml

TESTS = Path(__file__).parents[1]
TYPED = read_toml(TESTS.parent / "configs" / "typed_boards.toml")
PINNED = TESTS / "data" / "policies" / "general-v2.txt"
SCARCE, THIRTEENS = "scarce_guests", "many_13s"


def edition(name):
    return addams_env.load_edition(addams_env.load_edition().to_dict() | TYPED[name])


def typed(name, players=2, **options):
    return addams_env.game("family_reunion", edition=edition(name), players=players, **options)


def test_champion_means_it_on_any_other_board_and_on_a_short_list():
    def on_list(boards):
        return addams_env.game("family_reunion", edition=f"test-v1:{boards}", observation="general")

    for game in typed(SCARCE), typed(THIRTEENS, 6, observation="general"), on_list(16):
        assert result_name("champion", game) == "general-v2"
    assert result_name("champion", on_list(17)) == "general-v1"
    with pytest.raises(AddamsError, match="no general-v2 for card_game_hand"):
        load_policy("general-v2", "card_game_hand")


def test_a_search_on_another_board_is_told_which_champion_to_start_from():
    run = {"game": "family_reunion", "options": {"edition": edition(SCARCE)}, "learner": "search"}
    with pytest.raises(AddamsError, match="start from champion-v2"):
        load_config(init="champion", **run)
    assert load_config(init="champion-v2", **run).pinned().init == "champion-v2"


def test_it_beats_the_heuristic_where_guests_are_scarce():
    assert evaluate(typed(SCARCE), "champion", "heuristic", games=1000).score_low > 0.52


def test_other_options_leave_its_value_alone_and_a_saved_copy_plays_alike(tmp_path):
    game = typed(SCARCE, observation="general", max_cycles=5)
    champion, plain = load_policy("champion", game), load_policy("champion", typed(SCARCE))
    assert (champion.tensors["rows.weight"] == plain.tensors["rows.weight"]).all()
    champion.save(path := tmp_path / "mine.safetensors")
    seen = addams_env.batch(game, 8, seed=0).reset()[:2]
    saved = load_policy(path, game)
    np.testing.assert_equal(saved.action_values(*seen), champion.action_values(*seen))


def test_in_a_list_each_board_has_its_own_value():
    editions = [edition(SCARCE), edition(THIRTEENS)]
    game = addams_env.game("family_reunion", edition=editions, players=2, observation="general")
    games = addams_env.batch(game, 16, seed=0)
    seen, masks = games.reset()[:2]
    champion = load_policy("champion", game)
    values = champion.action_values(seen, masks)
    for board in range(len(editions)):
        rows, alone = games.boards() == board, load_policy("champion", game.on_board(board))
        assert rows.any()
        np.testing.assert_equal(values[rows], alone.action_values(seen[rows], masks[rows]))
    assert (champion(seen, masks, np.random.default_rng(0)) == np.nanargmax(values, 1)).all()


@pytest.mark.parametrize(
    "players", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in range(3, 7))]
)
def test_it_learns_and_plays_as_it_always_has(players):
    """A change that fails this needs a new version. PIN_POLICIES=1 stores one that is new."""
    table = Table(typed(SCARCE if players == 2 else THIRTEENS, players))
    choose, rng = load_policy("general-v2", table.game), np.random.default_rng(0)
    table.reset(2027)
    while table.is_playing and len(table.actions) < 40:
        observation, mask = table.observe(table.player)
        table.step(choose(observation[None], mask[None], rng)[0])
    start = f"{players} players, "
    line = f"{start}weights {choose.digest_as('')}: {' '.join(map(str, table.actions))}\n"
    if os.environ.get("PIN_POLICIES") and start not in PINNED.read_text():
        PINNED.write_text(PINNED.read_text() + line)
    assert line in PINNED.read_text()


@pytest.mark.slow
@pytest.mark.parametrize("players", [2, 4])
@pytest.mark.parametrize("name", TYPED)
def test_it_never_loses_to_the_heuristic(name, players):
    result = evaluate(typed(name, players), "champion", "heuristic", games=1000, seed=20270101)
    assert result.score > 1 / players
