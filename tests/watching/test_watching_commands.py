"""addams play, replay, stats and edition, as they are typed."""

import json
import sys
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pygame
import pytest
from click.testing import CliRunner
from PIL import Image

import addams_env
from addams_agents import load_policy, solve, survey
from addams_agents.cli import main
from addams_env import records
from addams_env.rendering import watching, window
from addams_env.text.menu import Menu

MASHING = "1\n2\n" * 3000  # one of the two is always a choice


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")


def addams(command, typed=None, fails=False):
    result = CliRunner().invoke(main, command.split(), typed, catch_exceptions=False)
    assert result.exit_code == fails, result.output
    return result.output


def saved(name="game.jsonl"):
    (record,) = records.read_records(name)
    return record


@pytest.mark.parametrize("game", addams_env.GAMES)
def test_a_person_is_told_every_event_once_and_the_game_is_saved(game):
    output = addams(f"play {game} random --seed 3 --max-cycles 60 --out game.jsonl", MASHING)
    record = saved()
    assert record.result != "abandoned"
    assert record.policies[:2] == ("human", "random-v1")
    tables = records.replay(record, events=True)
    told = [record.game.describe_event(event, 0) for table in tables for event in table.events]
    assert [line for line in output.splitlines() if line in set(told)] == told


def test_mistakes_ask_again_and_an_abandoned_game_can_be_saved(tmp_path):
    (tmp_path / "taken").write_text("mine")
    typed = ["", "99", "²", "gomes", "play", "WEDNESDAY", "quit", "taken", "game.jsonl"]
    output = addams("play family_reunion heuristic --seed 1", "\n".join(typed))
    assert output.count("isn't one of the choices") == 3
    assert "'play' could be" in output
    assert "taken already exists" in output
    assert (tmp_path / "taken").read_text() == "mine"
    assert saved().result == "abandoned"
    assert saved().game.action_names[saved().actions[0]] == "mover_wednesday"


def test_the_end_of_input_abandons_the_game_and_saves_it():
    addams("play card_game random --seed 3 --out game.jsonl", "\n\n")
    assert (saved().result, len(saved().actions)) == ("abandoned", 4)


def test_a_hint_leads_with_the_champions_likeliest_choice():
    output = addams("play family_reunion --seed 1", "hint\nquit\n\n")
    table = addams_env.Table(addams_env.game("family_reunion"))
    table.reset(1)
    observation, mask = table.observe(0)
    chances = load_policy("champion", table.game).probabilities(observation[None], mask[None])[0]
    assert "player_1: champion" in output
    assert f"preference:\n  {chances.max():4.0%}  {chances.argmax()}) play as" in output
    assert "(then you score about 2" in output


def test_on_another_board_the_general_champion_plays_and_hints():
    addams("edition new other.toml --seed 1")
    output = addams("play family_reunion --edition other.toml --seed 1", "hint\nquit\n\n")
    assert "player_1: general-v2" in output and "The champion's preference" in output


def test_where_no_champion_fits_the_heuristic_stands_in(monkeypatch, tmp_path):
    monkeypatch.setattr("addams_agents.policies.champions.CHAMPIONS", tmp_path)
    output = addams("play card_game_hand --hand-size 2 --seed 1", "hint\nquit\n\n")
    assert "so you face the heuristic" in output
    assert "The heuristic would choose" in output


def test_help_lists_the_commands_and_rules_follow_the_options():
    output = addams("play card_game_hand random --hand-size 2", "help\nrules\nundo\nquit\n\n")
    assert "take back your last choice" in output and "secret hand of 2" in output
    assert "no choice to take back" in output


@pytest.mark.parametrize("others", ["random", "heuristic"])
def test_neither_undo_nor_hints_change_the_game_that_is_kept(others):
    command = f"play family_reunion {others} --seed 3 --max-cycles 60 --out"
    addams(f"{command} plain.jsonl", MASHING)
    output = addams(f"{command} game.jsonl --hints random", "4\n2\nundo\nundo\nhint\n" + MASHING)
    assert output.count("taken back") == 2 and "random's preference" in output
    assert saved() == saved("plain.jsonl")


