"""The examples' own logic. `make integrations` trains them."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import addams_env
from addams_agents.policies.play import Seated
from addams_agents.sb3 import AddamsVecEnv
from addams_env import random_policy
from addams_env.seating.slots import Slots

EXAMPLES = Path(__file__).parents[1] / "examples"


def test_shaping_adds_up_to_the_change_in_potential():
    shaping = runpy.run_path(EXAMPLES / "reward_shaping.py")["CardLeadShaping"]
    envs = shaping(AddamsVecEnv("card_game_hand", 16, seed=0, players=3, max_cycles=50))
    rng, totals, kinds = np.random.default_rng(0), np.zeros(16), set()
    observations = envs.reset()
    at_the_deal = envs.potential(observations)
    for _ in range(300):
        actions = random_policy(observations, envs.env_method("action_masks"), rng)
        observations, rewards, dones, infos = envs.step(actions)
        totals += rewards
        for game in np.flatnonzero(dones):
            info = infos[game]
            last = envs.potential(info["terminal_observation"]) * info["TimeLimit.truncated"]
            assert abs(totals[game] - (info["episode"]["r"] + last - at_the_deal[game])) < 1e-4
            totals[game], at_the_deal[game] = 0, envs.potential(observations[game])
            kinds.add(info["TimeLimit.truncated"])
    assert kinds == {True, False}


def test_the_text_view_says_enough_to_beat_random(capsys):
    runpy.run_path(EXAMPLES / "text_agent.py", run_name="__main__")
    assert float(re.search(r"wins ([\d.]+)%", capsys.readouterr().out)[1]) > 80


@pytest.mark.parametrize("seed", range(4))
def test_the_card_counters_counts_are_the_truth(seed):
    example = runpy.run_path(EXAMPLES / "count_cards.py")
    table, counter = addams_env.Table(example["GAME"], events=True), example["CardCounter"]()
    table.reset(seed)
    seated, slots = Seated("counter", counter, np.random.default_rng(0)), Slots(1, 2, 0)
    kinds, unknown = ["gomez", "morticia", "children", "wild"], example["UNKNOWN"]
    while table.is_playing:
        if table.player == 1:
            table.step(table.random_action())
            continue
        action = seated.ask_at(table, slots)
        (count,) = counter.counts.values()
        for pile, hand, truth in zip(count.piles, count.hands, table.view(None).seats, strict=True):
            assert (len(pile), hand.total()) == (len(truth.pile), len(truth.hand))
            assert all(
                c in (unknown, kinds.index(t)) for c, t in zip(pile, truth.pile, strict=True)
            )
            assert all(0 <= hand[c] <= truth.hand.count(kind) for c, kind in enumerate(kinds))
        table.step(action)
    assert not any(unknown in pile for pile in count.piles)  # so the last count was exact
