"""`text_policy`, with scripted models. `make integrations` runs a real one."""

import copy
import json
import re

import gymnasium
import numpy as np
import pytest
from play import LARGEST, SMALLEST, each, random_nodes

import addams_env
from addams_agents import evaluate, text_policy, tournament
from addams_agents.policies.play import Seated
from addams_env import AddamsError
from addams_env.games.reunion.events import thing_title, title
from addams_env.seating.slots import Slots
from addams_env.text.menu import Menu

HAND = addams_env.game("card_game_hand", deck="3-3-3-2", max_cycles=30)
TABLES = [
    addams_env.game("card_game_pickup", players=3, max_cycles=8),
    addams_env.game("card_game_hand", max_cycles=8),
    addams_env.game("card_game_hand", players=4, deck="5-5-5-2", hand_size=2, max_cycles=10),
    addams_env.game("family_reunion", players=3, max_cycles=30),
    addams_env.game("family_reunion", players=2, edition=SMALLEST, max_cycles=20),
]


class Model:
    """It answers with the first legal move's number, or else as told."""

    def __init__(self, answer=None):
        self.answer, self.calls = answer, []

    def __call__(self, prompts):
        self.calls.append(prompts)
        return [
            self.answer or prompt.split("legal moves:\n")[1].split(")")[0] for prompt in prompts
        ]

    @property
    def prompts(self):
        return [prompt for call in self.calls for prompt in call]


def first_legal(observations, masks, rng):
    return masks.argmax(axis=1)


@each(TABLES)
def test_its_answers_are_the_moves_that_are_played(game):
    model = Model()
    told, plain = (evaluate(game, p, games=12) for p in (text_policy(model, game), first_legal))
    assert (told.by_deal, told.mean_length) == (plain.by_deal, plain.mean_length)
    assert (told.answers, told.invalid_answers) == (len(model.prompts), 0)
    assert max(map(len, model.calls)) > 1
    assert all(len(re.findall(r"^\d+\) ", prompt, re.MULTILINE)) > 1 for prompt in model.prompts)


def prompts_on_the_way_to(node, seat):
    """What a seat was asked at each of its decisions, when it answered as it did there."""
    model, slots = Model(), Slots(1, node.game.players, 0)
    seated = Seated("model", text_policy(model, node.game, history=None), np.random.default_rng(0))
    for earlier, action in [*node.choices(seat), (node, node.moves[0])]:
        model.answer = node.game.action_names[action]
        assert seated.ask_at(earlier, slots) == action
    return model.prompts


@each(TABLES)
def test_no_prompt_changes_when_every_hidden_card_does(game):
    rng, compared = np.random.default_rng(0), 0
    for _ in range(4):
        nodes = [node for node in random_nodes(game, rng) if node.player is not None]
        for node in [nodes[0], *rng.choice(nodes, 4)]:
            twin = node.resample(node.player, rng)
            prompts = prompts_on_the_way_to(node, node.player)
            assert prompts == prompts_on_the_way_to(twin, node.player)
            compared += bool(prompts) and str(twin.view(None)) != str(node.view(None))
    assert compared >= 4


def test_no_prompt_tells_the_hidden_cards_of_a_position():
    def first_prompt(hidden):
        other = {"hand": [hidden] * 3, "unseen_pile": [hidden]}
        position = {"player_0": {"hand": "G M C"}, "player_1": other}
        table = addams_env.Table(addams_env.game("card_game_hand", position=position), events=True)
        table.reset(0)
        policy = text_policy(model := Model(), table.game)
        Seated("model", policy, np.random.default_rng(0)).ask_at(table, Slots(1, 2, 0))
        return model.prompts[0]

    assert first_prompt("wild") == first_prompt("gomez")
    assert "begins at a set position" in first_prompt("wild")


def test_a_policy_cannot_read_a_position_from_its_turns():
    class Reader:
        def act(self, turns, rng):
            assert turns.game == addams_env.game("card_game_hand", max_cycles=2)
            return turns.action_mask.argmax(axis=1)

    position = {"player_1": {"hand": "W W W"}}
    assert evaluate("card_game_hand", Reader(), games=2, position=position, max_cycles=2).games == 2


