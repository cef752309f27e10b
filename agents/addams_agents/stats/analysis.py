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
    """What `analyse` found. Printing it gives a table, and `to_dict()` gives every figure.

    Attributes:
        game: The game and its options, as text.
        seat: The seat whose choice it is.
        view: All that this seat knows, as text.
        policy: A description of the policy that played on.
        games: The number of games played for each action.
        seed: The seed of those games.
        actions: For each legal action, its `name`, `action`, `score`, `score_low`, `score_high`,
            `wins`, `draws` and `losses`. The best comes first. It is empty if no games were played.
        opinions: How often the policy itself would take each action, with its favourite first. It
            is empty if the policy can't tell.
    """

    game: str
    seat: int
    view: str
    policy: dict[str, Any]
    games: int
    seed: int
    actions: list[ActionScore]
    opinions: list[Opinion]

    @property
    def best(self) -> Any:
        """The first of `actions`. If no games were played, it is the first of `opinions`."""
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
    """Measure how good each legal action is in one position.

    Every action is tried in the same sampled games, which fit all that the player to act knows.

    Args:
        position: A `Table`, a dict that describes a position, or the path of its file.
        policy: The policy, or its name, that plays on in every seat. By default it is the
            heuristic, or random play in a game that has none.
        games: How many games to play for each action. The default is 10,000. For a search or a
            tabular policy it is 0, and the result holds only that policy's own opinions.
        seed: It decides the hidden cards, the spins and shuffles, and the policy's random choices.
        progress: A function to call with the games played so far and their total.

    Returns:
        An `Analysis`.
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
