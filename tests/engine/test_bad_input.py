"""A mistake raises an error that names its cause, and leaves every game as it was."""

import pickle

import gymnasium
import numpy as np
import pytest

import addams_env
from addams_env import AddamsError, IllegalActionError

GAME = "card_game_hand"


def mistakes(*cases):
    return pytest.mark.parametrize(("mistake", "cause"), cases, ids=[case[1] for case in cases])


def assert_refused(thing, mistake, cause):
    before = pickle.dumps(thing)
    with pytest.raises(AddamsError, match=cause):
        mistake(thing)
    assert pickle.dumps(thing) == before


def dealt_batch(name=GAME, size=3, **settings):
    games = addams_env.batch(name, size, seed=0, **settings)
    games.reset()
    return games


def legal(games):
    return games.current().action_mask.argmax(axis=1)


def read_only(step):
    step.observation.flags.writeable = False
    return step


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("cardgame", {}, "Did you mean 'card_game'"),
        ("card_game", {"player": 3}, "Did you mean 'players'"),
        ("card_game", {"hand_size": 3}, "unknown card_game option 'hand_size'"),
        ("card_game_pickup", {"pickup": "random"}, "unknown card_game_pickup option"),
        ("card_game", {"pickup": "winner"}, "Did you mean 'winner_first'"),
        *(("card_game", {"players": n}, "from 2 to 4") for n in (1, 5, 2.0, "2", None)),
        *(("family_reunion", {"players": n}, "from 2 to 6") for n in (1, 7)),
        *((GAME, {"hand_size": n}, "from 1 to 6") for n in (0, 7, True)),
        *((GAME, {"max_cycles": n}, "from 1 to 1,000,000") for n in (0, 10**6 + 1)),
        ("family_reunion", {"edition": 3}, "edition must be a path"),
        ("family_reunion", {"edition": "missing.toml"}, "missing.toml: No such file"),
        (GAME, {"on_illegal": "ignore"}, "Choose from: raise, random"),
    ],
)
def test_every_constructor_refuses_a_bad_game_or_option(name, options, cause):
    makers = [addams_env.env, addams_env.parallel_env, lambda n, **o: addams_env.batch(n, 2, **o)]
    if name in addams_env.GAMES:
        makers.append(lambda n, **o: gymnasium.make(f"addams/{n}-v0", **o))
        makers.append(lambda n, **o: gymnasium.make_vec(f"addams/{n}-v0", 2, **o))
    for make in makers:
        with pytest.raises(AddamsError, match=cause):
            make(name, **options)


@pytest.mark.parametrize(
    "settings",
    [
        {"size": 0},
        {"size": 10**12},
        {"threads": 0},
        {"threads": 257},
        {"seed": -1},
        {"seed": 2**64},
    ],
    ids=str,
)
def test_a_batch_past_a_limit_is_refused_before_anything_is_allocated(settings):
    with pytest.raises(AddamsError, match=f"{next(iter(settings))} must be a whole number from"):
        addams_env.batch(GAME, **{"size": 2, **settings})


