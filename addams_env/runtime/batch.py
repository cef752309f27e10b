"""`Batch`: many games of one kind, advanced by one compiled call a step."""

import functools
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from addams_env import catalog
from addams_env.engine.contract import NOBODY, NONE, PLAYING, TRUNCATED, WON
from addams_env.engine.seeds import checked_seed, child_seeds
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.options import MAX_CYCLES_LIMIT
from addams_env.runtime import arrays, loops
from addams_env.runtime.binding import bind
from addams_env.runtime.compiled_policy import is_compiled_for
from addams_env.runtime.logs import logged
from addams_env.runtime.results import Observed, Step, StepArrays, new_step
from addams_env.runtime.threads import MAX_STEPS_PER_CALL, Loop, checked_threads, scratch, share
from addams_env.support.checks import one_of, whole_number
from addams_env.support.pickling import OwnsArrays

MAX_GAMES = 2**22
MAX_PLAYOUTS = 10**8
MIN_GAMES_TO_FIX_RULES = 1024  # from here up, a step is compiled for the game's own options
ON_ILLEGAL = ("raise", "random")
# Rough costs, in steps, which decide when threads pay.
_PLAYOUT_COST, _SAMPLE_COST, _DEAL_COST, _CHOICE_COST = 20, 5, 5, 16
_NOT_DEALT = "call reset() on the whole batch first"
_INTERRUPTED = "a step or reset was interrupted: call reset() on the whole batch"


