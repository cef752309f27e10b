"""Every setting of a training run, with its limits and its plain default."""

import math
from typing import Annotated, Any, Literal, NamedTuple, Self

import pydantic
from pydantic import AfterValidator, StrictInt, field_validator, model_validator

import addams_env
from addams_agents.games.catalog import default_policy
from addams_agents.policies.loader import full_name, is_imported
from addams_agents.policies.tree_search import MAX_NODES
from addams_agents.policies.weights import ALIGNED_INPUTS, Inputs
from addams_agents.training.catalog import LEARNERS, learner_kind
from addams_env import Game, catalog
from addams_env.engine.seeds import MAX_SEED
from addams_env.runtime.threads import MAX_THREADS
from addams_env.support.checks import tidy_name, unknown
from addams_env.support.files import Schema, exists

SELF_PLAY, SNAPSHOTS = "self-play", "snapshots"  # among the opponents: itself now, and earlier
MAX_ROLLOUT = 2**22  # decisions held at once
MAX_OPPONENTS = 100
_MOST_EVALUATIONS, _EVALUATION_STEPS, _EVALUATION_MINUTES = 10, 200_000, 0.5  # by default
_MAX_NUMBER = 10**6
ARCHITECTURES = ("perceptron", "aligned", "fields", "fields-v1")

Count = Annotated[StrictInt, pydantic.Field(ge=1, le=10**15)]
Nodes = Annotated[Count, pydantic.Field(le=MAX_NODES)]
Proportion = Annotated[float, pydantic.Field(ge=0, le=1, strict=True)]
Positive = Annotated[float, pydantic.Field(gt=0, le=_MAX_NUMBER, strict=True)]
NotNegative = Annotated[float, pydantic.Field(ge=0, le=_MAX_NUMBER, strict=True)]


def _own_or(what: str, *shipped: str) -> AfterValidator:
    """Takes a shipped name as people type it, or module:attribute."""

    def check(name: str) -> str:
        known = {tidy_name(each): each for each in shipped}
        if tidy_name(name) not in known and not is_imported(name):
            raise ValueError(unknown(what, name, [*shipped, "module:attribute"]))
        return known.get(tidy_name(name), name)

    return AfterValidator(check)


class NetworkConfig(Schema):
    architecture: Annotated[str, _own_or("architecture", *ARCHITECTURES)] = "perceptron"
    inputs: Inputs = "observation"
    layers: tuple[Annotated[StrictInt, pydantic.Field(ge=1, le=4096)], ...] = pydantic.Field(
        default=(128, 64), min_length=1, max_length=8
    )
    memory: Annotated[StrictInt, pydantic.Field(ge=0, le=1024)] = 0  # units of a GRU

    @property
    def is_plain(self) -> bool:
        """Whether it is stored as safetensors, and not as ONNX."""
        return self.architecture in ("perceptron", "aligned") and not self.memory

    @property
    def kind(self) -> str:
        """Of a plain network's weights file."""
        return ALIGNED_INPUTS if self.architecture == "aligned" else self.inputs

    @model_validator(mode="after")
    def _check_parts(self) -> Self:
        if (self.architecture != "perceptron" or self.memory) and self.inputs != "observation":
            raise ValueError("only a perceptron without memory takes clues as its inputs")
        if self.memory and self.architecture == "aligned":
            raise ValueError("the aligned network has no memory; choose fields or perceptron")
        if self.memory and self.architecture not in ARCHITECTURES:
            raise ValueError("a network of your own declares its memory, as memory_size")
        return self


class LearningConfig(Schema):
    """What all learners share."""

    games: Count = 2048  # played side by side
    rollout: Count = 16  # decisions in each of them between updates
    minibatch: Annotated[Count, pydantic.Field(ge=2)] = 2048
    epochs: Annotated[Count, pydantic.Field(le=100)] = 1
    learning_rate: Positive = 2e-3  # falls in a straight line to the final one
    final_learning_rate: NotNegative = 1e-4
    gamma: Proportion = 1.0
    gae_lambda: Proportion = 0.8
    value_weight: NotNegative = 0.5

    @model_validator(mode="after")
    def _check_rollout(self) -> Self:
        decisions = self.games * self.rollout
        if decisions > MAX_ROLLOUT:
            raise ValueError(f"games x rollout is {decisions:,}; the limit is {MAX_ROLLOUT:,}")
        if decisions % min(self.minibatch, decisions) or decisions < 2:
            raise ValueError(f"minibatch must divide games x rollout, which is {decisions:,}")
        return self


