"""Training recipes."""

import contextlib
from pathlib import Path

import numpy as np
import pytest

import addams_env
from addams_agents import load_policy
from addams_agents.policies.champions import CHAMPIONS
from addams_agents.training.config import load_config
from addams_env import AddamsError

RECIPES = Path(__file__).parents[2] / "configs" / "champions"
RECIPE = RECIPES / "family_reunion-4p.toml"


def test_each_champion_has_a_recipe_that_counts_steps():
    configs = {path.stem: load_config(path) for path in RECIPES.iterdir()}
    for name, config in configs.items():
        assert config.steps and name.startswith(f"{config.game}-{config.options['players']}p")
    made = {f"{n if n.endswith('-v2') else n + '-v1'}.safetensors" for n in configs}
    assert made == {path.name for path in CHAMPIONS.iterdir()}


def test_the_command_line_overrides_the_file_and_the_file_the_defaults():
    config = load_config(RECIPE, minutes=1.5, options={"max_cycles": 99})
    assert (config.minutes, config.steps) == (1.5, None)
    assert (config.options["players"], config.options["max_cycles"]) == (4, 99)
    assert (config.learning.games, config.ppo.clip_range) == (4096, 0.2)


def test_the_default_is_ten_minutes_of_self_play():
    config = load_config(game="card_game_hand")
    assert (config.opponents, config.minutes) == ("self-play", 10)
    assert config.ppo.entropy >= 0.05


def test_self_play_is_live_unless_a_recipe_asks_for_snapshots():
    assert load_config(game="family_reunion").seat_shares == (1, 0, {})
    assert load_config(RECIPE).seat_shares == (0, 0.5, {"heuristic-v1": 0.5})
    assert load_config(RECIPE).evaluation.rival is None


@pytest.mark.parametrize("mix", [["Self-Play=4", "champion"], {"self-play": 2, "champion": 0.5}])
def test_opponents_share_the_seats_by_weight(mix):
    live, snapshots, fixed = load_config(game="family_reunion", opponents=mix).seat_shares
    assert (live, snapshots) == pytest.approx((0.8, 0))
    assert fixed == pytest.approx({"champion": 0.2})


def test_an_edition_is_found_beside_the_recipe_and_embedded(tmp_path):
    default = Path(addams_env.__file__).with_name("games") / "reunion" / "reconstructed.toml"
    (tmp_path / "box.toml").write_text(default.read_text().replace("= 13 ", "= 9 "))
    (tmp_path / "recipe.toml").write_text('game = "family_reunion"\noptions.edition = "box.toml"')
    assert load_config(tmp_path / "recipe.toml").options["edition"]["race_length"] == 9


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "recipe.toml").write_text(RECIPE.read_text(), "utf-8-sig", newline="\r\n")
    assert load_config(tmp_path / "recipe.toml") == load_config(RECIPE)