class Batch(OwnsArrays):
    """Many games that step together. Make one with `addams_env.batch`, which lists the options.

    Most methods take `games`, a list of indices. They then work on only those games, and their
    results have a row for each, in that order. By default they work on all the games. A call that
    raises `AddamsError` has changed nothing.

    Attributes:
        game: The `Game` that is played.
        action_names: The name of each action.
        threads: The most cores that a call uses.
    """

    _states: np.ndarray
    _finals: np.ndarray  # with autoreset, the last finished game in each place
    _legal: np.ndarray  # each game's legal actions, written along with its state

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
        self._game = game = catalog.game(game)
        self.threads = checked_threads(threads)
        self._autoreset, self._events = bool(autoreset), bool(events)
        self._on_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL)
        self._seed = checked_seed(seed)
        self._fault: str | None = _NOT_DEALT  # why the games can't be used now
        size = whole_number("size", size, 1, MAX_GAMES)
        finals = np.zeros(size if self._autoreset else 0, game.state_type)
        self._adopt(np.zeros(size, game.state_type), finals, np.zeros(size, loops.LEGAL))
        is_common = game.is_standard and game.position is None
        is_fixed = size >= MIN_GAMES_TO_FIX_RULES and is_common and not self._events
        self._fixed_rules = game.rules.tobytes() if is_fixed else None

    @classmethod
    def _holding(cls, game: Game, states: np.ndarray) -> Self:
        """For the engine alone: a batch, without autoreset, of states known to be sound."""
        batch = cls(game, len(states), seed=0, threads=1, autoreset=False)
        batch._states = states
        return batch._adopt_positions()

    def __len__(self) -> int:
        return len(self._states)

    @property
    def game(self) -> Game:
        return self._game

    @property
    def action_names(self) -> tuple[str, ...]:
        return self._game.action_names

    def seeds(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return each current game's seed, from which any interface can start that same game."""
        return self._states["seed"][self._select(games)]

    def boards(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return each current game's board, as an index into `game.boards`."""
        return self._states["board_number"][self._select(games)].astype(np.int64)

    def cycles(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return how many duels or spins each game has used of its `max_cycles`."""
        return self._states["cycles"][self._select(games)]

    def winners(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return the seat that has won each game, or -1. With autoreset it is always -1."""
        rows = self._select(games)
        is_won = self._states["status"][rows] == WON
        return np.where(is_won, self._states["winner"][rows].astype(np.int64), NOBODY)

    def reset(self, seeds: ArrayLike | None = None, games: ArrayLike | None = None) -> Step:
        """Start new games, and return their first `Step`.

        `seeds` has one seed for each game. Without it, they follow from the batch's seed.
        """
        events = self.deal(seeds, games)
        return self._describe(self._select(games), events)

    def deal(self, seeds: ArrayLike | None = None, games: ArrayLike | None = None) -> Any:
        """As `reset` with these `seeds`, but quicker. It returns only the events, or None."""
        rows = self._all if games is None else self._select(games, distinct=True)
        if seeds is not None:
            seeds = arrays.seeds(seeds, len(rows))
        elif self._fault == _NOT_DEALT:
            seeds = child_seeds(self._seed, len(self))[0]
        if self._fault == _INTERRUPTED:  # a thread may still be writing to the old arrays
            self._adopt(self._states.copy(), self._finals.copy(), self._legal.copy())
        if self._autoreset:
            self._finals["status"][rows] = PLAYING
        loop = bind(loops.reset, self._game.code)
        return self._change(loop, rows, _DEAL_COST, (seeds, self._legal))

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
        """Play one action in each game, for the seat whose turn it is there.

        Args:
            actions: One integer for each game.
            games: The indices of the games to step. By default it steps all of them.
            out: An earlier `Step`, whose arrays are overwritten and returned. This saves time.
            observe: False skips the observations, so that array has no columns.
            until: A seat, or a seat for each game. The other seats then play on in compiled code,
                until that seat must act or the game ends.
            others: Who plays those other seats: the `heuristic` policy, or None for random play.

        Returns:
            A `Step`.
        """
        rows = self._select(games, distinct=True)
        actions = arrays.integers("actions", actions, len(rows))
        seats = None if until is None and others is None else self._until(until, others, rows)
        results = self._arrays.for_step(len(rows), observe, out)
        if out is not None:  # any of these may be `out.player`, which the step overwrites
            rows, actions = rows if games is None else rows.copy(), actions.copy()
            seats = None if seats is None else seats.copy()
        illegal = None
        if self._on_illegal == "random":
            actions, illegal = self.replace_illegal(actions, games)
        elif not loops.legality_check()(self._legal, rows, actions):
            raise self._illegal_action(actions, rows)
        events = self._advance(rows, actions, seats, others, bool(observe), results)
        return new_step((*results, events, illegal))

    def play_others(
        self, until: ArrayLike, games: ArrayLike | None = None, *, others: Any = None
    ) -> Step:
        """Play the other seats until the seat `until` must act, or the game ends.

        `until` is one seat, or a seat for each game. `others` is the `heuristic` policy, or None
        for random moves that follow from each game's seed. Returns a `Step` with no observations.
        """
        rows = self._select(games, distinct=True)
        seats, results = self._until(until, others, rows), self._arrays.for_step(len(rows), False)
        events = self._advance(rows, np.full(len(rows), NONE), seats, others, False, results)
        return new_step((*results, events, None))

    def play_randomly(self, until: ArrayLike, games: ArrayLike | None = None) -> Step:
        """Play random moves until the seat `until` must act. See `play_others`."""
        return self.play_others(until, games)

    def replace_illegal(
        self, actions: ArrayLike, games: ArrayLike | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return `actions` with a random legal one for each illegal one, and which those were."""
        rows = self._select(games, distinct=True)
        actions = arrays.indices("actions", actions, len(rows), len(self.action_names)).copy()
        replaced = np.empty(len(rows), np.bool_)
        self._run(loops.replace_illegal, rows, self._legal, actions, replaced)
        return actions, replaced

    def current(self, games: ArrayLike | None = None) -> Step:
        """Return a `Step` that shows where the games stand. Its rewards are all 0."""
        return self._describe(self._select(games))

    def observe(self, seats: ArrayLike | None = None, games: ArrayLike | None = None) -> Observed:
        """Return the observations (games x observation size) and the masks (games x actions).

        `seats` is one seat, or a seat for each game. By default it is the seat that acts next.
        """
        return self._observe(self._states, self._select(games), seats)

    def final_observation(self, seats: ArrayLike, games: ArrayLike | None = None) -> np.ndarray:
        """Return what `seats` saw at the end of the last finished game in each row.

        `seats` is one seat, or a seat for each game. The result is games x observation size.
        """
        rows = self._select(games)
        ended = self._finals if self._autoreset else self._states
        unfinished = rows[ended["status"][rows] == PLAYING]
        if len(unfinished):
            raise AddamsError(f"game {unfinished[0]} has not ended, so it has no final observation")
        return self._observe(ended, rows, seats).observation

    def state(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return everything, hidden cards included: int8, games x `game.state_layout.size`."""
        rows = self._select(games)
        out = np.empty((len(rows), self._game.state_layout.size), np.int8)
        self._run(loops.write_states, rows, out)
        return out

    def raw_states(self, games: ArrayLike | None = None) -> np.ndarray:
        """Return copies of the records that the rules work on. A release may change their form."""
        return self._states.take(self._select(games))

    def view(self, index: int, viewer: int | None = None) -> Any:
        """Return what the seat `viewer` sees of game `index`. None sees all. str() gives text."""
        if viewer is not None:
            viewer = whole_number("viewer", viewer, 0, self._game.players - 1)
        return self._game.view(self._states[self._select([index])[0]], viewer)

    def is_sound(self) -> np.ndarray:
        """Return whether each unfinished game passes its checks, such as no card lost."""
        sound = np.empty(len(self), np.bool_)
        self._run(loops.check, self._select(None), sound)
        return sound

    def clone(self, seed: int | None = None, games: ArrayLike | None = None) -> Self:
        """Return an independent copy. `games` may list a game several times.

        The copy will get the same spins and shuffles, unless you give it a `seed`.
        """
        rows = self._select(games)
        whole_number("the number of games", len(rows), 1, MAX_GAMES)
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)
        # `take` copies whole records, where indexing would go field by field.
        finals = self._finals.take(rows) if self._autoreset else self._finals
        twin._adopt(self._states.take(rows), finals, self._legal.take(rows))
        if seed is not None:
            twin._run(loops.give_seeds, twin._all, child_seeds(checked_seed(seed), len(rows))[0])
        return twin

    def restore(self, snapshot: "Batch", games: ArrayLike | None = None) -> None:
        """Copy in the games of `snapshot`, which is a clone with one game for each row to fill.

        You can use the clone again later.
        """
        if not isinstance(snapshot, Batch):
            raise AddamsError(f"restore takes a clone of a batch, not {type(snapshot).__name__}")
        rows = self._all if games is None else self._select(games, distinct=True)
        theirs = snapshot.game, len(snapshot), snapshot._autoreset
        if theirs != (self._game, len(rows), self._autoreset):
            part = "" if games is None else f"{len(rows)} of the games of "
            raise AddamsError(f"cannot restore {snapshot!r} into {part}{self!r}")
        twin = snapshot.clone()
        if games is None:
            self._states, self._finals, self._legal = twin._states, twin._finals, twin._legal
        else:
            self._fault = _INTERRUPTED
            self._states.put(rows, twin._states)
            self._legal.put(rows, twin._legal)
            if self._autoreset:
                self._finals.put(rows, twin._finals)
        self._fault = None

    def sample_state(
        self, observation: ArrayLike, rng: np.random.Generator, cycles: int = 0
    ) -> "Batch":
        """Sample whole games that fit what a player sees. A fair search starts from these.

        Args:
            observation: One flat observation, or rows of them.
            rng: It draws the hidden cards uniformly, and the spins and shuffles to come.
            cycles: How much of the time limit the sampled games have already used.

        Returns:
            A `Batch` without autoreset, with one game for each observation. The observer sits in
            seat 0, and sees that same observation again.
        """
        game, layout = self._game, self._game.observation_layout
        if not hasattr(game, "imagine"):
            raise AddamsError(f"{game.name} can't sample states: its class defines no `imagine`")
        seen = arrays.int8_rows("observation", np.atleast_2d(np.asarray(observation)), layout.size)
        size = whole_number("the number of observations", len(seen), 1, MAX_GAMES)
        cycles = whole_number("cycles", cycles, 0, MAX_CYCLES_LIMIT)
        is_possible = layout.contains(seen)
        worlds = Batch(game, size, seed=0, threads=self.threads, autoreset=False)
        if is_possible.all():
            again = scratch(self.threads, (layout.size,), np.int8)
            seeds = np.random.default_rng(rng).integers(0, 2**64, size, dtype=np.uint64)
            args = seen, seeds, is_possible, again
            worlds._run(loops.imagine, worlds._all, *args, cost=_SAMPLE_COST)
        if not is_possible.all():
            row = np.argmin(is_possible)
            raise AddamsError(f"observation {row} is not a position of {game!r} in progress")
        worlds._states["cycles"] = cycles
        return worlds._adopt_positions()

    def playouts(
        self, count: int = 1, seed: int | None = None, games: ArrayLike | None = None
    ) -> np.ndarray:
        """Play `count` random games to the end from each position. The batch doesn't change.

        The hidden cards stay where they really are. `seed` decides the moves, spins and shuffles.

        Returns:
            Each seat's mean reward, as games x players.
        """
        rows = self._select(games)
        count = whole_number("count", count, 1, MAX_PLAYOUTS)
        seeds = child_seeds(checked_seed(seed), len(rows))[0]
        totals = np.zeros((len(rows), self._game.players))
        copies = scratch(self.threads, (), self._game.state_type)
        at_once = 4 * MAX_STEPS_PER_CALL // self._game.max_cycles  # since each may run to the limit
        for first in range(0, count, at_once):
            stop = min(first + at_once, count)
            args = copies, seeds, (first, stop), totals
            self._run(loops.play_out, rows, *args, cost=(stop - first) * _PLAYOUT_COST)
        return totals / count

    def __repr__(self) -> str:
        return f"Batch({self._game!r}, size={len(self)}, autoreset={self._autoreset})"

    def _adopt(self, states: np.ndarray, finals: np.ndarray, legal: np.ndarray) -> None:
        size = len(states)
        self._states, self._finals, self._legal = states, finals, legal
        self._all = np.arange(size, dtype=np.int64)
        self._marks = np.zeros(size, np.bool_)
        self._arrays = StepArrays(self._game)

    def _adopt_positions(self) -> Self:
        """Take the states as they now are, though no reset has dealt them."""
        self._run(loops.find_legal, self._all, self._legal)
        self._fault = None
        return self

    def _select(self, games: ArrayLike | None, distinct: bool = False) -> np.ndarray:
        if self._fault:
            raise AddamsError(self._fault)
        if games is None:
            return self._all
        return arrays.indices("games", games, None, len(self), self._marks if distinct else None)

    def _seats(self, seats: Any, rows: int) -> np.ndarray:
        seats = np.asarray(seats)
        seats = seats if seats.ndim else np.full(rows, seats)
        return arrays.indices("seats", seats, rows, self._game.players)

    def _until(self, until: Any, others: Any, rows: np.ndarray) -> np.ndarray:
        if until is None:
            raise AddamsError("`others` needs a seat to stop at: pass until as well")
        if others is not None and not is_compiled_for(others, self._game):
            raise AddamsError(f"others must be None or the heuristic for {self._game!r}")
        return self._seats(until, len(rows))

    def _advance(
        self, rows: np.ndarray, actions: Any, until: Any, others: Any, observe: bool, results: Any
    ) -> np.ndarray | None:
        """Fill in `results`, and return any events."""
        cost, sources, policy = (1, (), None) if until is None else self._playing_on(others)
        loop = bind(loops.step, self._game.code, sources, self._fixed_rules)
        kept = self._legal, self._finals, self._autoreset
        return self._change(loop, rows, cost, (kept, (actions, until, policy, observe), results))

    def _playing_on(self, others: Any) -> tuple[int, tuple[Any, ...], Any]:
        """The cost of a row in which the `others` play on, their sources and their workspace."""
        if others is None:
            return self._game.players, (), None
        return self._game.players * _CHOICE_COST, others.sources, others.workspace(self.threads)

    def _illegal_action(self, actions: np.ndarray, rows: np.ndarray) -> AddamsError:
        now = self.current(rows)
        row = arrays.are_in_masks(actions, now.action_mask).argmin()
        who = f"{agent_name(now.player[row])} in game {rows[row]}"
        return self._game.illegal_action(int(actions[row]), now.action_mask[row], who)

    def _describe(self, rows: np.ndarray, events: np.ndarray | None = None) -> Step:
        observed = self._observe(self._states, rows, None)
        status = self._states["status"][rows]
        player = self._states["player"][rows].astype(np.int64)
        rewards = np.zeros((len(rows), self._game.players), np.float32)
        return Step(*observed, player, rewards, status == WON, status == TRUNCATED, events)

    def _observe(self, states: np.ndarray, rows: np.ndarray, seats: Any) -> Observed:
        game = self._game
        seats = None if seats is None else self._seats(seats, len(rows))
        observed = self._arrays.for_observing(len(rows))
        loop = bind(loops.observe, game.code, (), self._fixed_rules)
        args = game.rules, game.max_cycles, None, states, rows, seats, *observed
        share(loop, len(rows), self.threads, 1, args)
        return observed

    def _run(self, loop: Callable[..., Any], rows: np.ndarray, *args: Any, cost: int = 1) -> None:
        inputs = self._game.rules, self._game.max_cycles, None, self._states, rows, *args
        share(bind(loop, self._game.code), len(rows), self.threads, cost, inputs)

    def _change(self, loop: Loop, rows: np.ndarray, cost: int, args: Any) -> np.ndarray | None:
        """Run a loop that moves games, and return its events if the batch keeps them."""
        game, events = self._game, None
        self._fault = _INTERRUPTED
        if self._events:
            events = self._change_logged(loop, rows, cost, args)
        else:
            inputs = game.rules, game.max_cycles, None, self._states, rows, *args
            share(loop, len(rows), self.threads, cost, inputs)
        self._fault = None
        return events

    def _change_logged(self, loop: Loop, rows: np.ndarray, cost: int, args: Any) -> np.ndarray:
        game, states = self._game, self._states

        def run(log: np.ndarray) -> None:
            share(loop, len(rows), 1, cost, (game.rules, game.max_cycles, log, states, rows, *args))

        return logged(run, functools.partial(states.put, rows, states.take(rows)), len(rows))[1]