class PPOConfig(Schema):
    entropy: NotNegative = 0.05  # moves in a straight line to the final one
    final_entropy: NotNegative = 0.05
    clip_range: Positive = 0.2
    pull: NotNegative = 0.2  # the weight of the KL divergence from the magnet; 0 for plain PPO
    magnet_rate: Annotated[Proportion, pydantic.Field(gt=0)] = 0.05  # of the way, at each update


class ImitationConfig(Schema):
    teacher: str = "champion"
    share: Annotated[Proportion, pydantic.Field(gt=0)] = 1.0  # of decisions that it is asked about


class ExpertIterationConfig(Schema):
    share: Annotated[Proportion, pydantic.Field(gt=0)] = 0.125  # of decisions that get playouts
    candidates: Annotated[Count, pydantic.Field(ge=2, le=256)] = 4  # actions tried in each
    worlds: Annotated[Count, pydantic.Field(le=4096)] = 2  # that each of those is tried in
    horizon: Annotated[Count, pydantic.Field(le=10**6)] = 1  # in the seat's own decisions
    temperature: Positive = 0.1  # the gain in reward that makes an action e times as likely
    smoothing: Annotated[Proportion, pydantic.Field(lt=1)] = 0.1  # how much old scores shrink


class SearchConfig(Schema):
    nodes: Nodes = 16  # for each decision in training
    playing_nodes: Nodes = 64  # the budget that is stored with the weights
    exploration: Proportion = 0.05  # of decisions, which are made at random


class SnapshotConfig(Schema):
    count: Annotated[Count, pydantic.Field(le=100)] = 3  # the newest ones play
    every: Count = 130_000  # steps


class EvaluationConfig(Schema):
    against: str | None = None  # by default the opponents, or else heuristic, or else random
    rival: str | None = None  # a second opponent, who counts as much in choosing the best
    rival_share: Annotated[Proportion, pydantic.Field(gt=0)] = 1.0  # of `games`
    times: Annotated[Count, pydantic.Field(le=10_000)] | None = None  # see `evaluation_times`
    games: Annotated[Count, pydantic.Field(le=10**8)] = 4096


class SeatShares(NamedTuple):
    """Who plays the seats besides the learner's own."""

    live: float
    snapshots: float
    fixed: dict[str, float]


