"""`addams_env.jax` plays the batch's games, by Pgx's conventions, under JAX's transformations."""

import functools
import itertools
import subprocess
import sys

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from play import (
    ALL_OPTIONS,
    GENERAL,
    each,
    each_game,
    pickled,
    random_actions,
    random_positions,
    short,
)
from positions import with_other_secrets

import addams_env
import addams_env.jax
from addams_env.engine import chance, contract
from addams_env.engine.layout import Field
from addams_env.jax import keys_of, make
from addams_env.runtime.batch import MIN_GAMES_TO_FIX_RULES

jax.config.update("jax_num_cpu_devices", 2)

HAND = addams_env.game("card_game_hand", players=3, max_cycles=40)
REUNION = addams_env.game("family_reunion")
WILDS = {"game": "card_game_hand", "options": {"players": 3}, "player_0": {"hand": "W W W"}}
SEEDS = [0, 1, 2, 3, 4, 2**32, 2**63 + 5, 2**64 - 1]
FIELDS = "observation", "legal_action_mask", "current_player", "rewards", "terminated", "truncated"
env_of = functools.cache(make)


def keys(seed, count=8):
    return jax.random.split(jax.random.key(seed), count)


def same(first, second):
    return jax.tree.all(jax.tree.map(np.array_equal, first, second))


def row_of(state, row):
    return jax.tree.map(lambda leaf: np.asarray(leaf)[row], state)


def first_legal(state):
    return state.legal_action_mask.argmax(axis=-1)


def refused(message, method, *args):
    with pytest.raises((jax.errors.JaxRuntimeError, ValueError), match=message):
        jax.block_until_ready(method(*args))


def under_way(game, steps=9):
    """Games after the same random play in JAX and in a batch."""
    env, rng = env_of(game), np.random.default_rng(0)
    games = addams_env.batch(game, len(SEEDS), autoreset=False)
    state, step = jax.vmap(env.init)(keys_of(SEEDS)), games.reset(SEEDS)
    for _ in range(steps):
        actions = random_actions(step.action_mask, rng)
        state, step = jax.vmap(env.step)(state, actions), games.step(actions)
    return env, state, games


def compare_with_a_batch(game, autoreset, seeds=SEEDS, steps=120):
    env, rng = make(game, autoreset=autoreset), np.random.default_rng(0)
    games = addams_env.batch(game, len(seeds), autoreset=autoreset)
    expected, actions = [games.reset(seeds)], []
    for _ in range(steps):
        actions.append(random_actions(expected[-1].action_mask, rng))
        expected.append(games.step(actions[-1]))

    def play(state, action):
        return jax.vmap(env.step)(state, action), state

    states = jax.lax.scan(play, jax.vmap(env.init)(keys_of(seeds)), np.array(actions))[1]
    wanted = dict(zip(FIELDS, map(np.array, zip(*expected[:-1], strict=True)), strict=False))
    is_over = wanted["terminated"] | wanted["truncated"]
    if not autoreset:
        wanted["legal_action_mask"][is_over] = True
    assert [name for name in FIELDS if (getattr(states, name) != wanted[name]).any()] == []
    assert is_over.any()
    assert states.observation.shape[2:] == env.observation_shape
    assert states.rewards.shape[2] == env.num_players
    assert states.legal_action_mask.shape[2] == env.num_actions
    return states


@pytest.mark.parametrize("autoreset", [False, True])
def test_a_seed_plays_the_same_game_as_in_a_batch_to_a_win_or_the_time_limit(autoreset):
    game = addams_env.game("card_game_hand", deck="3-0-2-2", hand_size=2, max_cycles=3)
    states = compare_with_a_batch(game, autoreset)
    assert states.terminated.any() and states.truncated.any()
    counts, is_over = np.asarray(states._step_count), states.terminated | states.truncated
    if autoreset:
        assert (counts[1:] == np.where(is_over[1:], 0, counts[:-1] + 1)).all()
    else:
        assert (np.diff(counts, axis=0) == ~is_over[:-1]).all()


