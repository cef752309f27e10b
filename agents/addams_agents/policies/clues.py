"""Turns batches of observations into heuristic scores or network inputs."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy import ndarray

from addams_agents.games.catalog import knowledge_of
from addams_agents.games.dispatch import Kernels, by_tag, kernels_of
from addams_env import AddamsError, Game
from addams_env.engine import moves
from addams_env.engine.boards import on_board, read_board
from addams_env.engine.compile import inlined
from addams_env.engine.compile.intrinsics import erase
from addams_env.engine.contract import Play
from addams_env.engine.fields import span_of
from addams_env.engine.layout import is_in_space
from addams_env.runtime import arrays
from addams_env.runtime.binding import RowRange, Setup, bind
from addams_env.runtime.threads import scratch, share

FEATURE_UNIT = 50  # features are stored as int8, in fiftieths
_LOWEST, _HIGHEST = np.int32(-127), np.int32(127)
_STEPS_PER_ROW = 8
_ILLEGAL_SCORE = -np.inf
_FOLDER = Path(__file__).absolute().parent
_KERNELS = "read_position", "measure_clues", "write_summary", "measure_more"
read_position, measure_clues, write_summary, measure_more = map(by_tag, _KERNELS)


class Workspace(NamedTuple):
    """The heuristic's weights, and then a row of scratch space for each thread."""

    tag: ndarray  # of the game's `Knowledge`
    weights: ndarray  # of each clue
    states: ndarray
    notes: ndarray  # threads x the knowledge's `scratch_shape`
    clues: ndarray  # threads x actions x clues
    observations: ndarray
    masks: ndarray

    @staticmethod
    def choose(space: "Workspace", play: Play, thread: int) -> int:
        seen, mask = space.observations[thread], space.masks[thread]
        moves.observe_with_mask(play, play.state.player, seen, mask)
        imagined = Play(space.states[thread], play.rules, play.max_cycles, None, None)
        return _best_action(imagined, space, thread, seen, mask, None)


class _Decisions(NamedTuple):
    """One row for each decision."""

    observations: ndarray
    masks: ndarray
    is_valid: ndarray  # filled in
    high: ndarray  # one row in all: the largest values of an observation


class _Summaries(NamedTuple):
    rows: ndarray  # threads x summary size
    more_at: int  # where the part of `clues-v2` begins


@inlined
def _read(play: Play, tag: ndarray, observation: ndarray, clues: ndarray) -> bool:
    """Zero some actions' `clues`, and read the position if seat 0 is being asked."""
    for action in range(len(clues)):
        moves.fill_zeros(clues[action])
    erase(play.state)
    return read_board(play, observation) and read_position(tag, on_board(play), observation)


@inlined
def _is_valid(play: Play, given: _Decisions, row: int) -> bool:
    seen = given.observations[row]
    given.is_valid[row] = is_in_space(seen, given.high) and read_board(play, seen)
    return given.is_valid[row]


@inlined
def _to_int8(value: float) -> int:
    return int(min(max(np.int32(np.rint(value * FEATURE_UNIT)), _LOWEST), _HIGHEST))


@inlined
def _best_action(
    play: Play, space: Workspace, thread: int, observation: ndarray, mask: ndarray, scores: Any
) -> int:
    """The heuristic's choice, for an observation in its space. Fills in any `scores`."""
    clues, (first, stop) = space.clues[thread], span_of(mask)
    if _read(play, space.tag, observation, clues[first:stop]):
        measure_clues(space.tag, on_board(play), observation, False, space.notes[thread], clues)
    best, best_score = 0, _ILLEGAL_SCORE
    for action in range(first, stop):
        if mask[action]:
            score = 0.0
            for clue in range(len(space.weights)):
                score += space.weights[clue] * clues[action, clue]
            if scores is not None:
                scores[action] = score
            if score > best_score:
                best, best_score = action, score
    return best


def _score(
    rows: RowRange, setup: Setup, space: Workspace, given: _Decisions, scores: ndarray
) -> None:
    """Fills in the legal actions' `scores`: decisions x actions."""
    play = Play(space.states[rows.thread], *setup)
    for row in range(rows.start, rows.stop):
        if _is_valid(play, given, row):
            seen, mask = given.observations[row], given.masks[row]
            _best_action(play, space, rows.thread, seen, mask, scores[row])


def _pick(rows: RowRange, setup: Setup, space: Workspace, given: _Decisions, best: ndarray) -> None:
    play = Play(space.states[rows.thread], *setup)
    for row in range(rows.start, rows.stop):
        if _is_valid(play, given, row):
            seen, mask = given.observations[row], given.masks[row]
            best[row] = _best_action(play, space, rows.thread, seen, mask, None)


