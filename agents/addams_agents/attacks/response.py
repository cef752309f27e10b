"""An attacker that is trained against its victim alone."""

from typing import Any, NamedTuple

from addams_agents.policies.loader import load_policy
from addams_agents.training.run import keep_opponents
from addams_agents.training.schema import Config
from addams_agents.training.trainer import train
from addams_env.support.files import PathLike


class Response(NamedTuple):
    policy: Any
    steps: int
    victim: str  # the name to load it by: of a file, the copy that was trained against


def train_response(config: Config, folder: PathLike, show_progress: bool) -> Response:
    """A best response has nothing to hide, so it plays greedily."""
    run = train(config, folder, show_progress=show_progress)
    game = config.build_game()
    policy = load_policy(run.latest, game, deterministic=True, threads=config.threads)
    victim = keep_opponents(run.folder, run.config)[str(run.config.opponents)]
    return Response(policy, run.load_checkpoint()[0].steps, victim)
