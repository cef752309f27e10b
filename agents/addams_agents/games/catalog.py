"""Which knowledge goes with which game. A variant has that of the game which it extends."""

import inspect
from collections.abc import Callable
from typing import Any, TypeVar

from addams_agents.games.cards.knowledge import CardKnowledge, HandKnowledge, PickupKnowledge
from addams_agents.games.knowledge import Knowledge
from addams_agents.games.reunion.knowledge import ReunionKnowledge
from addams_agents.planning.planner import Planner
from addams_agents.planning.value import MAX_FEATURES, MAX_ROWS
from addams_env import AddamsError, Game
from addams_env.games.cards.game import CardGameHand, CardGamePickup, Cards
from addams_env.games.reunion.game import FamilyReunion
from addams_env.support.checks import quoted, whole_number

KnowledgeClass = TypeVar("KnowledgeClass", bound=type[Knowledge])

_MAX_SIZE = 2**15  # of a summary, and of an axis of scratch space
KNOWLEDGE: dict[type, type[Knowledge]] = {
    Game: Knowledge,
    Cards: CardKnowledge,
    CardGamePickup: PickupKnowledge,
    CardGameHand: HandKnowledge,
    FamilyReunion: ReunionKnowledge,
}


def register_knowledge(kind: type[Game]) -> Callable[[KnowledgeClass], KnowledgeClass]:
    """Return a decorator that gives a game its clues and its search.

    `kind` is the game's class, and its variants get them too. Put the decorator on a subclass of
    `Knowledge`. docs/variants.md says what that defines.
    """
    _require_subclass("register_knowledge's argument", kind, Game)

    def register(knowledge: KnowledgeClass) -> KnowledgeClass:
        _require_subclass("what register_knowledge decorates", knowledge, Knowledge)
        if knowledge.clues:
            _require_kernels(knowledge, Knowledge, "read_position", "measure_clues")
            author = next(base for base in knowledge.__mro__ if "measure_clues" in vars(base))
            if len(knowledge.clues) < len(author.clues):  # type: ignore[attr-defined]
                raise AddamsError(f"{knowledge.__name__} has fewer clues than {author.__name__}")
        if knowledge.planner is not None:
            _require_subclass(f"{knowledge.__name__}.planner", knowledge.planner, Planner)
            _require_kernels(knowledge.planner, Planner, "workspace", "search", "write_example")
        earlier = KNOWLEDGE.get(kind, knowledge)  # a notebook may run the same definition again
        if (earlier.__module__, earlier.__name__) != (knowledge.__module__, knowledge.__name__):
            raise AddamsError(f"{kind.__name__} has {earlier.__name__}: register a variant of it")
        KNOWLEDGE[kind] = knowledge
        return knowledge

    return register


def _require_subclass(what: str, given: Any, base: type) -> None:
    if not (inspect.isclass(given) and issubclass(given, base)):
        raise AddamsError(f"{what} must be a subclass of {base.__name__}, not {quoted(given)}")


def _require_kernels(kind: type, base: type, *names: str) -> None:
    if missing := [name for name in names if getattr(kind, name) is getattr(base, name)]:
        raise AddamsError(f"{kind.__name__} must define {', '.join(missing)}")


def _check_sizes(owner: object, low: int, **limits: int) -> None:
    """Compiled code trusts them."""
    for name, high in limits.items():
        whole_number(f"{type(owner).__name__}.{name}", getattr(owner, name, None), low, high)


def knowledge_class(kind: type) -> type[Knowledge]:
    return next(KNOWLEDGE[base] for base in kind.__mro__ if base in KNOWLEDGE)


def knowledge_of(game: Game) -> Knowledge:
    knowledge = knowledge_class(type(game))(game)
    _check_sizes(knowledge, 0, summary_size=_MAX_SIZE, more_summary=_MAX_SIZE)
    for length in knowledge.scratch_shape:
        whole_number(f"an axis of {type(knowledge).__name__}.scratch_shape", length, 1, _MAX_SIZE)
    return knowledge


def planner_of(game: Game) -> Planner:
    planner = knowledge_class(type(game)).planner
    if planner is None:
        raise AddamsError(f"{game.name} has no planner, which a search with a learned value needs")
    made = planner(game)
    _check_sizes(made, 1, row_count=MAX_ROWS, feature_count=MAX_FEATURES)
    return made


def default_policy(kind: type[Game]) -> str:
    """The heuristic, or random play for a game that has no clues to build one from."""
    return "heuristic" if knowledge_class(kind).clues else "random"
