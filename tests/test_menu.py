"""Reading answers, as people type them and models write them."""

import time

import numpy as np
import pytest
from play import each_game, short

import addams_env
from addams_env.text.menu import Menu

HAND = ("card_game_hand", "play_gomez", "play_children", "play_wild")
PICKUP = ("card_game_pickup", "winner_first", "loser_first")
THIRTEEN = ("family_reunion", "move_13", "take_food")
STEAL = ("family_reunion", "decline", "lois_of_left_1", "lois_of_left_2")


def menu_of(name, *actions):
    table = addams_env.Table(name)
    table.reset(0)
    return Menu(table.game, table.view(0), np.isin(table.game.action_names, actions))


@pytest.mark.parametrize(
    "answer",
    [
        *("3", " 3.\n", "3)", "[3]", "**3**", "(3)", "`3`", '"3"', "#3", "Option 3", "3\r\n"),
        *("wild", "WILD!", "wi", "play_wild", "Play a Wild.", "[play wild]", "3) play a Wild"),
        *("I choose 3.", "I would play the Wild", "With 20 cards left, the Wild is best."),
        *("Answer: 3", "**Answer:** 3", "Answer:\n3", "Final answer: [3]", r"$\boxed{3}$"),
        *("<answer>3</answer>", "Not [1] and not [2], but [3]", "3\n\nIt beats Gomez 2 times."),
        *("<think>[1] or Gomez? No.</think>3", "Gomez can't win.\nAnswer: a Wild", "[I pick 3]"),
        *("I don't know their 17 cards.\n\nI choose 3.", "I choose 3 because Gomez isn't safe"),
        *("If I play Gomez, I lose. So I\u2019ll play the Wild.", '{"why": "2 left", "move": 3}'),
        *(
            "**3) play a Wild**\n\nIt beats Gomez.",
            "Wild. Gomez is weak.",
            "3. It is safe",
            "__3__",
        ),
        *("1) play Gomez\n3) play a Wild\nMy move is 3", "I choose:\n\n**3**"),
        *("[THINK]1 or 2[/THINK]3", "<thinking>[1]?</thinking> 3"),
    ],
)
def test_one_choice_is_found_however_it_is_written(answer):
    assert menu_of(*HAND).read(answer) == [3]


@pytest.mark.parametrize(
    "answer",
    [
        *("", "0", "4", "-1", "1.5", "33", "²", "9" * 5000, "[4] since 3 is bad", "1 or 2", "1\n2"),
        *("Morticia", "play", "The", "a", "I", "player_1", "Gomez or a Wild", "1) play a Wild"),
        *("Don't play the Wild", "I will not choose 3", "<think>3", "7 or 2", "[]", "wait", "?"),
        *("Let me think. They showed Gomez, so", "Let's see.\n\n1. They have", "Error 3. Sorry."),
        *("They will play Gomez, so I play Morticia.", "1\nI choose 3", "I choose 1.5", "7\n2"),
        "Two ideas:\n**1. Wait and see**\nThey",
    ],
    ids=lambda answer: answer[:20],
)
def test_an_unclear_answer_is_never_guessed_at(answer):
    assert len(menu_of(*HAND).read(answer)) != 1


@pytest.mark.parametrize(
    ("choices", "answer", "number"),
    [
        (THIRTEEN, "I will move 13 spaces", 1),
        (THIRTEEN, "food", 2),
        (PICKUP, "Put the loser's cards under first, please", 2),
        (STEAL, "2) take Lois from player_1", 2),
        (STEAL, "I take Lois from Player 2.", 3),
        (STEAL, "I choose lois_of_left_2", 3),
    ],
)
def test_numbers_within_a_choices_words_are_not_its_number(choices, answer, number):
    assert menu_of(*choices).read(answer) == [number]


@each_game
def test_every_choice_of_random_play_is_read_from_its_number_its_name_or_its_line(game):
    table = addams_env.Table(short(game, 60))
    for seed in range(3):
        table.reset(seed)
        while table.is_playing:
            menu = Menu(game, table.view(table.player), table.observe(table.player)[1])
            for (number, action), line in zip(
                menu.actions.items(), str(menu).splitlines(), strict=True
            ):
                for answer in (f"[{number}]", game.action_names[action], line, f"I pick {line}."):
                    assert menu.read(answer) == [number], (answer, str(menu))
            table.step(table.random_action())


@pytest.mark.parametrize(
    "piece", ["[", " ", "1", "answer ", "\\boxed{", "<answer>", "\n", "wild ", "1\n", "I play "]
)
def test_a_very_long_answer_is_read_quickly(piece):
    menu, start = menu_of(*HAND), time.process_time()
    menu.read(piece * 50_000 + "x")
    assert time.process_time() - start < 1
