"""MaskablePPO with our network: the trainable twin of `policies.network`."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.policies import MaskableActorCriticPolicy
from stable_baselines3.common.type_aliases import Schedule
from stable_baselines3.common.vec_env import VecEnv, VecEnvWrapper
from stable_baselines3.common.vec_env.base_vec_env import VecEnvStepReturn
from torch import Tensor, nn

from addams_agents.policies.clues import FEATURE_UNIT, ClueReader
from addams_agents.policies.network import NotFiniteError
from addams_agents.sb3 import AddamsVecEnv
from addams_agents.training.config import Config
from addams_env import AddamsError

_MASKED = -1e8
_CLUE_GAIN = 4.0  # good clue weights are large, and this gets them there in fewer updates


class ClueInputs(VecEnvWrapper):
    """Replaces each observation with its summary and clues."""

    venv: AddamsVecEnv

    def __init__(self, venv: AddamsVecEnv, reader: ClueReader) -> None:
        super().__init__(venv, spaces.Box(-127, 127, (reader.feature_size,), np.int8))
        self._reader = reader

    def reset(self) -> np.ndarray:
        return self._reader.features(self.venv.reset(), self.venv.action_masks())

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, dones, infos = self.venv.step_wait()
        # Clues describe a choice and a last view has none, so a truncation counts as its reward, 0.
        for index in dones.nonzero()[0].tolist():
            del infos[index]["terminal_observation"]
        return self._reader.features(observations, self.venv.action_masks()), rewards, dones, infos


class AddamsPolicy(MaskableActorCriticPolicy):
    """One trunk for actor and critic.

    It masks its own logits: torch's Categorical is slower, and its check that probabilities sum
    to one is known to stop long runs.
    """

    def __init__(self, *args: Any, sizes: list[int], clues: int, **kwargs: Any) -> None:
        self._sizes, self._clues = sizes, clues
        super().__init__(*args, **kwargs)

    def _build(self, lr_schedule: Schedule) -> None:
        sizes = self._sizes
        self._actions = int(self.action_space.n)  # type: ignore[attr-defined]
        self.trunk = nn.ModuleList(map(nn.Linear, sizes[:-1], sizes[1:]))
        self.head = nn.Linear(sizes[-1], self._actions + self._clues)
        self.critic = nn.Linear(sizes[-1], 1)
        for layer in self.trunk:
            self.init_weights(layer, gain=2**0.5)
        self.init_weights(self.head, gain=0.01)
        self.init_weights(self.critic, gain=0.1)
        self.optimizer = torch.optim.Adam(self.parameters(), lr_schedule(1), eps=1e-5, fused=True)

    def forward(
        self, obs: Any, deterministic: bool = False, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._run(obs, action_masks)
        if deterministic:
            actions = log_chances.argmax(1, keepdim=True)
        else:  # the first action whose running total reaches a draw above 0: never a masked one
            totals = log_chances.exp().cumsum(1)
            draws = (1 - torch.rand_like(values)) * totals[:, -1:]
            actions = torch.searchsorted(totals, draws)
        return actions.flatten(), values, log_chances.gather(1, actions).flatten()

    def evaluate_actions(
        self, obs: Any, actions: Tensor, action_masks: Any = None
    ) -> tuple[Tensor, Tensor, Tensor]:
        log_chances, values = self._run(obs, action_masks)
        entropy = -(log_chances.exp() * log_chances).sum(1)
        return values, log_chances.gather(1, actions[:, None]).flatten(), entropy

    def predict_values(self, obs: Any) -> Tensor:
        return self.critic(self._run_trunk(obs))

    def actor_tensors(self) -> dict[str, np.ndarray]:
        """The weights that `policies.network.Network` takes."""
        tensors = {name: t for name, t in self.tensors().items() if not name.startswith("critic")}
        for name in ("head.weight", "head.bias"):
            tensors[name][self._actions :] *= _CLUE_GAIN
        return tensors

    def tensors(self) -> dict[str, np.ndarray]:
        return {name: t.cpu().numpy().copy() for name, t in self.state_dict().items()}

    def optimizer_tensors(self) -> dict[str, np.ndarray]:
        return {
            f"{index}.{name}": moment.cpu().numpy().copy()
            for index, moments in self.optimizer.state_dict()["state"].items()
            for name, moment in moments.items()
        }

    def load_tensors(self, weights: Mapping[str, Any], optimizer: Mapping[str, Any]) -> None:
        self.load_state_dict({name: torch.tensor(array) for name, array in weights.items()})
        saved = self.optimizer.state_dict()
        for key, array in optimizer.items():
            index, name = key.split(".")
            saved["state"].setdefault(int(index), {})[name] = torch.tensor(array)
        self.optimizer.load_state_dict(saved)

    def _run_trunk(self, obs: Tensor) -> Tensor:
        hidden = obs[:, : self._sizes[0]].float()
        if self._clues:
            hidden = hidden / FEATURE_UNIT
        for layer in self.trunk:
            hidden = layer(hidden).relu_()
        return hidden

    def _run(self, obs: Tensor, action_masks: Any) -> tuple[Tensor, Tensor]:
        """Each action's log-probability, and the position's value."""
        hidden = self._run_trunk(obs)
        is_legal = torch.as_tensor(action_masks, device=self.device).bool()
        logits, clue_weights = self.head(hidden).split([self._actions, self._clues], dim=1)
        if self._clues:  # few actions are legal, so only those are weighed
            rows, actions = is_legal.nonzero(as_tuple=True)
            clues = obs[:, self._sizes[0] :].unflatten(1, (self._actions, -1))[rows, actions]
            weighed = (clues.float() * clue_weights.index_select(0, rows)).sum(1)
            bonus = weighed * (_CLUE_GAIN / FEATURE_UNIT)
            logits = logits + torch.zeros_like(logits).index_put_((rows, actions), bonus)
        logits = torch.where(is_legal, logits, _MASKED)
        highest = logits.detach().amax(1)
        if not (highest.isfinite() & (highest > _MASKED)).all():
            raise NotFiniteError("the network's outputs overflow")
        return logits.log_softmax(1), self.critic(hidden)


def build_model(config: Config, games: AddamsVecEnv) -> MaskablePPO:
    env: VecEnv = games
    inputs, clues = games.game.observation_layout.size, 0
    if config.network.inputs != "observation":
        reader = ClueReader(games.game, config.threads)
        env, inputs, clues = ClueInputs(games, reader), reader.summary_size, reader.clue_count
    ppo = config.ppo
    return MaskablePPO(
        AddamsPolicy,
        env,
        n_steps=ppo.rollout,
        batch_size=ppo.minibatch,
        n_epochs=ppo.epochs,
        gamma=ppo.gamma,
        gae_lambda=ppo.gae_lambda,
        clip_range=ppo.clip_range,
        vf_coef=ppo.value_weight,
        stats_window_size=2000,
        policy_kwargs={"sizes": [inputs, *config.network.layers], "clues": clues},
        device=checked_device(config.device),
    )


def checked_device(name: str) -> torch.device:
    """SB3 would fall back to the CPU in silence."""
    try:
        return torch.zeros(1, device=name).cpu().to(name).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = str(error).splitlines()[0]
        raise AddamsError(f"device {name!r} cannot be used here: {cause}") from None
