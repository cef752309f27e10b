"""Every interface starts from a position, and `analyse` solves the puzzles."""

import dataclasses
import itertools
import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from play import each_game, pickled, random_positions, short
from positions import with_other_secrets

import addams_agents
import addams_env
from addams_agents.cli import main
from addams_env import AddamsError, Table
from addams_env.records import Record, read_records, replay, verify, write_records
from addams_env.rendering import watching

PUZZLES = Path(__file__).parents[1] / "examples" / "puzzles"
TRAP_DOOR, LAST_GOMEZ = PUZZLES / "trap_door.toml", PUZZLES / "last_gomez.toml"
WILDS = {"game": "card_game_hand", "options": {"players": 3}, "player_0": {"hand": "W W W"}}
HAND = "card_game_hand"


def addams(*arguments, typed=None):
    result = CliRunner().invoke(main, list(map(str, arguments)), input=typed)
    assert result.exit_code == 0, result.output
    return result.output


def test_every_interface_deals_one_game_for_a_seed_and_a_position():
    from addams_agents.sb3 import AddamsVecEnv

    game = addams_env.game(HAND, position=WILDS)
    table = Table.from_dict(WILDS, seed=7)
    seen = table.observe(0)[0]
    assert (game.players, game.observation_layout.decode(seen)["hand"]["wild"]) == (3, 3)
    for make in (addams_env.env, addams_env.parallel_env):
        env = make(HAND, position=WILDS)
        env.reset(seed=7)
        assert (env.state() == table.as_batch().state()[0]).all()
    assert (addams_env.batch(pickled(game), 1).reset([7]).observation == seen).all()
    settings = {"position": WILDS, "seat": 0}
    assert (gymnasium.make(f"addams/{HAND}-v0", **settings).reset(seed=7)[0] == seen).all()
    assert (gymnasium.make_vec(f"addams/{HAND}-v0", 4, **settings).reset(seed=7)[0] == seen).all()
    assert (AddamsVecEnv(HAND, 4, **settings).reset() == seen).all()


def test_a_large_batch_goes_back_to_the_position_with_new_hidden_cards():
    games = addams_env.batch("family_reunion", 1024, seed=0, position=TRAP_DOOR)
    first, hidden = games.reset(), games.state()
    games.step(np.full(1024, games.action_names.index("go_to_16_take_food")))
    last = games.step(np.full(1024, games.action_names.index("lois_of_left_2")))
    assert (last.rewards[:, 0] == 1).all()
    assert (last.observation == first.observation).all()
    assert (games.state() != hidden).any(axis=1).all()


def test_a_position_changes_nothing_that_a_policy_relies_on_and_its_repr_shows_no_card():
    plain, started = addams_env.game(HAND, players=3), addams_env.game(HAND, position=WILDS)
    assert started.fit == plain.fit
    assert started != plain == addams_env.game(started, position=None)
    assert started == addams_env.game(HAND, **json.loads(json.dumps(started.json_options())))
    assert "position" not in {*plain.options, *plain.json_options()}
    assert repr(started).replace(f" position={started.position.digest},", "") == repr(plain)
    assert addams_env.game(started, max_cycles=5).position == started.position


def test_a_position_must_suit_its_game(tmp_path):
    (tmp_path / "list.json").write_text("[]")
    *_, over = random_positions(short(addams_env.game(HAND), 2), 0)
    for name, options, message in [
        ("card_game", {"position": WILDS}, "game: is 'card_game_hand', not card_game"),
        (HAND, {"position": WILDS, "players": 2}, "players: it is 3 here, not 2"),
        (HAND, {"position": over.to_dict()}, "this game is over"),
        (HAND, {"position": WILDS | {"cycles": 50}, "max_cycles": 10}, "past max_cycles of 10"),
        (HAND, {"position": tmp_path / "list.json"}, "list.json must hold a JSON object"),
        (HAND, {"position": 3}, "must be a file's path or a dict"),
        (HAND, {"position": "nowhere.toml"}, "nowhere.toml: No such file"),
    ]:
        with pytest.raises(AddamsError, match=message):
            addams_env.game(name, **options)


def test_explicit_chance_and_a_table_in_play_refuse_a_position():
    started = addams_env.game(HAND, position=WILDS)
    with pytest.raises(AddamsError, match="a game tree starts at the deal"):
        addams_env.Node(started)
    with pytest.raises(AddamsError, match="only max_cycles can change"):
        Table(addams_env.game(HAND, players=3)).game = started


def test_a_whole_position_and_its_own_seed_go_on_as_the_table_does():
    table = next(itertools.islice(random_positions(short(addams_env.game(HAND)), 4), 7, None))
    again = Table(addams_env.game(HAND, position=table.to_dict()))
    again.reset(table.seed)
    while table.is_playing:
        again.step(again.random_action())
        table.step(table.random_action())
    assert again.view(None) == table.view(None)
    assert Table.from_dict(again.to_dict()).game == again.game