def test_names_may_be_spelled_as_people_type_them(tmp_path):
    typed = 'format = 2\ngame = "Card Game Hand"\nopponents = "SELF PLAY"\n'
    typed += 'options.pickup = "Winner First"'
    (tmp_path / "recipe.toml").write_text(typed)
    clean = load_config(game="card_game_hand", options={"pickup": "winner_first"})
    assert load_config(tmp_path / "recipe.toml") == clean
    assert load_policy("RANDOM", "CARD-GAME") is addams_env.random_policy


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (
            "[learning]\nlearning_rat = 0.1",
            "learning: unknown key 'learning_rat'. Did you mean 'learning_rate'",
        ),
        ("[netwrk]", "Did you mean 'network'"),
        ("[options]\nplayer = 3", "Did you mean 'players'"),
        ("[options]\nplayers = 9", "players must be a whole number from 2 to 6"),
        ("[options]\nname = 9", "unknown family_reunion option 'name'"),
        ("steps = 1.5", "steps: Input should be a valid integer"),
        ("steps = 5\nminutes = 5", "steps or minutes, not both"),
        ("minutes = nan", "minutes: "),
        ("[ppo]\ngamma = true", "learning.gamma: "),
        ("[ppo]\ngames = 10_000_000", "the limit is 4,194,304"),
        ("[ppo]\nminibatch = 1000", "minibatch must divide"),
        ("[network]\nlayers = []", "network.layers: "),
        ("[self_play]\nlive_share = 0.9", "add up to over 1"),
        ('learner = "imitaton"', "Did you mean 'imitation'"),
        ('network.architecture = "field"', "Did you mean 'fields'"),
        ('network = {memory = 8, inputs = "clues-v1"}', "without memory takes clues"),
        ('opponents = ["random=often"]', "is not a number"),
        ('opponents = ["random", "random=2"]', "only once"),
        ("opponents = {random = -1}", "weight of random must be above 0"),
        ("steps = ", "not valid TOML"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, cause):
    (tmp_path / "recipe.toml").write_text(f'game = "family_reunion"\n{text}')
    with pytest.raises(AddamsError, match=rf"recipe\.toml: .*{cause}"):
        load_config(tmp_path / "recipe.toml")


def test_a_recipe_for_another_game_is_refused():
    with pytest.raises(AddamsError, match="a recipe for family_reunion, not card_game_hand"):
        load_config(RECIPE, game="card_game_hand")


def test_the_printed_card_game_has_nothing_to_learn():
    with pytest.raises(AddamsError, match=r"nothing to learn.*card_game_pickup, card_game_hand"):
        load_config(game="card_game")


def test_a_mangled_recipe_loads_or_gets_a_clear_error(tmp_path):
    rng, lines = np.random.default_rng(0), RECIPE.read_text().splitlines()
    values = [
        "-1",
        "0",
        "1e400",
        "[]",
        "[[1]]",
        "{}",
        "{a = 1}",
        '""',
        "true",
        "2020-01-01",
        "9" * 30,
    ]
    keys = [line.partition("=")[0] for line in lines if "=" in line]
    keys += ["options", "ppo", "learning", "self_play", "edition", "name", "self"]
    loaded = 0
    for _ in range(600):
        mangled = lines.copy()
        for at in rng.integers(len(lines), size=rng.integers(1, 3)):
            key = lines[at].partition("=")[0] if rng.random() < 0.6 else rng.choice(keys)
            mangled[at] = f"{key} = {rng.choice(values)}" if rng.random() < 0.8 else ""
        (tmp_path / "recipe.toml").write_text("\n".join(mangled))
        with contextlib.suppress(AddamsError):
            loaded += bool(load_config(tmp_path / "recipe.toml"))
    assert 0 < loaded < 300


@pytest.mark.parametrize("game", addams_env.GAMES[1:])
@pytest.mark.parametrize("learner", ["ppo", "search"])
@pytest.mark.parametrize("first", [1e-7, np.float32(0.01), 0.5])
def test_no_schedule_rises_unless_asked_to(game, learner, first):
    usual = load_config(game=game, learner=learner)
    changes = {"learning": {"learning_rate": first}, "ppo": {"entropy": first}}
    config = load_config(game=game, learner=learner, **changes)
    assert config.learning.final_learning_rate == min(first, usual.learning.final_learning_rate)
    assert config.ppo.final_entropy == min(first, usual.ppo.final_entropy)


def test_a_recipes_schedule_keeps_its_direction_under_a_new_first_value(tmp_path):
    slower = load_config(RECIPE, learning={"learning_rate": 1e-6})
    assert slower.learning.final_learning_rate == 1e-6
    (rising := tmp_path / "rising.toml").write_text("ppo = {entropy = 0, final_entropy = 0.2}")
    for changes in ({}, {"entropy": 0.1}):
        assert load_config(rising, game="family_reunion", ppo=changes).ppo.final_entropy == 0.2
