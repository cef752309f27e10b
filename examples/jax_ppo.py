"""Self-play PPO, with the whole loop in one `jit`. `train` also takes Pgx's two-player games."""

import itertools
from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import optax

import addams_env.jax
from addams_agents import evaluate

GAMES, STEPS, UPDATES = 2048, 16, 60  # an update learns from STEPS turns in each of GAMES games
LAYERS, LEARNING_RATE = (128, 64), 2e-3
LAMBDA, CLIP = 0.85, 0.2
VALUE_WEIGHT, ENTROPY_WEIGHT = 0.5, 0.05  # hidden cards call for a mixed strategy
OPTIMIZER = optax.chain(optax.clip_by_global_norm(0.5), optax.adam(LEARNING_RATE))

Weights = list[tuple[jax.Array, jax.Array]]


class Decision(NamedTuple):
    observation: jax.Array
    mask: jax.Array
    action: jax.Array
    log_prob: jax.Array
    value: jax.Array
    reward: jax.Array
    discount: jax.Array  # 1 if the same seat acts next, -1 if the other does, and 0 at the end


def new_weights(env: Any, layers: tuple[int, ...], key: jax.Array) -> Weights:
    """The last layer gives a logit for each action, and then the value."""
    shapes = itertools.pairwise([np.prod(env.observation_shape), *layers, env.num_actions + 1])
    keys, draw = jax.random.split(key, len(layers) + 1), jax.nn.initializers.lecun_normal()
    return [(draw(k, shape), jnp.zeros(shape[1])) for k, shape in zip(keys, shapes, strict=True)]


def network(weights: Weights, observations: Any, masks: Any) -> tuple[jax.Array, jax.Array]:
    """Log probabilities of the actions, and the value for the seat to act."""
    hidden = observations.reshape(len(observations), -1).astype(jnp.float32)
    for matrix, bias in weights[:-1]:
        hidden = jax.nn.relu(hidden @ matrix + bias)
    out = hidden @ weights[-1][0] + weights[-1][1]
    return jax.nn.log_softmax(jnp.where(masks, out[:, :-1], -1e9)), out[:, -1]


def pick(rows: jax.Array, columns: jax.Array) -> jax.Array:
    return rows[jnp.arange(len(rows)), columns]


def advantages_of(rollout: Decision, last_value: jax.Array) -> jax.Array:
    """Generalised advantage estimates. One seat's gain is the other's loss."""

    def back(later: Any, now: Decision) -> Any:
        value, advantage = later
        advantage = now.reward - now.value + now.discount * (value + LAMBDA * advantage)
        return (now.value, advantage), advantage

    return jax.lax.scan(back, (last_value, jnp.zeros(GAMES)), rollout, reverse=True)[1]


def loss(weights: Weights, batch: Decision, advantages: jax.Array) -> jax.Array:
    log_probs, values = network(weights, batch.observation, batch.mask)
    value_loss = (values - batch.value - advantages) ** 2
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    ratio = jnp.exp(pick(log_probs, batch.action) - batch.log_prob)
    gain = jnp.minimum(ratio * advantages, ratio.clip(1 - CLIP, 1 + CLIP) * advantages)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(axis=1)
    return (VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * entropy).mean()


def train(
    env: Any,
    step: Callable[..., Any],
    key: jax.Array,
    updates: int = UPDATES,
    layers: tuple[int, ...] = LAYERS,
) -> Weights:
    """`step` must start a new game where one ends."""

    def play(carry: Any, key: jax.Array) -> Any:
        weights, state = carry
        action_key, chance_key = jax.random.split(key)
        seen, seat = (state.observation, state.legal_action_mask), state.current_player
        log_probs, value = network(weights, *seen)
        action = jax.random.categorical(action_key, log_probs)
        state = jax.vmap(step)(state, action, jax.random.split(chance_key, GAMES))
        goes_on = ~(state.terminated | state.truncated)
        discount = goes_on * jnp.where(state.current_player == seat, 1.0, -1.0)
        outcome = pick(log_probs, action), value, pick(state.rewards, seat), discount
        return (weights, state), Decision(*seen, action, *outcome)

    def learn(carry: Any, minibatch: Any) -> Any:
        weights, moments = carry
        changes, moments = OPTIMIZER.update(jax.grad(loss)(weights, *minibatch), moments)
        return (optax.apply_updates(weights, changes), moments), None

    def update(carry: Any, key: jax.Array) -> Any:
        weights, moments, state = carry
        (_, state), rollout = jax.lax.scan(play, (weights, state), jax.random.split(key, STEPS))
        last_value = network(weights, state.observation, state.legal_action_mask)[1]
        minibatches = rollout, advantages_of(rollout, last_value)  # each is one turn of every game
        (weights, moments), _ = jax.lax.scan(learn, (weights, moments), minibatches)
        return (weights, moments, state), None

    weights_key, deal_key, key = jax.random.split(key, 3)
    weights = new_weights(env, layers, weights_key)
    start = weights, OPTIMIZER.init(weights), jax.vmap(env.init)(jax.random.split(deal_key, GAMES))
    return jax.lax.scan(update, start, jax.random.split(key, updates))[0][0]


def main() -> None:
    env = addams_env.jax.make("card_game_hand", observation="compact", autoreset=True)
    weights = jax.jit(lambda key: train(env, env.step, key))(jax.random.key(0))

    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """JAX compiles again for each size of batch, so this one is padded to a power of two."""
        size = len(masks)
        padding = (0, 2 ** size.bit_length() - size), (0, 0)
        padded = np.pad(observations, padding), np.pad(masks, padding)
        log_probs, _ = jax.jit(network)(weights, *padded)
        return (np.asarray(log_probs)[:size] + rng.gumbel(size=masks.shape)).argmax(axis=1)

    result = evaluate(env.game, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
