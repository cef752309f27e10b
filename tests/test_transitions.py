import collections

import numpy as np
import pytest

import addams_env
from addams_env import AddamsError, IllegalActionError, random_policy
from addams_env.transitions import TransitionCollector

COMPARED = (
    "observation",
    "action_mask",
    "action",
    "reward",
    "next_observation",
    "next_action_mask",
    "terminated",
    "truncated",
)


def collect(games, steps):
    """Each place's actions, and each (place, seat)'s transitions in order."""
    collector, rng = TransitionCollector(games), np.random.default_rng(0)
    step = collector.reset()
    seeds, played, found = games.seeds(), [], collections.defaultdict(list)
    for _ in range(steps):
        played.append(random_policy(step.observation, step.action_mask, rng))
        step, closed = collector.step(played[-1])
        keys = list(zip(closed.game.tolist(), closed.seat.tolist(), strict=True))
        assert len(set(keys)) == len(keys)
        for row, key in enumerate(keys):
            found[key].append([getattr(closed, name)[row] for name in COMPARED])
    return seeds, np.transpose(played), found


def through_aec(game, seed, actions, autoreset):
    """The same games by PettingZoo's own account of what each agent saw and earned."""
    env, actions = addams_env.env(game), collections.deque(actions)
    env.reset(seed=int(seed))
    found = collections.defaultdict(list)
    while True:
        held = {}
        for agent in env.agent_iter():
            seen, reward, terminated, truncated, _ = env.last()
            view = [seen["observation"], seen["action_mask"]]
            if agent in held:
                outcome = [np.float32(reward), *view, terminated, truncated]
                found[env.possible_agents.index(agent)].append(held.pop(agent) + outcome)
            if terminated or truncated:
                env.step(None)
            elif not actions:
                return found
            else:
                held[agent] = [*view, actions[0]]
                env.step(actions.popleft())
        if not autoreset:
            return found
        env.reset()


@pytest.mark.parametrize("autoreset", [True, False])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("card_game", {"max_cycles": 40}),
        ("card_game_pickup", {"players": 3, "max_cycles": 70}),
        ("card_game_hand", {"players": 4, "max_cycles": 70}),  # seats go out long before the end
        ("family_reunion", {"players": 2, "max_cycles": 30}),
        ("family_reunion", {"players": 6, "max_cycles": 60}),
    ],
)
def test_transitions_agree_with_aec(name, options, autoreset):
    game = addams_env.game(name, **options)
    games = addams_env.batch(game, 24, seed=1, autoreset=autoreset)
    seeds, played, found = collect(games, 300)
    for place, (seed, actions) in enumerate(zip(seeds, played, strict=True)):
        expected = through_aec(game, seed, actions, autoreset)
        for seat in range(game.players):
            assert len(found[place, seat]) == len(expected[seat])
            for column, ours in enumerate(zip(*found[place, seat], strict=True)):
                theirs = [row[column] for row in expected[seat]]
                assert np.array_equal(ours, theirs), COMPARED[column]
    endings = {(*map(bool, row[-2:]), np.sign(row[3])) for rows in found.values() for row in rows}
    assert endings == {(False, False, 0), (True, False, 1), (True, False, -1), (False, True, 0)}


def test_extras_come_back_with_their_decisions_though_the_caller_reuses_its_arrays():
    collector = TransitionCollector(addams_env.batch("card_game_hand", 8, seed=0, players=3))
    step, rng, rows = collector.reset(), np.random.default_rng(0), 0
    for _ in range(200):
        actions = random_policy(step.observation, step.action_mask, rng)
        seen = step.observation.copy()
        step.observation[:] = 0
        step, closed = collector.step(actions, seen=seen, half=actions / 2)
        assert np.array_equal(closed.extras["seen"], closed.observation)
        assert np.array_equal(closed.extras["half"], closed.action / 2)
        rows += len(closed.game)
    assert rows > 1500


def test_a_refused_step_changes_nothing_and_a_reset_drops_open_decisions():
    collector = TransitionCollector(addams_env.batch("card_game", 2, seed=0))
    with pytest.raises(AddamsError, match="reset"):
        collector.step([1, 1])
    collector.reset()
    collector.step([1, 1], note=[1, 2])
    with pytest.raises(IllegalActionError):
        collector.step([1, 0], note=[0, 0])
    with pytest.raises(AddamsError, match="note must have 2 rows"):
        collector.step([1, 1], note=3)
    for extras in {}, {"note": [0.5, 0.5]}:
        with pytest.raises(AddamsError, match="the same extras"):
            collector.step([1, 1], **extras)
    collector.step([1, 1], note=[3, 4])  # seat 1 ends this duel, and leads the next
    closed = collector.step([1, 1], note=[5, 6])[1]
    assert (closed.seat.tolist(), closed.extras["note"].tolist()) == ([0, 0], [1, 2])
    collector.reset()
    assert len(collector.step([1, 1])[1].game) == 0
