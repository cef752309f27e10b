"""Minari's own DataCollector keeps whole episodes, infos included. It needs JAX."""

import gymnasium
import minari
import numpy as np

import addams_env

for name in addams_env.GAMES:
    for on_illegal in "raise", "random":
        env = gymnasium.make(f"addams/{name}-v0", max_cycles=20, on_illegal=on_illegal)
        collector = minari.DataCollector(env, record_infos=True)
        masks, ended = [collector.reset(seed=0)[1]["action_mask"]], [False]
        while not any(ended):
            _, _, *ended, info = collector.step(masks[-1].argmax())
            masks.append(info["action_mask"])
        (episode,) = collector.create_dataset(f"{name}_{on_illegal}-v0")
        assert np.array_equal(episode.infos["action_mask"], masks)
