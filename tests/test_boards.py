"""The general observation, and games that draw each deal's board from a list of editions."""

import contextlib
import json
import tracemalloc

import gymnasium
import numpy as np
import pytest
from play import LARGEST, MIXED, SMALLEST, pickled, random_actions, random_steps

import addams_env
from addams_env import AddamsError, Table, benchmark_editions, random_edition, records
from addams_env.games.reunion.game import FamilyReunion
from addams_env.games.reunion.state import GUEST_NAMES

PINNED_BOARDS = [3, 1, 2, 2, 2, 2, 3, 3]  # of MIXED, for the seeds from 0
PINNED_SETS = ["train-v1:1000 (f8845a49dc36c6cb)", "test-v1:100 (256425ffbc81d92d)"]


def general(edition=MIXED, **options):
    return addams_env.game("family_reunion", edition=edition, observation="general", **options)


def test_every_edition_and_table_size_has_the_same_spaces():
    sized = [(LARGEST, 6), (SMALLEST, 2), (None, 3), (MIXED, 5)]
    envs = [addams_env.env(general(edition, players=players)) for edition, players in sized]
    for env in envs:
        assert env.observation_space("player_0") == envs[0].observation_space("player_0")
        assert env.action_space("player_0") == envs[0].action_space("player_0")
        assert env.unwrapped.state_space == envs[0].unwrapped.state_space


@pytest.mark.parametrize("players", [2, 5])
def test_a_game_in_a_mixed_batch_plays_as_it_does_alone_with_either_observation(players):
    game, size = general(players=players, max_cycles=60), 24
    games, tables = addams_env.batch(game, size, seed=1, events=True), {}
    step, rng, dealt = games.reset(), np.random.default_rng(0), set()
    for _ in range(60):
        actions, seeds, boards = (
            random_actions(step.action_mask, rng),
            games.seeds(),
            games.boards(),
        )
        after = games.step(actions)
        for row in range(size):
            if row not in tables:
                standard = addams_env.game(game.on_board(boards[row]), observation="standard")
                tables[row] = Table(game.on_board(boards[row])), Table(standard, events=True)
                for table in tables[row]:
                    table.reset(seeds[row])
                dealt.add(boards[row])
            alone, standard = tables[row]
            assert (alone.observe(alone.player)[0] == step.observation[row]).all()
            legal = standard.observe(standard.player)[1].nonzero()[0]
            assert legal.tolist() == step.action_mask[row].nonzero()[0].tolist()
            alone.step(actions[row]), standard.step(actions[row])
            events = after.events[after.events["game"] == row][: len(standard.events)]
            assert [e[1:] for e in events.tolist()] == [e[1:] for e in standard.events.tolist()]
            assert np.allclose(standard.rewards(), after.rewards[row])
            if not standard.is_playing:
                del tables[row]
        step = after
    assert dealt == set(range(len(MIXED)))


def test_the_observation_holds_the_edition():
    table = Table(general(LARGEST, players=3))
    table.reset(0)
    seen, edition = table.game.observation_layout.decode(table.observe(1)[0]), table.game.edition
    assert seen["board"] == LARGEST["board"] and seen["seats"] == [1, 1, 1, 0, 0, 0]
    assert seen["spinner"][:7] == [*LARGEST["spinner"], 0] and seen["race_length"] == [64]
    assert list(map(set, seen["invitation_cards"])) == list(map(set, LARGEST["invitations"]))
    assert seen["guest_cards"] == LARGEST["guest_cards"]
    things = list(
        zip(seen["thing_effects"], seen["thing_amounts"], seen["thing_cards"], strict=True)
    )
    assert things[:4] == [
        ("move_back", 63, 1),
        ("move_back", 1, 1),
        ("move", 1, 1),
        ("move", 63, 1),
    ]
    assert things[5:7] == [("draw_guests", 64, 1), ("go_to", 1, 1)]
    assert things[len(edition.thing_kinds) - 1 :][:2] == [("steal_guest", 0, 9), (None, 0, 0)]


