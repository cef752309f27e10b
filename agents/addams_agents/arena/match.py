"""A match: deals played once for each rotation of the seats, in chunks that stand alone."""

import threading
import time
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import addams_env
from addams_agents.arena.entrants import Entrant
from addams_agents.arena.luck import ValueFunction
from addams_agents.policies.asking import PolicyError, ask_policy
from addams_env import Batch, Game, IllegalActionError
from addams_env.engine.contract import NOBODY
from addams_env.engine.seeds import child_seeds

_SPARE_SEED_BITS = np.uint64(15)  # leaves 15 digits, which a spreadsheet keeps exactly
_SEATING, _REDRAWS, _FIRST_POLICY = range(3)  # a chunk's random streams


class Share(NamedTuple):
    """One entrant's part in a chunk: a row for each deal that it sat in."""

    deals: np.ndarray  # indices into the chunk
    seats: np.ndarray  # how many it held at the table
    won: np.ndarray  # deals x rotations
    truncated: np.ndarray  # how many of the rotations were
    luck: np.ndarray


class Chunk(NamedTuple):
    """What happened in some deals. In rotation r, the lineup's place p sits in seat p + r."""

    seeds: np.ndarray  # of each deal
    lineups: np.ndarray  # deals x places: an index into the match's entrants
    winners: np.ndarray  # deals x rotations: the winning place, or NOBODY if truncated
    lengths: np.ndarray  # deals x rotations: decisions made
    luck: np.ndarray  # deals x places: wins owed to luck, summed over the rotations
    decisions: np.ndarray  # of each entrant
    seconds: np.ndarray  # that each entrant took over them

    def share(self, who: int) -> Share:
        deals = np.flatnonzero((self.lineups == who).any(axis=1))
        places, winners = self.lineups[deals] == who, self.winners[deals]
        won = np.take_along_axis(places, winners, axis=1) & (winners != NOBODY)
        luck = (self.luck[deals] * places).sum(axis=1)
        return Share(deals, places.sum(axis=1), won, (winners == NOBODY).sum(axis=1), luck)


@dataclass(frozen=True, eq=False)
class Match:
    """The first entrant against copies of the second or, if `is_mixed`, tables drawn from all."""

    game: Game
    entrants: tuple[Entrant, ...]
    seed: int  # decides the deals, so all matches of a run share them
    deals: int  # at most
    chunk_deals: int
    value: ValueFunction | None  # None leaves luck unmeasured
    is_mixed: bool = False
    stream: int = 0  # keeps the policies' random choices apart from those of other matches

    @property
    def chunks(self) -> int:
        return -(-self.deals // self.chunk_deals)

    def deals_in(self, index: int) -> int:
        return min(self.chunk_deals, self.deals - index * self.chunk_deals)

    def play(self, index: int, stop: threading.Event | None = None) -> Chunk:
        """The result depends on nothing but the match and the chunk's index."""
        players, deals = self.game.players, self.deals_in(index)
        streams = np.random.SeedSequence(self.seed, spawn_key=(self.stream, index))
        rngs = np.random.default_rng(streams).spawn(_FIRST_POLICY + len(self.entrants))
        seeds = child_seeds(self.seed, deals, index * self.chunk_deals)[0] >> _SPARE_SEED_BITS
        lineups = self._draw_lineups(deals, rngs[_SEATING])
        seats = np.arange(players)
        places = (seats - seats[:, None]) % players  # rotations x seats
        asker = _Asker(self, index, lineups[:, places].reshape(-1, players), rngs[_FIRST_POLICY:])

        batch = addams_env.batch(self.game, deals * players, seed=0, threads=1, autoreset=False)
        to_act = batch.reset(seeds.repeat(players)).player
        live = np.arange(len(batch))
        winners = np.full(len(batch), NOBODY)
        lengths = np.zeros(len(batch), np.int32)
        luck = np.zeros((len(batch), players))
        steps = 0
        while len(live):
            if stop and stop.is_set():
                raise CancelledError
            actions = asker.ask(batch, live, to_act)
            before = batch.clone(games=live) if self.value else batch
            try:
                step = batch.step(actions, live, observe=False)
            except IllegalActionError:
                raise asker.blame(batch, live, actions) from None
            if self.value:
                expected = self.value.expected(before, actions, rngs[_REDRAWS])
                luck[live] += self.value(batch, step, live) - expected
            steps += 1
            won = np.flatnonzero(step.terminated)
            winners[live[won]] = places[live[won] % players, step.rewards[won].argmax(axis=1)]
            is_over = step.terminated | step.truncated
            lengths[live[is_over]] = steps
            live, to_act = live[~is_over], step.player[~is_over]

        seat_of = (seats + seats[:, None]) % players  # rotations x places
        luck_by_place = luck.reshape(deals, players, players)[:, seats[:, None], seat_of].sum(1)
        return Chunk(
            seeds,
            lineups,
            winners.astype(np.int8).reshape(deals, players),
            lengths.reshape(deals, players),
            luck_by_place,
            asker.decisions,
            asker.seconds,
        )

    def _draw_lineups(self, deals: int, rng: np.random.Generator) -> np.ndarray:
        """At a mixed table, nobody gets a second seat before everybody has a first."""
        players, count = self.game.players, len(self.entrants)
        if not self.is_mixed:
            return np.tile(np.arange(players).clip(max=1).astype(np.int16), (deals, 1))
        orders = rng.permuted(np.tile(np.arange(count, dtype=np.int16), (deals, 1)), axis=1)
        return rng.permuted(orders[:, np.arange(players) % count], axis=1)


class _Asker:
    """Gets one chunk's decisions from its policies, timing them and naming any that fails."""

    def __init__(
        self, match: Match, index: int, seating: np.ndarray, rngs: list[np.random.Generator]
    ) -> None:
        self._match, self._seating, self._rngs = match, seating, rngs
        self._failures = [
            f"policy {entrant.name} failed with seed {match.seed}, chunk {index}"
            for entrant in match.entrants
        ]
        self.decisions = np.zeros(len(rngs), np.int64)
        self.seconds = np.zeros(len(rngs))

    def ask(self, batch: Batch, games: np.ndarray, to_act: np.ndarray) -> np.ndarray:
        actions = np.empty(len(games), np.int64)
        asked = self._seating[games, to_act]
        for who, entrant in enumerate(self._match.entrants):
            rows = np.flatnonzero(asked == who)
            if not len(rows):
                continue
            seen = batch.observe(games=games[rows])
            start = time.perf_counter()
            actions[rows] = ask_policy(self._failures[who], entrant.policy, *seen, self._rngs[who])
            self.seconds[who] += time.perf_counter() - start
            self.decisions[who] += len(rows)
        return actions

    def blame(self, batch: Batch, games: np.ndarray, actions: np.ndarray) -> PolicyError:
        """The error for the first illegal one of `actions`."""
        now = batch.current(games)
        is_chosen = actions[:, None] == np.arange(len(batch.action_names))
        row = np.argmin((now.action_mask * is_chosen).any(axis=1))
        where = f"seat {now.player[row]} of the deal with seed {batch.seeds(games)[row]}"
        cause = batch.game.illegal_action(int(actions[row]), now.action_mask[row], where)
        who = self._seating[games[row], now.player[row]]
        return PolicyError(f"{self._failures[who]}: {cause}")
