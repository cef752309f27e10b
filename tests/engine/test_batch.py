"""`addams_env.batch`: seeds, restarts, subsets, events, copies and playouts."""

import copy

import numpy as np
import pytest
from play import (
    LARGEST,
    each_game,
    pickled,
    pickled_read_only,
    random_actions,
    random_steps,
    short,
)

import addams_env


def same(first, second):
    return all(map(np.array_equal, first, second))


def play_on(games, steps=30):
    """The Steps that follow from always taking the last legal action."""
    step, results = games.current(), []
    for _ in range(steps):
        last_legal = step.action_mask.shape[1] - 1 - step.action_mask[:, ::-1].argmax(axis=1)
        step = games.step(last_legal)
        results += step[:6]
    return results


def started(game, size=6, **settings):
    games = addams_env.batch(short(game, 20), size, seed=0, **settings)
    list(random_steps(games, 5))
    return games


@each_game
def test_games_differ_and_neighbouring_seeds_share_none(game):
    deals = []
    for seed in range(3):
        games = addams_env.batch(game, 200, seed=seed)
        for _ in range(2):
            games.reset()
            deals += map(bytes, games.state())
    assert len(set(deals)) == len(deals)


def test_batches_without_a_seed_differ():
    first, second = (addams_env.batch("card_game", 1) for _ in range(2))
    first.reset(), second.reset()
    assert first.seeds() != second.seeds()


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int64, ">i4", np.uint64, object])
def test_seeds_may_be_any_kind_of_integer(dtype):
    games, seeds = addams_env.batch("family_reunion", 3), [0, 7, 127]
    games.reset(seeds)
    expected = games.state()
    games.reset(np.array(seeds[::-1], dtype)[::-1])
    assert games.seeds().tolist() == seeds
    assert same(games.state(), expected)


@pytest.mark.parametrize("seeds", [[1, -1], [1.0, 2.0], [True, False]])
@pytest.mark.parametrize("kind", [list, np.array, lambda seeds: np.ma.masked_less(seeds, 0)])
def test_other_seeds_are_refused(kind, seeds):
    with pytest.raises(addams_env.AddamsError, match="seed must be a whole number"):
        addams_env.batch("card_game", 2).reset(kind(seeds))


@each_game
def test_results_depend_on_neither_threads_nor_batch_size(game):
    alone, shared = (started(game, 4700, threads=threads) for threads in (1, 3))
    assert same(play_on(alone, 8), play_on(shared, 8))
    assert (alone.playouts(seed=0) == shared.playouts(seed=0)).all()
    seen = alone.current().observation[:1000]
    worlds = (games.sample_state(seen, np.random.default_rng(0)) for games in (alone, shared))
    assert same(*(games.state() for games in worlds))

    small, large = (addams_env.batch(short(game, 5), size, seed=0) for size in (3, 50))
    small.reset(), large.reset()
    assert same(play_on(small), [rows[:3] for rows in play_on(large)])


@each_game
def test_a_finished_game_restarts_in_the_same_step_as_the_next_reset_would(game):
    games, rng = addams_env.batch(short(game, 6), 1), np.random.default_rng(0)
    table = addams_env.Table(games.game)
    step, finished = games.reset(seeds=[5]), 0
    table.reset(5)
    while finished < 3:
        [action] = random_actions(step.action_mask, rng)
        step = games.step([action])
        table.step(action)
        assert (step.terminated[0], step.truncated[0]) == (table.terminated, table.truncated)
        if not table.is_playing:
            finished += 1
            for seat in range(game.players):
                assert same(games.final_observation(seat), table.observe(seat)[:1])
            table.reset()
        assert same(step.observation, table.observe(table.player)[:1])
        assert games.seeds()[0] == table.seed


@each_game
def test_without_autoreset_a_finished_game_waits_and_is_rewarded_once(game):
    games = addams_env.batch(game, 8, seed=0, autoreset=False)
    steps = list(random_steps(games, 600))
    won = steps[-1].terminated
    assert won.any()
    assert (sum(step.rewards for step in steps)[won].max(axis=1) == 1).all()
    assert (steps[-1].action_mask[won].nonzero()[1] == 0).all()
    assert not games.reset(games=won.nonzero()[0]).terminated.any()