def test_a_seat_observes_every_pile_card_that_it_knows_and_samples_keep_them():
    games, rng = addams_env.batch(general(), 48, seed=0), np.random.default_rng(0)
    *_, step = random_steps(games, 25)
    worlds, read = games.sample_state(step.observation, rng), games.game.state_layout.read
    assert (worlds.boards() == games.boards()).all()
    guests, things = (
        games.game.observation_layout.read(step.observation, field)
        for field in ("known_guests", "known_things")
    )
    for row in range(len(games)):
        view = games.view(row, step.player[row])
        assert [GUEST_NAMES[g] if g >= 0 else None for g in guests[row]] == [
            *view.guest_pile,
            *[None] * (64 - len(view.guest_pile)),
        ]
        assert np.flatnonzero(things[row] >= 0).tolist() == np.flatnonzero(view.thing_pile).tolist()
    for known, field in ((guests, "guest_order"), (things, "thing_order")):
        truth, sampled = read(games.state(), field), read(worlds.state(), field)
        assert (known[:, 3:] >= 0).any() and (truth != sampled).any()
        assert (truth == known)[known >= 0].all() and (sampled == known)[known >= 0].all()


def test_an_observation_of_another_board_or_table_size_is_not_sampled():
    games, rng = addams_env.batch(general(), 1), np.random.default_rng(0)
    for other in (general(random_edition(99)), general(players=3)):
        with pytest.raises(AddamsError, match="observation 0 is not a position of"):
            games.sample_state(addams_env.batch(other, 1).reset().observation, rng)


def test_a_seed_draws_the_same_board_everywhere_and_a_new_seed_midway_keeps_it():
    games = addams_env.batch(general(), 600, seed=0)
    seen = games.reset(range(600)).observation
    assert games.boards()[:8].tolist() == PINNED_BOARDS
    assert np.bincount(games.boards()).min() > 120
    assert (games.clone(seed=1).observe().observation == seen).all()
    env = addams_env.env(games.game)
    for seed in range(8):
        env.reset(seed=seed)
        assert env.unwrapped.table.board == games.boards()[seed]
    envs = gymnasium.make_vec("addams/family_reunion-v0", 8, edition=MIXED, observation="general")
    envs.reset(seed=list(range(8)))
    assert envs.unwrapped.boards().tolist() == PINNED_BOARDS
    assert pickled(games.game) == games.game


def test_words_pictures_and_positions_are_those_of_the_deals_own_board():
    mixed = Table(general(players=2), events=True)
    for seed in range(4):
        mixed.reset(seed)
        alone = Table(mixed.game_on_board, events=True)
        alone.reset(seed)
        for _ in range(4):
            if mixed.is_playing:
                mixed.step(action := mixed.random_action()), alone.step(alone.random_action())
                assert alone.actions[-1] == action
        assert mixed.text(0, since_deal=True) == alone.text(0, since_deal=True)
        assert mixed.to_dict() == alone.to_dict() == Table.from_dict(mixed.to_dict()).to_dict()
    assert mixed._repr_png_() == alone._repr_png_()


@pytest.mark.parametrize("edition", [MIXED, "test-v1:5"], ids=["list", "benchmark"])
def test_records_hold_their_boards(edition, tmp_path):
    table, kept = Table(general(edition, max_cycles=30)), []
    for seed in range(6):
        table.reset(seed)
        while table.is_playing:
            table.step(table.random_action())
        kept.append(records.Record.from_table(table))
    records.write_records(tmp_path / "games.jsonl", kept)
    assert records.read_records(tmp_path / "games.jsonl") == kept
    assert records.verify(kept[-1]).board == table.board


def test_a_record_or_a_position_cannot_open_a_file_through_a_list(tmp_path):
    addams_env.save_edition(file := tmp_path / "a.toml", random_edition(0))
    options = {"edition": [str(file)] * 2, "observation": "general"}
    header = {"format": "addams-record", "version": 1, "game": "family_reunion", "options": options}
    header |= {"rules_version": 0, "games": 1, "checksum": ""}
    (tmp_path / "games.jsonl").write_text(json.dumps(header))
    with pytest.raises(AddamsError, match="the edition must be embedded"):
        records.read_records(tmp_path / "games.jsonl")
    with pytest.raises(AddamsError, match="edition: must be embedded"):
        Table.from_dict({"game": "family_reunion", "options": options})


