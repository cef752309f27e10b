"""A whole new game: Pig, the folk dice game.

On your turn, roll a die as often as you dare, adding the rolls to a pot. A 1 loses the pot and ends
the turn. Holding adds the pot to your score. The first to reach the goal wins.

    addams --load examples/games/pig.py train pig --goal 30 --minutes 1 --out runs/pig
"""

from typing import Any

import numpy as np
import pydantic

import addams_env
from addams_env import Statistic, Topic, agent_name
from addams_env.engine import chance, contract
from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play, left_of
from addams_env.engine.events import COMMON_EVENTS, note
from addams_env.engine.fields import read_level, read_one_hot, write_level, write_one_hot
from addams_env.engine.layout import Field
from addams_env.options import Options

MAX_PLAYERS, SIDES = 4, 6
ROLL, HOLD = 1, 2  # actions; 0 is always `wait`
ROLLED, HELD = range(len(COMMON_EVENTS), len(COMMON_EVENTS) + 2)  # kinds of event


class PigOptions(Options):
    players: int = pydantic.Field(2, ge=2, le=MAX_PLAYERS, description="The number of players.")
    goal: int = pydantic.Field(50, ge=2, le=100, description="The score that wins.")


@kernel
def end_turn(play: Play) -> None:
    state = play.state
    state.pot, state.player = 0, left_of(play, state.player, 1)
    state.cycles += 1
    if state.cycles >= play.max_cycles:
        contract.truncate(play)


@addams_env.register_game
class Pig(addams_env.Game):
    name = "pig"
    options_type = PigOptions
    state_type = contract.state_type(("score", np.int8, (MAX_PLAYERS,)), ("pot", np.int8))
    setting_fields = (("goal", np.int8),)
    event_names = (*COMMON_EVENTS, "roll", "hold")
    counted_events = ("hold",)

    def choices(self) -> list[str]:
        return ["roll", "hold"]

    def observation_fields(self) -> list[Field]:
        goal = self.options["goal"]
        return [
            Field("turn", (self.players,), "one-hot", "Whose turn it is."),
            Field("pot", (goal,), "thermometer", "The points at stake in this turn."),
            Field("score", (self.players, goal), "thermometer", "Each seat's score."),
        ]

    @staticmethod
    def deal(play: Play) -> None:
        """The zeroed state is already the start."""

    @staticmethod
    def legal_actions(play: Play, seat: int) -> tuple[int, int]:
        return ROLL, 0b11 if play.state.pot > 0 else 0b01

    @staticmethod
    def act(play: Play, action: int) -> None:
        state, seat = play.state, play.state.player
        if action == HOLD:
            note(play.log, HELD, seat, state.pot, 0)
            state.score[seat] += state.pot
            end_turn(play)
            return
        die = 1 + chance.roll(play, SIDES)
        note(play.log, ROLLED, seat, die, 0)
        if die == 1:
            end_turn(play)
        elif state.score[seat] + state.pot + die >= play.rules.goal:
            contract.win(play, seat)
        else:
            state.pot += die

    @staticmethod
    def write_observation(play: Play, viewer: int, out: np.ndarray) -> None:
        state, at, goal = play.state, play.rules.at, play.rules.goal
        turn = contract.places_left(play, viewer, state.player)
        write_one_hot(out, at.turn, play.rules.players, turn)
        write_level(out, at.pot, goal, state.pot)
        for place in range(play.rules.players):
            score = state.score[left_of(play, viewer, place)]
            write_level(out, at.score + place * goal, goal, score)

    @staticmethod
    def imagine(play: Play, observation: np.ndarray) -> bool:
        """Optional: it lets `sample_state` rebuild a position."""
        state, at, goal = play.state, play.rules.at, play.rules.goal
        state.player = read_one_hot(observation, at.turn, play.rules.players)
        state.pot = read_level(observation, at.pot, goal)
        for seat in range(play.rules.players):
            state.score[seat] = read_level(observation, at.score + seat * goal, goal)
        return state.player != contract.NOBODY

    def view(self, state: np.void, viewer: int | None) -> Any:
        scores = (f"{agent_name(seat)}: {state['score'][seat]}" for seat in range(self.players))
        return f"{', '.join(scores)}. {agent_name(state['player'])} has {state['pot']} in the pot."

    def topics(self) -> list[Topic]:
        return [Topic("die", [str(1 + side) for side in range(SIDES)])]

    def rulebook(self) -> str:
        return (
            "Roll a die as often as you dare, adding the rolls to a pot. A 1 loses the pot, and "
            "holding adds it to your score. Either ends your turn. You win as soon as "
            f"your score and the pot together reach {self.options['goal']}."
        )

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        return f"{who} {'rolls' if kind == ROLLED else 'holds'} {value}."

    def statistics(self, log: np.ndarray, games: int) -> dict[str, Statistic]:
        pots = log["value"][log["kind"] == HELD]
        return {"pots": Statistic("lengths", "Pots held", pots, ["points"])}