class Config(Schema):
    format: Literal[2] = 2
    game: str
    options: dict[str, Any] = pydantic.Field(default_factory=dict)
    learner: Annotated[str, _own_or("learner", *LEARNERS)] = "ppo"
    init: str | None = None  # weights to start from
    shaping: Annotated[str, _own_or("shaping")] | None = None
    opponents: str | dict[str, Positive] = SELF_PLAY  # one name, or names and their weights
    steps: Count | None = None  # the learner's decisions
    minutes: Positive | None = None
    seed: Annotated[StrictInt, pydantic.Field(ge=0, le=MAX_SEED)] = 0
    device: str = "cpu"
    threads: Annotated[StrictInt, pydantic.Field(ge=1, le=MAX_THREADS)] | None = None
    precision: Literal["auto", "float32", "bfloat16"] = "auto"
    checkpoint_seconds: Positive = 15.0
    network: NetworkConfig = NetworkConfig()
    learning: LearningConfig = LearningConfig()
    ppo: PPOConfig = PPOConfig()
    imitation: ImitationConfig = ImitationConfig()
    expert_iteration: ExpertIterationConfig = ExpertIterationConfig()
    search: SearchConfig = SearchConfig()
    snapshots: SnapshotConfig = SnapshotConfig()
    evaluation: EvaluationConfig = EvaluationConfig()
    own: dict[str, pydantic.JsonValue] | None = None  # for a learner of your own

    @field_validator("opponents", mode="before")
    @classmethod
    def _read_opponents(cls, given: Any) -> Any:
        """A list's items are NAME or NAME=WEIGHT."""
        if isinstance(given, str):
            return _tidy_opponent(given)
        if isinstance(given, list | tuple) and all(isinstance(item, str) for item in given):
            given = [_weighted(item) for item in given]
        elif isinstance(given, dict):
            given = list(given.items())
        else:
            raise ValueError('give a name, or a list of names such as ["self-play=3", "random"]')
        for name, weight in given:
            is_number = isinstance(weight, int | float) and not isinstance(weight, bool)
            if not (is_number and 0 < weight <= _MAX_NUMBER):
                raise ValueError(f"the weight of {name} must be above 0, up to {_MAX_NUMBER:,}")
        weights = {_tidy_opponent(name): weight for name, weight in given}
        if not 1 <= len(weights) == len(given) <= MAX_OPPONENTS:
            raise ValueError(f"list 1 to {MAX_OPPONENTS} opponents, and each only once")
        return next(iter(weights)) if list(weights.values()) == [1] else weights

    @model_validator(mode="after")
    def _check_length(self) -> Self:
        if (self.steps is None) == (self.minutes is None):
            raise ValueError("give steps or minutes, not both")
        return self

    @model_validator(mode="after")
    def _check_inputs(self) -> Self:
        kind, inputs = learner_kind(self.learner), self.network.inputs
        if inputs not in kind.inputs:
            able = ", ".join(name for name, other in LEARNERS.items() if inputs in other.inputs)
            raise ValueError(
                f"the learner {self.learner} can't train a network on {inputs}: "
                f"it takes {', '.join(kind.inputs)}, and {inputs} is for {able}"
            )
        if kind.layer_count not in (None, len(self.network.layers)):
            raise ValueError(f"the learner {self.learner} needs {kind.layer_count} layers")
        return self

    def build_game(self) -> Game:
        return addams_env.game(self.game, **self.options)

    @property
    def opponent_weights(self) -> dict[str, float]:
        return {self.opponents: 1.0} if isinstance(self.opponents, str) else self.opponents

    @property
    def evaluation_opponent(self) -> str:
        weights = self.seat_shares.fixed
        if self.evaluation.against or weights:
            return self.evaluation.against or max(weights, key=weights.__getitem__)
        return default_policy(catalog.game_class(catalog.spelled_out(self.game).game))

    @property
    def evaluation_times(self) -> int:
        """Evenly spread. A short run has fewer by default, or they would take most of its time."""
        due = (self.steps or 0) / _EVALUATION_STEPS + (self.minutes or 0) / _EVALUATION_MINUTES
        return self.evaluation.times or min(math.ceil(due), _MOST_EVALUATIONS)

    @property
    def seat_shares(self) -> SeatShares:
        total = sum(self.opponent_weights.values())
        fixed = {name: weight / total for name, weight in self.opponent_weights.items()}
        return SeatShares(fixed.pop(SELF_PLAY, 0), fixed.pop(SNAPSHOTS, 0), fixed)

    @property
    def roles(self) -> dict[str, str]:
        """Each policy that the run loads by name, and a word for what it does."""
        roles = {self.evaluation.rival: "rival", self.evaluation_opponent: "evaluation"}
        if self.learner == "imitation":
            roles[self.imitation.teacher] = "teacher"
        for number, name in enumerate(self.seat_shares.fixed, 1):
            roles[name] = "training" if number == 1 else f"training-{number}"
        return {name: role for name, role in roles.items() if name}

    def pinned(self) -> Self:
        """With names and options that will mean the same later, and from another folder."""
        game = self.build_game()
        weights: dict[str, float] = {}
        for name, weight in self.opponent_weights.items():
            full = name if name in (SELF_PLAY, SNAPSHOTS) else full_name(name, game)
            weights[full] = weights.get(full, 0) + weight
        rival = self.evaluation.rival and full_name(self.evaluation.rival, game)
        share = self.evaluation.rival_share if rival else 1.0  # unused, so no sweep differs by it
        against = full_name(self.evaluation_opponent, game)
        judges = {"against": against, "rival": rival, "rival_share": share}
        teacher = {"teacher": full_name(self.imitation.teacher, game)}
        changes = {
            "options": game.json_options(),
            "init": self.init and full_name(self.init, game),
            "opponents": weights if len(weights) > 1 else next(iter(weights)),
            "imitation": self.imitation.model_copy(update=teacher),
            "evaluation": self.evaluation.model_copy(update=judges),
        }
        return self.model_copy(update=changes)


def _weighted(item: str) -> tuple[str, float]:
    name, _, weight = item.rpartition("=")
    if not name or exists(item):
        return item, 1.0
    try:
        return name.strip(), float(weight)
    except ValueError:
        raise ValueError(f"the weight in {item!r} is not a number") from None


def _tidy_opponent(name: Any) -> Any:
    own = (each for each in (SELF_PLAY, SNAPSHOTS) if tidy_name(each) == tidy_name(name))
    return next(own, name)