def test_a_policy_with_memory_forgets_what_was_taken_back(monkeypatch):
    heard, starts = [], []

    def act(turns, rng):
        if turns.is_first[0]:
            heard.clear()
            starts.append(True)
        heard.extend(turns.game.describe_event(event, 1) for event in turns.events(0))
        return turns.action_mask.argmax(axis=1)

    monkeypatch.setitem(sys.modules, "mine", SimpleNamespace(policy=SimpleNamespace(act=act)))
    addams("play card_game_hand mine:policy --seed 1 --out game.jsonl", "1\n1\nundo\n2\n1\n")
    *_, before_its_last_turn, _ = (t.clone() for t in records.replay(saved(), events=True))
    assert len(starts) == 2 and heard == before_its_last_turn.news(1, since_deal=True)


def test_a_tabular_policy_follows_an_undo_and_ignored_advice():
    solve("card_game_hand", deck="2-1-1-1", hand_size=2, max_cycles=3).policy.save("solved")
    command = "play card_game_hand solved --deck 2-1-1-1 --hand-size 2 --max-cycles 3"
    for seed in range(8):
        addams(f"{command} --seed {seed} --out plain{seed}", "1\n" * 20)
        typed = "1\n2\n1\nundo\nundo\nundo\n" + "1\n" * 20
        output = addams(f"{command} --seed {seed} --hints solved --out game{seed}", typed)
        assert "taken back" not in output or saved(f"game{seed}") == saved(f"plain{seed}")


def test_an_undo_goes_back_to_the_same_persons_choice():
    turns = ["1", "1", "1", "undo\nquit"]  # each starts with Enter, to take the keyboard
    addams("play card_game_hand human human --seed 1 --out game.jsonl", "\n" + "\n\n".join(turns))
    assert (saved().result, len(saved().actions)) == ("abandoned", 0)


def test_hints_come_unasked_from_the_named_policy():
    table = addams_env.Table("card_game_hand")
    table.reset(2)
    observation, mask = table.observe(0)
    (action,) = load_policy("heuristic", table.game)(observation[None], mask[None], None)
    menu = Menu(table.game, table.view(0), mask)
    (words,) = (f"{n}) {menu.words[n]}" for n in menu.words if menu.actions[n] == action)
    output = addams("play card_game_hand random --seed 2 --hints heuristic", "quit\n\n")
    assert f"heuristic would choose {words}" in output
    assert "unknown policy" in addams("play card_game_hand --hints nobody", fails=True)


@pytest.mark.parametrize("spaces", [8, 9, 15, 16, 17, 32, 33, 64])
def test_the_board_is_a_ring_in_80_columns_with_each_mover_by_its_square(spaces):
    edition = addams_env.random_edition(1, spaces=spaces)
    table = addams_env.Table(addams_env.game("family_reunion", players=2, edition=edition))
    table.reset(0)
    while table.is_playing and len(table.actions) < 20:
        view = table.view(0)
        lines = table.game.screen(view).splitlines()
        ring = [line for line in lines if line[0] == "|"]
        assert max(map(len, lines)) < 80 and len(set(map(len, ring))) == 1
        top, *sides, bottom = (line.split("|")[1:-1] for line in [ring[0], *ring[2:-1]])
        left = [cell + inside[:10] for cell, inside, _ in sides]
        right = [cell + inside[-10:] for _, inside, cell in sides]
        cells = [cell for cell in [*bottom, *right[::-1], *top[::-1], *left] if cell.strip()]
        assert [int(cell.split()[0]) for cell in cells] == list(range(spaces))
        for number, seat in enumerate(view.seats):
            marked = [n for n, cell in enumerate(cells) if str(number) in cell.partition("@")[2]]
            assert marked == [seat.position] * bool(seat.mover)
        table.step(table.random_action())


def test_people_who_share_a_screen_hand_it_over_blank():
    arguments = ["play", "card_game_hand", "human", "human", "--seed", "1"]
    output = CliRunner().invoke(main, arguments, "\n1\n\nquit\n\n", color=True).output
    first, second = output.split("\033[3J")
    assert "Pass the keyboard to player_1" in second
    assert "hand: ? ? ?" in first and "hand: ? ? ?" in second
    assert "has chosen" not in second


def test_policies_alone_play_unasked_and_bad_seating_is_refused():
    assert " wins!" in addams("play family_reunion heuristic random random --seed 1")
    assert "each of 4 seats, not 2" in addams("play card_game human human --players 4", fails=True)


