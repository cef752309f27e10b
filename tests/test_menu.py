"""Reading answers. A language model wrote and labelled the sample replies."""

import time

import numpy as np
import pytest
from play import each_game, short

import addams_env
from addams_env.text.menu import ANSWER_FORM, Menu
from addams_env.text.prompts import Prompter, PromptStyle

HAND = ("card_game_hand", "play_gomez", "play_children", "play_wild")
PICKUP = ("card_game_pickup", "winner_first", "loser_first")
THIRTEEN = ("family_reunion", "move_13", "take_food")
STEAL = ("family_reunion", "decline", "lois_of_left_1", "lois_of_left_2")


def menu_of(name, *actions):
    table = addams_env.Table(name)
    table.reset(0)
    return Menu(table.game, table.view(0), np.isin(table.game.action_names, actions))


CLEAR = [
    *("3", " 3\r\n", "[3]", "[ 3 ]", "play_wild", "[PLAY_WILD]", "<answer>3</answer>"),
    *("<answer>\n3\n</answer>\n", "<ANSWER>3</ANSWER>", "**<answer>3</answer>**"),
    *("<answer>[3]</answer>", "<answer>play_wild</answer>", "[I pick <answer>3</answer>.]"),
    "[THINK]1 or <answer>2</answer>[/THINK]\n<answer>3</answer>",
    "I choose [1]? No, [1] loses to the Children, and so does 2.\n<answer>3</answer>",
    "1) play Gomez\n2) play the Children\n3) play a Wild\n\n```\n<answer>3</answer>\n```",
    "<think>Maybe <answer>1</answer>. No.</think>\n\nThe Wild is safe. <answer>3</answer>",
    "The template opened my thinking. <answer>1</answer>?</think><answer>3</answer>",
    "I must end with <answer>NUMBER</answer>. They hold 2 cards, so <answer>3</answer>",
    "<answer>3</answer>\nIt beats Gomez. To repeat: <answer>3</answer>",
    "Ich spiele den Joker, denn 1 < 3. <answer>3</answer>",
]
UNCLEAR = [
    *("", "0", "4", "-1", "1.", "1.5", "33", "²", "9" * 5000, "[]", "[3", "wait", "play_morticia"),
    *("[1] or [2]", "[1][2]", "1\n2", "wild", "1) play Gomez", "Answer: 3", r"\boxed{3}"),
    "I choose [2], because [1] loses to the Children.",
    "I choose the Wild. Their likely move is the Children.",
    "I play a Wild to beat Gomez.",
    "Let me weigh each.\n[1] Gomez beats M.\n[2] The Children beat G, but if the opp",
    *("<answer></answer>", "<answer>4</answer>", "<answer>1 or 3</answer>", ANSWER_FORM),
    *("<answer>1</answer> or <answer>3</answer>", "<answer>9</answer><answer>3</answer>"),
    *("<answer>3", "<answer>3</ans", "3</answer>", "<answer>1<answer>3</answer>"),
    *("<answer>1</answer>?", "<answer>1</answer>,", "<answer><b>1</b></answer><answer>3</answer>"),
    "<answer>1</answer> Wait, that loses. I should play the Wild.",
    "<answer>1</answer> On second thought: <answer>3",
    "If I said <answer>1</answer>, they would",
    *("<think>3", "<think>So far <answer>3</answer>", "<think><answer>3</answer></think>"),
    "<think>Hm.</think><answer>3</answer><think>Or <answer>3</answer>",
]


def test_a_clear_reply_is_read():
    menu = menu_of(*HAND)
    assert [reply for reply in CLEAR if menu.read(reply) != 3] == []


def test_an_unclear_reply_is_never_guessed_at():
    menu = menu_of(*HAND)
    assert [reply for reply in UNCLEAR if menu.read(reply) is not None] == []


@pytest.mark.parametrize("is_short", [False, True])
def test_no_part_of_the_question_and_no_cut_off_reply_plays_another_move(is_short):
    game = addams_env.game(HAND[0])
    prompter = Prompter(PromptStyle(0, "", is_short), game, 0)
    prompter.ask("", np.isin(game.action_names, HAND[1:]))
    menu, asked = prompter.menu, prompter.question
    assert {menu.read(part) for part in (asked, *asked.splitlines())} == {None}
    reply = "<think>1? <answer>1</answer></think>[1] and [2] lose to 2 cards. <answer>3</answer>"
    read = {menu.read(reply[:end]) for end in range(len(reply))}
    assert read == {None} and menu.read(reply) == 3


@pytest.mark.parametrize(
    ("choices", "typed", "numbers"),
    [
        *((HAND, typed, [3]) for typed in ("3", "3)", "wi", "WILD!", "Play a Wild", "play_wild")),
        *((HAND, typed, []) for typed in ("4", "-1", "?", "1 2", "morticia", "not wild")),
        *((HAND, typed, [1, 2, 3]) for typed in ("", "play")),
        (THIRTEEN, "13", []),
        (THIRTEEN, "move 13", [1]),
        (PICKUP, "loser", [2]),
        (STEAL, "lois", [2, 3]),
        (STEAL, "lois player 2", [3]),
    ],
)
def test_a_person_types_a_number_or_words_from_a_choice(choices, typed, numbers):
    assert menu_of(*choices).matches(typed) == numbers


@each_game
def test_every_choice_of_random_play_is_read_from_its_number_or_its_name(game):
    table = addams_env.Table(short(game, 60))
    for seed in range(3):
        table.reset(seed)
        while table.is_playing:
            menu = Menu(game, table.view(table.player), table.observe(table.player)[1])
            for number, action in menu.actions.items():
                for reply in f"[{number}]", game.action_names[action], f"<answer>{number}</answer>":
                    assert menu.read(reply) == number, (reply, str(menu))
                assert number in menu.matches(menu.words[number])
            table.step(table.random_action())


@pytest.mark.parametrize("piece", ["[", " ", "1", "<think>", "<answer>", "<answer>1</answer>"])
def test_a_very_long_answer_is_read_quickly(piece):
    menu, start = menu_of(*HAND), time.process_time()
    menu.read(piece * 50_000 + "x")
    assert time.process_time() - start < 1
