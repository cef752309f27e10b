"""Tree search with mctx, which knows no more than its seat does.

It values a position by a hand-made rule: who has more cards. A network could replace `judge`.
"""

from typing import Any

import jax
import jax.numpy as jnp
import mctx

import addams_env.jax
from addams_env.jax import State

GAMES, WORLDS, SIMULATIONS = 200, 2, 12  # each decision searches WORLDS deals of the hidden cards
ENV = addams_env.jax.make("card_game_hand", observation="compact", max_cycles=200)


def judge(state: State) -> tuple[jax.Array, jax.Array]:
    """Even odds for the legal actions, and the lead in cards of the seat to act, from -1 to 1."""
    slices, seen = ENV.game.observation_layout.slices, state.observation
    own, other = (seen[:, slices["pile_size"]] + seen[:, slices["hand_size"]]).T
    return jnp.where(state.legal_action_mask, 0.0, -1e9), (own - other) / jnp.maximum(
        own + other, 1
    )


def expand(params: None, key: jax.Array, action: jax.Array, state: State) -> Any:
    """The key settles new chance, so the search can't see the shuffles to come."""
    seat = state.current_player
    state = jax.vmap(ENV.step)(state, action, jax.random.split(key, len(action)))
    goes_on = ~(state.terminated | state.truncated)
    logits, value = judge(state)
    output = mctx.RecurrentFnOutput(
        reward=state.rewards[jnp.arange(len(seat)), seat],
        discount=goes_on * jnp.where(state.current_player == seat, 1.0, -1.0),
        prior_logits=logits,
        value=goes_on * value,
    )
    return output, state


def search(state: State, key: jax.Array) -> jax.Array:
    """Each action's weight, from one world for each game. The true cards would let it cheat."""
    world_key, search_key = jax.random.split(key)
    world = jax.vmap(ENV.sample_state)(state, jax.random.split(world_key, GAMES))
    logits, value = judge(world)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=world)
    illegal = ~world.legal_action_mask
    found = mctx.gumbel_muzero_policy(None, search_key, root, expand, SIMULATIONS, illegal)
    return found.action_weights


@jax.jit
def play_turn(state: State, own_seats: jax.Array, key: jax.Array) -> State:
    """The real games get no key, so their seeds settle their chance."""
    random_key, key = jax.random.split(key)
    weights = jax.vmap(search, (None, 0))(state, jax.random.split(key, WORLDS)).sum(axis=0)
    at_random = jax.random.categorical(random_key, jnp.log(state.legal_action_mask))
    action = jnp.where(state.current_player == own_seats, weights.argmax(axis=1), at_random)
    return jax.vmap(ENV.step)(state, action)


def main() -> None:
    games, key, wins = jnp.arange(GAMES), jax.random.key(0), 0
    own_seats = games % 2
    state = jax.vmap(ENV.init)(addams_env.jax.keys_of(range(GAMES)))
    while not (state.terminated | state.truncated).all():
        key, turn_key = jax.random.split(key)
        state = play_turn(state, own_seats, turn_key)
        wins += int((state.rewards[games, own_seats] > 0).sum())
    print(f"wins {wins / GAMES:.1%} of {GAMES} games against random")


if __name__ == "__main__":
    main()
