import dataclasses
import json
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import addams_env
from addams_agents.cli import main
from addams_agents.recording import record_games
from addams_env import AddamsError, Table, records
from addams_env.records import (
    Record,
    RecordError,
    read_records,
    replay,
    verify,
    verify_all,
    write_records,
)

STORED = Path(__file__).parent / "data" / "records-v1"
SAMPLE = STORED / "family_reunion.jsonl"  # a header and three games
fuzz = settings(max_examples=300, deadline=None, derandomize=True, database=None)


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("records") / "games.jsonl"


def addams(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def sample_lines():
    return [json.loads(line) for line in SAMPLE.read_text().splitlines()]


def saved(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


@pytest.mark.parametrize("name", addams_env.GAMES)
def test_records_of_the_first_format_still_replay(name):
    games = read_records(STORED / f"{name}.jsonl")
    assert [verify(record).winner for record in games] == [record.winner for record in games]
    assert {record.game.name for record in games} == {name}
    verify_all(games)


@pytest.mark.parametrize("name", addams_env.GAMES)
def test_games_recorded_together_are_as_each_is_alone(name):
    limit = 40 if name == "family_reunion" else 70
    games = list(record_games(name, ["random"], games=30, players=3, max_cycles=limit))
    assert {record.result for record in games} == {"won", "truncated"}
    alone = [Record.from_actions(r.game, r.seed, r.actions, r.policies) for r in games]
    assert games == alone


def test_checking_together_finds_whatever_checking_alone_does(monkeypatch):
    monkeypatch.setattr(records, "_GAMES_AT_ONCE", 2)
    *others, last = read_records(SAMPLE)
    others.append(Record.from_actions(last.game, 5, []))
    verify_all([*others, last])
    swaps = [{"actions": (*last.actions[:-1], a)} for a in range(-1, 90) if a != last.actions[-1]]
    for change in [
        *swaps,
        {"actions": (*last.actions, 0)},
        {"actions": (2**70, *last.actions[1:])},
        {"actions": last.actions[:-1]},
        {"checks": last.checks[:-1] + "x"},
        {"seed": last.seed ^ 1},
        {"winner": (last.winner + 1) % 3},
        {"result": "truncated"},
    ]:
        edited = dataclasses.replace(last, **change)
        with pytest.raises(RecordError) as alone:
            verify(edited)
        with pytest.raises(RecordError) as together:
            verify_all([*others, edited])
        assert str(together.value) == str(alone.value)


@pytest.mark.parametrize(
    ("steps", "max_cycles", "result"),
    [(0, 2000, "abandoned"), (5, 2000, "abandoned"), (10**6, 3, "truncated"), (10**6, 2000, "won")],
)
@pytest.mark.parametrize("name", addams_env.GAMES)
def test_a_table_replays_through_the_same_positions(name, steps, max_cycles, result, tmp_path):
    table = Table(addams_env.game(name, players=3, max_cycles=max_cycles))
    table.reset(2**64 - 2)
    table.reset()
    views = [table.view(None)]
    while table.is_playing and len(table.actions) < steps:
        table.step(table.random_action())
        views.append(table.view(None))
    record = Record.from_table(table, ["Zoë", "a\nb", "=1+1"])
    write_records(tmp_path / "game.jsonl", [record])
    assert read_records(tmp_path / "game.jsonl") == [record]
    assert (record.result, record.winner) == (result, table.winner)
    assert [position.view(None) for position in replay(record)] == views


def test_a_name_that_cannot_be_printed_is_shown_escaped(tmp_path):
    record = dataclasses.replace(read_records(SAMPLE)[0], policies=("\ud800\x1b",) * 3)
    write_records(tmp_path / "game.jsonl", [record])
    assert r"('\ud800\x1b') won" in addams("replay", tmp_path / "game.jsonl").stdout


def test_a_table_with_new_luck_cannot_be_recorded():
    table = Table(addams_env.game("card_game"))
    table.reset(0)
    table.step(1)
    with pytest.raises(RecordError, match="new seed"):
        Record.from_table(table.clone(seed=1))


def test_the_edition_is_embedded(tmp_path):
    source = Path(addams_env.__file__).parent / "games" / "reunion" / "reconstructed.toml"
    edition = tmp_path / "mine.toml"
    edition.write_text(source.read_text().replace("race_length = 13", "race_length = 5"))
    out = tmp_path / "games.jsonl"
    assert addams("record", "family_reunion", "random", "--edition", edition, "--out", out).stdout
    edition.unlink()
    (record,) = read_records(out)
    assert verify(record).game.edition.race_length == 5


def test_each_name_plays_its_seat_and_a_seed_repeats_the_file(tmp_path):
    command = "record", "card_game_hand", "random", "heuristic", "random", "--games", 40, "--out"
    for name in "ab":
        assert addams(*command, tmp_path / name).exit_code == 0
    assert (tmp_path / "a").read_bytes() == (tmp_path / "b").read_bytes()
    games = read_records(tmp_path / "a")
    assert games[0].policies == ("random-v1", "heuristic-v1", "random-v1")
    assert sum(record.winner == 1 for record in games) > 30
    assert len({record.seed for record in games}) == 40
    assert addams("replay", tmp_path / "a").exit_code == 0
    assert "already exists" in addams(*command, tmp_path / "a").output


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["random", "random", "--players", 3], "for all 3 seats or one for each, not 2"),
        (["random", "--games", 0], "games must be"),
        (["random", "--seed", -1], "seed must be"),
        (["randon"], "Did you mean 'random'"),
    ],
)
def test_a_bad_command_writes_nothing(arguments, cause, tmp_path):
    assert cause in addams("record", "card_game", *arguments, "--out", tmp_path / "a").output
    assert not list(tmp_path.iterdir())


