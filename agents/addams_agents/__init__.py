"""Policies, training and evaluation for addams_env.

Names are imported on first use, so that `addams --help` needn't wait for Numba.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from addams_agents.arena.evaluation import evaluate as evaluate
    from addams_agents.arena.evaluation import generalisation_gap as generalisation_gap
    from addams_agents.arena.tournament import tournament as tournament
    from addams_agents.attacks.exploit import exploit as exploit
    from addams_agents.benchmark.running import run_benchmark as run_benchmark
    from addams_agents.games.catalog import register_knowledge as register_knowledge
    from addams_agents.policies.loader import load_policy as load_policy
    from addams_agents.policies.sb3_model import sb3_policy as sb3_policy
    from addams_agents.policies.text import text_policy as text_policy
    from addams_agents.solving.answers import exploit_exactly as exploit_exactly
    from addams_agents.solving.answers import solve as solve
    from addams_agents.stats.analysis import analyse as analyse
    from addams_agents.stats.survey import survey as survey

_HOMES = {
    "analyse": "stats.analysis",
    "evaluate": "arena.evaluation",
    "exploit": "attacks.exploit",
    "exploit_exactly": "solving.answers",
    "generalisation_gap": "arena.evaluation",
    "load_policy": "policies.loader",
    "register_knowledge": "games.catalog",
    "run_benchmark": "benchmark.running",
    "sb3_policy": "policies.sb3_model",
    "solve": "solving.answers",
    "survey": "stats.survey",
    "text_policy": "policies.text",
    "tournament": "arena.tournament",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
