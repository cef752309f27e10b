import pytest

import addams_env
from addams_agents import evaluate, text_policy


def without(seat):
    hands = {f"player_{each}": {"hand": "G M C"} for each in range(3)}
    hands[f"player_{seat}"] = {"hand": "", "unseen_pile": ""}
    position = {"game": "card_game_hand", "options": {"players": 3}, **hands}
    return addams_env.game("card_game_hand", position=position)


@pytest.mark.parametrize("out", [1, 2])
def test_a_forfeit_is_won_by_the_seat_that_is_still_in(out):
    game = without(out)
    silent = text_policy(lambda prompts: ["?"] * len(prompts), game, on_invalid="forfeit")
    result = evaluate(game, "random", silent, games=30)
    assert result.by_seat == [float(seat != out) for seat in range(3)]


def test_textarena_pays_a_forfeit_to_the_seat_that_is_still_in():
    from addams_env.textarena import AddamsTextEnv

    env = AddamsTextEnv(without(2), error_allowance=0)
    env.reset(num_players=3, seed=0)
    env.step("?")
    assert env.close()[0] == {0: -1, 1: 1, 2: 0}