@each_game
def test_a_step_of_some_games_leaves_the_others_and_keeps_their_order(game):
    games = started(game)
    whole, before = games.clone(), games.state()
    actions = games.current().action_mask.argmax(axis=1)
    some, everything = games.step(actions[[4, 1]], games=[4, 1]), whole.step(actions)
    assert same(some[:6], [rows[[4, 1]] for rows in everything[:6]])
    assert (games.state([0, 2, 3, 5]) == before[[0, 2, 3, 5]]).all()


def test_returned_arrays_are_the_callers_unless_passed_back_as_out():
    games = started("family_reunion")
    twin = games.clone()
    first = games.step(games.current().action_mask.argmax(axis=1))
    kept = copy.deepcopy(first)
    second = games.step(first.action_mask.argmax(axis=1))
    assert same(first[:6], kept[:6])
    for array in first[:6]:
        array[...] = 1
    third = games.step(second.action_mask.argmax(axis=1), out=first)
    for _ in range(3):
        expected = twin.step(twin.current().action_mask.argmax(axis=1))
    assert third.observation is first.observation and same(third[:6], expected[:6])


@each_game
def test_looking_changes_nothing(game):
    games = started(game)
    twin = games.clone()
    for seat in range(game.players):
        games.observe(seat), games.view(0, seat), games.state(), games.playouts()
    assert same(play_on(games), play_on(twin))


@each_game
@pytest.mark.parametrize(
    "copier", [addams_env.Batch.clone, copy.deepcopy, pickled, pickled_read_only]
)
def test_a_copy_goes_on_identically_and_independently(game, copier):
    games = started(game)
    twin = copier(games)
    assert same(play_on(games), play_on(twin))


@each_game
def test_a_clone_keeps_its_own_final_observations(game):
    games, rng = started(game), np.random.default_rng(0)
    step = games.current()
    while not (step.terminated | step.truncated).any():
        step = games.step(random_actions(step.action_mask, rng))
    ended = (step.terminated | step.truncated).argmax()
    last_seen, twins = games.final_observation(0, [ended]), games.clone(games=[ended] * 2)
    whole = games.clone()
    games.reset()
    assert (twins.final_observation(0) == last_seen).all()
    assert (whole.final_observation(0, [ended]) == last_seen).all()


@each_game
def test_a_snapshot_can_be_restored_again_and_again(game):
    games = started(game)
    snapshot = games.clone()
    future = play_on(games)
    for _ in range(2):
        games.restore(snapshot)
        assert same(play_on(games), future)


@each_game
def test_clones_given_a_seed_keep_the_position_and_get_luck_of_their_own(game):
    games = started(game)
    clones = games.clone(seed=1, games=[2] * 10)
    assert (clones.state() == games.state([2])).all()
    future = play_on(clones)
    assert same(future, play_on(games.clone(seed=1, games=[2] * 10)))
    assert len(np.unique(clones.state(), axis=0)) == 10


@each_game
def test_playouts_agree_with_stepping_at_random(game):
    games = addams_env.batch(game, 20, seed=0, autoreset=False)
    *_, step = random_steps(games, 20)
    is_open = ~step.terminated
    lopsided = (games.playouts(20, seed=1).max(axis=1) * is_open).argmax()
    rng, count = np.random.default_rng(0), 600
    clones = games.clone(seed=0, games=[lopsided] * count)
    step, totals = clones.current(), 0
    while not (step.terminated | step.truncated).all():
        step = clones.step(random_actions(step.action_mask, rng), observe=False)
        totals += step.rewards
    means = games.playouts(4 * count, seed=0, games=[lopsided])[0]
    assert means.max() > 0.2
    assert np.abs(means - totals.mean(axis=0)).max() < 4 * totals.std() / count**0.5
    assert (clones.playouts(3).astype(np.float32) == totals).all()  # a finished game's own result


@each_game
def test_events_are_kept_only_when_asked_for_and_change_nothing(game):
    plain, logged = started(game), started(game, events=True)
    assert same(play_on(plain), play_on(logged))
    assert plain.reset().events is None


@pytest.mark.parametrize("spaces", [8, 13, 14, 33, 64])  # from 59 actions to 115
def test_a_step_sets_every_value_and_its_mask_is_what_it_accepts(spaces):
    board = ["start", "stairs", "cellar", "granny", *["trap_door", "gomez", "bury_guest"] * 20]
    edition = {**LARGEST, "board": board[:spaces], "thing_cards": []}
    games = started(addams_env.game("family_reunion", edition=edition), 100)
    step, rng = games.current(), np.random.default_rng(0)
    for _ in range(10):
        actions = random_actions(step.action_mask, rng)
        step.observation[:] = step.action_mask[:] = -1
        step = games.step(actions, out=step)
        assert step.observation.min() == 0 and same(step[:2], games.observe())
        for action, column in enumerate(step.action_mask.T):
            _, is_refused = games.replace_illegal(np.full(len(games), action))
            assert np.array_equal(column, ~is_refused)


