"""What must hold throughout random play, at every table size and with every option."""

import functools

import numpy as np
from play import LARGEST, each_option, each_size, random_positions, random_steps, short
from positions import with_other_secrets

import addams_env


def count_cards(game, states):
    """Each game's cards of each kind, added up from `state()` alone."""
    layout = game.state_layout

    def total(name):
        field = layout.fields[name]
        return states[:, layout.slices[name]].reshape(len(states), -1, field.shape[-1]).sum(axis=1)

    if game.name != "family_reunion":
        places = {"all_piles", "all_hands", "table"} & set(layout.fields)
        return sum(map(total, places))
    guests = total("guest_order") + total("guests")
    return np.hstack([guests, total("thing_order")]) if "thing_order" in layout.fields else guests


def cards_in_the_box(game):
    if game.name != "family_reunion":
        return list(game.options["deck"])
    names = game.state_layout.fields["guests"].labels
    things = [card.copies for card in game.edition.thing_kinds]
    things += [0] * (64 - len(things)) * game.is_general
    return [game.edition.guest_cards.get(name, 0) for name in names] + things


def lies_in(space, rows):
    return rows.dtype == space.dtype and ((space.low <= rows) & (rows <= space.high)).all()


@each_option
def test_whole_games_conserve_cards_stay_in_their_spaces_and_sum_to_zero(game):
    games = addams_env.batch(game, 24, seed=0)
    observations, states, rewards, wins, boards = [], [], [], [], []
    for number, step in enumerate(random_steps(games, 500)):
        rewards.append(step.rewards)
        wins.append(step.terminated)
        if len(ended := step.terminated.nonzero()[0]):
            observations.append(games.final_observation(number % game.players, ended))
        if number % 5 == 0:
            observations += [step.observation, games.observe(number % game.players).observation]
            states.append(games.state())
            boards.append(games.boards())
            assert games.is_sound().all()
    states, rewards, wins = map(np.concatenate, (states, rewards, wins))
    boxes = np.array([cards_in_the_box(game.on_board(n)) for n in range(len(game.boards) or 1)])
    assert (count_cards(game, states) == boxes[np.concatenate(boards)]).all()
    assert lies_in(game.state_layout.space(), states)
    assert lies_in(game.observation_layout.space(), np.concatenate(observations))
    assert wins.any() and not rewards[~wins].any()
    shares = [-1 / (game.players - 1)] * (game.players - 1)
    assert np.allclose(np.sort(rewards[wins]), [*shares, 1])
    assert np.allclose(rewards.sum(axis=1), 0, atol=1e-6)


@each_option
def test_the_mask_is_exactly_what_a_batch_accepts(game):
    games = addams_env.batch(game, 16, seed=0, on_illegal="random")
    actions = len(game.action_names)
    for number, step in enumerate(random_steps(games, 60)):
        if number % 6 == 0:
            trials = games.clone(games=np.arange(16).repeat(actions))
            refused = trials.step(np.tile(np.arange(actions), 16), observe=False).illegal
            assert (refused.reshape(16, actions) == (step.action_mask == 0)).all()
            assert trials.is_sound().all()
            assert not step.action_mask[:, 0].any()  # the seat to act never waits


@each_size
def test_the_mask_is_exactly_what_a_table_accepts(game):
    def accepts(table, action):
        try:
            table.clone().step(action)
        except addams_env.AddamsError:
            return False
        return True

    for table in random_positions(short(game, 15), seed=0):
        if table.is_playing:
            accepted = [n for n in range(-1, len(game.action_names) + 1) if accepts(table, n)]
            assert accepted == table.observe(table.player)[1].nonzero()[0].tolist()


@each_option
def test_what_a_seat_cannot_know_changes_nothing_that_it_is_shown(game):
    def shown(table, seat):
        return *(array.tolist() for array in table.observe(seat)), table.text(seat), table.player

    rng, differed = np.random.default_rng(0), False
    for number, table in enumerate(random_positions(short(game), seed=1)):
        if table.is_playing and number % 3 == 0:
            seat = int(rng.integers(game.players))
            twin = with_other_secrets(table, seat, rng)
            assert shown(twin, seat) == shown(table, seat)
            differed = differed or twin.view(None) != table.view(None)
    assert differed


