"""Self-play PPO in one file, in the style of CleanRL: one network plays every seat of a batch."""

import numpy as np
import torch
from torch import nn
from torch.distributions import Categorical

import addams_env
from addams_agents import evaluate
from addams_env.transitions import TransitionCollector, Transitions

GAME = "card_game_hand"
GAMES, STEPS, UPDATES = 256, 64, 30  # an update learns from STEPS turns in each of GAMES games
EPOCHS, MINIBATCH, LEARNING_RATE = 2, 1024, 2e-3
GAMMA, LAMBDA, CLIP = 1.0, 0.85, 0.2
VALUE_WEIGHT, ENTROPY_WEIGHT = 0.5, 0.05  # hidden cards call for a mixed strategy


class Agent(nn.Module):
    def __init__(self, game: addams_env.Game) -> None:
        super().__init__()
        inputs = game.observation_layout.size
        self.body = nn.Sequential(nn.Linear(inputs, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU())
        self.actor, self.critic = nn.Linear(64, len(game.action_names)), nn.Linear(64, 1)

    def forward(self, seen: np.ndarray, masks: np.ndarray) -> tuple[Categorical, torch.Tensor]:
        hidden = self.body(torch.from_numpy(seen).float())
        logits = self.actor(hidden).masked_fill(torch.from_numpy(masks == 0), -1e9)
        return Categorical(logits=logits, validate_args=False), self.critic(hidden).squeeze(-1)


@torch.no_grad()
def advantages_of(rollout: list[Transitions], agent: Agent, players: int) -> torch.Tensor:
    """Generalised advantage estimates, each chained through one seat's own decisions."""
    following = np.zeros((GAMES, players), np.float32)  # of each seat's next decision
    advantages = []
    for part in reversed(rollout):
        next_value = agent(part.next_observation, part.next_action_mask)[1].numpy()
        surprise = part.reward + GAMMA * next_value * ~part.terminated - part.extras["value"]
        goes_on = ~(part.terminated | part.truncated)
        advantages.append(surprise + GAMMA * LAMBDA * goes_on * following[part.game, part.seat])
        following[part.game, part.seat] = advantages[-1]
    return torch.from_numpy(np.concatenate(advantages[::-1])).float()


def learn(
    rollout: list[Transitions], agent: Agent, optimizer: torch.optim.Adam, seats: int
) -> None:
    seen = np.concatenate([part.observation for part in rollout])
    masks = np.concatenate([part.action_mask for part in rollout])
    actions = torch.from_numpy(np.concatenate([part.action for part in rollout]))
    old_log_probs, old_values = (
        torch.from_numpy(np.concatenate([part.extras[name] for part in rollout]))
        for name in ("log_prob", "value")
    )
    advantages = advantages_of(rollout, agent, seats)
    returns = advantages + old_values
    advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)
    for _ in range(EPOCHS):
        for rows in torch.randperm(len(seen)).tensor_split(len(seen) // MINIBATCH):
            choices, values = agent(seen[rows.numpy()], masks[rows.numpy()])
            ratio = (choices.log_prob(actions[rows]) - old_log_probs[rows]).exp()
            clipped = ratio.clamp(1 - CLIP, 1 + CLIP)
            gain = torch.min(ratio * advantages[rows], clipped * advantages[rows])
            value_loss = (values - returns[rows]) ** 2
            loss = VALUE_WEIGHT * value_loss - gain - ENTROPY_WEIGHT * choices.entropy()
            optimizer.zero_grad()
            loss.mean().backward()
            nn.utils.clip_grad_norm_(agent.parameters(), 0.5)
            optimizer.step()


def main() -> None:
    torch.manual_seed(0)
    game = addams_env.game(GAME)
    agent = Agent(game)
    optimizer = torch.optim.Adam(agent.parameters(), LEARNING_RATE)
    collector = TransitionCollector(addams_env.batch(game, GAMES, seed=0))
    step = collector.reset()
    for _ in range(UPDATES):
        rollout = []
        for _ in range(STEPS):
            with torch.no_grad():
                choices, values = agent(step.observation, step.action_mask)
            actions = choices.sample()
            step, closed = collector.step(actions, log_prob=choices.log_prob(actions), value=values)
            rollout.append(closed)
        learn(rollout, agent, optimizer, game.players)

    @torch.no_grad()
    def policy(observations: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        return agent(observations, masks)[0].sample().numpy()

    result = evaluate(game, policy, "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