@pytest.mark.parametrize("history", [None, 5, 0])
def test_a_prompt_holds_the_rules_the_seats_history_its_view_and_its_moves(history):
    model, table, slots = Model(), addams_env.Table(HAND, events=True), Slots(1, 2, 0)
    seated = Seated("model", text_policy(model, HAND, history=history), np.random.default_rng(0))
    table.reset(1)
    seen = []
    while table.is_playing:
        if table.player == 1:
            seen += table.news(1)
            asked, menu = len(model.prompts), Menu(HAND, table.view(1), table.observe(1)[1])
            seated.ask_at(table, slots)
            assert len(model.prompts) - asked == (len(menu) > 1)
            if len(menu) > 1:
                rules, seat, *past, now, moves, _ = model.prompts[-1].split("\n\n")
                kept = seen if history is None else seen[max(len(seen) - history, 0) :]
                assert (rules, seat) == (HAND.checked_rulebook(), "You are player_1.")
                assert "".join(past).splitlines()[1:] == kept
                assert now.endswith(str(table.view(1))) and moves.endswith(str(menu))
                seen.append(f"You choose: {menu.words[1]}.")
        table.step(table.observe(table.player)[1].argmax())
    assert len(model.prompts) > 2


def test_the_rules_follow_the_options_of_the_game_in_play():
    options = {"players": 3, "deck": "4-3-2-2", "hand_size": 2, "pickup": "loser_first"}
    model = Model()
    policy = text_policy(model, "card_game_hand", **options)
    evaluate("card_game_hand", policy, games=3, max_cycles=7, **options)
    facts = "3 players", "4 Gomez, 3 Morticia, 2 Children and 2 Wild", "hand of 2", "after 7 duels"
    assert all(fact in model.prompts[0] for fact in (*facts, "The loser's cards go first"))
    with pytest.raises(AddamsError, match="was made for players 3, not 2"):
        evaluate("card_game_hand", policy)


@pytest.mark.parametrize("edition", [SMALLEST, LARGEST, *map(addams_env.random_edition, range(8))])
def test_the_rules_explain_an_editions_spaces_and_cards_and_no_others(edition):
    game = addams_env.game("family_reunion", players=2, edition=edition)
    rules, edition = game.checked_rulebook(), game.edition
    assert f"one of {', '.join(map(str, edition.spinner))}," in rules
    assert ("On a 13" in rules) == (13 in edition.spinner)
    cards = edition.thing_kinds if "thing" in edition.board else []
    assert all(f"{card.copies} x {thing_title(card)}" in rules for card in cards)
    used = {*edition.board, *(card.effect for card in cards)}
    for name in ("trap_door", "cemetery", "go_to_stairs", "bed_of_nails", "steal_guest", "thing"):
        assert (f"\n- {title(name)}: " in rules) == (name in used)


def test_an_invalid_answer_is_counted_and_plays_at_random():
    policy = text_policy(Model("Pass."), HAND)
    result = evaluate(HAND, policy, games=300, chunk_games=100)
    assert result.invalid_answers == result.answers == policy.invalid_answers > 300
    assert result.low < (1 - result.truncated / result.games) / 2 < result.high
    assert f"{result.answers:,} invalid of" in "".join(result.lines()) + repr(result)
    assert result == evaluate(HAND, policy, games=300, chunk_games=100)
    against = evaluate(HAND, "random", policy, games=10)
    assert against.invalid_answers == 0 < against.others_invalid_answers


@pytest.mark.parametrize("players", [2, 4])
def test_a_forfeit_ends_the_game_and_another_seat_wins(players):
    game = addams_env.game("family_reunion", players=players)
    policy = text_policy(lambda prompts: [None] * len(prompts), game, on_invalid="forfeit")
    lost = evaluate(game, policy, games=40)
    assert (lost.win_rate, lost.truncated, lost.forfeits, lost.answers) == (0, 0, 40, 40)
    against = evaluate(game, "random", policy, games=400)
    assert against.low <= 1 / (players - 1) <= against.high and against.longest <= 2


