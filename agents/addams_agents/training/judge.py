"""Evaluating a run's network while it trains."""

import math
from collections.abc import Mapping

import numpy as np

from addams_agents.arena.evaluation import Evaluation, evaluate
from addams_agents.arena.plan import QUICK_CHUNK_GAMES
from addams_agents.arena.tally import Estimate
from addams_agents.arena.wording import percent
from addams_agents.solving.answers import exploit_exactly
from addams_agents.solving.limits import estimate_histories
from addams_agents.training.agent import Agent
from addams_agents.training.run import Checkup, Counters
from addams_env import AddamsError, Game
from addams_env.seating.policy import AnyPolicy

# Of a game whose exact NashConv is quick enough to measure at each evaluation.
_MAX_HISTORIES, _MAX_CYCLES = 2_000_000, 12


class Judge:
    """Every evaluation plays the same deals, so that they differ by skill more than luck."""

    def __init__(self, agent: Agent, policies: Mapping[str, AnyPolicy]) -> None:
        self._agent, self._config, self._policies = agent, agent.config, policies
        # Training takes the first three numbers, so it never meets these deals.
        self._seed = int(np.random.SeedSequence(agent.config.seed).generate_state(4)[3])
        self._is_exact = not agent.memory_size and _is_small(agent.game)

    def __call__(self, policy: AnyPolicy, counters: Counters) -> Checkup:
        settings, result = (
            self._config.evaluation,
            self._play(policy, self._config.evaluation_opponent),
        )
        figures = {key: value for key, value in vars(result).items() if key in Checkup.model_fields}
        if settings.rival:
            result = self._play(policy, settings.rival, settings.rival_share)
            figures |= {"rival_score": result.score, "rival_win_rate": result.win_rate}
        if self._is_exact:
            figures["nash_conv"] = exploit_exactly(self._agent.game, policy).nash_conv
        return Checkup(steps=counters.steps, seconds=counters.seconds, **figures)

    def prefers(self, new: Checkup, old: Checkup) -> bool:
        """Self-play aims at an equilibrium, so where its distance is known, that decides."""
        if new.nash_conv is None or old.nash_conv is None or self._config.seat_shares.fixed:
            return new.total >= old.total
        return new.nash_conv <= old.nash_conv

    def describe(self, now: Checkup) -> str:
        score = percent(Estimate._make([now.score, now.score_low, now.score_high]))
        text = (
            f"{now.steps:>12,} steps: scores {score} against {self._config.evaluation_opponent} "
            f"(won {now.wins:,}, drew {now.draws:,}, lost {now.losses:,})"
        )
        if now.rival_score is not None:
            text += f", {now.rival_score:.1%} against {self._config.evaluation.rival}"
        return text if now.nash_conv is None else f"{text}; NashConv {now.nash_conv:.4f}"

    def _play(self, policy: AnyPolicy, name: str, share: float = 1) -> Evaluation:
        return evaluate(
            self._agent.game,
            policy,
            self._policies[name],
            games=math.ceil(share * self._config.evaluation.games),
            seed=self._seed,
            chunk_games=None if self._config.network.is_plain else QUICK_CHUNK_GAMES,
            threads=self._agent.threads,
        )


def _is_small(game: Game) -> bool:
    try:
        return game.max_cycles <= _MAX_CYCLES and bool(estimate_histories(game, _MAX_HISTORIES))
    except AddamsError:  # it is too large, or has a position or several boards
        return False