def test_a_positions_edition_is_found_beside_it(tmp_path):
    edition = addams_env.random_edition(1)
    addams_env.save_edition(tmp_path / "mine.toml", edition)
    text = 'game = "Family Reunion"\nchoice = "mover"\noptions = { edition = "mine.toml" }'
    (tmp_path / "start.toml").write_text(text)
    assert Table.from_file(tmp_path / "start.toml").game.edition == edition
    assert addams_env.game("family_reunion", position=tmp_path / "start.toml").edition == edition


def test_a_loaded_table_is_recorded_from_its_position(tmp_path):
    for number, table in enumerate(random_positions(addams_env.game("family_reunion"), 2)):
        if number == 9:
            loaded = Table.from_dict(table.to_dict())
    while loaded.is_playing:
        loaded.step(loaded.random_action())
    write_records(tmp_path / "rest.jsonl", [Record.from_table(loaded)])
    (record,) = read_records(tmp_path / "rest.jsonl")
    assert record.actions == tuple(table.actions[9:])
    assert verify(record).view(None) == table.view(None)


def test_a_person_plays_a_puzzle_and_its_record_replays(tmp_path):
    out = tmp_path / "solved.jsonl"
    options = "--position", TRAP_DOOR, "--out", out
    text = addams("play", "family_reunion", "heuristic", *options, typed="16\nlois\n")
    assert "player_0 (human) won after 2 steps" in text
    assert verify(read_records(out)[0]).winner == 0


def test_the_arena_and_statistics_start_from_a_position(tmp_path):
    settings = {"position": TRAP_DOOR, "games": 30}
    result = addams_agents.evaluate("family_reunion", "heuristic", "heuristic", **settings)
    assert result.by_seat == [1, 0, 0]
    policies = ["heuristic", "random"]
    standings = addams_agents.tournament("family_reunion", policies, adjust_luck=False, **settings)
    assert standings.matches["heuristic"]["random"].by_seat[0] == 1
    options = "--position", TRAP_DOOR, "--games", 30, "--plot", tmp_path / "stats.png"
    text = addams("stats", "family_reunion", "--policy", "heuristic", *options)
    assert "player_0      100.0% (87.8% to 100.0%)    30 won" in text
    assert (tmp_path / "stats.png").exists()


def test_a_tournaments_file_finds_its_position_and_reuses_no_game_of_another(tmp_path):
    (tmp_path / "start.toml").write_text(LAST_GOMEZ.read_text())
    config, out = tmp_path / "cup.toml", tmp_path / "cup"
    text = f'game = "{HAND}"\npolicies = ["heuristic", "random"]\ngames = 20\n'
    config.write_text(text + 'options = { position = "start.toml" }')
    assert "position=" in addams("tournament", "--config", config, "--out", out)
    (out / "results.json").unlink()
    (tmp_path / "start.toml").write_text(LAST_GOMEZ.read_text().replace('"wild"]', '"?"]'))
    assert "No saved play was reused" in addams("tournament", "--config", config, "--out", out)


def test_a_policy_with_memory_is_shown_the_position_and_no_hidden_card():
    class Reader:
        def __init__(self):
            self.texts = []

        def act(self, turns, rng):
            self.texts += [turns.text(row) for row in np.flatnonzero(turns.is_first)]
            return addams_env.random_policy(turns.observation, turns.action_mask, rng)

    reader, position = Reader(), WILDS | {"options": {"max_cycles": 2}}
    addams_agents.evaluate(HAND, reader, position=position, games=2, threads=1)
    assert sorted("hand: W W W" in text for text in reader.texts) == [False, True]


@pytest.mark.parametrize(
    ("puzzle", "answer"),
    [("trap_door", "go_to_16_take_food"), ("last_gomez", "play_gomez"), ("pick_up", "loser_first")],
)
def test_analyse_finds_each_puzzles_answer(puzzle, answer):
    path = PUZZLES / f"{puzzle}.toml"
    best, *others = json.loads(addams("analyse", path, "--games", 200, "--json"))["actions"]
    assert best["name"] == answer
    assert best["low"] > max(other["high"] for other in others)
    assert len(others) + 1 == Table.from_file(path).observe(0)[1].sum()


@pytest.mark.parametrize("name", [HAND, "family_reunion"])
def test_analyse_uses_only_what_the_seat_knows(name):
    table = next(itertools.islice(random_positions(short(addams_env.game(name), 60), 0), 5, None))
    twin = with_other_secrets(table, table.player, np.random.default_rng(0))
    assert twin.view(None) != table.view(None)
    assert addams_agents.analyse(twin, games=50) == addams_agents.analyse(table, games=50)


def test_analyse_gives_a_win_rate_that_can_be_worked_out():
    """One duel is left, and seat 0's only card is any of those that seat 1 can't see."""
    position = {
        "game": HAND,
        "options": {"deck": [2, 2, 1, 0], "hand_size": 2, "max_cycles": 9},
        "cycles": 8,
        "player": 1,
        "player_0": {"hand": 1, "unseen_pile": 0},
        "player_1": {"hand": "G C", "unseen_pile": 2},
    }
    analysis = addams_agents.analyse(position, "random", games=9000)
    # It is one of G, M and M. Gomez takes a Morticia, and a match leaves seat 0 with no card.
    chances = {"play_gomez": 1, "play_children": 1 / 3}
    assert analysis.seat == 1
    for score in analysis.actions:
        assert score.low <= chances[score.name] <= score.high
        assert score.truncated == round(9000 * (1 - score.win_rate))


