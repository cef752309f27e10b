"""From a recipe to its learner, and the checks that it can be trained."""

from collections.abc import Mapping

import numpy as np

from addams_agents.policies.loader import import_named
from addams_agents.policies.weights import Tensors
from addams_agents.training.catalog import learner_kind
from addams_agents.training.learner import Learner
from addams_agents.training.schema import Config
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
    agent = kind.agent_type(config, sources)
    if start:
        agent.start_from(start)
    return kind(agent, config, rng)


def require_trainable(config: Config) -> None:
    """So that a mistake leaves no folder behind."""
    agent = build_learner(config, np.random.default_rng(0)).agent
    for name in config.roles:
        agent.load_policy(name)
    if config.shaping and not callable(import_named("shaping", config.shaping)):
        raise AddamsError(f"shaping {config.shaping} must be a function, f(experience)")
    if config.init:
        start = read_start(config.init, agent.game)
        try:
            agent.start_from(start.tensors)
        except (KeyError, RuntimeError, ValueError):
            raise AddamsError(
                f"init: {config.init} doesn't fit this network and {agent.game!r}"
            ) from None
    if not config.network.is_plain:
        agent.require_sound()
