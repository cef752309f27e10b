"""The games through TextArena, on this machine alone."""

import copy
import random

import numpy as np
import pytest
import textarena as ta
from play import each_game, short

import addams_env
import addams_env.textarena
from addams_agents import text_policy
from addams_agents.policies.play import Seated
from addams_env import AddamsError
from addams_env.seating.slots import Slots


def started(game, seed=0, suffix="", **settings):
    env = ta.make(f"addams/{game.name}-v0{suffix}", **game.options, **settings)
    env.reset(num_players=game.players, seed=seed)
    return env


@each_game
def test_a_seed_plays_as_at_a_table_and_each_seat_hears_only_its_own_news(game):
    game, before = short(game, 40), random.getstate()
    env, table = started(game, 5, "-raw"), addams_env.Table(game, events=True)
    table.reset(5)
    done, kinds = False, ta.ObservationType
    while not done:
        seat, messages = env.get_observation()
        assert seat == table.player
        assert {sender for sender, *_ in messages} <= {ta.GAME_ID, seat}
        news = [text for _, text, kind in messages if kind == kinds.GAME_MESSAGE]
        assert "\n".join(news) == "\n".join(table.news(seat))
        (board,) = [text for _, text, kind in messages if kind == kinds.GAME_BOARD]
        assert str(table.view(seat)) in board
        table.step(action := table.random_action())
        done, _ = env.step(f"I think... <answer>{game.action_names[action]}</answer>")
    rewards, info = env.close()
    assert not table.is_playing and list(rewards.values()) == table.rewards()
    assert sum(each["turn_count"] for each in info.values()) == len(table.actions)
    assert random.getstate() == before


def test_the_default_prompt_is_text_policys_and_forgets_the_last_game():
    game, prompts = addams_env.game("family_reunion", players=2, max_cycles=40), []
    policy = text_policy(lambda asked: prompts.extend(asked) or [answer], game)
    env, table = started(game), addams_env.Table(game, events=True)
    for seed in range(2):
        env.reset(num_players=2, seed=seed)
        table.reset(seed)
        seated, slots = Seated("model", policy, np.random.default_rng(0)), Slots(1, 2, 0)
        while table.is_playing:
            answer = game.action_names[table.random_action()]
            table.step(seated.ask_at(table, slots))
            assert env.get_observation()[1] == prompts[-1]
            env.step(answer)


@pytest.mark.parametrize("players", [2, 4])
def test_a_seat_may_answer_again_once_and_then_forfeits(players):
    env = ta.make("addams/family_reunion-v0")
    env.reset(num_players=players, seed=0)
    assert not env.step(None)[0] and "Try again" in env.get_observation()[1]
    assert not env.step("[1]")[0] and "Try again" not in env.get_observation()[1]
    assert [env.step("Pass.")[0] for _ in range(2)] == [False, True]
    rewards, info = env.close()
    assert rewards[1] == -1 and sum(rewards.values()) == pytest.approx(0)
    assert [(info[n]["invalid_answers"], info[n]["invalid_move"]) for n in (0, 1)] == [
        (1, False),
        (2, True),
    ]
    with pytest.raises(AddamsError, match="call reset"):
        env.step("[1]")


@pytest.mark.parametrize(
    "wrapper", ["LLM", "GameBoard", "GameMessages", "GameMessagesAndCurrentBoard", "FirstLast"]
)
def test_textarenas_own_wrappers_show_the_rules_and_the_moves(wrapper):
    kind = getattr(
        ta.wrappers.ObservationWrappers.llm_observation_wrapper, f"{wrapper}ObservationWrapper"
    )
    env = ta.wrappers.ActionFormattingWrapper(kind(ta.make("addams/card_game_hand-v0-raw")))
    env.reset(num_players=2, seed=0)
    for _ in range(6):
        prompt = env.get_observation()[1]
        assert "secret hand of 3" in prompt and "1) play" in prompt
        assert not env.step("I choose <answer>1</answer>.")[0]
    assert not any(info["invalid_answers"] for info in env.close()[1].values())


def test_after_the_end_a_seat_is_shown_only_its_own_history_and_the_result():
    env = started(addams_env.game("card_game_hand", max_cycles=1))
    while not env.step("1")[0]:
        pass
    seat, prompt = env.get_observation()
    assert f"You are player_{seat}." in prompt and prompt.endswith("Nobody won in time.")


def test_a_copy_goes_on_alike_and_apart():
    env = started(addams_env.game("card_game_hand"))
    twin = copy.deepcopy(env)
    for each in (env, twin):
        for _ in range(5):
            each.step("1")
    assert env.get_observation() == twin.get_observation() and len(env.table.actions) == 5


def test_mistakes_are_named():
    with pytest.raises(AddamsError, match="call reset"):
        ta.make("addams/card_game-v0").step("1")
    with pytest.raises(AddamsError, match="call reset"):
        ta.make("addams/card_game-v0").get_observation()
    with pytest.raises(AddamsError, match="players"):
        ta.make("addams/card_game-v0").reset(num_players=5)
    with pytest.raises(AddamsError, match="num_players is 2, but players is 3"):
        ta.make("addams/card_game-v0", players=3).reset(num_players=2)
    with pytest.raises(AddamsError, match="must be text"):
        started(addams_env.game("card_game")).step(1)


def test_a_task_of_the_benchmark_has_an_id():
    assert ta.make("addams/five-v0-raw").game == addams_env.game("five")