def test_menus_name_the_owner_and_guest_that_the_action_takes():
    table, checked = addams_env.Table(addams_env.game("family_reunion"), events=True), set()
    for seed in range(30):
        table.reset(seed)
        while table.is_playing:
            view, action = table.view(table.player), table.random_action()
            ((number, words),) = view.menu([table.game.action_names[action]]).items()
            table.step(action)
            told = table.game.describe_event(table.events[0]) if len(table.events) else ""
            if view.choice == "trap_door":
                assert f"{words} (square {number})" in told
            elif view.choice != "thirteen":
                assert words.partition(" ")[2] in told
            checked.add(view.choice)
    assert len(checked) == 9


def test_a_gif_ends_on_the_final_position_and_overwrites_nothing():
    addams("record family_reunion random --max-cycles 4 --out game.jsonl")
    addams("replay game.jsonl --gif game.gif --view player_1 --fps 4")
    assert "already exists" in addams("replay game.jsonl --gif game.gif", fails=True)
    assert "--fps must be" in addams("replay game.jsonl --gif new.gif --fps nan", fails=True)
    *_, table = records.replay(saved(), events=True)
    with Image.open("game.gif") as gif:
        assert gif.info["duration"] == 250
        assert gif.n_frames >= 8
        gif.seek(gif.n_frames - 1)
        errors = np.array(gif.convert("RGB"), int) - watching.picture(table, 1, saved().policies)
    assert abs(errors).mean() < 1.5
    assert abs(errors).max() < 64


def test_a_seats_replay_hides_what_it_never_saw():
    addams("record card_game_hand random --max-cycles 3 --out game.jsonl")
    assert "player_1 draws a card." in addams("replay game.jsonl --view player_0")
    assert "a card." not in addams("replay game.jsonl")


def test_the_windows_keys_move_through_the_frames():
    asked, keys = [], [pygame.K_END, pygame.K_RIGHT, pygame.K_LEFT, pygame.K_HOME, pygame.K_ESCAPE]

    def frame_at(index):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=keys[len(asked)]))
        asked.append(index)
        return np.zeros((720, 1152, 3), np.uint8)

    window.browse("test", frame_at, 10, fps=0.1)
    assert asked == [0, 9, 9, 8, 0]


def test_an_edition_is_drawn_and_stats_are_plotted():
    addams("edition check --picture board.png")
    assert "Wins by mover" in addams("stats family_reunion --games 50 --plot stats.png")
    assert Image.open("board.png").size == (800, 720)
    assert Image.open("stats.png").size == (1200, 720)
    found = json.loads(addams("stats card_game_pickup --games 5 --max-cycles 1 --json"))
    assert (found["truncated"], found["length"]["counts"]) == (5, {"1": 5})


@pytest.mark.parametrize(
    ("name", "options"),
    [("card_game", {"players": 4}), ("card_game_hand", {}), ("family_reunion", {"players": 3})],
)
def test_a_survey_agrees_with_the_games_final_positions(name, options, monkeypatch):
    made, batch = [], addams_env.batch
    monkeypatch.setattr(addams_env, "batch", lambda *a, **k: made.append(batch(*a, **k)) or made[0])
    found = survey(name, games=1500, max_cycles=60, **options)
    views = [made[0].view(index) for index in range(1500)]
    winners = Counter(view.winner for view in views)
    assert 0 < found.truncated == winners[None] < 1500
    assert [r.win_rate for r in found.seats] == [winners[s] / 1500 for s in range(len(found.seats))]
    assert found.length.counts == Counter(getattr(view, found.length.unit) for view in views)
    if "movers" in found.figures:
        gomez = [v.winner == n for v in views for n, s in enumerate(v.seats) if s.mover == "gomez"]
        assert (found.movers[0].games, found.movers[0].win_rate) == (len(gomez), np.mean(gomez))


def test_a_first_duel_is_a_battle_as_often_as_the_deck_says():
    exact = (3 * 11 * 10 + 6 * 5) / (39 * 38)
    found = survey("card_game", games=20_000, max_cycles=1)
    assert found.battles_per_game == pytest.approx(exact, abs=0.01)
    assert min(found.battle_length.counts) == 2
