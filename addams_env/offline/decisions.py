"""Graded decisions: prompts with a teacher's value for every reply, to train a language model."""

import itertools
import json
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from addams_env.errors import AddamsError
from addams_env.records import Record, common_game, replay
from addams_env.runtime.table import Table
from addams_env.seating.policy import AnyPolicy, BasePolicy, as_policy, is_policy
from addams_env.seating.sampling import checked_probabilities
from addams_env.support.checks import quoted
from addams_env.support.files import PathLike, atomic_folder, require_new
from addams_env.text.menu import Menu, read_reply
from addams_env.text.prompts import HISTORY_LINES, Prompter, PromptStyle, prompt_style

INVALID_REWARD = -3.0  # values lie from -1 to 1, so no legal reply gets less than -2
_ONE_TEST_DEAL_IN = 5
_DECISIONS_AT_ONCE = 256
_LARGEST_VALUE = 1.01  # with room for a search's rounding
_DIGITS = 4


class _Decision(NamedTuple):
    split: str
    seed: int
    seat: int
    prompt: str
    menu: Menu
    replies: list[str]  # in the menu's order
    observation: np.ndarray
    action_mask: np.ndarray


def export_decisions(
    records: Iterable[Record],
    folder: PathLike,
    teacher: AnyPolicy,
    *,
    history: int | None = HISTORY_LINES,
    rules: str | None = None,
    short: bool = False,
) -> dict[str, int]:
    """Write each choice in the records to `train.jsonl` or `test.jsonl`, in a new folder.

    A line has the `prompt` of `text_env`, the teacher's likeliest reply as `completion`, and
    `moves`: each legal move's `number`, `name` and `reply`, with the teacher's `probability` and
    `value`. It also has the game's `seed`, as text, and the `seat`.

    Args:
        records: Games with the same options. `stream_records` reads a file in little memory.
        folder: It must not exist. About a fifth of the deals go to its test file.
        teacher: A policy with `probabilities` and `action_values`. It is shown only the seat's
            observation.
        history: As for `addams_env.text_env`.
        rules: As for `addams_env.text_env`.
        short: As for `addams_env.text_env`.

    Returns:
        The number of lines under `"train"` and `"test"`. A split with none has no key or file.
    """
    if not is_policy(teacher):
        advice = "addams_agents.load_policy turns a name into a policy"
        raise AddamsError(f"teacher must be a policy, not {quoted(teacher)}; {advice}")
    teacher, records, folder = as_policy(teacher), iter(records), Path(folder)
    first = list(itertools.islice(records, 1))
    game = common_game(first)
    teacher.require_fit(game, "the teacher")
    style = prompt_style(game, history, rules, short)
    require_new(folder)

    def all_decisions() -> Iterator[_Decision]:
        for record in itertools.chain(first, records):
            common_game([*first, record])
            yield from _decisions(record, style)

    decisions, counts = all_decisions(), Counter[str]()
    with atomic_folder(folder) as draft:
        while group := list(itertools.islice(decisions, _DECISIONS_AT_ONCE)):
            lines = list(_graded(group, teacher))
            for split in {decision.split for decision in group}:
                own = [line for line, d in zip(lines, group, strict=True) if d.split == split]
                with (draft / f"{split}.jsonl").open("a", encoding="utf-8") as file:
                    file.writelines(own)
                counts[split] += len(own)
        if not counts:
            raise AddamsError("no seat had a choice in these records")
    return dict(counts)


def regret_reward(
    completions: Sequence[Any], moves: Sequence[Sequence[Mapping[str, Any]]], **_: Any
) -> list[float]:
    """Minus each reply's regret, which is how far its value lies below the best move's.

    So a legal reply gets from -2 to 0, and an invalid one gets `INVALID_REWARD`, which is -3.
    TRL's `GRPOTrainer` takes this function as it is.

    Args:
        completions: Each is a text, or a list of chat messages that ends with the reply.
        moves: For each, the `moves` that `export_decisions` wrote beside its prompt.
    """
    rewards = []
    for completion, legal in zip(completions, moves, strict=True):
        reply = completion[-1]["content"] if isinstance(completion, list) else completion
        number = read_reply(reply, {move["number"]: move["name"] for move in legal})
        values = {move["number"]: move["value"] for move in legal}
        rewards.append(INVALID_REWARD if number is None else values[number] - max(values.values()))
    return rewards


def _decisions(record: Record, style: PromptStyle) -> Iterator[_Decision]:
    tables = replay(record, events=True)
    table = next(tables)
    split = _split(table)
    prompters = [Prompter(style, table.game_on_board, seat) for seat in range(record.game.players)]
    for action in record.actions:
        seat, prompter = table.player, prompters[table.player]
        observation, mask = table.observe(seat)
        prompter.witness(table.witnessed(seat))
        if has_choice := np.count_nonzero(mask) > 1:
            prompter.ask(table.view(seat), mask)
        next(tables)  # which checks the action
        if has_choice:
            menu = prompter.menu
            asked = prompter.prompt(), menu, list(map(prompter.reply, menu.words))
            yield _Decision(split, record.seed, seat, *asked, observation, mask)
            prompter.choose(menu.number_of(action))
    next(tables, None)  # which checks the result


def _split(dealt: Table) -> str:
    """It goes by the cards, if any were dealt: in a small game, many seeds give the same deal."""
    has_cards = dealt.game.properties.hides_information and dealt.game.position is None
    deal = dealt.as_batch().state().tobytes() if has_cards else str(dealt.seed).encode()
    return "train" if zlib.crc32(deal) % _ONE_TEST_DEAL_IN else "test"


def _graded(decisions: list[_Decision], teacher: BasePolicy) -> Iterator[str]:
    """A line of JSON for each."""
    observations = np.array([decision.observation for decision in decisions])
    masks = np.array([decision.action_mask for decision in decisions])
    probabilities, values = teacher.probabilities_and_values(observations, masks.copy())
    if probabilities is None or values is None:
        raise AddamsError(
            "the teacher must give each action a probability and a value. "
            "champion-v2 does, and so does general-v2 on other boards"
        )
    probabilities = checked_probabilities(probabilities, masks)
    if np.shape(values) != masks.shape or not (abs(values[masks != 0]) <= _LARGEST_VALUE).all():
        raise AddamsError("the teacher must give each legal action a value from -1 to 1")
    grades = np.stack([probabilities, np.clip(values, -1, 1)], axis=2).astype(float).round(_DIGITS)
    for decision, grade in zip(decisions, grades, strict=True):
        legal = grade[decision.action_mask != 0].tolist()
        rows = zip(decision.menu.names.items(), decision.replies, legal, strict=True)
        moves = [
            {"number": number, "name": name, "reply": reply, "probability": p, "value": value}
            for (number, name), reply, (p, value) in rows
        ]
        completion = max(moves, key=lambda move: move["probability"])["reply"]
        line = {"prompt": decision.prompt, "completion": completion, "moves": moves}
        yield json.dumps(line | {"seed": str(decision.seed), "seat": decision.seat}) + "\n"
