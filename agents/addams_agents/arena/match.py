"""A match: deals played once for each rotation of the seats, in chunks that stand alone."""

import bisect
import functools
import threading
from concurrent.futures import CancelledError
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

import addams_env
from addams_agents.arena.entrants import Entrant
from addams_agents.arena.luck import ValueFunction
from addams_agents.policies.play import Seated, play
from addams_env import Game, Step
from addams_env.engine.contract import NOBODY
from addams_env.engine.seeds import child_seeds
from addams_env.seating.sampling import policy_rng

MIXED = "mixed tables"
_SPARE_SEED_BITS = np.uint64(15)  # leaves 15 digits, which a spreadsheet keeps exactly
# In deals. A sequential test looks after each chunk, so it plays at most about 15% too long.
_GROWING_CHUNKS = [round(8 * 1.15**n) for n in range(50)]


class Part(NamedTuple):
    """One entrant's part in a chunk: a row for each deal that it sat in."""

    deals: np.ndarray  # indices into the chunk
    seats: np.ndarray  # how many it held at the table
    wins: np.ndarray  # how many of the rotations it won
    truncated: np.ndarray  # how many of them were
    scores: np.ndarray  # deals x seats: what it scored in each seat, over the rotations
    luck: np.ndarray


class Chunk(NamedTuple):
    """What happened in some deals. In rotation r, the lineup's place p sits in seat p + r."""

    seeds: np.ndarray  # of each deal
    lineups: np.ndarray  # deals x places: an index into the match's entrants
    winners: np.ndarray  # deals x rotations: the winning place, or NOBODY if truncated
    lengths: np.ndarray  # deals x rotations: decisions made
    luck: np.ndarray  # deals x places: score owed to luck, summed over the rotations
    decisions: np.ndarray  # of each entrant
    seconds: np.ndarray  # that each entrant took over them
    answers: np.ndarray  # entrants x 3: its model's answers, the invalid ones, and its forfeits

    def part(self, who: int) -> Part:
        deals = np.flatnonzero((self.lineups == who).any(axis=1))
        places, winners = self.lineups[deals] == who, self.winners[deals]
        players = places.shape[1]
        wins, scores = np.zeros(len(deals), np.int64), np.zeros(places.shape)
        for rotation, winner in enumerate(winners.T):
            won = places & (winner[:, None] == np.arange(players))
            shared = places & (winner[:, None] == NOBODY)
            wins += won.any(axis=1)
            scores += np.roll(won + shared / players, rotation, axis=1)
        luck = (self.luck[deals] * places).sum(axis=1)
        return Part(deals, places.sum(axis=1), wins, (winners == NOBODY).sum(axis=1), scores, luck)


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
    until_decided: bool = False  # then the chunks start small, and grow to `chunk_deals`

    @property
    def title(self) -> str:
        return MIXED if self.is_mixed else " against ".join(e.name for e in self.entrants)

    @functools.cached_property
    def chunks(self) -> int:
        return bisect.bisect_left(range(self.deals), self.deals, key=self.deals_before)

    def deals_before(self, index: int) -> int:
        growing = _GROWING_CHUNKS[:index] if self.until_decided else []
        small = [deals for deals in growing if deals < self.chunk_deals]
        return min(sum(small) + (index - len(small)) * self.chunk_deals, self.deals)

    def deals_in(self, index: int) -> int:
        return self.deals_before(index + 1) - self.deals_before(index)

    def play(self, index: int, stop: threading.Event | None = None) -> Chunk:
        """The result depends on nothing but the match and the chunk's index."""
        players, deals = self.game.players, self.deals_in(index)
        streams = np.random.SeedSequence(self.seed, spawn_key=(self.stream, index))
        lineup_rng, luck_rng, forfeit_rng = np.random.default_rng(streams).spawn(3)
        seeds = child_seeds(self.seed, deals, self.deals_before(index))[0] >> _SPARE_SEED_BITS
        lineups = self._draw_lineups(deals, lineup_rng)
        seats = np.arange(players)
        places = (seats - seats[:, None]) % players  # rotations x seats
        occasion = f" with seed {self.seed}, chunk {index}"
        seated = [
            Seated(e.name, e.policy, policy_rng(self.seed, self.stream, index, who), occasion)
            for who, e in enumerate(self.entrants)
        ]

        batch = addams_env.batch(self.game, deals * players, seed=0, threads=1, autoreset=False)
        dealt = batch.reset(seeds.repeat(players))
        seating = lineups[:, places].reshape(-1, players)
        forfeits: dict[int, tuple[int, list[int]]] = {}  # the seat, and its rivals still in

        def forfeit(game: int, seat: int) -> None:
            (state,), others = batch.raw_states([game]), np.roll(seats, -seat)[1:].tolist()
            forfeits[game] = seat, [other for other in others if not self.game.is_out(state, other)]

        def is_forfeited(games: np.ndarray, step: Step) -> np.ndarray:
            return np.isin(games, list(forfeits))

        for each in seated:
            each.referee.forfeit = forfeit
        can_forfeit = any(each.policy.has_memory for each in seated)
        moves = play(batch, seated, seating, dealt, until=is_forfeited if can_forfeit else None)
        winners = np.full(len(batch), NOBODY)
        lengths = np.zeros(len(batch), np.int32)
        luck = np.zeros((len(batch), players))
        before = batch.clone() if self.value else batch
        for length, (games, actions, step, unfinished) in enumerate(moves, 1):
            if stop and stop.is_set():
                raise CancelledError
            if self.value:
                expected = self.value.expected(before, actions, luck_rng)
                luck[games] += self.value(batch, step, games) - expected
                before = batch.clone(games=unfinished) if len(unfinished) else before
            won = np.flatnonzero(step.terminated)
            winners[games[won]] = places[games[won] % players, step.rewards[won].argmax(axis=1)]
            lengths[games] = length
        answers = np.array([(s.referee.answers, s.referee.invalid_answers, 0) for s in seated])
        for game, (seat, rivals) in sorted(forfeits.items()):
            winners[game] = places[game % players, forfeit_rng.choice(rivals)]
            answers[seating[game, seat], -1] += 1

        seat_of = (seats + seats[:, None]) % players  # rotations x places
        luck_by_place = luck.reshape(deals, players, players)[:, seats[:, None], seat_of].sum(1)
        return Chunk(
            seeds,
            lineups,
            winners.astype(np.int8).reshape(deals, players),
            lengths.reshape(deals, players),
            luck_by_place,
            np.array([each.decisions for each in seated]),
            np.array([each.seconds for each in seated]),
            answers,
        )

    def _draw_lineups(self, deals: int, rng: np.random.Generator) -> np.ndarray:
        """At a mixed table, nobody gets a second seat before everybody has a first."""
        players, count = self.game.players, len(self.entrants)
        if not self.is_mixed:
            return np.tile(np.arange(players).clip(max=1).astype(np.int16), (deals, 1))
        orders = rng.permuted(np.tile(np.arange(count, dtype=np.int16), (deals, 1)), axis=1)
        return rng.permuted(orders[:, np.arange(players) % count], axis=1)
