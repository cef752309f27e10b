"""Gymnasium's interface for a language model: prompts are observations, and replies are actions."""

import copy
import string
from typing import Any, Literal, Self

import gymnasium
import numpy as np

from addams_env import catalog
from addams_env.adapters.gym_env import AddamsEnv
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.seating.opponents import Pool
from addams_env.support.checks import one_of
from addams_env.support.interrupts import NEEDS_RESET
from addams_env.text.prompts import HISTORY_LINES, Prompter, prompt_style

FORFEIT_REWARD = -1.0  # no game ends with less
_SAMPLE_LENGTH = 8


class AnyText(gymnasium.Space[str]):
    """Gymnasium's own `Text` limits length and alphabet, and its async vector env garbles it."""

    def sample(self, mask: None = None, probability: None = None) -> str:
        return "".join(self.np_random.choice(list(string.printable), _SAMPLE_LENGTH))

    def contains(self, x: Any) -> bool:
        return isinstance(x, str)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, AnyText)


class AddamsTextEnv(AddamsEnv):
    """One seat is played in words. `addams_env.text_env` makes it, and lists its options.

    A move that is the only legal one plays itself. A game that ends before the model has a choice
    is one step, which accepts any reply.

    `info` has `action_mask`, `seat`, and the `observation` that other policies take. After a step,
    `is_valid` says whether the reply was understood.
    """

    def __init__(
        self,
        game: str | Game,
        *,
        opponents: Pool = None,
        seat: int | None = None,
        on_invalid: Literal["forfeit", "random"] = "forfeit",
        history: int | None = HISTORY_LINES,
        rules: str | None = None,
        short: bool = False,
        render_mode: str | None = None,
        view: str | None = None,
        **options: Any,
    ) -> None:
        game = catalog.game(game, **options)
        super().__init__(
            game, opponents=opponents, seat=seat, render_mode=render_mode, view=view, events=True
        )
        self.observation_space, self.action_space = AnyText(), AnyText()
        self._forfeits = one_of("on_invalid", on_invalid, ("forfeit", "random")) == "forfeit"
        self._style = prompt_style(game, history, rules, short)
        self._prompter = Prompter(self._style, game.on_board(0), self.seat)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[str, dict[str, Any]]:
        """A seed settles the deal, the seats, all chance and the opponents' random choices."""
        super().reset(seed=seed, options=options)
        self._prompter = Prompter(self._style, self.table.game_on_board, self.seat)
        self._go_to_choice()
        self._needs_reset = False  # even if the game is over: a step must deliver its reward
        return self._prompter.prompt(), self._info()

    def step(self, action: str | None) -> tuple[str, float, bool, bool, dict[str, Any]]:
        """Play the move that a reply chooses, and go on to the model's next choice."""
        if self._needs_reset:
            raise AddamsError(NEEDS_RESET)
        table, prompter = self.table, self._prompter
        number = prompter.menu.read(action)
        is_valid = number is not None or not table.is_playing
        if not is_valid and self._forfeits:
            self._needs_reset = True
            return prompter.prompt(), FORFEIT_REWARD, True, False, self._info(is_valid=False)
        if table.is_playing:
            if number is None:
                number = prompter.menu.number_of(table.random_action())
            super().step(prompter.choose(number))
            self._go_to_choice()
        self._needs_reset = not table.is_playing
        result = table.rewards()[self.seat], table.terminated, table.truncated
        return prompter.prompt(), *result, self._info(is_valid=is_valid)

    def answer_for(self, action: int) -> str:
        """The reply that plays a legal action now, in the form that the prompt asks for."""
        if not self.table.allows(action, self.seat):
            raise self.table.illegal_action(action, self.seat)
        return self._prompter.reply(self._prompter.menu.number_of(action))

    def _go_to_choice(self) -> None:
        """Play forced moves, until the seat has a choice or the game is over."""
        while True:
            self._prompter.witness(self.table.witnessed(self.seat))
            mask = self.action_masks()
            if np.count_nonzero(mask) > 1 or not self.table.is_playing:
                return self._prompter.ask(self.table.view(self.seat), mask)
            super().step(mask.argmax())

    def _info(self, **more: Any) -> dict[str, Any]:
        observation, mask = self.table.observe(self.seat)
        return {"observation": observation, "action_mask": mask, "seat": self.seat, **more}

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self._prompter = copy.deepcopy(source._prompter)
