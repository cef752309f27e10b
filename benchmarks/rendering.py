"""How long an rgb_array frame takes, over random games: python benchmarks/rendering.py"""

import time

import numpy as np

import addams_env

FRAMES = 1000
TABLES = {
    "card_game, 2 players": ("card_game", {}),
    "card_game_hand, 4 players": ("card_game_hand", {"players": 4, "hand_size": 6}),
    "family_reunion, 4 players": ("family_reunion", {}),
    "family_reunion, 6 players, 64 spaces": (
        "family_reunion",
        {"players": 6, "edition": addams_env.random_edition(0, spaces=64)},
    ),
}


def frame_times(name: str, options: dict) -> np.ndarray:
    """CPU milliseconds for each frame, with a step between one frame and the next."""
    env = addams_env.env(name, render_mode="rgb_array", **options)
    env.reset(seed=0)
    times = []
    for _ in range(FRAMES):
        start = time.process_time()
        env.render()
        times.append(1000 * (time.process_time() - start))
        if env.table.is_playing:
            env.step(env.table.random_action())
        else:
            env.reset()
    return np.array(times)


if __name__ == "__main__":
    print("| table | first frame, ms | mean of the rest | 95th percentile |\n|---|---|---|---|")
    for label, table in TABLES.items():
        first, *rest = frame_times(*table)
        print(f"| {label} | {first:.0f} | {np.mean(rest):.1f} | {np.percentile(rest, 95):.1f} |")