def test_only_the_games_with_an_invalid_answer_are_forfeited():
    def model(prompts):
        return ["?" if "hand: G G" in prompt else "1" for prompt in prompts]

    result = evaluate(HAND, text_policy(model, HAND, on_invalid="forfeit"), games=100)
    assert 0 < result.forfeits == result.invalid_answers < 100
    assert 0 < result.plain.value <= 1 - result.forfeits / 100


def test_as_an_opponent_it_counts_for_itself_and_cannot_forfeit():
    def play(**settings):
        policy = text_policy(Model("Pass."), "family_reunion", **settings)
        gymnasium.make("addams/family_reunion-v0", opponents=policy, seat=3).reset(seed=0)
        return policy

    assert play().invalid_answers == 3
    with pytest.raises(AddamsError, match="only `evaluate` and `tournament`"):
        play(on_invalid="forfeit")


def test_a_copy_of_an_environment_shares_the_model_and_has_its_own_history():
    policy = text_policy(model := Model(), "family_reunion")
    env = gymnasium.make("addams/family_reunion-v0", opponents=policy, seat=3)
    env.reset(seed=0)
    asked = []
    for each_env in (copy.deepcopy(env), env):
        model.calls.clear()
        while not any(each_env.step(each_env.unwrapped.action_masks().argmax())[2:4]):
            pass
        asked.append(model.prompts)
    assert asked[0] == asked[1] != []


def test_a_tournament_reports_invalid_answers_also_from_saved_play(tmp_path):
    policy = text_policy(model := Model("Pass."), HAND)
    policy.digest = "1"
    first = tournament(HAND, {"model": policy, "chance": "random"}, games=8, out=tmp_path)
    again = tournament(HAND, {"model": policy, "chance": "random"}, games=8, out=tmp_path)
    count = len(model.prompts)
    assert again == first and again.matches["model"]["chance"].invalid_answers == count
    assert f"{count} invalid of {count}" in (tmp_path / "report.html").read_text("utf-8")
    assert f'"invalid_answers","model","chance",{count}' in (tmp_path / "results.csv").read_text()


def test_a_transcript_gains_every_prompt_and_answer(tmp_path):
    path, models = tmp_path / "new" / "said.jsonl", [Model(), Model("Pass. \ud800\n")]
    for model in models:
        evaluate(HAND, text_policy(model, HAND, transcript=path), games=4)
    lines = [json.loads(line) for line in path.read_text().splitlines()]
    assert [line["prompt"] for line in lines] == models[0].prompts + models[1].prompts
    assert all(line["is_valid"] == (line["answer"] != models[1].answer) for line in lines)
    assert all(line["action"] in HAND.action_names for line in lines)
    assert len({(line["episode"], line["seat"]) for line in lines}) == 8


def test_another_file_is_never_taken_for_a_transcript(tmp_path):
    evaluate(HAND, text_policy(Model(), HAND, transcript=tmp_path / "mine"), games=2)
    cut_off = (tmp_path / "mine").read_text()[:-9]
    for text in ("mine", '{"episode": 1, "return": 0.5}\n', cut_off):
        (tmp_path / "mine").write_text(text)
        with pytest.raises(AddamsError, match=r"not a transcript|middle of a line"):
            text_policy(Model(), HAND, transcript=tmp_path / "mine")
    for path in (tmp_path, tmp_path / "mine" / "below"):
        with pytest.raises(OSError):
            text_policy(Model(), HAND, transcript=path)


@pytest.mark.parametrize(
    "settings",
    [{"model": "gpt"}, {"on_invalid": "lose"}, {"history": -1}, {"rules": 1}, {"transcript": True}],
    ids=str,
)
def test_a_bad_setting_is_named(settings):
    with pytest.raises(AddamsError, match=next(iter(settings))):
        text_policy(**{"model": Model(), "game": HAND} | settings)


@pytest.mark.parametrize("model", [lambda p: "1", lambda p: [], lambda p: [1] * len(p)])
def test_a_model_that_returns_no_list_of_texts_is_named(model):
    with pytest.raises(AddamsError, match=r"TextPolicy failed .* a text for each of its"):
        evaluate(HAND, text_policy(model, HAND), games=4)
