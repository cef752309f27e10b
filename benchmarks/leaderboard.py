"""`make leaderboard`: plays and attacks the shipped policies, and writes docs/leaderboard.md.

Each finished part is kept in `--out`, so a rerun goes on from there.
"""

import json
import time
from pathlib import Path
from typing import NamedTuple

import click
import numpy as np
from pages import duration, rewrite, table

import addams_env
from addams_agents import evaluate, exploit, load_policy, tournament
from addams_env.support.files import write_file

ROOT = Path(__file__).parents[1]
HAND, PICKUP, REUNION = "card_game_hand", "card_game_pickup", "family_reunion"
SEED = 20270102  # no training or tuning has dealt these games
CHAMPIONS = ["champion-v1", "champion-v2"]
QUICK = ["random-v1", "heuristic-v1", *CHAMPIONS]
OLD_SEARCH, SEARCH = "search-v1", "search-v2"


class Ladder(NamedTuple):
    """One tournament of all, and then longer matches where they cost little or matter most."""

    smaller_searches: list[str]
    games: int
    against_champions: int  # of the search, which is also an attack on them
    against_a_tenth: int = 0  # of the smaller search, against the champion

    def longer(self):
        searching = [((SEARCH, champion), self.against_champions) for champion in CHAMPIONS]
        smaller = [((name, "champion-v2"), self.against_a_tenth) for name in self.smaller_searches]
        return [*searching, *smaller]


LADDERS = {
    HAND: Ladder(["search-v2@1000"], 80, 800, 1000),
    PICKUP: Ladder(["search-v2@6000"], 100, 1000, 600),
    REUNION: Ladder([], 1000, 20_000),
}
QUICK_GAMES = {HAND: 2000, PICKUP: 2000, REUNION: 20_000}
# For each larger table, the games of search-v2 against search-v1.
LARGER_TABLES = {
    HAND: {3: 60, 4: 60},
    PICKUP: {3: 60, 4: 60},
    REUNION: {3: 900, 4: 600, 5: 0, 6: 0},
}
# The victim, the steps that a response is trained for, if it is, and the fresh games.
ATTACKS = [
    (HAND, "champion-v1", 0, 400),
    (HAND, "champion-v2", 16_000_000, 600),
    (HAND, SEARCH, 0, 60),
    (PICKUP, "champion-v1", 0, 400),
    (PICKUP, "champion-v2", 0, 400),
    (PICKUP, SEARCH, 0, 30),
    (REUNION, "champion-v1", 0, 10_000),
    (REUNION, "champion-v2", 0, 10_000),
    (REUNION, SEARCH, 0, 2000),
]
# Attacks on the search are slow, so it meets only the likeliest.
SEARCH_ATTACKERS = {HAND: "lookahead", PICKUP: "search", REUNION: "search"}
TIMED_DECISIONS, TIMED_DEEP_DECISIONS = 20_000, 400


def cell(rate):
    return f"{100 * rate[0]:.1f} ± {50 * (rate[2] - rate[1]):.1f}"


def seconds_a_decision(game, names):
    """Processor time, on positions from all through the champion's own games."""
    batch, rng = addams_env.batch(game, 50, seed=SEED, threads=1), np.random.default_rng(SEED)
    champion, steps = load_policy("champion-v2", game, threads=1), [batch.reset()]
    while len(steps) * len(batch) < TIMED_DECISIONS:
        steps.append(batch.step(champion(*steps[-1][:2], rng)))
    seen, masks = (np.concatenate([step[part] for step in steps]) for part in range(2))
    times = {}
    for name in names:
        policy = load_policy(name, game, threads=1)
        rows = rng.permutation(len(seen))[: None if name in QUICK else TIMED_DEEP_DECISIONS]
        policy(seen[rows[:10]], masks[rows[:10]], rng)
        start = time.process_time()
        policy(seen[rows], masks[rows], rng)
        times[name] = (time.process_time() - start) / len(rows)
    return times


