"""Each stock wrapper gives the same values around our environments as around plain ones.

`make test-install` runs this on the lowest allowed versions too, where some wrappers don't exist.
"""

import functools
import importlib

import gymnasium
import numpy as np
import plain
import pytest
from play import each, first_legal

import addams_env

STEPS, SIZE = 250, 3
LEARNER = {"seat": plain.SEAT, "opponents": first_legal, "on_illegal": "random"}
FORM = {"flatten": True}
MODULES = {
    "single": "gymnasium.wrappers",
    "vector": "gymnasium.wrappers.vector",
    "sb3": "stable_baselines3.common.vec_env",
    "aec": "pettingzoo.utils.wrappers",
    "parallel": "pettingzoo.utils.wrappers",
}


def halved(value):
    return value / 2


def same(value):
    return value


def as_column(env):
    """An argument that depends on the environment."""
    space = getattr(env, "single_observation_space", env.observation_space)
    return (*(space("player_0") if callable(space) else space).shape, 1)


# A case is the wrappers to apply, innermost first: each a name, or a name and its arguments.
GYMNASIUM = [
    [("ClipReward", -0.25, 0.5)],
    [("DtypeObservation", np.float64)],
    ["FlattenObservation"],
    ["NormalizeObservation"],
    ["NormalizeReward"],
    ["NumpyToTorch"],
    ["RecordEpisodeStatistics"],
    [("RescaleObservation", np.float32(-1), np.float32(1))],
    [("ReshapeObservation", as_column)],
    [("TransformAction", same, None)],
    [("TransformObservation", halved, None)],
    [("TransformReward", halved)],
]
SINGLE = [
    [("ArrayConversion", np, np)],
    ["Autoreset"],
    [("DelayObservation", 2)],
    [("DiscretizeObservation", 3, True)],
    [("FrameStackObservation", 3)],
    [("MaxAndSkipObservation", 3)],
    ["OrderEnforcing"],
    ["PassiveEnvChecker"],
    [("RepeatAction", 2)],
    [("StickyAction", 0.5)],
    [("TimeLimit", 9), "TimeAwareObservation"],
]
VECTOR = [[("ArrayConversion", np, np)], ["RecordEpisodeStatistics", "DictInfoToList"]]
SB3 = [["VecCheckNan"], [("VecFrameStack", 3)], ["VecMonitor"], ["VecNormalize"]]
FLAT = "FlattenObservation{}V1"  # the wrappers that follow it take no Dict
PETTINGZOO = [
    [FLAT, "AgentIndicator{}V1"],
    [("ClipReward{}V1", -0.25, 0.5)],
    [("DelayObservation{}V1", 2)],
    [("FrameSkip{}V1", 2)],
    [FLAT, ("FrameStackV3", 3)],
    [FLAT, ("MaxObservation{}V1", 2)],
    [("MultiEpisode{}Env", 2)],
    [("NanNoop{}V1", 0)],
    ["NanRandom{}V1"],
    ["PadActionSpace{}V1"],
    [FLAT, "PadObservations{}V1"],
    [FLAT, ("DtypeObservation{}V1", np.float32)],
    [FLAT, "RescaleObservation{}V1"],
    [FLAT, ("ReshapeObservation{}V1", as_column)],
    [("StickyAction{}V1", 0.5)],
    ["Base{}Wrapper"],
]
AEC = [["AssertOutOfBoundsWrapper"], ["OrderEnforcingWrapper"], [("TerminateIllegalWrapper", -1)]]
PARALLEL = [[FLAT, "BlackDeathParallelV4"]]
CASES = {
    "single": GYMNASIUM + SINGLE,
    "vector": GYMNASIUM + VECTOR,
    "sb3": SB3,
    "aec": PETTINGZOO + AEC,
    "parallel": PETTINGZOO + PARALLEL,
}
# These want pictures, a renderer, continuous actions, a Dict or JAX, or only apply other wrappers.
INAPPLICABLE = """
    AddRender AddWhiteNoise Atari CaptureStdout ClipAction ClipOutOfBounds ColorReduction
    DiscretizeAction Filter Grayscale HumanRendering Jax NanZeros ObstructView RecordVideo
    RenderCollection RescaleAction Resize ScaleAction VecExtractDictObs VecTransposeImage
    VecVideoRecorder Vectorize
""".split()  # noqa: SIM905


def layers(kind, case):
    for layer in case:
        name, *arguments = [layer] if isinstance(layer, str) else layer
        yield name.format("Parallel" * (kind == "parallel")), arguments


