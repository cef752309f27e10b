"""`text_env` and graded decisions, which train a language model."""

import copy
import dataclasses
import json
import tracemalloc
from collections import defaultdict

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from gymnasium.utils.env_checker import check_env
from play import MIXED, each, pickled, random_nodes

import addams_env
from addams_agents import load_policy, text_policy
from addams_agents.cli import main
from addams_agents.policies.play import Seated
from addams_agents.recording import record_games
from addams_env import AddamsError, BasePolicy, IllegalActionError, Table, position, text_env
from addams_env.games.reunion.state import CHOICE_NAMES
from addams_env.offline.decisions import INVALID_REWARD, export_decisions, regret_reward
from addams_env.records import Record, RecordError, stream_records, write_records
from addams_env.seating.slots import Slots

FIVE = addams_env.game("five")
HAND = addams_env.game("card_game_hand", players=3, max_cycles=12)
PICKUP = addams_env.game("card_game_pickup", max_cycles=12)
REUNION = addams_env.game("family_reunion", players=3, max_cycles=80)
BOARDS = addams_env.game("family_reunion", edition=MIXED, observation="general", max_cycles=30)
either_length = pytest.mark.parametrize("short", [False, True], ids=["long", "short"])


def episode(env, seed):
    """Yields each prompt with its info, and then plays a random legal move."""
    prompt, info = env.reset(seed=seed)
    is_over = False
    while not is_over:
        yield prompt, info
        action = env.table.random_action() if env.table.is_playing else 0
        prompt, _, *ends, info = env.step(env.answer_for(action))
        is_over = any(ends)


def exported(records, folder, teacher, **settings):
    """Each split's lines."""
    counts = export_decisions(records, folder, teacher, **settings)
    found = {
        p.stem: list(map(json.loads, p.read_text().splitlines())) for p in sorted(folder.iterdir())
    }
    assert counts == {split: len(lines) for split, lines in found.items()}
    return found


def lines_of(*args, **settings):
    return [line for lines in exported(*args, **settings).values() for line in lines]


class Counting(BasePolicy):
    """A teacher whose values rise with the action's number."""

    def probabilities(self, observations, masks):
        weights = masks / (1 + np.arange(masks.shape[1]))
        return weights / weights.sum(axis=1, keepdims=True)

    def action_values(self, observations, masks):
        return np.where(masks, np.arange(masks.shape[1]) / 1000, np.nan)


@either_length
@each([HAND, PICKUP, REUNION, BOARDS])
def test_the_answer_for_each_legal_action_plays_that_action(game, short):
    env, kinds = text_env(game, short=short), set()
    for seed in range(8 if game is REUNION else 1):
        for _, info in episode(env, seed):
            played = len(env.table.actions)
            kind = getattr(env.table.view(env.seat), "choice", None)
            if kind in kinds - {None}:
                continue
            kinds.add(kind)
            for action in np.flatnonzero(info["action_mask"]):
                twin = env.clone()
                assert twin.step(env.answer_for(action))[4]["is_valid"]
                assert twin.table.actions[played] == action
            with pytest.raises(IllegalActionError):
                env.answer_for(np.argmin(info["action_mask"]))
    assert game is not REUNION or kinds == set(CHOICE_NAMES)


@either_length
@each([HAND, REUNION, BOARDS])
def test_the_environment_the_export_and_text_policy_give_the_same_prompts(game, short, tmp_path):
    env, asked = text_env(game, short=short), []
    prompts = [prompt for prompt, _ in episode(env, 3)]
    lines = lines_of([Record.from_table(env.table)], tmp_path / "out", Counting(), short=short)
    assert [line["prompt"] for line in lines if line["seat"] == env.seat] == prompts

    policy = text_policy(lambda new: asked.extend(new) or [reply], game, short=short)
    seated, slots = Seated("model", policy, None), Slots(1, game.players, 0)
    (table := Table(game, events=True)).reset(3)
    for action in env.table.actions:
        reply = game.action_names[action]
        table.step(seated.ask_at(table, slots) if table.player == env.seat else action)
    assert asked == prompts != []


@each([FIVE, HAND, PICKUP, REUNION, BOARDS])
def test_a_short_prompt_keeps_the_view_the_moves_and_any_rules_that_change(game):
    long, short, observations = text_env(game), text_env(game, short=True), {}
    for seed in range(60 if game is FIVE else 2):
        for (whole, _), (brief, info) in zip(
            episode(long, seed), episode(short, seed), strict=True
        ):
            view_and_moves = whole.split("The game now:\n")[1].split("\n\nChoose one")[0]
            assert view_and_moves in brief and "What you have seen" not in brief
            assert (short.table.game_on_board.checked_rulebook() in brief) == bool(game.boards)
            seen = info["observation"].tobytes()
            assert observations.setdefault(brief, seen) == seen


