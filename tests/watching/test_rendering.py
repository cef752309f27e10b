"""Pictures: their modes, what they show and what they hide."""

import copy
import dataclasses
import functools
import itertools
import math
import pickle
import subprocess
import sys

import gymnasium
import numpy as np
import pygame
import pytest
from pettingzoo.test import render_test
from play import random_positions

import addams_env
from addams_env import Table, random_edition
from addams_env.games.cards.drawing.duel import shown_duel
from addams_env.games.reunion.drawing import board, geometry
from addams_env.games.reunion.drawing.moments import after
from addams_env.games.reunion.state import SPACE_NAMES
from addams_env.rendering import watching, window
from addams_env.rendering.frames import frame
from addams_env.rendering.scene import witness

SHAPE = (720, 1152, 3)


@pytest.fixture(autouse=True)
def shown(monkeypatch):
    """The frames that windows are shown, off screen and without waiting."""
    frames, show = [], window.Window.show
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    monkeypatch.setitem(addams_env.adapters.single.METADATA, "render_fps", math.inf)
    monkeypatch.setattr(window.Window, "show", lambda w, p: (frames.append(p), show(w, p)))
    return frames


def random_game(name, seed=0, **options):
    return random_positions(addams_env.game(name, **options), seed)


@pytest.mark.parametrize("name", addams_env.GAMES)
def test_pettingzoos_render_test(name):
    render_test(functools.partial(addams_env.env, name))


def test_gymnasiums_record_video(tmp_path):
    pytest.importorskip("moviepy")  # which would hold Pillow back in the main environment
    env = gymnasium.make("addams/family_reunion-v0", render_mode="rgb_array", max_cycles=12)
    env = gymnasium.wrappers.RecordVideo(env, str(tmp_path), lambda episode: True, fps=2)
    info, is_over = env.reset(seed=0)[1], False
    while not is_over:
        _, _, won, cut, info = env.step(info["action_mask"].argmax())
        is_over = won or cut
    env.close()
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 10_000


@pytest.mark.parametrize("interface", ["aec", "parallel", "gymnasium"])
def test_human_mode_shows_each_reset_and_step_and_still_copies(interface, shown):
    make = {
        "aec": functools.partial(addams_env.env, "family_reunion"),
        "parallel": functools.partial(addams_env.parallel_env, "family_reunion"),
        "gymnasium": functools.partial(gymnasium.make, "addams/family_reunion-v0"),
    }[interface]

    def step(env):
        action = env.table.random_action()
        env.step({f"player_{env.table.player}": action} if interface == "parallel" else action)

    watched, drawn = (make(render_mode=mode).unwrapped for mode in ("human", "rgb_array"))
    for env in (watched, drawn):
        env.reset(seed=1)
        step(env)
    step(watched.clone())
    assert len(shown) == 2
    assert shown[1].shape == SHAPE
    assert np.array_equal(shown[1], drawn.render())
    assert not np.array_equal(*shown)
    for twin in (copy.deepcopy(watched), pickle.loads(pickle.dumps(watched)), watched):
        step(twin)
        twin.close()
    assert len(shown) == 5
    assert np.array_equal(shown[2], shown[3]) and np.array_equal(shown[2], shown[4])


def test_unused_rendering_loads_no_pygame_and_a_missing_extra_is_named():
    script = """
import sys, addams_env
env = addams_env.env("card_game"); env.reset(); env.step(1); env.close()
assert not {"pygame", "PIL"} & set(sys.modules) and not env.table.keeps_events
sys.modules["pygame"] = None
addams_env.env("card_game", render_mode="rgb_array")
"""
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "this needs pygame" in result.stderr.splitlines()[-1]
    assert "[render]" in result.stderr.splitlines()[-1]


def test_drawing_survives_somebody_elses_pygame_quit():
    table = next(random_game("card_game"))
    before = watching.picture(table, 0)
    pygame.quit()
    odd = watching.picture(table, 0, ["a\0b\n\U0001f987", "long " * 999])
    assert np.array_equal(before, watching.picture(table, 0))
    assert np.array_equal(before[:, 800:], odd[:, 800:])  # the captions keep to their plates
    assert not np.array_equal(before, odd)


