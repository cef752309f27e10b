"""SB3 models and ONNX files as policies."""

import functools
import json
import os
import subprocess
import sys

import gymnasium
import numpy as np
import onnx
import onnx.parser
import pytest
import torch
from play import pickled_read_only
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import A2C, DQN, PPO
from stable_baselines3.common.vec_env import VecNormalize

import addams_env
from addams_agents import evaluate, exploit, exploit_exactly, load_policy, sb3_policy, tournament
from addams_agents.policies.play import PolicyError, Seated, play
from addams_agents.policies.scoring import Scored
from addams_agents.sb3 import AddamsVecEnv
from addams_env import AddamsError

GAME = addams_env.game("card_game_pickup", max_cycles=12)  # only `wait` is ever illegal here
HAND, ID = addams_env.game("card_game_hand", max_cycles=12), "addams/card_game_hand-v0"


def decisions(game, policy):
    """Each seat's game as a list of (observation, mask, action), from two rounds of games."""
    found = {}
    for seed in range(2):
        batch = addams_env.batch(game, 4, seed=seed, autoreset=False)
        before = batch.reset()
        for move in play(batch, [Seated("", policy, np.random.default_rng(0))], now=before):
            for index, action in zip(move.games, move.actions, strict=True):
                row = before.observation[index], before.action_mask[index], action
                found.setdefault((seed, index, before.player[index]), []).append(row)
            before = batch.current()
    return found.values()


def build(algorithm, game=GAME, wrap=lambda env: env, **settings):
    env = wrap(AddamsVecEnv(game, 2, seed=0, on_illegal="random"))
    model = algorithm(
        "MlpLstmPolicy" if algorithm is RecurrentPPO else "MlpPolicy", env, **settings
    )
    for name, values in model.policy.named_parameters():
        values.data.normal_(0, 0.5 if "weight" in name else 0.01)  # so that every input counts
    head = model.q_net.q_net[-1] if algorithm is DQN else model.policy.action_net
    head.bias.data[0] = -1000  # so that its own `predict` needs no mask
    return model


@pytest.mark.parametrize(
    ("algorithm", "settings"),
    [
        (PPO, {}),
        (A2C, {"wrap": VecNormalize}),
        (MaskablePPO, {}),
        (DQN, {"buffer_size": 1, "policy_kwargs": {"activation_fn": torch.nn.Tanh}}),
        (RecurrentPPO, {"policy_kwargs": {"lstm_hidden_size": 16, "n_lstm_layers": 2}}),
    ],
)
def test_an_sb3_model_plays_as_its_own_predict_does(algorithm, settings):
    model, compared = build(algorithm, seed=0, **settings), []
    normalizer = model.get_vec_normalize_env()
    if normalizer:
        model.env.reset()
    for rows in decisions(GAME, sb3_policy(model, GAME, deterministic=True)):
        state = None
        for seen, mask, action in rows:
            seen = normalizer.normalize_obs(seen) if normalizer else seen
            own, state = model.predict(seen, state, deterministic=True)
            assert mask[action] and own == action
            compared.append(action)
    assert len(compared) > 20 and len(set(compared)) == 2


def narrow_normalizer(env):
    """With figures that change every value, and a limit that cuts some."""
    env = VecNormalize(env, clip_obs=1.5)
    env.reset()
    env.obs_rms.mean[:], env.obs_rms.var[:] = 0.3, np.linspace(0.1, 2, len(env.obs_rms.var))
    return env


@pytest.mark.parametrize(
    ("algorithm", "settings", "mode"),
    [
        (DQN, {"buffer_size": 1, "wrap": narrow_normalizer}, "deterministic"),
        (MaskablePPO, {"n_steps": 2, "batch_size": 4}, "sampled"),
        (PPO, {"wrap": narrow_normalizer, "deterministic": True}, "deterministic"),
        (RecurrentPPO, {"policy_kwargs": {"lstm_hidden_size": 4, "n_lstm_layers": 2}}, "sampled"),
    ],
)
def test_a_saved_sb3_policy_plays_as_it_did(tmp_path, algorithm, settings, mode):
    settings, path = dict(settings), tmp_path / "agent.onnx"
    deterministic = settings.pop("deterministic", False)
    model = build(algorithm, HAND, seed=0, **settings)
    if algorithm is MaskablePPO:
        model.learn(4)  # which leaves tensors that can't be copied
    policy = sb3_policy(model, HAND, deterministic=deterministic)
    policy.save(path)
    live, shared = (decisions(HAND, each) for each in (policy, load_policy(path, HAND)))
    actions = [[row[2] for rows in games for row in rows] for games in (live, shared)]
    assert actions[0] == actions[1] and len(set(actions[0])) > 2
    assert evaluate(HAND, path, games=2).policy["mode"] == mode
    with pytest.raises(AddamsError, match="already exists"):
        policy.save(path)
    with pytest.raises(AddamsError, match=r"end .* in \.onnx"):
        policy.save(tmp_path / "agent.safetensors")
    with pytest.raises(AddamsError, match="was trained for hand_size 3"):
        load_policy(path, HAND, hand_size=2)