def test_rollouts_of_a_seed_differ_only_by_the_replies():
    opponents = [Counting(), addams_env.random_policy]
    used, fresh = (text_env(REUNION, opponents=opponents) for _ in range(2))
    list(episode(used, 1))
    first, again, other = (
        [prompt for prompt, _ in episode(env, seed)]
        for env, seed in ((used, 2), (fresh, 2), (fresh, 3))
    )
    assert first == again != other


@each([FIVE, addams_env.game("card_game", max_cycles=30), REUNION])
def test_forced_moves_play_themselves_and_the_last_step_has_the_seats_result(game):
    env, results = text_env(game), set()
    for seed in range(30 if game is FIVE else 3):
        _, info = env.reset(seed=seed)
        is_over = False
        while not is_over:
            legal = np.flatnonzero(info["action_mask"])
            assert len(legal) > 1 or not env.table.is_playing
            _, reward, terminated, truncated, info = env.step(env.answer_for(legal[0]))
            is_over = terminated or truncated
            assert is_over or reward == 0
        assert (reward, truncated) == (env.table.rewards()[env.seat], env.table.winner is None)
        results.add(reward)
        with pytest.raises(AddamsError, match="reset"):
            env.step("1")
    assert game is not FIVE or results == {-1, 0, 1}


def test_an_invalid_reply_forfeits_or_plays_at_random():
    strict, kind = text_env(REUNION), text_env(REUNION, on_invalid="random")
    for env in strict, kind:
        env.reset(seed=0)
        with pytest.raises(AddamsError, match="must be text"):
            env.step(1)
    played = len(kind.table.actions)
    assert strict.step("I choose 1")[1:4] == (-1, True, False)
    _, reward, terminated, _, info = kind.step(None)
    assert (reward, terminated, info["is_valid"]) == (0, False, False)
    assert len(kind.table.actions) > played == len(strict.table.actions)
    with pytest.raises(AddamsError, match="reset"):
        strict.step("1")


def test_it_is_a_gymnasium_environment_whose_copies_go_on_alone():
    check_env(text_env(HAND), skip_render_check=True)
    envs = gymnasium.vector.SyncVectorEnv([lambda: text_env(HAND)] * 2)
    env = text_env(HAND)
    assert envs.reset(seed=[4, 5])[0][1] == env.reset(seed=5)[0]
    twins = env.clone(), copy.deepcopy(env), pickled(env)
    assert {each.step("1")[0] for each in (env, *twins)} == {envs.step(("1", "1"))[0][1]}


