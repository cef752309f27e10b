"""A small Hugging Face model plays through `text_policy`, and then through TextArena.

The first run downloads the model. The games are made short, so that one CPU core is enough.
"""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # read once, when transformers is loaded

import textarena
import torch
import transformers

import addams_agents
import addams_env
import addams_env.textarena  # registers the ids

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GAME = addams_env.game("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=6)
GAMES = 8
SHORT_GAMES: dict[str, dict] = {
    "card_game": {"deck": "1-1-1-0", "max_cycles": 2},
    "card_game_pickup": {"deck": "1-1-1-0", "max_cycles": 2},
    "card_game_hand": {"deck": "1-1-1-0", "max_cycles": 2},
    "family_reunion": {"max_cycles": 4},
}
REPLY_START = (
    "I choose move <answer>"  # a model this small rambles unless its reply is begun for it
)

generate = transformers.pipeline("text-generation", MODEL, dtype=torch.float32)
generate.tokenizer.padding_side = "left"


def model(prompts: list[str]) -> list[str]:
    chats = [
        [{"role": "user", "content": prompt}, {"role": "assistant", "content": REPLY_START}]
        for prompt in prompts
    ]
    replies = generate(chats, max_new_tokens=5, do_sample=False, batch_size=16)
    return [reply[0]["generated_text"][-1]["content"] for reply in replies]


def play_in_textarena(name: str) -> None:
    """The model takes both seats."""
    env = textarena.make(f"addams/{name}-v0", **SHORT_GAMES[name])
    env.reset(num_players=2, seed=0)
    done, answers = False, 0
    while not done:
        _, prompt = env.get_observation()
        done, _ = env.step(model([prompt])[0])
        answers += 1
    _, info = env.close()
    invalid = sum(seat["invalid_answers"] for seat in info.values())
    print(f"{env.env_id}: {answers} answers, {invalid} invalid. {info[0]['reason']}")


def main() -> None:
    policy = addams_agents.text_policy(model, GAME, history=8, transcript="transcript.jsonl")
    result = addams_agents.evaluate(GAME, policy, "random", games=GAMES)
    print(
        f"wins {result.win_rate:.1%} ({result.low:.1%} to {result.high:.1%}) of {result.games} "
        f"games against random; {result.truncated} truncated; "
        f"{result.invalid_answers} invalid answers of {result.answers}"
    )
    for name in addams_env.GAMES:
        play_in_textarena(name)


if __name__ == "__main__":
    main()
