"""PettingZoo's simultaneous interface. All seats that are asked act in one step."""

from typing import Any, Self

from pettingzoo import ParallelEnv

from addams_env.adapters.single import ManyAgents
from addams_env.engine.contract import WAIT
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.support.interrupts import guarded_reset, guarded_step

Observations = dict[str, dict[str, Any]]
Infos = dict[str, dict[str, Any]]


class AddamsParallelEnv(ManyAgents, ParallelEnv):
    """A seat that isn't asked may send `wait`, None or nothing."""

    def __init__(self, game: str | Game, **options: Any) -> None:
        super().__init__(game, **options)
        self._asked = 0  # a set of seats, as bits
        # Copying a dict is several times quicker than building one.
        self._no_rewards = dict.fromkeys(self.possible_agents, 0.0)
        self._flags = [dict.fromkeys(self.possible_agents, flag) for flag in (False, True)]

    @guarded_reset
    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observations, Infos]:
        self.table.reset(seed)
        self.agents = self.possible_agents.copy()
        if self._is_watched:
            self.render()
        return self._observe(), self._blank_infos()

    @guarded_step
    def step(
        self, actions: dict[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        table, agents = self.table, self.possible_agents
        if not self.agents:
            raise AddamsError("no game is in progress: call reset()")
        if not hasattr(actions, "items"):
            raise AddamsError(f"actions must be a dict by agent, not {type(actions).__name__}")
        infos: Infos = {agent: {} for agent in agents}
        if self._replaces_illegal:
            self._play_replacing_illegal(actions, infos)
        else:
            self._play(actions)
        if table.is_playing:
            rewards = self._no_rewards.copy()
        else:
            rewards = dict(zip(agents, table.rewards(), strict=True))
            self.agents = []
        if self._is_watched:
            self.render()
        terminated, truncated = self._flags[table.terminated], self._flags[table.truncated]
        return self._observe(), rewards, terminated.copy(), truncated.copy(), infos

    def _play(self, actions: dict[str, Any]) -> None:
        """Check every action before playing any, so that an error changes nothing."""
        table, agents, asked = self.table, self.possible_agents, self._asked
        for agent, action in actions.items():
            seat = self._seats[agent] if agent in self._seats else self._seat_of(agent)
            if asked >> seat & 1 or action is None or (type(action) is int and action == WAIT):
                continue
            if not table.allows(action, seat):
                raise table.illegal_action(action, seat)
        later = asked & ~(1 << table.player)  # `step` checks the first seat's
        while later:
            seat = later.bit_length() - 1
            if not table.allows(actions.get(agents[seat]), seat):
                raise table.illegal_action(actions.get(agents[seat]), seat)
            later ^= 1 << seat
        while asked >> table.player & 1 and table.is_playing:
            asked ^= 1 << table.player
            table.step(actions.get(agents[table.player]))

    def _play_replacing_illegal(self, actions: dict[str, Any], infos: Infos) -> None:
        table, asked = self.table, self._asked
        for agent in actions:
            self._seat_of(agent)
        sent = [WAIT if actions.get(agent) is None else actions[agent] for agent in self._seats]
        for seat, (agent, action) in enumerate(zip(self._seats, sent, strict=True)):
            if not table.is_action(action):
                raise table.illegal_action(action, seat)
            infos[agent]["illegal_action"] = not table.allows(action, seat)
        while asked >> table.player & 1 and table.is_playing:
            asked ^= 1 << table.player
            table.step(table.replace_illegal(sent[table.player])[0])

    def _observe(self) -> Observations:
        flat, masks, self._asked = self.table.observe_all(self._dtype)
        observations = list(map(self._named, flat)) if self._named else flat
        return {
            agent: {"observation": observations[seat], "action_mask": masks[seat]}
            for agent, seat in self._seats.items()
        }

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self._asked = source._asked
