"""A language model as a policy."""

import copy
import json
import os
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

import addams_env
from addams_env import AddamsError, BasePolicy, Game, Turns
from addams_env.support.checks import one_of, quoted
from addams_env.support.files import PathLike, require_writable, writing
from addams_env.text.prompts import HISTORY_LINES, Prompter, PromptStyle, prompt_style

Model = Callable[[list[str]], Sequence[str | None]]  # prompts, to an answer for each
_TRANSCRIPT_START = re.compile(rb'\{"episode": "[0-9a-f]{32}", "seat": [0-9], "prompt": ')
_BYTES_TO_RECOGNISE = 100


def text_policy(
    model: Model,
    game: str | Game,
    *,
    on_invalid: Literal["random", "forfeit"] = "random",
    history: int | None = HISTORY_LINES,
    rules: str | None = None,
    short: bool = False,
    transcript: PathLike | None = None,
    **options: Any,
) -> "TextPolicy":
    """Turn a language model into a policy. It isn't asked where only one move is legal.

    Args:
        model: A function from a list of prompts to a list of replies. One call has a prompt for
            each game that is waiting.
        game: A game or its name.
        on_invalid: An invalid reply is counted. Then `"random"` plays a random legal move, and
            `"forfeit"` loses the game, which works only in `evaluate` and `tournament`.
        history: As for `addams_env.text_env`.
        rules: As for `addams_env.text_env`.
        short: As for `addams_env.text_env`.
        transcript: A JSON Lines file, which gains a line for each reply. It has the keys `episode`,
            `seat`, `prompt`, `answer`, `is_valid` and `action`.
        **options: The game's options, such as `players`.
    """
    if not callable(model):
        raise AddamsError(f"model must be a function of a list of prompts, not {quoted(model)}")
    described = addams_env.game(game, **options)
    return TextPolicy(
        model,
        described,
        one_of("on_invalid", on_invalid, ("random", "forfeit")) == "forfeit",
        prompt_style(described, history, rules, short),
        None if transcript is None else _checked_transcript(transcript),
    )


@dataclass
class _Episode:
    """One seat's game."""

    prompter: Prompter
    name: str = field(default_factory=lambda: uuid.uuid4().hex)  # processes may share a transcript


@dataclass(eq=False, repr=False)
class TextPolicy(BasePolicy):
    needs_history = True

    model: Model
    game: Game = field()  # with no default, unlike the base class's
    forfeits: bool
    style: PromptStyle
    transcript: Path | None
    answers: int = 0  # in all its games in this process
    invalid_answers: int = 0
    _episodes: dict[int, _Episode] = field(default_factory=dict)  # by slot

    def act(self, turns: Turns, rng: np.random.Generator) -> np.ndarray:
        """The model isn't asked where there is only one legal move."""
        episodes, actions = self._follow(turns), turns.action_mask.argmax(axis=1)
        rows = np.flatnonzero(np.count_nonzero(turns.action_mask, axis=1) > 1).tolist()
        for row in rows:
            episodes[row].prompter.ask(turns.view(row), turns.action_mask[row])
        prompts = [episodes[row].prompter.prompt() for row in rows]
        forfeiting, lines = [], []
        for row, prompt, answer in zip(rows, prompts, self._ask(prompts), strict=True):
            episode = episodes[row]
            menu = episode.prompter.menu
            meant = menu.read(answer)
            is_valid = meant is not None
            number = int(rng.choice(list(menu.words))) if meant is None else meant
            actions[row] = episode.prompter.choose(number)
            turns.count_answer(is_valid)
            self.answers += 1
            self.invalid_answers += not is_valid
            played: str | None = self.game.action_names[actions[row]]
            if self.forfeits and not is_valid:
                forfeiting.append(row)
                played = None
            said = {"prompt": prompt, "answer": answer, "is_valid": is_valid, "action": played}
            lines.append({"episode": episode.name, "seat": episode.prompter.seat, **said})
        if self.transcript and lines:
            _append(self.transcript, lines)
        for row in forfeiting:
            turns.forfeit(row)
        return actions

    def __deepcopy__(self, memo: dict[int, Any]) -> "TextPolicy":
        """A copy of an environment copies its opponents' memory, but needs no second model."""
        return replace(self, _episodes=copy.deepcopy(self._episodes, memo))

    def _follow(self, turns: Turns) -> list[_Episode]:
        """Each row's episode, brought up to date."""
        # The game in play may have another `max_cycles` than ours, or other `observed_options`.
        game, episodes = turns.game, []
        for row, slot in enumerate(turns.slot.tolist()):
            if turns.is_first[row]:
                style = self.style
                if style.rules is None:  # only these words tell of a starting position
                    style = style._replace(rules=turns.rulebook(row))
                prompter = Prompter(style, game.on_board(turns.board(row)), turns.seat(row))
                self._episodes[slot] = _Episode(prompter)
            episodes.append(episode := self._episodes[slot])
            episode.prompter.witness(turns.events(row))
        return episodes

    def _ask(self, prompts: list[str]) -> Sequence[str | None]:
        answers = self.model(prompts.copy()) if prompts else []
        is_list = isinstance(answers, list | tuple | np.ndarray) and len(answers) == len(prompts)
        if not (is_list and all(isinstance(answer, str | None) for answer in answers)):
            wanted = f"a list with a text for each of its {len(prompts)} prompts"
            raise AddamsError(f"the model must return {wanted}, not {quoted(answers)}")
        return answers


def _checked_transcript(name: PathLike) -> Path:
    if not isinstance(name, str | os.PathLike):
        raise AddamsError(f"transcript must be a file's path, not {quoted(name)}")
    require_writable(name)
    path = Path(name).absolute()
    if path.exists() and path.stat().st_size:
        with path.open("rb") as file:
            if not _TRANSCRIPT_START.match(file.read(_BYTES_TO_RECOGNISE)):
                raise AddamsError(f"{name} exists and is not a transcript; choose another name")
            file.seek(-1, os.SEEK_END)
            if file.read() != b"\n":
                raise AddamsError(f"{name} ends in the middle of a line; choose another name")
    return path


def _append(path: Path, lines: list[dict[str, Any]]) -> None:
    """Whole lines, or none."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()
        size = path.stat().st_size
        try:
            with path.open("ab") as file:
                file.write("".join(f"{json.dumps(line)}\n" for line in lines).encode())
        except OSError:
            os.truncate(path, size)
            raise