def test_one_file_holds_one_game_and_options(tmp_path):
    mixed = [*record_games("card_game", ["random"]), *record_games("card_game", ["random"] * 3)]
    with pytest.raises(AddamsError, match="can't go together"):
        write_records(tmp_path / "a", mixed)
    with pytest.raises(AddamsError, match="no records"):
        write_records(tmp_path / "a", [])


def test_every_changed_action_is_named_by_its_step():
    record = read_records(SAMPLE)[0]
    for index, played in enumerate(record.actions):
        for other in {-1, *range(len(record.game.action_names) + 1)} - {played}:
            actions = (*record.actions[:index], other, *record.actions[index + 1 :])
            with pytest.raises(RecordError, match=f"line 2: step {index + 1}: "):
                verify(dataclasses.replace(record, actions=actions))


@pytest.mark.parametrize(
    ("line", "change", "cause"),
    [
        (1, {"version": 2, "novelty": 1}, "version 2 is newer than this release's 1; upgrade"),
        (1, {"rules_version": 9}, "rules_version 9 is newer"),
        (1, {"format": "other"}, "not a game record"),
        (1, {"game": "chess"}, "unknown game 'chess'"),
        (1, {"games": 2}, "edited"),
        (1, {"options": {"players": 9}}, "family_reunion: players must be"),
        (1, {"options": {"players": 3}}, "edited"),
        (1, {"options": {"edition": "mine.toml"}}, "the edition must be embedded"),
        (2, {"seed": "1"}, r"step \d+: "),
        (2, {"seed": "9" * 20}, "seed 9+ is not below"),
        (2, {"actions": [1, 1.5]}, r"actions\[1\]"),
        (3, {"actions": []}, "after step 0 the result"),
        (3, {"result": "truncated"}, r"after step \d+ the result"),
        (3, {"winner": 7}, "the policies or the winner don't fit 3 players"),
        (4, {"policies": ["a", "b", "c"]}, "edited"),
        (4, {"number": 2}, "game 2 stands where game 3 should"),
        (4, {"winer": 0}, "unknown key 'winer'. Did you mean 'winner'"),
    ],
)
def test_an_edit_is_named_by_line_and_cause(line, change, cause, scratch):
    lines = sample_lines()
    lines[line - 1] |= change
    with pytest.raises(RecordError, match=f"games.jsonl, line {line}: {cause}"):
        read_records(saved(scratch, lines))