def wrapped(env, kind, case):
    for name, arguments in layers(kind, case):
        try:
            wrapper = getattr(importlib.import_module(MODULES[kind]), name)
        except (AttributeError, ImportError, gymnasium.error.DependencyNotInstalled):
            pytest.skip(f"{name} is not installed")
        env = wrapper(env, *(value(env) if value is as_column else value for value in arguments))
    return env


def stored(observation, space):
    """As a learner's buffer holds it."""
    if isinstance(space, gymnasium.spaces.Dict):
        parts = [stored(observation[key], space[key]) for key in space]
        if "choice" not in space.spaces:
            return parts
        rows = parts[0].shape[:-1]  # Reunion's named fields, joined as in the flat array
        return np.concatenate([part.reshape(*rows, -1) for part in parts], axis=-1)
    return np.asarray(observation).astype(space.dtype)


def sent(actions, env):
    is_torch = type(env).__name__ == "NumpyToTorch"
    return importlib.import_module("torch").as_tensor(actions) if is_torch else actions


def totals(info):
    return [info["episode"][key] for key in "rl"] if "episode" in info else []


def play_single(game, wrap, is_ours, draw):
    ours = functools.partial(
        gymnasium.make, f"addams/{game.name}-v0", **game.options, **LEARNER, **FORM
    )
    env = wrap(ours() if is_ours else plain.PlainEnv(game))
    yield stored(env.reset(seed=0)[0], env.observation_space)
    for _ in range(STEPS):
        observation, reward, terminated, truncated, info = env.step(sent(draw(), env))
        yield stored(observation, env.observation_space), reward, terminated, truncated
        yield totals(info)
        if (terminated or truncated) and type(env).__name__ != "Autoreset":
            yield stored(env.reset()[0], env.observation_space)


def play_vector(game, wrap, is_ours, draw):
    if is_ours:
        env = wrap(
            gymnasium.make_vec(f"addams/{game.name}-v0", SIZE, **game.options, **LEARNER, **FORM)
        )
    else:
        env = wrap(gymnasium.vector.SyncVectorEnv([lambda: plain.PlainEnv(game)] * SIZE))
    yield stored(env.reset(seed=[*range(SIZE)])[0], env.observation_space)
    for _ in range(STEPS):
        observation, *outcome, info = env.step(sent(draw(SIZE), env))
        yield stored(observation, env.observation_space), outcome
        yield [*map(totals, info)] if isinstance(info, list) else totals(info)


def play_sb3(game, wrap, is_ours, draw):
    vec_env = pytest.importorskip(MODULES["sb3"])
    if is_ours:
        env = importlib.import_module("addams_agents.sb3").AddamsVecEnv(
            game, SIZE, **LEARNER, **FORM
        )
        env.seed(0)
    else:
        deals = addams_env.batch(game, SIZE, seed=0)
        deals.reset()
        env = vec_env.DummyVecEnv([lambda: plain.PlainEnv(game)] * SIZE)
        env._seeds = deals.seeds().tolist()  # `seed` can give only consecutive ones
    env = wrap(env)
    yield stored(env.reset(), env.observation_space)
    for _ in range(STEPS):
        observation, rewards, dones, infos = env.step(draw(SIZE))
        yield stored(observation, env.observation_space), rewards, dones
        for info in np.array(infos)[dones]:
            yield stored(info["terminal_observation"], env.observation_space)
            yield info["TimeLimit.truncated"], totals(info) * isinstance(env, vec_env.VecMonitor)


def play_aec(game, wrap, is_ours, draw):
    env = wrap(
        addams_env.env(game, on_illegal="random", **FORM) if is_ours else plain.PlainAECEnv(game)
    )
    for seed in range(4):
        env.reset(seed=seed)
        last_words = {}  # finished agents may be called in any order
        for agent in env.agent_iter():
            observation, reward, *flags, _ = env.last()
            result = stored(observation, env.observation_space(agent)), reward, flags
            if any(flags):
                last_words[agent] = result
            else:
                yield result
            env.step(None if any(flags) else draw())
        yield [last_words[agent] for agent in env.possible_agents]


def play_parallel(game, wrap, is_ours, draw):
    ours = functools.partial(addams_env.parallel_env, on_illegal="random", **FORM)
    env = wrap((ours if is_ours else plain.PlainParallelEnv)(game))
    for seed in range(4):
        results = env.reset(seed=seed)
        while True:
            seen, *outcome, _ = results
            for agent in env.possible_agents:
                yield stored(seen[agent], env.observation_space(agent)), [o[agent] for o in outcome]
            if not env.agents:
                break
            results = env.step({agent: draw() for agent in env.agents})


