"""Teach a small language model the five-card game: first a teacher's replies, then TRL's GRPO.

By default it takes only a few steps, to show that everything works. `--long` trains for about 15
minutes of one core. The first run downloads the model. It writes into a new folder, `five-model`.
"""

import os

# These libraries read their switches once, when they are imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("HF_UPDATE_DOWNLOAD_COUNTS", "0")

import argparse
import itertools
import sys
import time
from pathlib import Path
from typing import Any, NamedTuple

import datasets
import numpy as np
import torch
import transformers
import trl

import addams_agents
import addams_env
from addams_agents.recording import record_games
from addams_env.offline.decisions import INVALID_REWARD, export_decisions, regret_reward

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GAME = addams_env.game("five")
RECORDED_GAMES = 1500
SMALLEST_GAP = 0.05  # between a decision's best and worst values; a closer one teaches little
FROZEN_LAYERS = 15  # of 30, which saves a third of the time
REPLY_TOKENS = 3
PROMPTS_AT_ONCE = 16
WARM_UP_BATCH = 4
FOLDER = Path("five-model")


class Budget(NamedTuple):
    warm_up_steps: int
    grpo_steps: int
    test_decisions: int
    test_games: int


QUICK, LONG = Budget(8, 1, 20, 8), Budget(240, 5, 500, 2000)


class Player:
    """The model's likeliest replies. A small game repeats its prompts, so it remembers them."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        self.model, self.tokenizer = model.eval(), tokenizer
        self.replies: dict[str, str] = {}

    def __call__(self, prompts: list[str]) -> list[str]:
        new = sorted(set(prompts) - self.replies.keys(), key=lambda prompt: (len(prompt), prompt))
        for start in range(0, len(new), PROMPTS_AT_ONCE):
            some = new[start : start + PROMPTS_AT_ONCE]
            inputs = self.tokenizer(some, padding=True, return_tensors="pt").to(self.model.device)
            tokens = self.model.generate(**inputs, max_new_tokens=REPLY_TOKENS, do_sample=False)
            added = tokens[:, inputs["input_ids"].shape[1] :]
            replies = self.tokenizer.batch_decode(added, skip_special_tokens=True)
            self.replies.update(zip(some, replies, strict=True))
        return [self.replies[prompt] for prompt in prompts]


def report(stage: str, player: Player, test: Any) -> None:
    rewards = np.array(regret_reward(player(list(test["prompt"])), test["moves"]))
    valid = rewards[rewards != INVALID_REWARD]
    regret = f"{abs(valid.mean()):.4f}" if len(valid) else "unknown"
    print(
        f"{stage}: {len(rewards) - len(valid)} invalid answers of {len(rewards)} test decisions, "
        f"regret of the valid ones {regret} ({time.process_time():.0f} s of CPU so far)",
        flush=True,
    )


def graded_decisions() -> tuple[Any, Any]:
    """For training, each prompt whose moves differ in value, once. For testing, all decisions."""
    records = record_games(GAME, ["random"], games=RECORDED_GAMES)
    teacher = addams_agents.load_policy("search", GAME)
    export_decisions(records, FOLDER / "decisions", teacher, short=True)
    data = datasets.load_dataset(str(FOLDER / "decisions"), cache_dir=str(FOLDER / "cache"))
    rows = {
        row["prompt"]: number
        for number, row in enumerate(data["train"])
        if np.ptp([move["value"] for move in row["moves"]]) > SMALLEST_GAP
    }
    return data["train"].select(list(rows.values())), data["test"]


def warm_up(model: Any, tokenizer: Any, train: Any, steps: int) -> None:
    """Learn the teacher's replies. TRL's `SFTTrainer` does too, but on a CPU scores every token."""
    texts: Any = [row["prompt"] + row["completion"] + tokenizer.eos_token for row in train]
    loader: Any = torch.utils.data.DataLoader(texts, WARM_UP_BATCH, shuffle=True)
    epochs = itertools.chain.from_iterable(itertools.repeat(loader))
    weights = [each for each in model.train().parameters() if each.requires_grad]
    optimizer = torch.optim.AdamW(weights, lr=2e-4, fused=True)
    schedule = transformers.get_linear_schedule_with_warmup(optimizer, steps // 20, steps)
    for step, batch in enumerate(itertools.islice(epochs, steps), start=1):
        inputs = tokenizer(batch, padding=True, return_tensors="pt").to(model.device)
        logits = model(**inputs, logits_to_keep=REPLY_TOKENS + 1, use_cache=False).logits[:, :-1]
        wanted = inputs["input_ids"][:, -REPLY_TOKENS:]
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), wanted.flatten())
        loss.backward()
        torch.nn.utils.clip_grad_norm_(weights, 1.0)
        optimizer.step()
        schedule.step()
        optimizer.zero_grad()
        print(f"warm-up step {step} of {steps}: loss {loss.item():.3f}", file=sys.stderr)


def grpo(model: Any, tokenizer: Any, train: Any, steps: int) -> None:
    """Sample four replies to each prompt, and move towards those with the least regret."""
    config = trl.GRPOConfig(
        output_dir=str(FOLDER),
        max_steps=steps,
        per_device_train_batch_size=16,
        num_generations=4,
        max_completion_length=REPLY_TOKENS,
        learning_rate=1e-5,
        use_cpu=model.device.type == "cpu",
        bf16=False,
        activation_checkpointing=False,
        logging_steps=1,
        save_strategy="no",
        report_to="none",
    )
    trl.GRPOTrainer(
        model, regret_reward, config, train_dataset=train, processing_class=tokenizer
    ).train()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--long", action="store_true")
    budget = LONG if parser.parse_args().long else QUICK
    transformers.set_seed(0)
    # Twice as fast, on a CPU that has bfloat16.
    torch.backends.mkldnn.matmul.fp32_precision = "bf16"  # type: ignore[attr-defined]

    train, test = graded_decisions()
    test = test.take(budget.test_decisions)
    tokenizer = transformers.AutoTokenizer.from_pretrained(MODEL, padding_side="left")
    model = transformers.AutoModelForCausalLM.from_pretrained(
        MODEL, dtype=torch.float32, attn_implementation="eager"
    ).to("cuda" if torch.cuda.is_available() else "cpu")
    for part in (model.model.embed_tokens, *model.model.layers[:FROZEN_LAYERS]):
        part.requires_grad_(False)
    # Given a slice, torch would copy this frozen layer's weights once for each prompt.
    model.lm_head.register_forward_pre_hook(lambda _, inputs: inputs[0].contiguous())

    report("before", Player(model, tokenizer), test)
    warm_up(model, tokenizer, train, budget.warm_up_steps)
    report("after the warm-up", Player(model, tokenizer), test)
    grpo(model, tokenizer, train, budget.grpo_steps)
    model.save_pretrained(FOLDER / "model")
    tokenizer.save_pretrained(FOLDER / "model")
    report("after GRPO", player := Player(model, tokenizer), test)

    policy = addams_agents.text_policy(player, GAME, short=True)
    print(addams_agents.evaluate(GAME, policy, "random", games=budget.test_games), flush=True)
    if budget is LONG:  # a prompt always gets the same reply, so one sample makes this exact
        print(addams_agents.exploit_exactly(GAME, policy, samples=1))


if __name__ == "__main__":
    main()