def test_writing_to_a_clones_events_changes_no_table():
    table = addams_env.Table("family_reunion", events=True)
    table.reset(0)
    twin, news = table.clone(), table.news(None)
    twin.events["kind"] += 1
    assert news and table.news(None) == twin.news(None) == news


@pytest.mark.parametrize(
    ("options", "size"),
    [
        ({}, 5),
        (
            {
                "edition": {
                    **LARGEST,
                    "spinner": [1, 2],
                    "board": ["start", "cellar", *["go_to_stairs"] * 5, "granny"],
                    "thing_cards": [],
                }
            },
            2,
        ),
    ],
    ids=["ordinary", "longer-than-the-log"],
)
def test_each_games_events_are_those_of_a_table_however_many(options, size):
    game = addams_env.game("family_reunion", players=2, **options)
    games, plain = (addams_env.batch(game, size, seed=0, events=on) for on in (True, False))
    tables = [addams_env.Table(game, events=True) for _ in range(size)]
    step, longest = games.reset(), 0
    plain.reset()
    for table, seed in zip(tables, games.seeds(), strict=True):
        table.reset(seed)
    for _ in range(12):
        actions = step.action_mask.argmax(axis=1)
        step = games.step(actions)
        assert same(step[:6], plain.step(actions)[:6])
        longest = max(longest, len(step.events))
        for index, table in enumerate(tables):
            table.step(actions[index])
            expected = table.events.tolist()
            if not table.is_playing:
                table.reset()
                expected += table.events.tolist()
            found = step.events[step.events["game"] == index].tolist()
            assert found == [(index, *event[1:]) for event in expected]
    assert (longest > 100 * size) == bool(options)


def test_on_illegal_random_flags_and_replaces_only_illegal_actions():
    games = addams_env.batch("family_reunion", 60, seed=0, on_illegal="random")
    games.reset()
    step = games.step([0, 3] * 30)
    assert step.illegal.tolist() == [True, False] * 30
    movers = games.game.state_layout.read(games.state(), "mover")[:, 0]
    assert (set(movers[::2]), set(movers[1::2])) == (set(range(6)), {2})


def test_a_deal_is_a_reset_and_the_winners_are_those_who_were_paid():
    games, twin = (
        addams_env.batch("card_game_hand", 50, seed=3, max_cycles=60, autoreset=False) for _ in "ab"
    )
    step, paid = twin.reset(), np.full(50, -1)
    games.deal()
    assert np.array_equal(games.state(), twin.state())
    while not (step.terminated | step.truncated).all():
        assert np.array_equal(games.winners(), paid)
        step = games.step(step.action_mask.argmax(axis=1))
        rows, paid[rows] = step.rewards.clip(0).nonzero()
    assert np.array_equal(games.winners([7, 7]), paid[[7, 7]])
    assert set(games.winners()) == {-1, 0, 1}


@pytest.mark.parametrize("autoreset", [False, True])
def test_restore_puts_a_clones_games_into_chosen_rows(autoreset):
    pool = addams_env.batch("card_game_hand", 8, seed=0, autoreset=autoreset, max_cycles=1)
    pool.reset()
    before, clone = pool.raw_states(), pool.clone(games=[0, 0, 3])
    for _ in range(20):
        clone.step(clone.current().action_mask.argmax(axis=1))
    for rows in ([1, 2], [1, 1, 2], [1, 2, 8], [1.0, 2.0, 3.0]):
        with pytest.raises(addams_env.AddamsError):
            pool.restore(clone, games=rows)
    assert np.array_equal(pool.raw_states(), before)
    rows, others = [6, 0, 2], [1, 3, 4, 5, 7]
    pool.restore(clone, games=rows)
    assert np.array_equal(pool.raw_states(others), before[others])
    assert np.array_equal(pool.final_observation(0, rows), clone.final_observation(0))
    actions = clone.current().action_mask.argmax(axis=1)
    assert same(pool.step(actions, rows)[:6], clone.step(actions)[:6])
    seeds = pool.seeds()
    pool.restore(pool, games=np.arange(8)[::-1])
    assert np.array_equal(pool.seeds(), seeds[::-1])
