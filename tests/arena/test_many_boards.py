"""Policies, the arena, training and the commands on a list of editions."""

import itertools
import json

import numpy as np
import pytest
from click.testing import CliRunner
from play import MIXED, SMALLEST, random_steps
from simulation import chunk_of

import addams_env
from addams_agents import evaluate, generalisation_gap, load_policy, survey, text_policy, tournament
from addams_agents.arena.entrants import enter
from addams_agents.arena.match import Match
from addams_agents.arena.standings import Standings
from addams_agents.arena.tally import Tally
from addams_agents.cli import main
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.network import Network
from addams_agents.policies.play import Seated, play
from addams_env import AddamsError, benchmark_editions, random_edition
from addams_env.engine.seeds import boards_of
from addams_env.textarena import AddamsTextEnv

QUICK = {"games": 2, "adjust_luck": False}
FEW = QUICK | {"games": 40}


def general(edition=MIXED, **options):
    return addams_env.game("family_reunion", edition=edition, observation="general", **options)


def decisions_in_both(game, board):
    """The same decisions on one board: from the game's observation, and from the standard one."""
    standard = addams_env.game(game.on_board(board), observation="standard")
    seeds = np.flatnonzero(boards_of(np.arange(64), len(game.boards)) == board)
    found = []
    for each in (game, standard):
        games, rng = addams_env.batch(each, len(seeds), autoreset=False), np.random.default_rng(0)
        steps = [games.reset(seeds)]
        for _ in range(15):
            steps.append(games.step(addams_env.random_policy(*steps[-1][:2], rng)))
        found.append([np.concatenate(column) for column in list(zip(*steps, strict=True))[:2]])
    return standard, *found


@pytest.mark.parametrize("board", range(len(MIXED)))
def test_clues_are_those_of_the_observations_own_board(board):
    game = general(players=3)
    standard, wide, narrow = decisions_in_both(game, board)
    features = ClueReader(standard).features(*narrow)
    assert (ClueReader(game).features(*wide)[:, : features.shape[1]] == features).all()
    assert (
        ClueReader(game).best_actions(*wide) == ClueReader(standard).best_actions(*narrow)
    ).all()


def test_a_policy_that_reads_clues_refuses_a_board_that_its_game_lacks():
    *_, step = random_steps(addams_env.batch(general(random_edition(99)), 2), 1)
    for name in ("heuristic", "search-v1@8"):
        with pytest.raises(AddamsError, match="observation 0 is not one of family_reunion"):
            load_policy(name, general())(step.observation, step.action_mask, None)


@pytest.mark.parametrize("name", ["heuristic", "search-v1@8"])
def test_a_loaded_policy_that_reads_clues_is_refused_before_it_meets_another_board(name):
    policy = load_policy(name, general(players=2, max_cycles=20))
    for edition in MIXED[1:], MIXED[2]:
        assert evaluate(general(edition, players=2, max_cycles=20), policy, **QUICK).games == 2
    for option, game in (
        ("edition", general([*MIXED, random_edition(99)], players=2)),
        ("edition", general(random_edition(99), players=2)),
        ("players", general(players=3)),
    ):
        with pytest.raises(AddamsError, match=f"was made for {option}"):
            evaluate(game, policy, **QUICK)


def test_luck_is_measured_on_several_boards_and_from_either_observation():
    game = general("test-v1:10", players=2)
    mixed = evaluate(game, "heuristic", games=4000)
    assert mixed.luck_adjusted and mixed.score_estimate.margin < 0.85 * mixed.plain.margin
    assert mixed.plain.low < mixed.win_rate < mixed.plain.high
    wide, narrow = (
        evaluate(game.on_board(0), "heuristic", games=200, observation=observation)
        for observation in ("general", "standard")
    )
    assert wide.score_estimate == narrow.score_estimate != narrow.plain


def test_general_weights_fit_every_edition_and_table_size(tmp_path):
    game = general(players=2)
    shapes = {"trunk.0": (4, game.observation_layout.size), "head": (len(game.action_names), 4)}
    tensors = {f"{name}.weight": np.ones(shape) for name, shape in shapes.items()}
    tensors |= {f"{name}.bias": np.ones(shape[0]) for name, shape in shapes.items()}
    Network(game, "observation", tensors).save(path := tmp_path / "w.safetensors")
    assert evaluate(general("test-v1:3", players=5), path, **FEW).games == 40
    with pytest.raises(AddamsError, match="trained for observation general, not standard"):
        load_policy(path, "family_reunion", players=2)