@pytest.mark.filterwarnings("ignore")
def test_sb3s_own_files_are_refused_with_the_way_to_share(tmp_path):
    class Usual(torch.nn.Module):
        """As SB3's guide to exporting has it."""

        def __init__(self, policy):
            super().__init__()
            self.policy = policy

        def forward(self, observation):
            return self.policy(observation, deterministic=True)

    model, seen = build(PPO), torch.zeros(1, GAME.observation_layout.size)
    model.save(tmp_path / "model")
    torch.onnx.export(Usual(model.policy), seen, tmp_path / "model.onnx", dynamo=False)
    for name in ("model.zip", "model.onnx"):
        with pytest.raises(AddamsError, match=r"sb3_policy\(model, GAME\)\.save"):
            load_policy(tmp_path / name, GAME)


def test_onnx_runtime_is_loaded_with_its_telemetry_off_unless_the_user_says(tmp_path):
    stand_in = "import os; print(os.environ['ORT_DISABLE_TELEMETRY'], flush=True); os._exit(0)"
    (tmp_path / "onnxruntime.py").write_text(stand_in)
    unset = {key: value for key, value in os.environ.items() if key != "ORT_DISABLE_TELEMETRY"}
    command = [sys.executable, "-c", "import addams_agents.policies.onnx_model"]
    for own, seen in ({}, b"1"), ({"ORT_DISABLE_TELEMETRY": "0"}, b"0"):
        done = subprocess.run(command, cwd=tmp_path, env=unset | own, capture_output=True)
        assert done.stdout.strip() == seen


def test_an_sb3_model_samples_legal_actions_from_our_generator():
    policy = sb3_policy(build(RecurrentPPO, HAND, policy_kwargs={"lstm_hidden_size": 4}), HAND)
    first = evaluate(HAND, policy, games=8)
    assert first == evaluate(HAND, pickled_read_only(policy), games=8)
    assert (first.policy["name"], first.policy["mode"]) == ("RecurrentPPO", "sampled")


def test_an_sb3_model_is_measured_exactly_as_it_samples():
    game = addams_env.game(HAND, deck="2-1-1-1", hand_size=2, max_cycles=2)
    model = build(PPO, game, seed=0)
    model.policy.action_net.weight.data /= 4  # so that it is far from greedy
    policy = sb3_policy(model, game)
    exact, sampled = (exploit_exactly(game, p, samples=1000) for p in (policy, policy.__call__))
    assert (exact.samples, sampled.samples) == (None, 1000)
    assert exploit_exactly(game, model).nash_conv == exact.nash_conv
    assert exact.best_values == pytest.approx(sampled.best_values, abs=0.02)


@pytest.mark.parametrize("deterministic", [False, True])
def test_the_arena_takes_a_bare_model_as_it_takes_its_policy(deterministic):
    model = build(PPO, HAND, VecNormalize)
    policy = sb3_policy(model, HAND, deterministic=deterministic)
    bare = {"games": 40, "deterministic": deterministic}
    assert evaluate(HAND, model, **bare) == evaluate(HAND, policy, games=40)
    assert evaluate(HAND, "random", model, **bare) == evaluate(HAND, "random", policy, games=40)
    expected = tournament(HAND, [policy, "random"], games=40).win_matrix
    assert tournament(HAND, [model, "random"], **bare).win_matrix == expected


def test_a_bare_model_is_an_opponent_as_its_policy_is():
    model, seen = build(MaskablePPO, HAND), []
    for opponents in model, sb3_policy(model, HAND), "random":
        envs = AddamsVecEnv(HAND, 16, seed=0, opponents=[opponents])
        envs.reset()
        seen.append(np.array([envs.step(envs.action_masks().argmax(1))[0] for _ in range(8)]))
    assert (seen[0] == seen[1]).all() and (seen[0] != seen[2]).any()


