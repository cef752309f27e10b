"""Which knowledge goes with which game. A variant has that of the game which it extends."""

from addams_agents.games.cards.knowledge import CardKnowledge, HandKnowledge, PickupKnowledge
from addams_agents.games.knowledge import Knowledge
from addams_agents.games.reunion.knowledge import ReunionKnowledge
from addams_agents.planning.planner import Planner
from addams_env import AddamsError, Game
from addams_env.games.cards.game import CardGameHand, CardGamePickup, Cards
from addams_env.games.reunion.game import FamilyReunion

KNOWLEDGE: dict[type, type[Knowledge]] = {
    Game: Knowledge,
    Cards: CardKnowledge,
    CardGamePickup: PickupKnowledge,
    CardGameHand: HandKnowledge,
    FamilyReunion: ReunionKnowledge,
}


def knowledge_class(kind: type) -> type[Knowledge]:
    return next(KNOWLEDGE[base] for base in kind.__mro__ if base in KNOWLEDGE)


def knowledge_of(game: Game) -> Knowledge:
    return knowledge_class(type(game))(game)


def planner_of(game: Game) -> Planner:
    planner = knowledge_class(type(game)).planner
    if planner is None:
        raise AddamsError(f"{game.name} has no planner, which a search with a learned value needs")
    return planner(game)


def default_policy(kind: type[Game]) -> str:
    """The heuristic, or random play for a game that has no clues to build one from."""
    return "heuristic" if knowledge_class(kind).clues else "random"