@each([REUNION, GENERAL[0], addams_env.game("card_game_hand", position=WILDS)])
def test_so_does_a_board_a_list_of_editions_and_a_position(game):
    compare_with_a_batch(short(game, 20), autoreset=True)


@pytest.mark.slow
@each(ALL_OPTIONS + GENERAL)
def test_so_does_every_option(game):
    compare_with_a_batch(short(game, 20), autoreset=True)


@pytest.mark.slow
@each_game
def test_so_does_a_batch_that_is_large_enough_to_have_its_options_compiled_in(game):
    compare_with_a_batch(short(game, 20), autoreset=True, seeds=range(MIN_GAMES_TO_FIX_RULES))


class Guessing(addams_env.Game):
    """The first seat to call a coin right wins."""

    name = "guessing"
    state_type = contract.state_type(("last_call", np.int8))

    def choices(self):
        return ["heads", "tails"]

    def observation_fields(self):
        return [Field("last_call", (1,), "names", "The last call.", self.choices(), high=2)]

    def view(self, state, viewer):
        return ""

    @staticmethod
    def legal_actions(play, seat):
        return 1, 0b11

    @staticmethod
    def act(play, action):
        play.state.last_call = action
        if action == 1 + chance.roll(play, 2):
            contract.win(play, play.state.player)
        else:
            play.state.player = contract.left_of(play, play.state.player, 1)

    @staticmethod
    def write_observation(play, viewer, out):
        out[0] = play.state.last_call

    @staticmethod
    def imagine(play, observation):
        return False


def test_so_does_an_outside_game_which_may_be_unable_to_sample(monkeypatch):
    compare_with_a_batch(Guessing(players=2), autoreset=True)
    env, key = make(Guessing(players=2)), jax.random.key(0)
    refused("can't rebuild one of its own observations", env.sample_state, env.init(key), key)
    monkeypatch.delattr(Guessing, "imagine")
    refused("defines no `imagine`", make(env.game).sample_state, env.init(key), key)


def test_every_transformation_gives_the_same_games():
    env, state, _ = under_way(HAND)
    given = state, first_legal(state), keys(1)
    wanted = jax.vmap(env.step)(*given)
    in_halves = functools.partial(jax.tree.map, lambda leaf: leaf.reshape(2, 4, *leaf.shape[1:]))
    for outer in jax.vmap, jax.pmap:
        assert same(outer(jax.vmap(env.step))(*in_halves(given)), in_halves(wanted))
    across = jax.vmap(jax.vmap(env.step), in_axes=1, out_axes=1)
    assert same(across(*in_halves(given)), in_halves(wanted))

    def in_a_loop(state, *rest):
        return jax.lax.fori_loop(0, 1, lambda _, now: jax.vmap(env.step)(now, *rest), state)

    mesh, split = jax.sharding.Mesh(jax.devices("cpu"), "games"), jax.P("games")
    sharded = jax.shard_map(in_a_loop, mesh=mesh, in_specs=split, out_specs=split)
    assert same(jax.jit(sharded)(*given), wanted)
    one, action, key = jax.tree.map(lambda leaf: leaf[3], given)
    with jax.disable_jit():
        assert same(env.step(one, int(action), key), row_of(wanted, 3))
    assert same(
        pickled(env).step(pickled(one), action, jax.random.key_data(key)), row_of(wanted, 3)
    )
    assert same(
        row_of(jax.vmap(env.step, (None, None, 0))(one, action, keys(1)), 3), row_of(wanted, 3)
    )
    assert same(state, under_way(HAND)[1])  # no step has changed its input


