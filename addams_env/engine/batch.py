"""`Batch`: many games of one kind, advanced by one compiled call a step."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from addams_env import catalog
from addams_env.checks import one_of, whole_number
from addams_env.engine import arrays, loops
from addams_env.engine.choosers import is_compiled_for
from addams_env.engine.contract import PLAYING, TRUNCATED, WON
from addams_env.engine.hot_loops import HotLoops
from addams_env.engine.logs import logged
from addams_env.engine.pickling import OwnsArrays
from addams_env.engine.results import Observed, Step, StepArrays
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.engine.step_loops import TURN
from addams_env.engine.threads import SharedLoop, checked_threads, scratch
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name

MAX_GAMES = 2**22
MAX_PLAYOUTS = 10**8
ON_ILLEGAL = ("raise", "random")
_STEPS_PER_PLAYOUT, _STEPS_PER_SAMPLE = 20, 5  # rough costs, which decide when threads pay
_NO_SEEDS = np.zeros(0, np.uint64)
_NO_SEATS = np.zeros(0, np.int64)
_NO_ACTIONS = np.zeros(0, np.int64)
_new_step = functools.partial(tuple.__new__, Step)  # quicker than Step(...)


class Batch(OwnsArrays):
    """Many games of one kind. Build one with `addams_env.batch`.

    Wherever a method takes `games`, it works on the games at those indices, in that order, and
    by default on all. A call that raises has changed nothing.
    """

    _states: np.ndarray
    _finals: np.ndarray  # with autoreset, the last finished game in each place
    _turns: np.ndarray  # written along with the states, since actions are checked against it

    def __init__(
        self,
        game: str | Game,
        size: int,
        *,
        seed: int | None = None,
        threads: int | None = None,
        autoreset: bool = True,
        events: bool = False,
        on_illegal: str = "raise",
    ) -> None:
        self.game = game = catalog.game(game)
        self.threads = checked_threads(threads)
        self._autoreset, self._events = bool(autoreset), bool(events)
        self._on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self._seed = checked_seed(seed)
        self._is_dealt = False
        size = whole_number("size", size, 1, MAX_GAMES)
        finals = np.zeros(size if self._autoreset else 0, game.state_type)
        self._adopt(np.zeros(size, game.state_type), finals, np.zeros(size, TURN))
        self._loops = HotLoops(game, len(self), self._events)

    @classmethod
    def _holding(cls, game: Game, states: np.ndarray, threads: int | None = None) -> Self:
        """For the engine alone: a batch, without autoreset, of states known to be sound."""
        batch = cls(game, len(states), seed=0, threads=threads, autoreset=False)
        batch._states, batch._is_dealt = states, True
        batch._run(loops.find_turns, batch._all, batch._turns)
        return batch

    def __len__(self) -> int:
        return len(self._states)

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.game.action_names

    def seeds(self, games: ArrayLike | None = None) -> np.ndarray:
        """Each current game's seed. Any interface deals that same game when reset with it."""
        return self._states["seed"][self._select(games)]

    def reset(self, seeds: ArrayLike | None = None, games: ArrayLike | None = None) -> Step:
        """Deal new games: from `seeds`, one a game, or else the ones that come next."""
        rows = self._all if games is None else self._select(games, distinct=True)
        if seeds is not None:
            seeds = arrays.seeds(seeds, len(rows))
        else:
            seeds = _NO_SEEDS if self._is_dealt else child_seeds(self._seed, len(self))[0]
        _, events = self._run_logged(self._loops.reset, rows, (seeds, self._turns))
        self._is_dealt = True
        self._finals["status"][rows if self._autoreset else _NO_SEATS] = PLAYING
        return self._describe(rows)._replace(events=events)

    def step(
        self,
        actions: ArrayLike,
        games: ArrayLike | None = None,
        *,
        out: Step | None = None,
        observe: bool = True,
        until: ArrayLike | None = None,
        others: Any = None,
    ) -> Step:
        """Play one action in each game, for its seat to act.

        `out` is an earlier Step to overwrite. `observe=False` leaves the observations with no
        columns, for callers that `observe` only the games they need. With `until`, the `others`
        then play on, as in `play_others`.
        """
        rows = self._select(games, distinct=True)
        actions = arrays.integers("actions", actions, len(rows))
        if out is not None and until is not None:
            until = np.array(until)  # it may be `out.player`, which the step overwrites
        play_on = None if until is None and others is None else self._play_on(until, others, rows)
        results = self._step_arrays(len(rows), observe, out)
        illegal = None
        if self._on_illegal == "random":
            actions, illegal = self.replace_illegal(actions, games)
        return _new_step((*results, self._advance(rows, actions, play_on, results), illegal))

    def play_others(
        self, until: ArrayLike, games: ArrayLike | None = None, *, others: Any = None
    ) -> Step:
        """Play in each game until its seat in `until` is to act, or it ends.

        `others` may be the heuristic. By default the choices are random, and follow from each
        game's seed. The result is as from `step(observe=False)`.
        """
        rows = self._select(games, distinct=True)
        play_on = self._play_on(until, others, rows)
        results = self._step_arrays(len(rows), False, None)
        return _new_step((*results, self._advance(rows, _NO_ACTIONS, play_on, results), None))

    def play_randomly(self, until: ArrayLike, games: ArrayLike | None = None) -> Step:
        """`play_others`, at random."""
        return self.play_others(until, games)

    def replace_illegal(
        self, actions: ArrayLike, games: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The actions with a random legal one for each outside its mask, and which those were."""
        rows = self._select(games, distinct=True)
        actions = arrays.indices("actions", actions, len(rows), len(self.action_names)).copy()
        replaced = np.empty(len(rows), np.bool_)
        self._run(loops.replace_illegal, rows, self._turns, actions, replaced)
        return actions, replaced

    def current(self, games: ArrayLike | None = None) -> Step:
        """Where the games stand, without a move and so without rewards."""
        return self._describe(self._select(games))

    def observe(self, seats: ArrayLike | None = None, games: ArrayLike | None = None) -> Observed:
        """What one seat, a seat for each game, or by default each seat to act knows and may do."""
        return self._observe(self._states, self._select(games), seats)

    def final_observation(self, seats: ArrayLike, games: ArrayLike | None = None) -> np.ndarray:
        """What those seats saw at the end of the game that last finished in each place."""
        rows = self._select(games)
        ended = self._finals if self._autoreset else self._states
        unfinished = rows[ended["status"][rows] == PLAYING]
        if len(unfinished):
            raise AddamsError(f"game {unfinished[0]} has not ended, so it has no final observation")
        return self._observe(ended, rows, seats).observation

    def state(self, games: ArrayLike | None = None) -> np.ndarray:
        """Everything on the table, hidden cards included, as laid out by `game.state_layout`."""
        rows = self._select(games)
        out = np.empty((len(rows), self.game.state_layout.size), np.int8)
        self._run(loops.write_states, rows, out)
        return out

    def view(self, index: int, viewer: int | None = None) -> Any:
        """One game's table as a seat, or for None a spectator, sees it. str() gives text."""
        if viewer is not None:
            viewer = whole_number("viewer", viewer, 0, self.game.players - 1)
        return self.game.view(self._states[self._select([index])[0]], viewer)

    def is_sound(self) -> np.ndarray:
        """Whether each unfinished game keeps the invariants of its rules, cards conserved first."""
        sound = np.empty(len(self), np.bool_)
        self._run(loops.check, self._select(None), sound)
        return sound

    def clone(self, seed: int | None = None, games: ArrayLike | None = None) -> Self:
        """An independent copy. It keeps its future luck unless given a seed. `games` may repeat."""
        rows = self._select(games)
        whole_number("the number of games", len(rows), 1, MAX_GAMES)
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        # `take` copies whole records, where indexing would go field by field.
        finals = self._finals.take(rows) if self._autoreset else self._finals
        twin._adopt(self._states.take(rows), finals, self._turns.take(rows))
        if seed is not None:
            twin._run(loops.give_seeds, twin._all, child_seeds(checked_seed(seed), len(rows))[0])
        return twin

    def restore(self, snapshot: "Batch") -> None:
        """Go back to the positions and luck of a clone, which stays usable."""
        if not isinstance(snapshot, Batch):
            raise AddamsError(f"restore takes a clone of a batch, not {type(snapshot).__name__}")
        theirs = snapshot.game, len(snapshot), snapshot._autoreset
        if theirs != (self.game, len(self), self._autoreset):
            raise AddamsError(f"cannot restore {snapshot!r} into {self!r}")
        twin = snapshot.clone()
        self._states, self._finals, self._turns = twin._states, twin._finals, twin._turns
        self._is_dealt = True

    def sample_state(self, observation: ArrayLike, rng: np.random.Generator) -> "Batch":
        """A batch, without autoreset, with a game for each observation (or for a single one).

        The observer sits in seat 0 and sees that same observation again. Hidden cards are drawn
        evenly from those not accounted for, luck is fresh, and `max_cycles` counts from here.
        """
        game, layout = self.game, self.game.observation_layout
        seen = arrays.int8_rows("observation", np.atleast_2d(np.asarray(observation)), layout.size)
        size = whole_number("the number of observations", len(seen), 1, MAX_GAMES)
        is_possible = (seen.view(np.uint8) <= layout.high.view(np.uint8)).all(axis=1)
        if is_possible.all():
            states = np.empty(size, game.state_type)
            again = scratch(self.threads, (layout.size,), np.int8)
            seeds = np.random.default_rng(rng).integers(0, 2**64, size, dtype=np.uint64)
            args = game.rules, states, seen, seeds, is_possible, again
            SharedLoop(loops.imagine, game)(size, self.threads, args, _STEPS_PER_SAMPLE)
        if not is_possible.all():
            row = np.argmin(is_possible)
            raise AddamsError(f"observation {row} is not a position of {game!r} in progress")
        return self._holding(game, states, self.threads)

    def playouts(
        self, count: int = 1, seed: int | None = None, games: ArrayLike | None = None
    ) -> np.ndarray:
        """Each seat's mean reward over `count` random playouts: games x players.

        The cards lie as they do, while spins and shuffles are fresh. The batch doesn't change.
        """
        rows = self._select(games)
        count = whole_number("count", count, 1, MAX_PLAYOUTS)
        seeds = child_seeds(checked_seed(seed), len(rows))[0]
        totals = np.zeros((len(rows), self.game.players))
        copies = scratch(self.threads, (), self.game.state_type)
        self._run(
            loops.play_out, rows, copies, seeds, count, totals, cost=count * _STEPS_PER_PLAYOUT
        )
        return totals / count

    def __repr__(self) -> str:
        return f"Batch({self.game!r}, size={len(self)}, autoreset={self._autoreset})"

    def _adopt(self, states: np.ndarray, finals: np.ndarray, turns: np.ndarray) -> None:
        size = len(states)
        self._states, self._finals, self._turns = states, finals, turns
        self._all = np.arange(size, dtype=np.int64)
        self._marks = np.zeros(size, np.bool_)
        self._step_arrays = StepArrays(self.game)

    def _select(self, games: ArrayLike | None, distinct: bool = False) -> np.ndarray:
        if not self._is_dealt:
            raise AddamsError("call reset() on the whole batch first")
        if games is None:
            return self._all
        if distinct:
            return arrays.indices("games", games, None, len(self), self._marks)
        return arrays.indices("games", games, None, len(self))

    def _seats(self, seats: Any, rows: int) -> np.ndarray:
        seats = np.full(rows, seats) if np.ndim(seats) == 0 else seats
        return arrays.indices("seats", seats, rows, self.game.players)

    def _play_on(self, until: Any, others: Any, rows: np.ndarray) -> tuple[np.ndarray, Any]:
        if until is None:
            raise AddamsError("others play only until a seat is to act: pass until")
        if others is not None and not is_compiled_for(others, self.game):
            raise AddamsError(f"others must be None or the heuristic for {self.game!r}")
        return self._seats(until, len(rows)), others

    def _advance(self, rows: np.ndarray, actions: np.ndarray, play_on: Any, results: Any) -> Any:
        """Fill in `results`, and return any events."""
        loop, cost, args = self._loops.step, 1, (self._finals, self._turns, actions, *results)
        if play_on is not None:
            until, policy = play_on
            loop, cost, others = self._loops.step_until(policy, self.threads)
            args = self._finals, self._turns, actions, until, others, *results
        is_done, events = self._run_logged(loop, rows, args, cost)
        if not is_done:
            raise self._illegal_action(actions, rows)
        return events

    def _illegal_action(self, actions: np.ndarray, rows: np.ndarray) -> AddamsError:
        now = self.current(rows)
        is_action = (actions >= 0) & (actions < len(self.action_names))
        row = np.argmin(is_action & now.action_mask[np.arange(len(rows)), actions * is_action])
        who = f"{agent_name(now.player[row])} in game {rows[row]}"
        return self.game.illegal_action(int(actions[row]), now.action_mask[row], who)

    def _describe(self, rows: np.ndarray) -> Step:
        observed = self._observe(self._states, rows, None)
        status = self._states["status"][rows]
        player = self._states["player"][rows].astype(np.int64)
        rewards = np.zeros((len(rows), self.game.players), np.float32)
        return Step(*observed, player, rewards, status == WON, status == TRUNCATED)

    def _observe(self, states: np.ndarray, rows: np.ndarray, seats: Any) -> Observed:
        game = self.game
        seats = _NO_SEATS if seats is None else self._seats(seats, len(rows))
        observed = Observed(
            np.empty((len(rows), game.observation_layout.size), np.int8),
            np.empty((len(rows), len(game.action_names)), np.int8),
        )
        args = game.rules, states, rows, seats, *observed
        self._loops.observe(len(rows), self.threads, args)
        return observed

    def _run(self, loop: Callable[..., None], rows: np.ndarray, *args: Any, cost: int = 1) -> None:
        inputs = self.game.rules, self._states, rows, *args
        SharedLoop(loop, self.game)(len(rows), self.threads, inputs, cost)

    def _run_logged(
        self, loop: SharedLoop, rows: np.ndarray, args: Any, cost: int = 1
    ) -> tuple[bool, np.ndarray | None]:
        """The loop's answer, and its events if the batch keeps them."""
        rules, states = self.game.rules, self._states
        if not self._events:
            return loop(len(rows), self.threads, (rules, states, rows, None, *args), cost), None
        return logged(
            lambda log: loop(len(rows), 1, (rules, states, rows, log, *args)),
            rows,
            states,
            self._turns,  # which the guard reads again if the step is run again
        )
