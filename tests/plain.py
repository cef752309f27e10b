"""Environments written the slow and obvious way, in float64, to compare the adapters with.

An illegal action becomes a random one. The learner sits in `SEAT`, and its opponents take their
first legal action.
"""

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import AECEnv, ParallelEnv

import addams_env

SEAT = 1


class Plain:
    metadata = {"render_modes": [], "name": "plain"}  # noqa: RUF012
    render_mode = None

    def __init__(self, game):
        self.table = addams_env.Table(game)
        self.box = spaces.Box(0, game.observation_layout.high.astype(float), dtype=np.float64)
        self.choices = spaces.Discrete(len(game.action_names))

    def play(self, action):
        self.table.step(self.table.replace_illegal(action)[0])

    def seen_by(self, seat):
        observation, mask = self.table.observe(seat)
        return {"observation": observation.astype(float), "action_mask": mask}


class PlainEnv(Plain, gymnasium.Env):
    def __init__(self, game):
        super().__init__(game)
        self.observation_space, self.action_space = self.box, self.choices

    def reset(self, seed=None, options=None):
        gymnasium.Env.reset(self, seed=seed)
        self.table.reset(seed)
        return self.learners_next_view(), {}

    def step(self, action):
        table = self.table
        if table.is_playing:
            self.play(action)
        seen = self.learners_next_view()
        return seen, table.rewards()[SEAT], table.terminated, table.truncated, {}

    def learners_next_view(self):
        while self.table.is_playing and self.table.player != SEAT:
            self.play(self.table.observe(self.table.player)[1].argmax())
        return self.seen_by(SEAT)["observation"]


class PlainAgents(Plain):
    def __init__(self, game):
        super().__init__(game)
        self.possible_agents = [f"player_{seat}" for seat in range(game.players)]
        masks = spaces.Box(0, 1, (self.choices.n,), np.int8)
        self.views = spaces.Dict(observation=self.box, action_mask=masks)

    def observation_space(self, agent):
        return self.views

    def action_space(self, agent):
        return self.choices

    def observe(self, agent):
        return self.seen_by(self.possible_agents.index(agent))

    def accounts(self):
        table, agents = self.table, self.possible_agents
        flags = (dict.fromkeys(agents, flag) for flag in (table.terminated, table.truncated))
        return dict(zip(agents, table.rewards(), strict=True)), *flags, {a: {} for a in agents}


class PlainAECEnv(PlainAgents, AECEnv):
    def reset(self, seed=None, options=None):
        self.table.reset(seed)
        self.agents = self.possible_agents.copy()
        self._cumulative_rewards = dict.fromkeys(self.agents, 0)
        self.pass_the_turn()

    def step(self, action):
        if not self.table.is_playing:
            self._was_dead_step(action)
            return
        self.play(action)
        self.pass_the_turn()

    def pass_the_turn(self):
        self.rewards, self.terminations, self.truncations, self.infos = self.accounts()
        self._accumulate_rewards()
        self.agent_selection = self.agents[self.table.player]


class PlainParallelEnv(PlainAgents, ParallelEnv):
    def reset(self, seed=None, options=None):
        self.table.reset(seed)
        self.agents = self.possible_agents.copy()
        return {agent: self.observe(agent) for agent in self.agents}, self.accounts()[-1]

    def step(self, actions):
        agents = self.possible_agents
        for _ in [agent for agent in agents if not self.observe(agent)["action_mask"][0]]:
            self.play(actions[agents[self.table.player]])
        self.agents = self.agents if self.table.is_playing else []
        return {agent: self.observe(agent) for agent in agents}, *self.accounts()
