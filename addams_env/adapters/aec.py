"""PettingZoo's turn-by-turn interface."""

from typing import Any, Self

from pettingzoo import AECEnv

from addams_env.adapters.single import ManyAgents
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.interrupts import BAD_INPUT, NEEDS_RESET, guarded_reset


class AddamsAECEnv(ManyAgents, AECEnv):
    infos: dict[str, dict[str, Any]]
    terminations: dict[str, bool]
    truncations: dict[str, bool]
    _cumulative_rewards: dict[str, float]

    def __init__(self, game: str | Game, **options: Any) -> None:
        super().__init__(game, **options)
        self.agent_selection = self.possible_agents[0]
        self._start_accounts()

    @guarded_reset
    def reset(self, seed: int | None = None, options: dict[str, Any] | None = None) -> None:
        self.table.reset(seed)
        self.agents = self.possible_agents.copy()
        self.agent_selection = self.agents[self.table.player]
        self._start_accounts()
        if not self.table.is_playing:  # the deal itself can use up max_cycles
            self._close_accounts()
        if self._is_watched:
            self.render()

    def observe(self, agent: str) -> dict[str, Any]:
        if self._needs_reset:
            raise AddamsError(NEEDS_RESET)
        seat = self._seats[agent] if agent in self._seats else self._seat_of(agent)
        observation, mask = self.table.observe_as(seat, self._dtype)
        seen = self._named(observation) if self._named else observation
        return {"observation": seen, "action_mask": mask}

    def agent_iter(self, max_iter: int = 2**63) -> Any:
        """PettingZoo's, as a generator, which is quicker than its iterator class."""
        while self.agents and max_iter > 0:
            max_iter -= 1
            yield self.agent_selection

    def step(self, action: Any) -> None:
        if self._needs_reset:
            raise AddamsError(NEEDS_RESET)
        table = self.table
        try:  # as `guarded_step` does, whose extra call would be felt here
            if not table.is_playing and self.agents:
                self._retire(action)
                return
            if self._replaces_illegal:
                action, was_illegal = table.replace_illegal(action)
                table.step(action)
                self.infos[self.agent_selection] = {"illegal_action": was_illegal}
            else:
                table.step(action)
            self.agent_selection = self.possible_agents[table.player]
            if not table.is_playing:
                self._close_accounts()
        except BaseException as error:
            self._needs_reset = not isinstance(error, BAD_INPUT)
            raise
        if self._is_watched:
            self.render()

    def _retire(self, action: Any) -> None:
        """PettingZoo's `_was_dead_step`, made quick by the fact that all agents finish together."""
        agent = self.agent_selection
        if action is not None and not self.table.allows(action, self._seats[agent]):
            raise self.table.illegal_action(action, self._seats[agent])
        self.agents.remove(agent)
        del self.terminations[agent], self.truncations[agent]
        del self._cumulative_rewards[agent], self.infos[agent]
        self.rewards = dict.fromkeys(self.agents, 0.0)
        if self.agents:
            self.agent_selection = self.agents[0]

    def _start_accounts(self) -> None:
        self.rewards = dict.fromkeys(self.agents, 0.0)
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, False)
        self.truncations = self.terminations.copy()
        self.infos = self._blank_infos()

    def _close_accounts(self) -> None:
        self.rewards = dict(zip(self.agents, self.table.rewards(), strict=True))
        self._cumulative_rewards = self.rewards.copy()
        self.terminations = dict.fromkeys(self.agents, self.table.terminated)
        self.truncations = dict.fromkeys(self.agents, self.table.truncated)

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self.agent_selection = source.agent_selection
        self.rewards = source.rewards.copy()
        self._cumulative_rewards = source._cumulative_rewards.copy()
        self.terminations, self.truncations = source.terminations.copy(), source.truncations.copy()
        self.infos = {agent: info.copy() for agent, info in source.infos.items()}
