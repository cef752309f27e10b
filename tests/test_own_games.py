"""A variant and a new game, each in a user's own file, work through every interface."""

import json
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pettingzoo
import pydantic
import pytest
from click.testing import CliRunner
from pettingzoo.test import api_test, parallel_api_test
from play import Scene, pickled, random_steps
from positions import card_table

import addams_agents
import addams_env
from addams_agents.cli import main
from addams_agents.training.building import require_trainable
from addams_agents.training.config import load_config
from addams_agents.training.trainer import train
from addams_env import AddamsError, catalog
from addams_env.engine import contract
from addams_env.engine.layout import Field
from addams_env.games.cards.game import CardGameHand, HandOptions
from addams_env.games.reunion.game import FamilyReunion
from addams_env.options import Options

EXAMPLES = Path(__file__).parents[1] / "examples" / "games"
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def addams(words):
    loads = [word for path in EXAMPLES.glob("*.py") for word in ("--load", str(path))]
    result = CliRunner().invoke(main, [*loads, *words.split()], catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture(scope="module", autouse=True)
def registered():
    before = dict(catalog.REGISTERED)
    addams("stats --help")
    yield
    for name in set(catalog.REGISTERED) - set(before):
        del catalog.REGISTERED[name]


def test_the_examples_are_short():
    lines = {path.stem: len(path.read_text().splitlines()) for path in EXAMPLES.glob("*.py")}
    assert lines["wild_battles"] < 40 and lines["pig"] < 150


@pytest.mark.parametrize(("name", "takers"), [("wild_battles", [0]), ("card_game_hand", [])])
def test_a_variant_changes_its_rule_and_not_its_parents(name, takers):
    scene = Scene(card_table(name, piles=["", "*"], hands=["GWC", "GMM"]))
    assert (
        scene.play("play_gomez", "play_gomez", "play_wild", "play_morticia").who("take") == takers
    )


@pytest.mark.parametrize("name", ["wild_battles", "pig"])
def test_every_adapter(name):
    game = addams_env.game(name, players=3, max_cycles=30)
    api_test(pettingzoo.make("aec", f"addams/{name}-v0", **game.options), 100)
    parallel_api_test(addams_env.parallel_env(game), 100)
    games = gymnasium.make_vec(f"addams/{name}-v0", 4, **game.options)
    _, info = games.reset(seed=0)
    assert games.step(info["action_mask"].argmax(axis=1))[0] in games.observation_space
    batch = pickled(addams_env.batch(game, 50, seed=0))
    *_, step = random_steps(batch, 20)
    worlds = batch.sample_state(step.observation, np.random.default_rng(0))
    assert np.array_equal(worlds.observe(0).observation, step.observation)


@pytest.mark.parametrize("game", ["wild_battles", "pig --goal 30"])
def test_it_is_trained_rated_recorded_and_surveyed(game, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("quick.toml").write_text(
        "steps = 50_000\nlearning = {games = 256, minibatch = 512}\n"
        "evaluation = {times = 1, games = 64}"
    )
    helped = "--clues --heuristic --set ppo.pull=0" if game == "wild_battles" else ""
    addams(f"train {game} --config quick.toml {helped} --out run")
    rated = json.loads(addams(f"tournament {game} run random --games 600 --out rated --json"))
    assert rated["win_matrix"]["run"]["random"]["low"] > 0.55
    addams(f"record {game} run random --games 3 --out games.jsonl")
    assert "All 3 games replay exactly" in addams("replay games.jsonl")
    assert ("Pots held" if "pig" in game else "Battles") in addams(f"stats {game} --games 20")
    assert "Game over" in addams(f"play {game} run random")


def test_the_fields_network_takes_a_game_with_no_piles_or_labels():
    require_trainable(load_config(game="pig", network={"architecture": "fields"}))


def test_a_game_without_clues_is_evaluated_against_its_opponents_or_else_random(tmp_path):
    assert load_config(game="pig").evaluation_opponent == "random"
    assert load_config(game="pig", opponents="mine:policy").evaluation_opponent == "mine:policy"
    for asking in ({"opponents": "heuristic"}, {"network": {"inputs": "clues-v1"}}):
        with pytest.raises(AddamsError, match="no hand-made clues"):
            train(load_config(game="pig", **asking), tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_language_model_is_told_a_games_own_rules_and_never_its_parents():
    assert "together reach 30" in addams_env.game("pig", goal=30).checked_rulebook()
    assert "a Wild does win a battle" in addams_env.game("wild_battles").checked_rulebook()
    first = addams_agents.text_policy(lambda prompts: ["roll"] * len(prompts), "pig")
    assert addams_agents.evaluate("pig", first, games=4).invalid_answers == 0

    class Unexplained(CardGameHand):
        name = "unexplained"

        @staticmethod
        def wins(play, card, other, battle):
            return card > other

    with pytest.raises(AddamsError, match="unexplained has no rules in words"):
        addams_agents.text_policy(list, Unexplained())
    addams_agents.text_policy(list, Unexplained(), rules="The higher kind wins.")


@pytest.mark.parametrize(
    ("name", "sentence"), [("pig", "The game begins."), ("wild_battles", "The cards are dealt.")]
)
def test_only_a_game_with_cards_says_that_they_are_dealt(name, sentence):
    games = addams_env.batch(name, 1, seed=0, events=True)
    assert games.game.describe_event(games.reset().events[0]) == sentence


def test_a_game_without_clues_or_pictures_says_so():
    with pytest.raises(AddamsError, match="pig has no hand-made clues"):
        addams_agents.load_policy("heuristic", "pig")
    env = addams_env.env("pig", render_mode="rgb_array")
    env.reset()
    with pytest.raises(AddamsError, match="pig has no pictures"):
        env.render()


def test_a_variant_has_its_parents_positions_and_a_new_game_says_that_it_has_none():
    battle = {"game": "card_game_hand", "player_0": {"played": "G"}, "player_1": {"played": "G"}}
    table = addams_env.Table(addams_env.game("wild_battles", position=battle))
    table.reset(0)
    assert addams_env.Table.from_dict(table.to_dict()).view(None) == table.view(None)
    assert table.view(None).battle == "gomez"
    table = addams_env.Table("pig")
    table.reset(0)
    for attempt in (table.to_dict, lambda: addams_env.Table.from_dict({"game": "pig"})):
        with pytest.raises(AddamsError, match="pig has no positions"):
            attempt()


def test_a_rule_of_reunion_can_be_replaced():
    class FoodAlone(FamilyReunion):
        name = "food_alone"

        @staticmethod
        def has_won(play, seat):
            return play.state.food == seat

    table = addams_env.Table(FoodAlone())
    table.reset(0)
    while table.is_playing:
        table.step(table.random_action())
    winner = table.view(None).seats[table.winner]
    assert winner.has_food and len(winner.guests) < 4


class Seeded(HandOptions):
    seed: int = pydantic.Field(0)


class Placed(HandOptions):
    position: int = pydantic.Field(0)


@pytest.mark.parametrize(
    ("base", "attributes", "cause"),
    [
        (object, {}, "takes a subclass of Game"),
        (addams_env.Game, {"name": "bare"}, "must define state_type, deal, act, .*view"),
        (CardGameHand, {}, "a game called card_game_hand exists"),
        (CardGameHand, {"name": "My Game"}, "lower-case words"),
        (CardGameHand, {"name": "mine", "options_type": Seeded}, "an option called seed"),
        (CardGameHand, {"name": "mine", "options_type": Placed}, "an option called position"),
    ],
)
def test_a_faulty_class_is_refused(base, attributes, cause):
    with pytest.raises(AddamsError, match=cause):
        addams_env.register_game(type(base)("Mine", (base,), attributes))


class VoteOptions(Options):
    players: int = pydantic.Field(3, ge=2, le=4)
    bonus: int = 0
    is_open: bool = False


class Vote(addams_env.Game):
    """Every seat chooses at once, and the sum of their actions names the winner."""

    name = "vote"
    options_type = VoteOptions
    state_type = contract.state_type(("total", np.int64))
    setting_fields = (("bonus", np.int8),)

    def choices(self):
        return ["one", "two"]

    def observation_fields(self):
        return [Field("nothing", (1,), "flags", "")]

    def view(self, state, viewer):
        return ""

    @staticmethod
    def deal(play):
        play.state.total = play.rules.bonus

    @staticmethod
    def is_asked(play, seat):
        return seat >= play.state.player

    @staticmethod
    def legal_actions(play, seat):
        return 1, 0b11

    @staticmethod
    def act(play, action):
        play.state.total += action
        if play.state.player + 1 < play.rules.players:
            play.state.player += 1
        else:
            contract.win(play, play.state.total % play.rules.players)

    @staticmethod
    def write_observation(play, viewer, out):
        pass


@pytest.mark.parametrize("on_illegal", ["raise", "random"])
def test_in_parallel_every_seat_that_is_asked_plays_its_own_action(on_illegal):
    env = addams_env.parallel_env(Vote(players=4), on_illegal=on_illegal)
    env.reset(seed=0)
    if on_illegal == "raise":
        with pytest.raises(AddamsError, match="illegal for player_1"):
            env.step(dict(zip(env.agents, [1, 0, 1, 1], strict=True)))
    rewards = env.step(dict(zip(env.agents, [2, 2, 1, 1], strict=True)))[1]
    assert env.table.actions == [2, 2, 1, 1] and rewards["player_2"] == 1


def test_a_variants_own_option_reaches_its_kernels():
    class BonusOptions(HandOptions):
        bonus: int = 5

    class Bonus(CardGameHand):
        name = "bonus"
        options_type = BonusOptions
        setting_fields = (*CardGameHand.setting_fields, ("bonus", np.int8))

    assert Bonus().rules[["bonus", "hand_size"]].item() == (5, 3)


def test_a_true_or_false_option_is_a_switch():
    addams_env.register_game(Vote)
    for switch, value in ("--is-open", True), ("--no-is-open", False):
        result = json.loads(addams(f"evaluate vote random {switch} --games 3 --json"))
        assert result["settings"]["options"]["is_open"] is value


def fields(*rows):
    return lambda self: [Field(name, (size,), "counts", "", high=high) for name, size, high in rows]


@pytest.mark.parametrize(
    ("attributes", "cause"),
    [
        ({"reveal": staticmethod(lambda play: None)}, "unknown kernel 'reveal'"),
        ({"deal": lambda self, play: None}, "make it a @staticmethod"),
        ({"setting_fields": [("bonsu", np.int8)]}, "bonsu is neither an option nor in settings"),
        ({"settings": lambda self: {"bonus": 300}}, "bonus 300 doesn't fit int8"),
        ({"settings": lambda self: {"bonus": np.int64(300)}}, "doesn't fit int8"),
        ({"settings": lambda self: {"bonus": 0.5}}, "doesn't fit int8"),
        ({"observation_fields": fields(("a", 1, 200))}, "a holds values up to 127"),
        ({"observation_fields": fields(("a", 1, 1), ("a", 2, 1))}, "different names"),
        ({"observation_fields": fields(("a", 70_000, 1))}, "32,767 values"),
    ],
)
def test_a_declaration_that_would_play_otherwise_than_it_says_is_refused(attributes, cause):
    with pytest.raises(AddamsError, match=cause):
        type(Vote)("Mine", (Vote,), {"name": "mine", **attributes})()


def test_a_variant_cannot_pass_for_its_parent():
    with pytest.raises(AddamsError, match="give Mine a name of its own"):
        type(Vote)("Mine", (CardGameHand,), {})()
    with pytest.raises(AddamsError, match="no champion-v1 for wild_battles"):
        addams_agents.load_policy("champion", "wild_battles")


def test_a_tournament_reuses_no_play_from_before_a_games_settings_were_edited(tmp_path):
    def reused(bonus):
        edited = {"name": "edited", "settings": lambda self: {"bonus": bonus}}
        (tmp_path / "results.json").unlink(missing_ok=True)
        addams_env.register_game(type(Vote)("Mine", (Vote,), edited))
        return bool(addams_agents.tournament("edited", policies, games=6, out=tmp_path).reused)

    policies, unknown = {"a": "random", "b": "random"}, type(Vote)("New", (Vote,), {"name": "new"})
    with pytest.raises(AddamsError, match="needs register_game"):
        addams_agents.tournament(unknown(), policies, games=6, out=tmp_path)
    assert not any(tmp_path.iterdir())
    assert [reused(0), reused(0), reused(1)] == [False, True, False]


@pytest.mark.parametrize(
    ("file", "cause"), [("absent/pig.py", "No such file"), ("json.py", "rename the file")]
)
def test_load_never_takes_another_module_of_the_same_name(file, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "path", sys.path.copy())
    (tmp_path / "json.py").touch()
    result = CliRunner().invoke(main, ["--load", str(tmp_path / file), "stats", "--help"])
    assert result.exit_code == 1 and cause in result.output


def test_an_edited_variant_is_never_played_from_the_cache(tmp_path):
    """Its own file, a helper in another folder, and a constant from its command line."""
    script = """
import sys
import addams_env
from addams_env.games.cards.game import CardGame
from helpers import seats

GIVEN = int(sys.argv[1])

class Mine(CardGame):
    name = "mine"

    @staticmethod
    def deal(play):
        play.state.player = OWN + seats.helper() + GIVEN

table = addams_env.Table(Mine(players=4))
table.reset(0)
print(table.player)
"""
    helper = "from addams_env.engine.compile import inlined\nhelper = inlined(lambda: SEAT)"
    (tmp_path / "helpers").mkdir()
    for seat, (own, helped, given) in enumerate(["000", "100", "110", "111"]):
        (tmp_path / "mine.py").write_text(script.replace("OWN", own))
        (tmp_path / "helpers" / "seats.py").write_text(helper.replace("SEAT", helped))
        command = [sys.executable, "-B", tmp_path / "mine.py", given]
        assert int(subprocess.check_output(command)) == seat


def test_a_new_game_is_walked_and_solved_with_no_code_for_that():
    """In one turn, only seat 0 can win: by a 3 or more, or by a 2 and then anything but a 1."""
    game = addams_env.game("pig", goal=3, max_cycles=1)
    rolled = addams_env.Node(game, [1])
    assert [rolled.move_name(move) for move in rolled.moves] == [f"die: {n}" for n in range(1, 7)]
    assert addams_agents.solve(game).value == pytest.approx(4 / 6 + 1 / 6 * 5 / 6)


def test_a_person_faces_random_play_in_a_game_without_clues():
    assert "so you face random" in addams("play pig")