def test_a_model_that_is_repeated_in_a_pool_is_asked_once_a_step():
    model, calls = build(MaskablePPO, HAND), []
    model.policy.action_net.register_forward_hook(lambda *_: calls.append(None))
    counts = []
    for copies in 1, 8:
        envs = AddamsVecEnv(HAND, 64, seed=0, opponents=[model] * copies)
        calls.clear()
        envs.reset()
        envs.step(envs.action_masks().argmax(1))
        counts.append(len(calls))
    assert counts[0] == counts[1] > 0


def test_a_model_is_told_how_to_be_attacked_or_to_meet_its_like():
    model = build(PPO, HAND)
    with pytest.raises(AddamsError, match=r"sb3_policy.*save"):
        exploit(HAND, model)
    with pytest.raises(AddamsError, match=r"called PPO.*dict"):
        tournament(HAND, [model, model])


def test_an_sb3_model_that_does_not_fit_is_refused(tmp_path):
    model = build(PPO, HAND, VecNormalize, n_steps=2, batch_size=4).learn(4)
    with pytest.raises(AddamsError, match="made for hand_size 3, not 2"):
        sb3_policy(model, HAND, hand_size=2)
    model.save(tmp_path / "model")
    loaded = PPO.load(tmp_path / "model")
    with pytest.raises(AddamsError, match="takes observations of shape"):
        sb3_policy(loaded, GAME)
    for bare in loaded, PPO.load(tmp_path / "model", AddamsVecEnv(HAND, 2)):
        with pytest.raises(AddamsError, match="pass its VecNormalize"):
            sb3_policy(bare, HAND)
    with pytest.raises(AddamsError, match="normalizer must be a VecNormalize"):
        sb3_policy(loaded, HAND, normalizer="normalizer.pkl")
    with pytest.raises(AddamsError, match="pass its VecNormalize to sb3_policy"):
        evaluate(HAND, loaded)
    with pytest.raises(AddamsError, match="needs no loading"):
        load_policy(loaded, HAND)
    assert callable(sb3_policy(loaded, HAND, normalizer=model.env))
    with pytest.raises(AddamsError, match="takes a PPO, A2C or DQN model"):
        sb3_policy("model.zip", HAND)
    scaled = gymnasium.wrappers.NormalizeObservation(gymnasium.make(ID))
    with pytest.raises(AddamsError, match="scaled observations, or"):
        sb3_policy(PPO("MlpPolicy", scaled), HAND)


def test_a_model_that_trained_on_plain_observations_needs_no_normalizer(tmp_path):
    rewards_only = functools.partial(VecNormalize, norm_obs=False)
    for model in build(DQN, HAND, buffer_size=8), build(A2C, HAND, rewards_only):
        model.learn(4).save(tmp_path / "model")
        policy = sb3_policy(type(model).load(tmp_path / "model"), HAND)
        assert evaluate(HAND, policy, games=2).games == 2


def test_clones_of_an_environment_share_a_network_and_not_its_memory():
    model = build(RecurrentPPO, HAND, policy_kwargs={"lstm_hidden_size": 16}, seed=0)
    env = gymnasium.make(ID, opponents=sb3_policy(model, HAND, deterministic=True))
    env.reset(seed=0)

    def future(env):
        return [env.step(env.action_masks().argmax())[0].tolist() for _ in range(8)]

    future(env)
    twin, later = env.clone(), env.clone()
    expected = future(env)
    assert future(twin) == expected
    model.policy.action_net.weight.data *= -1
    assert future(later) != expected


WIDTH, ACTIONS = HAND.observation_layout.size, len(HAND.action_names)
WEIGHTS = np.random.default_rng(0).normal(size=(WIDTH, ACTIONS)).astype(np.float32)
LINEAR = f"(float[N, {WIDTH}] x) => (float[N, {ACTIONS}] y) {{ y = MatMul(x, w) }}"
SUMMING = f"""
    (float[N, {ACTIONS}] memory, int8[N, {WIDTH}] x, bool[N, {ACTIONS}] action_mask)
    => (float[N, {ACTIONS}] next_memory, float[N, {ACTIONS}] y) {{
        f = Cast<to=1>(x)  now = MatMul(f, w)  next_memory = Add(memory, now)
        y = Where(action_mask, next_memory, memory)
    }}"""


@pytest.fixture
def save(tmp_path):
    def save(graph=LINEAR, weights=WEIGHTS, fit=None, **keywords):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": 18]> net {graph}')
        model.graph.initializer.append(onnx.numpy_helper.from_array(weights, "w"))
        onnx.helper.set_model_props(model, {"addams_fit": json.dumps(fit)} if fit else {})
        onnx.save(model, tmp_path / "agent.onnx", **keywords)
        return str(tmp_path / "agent.onnx")

    return save