def test_reunions_text_tells_every_seat_what_the_spin_has_done_as_its_observation_does():
    game, told = addams_env.game("family_reunion", players=3, edition=LARGEST), set()
    phrases = {
        "used_thing": "has used its Thing card",
        "used_trap_door": "has used its Trap Door",
        "spin_again": "earns another turn",
    }
    tables = (table for seed in range(40) for table in random_positions(short(game, 60), seed))
    for number, table in enumerate(table for table in tables if table.is_playing):
        seat = number % game.players
        read = functools.partial(game.observation_layout.read, table.observe(seat)[0][None])
        facts = dict(zip(phrases.values(), read("this_spin")[0], strict=True))
        crowd = np.roll(read("crowd")[0], seat)
        facts |= {f"has landed on player_{other}": flag for other, flag in enumerate(crowd)}
        text = " ".join(str(table.view(seat)).split())
        assert {fact: fact in text for fact in facts} == facts
        told |= {fact for fact, holds in facts.items() if holds}
    assert told == set(facts)


@each_option
def test_batch_aec_and_parallel_agree_step_for_step(game):
    game, rng = short(game, 25), np.random.default_rng(0)
    games = addams_env.batch(game, 1, autoreset=False)
    aec, parallel = addams_env.env(game), addams_env.parallel_env(game)
    step = games.reset(seeds=[7])
    aec.reset(seed=7)
    seen, _ = parallel.reset(seed=7)
    while parallel.agents:
        masks = {agent: view["action_mask"] for agent, view in seen.items()}
        actions = {agent: rng.choice(mask.nonzero()[0]) for agent, mask in masks.items()}
        for _ in range(np.count_nonzero(list(actions.values()))):
            agent = aec.agent_selection
            assert agent == f"player_{step.player[0]}"
            assert (aec.last()[0]["observation"] == step.observation[0]).all()
            assert (aec.last()[0]["action_mask"] == step.action_mask[0]).all()
            aec.step(actions[agent])
            step = games.step([actions[agent]])
        seen, rewards, terminated, truncated, _ = parallel.step(actions)
        assert (rewards, terminated, truncated) == (aec.rewards, aec.terminations, aec.truncations)
        assert np.float32(list(rewards.values())).tolist() == step.rewards[0].tolist()
        assert (terminated[agent], truncated[agent]) == (step.terminated[0], step.truncated[0])
        for seat, agent in enumerate(aec.possible_agents):
            for key, rows in zip(("observation", "action_mask"), games.observe(seat), strict=True):
                assert seen[agent][key].tobytes() == aec.observe(agent)[key].tobytes()
                assert seen[agent][key].tolist() == rows[0].tolist()
    assert (aec.state() == games.state()[0]).all() and (parallel.state() == aec.state()).all()


@each_size
def test_an_observation_lists_the_seats_from_the_viewer(game):
    games = addams_env.batch(game, 8, seed=0)
    list(random_steps(games, 30))
    read = game.observation_layout.read
    field, seat_field = ("position", "turn") if game.name == "family_reunion" else ("pile", "first")
    from_0 = games.observe(0).observation
    for seat in range(game.players):
        seen = games.observe(seat).observation
        assert (read(seen, field) == np.roll(read(from_0, field), -seat, axis=1)).all()
        assert (read(seen, seat_field) == (read(from_0, seat_field) - seat) % game.players).all()


def test_a_seats_spins_survive_diverging_choices():
    game = addams_env.game("family_reunion")

    def spins(seed, choices):
        table, rng = addams_env.Table(game, events=True), np.random.default_rng(choices)
        table.reset(seed)
        found = []
        while table.is_playing:
            table.step(rng.choice(table.observe(table.player)[1].nonzero()[0]))
            found.append(table.events[table.events["kind"] == game.event_names.index("spin")])
        return np.concatenate(found)

    def start_alike(first, second):
        return all(a == b for a, b in zip(first, second, strict=False))

    diverged = 0
    for seed in range(10):
        plays = spins(seed, choices=0), spins(seed, choices=1)
        diverged += not start_alike(*(play["seat"] for play in plays))
        for seat in range(game.players):
            assert start_alike(*(play["value"][play["seat"] == seat] for play in plays))
    assert diverged >= 5  # the seats spun in another order, since the races differed