@pytest.mark.parametrize(
    "settings",
    [{"on_invalid": "lose"}, {"short": "yes"}, {"history": 5, "short": True}, {"flatten": False}],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(AddamsError, match=next(iter(settings))):
        text_env(FIVE, **settings)


@pytest.mark.parametrize(
    "game", [HAND, REUNION, pytest.param(PICKUP, marks=pytest.mark.slow)], ids=lambda g: g.name
)
def test_no_prompt_value_or_label_changes_when_every_hidden_card_does(game, tmp_path):
    teacher, rng, differing = load_policy("champion", game), np.random.default_rng(0), 0

    def graded(node, name):
        start = position.describe(game, node.as_batch(0).raw_states()[0])
        record = Record.from_actions(addams_env.game(game, position=start), 0, node.moves[:1])
        return lines_of([record], tmp_path / name, teacher)

    nodes = [n for n in random_nodes(game, rng) if n.player is not None and len(n.moves) > 1]
    for number, node in enumerate(nodes[:12:2]):
        twin = node.resample(node.player, rng)
        assert graded(node, f"true{number}") == graded(twin, f"twin{number}")
        differing += str(twin.view(None)) != str(node.view(None))
    assert differing >= 3


def test_games_that_a_seat_cant_tell_apart_are_graded_alike_and_no_deal_is_in_both_splits(tmp_path):
    records = record_games(FIVE, ["random"], games=150)
    splits = exported(records, tmp_path / "out", load_policy("champion", FIVE), history=None)
    table, deals, hidden, grades = Table(FIVE), defaultdict(set), defaultdict(set), {}
    for split, lines in splits.items():
        for line in lines:
            table.reset(int(line["seed"]))
            deals[split].add(deal := str(table.view(None)))
            hidden[line["prompt"]].add(deal)
            grade = line["completion"], line["moves"]
            assert grades.setdefault(line["prompt"], grade) == grade
    assert deals["train"] and deals["test"] and not deals["train"] & deals["test"]
    assert sum(len(each) > 1 for each in hidden.values()) > 10


def test_a_line_has_the_teachers_own_opinion_of_each_reply(tmp_path):
    teacher, env, kinds = load_policy("champion", REUNION), text_env(REUNION), set()
    steps = [(env.clone(), info) for _, info in episode(env, 2)]
    lines = lines_of([Record.from_table(env.table)], tmp_path / "out", teacher)
    own = [line for line in lines if line["seat"] == env.seat]
    for line, (then, info) in zip(own, steps, strict=True):
        seen = info["observation"][None], info["action_mask"][None]
        values, legal = teacher.action_values(*seen)[0], np.flatnonzero(info["action_mask"])
        replies = [then.answer_for(action) for action in legal]
        assert [move["reply"] for move in line["moves"]] == replies
        assert line["completion"] == then.answer_for(teacher(*seen, np.random.default_rng(0))[0])
        rewards = regret_reward(replies, [line["moves"]] * len(legal))
        assert rewards == pytest.approx(values[legal] - np.nanmax(values), abs=2e-4)
        kinds.add(then.table.view(env.seat).choice)
    assert "trap_door" in kinds


def test_an_invalid_reply_gets_less_than_the_worst_move():
    moves = [{"number": 4, "name": "best", "value": 1}, {"number": 7, "name": "worst", "value": -1}]
    chat = [{"role": "assistant", "content": "So <answer>4</answer>"}]
    rewards = regret_reward([chat, "worst", "1", "4 or 7", ""], [moves] * 5, prompts=["?"] * 5)
    assert rewards == [0, -2, *[INVALID_REWARD] * 3] and INVALID_REWARD < -2


@pytest.mark.slow
def test_ten_times_the_decisions_take_no_more_memory(tmp_path):
    peaks, teacher = [], load_policy("champion", FIVE)
    for games in (1, 200, 2000):  # the first loads the code
        file = tmp_path / f"{games}.jsonl"
        write_records(file, record_games(FIVE, ["random"], games=games))
        tracemalloc.start()
        export_decisions(stream_records(file), tmp_path / str(games), teacher)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < 1.1 * peaks[1]


def test_the_command_writes_a_whole_folder_or_none(tmp_path):
    def export(*arguments, source="games.jsonl"):
        paths = str(tmp_path / source), str(tmp_path / "out")
        return CliRunner().invoke(main, ["export", *paths, *arguments])

    write_records(tmp_path / "games.jsonl", record_games(FIVE, ["random"], games=200))
    (tmp_path / "cut.jsonl").write_text((tmp_path / "games.jsonl").read_text()[:-9])
    assert "line 201" in export("--teacher", "champion", source="cut.jsonl").output
    assert "a probability and a value" in export("--teacher", "heuristic").output
    assert "needs --teacher" in export("--short").output
    assert "for Minari" in export("--teacher", "champion", "--policy", "random").output
    assert sorted(path.name for path in tmp_path.iterdir()) == ["cut.jsonl", "games.jsonl"]
    output = export("--teacher", "champion", "--short").output
    lines = (tmp_path / "out" / "test.jsonl").read_text().splitlines()
    assert f"and {len(lines)} test decisions" in output
    assert json.loads(lines[0])["completion"] in ("1", "2")
    assert "already exists" in export("--teacher", "champion").output


def test_what_cant_be_graded_is_refused(tmp_path):
    class Unsure(Counting):
        def action_values(self, observations, masks):
            return np.full(masks.shape, np.nan)

    five, other = (next(record_games(game, ["random"])) for game in (FIVE, HAND))
    for records, teacher, cause in [
        ([], Counting(), "no records"),
        ([five, other], Counting(), "can't go together"),
        ([five], "champion", "load_policy"),
        ([five], load_policy("champion", HAND), "was made for players 3"),
        ([five], Unsure(), "from -1 to 1"),
        ([Record.from_actions(FIVE, 0, [])], Counting(), "no seat had a choice"),
    ]:
        with pytest.raises(AddamsError, match=cause):
            export_decisions(records, tmp_path / "out", teacher)
    with pytest.raises(RecordError, match="result and winner"):
        export_decisions(
            [dataclasses.replace(five, result="abandoned")], tmp_path / "out", Counting()
        )
    assert not list(tmp_path.iterdir())