@pytest.mark.parametrize("name", ["card_game", "card_game_hand", "family_reunion"])
def test_deals_that_a_seat_cant_tell_apart_look_the_same_to_it_alone(name):
    table, seen = Table(addams_env.game(name, players=2), events=True), {}
    for seed in itertools.count():
        table.reset(seed)
        key = table.observe(0)[0].tobytes(), tuple(table.news(0))
        if key in seen:
            break
        seen[key] = table.clone()
    assert np.array_equal(watching.picture(table, 0), watching.picture(seen[key], 0))
    assert not np.array_equal(watching.picture(table, None), watching.picture(seen[key], None))


def test_a_committed_choice_shows_only_to_its_chooser():
    table = next(random_game("card_game_hand", hand_size=6))
    twins = []
    for action in np.flatnonzero(table.observe(0)[1])[:2]:
        twins.append(table.clone())
        twins[-1].step(action)
    assert np.array_equal(*(watching.picture(twin, 1) for twin in twins))
    assert np.array_equal(watching.picture(twins[0], 1), watching.picture(table, 1))
    assert not np.array_equal(*(watching.picture(twin, 0) for twin in twins))


@pytest.mark.parametrize("name", ["card_game", "card_game_hand"])
def test_a_cleared_table_still_shows_the_duel_that_cleared_it(name):
    for seed in range(4):
        flips, duels = {}, 0
        for table in random_game(name, seed, players=4, max_cycles=60):
            events = witness(table.game, table.events, None)
            for event in (e for e in events if e.kind == "flip"):
                flips.setdefault(event.seat, []).append(event.value)
            if table.view(0).duels > duels:
                duel = shown_duel(watching.scene(table, 0))
                kinds = addams_env.games.cards.state.KIND_NAMES
                assert duel.played == {s: tuple(kinds[k] for k in f) for s, f in flips.items()}
                assert duel.taker == next((e.seat for e in events if e.kind == "take"), None)
                flips, duels = {}, duels + 1
        assert duels


def test_a_steps_events_move_the_pieces_to_where_the_rules_put_them():
    for seed in range(30):
        edition, view = random_edition(seed) if seed % 2 else None, None
        for table in random_game("family_reunion", seed, edition=edition, max_cycles=100):
            real = table.view(None)
            if view is not None:
                view = functools.reduce(after, witness(table.game, table.events, None), view)
                assert (view.seats, view.guest_pile) == (real.seats, real.guest_pile)
                assert view.spins == real.spins
            view = real


def test_a_film_has_a_scene_for_every_spin():
    spins = [s.view.spins for s in watching.film(random_game("family_reunion"), 2)]
    assert spins == sorted(spins)
    assert set(spins) == set(range(spins[-1] + 1))


def test_on_every_size_of_board_labels_fit_and_nothing_overlaps():
    rng = np.random.default_rng(0)
    for count in range(8, 65):
        tiles = geometry.tiles(count)
        assert len(tiles) == count
        assert all(geometry.RING.contains(t) and len(t.collidelistall(tiles)) == 1 for t in tiles)
        for size, space in itertools.product({tile.size for tile in tiles}, SPACE_NAMES):
            assert board.tile(space, size).get_size() == size  # a label that can't fit raises
        for squares in ([0] * 6, [count - 1, 0, 0, 1, 1, 2], rng.integers(count, size=6).tolist()):
            places = geometry.standing_places(count, tuple(squares))
            assert (
                min(math.dist(*two) for two in itertools.combinations(places, 2)) > geometry.TOKEN
            )


@pytest.mark.parametrize("seed", range(5))
def test_generated_editions_can_be_drawn(seed):
    edition = random_edition(seed, spaces={0: 8, 1: 64}.get(seed))
    if seed == 1:
        edition = {**edition.to_dict(), "spinner": [*range(36, 100)], "race_length": 64, "name": ""}
    game = addams_env.game("family_reunion", edition=edition, players=6 - seed, max_cycles=25)
    scenes = watching.film(random_game(game), 0)
    assert len({frame(game, scene)[::4, ::4].tobytes() for scene in scenes}) > 10


def test_the_longest_possible_battle_stays_on_the_table():
    table = next(random_game("card_game"))
    scene = watching.scene(table, None)
    seats = [dataclasses.replace(seat, played=("wild",) * 19) for seat in scene.view.seats]
    battle = scene._replace(view=dataclasses.replace(scene.view, seats=seats, battle="wild"))
    rows, columns = (frame(table.game, battle) != frame(table.game, scene))[:, :800, 0].nonzero()
    assert addams_env.games.cards.drawing.duel.TABLE.contains(
        columns.min(), rows.min(), np.ptp(columns), np.ptp(rows)
    )
