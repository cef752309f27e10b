"""From a recipe to its learner, and the checks that it can be trained."""

from collections.abc import Mapping

import numpy as np
import torch

from addams_agents.policies.loader import import_named
from addams_agents.policies.weights import Tensors
from addams_agents.training.agent import Agent
from addams_agents.training.catalog import learner_kind
from addams_agents.training.learner import Learner
from addams_agents.training.schema import Config
from addams_agents.training.snapshots import OnnxConverter
from addams_agents.training.start import read_start
from addams_env import AddamsError


def build_learner(
    config: Config,
    rng: np.random.Generator,
    start: Tensors | None = None,
    sources: Mapping[str, str] | None = None,
) -> Learner:
    """`start` is its first weights, and `sources` is what to load each policy's name as."""
    kind = import_named("learner", learner_kind(config.learner).code)
    if not (isinstance(kind, type) and issubclass(kind, Learner)):
        raise AddamsError(f"{config.learner} must be a subclass of {Learner.__module__}.Learner")
    agent = Agent(config, kind.build_network, sources)
    if start:
        kind.converter_for(agent).start_from(start)
    return kind(agent, config, rng)


def require_trainable(config: Config) -> None:
    """So that a mistake leaves no folder behind."""
    learner = build_learner(config, np.random.default_rng(0))
    agent, converter = learner.agent, learner.converter_for(learner.agent)
    for name in config.roles:
        agent.load_policy(name)
    if config.shaping and not callable(import_named("shaping", config.shaping)):
        raise AddamsError(f"shaping {config.shaping} must be a function, f(experience)")
    if config.init:
        start = read_start(config.init, agent.game)
        try:
            converter.start_from(start.tensors)
        except (KeyError, RuntimeError, ValueError):
            raise AddamsError(
                f"init: {config.init} doesn't fit this network and {agent.game!r}"
            ) from None
    if not config.network.is_plain:
        try:
            _require_shapes(agent)
            OnnxConverter(agent).require_faithful()
        except Exception as error:  # the user's own code may raise anything
            raise AddamsError(f"network {config.network.architecture}: {error}") from error


def _require_shapes(agent: Agent) -> None:
    actions, size = len(agent.game.action_names), agent.game.observation_layout.size
    memory = [(2, agent.memory_size)] * bool(agent.memory_size)
    wanted = [(2, actions), (2,), *memory]
    agent.network.eval()
    outputs = agent.run(*map(torch.ones, [(2, size), (2, actions), *memory]))
    if (shapes := [tuple(output.shape) for output in outputs]) != wanted:
        raise ValueError(f"two rows must give outputs of shapes {wanted}, not {shapes}")