def ladder(name, threads):
    game, settings = addams_env.game(name, players=2), LADDERS[name]
    names = [*QUICK, OLD_SEARCH, *settings.smaller_searches, SEARCH]
    everyone = tournament(game, names, games=settings.games, seed=SEED, threads=threads)
    wins, truncated = everyone.win_matrix, everyone.truncated
    for pair, games in [(QUICK, QUICK_GAMES[name]), *settings.longer()]:
        longer = tournament(game, pair, games=games, seed=SEED, threads=threads)
        wins = {a: row | longer.win_matrix.get(a, {}) for a, row in wins.items()}
        truncated += longer.truncated
    ranked, times = list(everyone.ratings), seconds_a_decision(game, names)
    rows = [["", "policy", "Elo", "a decision", *range(1, len(ranked) + 1)]]
    for place, a in enumerate(ranked, 1):
        elo, low, high = everyone.ratings[a]
        rates = ("" if a == b else cell(wins[a][b]) for b in ranked)
        rating = f"{elo:+.0f} ({low:+.0f} to {high:+.0f})"  # lopsided after a clean sweep
        rows.append([place, f"`{a}`", rating, duration(times[a]), *rates])
    text = f"### `{name}`\n\n{table(*rows)}\nDrawn games: {truncated:,}.\n"
    return {"text": text, "search": {victim: cell(wins[SEARCH][victim]) for victim in CHAMPIONS}}


def larger_table(name, players, threads):
    def wins(policy, against, games):
        shared = {"seed": SEED, "threads": threads, "players": players}
        return (
            cell(evaluate(name, policy, against, games=games, **shared).score_estimate)
            if games
            else ""
        )

    pairs = [*zip(QUICK[1:], QUICK, strict=False), ("champion-v2", "heuristic-v1")]
    quick = [wins(*pair, QUICK_GAMES[name] // 2) for pair in pairs]
    searches = wins(SEARCH, OLD_SEARCH, LARGER_TABLES[name][players])
    return [f"`{name}`", players, f"{100 / players:.1f}", *quick, searches]


def attack(name, victim, steps, games, threads):
    searchers = [SEARCH_ATTACKERS[name]] if victim == SEARCH else ["search", "lookahead"]
    training = {"steps": steps} if steps else {"attackers": searchers}
    shared = {"players": 2, "seed": SEED, "threads": threads}
    return exploit(name, victim, games=games, **training, **shared).to_dict()


def attack_row(name, found, searches):
    """`searches` holds the ladder's longer matches, which replace the attack's own of that pair."""
    victim, best = found["against"], found["attacker"]
    rates = {who: cell([*rate.values()]) for who, rate in found["trials"].items()}
    rates[best] = cell([found[key] for key in ("score", "score_low", "score_high")])
    if victim in searches:
        rates["search"] = searches[victim]
    others = ", ".join(f"{who} {rate}" for who, rate in rates.items() if who != best)
    return [f"`{name}`", f"`{victim}`", best, f"**{rates[best]}**", others]


@click.command(help=__doc__)
@click.option("--out", type=Path, default=ROOT / "runs" / "leaderboard")
@click.option("--threads", type=int)
@click.option("--only", default="", help="Play just the parts whose names hold this text.")
def main(out, threads, only):
    def kept(part, *arguments):
        path = out / f"{'-'.join(map(str, (part.__name__, *arguments)))}.json"
        if not path.exists() and only in path.name:
            print(path.stem, flush=True)
            write_file(path, json.dumps(part(*arguments, threads)))
        return json.loads(path.read_text(encoding="utf-8")) if path.exists() else None

    out.mkdir(parents=True, exist_ok=True)
    ladders = {name: kept(ladder, name) for name in LADDERS}
    larger = [kept(larger_table, name, n) for name, sizes in LARGER_TABLES.items() for n in sizes]
    attacks = [(each[0], kept(attack, *each)) for each in ATTACKS]
    if only:
        return
    pairs = "heuristic / random", "champion-v1 / heuristic", "champion-v2 / champion-v1"
    columns = *pairs, "champion-v2 / heuristic", "search-v2 / search-v1"
    header = ["game", "victim", "strongest attack", "it scores", "the others"]
    rewrite(
        "leaderboard.md",
        ladders="\n".join(each["text"] for each in ladders.values()),
        larger=table(["game", "players", "even", *columns], *larger),
        attacks=table(
            header, *(attack_row(n, found, ladders[n]["search"]) for n, found in attacks)
        ),
    )


if __name__ == "__main__":
    main()
