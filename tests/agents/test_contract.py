"""Every kind of policy meets every user of policies, and a new kind needs no other change."""

import copy
import functools
import re
import sys
import types

import gymnasium
import numpy as np
import pytest
from click.testing import CliRunner
from favourites import Favourites
from sb3_contrib import RecurrentPPO
from stable_baselines3 import DQN, PPO

import addams_agents
import addams_env
from addams_agents import analyse, evaluate, exploit, exploit_exactly, load_policy, sb3_policy
from addams_agents.cli import main
from addams_agents.recording import record_games
from addams_agents.sb3 import AddamsVecEnv
from addams_agents.solving.openspiel import to_openspiel
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train
from addams_env import AddamsError, BasePolicy, Cost, Table, random_policy
from addams_env.openspiel import as_bot, load_game

OPTIONS = {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 2}
GAME, ID = addams_env.game("card_game_hand", **OPTIONS), "addams/card_game_hand-v0"
FLAGS = [
    word for key, value in OPTIONS.items() for word in (f"--{key.replace('_', '-')}", str(value))
]
LIKING = {"liking": np.arange(1.0, 1 + len(GAME.action_names))}
TINY = {
    "steps": 8,
    "threads": 1,
    "learning": {"games": 4, "rollout": 2},
    "evaluation": {"games": 2},
}


class Reader:
    """Asks for all that a turn offers."""

    def act(self, turns, rng):
        for row in range(len(turns)):
            assert (
                turns.rulebook(row) and turns.text(row) and turns.view(row) and turns.game == GAME
            )
            assert (turns.board(row), turns.events(row).ndim) == (0, 1)
        return turns.action_mask.argmax(axis=1)


class Declared:
    """Not a `BasePolicy`, but with some of its attributes."""

    game, digest = GAME, "v1"

    def __call__(self, observations, masks, rng):
        return random_policy(observations, masks, rng)

    def probabilities(self, observations, masks):
        return masks / masks.sum(axis=1, keepdims=True)


def sb3(algorithm, network="MlpPolicy", **settings):
    return sb3_policy(algorithm(network, AddamsVecEnv(GAME, 1), seed=0, **settings), GAME)


def trained_network(folder):
    return train(load_config(game=GAME.name, options=OPTIONS, **TINY), folder / "run").folder


def saved(policy, path):
    policy.save(path)
    return path


