"""Any number of policies against each other."""

import itertools
import json
import os
import zlib
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import addams_env
from addams_agents.arena.entrants import Entrant, enter
from addams_agents.arena.folder import RESULTS, Folder
from addams_agents.arena.match import Match
from addams_agents.arena.plan import FORMAT, MAX_GAMES, Plan
from addams_agents.arena.rules import rules_digest
from addams_agents.arena.runner import OnProgress, local_workers, run
from addams_agents.policies.loader import Source, default_name
from addams_env import AddamsError, Game, catalog
from addams_env.support.checks import quoted, whole_number
from addams_env.support.extras import import_extra
from addams_env.support.files import PathLike, require_writable

if TYPE_CHECKING:
    from addams_agents.arena.standings import Standings

MAX_NAME_LENGTH = 200
MAX_MATCHES = 250_000  # each holds about 10 KB until the tournament ends
MAX_POLICIES = 2_000  # ratings are fitted to a matrix of every pair
MIN_DEALS = 2  # an interval on a rating needs a spread

Policies = Sequence[Source] | Mapping[str, Source | Sequence[Source]]


def tournament(
    game: str | Game,
    policies: Policies,
    *,
    out: PathLike | None = None,
    games: int | None = None,
    precision: float | None = None,
    seed: int = 0,
    mixed: bool = False,
    adjust_luck: bool | None = None,
    deterministic: bool = False,
    chunk_games: int | None = None,
    threads: int | None = None,
    ray: str | None = None,
    progress: OnProgress | None = None,
    **options: Any,
) -> "Standings":
    """Play each policy against copies of every other one, all on the same deals, and rate them.

    Args:
        game: A game, or its name. Other keywords are its options, such as `players`.
        policies: A list, or a dict from labels to policies. A list in such a dict holds the
            training seeds of one method, which are rated together.
        out: A folder for the results and a report. A stopped tournament goes on from it.
        mixed: Also play games with a mix of the policies. This needs more than two players.
        ray: The address of a Ray cluster to play on.

    `games`, `precision`, `seed`, `adjust_luck`, `deterministic`, `chunk_games`, `threads` and
    `progress` are as in `evaluate`, and apply to each match.
    """
    described = addams_env.game(game, **options)
    if out is not None:
        require_writable(out)
        catalog.game_class(described.name)  # the report looks the game up by its name
    standings = import_extra("addams_agents.arena.standings", "arena")
    outputs = None if out is None else import_extra("addams_agents.arena.outputs", "arena")
    cluster = None if ray is None else import_extra("addams_agents.arena.cluster", "ray")
    plan = Plan(described, seed, games, precision, adjust_luck, chunk_games)
    whole_number("games", plan.games, MIN_DEALS * described.players, MAX_GAMES)
    if mixed and described.players == 2:
        raise AddamsError("mixed tables need more than two players")
    named = _name_policies(policies)
    refuse_too_large(described, [len(members) for members in named.values()])
    methods = {
        method: [enter(name, source, described, deterministic) for name, source in members.items()]
        for method, members in named.items()
    }
    settings = {**plan.describe(), "mixed": bool(mixed), "rules": rules_digest(described)}
    listed = {e.name: {**e.describe(), "method": m} for m, team in methods.items() for e in team}
    folder = None if out is None else Folder(out, described, settings, listed)
    matches, everyone = _schedule(plan, methods, mixed), [*itertools.chain(*methods.values())]
    # Finished results are written again only by a run that is sure to repeat them.
    if folder and (stored := folder.results):
        if stored["settings"]["format"] < FORMAT:  # its ratings counted a draw as a loss
            tallies = folder.recount(stored, matches)
            return standings.Standings.of(stored["settings"], listed, tallies)
        if stored["settings"] != settings or not folder.holds_play_of(matches):
            return standings.Standings.stored(stored, folder.path / RESULTS)
    opened = cluster.ray_workers(ray, described, everyone) if cluster else local_workers(threads)
    with opened as workers:
        tallies = run(matches, plan.precision, workers, folder, progress)
    result = standings.Standings.of(settings, listed, tallies)
    if outputs:
        outputs.write(folder, result, tallies)
    return result


def refuse_too_large(game: Game, method_sizes: Sequence[int]) -> None:
    """Counts the pairs that `_schedule` would make, without making them."""
    policies = whole_number("the number of policies", sum(method_sizes), 1, MAX_POLICIES)
    ordered_pairs = sum(size * (policies - size) for size in method_sizes)
    matches = ordered_pairs // 2 if game.players == 2 else ordered_pairs
    if matches > MAX_MATCHES:
        raise AddamsError(
            f"{policies:,} policies would play {matches:,} matches; the limit is {MAX_MATCHES:,}"
        )


def _name_policies(policies: Policies) -> dict[str, dict[str, Source]]:
    """Each method's policies by name. They are sorted, so the order given changes nothing."""
    if isinstance(policies, Mapping):
        entries = list(policies.items())
    elif isinstance(policies, list | tuple):
        entries = [(default_name(source), source) for source in policies]
    else:
        raise AddamsError(f"policies must be a list or a dict, not {quoted(policies)}")
    _require_good_names(method for method, _ in entries)
    if len(entries) < 2:
        raise AddamsError("a tournament needs at least two policies with different names")
    methods = {}
    for method, given in sorted(entries, key=lambda entry: entry[0]):
        seeds: list[Any] = list(given) if isinstance(given, list | tuple) else [given]
        if not seeds:
            raise AddamsError(f"method {method} has no policies")
        if all(isinstance(source, str | os.PathLike) for source in seeds):
            seeds.sort(key=os.fspath)
        numbered = {f"{method}/{number}": source for number, source in enumerate(seeds, 1)}
        methods[method] = numbered if len(seeds) > 1 else {method: seeds[0]}
    numbered_names = [name for team in methods.values() if len(team) > 1 for name in team]
    _require_good_names([*methods, *numbered_names])
    return methods


def _require_good_names(names: Iterable[Any]) -> None:
    seen = set()
    for name in names:
        is_text = isinstance(name, str) and name.strip() and name.isprintable()
        if not is_text or len(name) > MAX_NAME_LENGTH:
            wanted = f"1 to {MAX_NAME_LENGTH} printable characters"
            raise AddamsError(f"a policy's name must be {wanted}, not {quoted(name)}")
        if name in seen:
            advice = "give each a name of its own: a key in a dict, or NAME=POLICY in a command"
            raise AddamsError(f"two policies are called {name}; {advice}")
        seen.add(name)


def _schedule(plan: Plan, methods: Mapping[str, list[Entrant]], mixed: bool) -> list[Match]:
    """A method's seeds don't play each other, except at mixed tables."""

    def match(entrants: Sequence[Entrant], is_mixed: bool = False) -> Match:
        identity = json.dumps([is_mixed, *(entrant.name for entrant in entrants)])
        return plan.match(entrants, is_mixed, zlib.crc32(identity.encode()))

    arrange = itertools.combinations if plan.game.players == 2 else itertools.permutations
    pairs = [pair for teams in arrange(methods.values(), 2) for pair in itertools.product(*teams)]
    everyone = [entrant for team in methods.values() for entrant in team]
    return [*map(match, pairs), *([match(everyone, is_mixed=True)] if mixed else [])]
