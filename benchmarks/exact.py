"""`make exact`: measures the tables of docs/exact.md. The largest game needs 8 GB."""

import resource
import time

import numpy as np
from pages import rewrite, table

import addams_env
from addams_agents import exploit_exactly, solve
from addams_agents.policies.network import Network
from addams_agents.solving.answers import tree_of

LADDER = {
    "Five": ("card_game_hand", {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}),
    "Small pick-up": ("card_game_pickup", {"deck": "2-2-2-1", "max_cycles": 8}),
    "Trio": ("card_game_hand", {"players": 3, "deck": "2-2-2-1", "hand_size": 2, "max_cycles": 3}),
    "Seven": ("card_game_hand", {"deck": "2-2-2-1", "hand_size": 2, "max_cycles": 4}),
}
SEARCH_SAMPLES = 32
BUDGETS = 1, 10, 100, 1000, 10_000
LARGE = ("5-3-2-1", 8), ("3-3-3-2", 8), ("3-3-3-2", 11)  # pick-up's deck and max_cycles


def untrained_network(game):
    """With layers of 128 and 64."""
    rng, tensors = np.random.default_rng(0), {}
    sizes = game.observation_layout.size, 128, 64, len(game.action_names)
    for layer, name in enumerate(("trunk.0", "trunk.1", "head")):
        tensors[f"{name}.weight"] = rng.normal(0, 0.15, (sizes[layer + 1], sizes[layer]))
        tensors[f"{name}.bias"] = rng.normal(0, 0.15, sizes[layer + 1])
    return Network(game, "observation", tensors, threads=1)


def cost_table():
    """Each game is larger than the last, so the process's peak of memory is that game's."""
    rows = [["options", "information sets", "observations", "walk", "each NashConv", "memory"]]
    small = addams_env.game("card_game_pickup", deck="2-1-1-1", max_cycles=2)
    exploit_exactly(small, untrained_network(small))  # to compile
    for deck, cycles in LARGE:
        game = addams_env.game(small, deck=deck, max_cycles=cycles)
        start = time.process_time()
        observations = len(tree_of(game).views)
        walked = time.process_time()
        sets = exploit_exactly(game, untrained_network(game)).information_sets
        times = f"{walked - start:.0f} s", f"{time.process_time() - walked:.1f} s"
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e9
        flags = f"`--deck {deck} --max-cycles {cycles}`"
        rows.append([flags, f"{sets:,}", f"{observations:,}", *times, f"{peak:.1f} GB"])
    return table(*rows)


def budget_table():
    rows = [["name", *(f"`@{nodes}`" for nodes in BUDGETS)]]
    for title, (name, options) in LADDER.items():
        results = (exploit_exactly(name, f"search-v2@{nodes}", **options) for nodes in BUDGETS)
        rows.append([title, *(f"{result.nash_conv:.3f}" for result in results)])
    return table(*rows)


def main():
    rewrite("exact.md", costs=cost_table())
    sizes = [["name", "game", "options", "information sets", "histories", "value"]]
    gaps = [["name", "`random`", "`heuristic`", "`search-v1`"]]
    for title, (name, options) in LADDER.items():
        game = addams_env.game(name, **options)
        names = "random", "heuristic", "search-v1"
        results = [exploit_exactly(game, each, samples=SEARCH_SAMPLES) for each in names]
        flags = " ".join(f"--{key.replace('_', '-')} {value}" for key, value in options.items())
        counts = f"{results[0].information_sets:,}", f"{results[0].histories:,}"
        value = f"{solve(game).value:.4f}" if game.players == 2 else "none"
        sizes.append([title, f"`{name}`", f"`{flags}`", *counts, value])
        gaps.append([title, *(f"{result.nash_conv:.3f}" for result in results)])
        print(*sizes[-1], *gaps[-1][1:], flush=True)
    rewrite("exact.md", ladder=table(*sizes), nash_conv=table(*gaps), budgets=budget_table())


if __name__ == "__main__":
    main()
