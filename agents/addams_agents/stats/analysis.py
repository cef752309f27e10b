"""How good each legal action of one position is, from what the seat to act knows."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from addams_agents.arena.entrants import Entrant, enter
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.plan import DEFAULT_GAMES, MAX_GAMES, default_chunk_games
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.wording import percent
from addams_agents.games.catalog import default_policy
from addams_agents.policies.loader import Source, default_name
from addams_agents.policies.opinions import Opinion, opinions_of
from addams_agents.policies.play import Seated, play
from addams_agents.stats.survey import WinRate
from addams_env import AddamsError, Batch, Cost, Table
from addams_env.engine.seeds import checked_seed
from addams_env.game import agent_name
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import whole_number
from addams_env.support.files import PathLike


@dataclass(frozen=True)
class ActionScore(WinRate):
    action: int
    words: str  # as a person is offered it
    truncated: int


@dataclass(frozen=True, repr=False)
class Analysis(Listed):
    game: str
    seat: int
    view: str  # all that the seat knows
    policy: dict[str, Any]  # as in an `Evaluation`
    games: int  # for each action
    seed: int
    actions: list[ActionScore]  # the best first; none if no games were played
    opinions: list[Opinion]  # the policy's own, its favourite first; none unless it has weights

    @property
    def best(self) -> Any:
        """The `ActionScore` that won most or, without games, the favourite's `Opinion`."""
        return (self.actions or self.opinions)[0]

    def to_dict(self) -> dict[str, Any]:
        """Plain data, as JSON holds it."""
        return dataclasses.asdict(self)

    def _listing(self) -> Listing:
        name, ranked = self.policy["name"], self.actions or self.opinions
        columns = {"action": [a.name for a in ranked], "meaning": [a.words for a in ranked]}
        note = f"These are the views of {name}; no games were played."
        if self.actions:
            note = f"{self.games:,} games each, played on by {name} in every seat."
            columns["win rate (95% interval)"] = [percent(a.estimate) for a in self.actions]
            columns["truncated"] = [f"{a.truncated:,}" for a in self.actions]
        if opinions := {opinion.action: opinion for opinion in self.opinions}:
            own = [opinions[a.action] for a in ranked]
            columns["it chooses"] = [f"{each.chance:.1%}" for each in own]
            if own[0].win_chance is not None:
                columns["it expects to win"] = [f"{each.win_chance:.1%}" for each in own]
        header, rows = list(columns), [list(row) for row in zip(*columns.values(), strict=True)]
        return Listing(f"The choices of {agent_name(self.seat)}", note, header, rows)


def analyse(
    position: Table | PathLike | dict[str, Any],
    policy: Source | None = None,
    *,
    games: int | None = None,
    seed: int = 0,
    progress: OnProgress | None = None,
) -> Analysis:
    """How often each legal action wins for the seat to act, if `policy` then plays every seat.

    Each action is tried in the same `games` worlds, sampled from that seat's observation. The
    policy is by default the heuristic, or random play for a game that has none. A policy with
    weights also gives its own opinion. For a deep search that is all, unless `games` is given.
    """
    table = _table_at(position)
    if not table.is_playing:
        raise AddamsError("there is no choice to analyse: no game is in progress")
    game, seat = table.game, table.player
    seed = int(checked_seed(seed))
    if policy is None:
        policy = default_policy(type(game))
    entrant = enter(default_name(policy), policy, game)
    opinions = opinions_of(Seated(entrant.name, entrant.policy, policy_rng(seed)), table)
    if games is None:
        games = (
            0
            if opinions and (entrant.policy.cost is Cost.SEARCH or entrant.policy.needs_history)
            else DEFAULT_GAMES
        )
    games = whole_number("games", games, 0 if opinions else 1, MAX_GAMES)
    scores = _measure(table, entrant, games, seed, progress) if games else []
    view = str(table.view(seat))
    return Analysis(repr(game), seat, view, entrant.describe(), games, seed, scores, opinions)


def _measure(
    table: Table, entrant: Entrant, games: int, seed: int, progress: OnProgress | None
) -> list[ActionScore]:
    game, seat = table.game, table.player
    seated = Seated(entrant.name, entrant.policy, policy_rng(seed))
    legal = np.flatnonzero(table.observe(seat)[1])
    totals, played = np.zeros((len(legal), 2), np.int64), 0
    at_once = max(default_chunk_games(entrant) // len(legal), 1)
    for worlds in _worlds(table, games, at_once, seed):
        totals += _try_each(legal, worlds, seated)
        played += len(worlds)
        if progress:
            progress(played * len(legal), games * len(legal))
    names, view = [game.action_names[action] for action in legal], table.view(seat)
    rows = zip(legal.tolist(), names, game.menu(view, names).values(), totals.tolist(), strict=True)
    scores = [
        ActionScore(
            **vars(WinRate.of(name, wins, games)), action=action, words=words, truncated=cut
        )
        for action, name, words, (wins, cut) in rows
    ]
    return sorted(scores, key=lambda score: -score.win_rate)


def _table_at(position: Table | PathLike | dict[str, Any]) -> Table:
    if isinstance(position, Table):
        return position
    return Table.from_dict(position) if isinstance(position, dict) else Table.from_file(position)


def _worlds(table: Table, count: int, at_once: int, seed: int) -> Iterator[Batch]:
    """Games that fit what the seat to act knows. It sits in their seat 0."""
    observation, cycles = table.observe(table.player)[0], table.as_batch().cycles()[0]
    dealer, rng = Batch(table.game, 1, seed=0, threads=1), np.random.default_rng(seed)
    for first in range(0, count, at_once):
        rows = np.tile(observation, (min(at_once, count - first), 1))
        yield dealer.sample_state(rows, rng, cycles)


def _try_each(actions: np.ndarray, worlds: Batch, seated: Seated) -> np.ndarray:
    """For each action, how many of the worlds seat 0 wins, and how many are truncated."""
    trials = worlds.clone(games=np.arange(len(worlds)).repeat(len(actions)))
    step = trials.step(np.tile(actions, len(worlds)), observe=False)
    endings = np.stack([step.rewards[:, 0] > 0, step.truncated], axis=1)
    for move in play(trials, [seated], now=step):
        endings[move.games] = np.stack([move.step.rewards[:, 0] > 0, move.step.truncated], axis=1)
    return endings.reshape(len(worlds), len(actions), -1).sum(axis=0)