def test_a_whole_vmap_is_one_call(monkeypatch):
    run, sizes = addams_env.jax.loops.run, []

    def counted(loop, game, factors, leaves, *args):
        sizes.append(leaves[0].shape[:-1])
        run(loop, game, factors, leaves, *args)

    monkeypatch.setattr(addams_env.jax.loops, "run", counted)
    jax.block_until_ready(jax.vmap(jax.vmap(make(HAND).init))(keys(0, (3, 5))))
    assert sizes == [(3, 5)]


def test_the_callback_for_accelerators_gives_the_same_games(monkeypatch):
    env, state, _ = under_way(HAND)
    wanted = jax.vmap(env.step)(state, first_legal(state))
    monkeypatch.setattr(addams_env.jax, "_call_in_place", addams_env.jax._call_copying)
    assert same(jax.vmap(make(HAND).step)(state, first_legal(state)), wanted)


def test_an_illegal_action_ends_the_game_as_in_pgx_and_then_nothing_changes():
    env, state, _ = under_way(HAND)
    state = row_of(state, 0)
    actions = np.array([*range(env.num_actions), -1, env.num_actions, 65, 2**31 - 1])
    after = jax.vmap(env.step, (None, 0))(state, actions)
    is_illegal = ~np.isin(actions, np.flatnonzero(state.legal_action_mask))
    assert (after.terminated == is_illegal).all() and not after.truncated.any()
    ended = row_of(after, is_illegal)
    assert (ended.rewards == np.where(np.arange(3) == state.current_player, -1, 2)).all()
    assert ended.legal_action_mask.all() and (ended._step_count == state._step_count + 1).all()
    again = jax.vmap(env.step)(ended, actions[is_illegal], keys(0, is_illegal.sum()))
    assert same(again, ended.replace(rewards=0 * ended.rewards))


def test_a_game_that_the_user_has_cut_off_plays_no_further():
    env, state, _ = under_way(HAND)
    after = jax.vmap(env.step)(state.replace(truncated=np.ones(8, bool)), first_legal(state))
    assert after.truncated.all() and not after.terminated.any()
    assert same(after._step_count, state._step_count)


def test_a_key_settles_the_spins_to_come_in_place_of_the_seed():
    env, state, games = under_way(REUNION)
    twins, step = games.clone(seed=1), jax.vmap(env.step)
    after = step(state, first_legal(state), keys_of(twins.seeds()))
    assert same(after.observation, twins.step(first_legal(state)).observation)
    assert not same(after.observation, step(state, first_legal(state)).observation)


@each([HAND, REUNION, GENERAL[0]])
def test_a_sampled_state_looks_the_same_to_seat_0_and_keeps_the_time_used(game):
    env, state, games = under_way(game)
    worlds = [jax.vmap(env.sample_state)(state, keys(seed)) for seed in (1, 2)]
    records = [np.array(world._record).view(game.state_type)[:, 0] for world in worlds]
    assert same(worlds[0].observation, state.observation)
    assert same(worlds[0].legal_action_mask, state.legal_action_mask)
    assert (worlds[0].current_player == state.terminated * state.current_player).all()
    assert games.cycles().any() and (records[0]["cycles"] == games.cycles()).all()
    first, second = (addams_env.Batch._holding(game, each).state() for each in records)
    assert (first != second).any()


@each([HAND, REUNION])
def test_hidden_cards_change_nothing_that_a_seat_is_shown_and_no_sampled_state(game):
    env, rng, differences = env_of(game), np.random.default_rng(0), 0
    key = jax.random.key(0)

    def state_of(table):
        words = table.as_batch().raw_states().view(np.uint32)
        checksum = np.array([words.astype(np.uint64) @ env._factors]).view(np.uint32)
        return env.init(key).replace(_record=words, _checksum=checksum)

    for table in itertools.islice(random_positions(game, 0), 20):
        twin = with_other_secrets(table, table.player, rng)
        states = state_of(table), state_of(twin)
        assert same(*(env.observe(state, table.player) for state in states))
        assert same(*(env.sample_state(state, key) for state in states))
        differences += (table.as_batch().state() != twin.as_batch().state()).any()
    assert differences > 10