@pytest.mark.parametrize("events", [False, True])
@mistakes(
    (lambda b: b.step([*legal(b)[:2], 0]), r"0 \(wait\) is illegal for player_0 in game 2; legal"),
    (lambda b: b.step([*legal(b)[:2], -1]), "action -1 is illegal"),
    (lambda b: b.step(legal(b) + 64), r"action 6\d is illegal"),
    (lambda b: b.step(legal(b) + 2**32), r"action 429\d+ is illegal"),
    (lambda b: b.step([1, 1]), r"actions must have shape \(3,\)"),
    (lambda b: b.step(legal(b)[:, None]), r"not shape \(3, 1\)"),
    (lambda b: b.step(legal(b) * 1.0), "must be integers, not float64"),
    (lambda b: b.step(None), "must be integers, not object"),
    (lambda b: b.step([1], games=[3]), "games: 3 is not from 0 to 2"),
    (lambda b: b.step([1], games=[-1]), "games: -1 is not from 0 to 2"),
    (lambda b: b.step([1, 1], games=[1, 1]), "games: 1 is there twice"),
    (lambda b: b.step(legal(b), games=[True] * 3), "games must be integers, not bool"),
    (lambda b: b.step(legal(b), out=b.current([0])), "out.observation must be"),
    (lambda b: b.step(legal(b), out=read_only(b.current())), "must be a writable"),
    (lambda b: b.step(legal(b), out=np.zeros(3)), "out must be an earlier Step"),
    (
        lambda b: b.step(legal(b), out=(s := b.current())._replace(truncated=s.terminated)),
        "share memory",
    ),
    (
        lambda b: b.step(
            legal(b),
            out=(s := b.current())._replace(terminated=s.action_mask.ravel()[:3].view(bool)),
        ),
        "must not share",
    ),
    (lambda b: b.reset(seeds=[1, 2]), r"seeds must have shape \(3,\)"),
    (lambda b: b.reset(seeds=[1, 2, -3]), "seed must be a whole number"),
    (lambda b: b.observe(2), "seats: 2 is not from 0 to 1"),
    (lambda b: b.observe([0, 1]), "seats must have shape"),
    (lambda b: b.view(0, 2), "viewer must be"),
    (lambda b: b.view(3), "games: 3"),
    (lambda b: b.final_observation(0), "game 0 has not ended"),
    (lambda b: b.clone(games=[]), "the number of games"),
    (lambda b: b.playouts(10**9), "count must be"),
    (lambda b: b.restore(b.state()), "restore takes a clone"),
    (lambda b: b.restore(dealt_batch(size=4)), "cannot restore.*size=4"),
    (lambda b: b.restore(dealt_batch(players=3)), "cannot restore.*players=3"),
    (lambda b: b.restore(dealt_batch("family_reunion")), "cannot restore.*family_reunion"),
)
def test_in_a_batch(mistake, cause, events):
    assert_refused(dealt_batch(events=events), mistake, cause)


def test_on_illegal_random_still_refuses_what_is_no_action():
    assert_refused(dealt_batch(on_illegal="random"), lambda b: b.step([0, 0, 5]), "5 is not from")
    for make, actions in ((addams_env.env, 5), (addams_env.parallel_env, {"player_1": 5})):
        env = make(GAME, on_illegal="random")
        env.reset(seed=0)
        assert_refused(env, lambda e: e.step(actions), "action 5 is illegal")  # noqa: B023


def test_any_integer_type_and_layout_of_actions_will_do():
    games = dealt_batch()
    actions = legal(games)
    expected = games.clone().step(actions).observation
    forms = (
        actions.tolist(),
        actions.astype(np.uint8),
        actions.astype(">i4"),
        actions.repeat(2)[::2],
    )
    for form in forms:
        assert (games.clone().step(form).observation == expected).all()


@pytest.mark.parametrize("events", [False, True])
@mistakes(
    (lambda e: e.step(0), r"action 0 \(wait\) is illegal for player_0; legal actions: \d \(play_"),
    (lambda e: e.step(None), "action None is illegal"),
    (lambda e: e.step(1.0), "action 1.0 is illegal"),
    (lambda e: e.step(2**70), "action 118.* is illegal"),
    (lambda e: e.step(np.ones(2, int)), "action array.* is illegal"),
    (lambda e: e.reset(seed=-1), "seed must be"),
    (lambda e: e.observe("player_2"), "unknown agent 'player_2'"),
    (lambda e: e.text_view(0), "unknown agent 0"),
    (lambda e: e.restore(addams_env.env("card_game")), "restore takes a clone"),
    (lambda e: e.restore(addams_env.parallel_env(GAME)), "clone of a AddamsAECEnv"),
    (lambda e: setattr(e, "max_cycles", 0), "max_cycles must be"),
    (lambda e: e.table.observe(2), "seat must be .* not 2"),
    (lambda e: e.table.observe(0.5), "seat must be .* not 0.5"),
    (lambda e: e.table.allows(1, -1), "seat must be .* not -1"),
    (lambda e: e.table.view(7), "seat must be .* not 7"),
    (lambda e: e.table.text("player_0"), "seat must be .* not 'player_0'"),
)
def test_in_aec_and_its_table(mistake, cause, events):
    env = addams_env.env(GAME, events=events)
    env.reset(seed=0)
    assert_refused(env, mistake, cause)