FEW_INVITATIONS = SMALLEST | {"name": "few", "invitations": SMALLEST["invitations"][:3]}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"edition": []}, "edition: a list needs 1 to 10,000 editions, and this one has none"),
        ({"edition": [SMALLEST] * 10_001}, "this one has 10001"),
        ({"edition": [LARGEST, FEW_INVITATIONS]}, r"edition\[1\], few: invitations: 4 players"),
        ({"edition": [LARGEST, "no.toml"]}, r"edition\[1\]: no.toml: No such file"),
        ({"edition": [LARGEST | {"race_length": 0}]}, r"edition\[0\]: race_length"),
        ({"edition": [LARGEST, [LARGEST]]}, r"edition\[1\]: edition must be a path"),
        ({"edition": MIXED, "observation": "standard"}, r'edition\[1\], smallest: .*"general"'),
        ({"edition": "test-v1:101"}, "count must be .* 1 to 100"),
        ({"edition": [LARGEST, "test-v1:2"]}, r"edition\[1\]: test-v1:2 is a benchmark set"),
        ({"edition": "test-v9"}, "unknown benchmark 'test-v9'"),
        ({"edition": MIXED, "position": {}}, "a position needs a game with one board"),
    ],
)
def test_a_bad_list_is_refused_by_its_entry(options, message):
    with pytest.raises(AddamsError, match=message):
        addams_env.game("family_reunion", **{"observation": "general"} | options)


def test_what_needs_one_board_says_so():
    game, table = general(), Table(general())
    for use in (
        lambda: addams_env.Node(game),
        lambda: game.edition,
        game.rulebook,
    ):
        with pytest.raises(AddamsError, match="needs a game with one board, and this one has 4"):
            use()
    with pytest.raises(AddamsError, match="only max_cycles can change"):
        table.game = general(MIXED[:2])


def test_no_board_compiles_anything():
    assert general().code is general(SMALLEST).code is addams_env.game("family_reunion").code
    assert not general(None).is_standard


def test_nonsense_about_a_board_is_refused_unless_it_is_a_playable_position():
    games, rng = addams_env.batch(general(max_cycles=50), 4, seed=0), np.random.default_rng(0)
    real = np.concatenate([step.observation for step in random_steps(games, 60)])
    layout, accepted = games.game.observation_layout, 0
    for _ in range(2000):
        seen, noise = real[rng.integers(len(real))].copy(), rng.integers(layout.high + 1)
        field = rng.choice(list(layout.slices.values()))
        place = field if rng.integers(2) else rng.integers(field.start, field.stop)
        seen[place] = noise[place]
        with contextlib.suppress(AddamsError):
            worlds = games.sample_state(seen, rng)
            accepted += 1
            assert (worlds.observe(0).observation == seen).all()
            assert abs(worlds.playouts(2, seed=0).sum()) < 1e-6
    assert 0 < accepted < 2000


def test_the_benchmarks_sets_never_change_and_share_no_board():
    train, test = benchmark_editions("train-v1"), benchmark_editions("test-v1")
    assert [str(train), str(test)] == PINNED_SETS
    assert len({edition.digest for edition in (*train, *test)}) == 1100
    assert general("train-v1:7").boards == train[:7]


@pytest.mark.slow
def test_a_batch_over_a_thousand_boards_takes_under_four_kilobytes_a_game():
    list(random_steps(addams_env.batch(general(), 4), 1))
    editions = list(benchmark_editions("train-v1"))
    tracemalloc.start()
    games = addams_env.batch(general(editions), 4096, seed=0)
    step = games.reset()
    step = games.step(step.action_mask.argmax(axis=1))
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert 1000 < held / len(step.player) < 4000


def test_a_variants_own_kernel_is_given_each_games_own_board():
    class Marked(FamilyReunion):
        name = "marked"

        @staticmethod
        def write_secrets(play, out):
            out[play.rules.at.guest_order] = play.rules.spaces

    games = addams_env.batch(Marked(**general().options), 32, seed=0)
    games.deal()
    marks = games.state()[:, games.game.state_layout.offsets["guest_order"]]
    assert marks.tolist() == [len(games.game.boards[n].board) for n in games.boards()]
    assert len(set(marks.tolist())) > 2
