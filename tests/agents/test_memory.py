"""Policies with memory, wherever a policy goes."""

import copy
import functools
import types

import auditor
import gymnasium
import numpy as np
import pytest
from auditor import GAME, Auditor
from click.testing import CliRunner
from gymnasium.vector import AutoresetMode
from play import LARGEST, each, first_legal, pickled, pickled_read_only

import addams_env
from addams_agents import evaluate, survey, tournament
from addams_agents.cli import main
from addams_agents.policies.play import PolicyError, Seated, play
from addams_agents.sb3 import AddamsVecEnv
from addams_env import AddamsError, random_policy

ID = "addams/card_game_hand-v0"


class Watcher:
    """Shows its turns to a function, and plays at random."""

    def __init__(self, look):
        self.look = look

    def act(self, turns, rng):
        self.look(turns)
        return random_policy(turns.observation, turns.action_mask, rng)


def test_in_the_arena_on_both_sides_of_the_table():
    policy = Auditor()
    result = evaluate(GAME, policy, policy, games=30, chunk_games=9)
    assert (policy.games, policy.decisions) == (3 * 30, round(result.mean_length * 30))
    assert max(policy.memory) < 3 * 9


def test_a_tournament_does_not_depend_on_threads_or_on_earlier_games():
    field = {"memory": Auditor(), "other": Auditor(), "random": "random"}
    game = addams_env.game(GAME, max_cycles=60)
    run = functools.partial(tournament, game, field, games=6, chunk_games=3, mixed=True)
    assert run(threads=1) == run(threads=2)