def test_weights_move_to_another_edition_of_their_shape_only_on_request(tmp_path):
    load_policy("champion-v1", "family_reunion").save(ours := tmp_path / "ours.safetensors")
    alike, smaller = (random_edition(1, spaces=spaces) for spaces in (32, 31))
    with pytest.raises(AddamsError, match="was trained for edition"):
        load_policy(ours, "family_reunion", edition=alike)
    load_policy(ours, "family_reunion", edition=alike, move=True).save(moved := tmp_path / "moved")
    assert evaluate("family_reunion", moved, edition=alike, games=400, adjust_luck=False).low > 0.25
    with pytest.raises(AddamsError, match="its layers don't fit"):
        load_policy(ours, "family_reunion", edition=smaller, move=True)
    with pytest.raises(AddamsError, match="was trained for game family_reunion"):
        load_policy(ours, "card_game_hand", move=True)


def test_training_on_some_boards_gives_weights_for_all(tmp_path):
    recipe = tmp_path / "recipe.toml"
    recipe.write_text("[ppo]\ngames = 64\nminibatch = 512\n[evaluation]\ntimes = 1\ngames = 8")
    command = f"train family_reunion --config {recipe} --steps 1024 --out {tmp_path}/run"
    options = "--players 2 --observation general --edition train-v1:5"
    result = CliRunner().invoke(main, f"{command} {options}".split())
    assert result.exit_code == 0, result.output
    assert len(evaluate(general(players=2), tmp_path / "run", **FEW).by_board) == len(MIXED)
    with pytest.raises(AddamsError, match="was trained for players 2, not 3"):
        load_policy(tmp_path / "run", general(players=3))


def test_the_arena_reports_each_board_as_it_would_alone():
    boards = [random_edition(5), SMALLEST]
    game = general([*boards, boards[0].to_dict() | {"name": "a copy"}], players=2, max_cycles=200)
    result = evaluate(game, "heuristic", games=6000, adjust_luck=False)
    assert len(result.by_board) == 2
    for index in range(2):
        alone = evaluate(game.on_board(index), "heuristic", games=12_000, seed=1, adjust_luck=False)
        rate = result.by_board[str(game.boards[index])]
        assert rate.low - 0.01 < alone.win_rate < rate.high + 0.01
        assert not result.low < alone.win_rate < result.high
    assert result.across_boards.value == result.plain_score.value
    assert result.across_boards.margin > 5 * result.score_estimate.margin
    assert "on boards like these 2" in str(result)
    assert f"{min(result.by_board.values()).high:.1%}) on the worst" in str(result)
    assert alone.across_boards is None and alone.by_board == {}


def test_the_interval_across_boards_covers_the_mean_of_the_boards_that_they_are_drawn_from():
    game, rng, deals = general("test-v1:20", players=2), np.random.default_rng(0), 1000
    match = Match(game, (enter("a", "random", game),) * 2, 0, deals, deals, None)
    seeds, covered = np.arange(deals, dtype=np.uint64), []
    for _ in range(400):
        rates = rng.uniform(0.3, 0.9, 20)[boards_of(seeds, 20)]
        winners = (rng.random((deals, 2)) > rates[:, None]).astype(np.int8)
        (tally := Tally(match)).add(chunk_of(winners, seeds=seeds), was_saved=False)
        covered.append([e.low < 0.6 < e.high for e in (tally.across_boards(0), tally.estimate(0))])
    across, within = np.mean(covered, axis=0)
    assert 0.92 < across < 0.98 and within < 0.5


def test_the_gap_needs_two_lists_that_share_no_board():
    seen, unseen, alone = (
        evaluate(general(edition, players=2), "heuristic", games=400, adjust_luck=False)
        for edition in ("train-v1:8", "test-v1:8", "test-v1:1")
    )
    gap = generalisation_gap(seen, unseen)
    assert gap.value == pytest.approx(seen.plain.value - unseen.plain.value)
    assert gap.low < gap.value < gap.high and gap.margin > seen.across_boards.margin
    with pytest.raises(AddamsError, match="among both the seen and the unseen"):
        generalisation_gap(seen, seen)
    with pytest.raises(AddamsError, match="several boards"):
        generalisation_gap(seen, alone)
    renamed = [each.to_dict() | {"name": "mine"} for each in benchmark_editions("train-v1", 2)]
    for message, edition, policies in (
        ("among both the seen and the unseen", renamed, ["heuristic"]),
        ("the same policy", "test-v1:8", ["random"]),
        ("the same opponent", "test-v1:8", ["heuristic", "heuristic"]),
    ):
        with pytest.raises(AddamsError, match=message):
            generalisation_gap(seen, evaluate(general(edition, players=2), *policies, **FEW))


