"""Measuring the luck in a game, as a control variate in the manner of AIVAT (arXiv 1612.06915).

A step's luck is the value of where it led, less the mean value of where the same action leads
under fresh spins and coins. The real step is one more such draw, so the luck's expectation is
zero whatever the value function. The deal needs no term: the seats' values add up to one, so
rotating the seats cancels it.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import scipy.optimize
import scipy.sparse
from scipy.special import log_softmax, softmax

import addams_env
from addams_agents.games.catalog import knowledge_of
from addams_agents.games.knowledge import Category
from addams_agents.policies.loader import load_policy
from addams_agents.policies.play import Seated, play
from addams_env import Batch, Game, Step

REDRAWS = 8  # of each step; the noise they add is an eighth of the luck they remove
_GAMES_AT_ONCE = 8192  # whose states fit the processor's cache
_PILOT_GAMES = 8192
_PILOT_STEPS = 100  # a pilot game that lasts longer is left out of the fit
_PILOT_SEED = 0xA1BA7
_PILOT_SLIPS = 0.25  # the share of pilot decisions made at random, so that poor play is seen too
_RIDGE = 20.0
_FIT_ITERATIONS = 40
_DECIMALS = 3  # hides the last bits of the fit, which may vary between machines


@dataclass(frozen=True, eq=False)
class ValueFunction:
    """Each seat's expected score: a softmax over the sums of its categories' weights."""

    features: Callable[[np.ndarray], list[Category]]
    weights: tuple[np.ndarray, ...]

    def __call__(self, batch: Batch, step: Step, games: np.ndarray) -> np.ndarray:
        """Games x seats, for the games that `step` has just moved. A finished one has its score."""
        parts = np.split(games, range(_GAMES_AT_ONCE, len(games), _GAMES_AT_ONCE))
        values = np.hstack([self._values(batch.raw_states(part)) for part in parts]).T
        values[step.truncated] = 1 / batch.game.players
        return np.where(step.terminated[:, None], step.rewards > 0, values)

    def _values(self, states: np.ndarray) -> np.ndarray:
        found = zip(self.weights, self.features(states), strict=True)
        return softmax(sum(weights.take(values) for weights, (values, _) in found), axis=0)

    def expected(self, before: Batch, actions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The mean value after `actions`, over fresh chance. `before` doesn't change."""
        copies = np.tile(np.arange(len(before)), REDRAWS)
        redrawn = before.clone(seed=int(rng.integers(2**63)), games=copies)

        def after_step(rows: np.ndarray) -> np.ndarray:
            return self(redrawn, redrawn.step(actions[copies[rows]], rows, observe=False), rows)

        first, *others = np.arange(len(copies)).reshape(REDRAWS, -1)
        values = np.tile(after_step(first), (REDRAWS, 1))
        # A step that took no chance goes the same way every time.
        again = np.compress(redrawn.raw_states(first)["draws"].any(axis=1), others, axis=1).ravel()
        values[again] = after_step(again)
        return values.reshape(REDRAWS, len(before), -1).mean(axis=0)


@functools.lru_cache(maxsize=16)
def value_function(game: Game) -> ValueFunction | None:
    """Fitted to pilot games, which involve neither the policies nor the deals being measured."""
    features = knowledge_of(game).luck_features
    if features is None:
        return None
    states, winners = _play_pilot(game)
    found = features(states)
    edges = np.cumsum([0, *(count for _, count in found)])
    columns = np.stack([v + edge for (v, _), edge in zip(found, edges, strict=False)], axis=-1)
    starts = np.arange(0, columns.size + 1, len(found))
    shape = len(starts) - 1, edges[-1]
    design = scipy.sparse.csr_array((np.ones(columns.size), columns.ravel(), starts), shape)
    won = winners.T

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        logs = log_softmax((design @ weights).reshape(won.shape), axis=0)
        errors = np.exp(logs) * won.any(axis=0) - won
        penalty = _RIDGE * np.square(weights).sum() / 2
        return penalty - (logs * won).sum(), design.T @ errors.ravel() + _RIDGE * weights

    options = {"maxiter": _FIT_ITERATIONS}
    fit = scipy.optimize.minimize(
        loss, np.zeros(edges[-1]), jac=True, method="L-BFGS-B", options=options
    )
    weights = np.split(fit.x.round(_DECIMALS).astype(np.float32), edges[1:-1])
    return ValueFunction(features, tuple(weights))


def _play_pilot(game: Game) -> tuple[np.ndarray, np.ndarray]:
    """Positions from games of a slipping heuristic, and a flag for the seat that went on to win."""
    rng = np.random.default_rng(_PILOT_SEED)
    heuristic = load_policy("heuristic-v1", game, threads=1)
    batch = addams_env.batch(game, _PILOT_GAMES, seed=_PILOT_SEED, threads=1, autoreset=False)

    def slipping(seen: np.ndarray, masks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        slips = rng.random(len(masks)) < _PILOT_SLIPS
        at_random = addams_env.random_policy(seen, masks, rng)
        return np.where(slips, at_random, heuristic(seen, masks, rng))

    moves = play(batch, [Seated("pilot", slipping, rng)], now=batch.reset())
    unfinished = np.arange(_PILOT_GAMES)
    won = np.zeros((_PILOT_GAMES, game.players), np.bool_)
    states, owners = list[np.ndarray](), []
    while len(unfinished) and len(states) < _PILOT_STEPS:
        # More seats play longer, so fewer of their positions are kept.
        owners.append(unfinished[rng.random(len(unfinished)) < 1 / game.players])
        states.append(batch.raw_states(owners[-1]))
        games, _, step, unfinished = next(moves)
        won[games] = step.rewards > 0
    return np.concatenate(states), won[np.concatenate(owners)]
