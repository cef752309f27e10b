"""The `deck` option. The tests of random play cover some small decks too."""

import numpy as np
import pytest
from click.testing import CliRunner
from play import random_steps

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.cli import main
from addams_env import AddamsError
from addams_env.records import read_records

CARD_GAMES = [name for name in addams_env.GAMES if name.startswith("card_game")]


@pytest.mark.parametrize(
    "deck",
    [(2, 3, 0, 4), [2, 3, 0, 4], np.array([2, 3, 0, 4]), "2-3-0-4", " 2, 3, 0, 4", "(2,3,0,4)"],
    ids=repr,
)
def test_a_deck_can_be_numbers_or_text(deck):
    game = addams_env.game("card_game", deck=deck)
    assert game.options["deck"] == (2, 3, 0, 4) and "deck=2-3-0-4" in repr(game)
    assert addams_env.game(game.name, **game.json_options()) == game


@pytest.mark.parametrize(
    ("deck", "cause"),
    [
        ("2-2-2-2", "must be odd"),
        ("1-0-0-0", "a card for each of 4"),
        ("1-1-1-0", "a card for each of 4"),
        ("12-1-1-1", "deck: gomez must be a whole number from 0 to 11"),
        ("2-2-2-7", "deck: wild .* 0 to 6"),
        ((2, 2, -1, 2), "deck: children"),
        ((2, 2.0, 2, 1), "deck: morticia"),
        ((2, 2, 2, True), "deck: wild"),
        ("2-2-two-1", "deck: children"),
        *((deck, "such as 2-2-2-1") for deck in ("2-2-1", "2-2-2-2-1", 2221, "", {1, 2, 3, 5})),
    ],
)
def test_a_bad_deck_is_refused_with_its_cause(deck, cause):
    with pytest.raises(AddamsError, match=cause):
        addams_env.game("card_game", deck=deck, players=4)


def test_a_small_deck_is_dealt_as_the_printed_one_is():
    games = addams_env.batch("card_game", 4000, seed=0, deck="3-2-1-1", players=3)
    games.reset()
    piles = games.game.state_layout.read(games.state(), "all_piles")
    assert ((piles >= 0).sum(axis=2) == [3, 2, 2]).all()
    for kind, copies in enumerate([3, 2, 1, 1]):
        assert ((piles == kind).sum(axis=(1, 2)) == copies).all()
        assert np.abs((piles[:, :, :2] == kind).mean(axis=0) - copies / 7).max() < 0.03


@pytest.mark.parametrize("name", CARD_GAMES)
def test_every_deck_of_three_or_five_cards_stays_sound(name):
    decks = [deck for deck in np.ndindex(6, 6, 6, 6) if sum(deck) in (3, 5)]
    for deck in decks:
        games = addams_env.batch(name, 8, seed=0, deck=deck, players=min(sum(deck), 4))
        assert all(games.is_sound().all() for _ in random_steps(games, 12))


def test_policies_that_count_cards_count_this_deck():
    result = evaluate("card_game_hand", "heuristic", deck="3-3-2-1", games=2000, max_cycles=50)
    assert result.low > 0.55
    assert evaluate("card_game_hand", "search@8", deck="3-3-0-1", games=20, max_cycles=9).games
    with pytest.raises(AddamsError, match="trained for deck 11-11-11-6, not 2-2-2-1"):
        load_policy("champion-v1", "card_game_hand", deck="2-2-2-1")


def test_the_command_line_records_a_deck_and_replays_it(tmp_path):
    file = str(tmp_path / "games.jsonl")
    words = ["record", "card_game_hand", "random", "--deck", "2-1-1-1", "--out", file]
    for command in (words, ["replay", file]):
        assert CliRunner().invoke(main, command, catch_exceptions=False).exit_code == 0
    assert read_records(file)[0].game.options["deck"] == (2, 1, 1, 1)