@mistakes(
    (lambda e: e.step({"player_0": 1}), "None is illegal for player_1"),
    (lambda e: e.step({"player_1": 1}), "None is illegal for player_0"),
    (lambda e: e.step({"player_0": 1, "player_1": 0}), r"\(wait\) is illegal for player_1"),
    (lambda e: e.step(dict.fromkeys(e.agents, 1)), r"for player_2; legal actions: 0 \(wait\)"),
    (lambda e: e.step({"player_0": 1, "player_1": 1, "player_3": 0}), "unknown agent"),
    (lambda e: e.step([1, 1, 0]), "must be a dict by agent, not list"),
)
def test_in_parallel(mistake, cause):
    env = addams_env.parallel_env("card_game", players=3)
    env.reset(seed=0)
    assert_refused(env, mistake, cause)


@mistakes(
    (lambda e: e.step(e.action_masks().argmin(axis=-1)), r"\(wait\) is illegal"),
    (lambda e: e.reset(seed=-1), "seed must be"),
)
def test_in_gymnasium(mistake, cause):
    for env in (gymnasium.make(f"addams/{GAME}-v0"), gymnasium.make_vec(f"addams/{GAME}-v0", 3)):
        env.reset(seed=0)
        assert_refused(env, mistake, cause)


@pytest.mark.parametrize("make", [gymnasium.make, gymnasium.make_vec])
def test_bad_opponents_and_seats_are_named(make):
    with pytest.raises(AddamsError, match="load_policy turns a name into a policy"):
        make(f"addams/{GAME}-v0", opponents="heuristic")
    with pytest.raises(AddamsError, match="seat must be a whole number from 0 to 1"):
        make(f"addams/{GAME}-v0", seat=2)
    env = make(f"addams/{GAME}-v0", seat=1, opponents=lambda _, masks, rng: masks.argmin(axis=1))
    with pytest.raises(IllegalActionError, match="player_0"):
        env.reset(seed=0)
    with pytest.raises(AddamsError, match=r"call reset\(\)"):
        env.step(env.action_space.sample())
    with pytest.raises(AddamsError, match="unknown dtype 'int16'"):
        make(f"addams/{GAME}-v0", dtype=np.int16)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda: addams_env.batch(GAME, 1).step([1]),
        lambda: addams_env.batch(GAME, 2).reset(games=[0]),
        lambda: addams_env.batch(GAME, 1).state(),
        lambda: addams_env.env(GAME).step(1),
        lambda: addams_env.env(GAME).last(),
        lambda: addams_env.env(GAME).state(),
        lambda: addams_env.env(GAME).playouts(),
        lambda: addams_env.parallel_env(GAME).step({}),
        lambda: gymnasium.make(f"addams/{GAME}-v0").step(1),
        lambda: gymnasium.make_vec(f"addams/{GAME}-v0").step([1]),
    ],
)
def test_anything_before_a_reset_asks_for_one(mistake):
    with pytest.raises(AddamsError, match=r"call reset\(\)"):
        mistake()


@pytest.mark.parametrize(
    "write",
    [
        "game.rules['players'] = 100",
        "game.rules.flags.writeable = True",
        "game.rules = game.rules.copy()",
        "game.options['players'] = 6",
        "game.options.update(players=6)",
        "game.players = 6",
        "game.action_names = ()",
        "game.observation_layout.size = 1",
        "game.observation_layout.high[0] = 100",
        "game.observation_layout.slices.clear()",
        "game.edition.guest_cards['lois'] = 60",
        "addams_env.Table(game).game = addams_env.game('card_game')",
        "addams_env.batch(game, 1).game = addams_env.game('card_game')",
    ],
)
def test_what_compiled_code_trusts_cannot_be_written_to(write):
    game = addams_env.game("family_reunion")
    with pytest.raises((ValueError, AttributeError)):
        exec(write)
    assert game == addams_env.game("family_reunion")


def test_a_steps_inputs_may_be_the_array_that_it_overwrites():
    games = dealt_batch("card_game", 2)
    games.step([1], games=[0])
    twin, out = games.clone(), games.current()
    assert out.player.tolist() == [1, 0]
    expected = twin.step([1, 1], games=[1, 0])
    assert all(map(np.array_equal, games.step([1, 1], games=out.player, out=out)[:6], expected[:6]))
