"""A Stable-Baselines3 model as a policy."""

from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from gymnasium import spaces

import addams_env
from addams_agents.policies.scoring import Scored
from addams_env import AddamsError, Game
from addams_env.seating.policy import AnyPolicy, require_same_game
from addams_env.support.checks import one_of, quoted
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike

if TYPE_CHECKING:
    from typing_extensions import TypeIs

_SCALED = "the model was trained on scaled observations"


class SB3Model(Protocol):
    """Known by one method, because importing SB3 would import torch."""

    def get_vec_normalize_env(self) -> Any: ...


def sb3_policy(
    model: Any,
    game: str | Game,
    *,
    deterministic: bool = False,
    normalizer: Any = None,
    **options: Any,
) -> Any:
    """Turn a Stable-Baselines3 model into one of our policies.

    Args:
        model: A PPO, A2C, DQN, MaskablePPO or RecurrentPPO. The policy always uses the model's
            newest weights, and chooses only among legal actions.
        game: The name of the game that the model was trained on, or a `Game`. A model that was
            loaded from disk doesn't know its game, so only its spaces are checked.
        deterministic: Whether to play the best action, and not to sample. DQN always does.
        normalizer: The `VecNormalize` that the model was trained under. By default it is that of
            the model's environment.
        **options: The game's own options.

    Returns:
        A policy. Its `save("agent.onnx")` writes a file that plays alike, and is safe to share.
    """
    described = addams_env.game(game, **options)
    network: Any = getattr(model, "policy", None)
    is_greedy = hasattr(network, "q_net")
    if not (is_greedy or hasattr(network, "get_distribution")):
        raise AddamsError(f"sb3_policy takes a PPO, A2C or DQN model, not {quoted(model)}")
    _require_fit(model, described)
    normalizer = normalizer or model.get_vec_normalize_env()
    if normalizer is None and _was_normalized(model, is_greedy):
        raise AddamsError(f"{_SCALED}: pass its VecNormalize to sb3_policy as normalizer")
    if normalizer is not None and not hasattr(normalizer, "normalize_obs"):
        raise AddamsError(f"normalizer must be a VecNormalize, not {quoted(normalizer)}")
    running = import_extra("addams_agents.policies.sb3_scorer", "train")
    scorer = running.SB3Scorer(described, network, normalizer)
    deterministic = deterministic or is_greedy
    policy = Scored(described, scorer, scorer.memory_size, deterministic, scorer.to_onnx)
    policy.name = type(model).__name__
    return policy


def is_sb3_model(thing: Any) -> "TypeIs[SB3Model]":
    return hasattr(thing, "get_vec_normalize_env") and not isinstance(thing, type)


def adopted(
    source: SB3Model | PathLike | AnyPolicy, game: Game, deterministic: bool = False
) -> PathLike | AnyPolicy:
    """An SB3 model as a policy, and anything else as it is."""
    return sb3_policy(source, game, deterministic=deterministic) if is_sb3_model(source) else source


def _was_normalized(model: Any, is_dqn: bool) -> bool:
    """A saved model keeps what it last saw, but forgets that when it is given an environment."""
    if (last := model._last_obs) is not None:
        return any(
            (part % 1).any() for part in (last.values() if isinstance(last, dict) else [last])
        )
    return model._last_original_obs is not None and not is_dqn  # which DQN always keeps


def _require_fit(model: Any, game: Game) -> None:
    """A loaded model has no environment to ask, so only its spaces can be compared."""
    env = model.env
    if env is not None and not getattr(env.unwrapped, "closed", False) and env.has_attr("game"):
        require_same_game(env.get_attr("game", 0)[0], game, "the model")
    layout, actions = game.observation_layout, spaces.Discrete(len(game.action_names))
    if isinstance(model.observation_space, spaces.Dict):
        for name, box in model.observation_space.items():  # it may take only some of the fields
            field = layout.fields[one_of("field in the model's inputs", name, layout.fields)]
            _require_bounds(box, layout.high[layout.slices[name]].reshape(field.shape), game)
    else:
        _require_bounds(model.observation_space, layout.high, game)
    if model.action_space != actions:
        raise AddamsError(f"the model has actions {model.action_space}, but {game!r} has {actions}")


def _require_bounds(box: Any, high: np.ndarray, game: Game) -> None:
    if box.shape != high.shape:
        raise AddamsError(
            f"the model takes observations of shape {box.shape}, but {game!r} has {high.shape}"
        )
    if box.low.any() or (box.high != high).any():
        raise AddamsError(f"{_SCALED}, or for other options than {game!r}")