def test_each_seat_observes_what_it_does_in_a_batch_and_no_secret_choice():
    env, state, games = under_way(HAND, steps=8)
    assert same(jax.vmap(env.observe)(state), state.observation)
    for seat in range(3):
        seen = jax.vmap(env.observe, (0, None))(state, seat)
        assert same(seen, games.observe(seat).observation)
    last_legal = env.num_actions - 1 - state.legal_action_mask[:, ::-1].argmax(axis=1)
    assert (last_legal != first_legal(state)).any()
    first, second = (
        jax.vmap(env.step)(state, action) for action in (first_legal(state), last_legal)
    )
    assert all(same(getattr(first, name), getattr(second, name)) for name in FIELDS)


def test_a_zeroed_state_is_a_finished_game_and_leaves_the_others_alone():
    env, state, _ = under_way(HAND)
    is_kept = np.arange(8) % 2 == 0

    def kept_or_zeroed(keep, leaves):
        return jax.tree.map(lambda leaf: jnp.where(keep, leaf, jnp.zeros_like(leaf)), leaves)

    mixed = jax.vmap(kept_or_zeroed)(is_kept, state)
    for method, given in (env.step, first_legal(state)), (env.sample_state, keys(0)):
        after = jax.vmap(method)(mixed, given)
        assert same(row_of(after, is_kept), row_of(jax.vmap(method)(state, given), is_kept))
        empty = row_of(after, ~is_kept)
        assert empty.terminated.all() and empty.legal_action_mask.all()
        assert not (empty._record.any() or empty.observation.any() or empty.rewards.any())


def test_a_change_in_any_byte_is_refused():
    env, state, _ = under_way(HAND)
    state = row_of(state, 0)
    for name in "_record", "_checksum":
        for place in range(getattr(state, name).nbytes):
            changed = getattr(state, name).copy()
            changed.view(np.uint8)[place] ^= 1 << place % 8
            refused("damaged", env.step, state.replace(**{name: changed}), 1)
    emptied = state.replace(_record=0 * state._record)
    refused("damaged", env.observe, emptied)
    refused("damaged", env.sample_state, emptied, jax.random.key(0))


def test_a_state_of_other_options_or_another_game_is_refused():
    state = env_of(HAND).init(jax.random.key(0))
    for options in {"players": 2}, {"max_cycles": 41}, {"deck": "3-0-2-2", "hand_size": 2}:
        refused("is not of card_game_hand", make(HAND, **options).step, state, 1)
    refused("a State of card_game_pickup", make("card_game_pickup").step, state, 1)
    state = env_of(GENERAL[0]).init(jax.random.key(0))
    reordered = make(GENERAL[0], edition=list(GENERAL[0].boards)[::-1])
    refused("is not of family_reunion", reordered.step, state, 1)


def test_bad_arguments_are_named():
    env, states, _ = under_way(HAND)
    state = row_of(states, 0)
    refused("state has shape .* use jax.vmap", env.step, states, 1)
    refused("action has shape", env.step, state, np.ones(8, int))
    refused("action must be an integer", env.step, state, 1.0)
    refused("key has shape", env.init, keys(0))
    for seat in -1, 3:
        refused("player_id must be from 0", env.observe, state, seat)
    refused("seed must be a whole number", keys_of, [-1])


def test_jaxs_own_key_for_a_seed_deals_that_seeds_game():
    env = env_of(HAND)
    assert same(env.init(jax.random.key(7)), env.init(keys_of(7)))
    assert same(env.init(jax.random.PRNGKey(7)), env.init(keys_of(7)))


def test_only_this_module_needs_jax_and_it_names_the_extra():
    script = (
        "import sys, addams_env; assert 'jax' not in sys.modules\n"
        "sys.modules['jax'] = None; import addams_env.jax"
    )
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.stderr.endswith("run pip install '.[jax]'\n")