def test_lines_that_are_missing_or_too_many(scratch):
    lines = sample_lines()
    with pytest.raises(RecordError, match="line 3: the file is cut short after 2 of 3 games"):
        read_records(saved(scratch, lines[:-1]))
    with pytest.raises(RecordError, match="line 5: more lines follow"):
        read_records(saved(scratch, lines * 2))
    result = addams("replay", scratch)
    assert result.exit_code == 1
    assert "line 5" in result.output


def test_a_file_cut_anywhere_is_refused(scratch):
    content = (STORED / "card_game_hand.jsonl").read_bytes()
    for length in range(0, len(content) - 1, 7):
        scratch.write_bytes(content[:length])
        line = content[:length].rstrip(b"\n").count(b"\n") + 1
        with pytest.raises(RecordError, match=f"line {line}: .*(cut short|not a game record)"):
            read_records(scratch)


def test_how_an_editor_saves_the_file_does_not_matter(scratch):
    lines = [json.dumps(line, sort_keys=True) + " " for line in sample_lines()]
    scratch.write_bytes("\r\n\r\n".join(["", *lines]).encode("utf-8-sig"))
    assert read_records(scratch) == read_records(SAMPLE)
    scratch.write_text(SAMPLE.read_text(), encoding="utf-16")
    with pytest.raises(RecordError, match="line 1: not UTF-8"):
        read_records(scratch)


def test_limits(scratch, monkeypatch, tmp_path):
    scratch.write_text("[" * 100_000)
    with pytest.raises(RecordError, match=r"line 1: .*nested too deeply"):
        read_records(scratch)
    games = read_records(SAMPLE)
    monkeypatch.setattr("addams_env.records.files.MAX_LINE_BYTES", 100)
    with pytest.raises(RecordError, match="line 1: longer than the limit"):
        read_records(SAMPLE)
    with pytest.raises(AddamsError, match="limit"):
        write_records(tmp_path / "a", games)
    assert not list(tmp_path.iterdir())


def assert_refused_or_unchanged(path):
    try:
        assert read_records(path) == read_records(SAMPLE)
    except RecordError as error:
        assert str(error).startswith(f"{path}, line ")


@fuzz
@given(st.integers(0, 2500), st.integers(0, 3), st.binary(max_size=3))
def test_damaged_bytes_never_change_a_game_silently(scratch, start, length, noise):
    content = SAMPLE.read_bytes()
    start = start * len(content) // 2500
    scratch.write_bytes(content[:start] + noise + content[start + length :])
    assert_refused_or_unchanged(scratch)


JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=5), inner),
    max_leaves=4,
)


@fuzz
@given(st.data(), JSON)
def test_a_changed_value_never_changes_a_game_silently(scratch, data, value):
    parent = lines = sample_lines()
    while True:
        key = data.draw(
            st.sampled_from(list(parent) if type(parent) is dict else range(len(parent)))
        )
        if not isinstance(parent[key], dict | list) or not data.draw(st.integers(0, 9)):
            break
        parent = parent[key]
    parent[key] = value
    assert_refused_or_unchanged(saved(scratch, lines))


def test_a_policy_object_is_recorded_under_its_own_name():
    def first_legal(observations, masks, rng):
        return masks.argmax(axis=1)

    (record,) = record_games("card_game_pickup", [first_legal, "random"], max_cycles=5)
    assert record.policies == ("first_legal", "random-v1")
    for names, cause in ("random", "must be a list"), ([Record], "Record is a class"):
        with pytest.raises(AddamsError, match=cause):
            next(record_games("card_game_pickup", names))