def numbers(value):
    if isinstance(value, list | tuple):
        return np.concatenate([[], *map(numbers, value)])
    return np.asarray(value).astype(float).ravel()


@each(
    [
        addams_env.game("card_game_pickup", players=4, max_cycles=30),
        addams_env.game("card_game_hand", max_cycles=25),
        addams_env.game("family_reunion", players=2, max_cycles=50),
    ]
)
@pytest.mark.parametrize(
    ("kind", "case"),
    [
        pytest.param(kind, case, id="-".join([kind, *(name for name, _ in layers(kind, case))]))
        for kind, cases in CASES.items()
        for case in cases
    ],
)
@pytest.mark.filterwarnings(
    "ignore:.*(precision lowered|already wrapped|render_mode|overflow encountered in cast)"
)
def test_a_stock_wrapper_gives_what_it_gives_on_a_plain_environment(kind, case, game):
    def values(is_ours):
        draw = functools.partial(np.random.default_rng(0).integers, 0, len(game.action_names))
        wrap = functools.partial(wrapped, kind=kind, case=case)
        return numbers([*globals()[f"play_{kind}"](game, wrap, is_ours, draw)])

    ours = values(is_ours=True)
    assert ours.any() and np.isfinite(ours).all()
    # Gymnasium keeps a running mean in the observations' own type, so float32 rounds a little.
    np.testing.assert_allclose(ours, values(is_ours=False), rtol=1e-3, atol=0.01)


# Wrappers that take a Dict must give what they give around the flat array.
@pytest.mark.parametrize(
    ("kind", "case"),
    [
        *((kind, ["FlattenObservation"]) for kind in ("single", "vector")),
        *((kind, ["RecordEpisodeStatistics"]) for kind in ("single", "vector")),
        *((kind, ["NumpyToTorch"]) for kind in ("single", "vector")),
        *(("single", case) for case in (["Autoreset"], ["PassiveEnvChecker"], [("TimeLimit", 9)])),
        ("single", [("DelayObservation", 2)]),
        *(("sb3", [name]) for name in ("VecCheckNan", "VecMonitor", "VecNormalize")),
        *((kind, [FLAT]) for kind in ("aec", "parallel")),
        *((kind, [("DelayObservation{}V1", 2)]) for kind in ("aec", "parallel")),
        *(("aec", case) for case in AEC),
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*(already wrapped|render_mode|unconventional shape)")
def test_a_stock_wrapper_gives_the_same_values_for_named_fields(kind, case, monkeypatch):
    game = addams_env.game("family_reunion", players=2, max_cycles=50)
    monkeypatch.setitem(globals(), "STEPS", 80)

    def values(flatten):
        monkeypatch.setitem(FORM, "flatten", flatten)
        draw = functools.partial(np.random.default_rng(0).integers, 0, len(game.action_names))
        wrap = functools.partial(wrapped, kind=kind, case=case)
        return numbers([*globals()[f"play_{kind}"](game, wrap, True, draw)])

    np.testing.assert_allclose(values(flatten=False), values(flatten=True), rtol=1e-3, atol=0.01)


@pytest.mark.parametrize("module", sorted(set(MODULES.values())))
def test_no_stock_wrapper_is_left_out(module):
    kinds = [kind for kind in MODULES if MODULES[kind] == module]
    covered = {name for kind in kinds for case in CASES[kind] for name, _ in layers(kind, case)}
    names = {name for name in pytest.importorskip(module).__all__ if name[0].isupper()}
    if kinds == ["sb3"]:
        names = {name for name in names if name.startswith("Vec") and "VecEnv" not in name}
    assert [name for name in names - covered if not name.startswith(tuple(INAPPLICABLE))] == []


@pytest.mark.parametrize("make", [addams_env.env, addams_env.parallel_env])
def test_a_pettingzoo_mask_is_not_normalised_along_with_its_observation(make):
    """SuperSuit hands these spaces to SB3 as they are."""
    vec_env = pytest.importorskip(MODULES["sb3"])
    env = plain.PlainEnv(addams_env.game("card_game_hand"))
    env.observation_space = make("card_game_hand").observation_space("player_0")
    with pytest.raises(ValueError, match="norm_obs_keys"):
        vec_env.VecNormalize(vec_env.DummyVecEnv([lambda: env]))
    assert env.observation_space["observation"].dtype == np.float32