LSTM = functools.partial(sb3, RecurrentPPO, "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 2})
# Each gives a policy, or a name for one.
KINDS = {
    "random": lambda _: "random",
    "heuristic": lambda _: "heuristic",
    "search-v1": lambda _: "search-v1@4",
    "search-v2": lambda _: "search-v2@4",
    "network": trained_network,
    "tabular": lambda _: addams_agents.solve(GAME).policy,
    "stored tabular": lambda at: saved(addams_agents.solve(GAME).policy, at / "a.safetensors"),
    "sb3": lambda _: sb3(PPO),
    "sb3 dqn": lambda _: sb3(DQN, buffer_size=1),
    "sb3 lstm": lambda _: LSTM(),
    "onnx": lambda at: saved(sb3(PPO), at / "a.onnx"),
    "onnx lstm": lambda at: saved(LSTM(), at / "a.onnx"),
    "text": lambda _: addams_agents.text_policy(lambda prompts: ["1"] * len(prompts), GAME),
    "function": lambda _: lambda observations, masks, rng: masks.argmax(axis=1),
    "declared": lambda _: Declared(),
    "memory": lambda _: Reader(),
    "new": lambda at: saved(Favourites(GAME, LIKING), at / "a.safetensors"),
}
WITH_MEMORY = {"tabular", "stored tabular", "sb3 lstm", "onnx lstm", "text", "memory"}
WITHOUT_PROBABILITIES = {"heuristic", "search-v1", "text", "function", "memory"}


@pytest.fixture(scope="module", params=KINDS)
def kind(request, tmp_path_factory):
    """Its label, a name for it, and the policy itself."""
    name = KINDS[request.param](tmp_path_factory.mktemp("kind"))
    with pytest.MonkeyPatch.context() as patch:
        if not isinstance(name, str) and not hasattr(name, "exists"):
            patch.setitem(sys.modules, "own", module := types.ModuleType("own"))
            module.policy, name = name, "own:policy"
        yield request.param, str(name), load_policy(name, GAME)


def later_choice():
    """A table at which the seat to act has a past, and two legal actions."""
    for seed in range(100):
        table = Table(GAME)
        table.reset(seed)
        for _ in range(2):
            table.step(table.random_action())
        if table.is_playing and table.observe(table.player)[1].sum() > 1:
            return table


def in_gymnasium(name, policy, folder):
    env = gymnasium.make(ID, opponents=policy, **OPTIONS).unwrapped
    env.reset(seed=0)
    twin = env.clone()
    while not any(twin.step(twin.action_masks().argmax())[2:4]):
        pass
    return True


def in_vectors(name, policy, folder):
    vectors = gymnasium.make_vec(ID, 3, opponents=[policy, random_policy], **OPTIONS)
    theirs = AddamsVecEnv(GAME, 3, opponents=policy)
    vectors.reset(seed=0), theirs.reset()
    steps = [env.step(env.action_masks().argmax(axis=1)) for env in [vectors, theirs] * 3]
    return any(step[2].any() for step in steps)


def as_openspiel_bot(name, policy, folder):
    game, rng = load_game(GAME), np.random.default_rng(0)
    state, bots = game.new_initial_state(), [as_bot(policy, game, seat, 0) for seat in range(2)]
    while not state.is_terminal():
        seat = state.current_player()
        state.apply_action(
            rng.choice(state.legal_actions()) if seat < 0 else bots[seat].step(state)
        )
    return True


def at_the_terminal(name, policy, folder):
    words = ["play", GAME.name, "human", name, "--hints", name, "--seed", "1", *FLAGS]
    done = CliRunner().invoke(main, words, input="hint\n1\nundo\n1\nhint\n1\n\n")
    assert done.exit_code == 0, done.output
    return "Game over" in done.output and done.output


def training(**settings):
    def run(name, policy, folder):
        given = copy.deepcopy(settings)
        given |= {"imitation": {"teacher": name}} if given else {"opponents": name}
        return train(load_config(game=GAME.name, options=OPTIONS, **TINY, **given), folder / "run")

    return run


def saving(name, policy, folder):
    is_onnx = "sb3" in type(getattr(policy, "scorer", None)).__module__
    path = folder / ("a.onnx" if is_onnx else "a.safetensors")
    addams_env.seating.policy.as_policy(policy).save(path)
    games = [evaluate(GAME, each, games=20) for each in (policy, path)]
    return (games[0].wins, games[0].draws) == (games[1].wins, games[1].draws)


USERS = {
    "evaluate": lambda name, policy, _: evaluate(GAME, policy, name, games=4).games,
    "tournament": lambda name, policy, _: addams_agents.tournament(
        GAME, {"a": policy, "b": "random"}, games=8
    ),
    "stats": lambda name, policy, _: addams_agents.survey(GAME, policy=policy, games=4),
    "record": lambda name, policy, _: list(record_games(GAME, [policy, name], games=2)),
    "exact": lambda name, policy, _: exploit_exactly(GAME, policy, samples=1).nash_conv < 2,
    "to_openspiel": lambda name, policy, _: to_openspiel(policy, load_game(GAME), samples=1),
    "search attack": lambda name, policy, _: exploit(GAME, name, attackers="search", games=2),
    "lookahead": lambda name, policy, _: exploit(GAME, name, attackers="lookahead", games=2),
    "analyse": lambda name, policy, _: analyse(later_choice(), policy, games=2).actions,
    "opinions": lambda name, policy, _: analyse(later_choice(), policy, games=0).opinions,
    "gymnasium": in_gymnasium,
    "vectors": in_vectors,
    "bot": as_openspiel_bot,
    "terminal": at_the_terminal,
    "opponent": training(),
    "teacher": training(learner="imitation"),
    "save": saving,
}
REFUSED = {
    "lookahead": (WITH_MEMORY, "has a memory"),
    "teacher": (WITH_MEMORY, "has a memory"),
    "analyse": ({"tabular", "stored tabular", "text", "memory"}, "from its deal|in the middle"),
    "opinions": (WITHOUT_PROBABILITIES, "games must be a whole number from 1"),
    "save": (WITHOUT_PROBABILITIES | {"random", "declared", "onnx", "onnx lstm"}, "can't be saved"),
}


@pytest.mark.parametrize("user", USERS)
def test_every_policy_works_everywhere_or_is_refused_in_one_line(kind, user, tmp_path):
    label, name, policy = kind
    refused, cause = REFUSED.get(user, ((), ""))
    if label in refused:
        with pytest.raises(AddamsError, match=cause) as refusal:
            USERS[user](name, policy, tmp_path)
        assert "\n" not in str(refusal.value)
    else:
        assert (result := USERS[user](name, policy, tmp_path))
        if user == "terminal":
            assert ("preference" in result) == (label not in WITHOUT_PROBABILITIES)


def test_a_policys_opinion_is_how_it_plays_in_the_exact_tree(kind):
    """Two routes to one figure: a table's game told again, and the walk of the whole tree."""
    label, _, policy = kind
    if label in WITHOUT_PROBABILITIES:
        return
    samples, table = 400 if "lstm" in label else 1, later_choice()
    measured = exploit_exactly(GAME, policy, samples=samples).policy
    own, exact = (analyse(table, each, games=0).opinions for each in (policy, measured))
    error = 0.15 if "lstm" in label else 1e-6
    assert {o.name: o.chance for o in own} == pytest.approx(
        {o.name: o.chance for o in exact}, abs=error
    )


def test_a_new_kind_gets_hints_exact_measurement_the_arena_and_saving(tmp_path):
    path = saved(Favourites(GAME, LIKING), tmp_path / "favourites.safetensors")
    assert re.search(r"%.*then you score about 75%", at_the_terminal(str(path), None, None))
    exact = exploit_exactly(GAME, path)
    assert (exact.samples, exact.weights) == (None, str(path))
    played = evaluate(GAME, exact.best_response, path, games=4000)
    assert played.score_low < 0.5 + exact.nash_conv / 4 < played.score_high
    assert (played.against["mode"], played.against["weights"]) == ("sampled", str(path))
    assert evaluate(GAME, Favourites(GAME, LIKING), games=2).policy["digest"]
    saved(Favourites(GAME, LIKING), tmp_path / "best.safetensors")
    found = addams_agents.survey(GAME, tmp_path, games=2)
    assert found.to_dict()["weights"] == str(tmp_path / "best.safetensors")
    assert found.weights in repr(found) and found.weights in found.lines()[1]
    with pytest.raises(AddamsError, match="was trained for hand_size 2, not 1"):
        load_policy(path, GAME, hand_size=1)


def test_a_file_of_an_unknown_kind_is_refused(tmp_path, monkeypatch):
    path = saved(Favourites(GAME, LIKING), tmp_path / "favourites.safetensors")
    monkeypatch.delitem(addams_agents.policies.stored.KINDS, "favourites-v1")
    with pytest.raises(AddamsError, match="unknown kind 'favourites-v1'"):
        load_policy(path, GAME)


def test_a_subclass_that_plays_otherwise_inherits_no_promises():
    class First(Favourites):
        def __call__(self, observations, masks, rng):
            return masks.argmax(axis=1)

    first = First(GAME, LIKING)
    assert (first.cost, first.is_thread_safe) == (Cost.UNKNOWN, False)
    assert evaluate(GAME, first, games=2).policy["digest"] is None
    plain = exploit_exactly(GAME, first.__call__, samples=1).nash_conv
    assert exploit_exactly(GAME, first, samples=1).nash_conv == plain


def test_a_subclass_may_use_its_parents_probabilities_and_is_measured_by_its_own_play():
    class Greedy(Favourites):
        def __call__(self, observations, masks, rng):
            super().__call__(observations, masks, rng)
            return self.probabilities(observations, masks).argmax(axis=1)

    solved = addams_agents.solve(GAME).policy

    class First(type(solved)):
        def act(self, turns, rng):
            return turns.action_mask.argmax(axis=1)

    first = First(GAME, solved.tensors["recalls"], solved.tensors["probabilities"])
    for policy, alike in (
        (Greedy(GAME, LIKING), Favourites(GAME, LIKING, deterministic=True)),
        (first, Reader()),
    ):
        found, wanted = (exploit_exactly(GAME, each, samples=1) for each in (policy, alike))
        assert found.nash_conv == wanted.nash_conv > 0
        with pytest.raises(AddamsError, match="games must"):  # it has no opinions
            analyse(later_choice(), policy, games=0)


def test_a_subclass_may_take_its_play_from_a_mixin_and_name_itself():
    class Remembering(Reader, BasePolicy):
        def __init__(self):
            self.name = "Lurch"

    class Even(Declared, BasePolicy):
        pass

    assert evaluate(GAME, Remembering(), games=2).policy["name"] == "Lurch"
    assert exploit_exactly(GAME, Even()).samples is None


def test_the_size_of_a_chunk_follows_from_the_declared_cost_alone():
    policy = Favourites(GAME, LIKING)
    for policy.is_thread_safe in True, False:
        sizes = [evaluate(GAME, policy, games=2).chunk_games for policy.cost in Cost]
        assert sizes == [8192, 8192, 64, 256]


@pytest.mark.parametrize(
    ("declared", "cause"),
    [
        ({"game": "card_game_hand"}, "game of Wrong must be an addams_env.Game"),
        ({"cost": "quick"}, "cost of Wrong must be an addams_env.Cost"),
        ({"action_values": lambda *_: [0, 0]}, "Wrong failed: action values must have shape"),
    ],
)
def test_a_wrong_declaration_is_named(declared, cause):
    wrong = type("Wrong", (BasePolicy,), {"probabilities": Declared.probabilities, **declared})
    with pytest.raises(AddamsError, match=cause):
        analyse(later_choice(), wrong(), games=0)


def test_wrong_probabilities_are_named():
    class Careless(BasePolicy):
        def probabilities(self, observations, masks):
            return np.full(masks.shape, 1 / masks.shape[1])

    for use in (evaluate, exploit_exactly, lambda _, policy: analyse(later_choice(), policy)):
        with pytest.raises(AddamsError, match=r"Careless failed.*must sum to 1"):
            use(GAME, Careless())


def test_an_equilibrium_is_refused_for_another_length():
    policy, longer = addams_agents.solve(GAME).policy, addams_env.game(GAME, max_cycles=3)
    env = gymnasium.make(ID, opponents=policy, seat=1, **OPTIONS).unwrapped
    env.max_cycles = 3
    for use in (
        lambda: evaluate(longer, policy),
        lambda: exploit_exactly(longer, policy),
        lambda: AddamsVecEnv(longer, 1, opponents=policy),
        env.reset,
    ):
        with pytest.raises(AddamsError, match="made for max_cycles 2, not 3"):
            use()


def test_attacks_and_analysis_go_by_score_where_games_are_drawn():
    attack = exploit(GAME, "random", attackers="search", games=400)
    assert attack.draws > 40 and attack.wins + attack.draws + attack.losses == 400
    assert attack.score == pytest.approx((attack.wins + attack.draws / 2) / 400)
    actions = analyse(later_choice(), "random", games=400).actions
    assert any(each.draws for each in actions)
    assert [each.score for each in actions] == pytest.approx(
        sorted(((each.wins + each.draws / 2) / 400 for each in actions), reverse=True)
    )