def test_analyse_agrees_with_games_that_start_from_the_position():
    """One draws the hidden cards from an observation, and the other from the file."""
    game, size = addams_env.game("family_reunion", position=TRAP_DOOR), 1000
    scores = {s.name: s for s in addams_agents.analyse(TRAP_DOOR, "random", games=size).actions}
    for name in ("go_to_8_granny", "go_to_13_pick_up_guest", "go_to_23_bed_of_nails"):
        games = addams_env.batch(game, size, seed=1, autoreset=False)
        games.reset()
        games.step(np.full(size, scores[name].action))
        won = np.mean(games.playouts(1, seed=2)[:, 0] > 0)
        assert won == pytest.approx(scores[name].win_rate, abs=0.07)
    assert scores["go_to_8_granny"].low > scores["go_to_23_bed_of_nails"].high + 0.07


def test_a_notebook_shows_a_tables_picture_or_else_its_text(monkeypatch):
    class Printer:
        def text(self, shown):
            self.shown = shown

    table, printer = Table.from_file(LAST_GOMEZ), Printer()
    assert table._repr_png_().startswith(b"\x89PNG")
    assert Table(HAND)._repr_png_() is None
    renderer = watching.renderer
    monkeypatch.setattr(watching, "renderer", lambda module: renderer("not_installed"))
    assert table._repr_png_() is None
    table._repr_pretty_(printer, False)
    assert "hand: G W" in printer.shown
    assert "hand: ? ? ?" in printer.shown


@each_game
def test_a_game_can_be_filmed_from_the_middle(game):
    *_, start, _ = (table.to_dict() for table in random_positions(short(game, 30), 0))
    table = Table.from_dict(start, events=True)
    table.step(table.random_action())
    scenes = list(watching.film(replay(Record.from_table(table), events=True), None))
    assert (scenes[0].view, scenes[-1].view) == (
        Table.from_dict(start).view(None),
        table.view(None),
    )
    assert all(watching.renderer("frames").frame(game, scene).any() for scene in scenes[:3])


def test_results_show_short_tables_in_which_a_name_stays_text():
    def policy(*arguments):
        return addams_env.random_policy(*arguments)

    policy.__name__ = "<script>alert(1)</script>"
    settings = {"position": LAST_GOMEZ, "games": 20}
    for result in (
        addams_agents.evaluate(HAND, policy, **settings),
        addams_agents.tournament(HAND, [policy, "random"], **settings),
        addams_agents.analyse(LAST_GOMEZ, policy, games=20),
        dataclasses.replace(addams_agents.survey(HAND, **settings), policy=policy.__name__),
    ):
        assert len(repr(result)) < 600
        assert policy.__name__ in repr(result)
        assert "<table>" in result._repr_html_()
        assert "&lt;script&gt;" in result._repr_html_()
        assert "<script>" not in result._repr_html_()


@pytest.mark.parametrize("game", [HAND, "family_reunion"])
def test_numpy_values_count_as_pythons_own(game):
    def with_numpy(data):
        if isinstance(data, dict):
            return {key: with_numpy(value) for key, value in data.items()}
        if isinstance(data, list):
            return [with_numpy(item) for item in data]
        if data in ("player_0", "player_1"):
            return np.int8(data[-1])
        return np.array(data)[()] if isinstance(data, int) else data

    table = Table(game)
    table.reset(0)
    for _ in range(15):
        table.step(table.random_action())
    assert Table.from_dict(with_numpy(table.to_dict())).to_dict() == table.to_dict()


def test_a_stored_record_that_starts_at_the_limit_still_opens():
    (record,) = read_records(Path(__file__).parent / "data" / "record-at-the-limit.jsonl")
    assert verify(record).truncated and len(record.actions) == 2


@pytest.mark.parametrize("name", addams_env.GAMES)
@pytest.mark.parametrize("below", [0, 2])
def test_a_game_whose_limit_was_lowered_in_play_loads_and_ends_alike(name, below):
    env = addams_env.env(name)
    env.reset(seed=0)
    while env.table.to_dict()["cycles"] < 4:
        env.step(env.table.random_action())
    env.max_cycles = env.table.to_dict()["cycles"] - below
    table, again = env.table, Table.from_dict(env.table.to_dict())
    assert again.is_playing and again.to_dict() == table.to_dict()
    while table.is_playing:
        table.step(table.random_action())
        again.step(again.random_action())
    assert again.truncated and Table.from_dict(again.to_dict()).to_dict() == table.to_dict()


def test_a_started_game_refuses_a_limit_that_its_position_has_reached():
    started = addams_env.game(HAND, position=WILDS | {"cycles": 5})
    for limit, message in (5, "this game is over"), (4, "past max_cycles of 4"):
        with pytest.raises(AddamsError, match=message):
            addams_env.game(started, max_cycles=limit)
