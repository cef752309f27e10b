"""How good each legal action of one position is, from what the seat to act knows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from addams_agents.arena.entrants import enter
from addams_agents.arena.listings import Listed, Listing
from addams_agents.arena.plan import CHUNK_GAMES, DEFAULT_GAMES, MAX_GAMES
from addams_agents.arena.results import Score
from addams_agents.arena.runner import OnProgress
from addams_agents.arena.wording import percent
from addams_agents.games.catalog import default_policy
from addams_agents.policies.loader import Source, default_name
from addams_agents.policies.opinions import Opinion, opinions_of
from addams_agents.policies.play import Seated
from addams_agents.policies.trials import play_on, try_actions
from addams_env import AddamsError, Batch, Cost, Step, Table
from addams_env.engine.seeds import checked_seed
from addams_env.game import agent_name
from addams_env.seating.sampling import policy_rng
from addams_env.support.checks import whole_number
from addams_env.support.files import PathLike
from addams_env.text.menu import Menu


@dataclass(frozen=True)
class ActionScore(Score):
    name: str
    action: int
    words: str  # as a person is offered it


@dataclass(frozen=True, repr=False)
class Analysis(Listed):
    game: str
    seat: int
    view: str  # all that the seat knows
    policy: dict[str, Any]  # as in an `Evaluation`
    games: int  # for each action
    seed: int
    actions: list[ActionScore]  # the best first; none if no games were played
    opinions: list[Opinion]  # the policy's own, its favourite first, if it has any

    @property
    def best(self) -> Any:
        """The `ActionScore` that scored most or, without games, the favourite's `Opinion`."""
        return (self.actions or self.opinions)[0]

    def _listing(self) -> Listing:
        name, ranked = self.policy["weights"] or self.policy["name"], self.actions or self.opinions
        columns = {"action": [a.name for a in ranked], "meaning": [a.words for a in ranked]}
        note = f"These are the views of {name}; no games were played."
        if self.actions:
            note = f"{self.games:,} games each, played on by {name} in every seat."
            columns["score (95% interval)"] = [percent(a.score_estimate) for a in self.actions]
            for count in ("wins", "draws", "losses"):
                columns[count] = [f"{getattr(a, count):,}" for a in self.actions]
        if opinions := {opinion.action: opinion for opinion in self.opinions}:
            own = [opinions[a.action] for a in ranked]
            columns["it chooses"] = [f"{each.chance:.1%}" for each in own]
            if own[0].win_chance is not None:
                columns["it expects to score"] = [f"{each.win_chance:.1%}" for each in own]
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
    """Each legal action's score for the seat to act, if `policy` then plays every seat.

    Each action is tried in the same `games` worlds, which keep all that the seat knows. The policy
    is by default the heuristic, or random play for a game that has none. A policy that gives
    probabilities also gives its own opinion. For a search that is all, unless `games` is given.
    """
    if isinstance(table := position, dict):
        table = Table.from_dict(table)
    elif not isinstance(table, Table):
        table = Table.from_file(table)
    if not table.is_playing:
        raise AddamsError("there is no choice to analyse: no game is in progress")
    game, seat = table.game, table.player
    seed = int(checked_seed(seed))
    if policy is None:
        policy = default_policy(type(game))
    entrant = enter(default_name(policy), policy, game)
    seated = Seated(entrant.name, entrant.policy, policy_rng(seed))
    opinions, needs_history = opinions_of(seated, table), seated.policy.needs_history
    if games is None:
        is_enough = opinions and (needs_history or seated.policy.cost is Cost.SEARCH)
        games = 0 if is_enough else DEFAULT_GAMES
    games = whole_number("games", games, 0 if opinions else 1, MAX_GAMES)
    if games and needs_history:
        raise AddamsError(
            f"{entrant.name} must follow a game from its deal, so it can't play sampled worlds"
        )
    seated.rng = policy_rng(seed)  # as it was before the opinions
    scores = _measure(table, seated, games, seed, progress) if games else []
    view = str(table.view(seat))
    return Analysis(repr(game), seat, view, entrant.describe(), games, seed, scores, opinions)


def _measure(
    table: Table, seated: Seated, games: int, seed: int, progress: OnProgress | None
) -> list[ActionScore]:
    game, seat = table.game, table.player
    legal, rng = np.flatnonzero(table.observe(seat)[1]), np.random.default_rng(seed)

    def sample_worlds(rows: np.ndarray) -> Batch:
        return table.sample_worlds(len(rows), rng)

    def wins_and_draws(trials: Batch, step: Step) -> np.ndarray:
        rewards = play_on(trials, step, seated)[0][:, 0]
        return np.stack([rewards > 0, rewards == 0], axis=1)

    totals = np.zeros((len(legal), 2))
    at_once = max(CHUNK_GAMES[seated.policy.cost] // len(legal), 1)
    for played in range(0, games, at_once):
        count = min(at_once, games - played)
        totals += try_actions(legal[None], count, sample_worlds, wins_and_draws, (2,))[0]
        if progress:
            progress((played + count) * len(legal), games * len(legal))
    menu = Menu(game, table.view(seat), table.observe(seat)[1])
    scores = [
        ActionScore.counted(wins, draws, games, game.players, **menu.describe(number))
        for number, (wins, draws) in zip(menu.words, totals.astype(int).tolist(), strict=True)
    ]
    return sorted(scores, key=lambda each: -each.score)
