"""`general-v1`: a network for every Reunion board, and the clues that it plays by."""

import os
from pathlib import Path

import numpy as np
import pytest
from play import MIXED, SMALLEST

import addams_env
from addams_agents import analyse, evaluate, load_policy
from addams_agents.games.reunion.pace import paces
from addams_agents.policies.champions import CHAMPIONS
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.loader import network_name, result_name
from addams_agents.training.config import load_config
from addams_agents.training.start import read_start
from addams_env import AddamsError, Table, random_edition

TABLE_SIZES = range(2, 7)
PINNED = Path(__file__).parents[1] / "data" / "policies" / "general-v1.txt"


def reunion(edition=None, **options):
    return addams_env.game("family_reunion", edition=edition, **options)


def decisions(game, games=32, steps=12):
    batch, rng = addams_env.batch(game, games, seed=0), np.random.default_rng(0)
    found = [batch.reset()]
    for _ in range(steps):
        found.append(batch.step(addams_env.random_policy(*found[-1][:2], rng)))
    return [np.concatenate(column) for column in list(zip(*found, strict=True))[:2]]


def test_it_is_the_champion_network_wherever_the_specialist_does_not_fit():
    renamed = addams_env.load_edition().to_dict() | {"name": "mine"}
    for game in reunion(), reunion(renamed, players=6, max_cycles=50):
        assert result_name("champion", game) == "champion-v2"
    for game in reunion(random_edition(1)), reunion("test-v1:2", observation="general", players=3):
        assert network_name("champion", game) == "general-v1"
        with pytest.raises(AddamsError, match="champion-v1 was trained for"):
            load_policy("champion-v1", game)
    with pytest.raises(AddamsError, match="no general-v1 for card_game_hand"):
        load_policy("general-v1", "card_game_hand")


def test_it_is_the_start_the_rival_and_an_analyst_on_another_board():
    options = {"players": 2, "edition": random_edition(1)}
    config = load_config(game="family_reunion", options=options, init="champion").pinned()
    assert config.init == config.evaluation.rival == "general-v1"
    game = config.build_game()
    start, champion = read_start(config.init, game), load_policy("general-v1", game)
    assert all((start.tensors[name] == layer).all() for name, layer in champion.tensors.items())
    (table := Table(game)).reset(0)
    assert analyse(table, "general-v1", games=8).policy["source"] == "general-v1"


@pytest.mark.parametrize("board", range(len(MIXED)))
def test_it_plays_alike_from_either_observation_and_in_any_list(board):
    mixed = reunion(MIXED, players=3, observation="general")
    standard = reunion(MIXED[board], players=3)
    narrow = load_policy("general-v1", standard).probabilities(*decisions(standard))
    wide = load_policy("general-v1", mixed).probabilities(*decisions(mixed.on_board(board)))
    assert (wide[:, : narrow.shape[1]] == narrow).all()


def test_nonsense_inside_the_space_still_gets_a_legal_action():
    for game in reunion(SMALLEST, players=2), reunion(random_edition(1, spaces=64), players=6):
        (seen, masks), rng = decisions(game, 200), np.random.default_rng(0)
        noise = rng.integers(0, game.observation_layout.high + 1, seen.shape, dtype=np.int8)
        damaged = np.where(rng.random(seen.shape) < 0.02, noise, seen)
        actions = load_policy("general-v1", game)(damaged, masks, rng)
        assert masks[np.arange(len(masks)), actions].all()


def test_a_pace_is_near_the_turns_that_a_game_takes():
    game = reunion("test-v1:30", players=2, observation="general")
    games, heuristic = (
        addams_env.batch(game, 3000, seed=0, autoreset=False),
        load_policy("heuristic", game),
    )
    step = games.reset()
    while not (step.terminated | step.truncated).all():
        step = games.step(heuristic(*step[:2], None))
    spins = np.bincount(games.boards(), games.cycles()) / np.bincount(games.boards())
    from_start = paces(game)["to_go"][:, :, 0, -1, 0].min(axis=1)
    assert np.corrcoef(np.log(spins), np.log(from_start))[0, 1] > 0.7
    assert 0.5 < np.median(spins / game.players / from_start) < 1.5


def test_a_game_without_the_newer_clues_says_so():
    with pytest.raises(AddamsError, match="card_game_hand has no clues-v2"):
        ClueReader(addams_env.game("card_game_hand"), inputs="clues-v2")


@pytest.mark.parametrize(
    "players", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in TABLE_SIZES[1:])]
)
def test_it_beats_the_heuristic_on_the_test_boards(players):
    game = reunion("test-v1", players=players, observation="general")
    result = evaluate(game, "champion", "heuristic", games=4000 * players, adjust_luck=False)
    assert result.low > 1 / players


def test_it_is_small():
    files = list(CHAMPIONS.glob("*general*"))
    assert len(files) == len(TABLE_SIZES) and sum(f.stat().st_size for f in files) < 2 * 10**6


def test_it_plays_as_it_always_has():
    """A change that fails this needs a new version. PIN_POLICIES=1 stores one that is new."""
    lines = []
    for players in TABLE_SIZES:
        for seed in range(4):
            table = Table(reunion(random_edition(10 * players + seed), players=players))
            choose, rng = load_policy("general-v1", table.game), np.random.default_rng(0)
            table.reset(2027)
            while table.is_playing and len(table.actions) < 40:
                observation, mask = table.observe(table.player)
                table.step(choose(observation[None], mask[None], rng)[0])
            played = " ".join(map(str, table.actions))
            lines.append(f"{table.game.edition.name}, {players} players: {played}\n")
    if os.environ.get("PIN_POLICIES") and not PINNED.exists():
        PINNED.write_text("".join(lines))
    assert lines == PINNED.read_text().splitlines(keepends=True)