def _write_features(
    rows: RowRange,
    setup: Setup,
    space: Workspace,
    given: _Decisions,
    summaries: _Summaries,
    tables: ndarray | None,
    out: ndarray,
) -> None:
    """Fills in `out`: decisions x features. `tables` are for `clues-v2`."""
    play, tag = Play(space.states[rows.thread], *setup), space.tag
    summary, clues = summaries.rows[rows.thread], space.clues[rows.thread]
    for row in range(rows.start, rows.stop):
        moves.fill_zeros(out[row])
        seen, mask = given.observations[row], given.masks[row]
        first, stop = span_of(mask)
        if not (_is_valid(play, given, row) and _read(play, tag, seen, clues[first:stop])):
            continue
        moves.fill_zeros(summary)
        write_summary(tag, on_board(play), seen, summary[: summaries.more_at])
        measure_clues(tag, on_board(play), seen, True, space.notes[rows.thread], clues)
        if tables is not None:
            measure_more(tag, on_board(play), tables, summary[summaries.more_at :], clues)
        for index in range(len(summary)):
            out[row, index] = _to_int8(summary[index])
        for action in range(first, stop):
            if mask[action]:
                at = len(summary) + action * clues.shape[1]
                for clue in range(clues.shape[1]):
                    out[row, at + clue] = _to_int8(clues[action, clue])


class ClueReader:
    """Reads one game's observations. It keeps no state, so threads can share one."""

    def __init__(self, game: Game, threads: int = 1, inputs: str = "clues-v1") -> None:
        self.game, self.threads = game, threads
        knowledge = knowledge_of(game)
        if not knowledge.clues:
            raise AddamsError(
                f"{game.name} has no hand-made clues, which heuristic, search and clue inputs need"
            )
        self.summary_size, self.clue_count = knowledge.summary_size, len(knowledge.clues)
        self._more_summary_at, self._tables = self.summary_size, None
        if inputs == "clues-v2":
            if not knowledge.more_clues:
                raise AddamsError(f"{game.name} has no clues-v2; use clues-v1")
            self.summary_size += knowledge.more_summary
            self.clue_count += len(knowledge.more_clues)
            self._tables = knowledge.tables()
        self.feature_size = self.summary_size + len(game.action_names) * self.clue_count
        self._weights = np.array(list(knowledge.clues.values()), np.float32)
        self._knowledge: type = type(knowledge)
        self._scratch_shape = knowledge.scratch_shape

    @property
    def _kernels(self) -> Kernels:
        """Looked up at each use, since a copy in another process needs its own."""
        return kernels_of(self._knowledge, _KERNELS, self.game.code)

    @property
    def sources(self) -> tuple[Any, ...]:
        """The folders of the kernels that reading reaches."""
        return *self._kernels.sources, _FOLDER

    def best_actions(self, observations: Any, masks: Any) -> ndarray:
        """The heuristic's choices."""
        observations, masks = arrays.decisions(self.game, observations, masks)
        best = np.empty(len(masks), np.int64)
        self._run(_pick, observations, masks, best)
        return best

    def scores(self, observations: Any, masks: Any) -> ndarray:
        """The heuristic's score for each action, and -inf where it is illegal."""
        observations, masks = arrays.decisions(self.game, observations, masks)
        scores = np.full(masks.shape, _ILLEGAL_SCORE, np.float32)
        self._run(_score, observations, masks, scores)
        return scores

    def features(self, observations: Any, masks: Any) -> ndarray:
        """int8 rows: the summary, then each action's clues."""
        observations, masks = arrays.decisions(self.game, observations, masks)
        out = np.empty((len(masks), self.feature_size), np.int8)
        rows = scratch(self.threads, (self.summary_size,), np.float32)
        summaries = _Summaries(rows, self._more_summary_at)
        self._run(_write_features, observations, masks, summaries, self._tables, out)
        return out

    def workspace(self, threads: int) -> Workspace:
        game, actions = self.game, len(self.game.action_names)
        return Workspace(
            self._kernels.tag,
            self._weights,
            scratch(threads, (), game.state_type),
            scratch(threads, self._scratch_shape, np.float32),
            scratch(threads, (actions, self.clue_count), np.float32),
            scratch(threads, (game.observation_layout.size,), np.int8),
            scratch(threads, (actions,), np.int8),
        )

    def _run(self, loop: Any, observations: ndarray, masks: ndarray, *args: Any) -> None:
        game, is_valid = self.game, np.empty(len(masks), np.bool_)
        given = _Decisions(observations, masks, is_valid, game.observation_layout.high)
        inputs = game.rules, game.max_cycles, None, self.workspace(self.threads), given, *args
        share(bind(loop, game.code, self.sources), len(masks), self.threads, _STEPS_PER_ROW, inputs)
        if not is_valid.all():
            cause = "is not one of" if game.observed_options else "is outside the space of"
            raise AddamsError(f"observation {np.argmin(is_valid)} {cause} {game!r}")
