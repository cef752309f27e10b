"""Turns batches of observations into heuristic scores or network inputs."""

from typing import Any

import numpy as np
from numpy import ndarray

from addams_agents.games import knowledge as contract
from addams_agents.games.cards import clues as card_game
from addams_agents.games.reunion import clues as family_reunion
from addams_env import AddamsError, Game
from addams_env.engine import arrays, steps
from addams_env.engine.choosers import Chooser
from addams_env.engine.compile import inlined
from addams_env.engine.compile.memory import erase
from addams_env.engine.contract import Play
from addams_env.engine.threads import Rows, SharedLoop, scratch

FEATURE_UNIT = 50  # features are stored as int8, in fiftieths
_KNOWLEDGE = {
    card_game.STATE: card_game.knowledge,
    family_reunion.STATE: family_reunion.knowledge,
}
_STEPS_PER_ROW = 4
_ILLEGAL_SCORE = -np.inf


@inlined
def _is_in_space(observation: ndarray, high: ndarray) -> bool:
    outside = False
    for index in range(len(observation)):
        outside |= (observation[index] < 0) | (observation[index] > high[index])
    return not outside


@inlined
def _read(game: Play, observation: ndarray, mask: ndarray, clues: ndarray) -> bool:
    """Zero the legal actions' clues and read the position, if seat 0 is being asked."""
    for action in range(len(mask)):
        if mask[action]:
            steps.fill_zeros(clues[action])
    erase(game.state)
    return contract.read_position(game, observation)


@inlined
def _to_int8(value: float) -> int:
    return int(np.rint(min(max(value * FEATURE_UNIT, -127), 127)))


@inlined
def _best_action(
    slot: int, rules: ndarray, observation: ndarray, mask: ndarray, scores: Any, tools: Any
) -> int:
    """The heuristic's choice, for an observation in its space. Fills in any `scores`."""
    weights, states, notes, all_clues = tools
    game, clues = Play(states[slot], rules[0], None), all_clues[slot]
    if _read(game, observation, mask, clues):
        contract.measure_clues(game, observation, False, notes[slot], clues)
    best, best_score = 0, _ILLEGAL_SCORE
    for action in range(len(mask)):
        if mask[action]:
            score = 0.0
            for clue in range(len(weights)):
                score += weights[clue] * clues[action, clue]
            if scores is not None and len(scores):
                scores[action] = score
            if score > best_score:
                best, best_score = action, score
    return best


@inlined
def _choose(slot: int, rules: ndarray, observation: ndarray, mask: ndarray, tools: Any) -> int:
    return _best_action(slot, rules, observation, mask, None, tools)


# fmt: off
def _score(
    rows: Rows, rules: ndarray, high: ndarray, observations: ndarray, masks: ndarray,
    is_valid: ndarray, scores: ndarray, best: ndarray, *tools: ndarray,
) -> None:
    for row in range(rows.start, rows.stop):
        is_valid[row] = _is_in_space(observations[row], high)
        if is_valid[row]:
            seen, mask = observations[row], masks[row]
            best[row] = _best_action(rows.slot, rules, seen, mask, scores[row], tools)


def _write_features(
    rows: Rows, rules: ndarray, high: ndarray, observations: ndarray, masks: ndarray,
    is_valid: ndarray, out: ndarray, summaries: ndarray,
    weights: ndarray, states: ndarray, notes: ndarray, all_clues: ndarray,
) -> None:
    game = Play(states[rows.slot], rules[0], None)
    summary, clues = summaries[rows.slot], all_clues[rows.slot]
    for row in range(rows.start, rows.stop):
        steps.fill_zeros(out[row])
        is_valid[row] = _is_in_space(observations[row], high)
        if not (is_valid[row] and _read(game, observations[row], masks[row], clues)):
            continue
        steps.fill_zeros(summary)
        contract.write_summary(game, observations[row], summary)
        contract.measure_clues(game, observations[row], True, notes[rows.slot], clues)
        for index in range(len(summary)):
            out[row, index] = _to_int8(summary[index])
        for action in range(masks.shape[1]):
            if masks[row, action]:
                at = len(summary) + action * clues.shape[1]
                for clue in range(clues.shape[1]):
                    out[row, at + clue] = _to_int8(clues[action, clue])
# fmt: on


class ClueReader:
    """Reads one game's observations. It keeps no state, so threads can share one."""

    def __init__(self, game: Game, threads: int = 1) -> None:
        self.game, self.threads = game, threads
        knowledge = _KNOWLEDGE[game.state_type](game)
        self.summary_size, self.clue_count = knowledge.summary_size, len(knowledge.clues)
        self.feature_size = self.summary_size + len(game.action_names) * self.clue_count
        self._weights = np.array(list(knowledge.clues.values()), np.float32)
        self._score, self._write_features = (
            SharedLoop(loop, game) for loop in (_score, _write_features)
        )

    def checked(self, observations: Any, masks: Any) -> tuple[ndarray, ndarray]:
        seen = arrays.int8_rows("observations", observations, self.game.observation_layout.size)
        return seen, arrays.int8_rows("action_masks", masks, len(self.game.action_names), len(seen))

    def best_actions(self, observations: Any, masks: Any) -> ndarray:
        """The heuristic's choices."""
        observations, masks = self.checked(observations, masks)
        best = np.empty(len(masks), np.int64)
        self._run(self._score, observations, masks, np.empty((len(masks), 0), np.float32), best)
        return best

    def scores(self, observations: Any, masks: Any) -> ndarray:
        """The heuristic's score for each action, and -inf where it is illegal."""
        observations, masks = self.checked(observations, masks)
        scores = np.full(masks.shape, _ILLEGAL_SCORE, np.float32)
        self._run(self._score, observations, masks, scores, np.empty(len(masks), np.int64))
        return scores

    def features(self, observations: Any, masks: Any) -> ndarray:
        """int8 rows: the summary, then each action's clues."""
        observations, masks = self.checked(observations, masks)
        out = np.empty((len(masks), self.feature_size), np.int8)
        summaries = scratch(self.threads, (self.summary_size,), np.float32)
        self._run(self._write_features, observations, masks, out, summaries)
        return out

    def chooser(self, threads: int) -> Chooser:
        """`best_actions`, for a batch to run inside its own loop."""
        return Chooser(_choose, self._tools(threads))

    def _tools(self, threads: int) -> tuple[ndarray, ...]:
        return (
            self._weights,
            scratch(threads, (), self.game.state_type),
            scratch(threads, contract.SCRATCH_SHAPE, np.float32),
            scratch(threads, (len(self.game.action_names), self.clue_count), np.float32),
        )

    def _run(self, loop: SharedLoop, observations: ndarray, masks: ndarray, *args: Any) -> None:
        game, is_valid = self.game, np.empty(len(masks), np.bool_)
        inputs = game.rules, game.observation_layout.high, observations, masks, is_valid, *args
        loop(len(masks), self.threads, (*inputs, *self._tools(self.threads)), _STEPS_PER_ROW)
        if not is_valid.all():
            raise AddamsError(f"observation {np.argmin(is_valid)} is outside the space of {game!r}")
