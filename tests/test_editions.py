"""Reading, refusing, generating and playing editions."""

import copy
import tomllib
from pathlib import Path

import numpy as np
import pytest
import tomli_w
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import addams_env
from addams_agents import load_policy
from addams_agents.cli import main
from addams_env import AddamsError, load_edition, random_edition, save_edition
from addams_env.games.reunion.events import title
from addams_env.games.reunion.state import GUEST_NAMES, SPACE_NAMES

CRYPT = Path(__file__).parents[1] / "configs/midnight_crypt.toml"
TEXT = CRYPT.read_text(encoding="utf-8")


def check(tmp_path, text):
    path = tmp_path / "mine.toml"
    path.write_bytes(text.encode())
    return CliRunner().invoke(main, ["edition", "check", str(path)])


@pytest.mark.parametrize(
    "text",
    [
        TEXT.replace("\n", "\r\n"),
        "\ufeff" + TEXT,
        TEXT.replace("Trap Door", "TRAP DOOR").replace("Cousin It", "cousin_it"),
        TEXT.replace("Cemetery", "Go Through The Cards In The Cemetery"),
        TEXT.replace("Bed of Nails", " bed-of-nails ").replace("Donald &", "Donald and"),
        TEXT.replace("Trap Door", "Trapdoor"),
    ],
    ids=["crlf", "bom", "case", "rulebook", "punctuation", "spaces"],
)
def test_a_file_as_people_type_it_reads_as_the_clean_one(tmp_path, text):
    clean, typed = check(tmp_path, TEXT), check(tmp_path, text)
    assert (typed.exit_code, typed.output) == (0, clean.output)
    assert "3 Trap Door" in typed.output


def test_every_printed_title_can_be_typed_back():
    data = load_edition().to_dict()
    data["board"] = [title(space) for space in SPACE_NAMES]
    data["guest_cards"] = {title(guest): 2 for guest in GUEST_NAMES}
    edition = load_edition(data)
    assert (edition.board, tuple(edition.guest_cards)) == (SPACE_NAMES, GUEST_NAMES)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"Trap Door"', '"Trap Dor"', "board[3]: unknown space 'Trap Dor'. Did you mean"),
        ('"steal_guest"', '"fly"', "thing_cards[0].effect: unknown effect 'fly'"),
        ('"Start"', '"Lurch"', "board: needs exactly one start, and has 0"),
        ('"Cellar"', '"Lurch"', "board: go_to_stairs starts a race, which needs exactly one cel"),
        (
            'It" = 1',
            'It" = 0',
            "invitations[0]: can't be filled, since guest_cards has no cousin_it",
        ),
        ('["Cousin It", "Lois", "Long', '["Lois", "Lois", "Long', "invitations[0]: must be a list"),
        ("[1, 1, 2, 2, 3, 4]", "[3, 3]", "spinner: needs at least two different values"),
        ("[1, 1, 2, 2, 3, 4]", "[3]", "spinner: needs 2 to 64 values, and has 1"),
        ("[1, 1, 2, 2, 3, 4]", "[0, 1]", "spinner[0]: Input should be greater than or equal to 1"),
        ("[1, 1, 2, 2, 3, 4]", "6", "spinner: must be a list of values"),
        ('"Start",', '"Start",' + '"Lurch",' * 45, "board: needs 8 to 64 spaces, and has 65"),
        ('"Lois" = 4', '"Lois" = 53', "guest_cards: has 65 cards, and the limit is 64"),
        ("copies = 4", "copies = 57", "thing_cards: has 65 cards, and the limit is 64"),
        (
            "tions = [",
            "tions = [" + "[]," * 10,
            "invitations: needs 2 to 15 Invitations, and has 16",
        ),
        ("spaces = -5", "spaces = -20", "thing_cards[4].spaces: must be non-zero and under a lap"),
        ('space = "Granny"', 'space = "Pugsley"', "thing_cards[5].space: the board has no pugsley"),
        ('"Granny", "Thing"', '"Lurch", "Thing"', "board: nothing gives the Food"),
        ("race_length", "race_lenght", "unknown key 'race_lenght'. Did you mean 'race_length'?"),
        ('"Midnight Crypt"', r'"\u001b[2J"', "name: must be printable"),
    ],
    ids=range(19),
)
def test_a_bad_edition_is_refused_with_file_key_and_cause(tmp_path, old, new, message):
    result = check(tmp_path, TEXT.replace(old, new))
    assert result.exit_code == 1
    assert f"mine.toml: {message}" in result.output


def test_several_misspelt_names_share_one_list_of_choices_and_the_rest_are_counted():
    data = load_edition().to_dict()
    data["board"][1:8] = ["Trap Dor"] * 7
    with pytest.raises(AddamsError, match=r"board\[1\].*board\[5\].*; and 2 more$") as refusal:
        load_edition(data)
    message = str(refusal.value)
    assert (message.count("Did you mean 'trap_door'?"), message.count("Choose from")) == (5, 1)


