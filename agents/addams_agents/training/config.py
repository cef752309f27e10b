"""What a training run does. Defaults live here; a TOML file or the command line overrides them."""

from pathlib import Path
from typing import Annotated, Any, Self

import pydantic
from pydantic import StrictInt, model_validator

import addams_env
from addams_agents.games.catalog import knowledge_class
from addams_agents.policies.loader import full_name
from addams_agents.policies.weights import Inputs
from addams_env import AddamsError, Game, catalog
from addams_env.checks import tidy_name
from addams_env.engine.seeds import MAX_SEED
from addams_env.engine.threads import MAX_THREADS
from addams_env.files import PathLike, Schema, read_toml, validate

SELF_PLAY = "self-play"
DEFAULT_MINUTES = 10.0
MAX_ROLLOUT = 2**22  # decisions held at once

Count = Annotated[StrictInt, pydantic.Field(ge=1, le=10**15)]
Proportion = Annotated[float, pydantic.Field(ge=0, le=1, strict=True)]
Positive = Annotated[float, pydantic.Field(gt=0, le=10**6, strict=True)]
NotNegative = Annotated[float, pydantic.Field(ge=0, le=10**6, strict=True)]


class NetworkConfig(Schema):
    inputs: Inputs = "clues-v1"
    layers: tuple[Annotated[StrictInt, pydantic.Field(ge=1, le=4096)], ...] = pydantic.Field(
        default=(128, 64), min_length=1, max_length=8
    )


class PPOConfig(Schema):
    games: Count = 2048  # played side by side
    rollout: Count = 16  # decisions in each of them between updates
    minibatch: Annotated[Count, pydantic.Field(ge=2)] = 2048
    epochs: Annotated[Count, pydantic.Field(le=100)] = 1
    learning_rate: Positive = 2e-3  # falls in a straight line to the final one
    final_learning_rate: NotNegative = 1e-4
    entropy: NotNegative = 0.05  # likewise
    final_entropy: NotNegative = 0.05
    gamma: Proportion = 1.0
    gae_lambda: Proportion = 0.8
    clip_range: Positive = 0.2
    value_weight: NotNegative = 0.5

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        decisions = self.games * self.rollout
        if decisions > MAX_ROLLOUT:
            raise ValueError(f"games x rollout is {decisions:,}; the limit is {MAX_ROLLOUT:,}")
        if decisions % min(self.minibatch, decisions) or decisions < 2:
            raise ValueError(f"minibatch must divide games x rollout, which is {decisions:,}")
        return self


class SelfPlayConfig(Schema):
    snapshots: Annotated[Count, pydantic.Field(le=100)] = 3  # the newest ones form the pool
    snapshot_every: Count = 130_000  # steps
    heuristic_share: Proportion = 0.25  # of opposing seats, to the nearest twentieth
    live_share: Proportion = 0.0  # likewise: seats that always have the learner's weights

    @model_validator(mode="after")
    def _check_shares(self) -> Self:
        if self.heuristic_share + self.live_share > 1:
            raise ValueError("heuristic_share and live_share add up to more than 1")
        return self


class EvaluationConfig(Schema):
    against: str | None = None  # by default the opponents, or else heuristic, or else random
    times: Annotated[Count, pydantic.Field(le=10_000)] = 10  # evenly spread over the run
    games: Annotated[Count, pydantic.Field(le=10**8)] = 4096


class Config(Schema):
    game: str
    options: dict[str, Any] = pydantic.Field(default_factory=dict)
    opponents: str = SELF_PLAY
    steps: Count | None = None  # the learner's decisions
    minutes: Positive | None = None
    seed: Annotated[StrictInt, pydantic.Field(ge=0, le=MAX_SEED)] = 0
    device: str = "cpu"
    threads: Annotated[StrictInt, pydantic.Field(ge=1, le=MAX_THREADS)] = 1
    checkpoint_seconds: Positive = 15.0
    network: NetworkConfig = NetworkConfig()
    ppo: PPOConfig = PPOConfig()
    self_play: SelfPlayConfig = SelfPlayConfig()
    evaluation: EvaluationConfig = EvaluationConfig()

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if (self.steps is None) == (self.minutes is None):
            raise ValueError("give steps or minutes, not both")
        return self

    def build_game(self) -> Game:
        return addams_env.game(self.game, **self.options)

    @property
    def evaluation_opponent(self) -> str:
        if self.evaluation.against or self.opponents != SELF_PLAY:
            return self.evaluation.against or self.opponents
        return "heuristic" if knowledge_class(catalog.game_class(self.game)).clues else "random"

    @property
    def fixed_opponent(self) -> str | None:
        """Who the learner trains against, besides itself."""
        if self.opponents != SELF_PLAY:
            return self.opponents
        return "heuristic-v1" if self.self_play.heuristic_share else None

    def pinned(self) -> Self:
        """With names and options that will mean the same later, and from another folder."""
        opponents = SELF_PLAY if self.opponents == SELF_PLAY else full_name(self.opponents)
        judged = self.evaluation.model_copy(update={"against": full_name(self.evaluation_opponent)})
        options = self.build_game().json_options()
        return self.model_copy(
            update={"opponents": opponents, "evaluation": judged, "options": options}
        )


def load_config(path: PathLike | None = None, **overrides: Any) -> Config:
    """The game's defaults, then a TOML file, then `overrides`. The edition gets embedded."""
    source = path or "settings"
    typed = read_toml(path) if path else {}
    options = typed.get("options")
    if path and isinstance(options, dict):
        options |= {key: Path(path).parent / options[key] for key in catalog.file_options(options)}
    for layer in (typed, overrides):
        if "game" in layer:
            layer["game"] = tidy_name(layer["game"])
    named = typed.get("game")
    if isinstance(named, str) and overrides.get("game", named) != named:
        raise AddamsError(f"{source} is a recipe for {named}, not {overrides['game']}")
    if "steps" in overrides or "minutes" in overrides:
        typed = {key: value for key, value in typed.items() if key not in ("steps", "minutes")}
    settings = _merge(typed, overrides)
    if "steps" not in settings:
        settings.setdefault("minutes", DEFAULT_MINUTES)
    name = settings.get("game")
    kind = catalog.REGISTERED.get(name, Game) if isinstance(name, str) else Game
    defaults = knowledge_class(kind).training
    config = validate(Config, _merge(defaults, settings), source)
    try:
        game = config.build_game()
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}" if path else error) from None
    if not game.properties.has_choices:
        others = [name for name, kind in catalog.REGISTERED.items() if kind.properties.has_choices]
        raise AddamsError(
            f"{game.name} offers no choices, so there is nothing to learn. "
            f"Train on {', '.join(others)}"
        )
    opponents = SELF_PLAY if tidy_name(config.opponents) == "self_play" else config.opponents
    return config.model_copy(update={"options": game.json_options(), "opponents": opponents})


def _merge(base: dict[str, Any], changes: dict[str, Any]) -> dict[str, Any]:
    """Each table's keys are replaced one by one, and each key's value as a whole."""
    merged = dict(base)
    for key, value in changes.items():
        is_table = isinstance(value, dict) and isinstance(base.get(key), dict)
        merged[key] = base[key] | value if is_table else value
    return merged
