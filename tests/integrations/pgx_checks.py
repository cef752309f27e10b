"""Pgx's own `api_test` and `auto_reset`, and its rewards for an illegal action, on our games."""

import typing
from unittest import mock

import jax
import numpy as np
import pgx
from pgx.experimental import act_randomly, auto_reset

import addams_env
import addams_env.jax

for name in addams_env.GAMES:
    env = addams_env.jax.make(name, players=3)
    # It knows only Pgx's own ids and pictures, and its random player fails on a single game.
    with (
        mock.patch.dict(
            pgx.api_test.__globals__,
            EnvId=typing.Literal[name],
            act_randomly=jax.jit(
                lambda key, mask: act_randomly(key, mask.reshape(-1, mask.shape[-1])).squeeze()
            ),
        ),
        mock.patch.object(addams_env.jax.State, "save_svg", create=True),
    ):
        pgx.api_test(env, 1)

    state = env.init(jax.random.key(0))
    env._illegal_action_penalty = pgx.make("tic_tac_toe")._illegal_action_penalty
    theirs = pgx.Env._step_with_illegal_action(env, state, state.current_player)
    ours = env.step(state, state.legal_action_mask.argmin())
    assert ours.terminated and (ours.rewards == theirs.rewards).all()

env = addams_env.jax.make("card_game_hand", deck="3-0-2-2", hand_size=2, max_cycles=3)
step = jax.jit(jax.vmap(auto_reset(env.step, env.init)))
state, wins, cut_off = jax.vmap(env.init)(addams_env.jax.keys_of(range(16))), 0, 0
for keys in jax.random.split(jax.random.key(0), (50, 16)):
    state = step(state, act_randomly(keys[0], state.legal_action_mask), keys)
    assert ((state._step_count == 0) == (state.terminated | state.truncated)).all()
    assert (np.abs(state.rewards).sum(axis=1) == 2 * state.terminated).all()
    wins, cut_off = wins + state.terminated.sum(), cut_off + state.truncated.sum()
assert wins > 16 and cut_off > 16