def test_a_tournament_reports_its_boards(tmp_path, no_plots):
    standings = tournament(general(players=2), ["heuristic", "random"], **FEW, out=tmp_path)
    stored = json.loads((tmp_path / "results.json").read_text())
    assert Standings.stored(stored, "results") == standings
    assert len(stored["matches"]["heuristic"]["random"]["by_board"]) == len(MIXED)
    assert "on boards like these 4" in (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "score_across_boards" in (tmp_path / "results.csv").read_text(encoding="utf-8")


def test_a_survey_of_several_boards_has_every_figure_but_the_squares():
    mixed, alone = (survey(game, games=300) for game in (general(), general().on_board(0)))
    assert alone.figures.keys() - mixed.figures.keys() == {"landings"}
    assert sum(seat.win_rate for seat in mixed.seats) == pytest.approx(1 - mixed.truncated / 300)


def test_a_text_policy_is_told_of_the_board_in_play():
    def prompts_of(made_for, played):
        prompts = []
        policy = text_policy(
            lambda new: prompts.extend(new) or ["1"] * len(new), made_for, rules=""
        )
        evaluate(played, policy, **QUICK)
        return prompts

    ours, other = (general(e, players=2, max_cycles=30) for e in (None, random_edition(5)))
    assert prompts_of(ours, other) == prompts_of(other, other) != []


def test_text_on_several_boards_is_as_on_each_alone():
    def told_by_a_policy(game, seeds):
        prompts, games = [], addams_env.batch(game, len(seeds), autoreset=False)
        policy = text_policy(lambda new: prompts.extend(new) or ["[1]"] * len(new), game)
        list(play(games, [Seated("", policy, np.random.default_rng(0))], now=games.reset(seeds)))
        return prompts

    def told_by_textarena(game, seeds):
        env, prompts = AddamsTextEnv(game), []
        for seed in seeds:
            env.reset(2, seed)
            while env.table.is_playing:
                prompts.append(env.prompt())
                env.step(f"[{env.prompt().split('legal moves:')[-1].split(')')[0].strip()}]")
        return prompts

    game, seeds = general(players=2, max_cycles=12), list(range(6))
    boards = boards_of(np.array(seeds), len(MIXED))
    assert len(set(boards)) > 2
    for told in told_by_a_policy, told_by_textarena:
        alone = [told(game.on_board(board), [seed]) for seed, board in enumerate(boards)]
        assert sorted(told(game, seeds)) == sorted(itertools.chain(*alone)) != []


def test_commands_and_recipes_take_several_files_or_a_benchmark_set(tmp_path, monkeypatch):
    def run(command, typed=""):
        result = CliRunner().invoke(main, command.split(), input=typed)
        assert result.exit_code == 0, result.output
        return result.output

    monkeypatch.chdir(tmp_path)
    (folder := tmp_path / "in").mkdir()
    editions = benchmark_editions("test-v1", 2)
    for name, edition in zip("ab", editions, strict=True):
        addams_env.save_edition(folder / f"{name}.toml", edition)
    options = "family_reunion --players 2 --observation general"
    files, named = (
        json.loads(run(f"evaluate {options} heuristic --games 40 --no-adjust-luck --json {given}"))[
            "by_board"
        ]
        for given in ("--edition in/a.toml --edition in/b.toml", "--edition test-v1:2")
    )
    assert files == named and len(files) == 2
    command = f"evaluate {options} heuristic --games 40 --no-adjust-luck --unseen in/a.toml"
    both = f"{command} --unseen in/b.toml --edition train-v1:3"
    found = json.loads(run(f"{both} --json"))
    assert found["unseen"]["by_board"] == files and len(found["by_board"]) == 3
    assert f"gap      {100 * found['gap']['value']:+z.1f} (" in run(both)
    assert "needs a game on several boards" in CliRunner().invoke(main, command.split()).output
    assert "Guest pile" in run(f"play {options} --edition test-v1:2 heuristic", "rules\nquit\n")
    run(f"record {options} heuristic --edition test-v1:2 --games 3 --out games.jsonl")
    assert "lands on" in run("replay games.jsonl --game 2")
    from addams_agents.training.config import load_config

    for given in ('["a.toml", "b.toml"]', '"test-v1:2"'):
        recipe = f'game = "family_reunion"\n[options]\nobservation = "general"\nedition = {given}'
        (folder / "recipe.toml").write_text(recipe)
        assert load_config(folder / "recipe.toml").build_game().boards == editions
