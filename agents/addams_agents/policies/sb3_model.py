"""A Stable-Baselines3 model as a policy."""

import math
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

import numpy as np
from gymnasium import spaces
from numpy import ndarray

import addams_env
from addams_agents.policies.scoring import scored_policy
from addams_env import AddamsError, Game
from addams_env.seating.policy import require_fit
from addams_env.support.checks import quoted

_SCALED = "the model was trained on scaled observations"


def sb3_policy(
    model: Any,
    game: str | Game,
    *,
    deterministic: bool = False,
    normalizer: Any = None,
    **options: Any,
) -> Any:
    """A policy that plays by the model's current weights, choosing among legal actions only.

    It takes PPO, A2C, MaskablePPO, RecurrentPPO and DQN, which always plays its best action.
    `normalizer` is the VecNormalize that it was trained under, by default that of its environment.
    """
    described = addams_env.game(game, **options)
    network: Any = getattr(model, "policy", None)
    is_greedy = hasattr(network, "q_net")
    if not (is_greedy or hasattr(network, "get_distribution")):
        raise AddamsError(f"sb3_policy takes a PPO, A2C or DQN model, not {quoted(model)}")
    _require_fit(model, described)
    normalizer = normalizer or model.get_vec_normalize_env()
    if normalizer is None and _was_normalized(model, is_greedy):
        raise AddamsError(f"{_SCALED}: pass its VecNormalize as normalizer")
    if normalizer is not None and not hasattr(normalizer, "normalize_obs"):
        raise AddamsError(f"normalizer must be a VecNormalize, not {quoted(normalizer)}")
    lstm = getattr(network, "lstm_actor", None)
    shape = (2, lstm.num_layers, lstm.hidden_size) if lstm else (0,)  # hidden and cell states
    scorer = _Scorer(network, normalizer, shape)
    policy: Any = scored_policy(described, scorer, math.prod(shape), deterministic or is_greedy)
    policy.__name__ = type(model).__name__  # as results show it
    return policy


def _was_normalized(model: Any, is_dqn: bool) -> bool:
    """A saved model keeps what it last saw, but forgets that when it is given an environment."""
    if model._last_obs is not None:
        return bool((model._last_obs % 1).any())
    return model._last_original_obs is not None and not is_dqn  # which DQN always keeps


def _require_fit(model: Any, game: Game) -> None:
    """A loaded model has no environment to ask, so only its spaces can be compared."""
    env = model.env
    if env is not None and not getattr(env.unwrapped, "closed", False) and env.has_attr("game"):
        require_fit(SimpleNamespace(game=env.get_attr("game", 0)[0]), game, "the model")
    ours = (game.observation_layout.size,), spaces.Discrete(len(game.action_names))
    theirs = model.observation_space.shape, model.action_space
    if theirs != ours:
        raise AddamsError(
            f"the model takes observations of shape {theirs[0]} and actions {theirs[1]}, "
            f"but {game!r} has {ours[0]} and {ours[1]}"
        )
    space = model.observation_space
    if space.low.any() or (space.high != game.observation_layout.high).any():
        raise AddamsError(f"{_SCALED}, or for other options than {game!r}")


@dataclass
class _Scorer:
    network: Any
    normalizer: Any
    memory_shape: tuple[int, ...]

    def __call__(self, seen: Any, masks: ndarray, memory: ndarray) -> tuple[ndarray, ndarray]:
        import torch  # not at the top, so that `from addams_agents import *` needs no extra

        network, seen = self.network, seen.astype(np.float32)
        network.set_training_mode(False)
        seen = self.normalizer.normalize_obs(seen) if self.normalizer else seen
        inputs = torch.as_tensor(seen, device=network.device)
        with torch.no_grad():
            if hasattr(network, "q_net"):
                return network.q_net(inputs).cpu().numpy(), memory
            if not memory.size:
                return network.get_distribution(inputs).distribution.logits.cpu().numpy(), memory
            states = inputs.new_tensor(memory).unflatten(1, self.memory_shape).movedim(0, 2)
            starts = inputs.new_zeros(len(memory))  # a first memory is zeros already
            choices, after = network.get_distribution(inputs, tuple(states.contiguous()), starts)
        memory = torch.stack(after).movedim(2, 0).flatten(1).cpu().numpy()
        return choices.distribution.logits.cpu().numpy(), memory