@pytest.mark.parametrize(
    "graph",
    [LINEAR, LINEAR.replace(f"{WIDTH}]", "M]"), SUMMING],
    ids=["plain", "any width", "memory"],
)
def test_an_onnx_file_plays_as_its_graph_says(save, graph):
    policy = load_policy(save(graph, fit=HAND.fit), HAND, deterministic=True)
    for rows in decisions(HAND, pickled_read_only(policy)):
        seen, masks, actions = map(np.array, zip(*rows, strict=True))
        scores = (seen @ WEIGHTS).cumsum(axis=0) if graph is SUMMING else seen @ WEIGHTS
        assert (np.where(masks, scores, -np.inf).argmax(axis=1) == actions).all()


def test_an_onnx_file_samples_from_the_softmax_of_its_legal_scores(save):
    step = addams_env.batch(HAND, 1, seed=1).reset()
    rows = (array.repeat(20_000, axis=0) for array in step[:2])
    actions = load_policy(save(weights=WEIGHTS / 8), HAND)(*rows, np.random.default_rng(0))
    odds = (np.exp(step.observation @ WEIGHTS / 8) * step.action_mask)[0]
    assert np.count_nonzero(odds) > 1
    shares = np.bincount(actions, minlength=ACTIONS) / len(actions)
    assert shares == pytest.approx(odds / odds.sum(), abs=0.015)


def test_large_scores_of_a_narrow_type_are_sampled_evenly():
    policy = Scored(HAND, lambda _, m, memory: (np.float16(300) * m, memory), 0, False)
    seen = np.zeros((20_000, HAND.observation_layout.size), np.int8)
    actions = policy(seen, np.ones((len(seen), ACTIONS), np.int8), np.random.default_rng(0))
    assert np.bincount(actions) / len(actions) == pytest.approx(1 / ACTIONS, abs=0.01)


def test_an_onnx_file_moves_to_other_options_on_request(save):
    moved = load_policy(save(fit=HAND.fit | {"pickup": "winner_first"}), HAND, move=True)
    assert evaluate(HAND, moved, games=2).games == 2


def test_a_result_names_the_onnx_files_content(save):
    first, second = (evaluate(HAND, save(weights=w), games=2).policy for w in (WEIGHTS, -WEIGHTS))
    assert first["digest"] != second["digest"] and first["mode"] == "sampled"
    with pytest.raises(PolicyError, match="aren't finite"):
        evaluate(HAND, save(weights=WEIGHTS * np.nan), games=2)


@pytest.mark.parametrize(
    ("file", "cause"),
    [
        ({"graph": LINEAR.replace(str(WIDTH), "7"), "weights": WEIGHTS[:7]}, "x is 7 wide"),
        ({"graph": LINEAR.replace("N", "1")}, "the first dynamic"),
        ({"graph": LINEAR.replace(f"{ACTIONS}]", "3]"), "weights": WEIGHTS[:, :3]}, "scores of"),
        ({"graph": SUMMING.replace("next_memory", "later")}, "go together"),
        ({"graph": SUMMING.replace("action_mask", "mask")}, "one input besides"),
        ({"graph": LINEAR.replace("MatMul", "mine.Python")}, "can't be used as an ONNX model"),
        ({"graph": LINEAR.replace("y = ", "y = RandomNormalLike(z) z = ")}, "are random"),
        ({"graph": LINEAR.replace("y = ", "y = Softmax(z) z = ")}, "are probabilities"),
        ({"fit": HAND.fit | {"hand_size": 2}}, "trained for hand_size 2, not 3"),
        ({"fit": ["card_game_hand"]}, "must be the JSON"),
        ({"save_as_external_data": True}, "weights in other files"),
    ],
)
def test_an_onnx_file_that_does_not_fit_is_refused(save, file, cause):
    with pytest.raises(AddamsError, match=rf"agent\.onnx.*{cause}"):
        load_policy(save(**file), HAND)


@pytest.mark.parametrize("content", [b"", b"not a model"])
def test_a_damaged_onnx_file_is_named(tmp_path, content):
    (tmp_path / "agent.onnx").write_bytes(content)
    with pytest.raises(AddamsError, match=r"agent\.onnx can't be used"):
        load_policy(tmp_path / "agent.onnx", HAND)
