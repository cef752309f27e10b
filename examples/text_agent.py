"""An agent that reads one seat's text view and answers with an action's name.

`reply` is a few rules on the prompt's text. To try a language model, call it there instead.
"""

import re

import numpy as np

import addams_env

GAME = "card_game_hand"
GAMES = 100


def reply(prompt: str) -> str:
    """In a battle play the kind that wins it, and outside one a Wild."""
    options = prompt.rpartition("Answer with one of: ")[2].split(", ")
    battle = re.search(r"in a battle for .*?(Gomez|Morticia|Children|Wild)", prompt)
    wanted = f"play_{battle[1].lower()}" if battle else "play_wild"
    return wanted if wanted in options else options[0]


def main() -> None:
    env = addams_env.env(GAME, events=True)  # events add what happened since the seat's last turn
    rng, wins = np.random.default_rng(0), 0
    for seed in range(GAMES):
        env.reset(seed=seed)
        reader = env.possible_agents[seed % env.num_agents]
        for agent in env.agent_iter():
            observation, reward, terminated, truncated, _ = env.last()
            legal = [env.action_names[a] for a in np.flatnonzero(observation["action_mask"])]
            if terminated or truncated:
                wins += agent == reader and reward > 0
                env.step(None)
            elif agent == reader:
                prompt = f"{env.text_view(agent)}\n\nAnswer with one of: {', '.join(legal)}"
                env.step(env.action_names.index(reply(prompt)))
            else:
                env.step(env.action_names.index(rng.choice(legal)))
    print(f"The last prompt:\n\n{prompt}\n")
    print(f"wins {wins / GAMES:.1%} of {GAMES} games against random")


if __name__ == "__main__":
    main()