def test_a_key_typed_below_the_guest_cards_is_sent_back_up(tmp_path):
    line = next(line for line in TEXT.splitlines() if line.startswith("race_length"))
    result = check(tmp_path, f"{TEXT.replace(line, '')}\n{line}")
    assert "move `race_length` above the line [guest_cards]" in result.output


NAMES = st.sampled_from([*SPACE_NAMES, *GUEST_NAMES, "move", "go_to", "effect", "count"])
JUNK = st.recursive(
    NAMES | st.integers(-70, 130) | st.integers() | st.floats() | st.booleans() | st.dates(),
    lambda inner: st.lists(inner, max_size=5) | st.dictionaries(NAMES, inner, max_size=3),
    max_leaves=6,
)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.data())
def test_a_damaged_edition_is_refused_clearly_or_else_plays(data):
    holder = edition = copy.deepcopy(load_edition(CRYPT).to_dict())
    while True:
        key = data.draw(st.sampled_from([*holder] if type(holder) is dict else range(len(holder))))
        if not isinstance(holder[key], dict | list) or data.draw(st.integers(0, 3)) == 3:
            break
        holder = holder[key]
    if data.draw(st.booleans()):
        holder[key] = data.draw(JUNK)
    else:
        del holder[key]
    try:
        game = addams_env.game("family_reunion", edition=edition, max_cycles=50)
    except AddamsError as error:
        assert any(f"{name}" in str(error) for name in addams_env.Edition.model_fields)
    else:
        play_out(game, addams_env.random_policy, 2)


def play_out(game, policy, size):
    """Fails unless every game ends or truncates, soundly, within what max_cycles allows."""
    games, rng = addams_env.batch(game, size, seed=0, autoreset=False), np.random.default_rng(0)
    step, rows, wins = games.reset(), np.arange(size), 0
    most_choices_a_spin = 5
    for _ in range(game.players + most_choices_a_spin * game.options["max_cycles"]):
        going = ~(step.terminated | step.truncated)
        if not going.any():
            return wins
        rows = rows[going]
        assert games.is_sound()[rows].all()
        assert (step.observation <= game.observation_layout.high).all()
        step = games.step(policy(step.observation[going], step.action_mask[going], rng), rows)
        wins += step.terminated.sum()
    pytest.fail(f"{game!r} went on past max_cycles")


def test_every_game_of_a_generated_edition_ends_or_truncates():
    """`make test-bounds` runs this with every array index checked."""
    wins = 0
    for seed in range(120):
        edition = random_edition(seed, spaces={0: 8, 1: 64}.get(seed % 10))
        game = addams_env.game(
            "family_reunion", edition=edition, players=2 + seed // 3 % 5, max_cycles=120
        )
        wins += play_out(game, addams_env.random_policy, 16)
    assert 0 < wins < 120 * 16  # both endings were reached


@pytest.mark.parametrize("name", ["heuristic", "search@4"])
def test_policies_play_other_editions(name):
    for edition in (CRYPT, random_edition(1, spaces=8), random_edition(2, spaces=64)):
        game = addams_env.game("family_reunion", edition=edition, players=3, max_cycles=150)
        assert play_out(game, load_policy(name, game, threads=1), 8) > 0


def test_a_seed_always_generates_the_same_edition():
    assert random_edition(0).digest == "38f6c085ee36d74c"
    assert len({random_edition(seed).digest for seed in range(50)}) == 50
    assert [len(random_edition(7, spaces=n).board) for n in range(8, 65)] == [*range(8, 65)]
    with pytest.raises(AddamsError, match="spaces must be a whole number from 8 to 64"):
        random_edition(0, spaces=65)


def test_new_editions_read_back_and_overwrite_nothing(tmp_path):
    ours, made = tmp_path / "ours.toml", tmp_path / "made.toml"
    CliRunner().invoke(main, ["edition", "new", str(ours)])
    CliRunner().invoke(main, ["edition", "new", str(made), "--seed", "3", "--spaces", "12"])
    with pytest.raises(AddamsError, match="already exists"):
        save_edition(ours, random_edition(1))
    assert load_edition(ours) == load_edition()
    assert load_edition(made) == random_edition(3, spaces=12)


def test_the_specialist_refuses_another_edition_and_accepts_its_own_renamed():
    with pytest.raises(AddamsError, match=r"champion.*edition"):
        load_policy("champion-v1", "family_reunion", edition=CRYPT)
    renamed = {**load_edition().to_dict(), "name": "mine"}
    assert callable(load_policy("champion-v1", "family_reunion", edition=renamed))


@pytest.mark.parametrize(
    ("card", "cause"),
    [
        ({"effect": "move", "space": -2}, "move takes no `space`, but `spaces`"),
        ({"effect": "move"}, "move needs `spaces`"),
        ({"effect": "take_food", "count": 1}, "take_food takes no `count`"),
    ],
)
def test_a_thing_card_is_told_which_argument_it_takes(tmp_path, card, cause):
    path = tmp_path / "mine.toml"
    path.write_text(tomli_w.dumps(tomllib.loads(TEXT) | {"thing_cards": [card]}), encoding="utf-8")
    with pytest.raises(AddamsError, match=cause):
        load_edition(path)
