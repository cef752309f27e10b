"""TorchRL's MinariExperienceReplay loads an export from this machine, and holds its steps."""

from unittest import mock

import minari
import numpy as np
from tensordict import TensorDict
from torchrl.data.datasets import MinariExperienceReplay

from addams_agents.recording import record_games
from addams_env.offline import export_minari

for game in "card_game_hand", "family_reunion":
    name = f"addams/{game}-v0"
    export_minari(record_games(game, ["random"], games=3, max_cycles=20), name)
    # TorchRL 0.15.0 otherwise fills its buffer with zeros, whoever wrote the dataset.
    with mock.patch.object(TensorDict, "memmap_like", TensorDict.memmap):
        buffer = MinariExperienceReplay(
            name, 8, root="root", download=False, load_from_local_minari=True
        )
    steps, episodes = buffer[:], list(minari.load_dataset(name))
    assert len(buffer.sample()) == 8
    expected = {
        "observation": [episode.observations[:-1] for episode in episodes],
        "action": [episode.actions for episode in episodes],
        ("info", "action_mask"): [episode.infos["action_mask"][:-1] for episode in episodes],
        ("next", "observation"): [episode.observations[1:] for episode in episodes],
        ("next", "reward"): [episode.rewards[:, None] for episode in episodes],
        ("next", "terminated"): [episode.terminations[:, None] for episode in episodes],
    }
    for key, parts in expected.items():
        assert np.array_equal(steps[key].numpy(), np.concatenate(parts)), key