@pytest.mark.parametrize(
    ("command", "games"),
    [
        ("record card_game_hand {0} --games 5 --out games.jsonl", 15),
        ("stats card_game_hand --policy {0} --games 5", 15),
        ("play card_game_hand {0} {0} {0}", 3),
        ("evaluate card_game_hand {0} --games 6", 6),
    ],
)
def test_in_the_commands(tmp_path, monkeypatch, command, games):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(auditor, "auditor", Auditor())
    words = command.format("auditor:auditor") + " --players 3 --max-cycles 12"
    result = CliRunner().invoke(main, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output
    assert auditor.auditor.games == games


def test_in_training_as_both_the_opponent_and_the_judge(tmp_path, monkeypatch):
    from addams_agents.training.config import load_config
    from addams_agents.training.trainer import train

    monkeypatch.setattr(auditor, "auditor", Auditor())
    small = {"learning": {"games": 4, "rollout": 5}, "evaluation": {"times": 3, "games": 6}}
    options = {"players": 3, "max_cycles": 12}
    config = load_config(
        game=GAME.name, steps=60, opponents="auditor:auditor", options=options, **small
    )
    train(config, tmp_path / "run")
    assert auditor.auditor.games > 3 * 6 * 2 + 4 * 2


def advance(env, steps):
    for _ in range(steps):
        result = env.step(np.array(env.action_masks()).argmax(axis=-1))
        if isinstance(env, gymnasium.Env) and any(result[2:4]):
            env.reset()
    return result[0]


def environments(opponents):
    settings = {**GAME.options, "opponents": opponents}
    envs = [
        gymnasium.make(ID, **settings),
        gymnasium.make(ID, **settings),
        gymnasium.make_vec(ID, 3, **settings, on_illegal="random"),
        gymnasium.make_vec(ID, 3, **settings, autoreset_mode=AutoresetMode.SAME_STEP),
        AddamsVecEnv(GAME, 3, opponents=opponents, seed=0),
    ]
    for seed, env in enumerate(envs):
        env.reset() if isinstance(env, AddamsVecEnv) else env.reset(seed=seed)
    return envs


@pytest.mark.parametrize("others", [[], [first_legal]])
def test_as_the_opponent_of_several_environments_at_once(others):
    policy = Auditor()
    envs = environments([policy, *others])
    for _ in range(30):
        for env in envs:
            advance(env, 1)
        envs[2].step(np.zeros(3, int))  # replaced by random actions
    envs[3].reset(options={"reset_mask": np.array([True, False, False])})
    advance(envs[3], 5)
    assert policy.games > 25 and max(policy.memory) < 2 * 3 * 11


@each([addams_env.game(name, players=4, max_cycles=30) for name in addams_env.GAMES])
def test_a_vector_environment_tells_each_seat_what_a_single_one_does(game):
    """A batch finds its events by playing a game again, and a single game keeps its own."""

    def stories(mode):
        latest, told = {}, []

        def act(turns, rng):
            for row, slot in enumerate(turns.slot.tolist()):
                if turns.is_first[row]:
                    latest[slot] = []
                    told.append(latest[slot])
                latest[slot].append(turns.text(row))
            return turns.action_mask.argmax(axis=1)

        settings = {**game.options, "opponents": types.SimpleNamespace(act=act)}
        envs = gymnasium.make_vec(f"addams/{game.name}-v0", 3, mode, **settings)
        info = envs.reset(seed=[0, 1, 2])[1]
        for _ in range(25):
            info = envs.step(info["action_mask"].argmax(axis=1))[-1]
        return sorted(told)

    ours = stories("vector_entry_point")
    assert ours == stories("sync") and len(ours) > 3 * 3


def test_it_can_join_an_environment_whose_games_are_under_way():
    env, policy = AddamsVecEnv(GAME, 4, seed=0), Auditor()
    env.reset()
    advance(env, 3)
    env.learners.set_opponents(policy)
    advance(env, 30)
    assert policy.games >= 8


@pytest.mark.parametrize("copier", [copy.deepcopy, pickled, pickled_read_only])
def test_a_copy_of_an_environment_takes_the_memory_along(copier):
    for env in environments(Auditor()):
        advance(env, 3)
        twin = copier(env)
        assert (advance(env, 15) == advance(twin, 15)).all()


def test_clones_and_restores_take_the_memory_along():
    env = environments([Auditor(), first_legal])[0]
    advance(env, 3)
    snapshot = env.clone()
    advance(env.clone(seed=5), 15)
    future = advance(env, 15)
    for _ in range(2):
        env.restore(snapshot)
        assert (advance(env, 15) == future).all()


def test_slots_and_their_order_do_not_tell_which_rows_share_a_deal():
    """The arena plays a deal's games side by side, and two of them show a policy the same hand."""
    game, calls = addams_env.game(GAME, hand_size=6, max_cycles=1), {}

    def plain(observations, masks, rng):
        calls.setdefault("plain", observations)
        return first_legal(observations, masks, rng)

    for policy in plain, Watcher(lambda turns: calls.setdefault("memory", turns.observation)):
        evaluate(game, "random", policy, games=600)

    def alike(rows, gap):
        return (rows[gap:] == rows[:-gap]).all(axis=1).mean()

    assert alike(calls["plain"], 1) > 0.5
    assert max(alike(calls["memory"], gap) for gap in range(1, 10)) < 0.1


def test_a_seats_first_events_reach_back_past_choices_that_were_made_for_it():
    game, firsts = addams_env.game("family_reunion", players=2, max_cycles=5), []

    def look(turns):
        firsts.extend(turns.text(row) for row in np.flatnonzero(turns.is_first))

    survey(game, Watcher(look), games=10)
    assert firsts and all(t.startswith("The cards are dealt.\nplayer_0 plays as") for t in firsts)


def hidden_from(seat, game, events):
    """Which events' cards that seat has never seen, by following the piles' cards about."""
    if game.name == "family_reunion":
        piles = [[False] * sum(game.options["edition"].to_dict()["guest_cards"].values())] * 6
    else:
        piles = [[False] * len(range(s, 39, game.players)) for s in range(game.players)]
    for kind, who, detail in events[["kind", "seat", "detail"]].tolist():
        name, pile, is_seen = game.event_names[kind], piles[who], True
        if name in ("draw", "return"):
            is_seen = pile.pop(0) or who == seat
        if name in ("keep", "find") or (name == "flip" and game.name != "card_game_hand"):
            pile.pop(detail)
        if name in ("put_under", "return", "lose", "bury"):
            pile.append(is_seen)
        if name == "search" and who == seat:
            pile[:] = [True] * len(pile)
        yield not is_seen


@each(
    [
        *(addams_env.game(name, players=3, max_cycles=40) for name in addams_env.GAMES),
        addams_env.game("card_game_hand", hand_size=6, max_cycles=40),
        addams_env.game("family_reunion", edition=LARGEST, max_cycles=60),
    ]
)
def test_no_event_or_text_holds_a_hidden_card(game):
    seats, seen = {}, {}

    def look(turns):
        for row, slot in enumerate(turns.slot.tolist()):
            events = turns.events(row)
            seats[slot], seen[slot] = turns.seat(row), [*seen.get(slot, []), events]
            news = turns.text(row).splitlines()[: len(events)]
            assert [" a card" in line for line in news] == (events["value"] == -1).tolist()

    batch = addams_env.batch(game, 6, seed=0, autoreset=False)
    list(play(batch, [Seated("", Watcher(look), np.random.default_rng(0))], now=batch.reset()))
    hidden = 0
    for slot, pieces in seen.items():
        events = np.concatenate(pieces)
        expected = list(hidden_from(seats[slot], game, events))
        assert (events["value"] == -1).tolist() == expected and not events["game"].any()
        assert not events["detail"][expected].any()
        hidden += sum(expected)
    assert hidden or game.name in ("card_game", "card_game_pickup")


def test_events_are_refused_where_they_would_be_wrong():
    kept = []
    evaluate(GAME, Watcher(kept.append), games=3)
    with pytest.raises(AddamsError, match="inside act"):
        kept[0].events(0)
    with pytest.raises(PolicyError, match="row must be"):
        evaluate(GAME, Watcher(lambda turns: turns.text(len(turns))), games=3)
    batch = addams_env.batch(GAME, 1, seed=0, autoreset=False)
    step = batch.step(batch.reset().action_mask.argmax(axis=1))
    with pytest.raises(PolicyError, match="began in the middle"):
        next(play(batch, [Seated("late", Auditor(), np.random.default_rng(0))], now=step))


@pytest.mark.parametrize(
    ("answer", "cause"),
    [(lambda n: 1, "shape"), (lambda n: [0.5] * n, "integers"), (lambda n: [0] * n, "illegal")],
)
def test_a_bad_answer_is_named(answer, cause):
    policy = types.SimpleNamespace(act=lambda turns, rng: answer(len(turns)))
    with pytest.raises(PolicyError, match=f"policy SimpleNamespace failed.*{cause}"):
        evaluate(GAME, policy, games=6)


def test_a_callable_with_an_act_of_some_other_kind_is_still_called():
    class Plain:
        def __call__(self, observations, masks, rng):
            return self.act(masks)

        def act(self, masks):
            return masks.argmax(axis=1)

    class Both(Auditor):
        def __call__(self):
            raise NotImplementedError

    assert evaluate(GAME, Plain(), Both(), games=3).games == 3
