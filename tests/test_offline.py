import dataclasses
import resource
import tarfile
from pathlib import Path

import h5py
import minari
import numpy as np
import pytest
from click.testing import CliRunner
from minari.data_collector import EpisodeBuffer

import addams_env
from addams_agents.cli import main
from addams_agents.recording import record_games
from addams_env import AddamsError
from addams_env.offline import export_minari
from addams_env.records import Record, RecordError, write_records


@pytest.fixture(autouse=True)
def datasets(tmp_path, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "datasets"))
    return tmp_path / "datasets"


def scripted(actions):
    return lambda observations, masks, rng: np.array([next(actions)])


@pytest.mark.parametrize("name", ["card_game_hand", "family_reunion"])
def test_each_episode_is_what_the_recovered_environment_gives_that_seat(name):
    limit = {"card_game_hand": 60, "family_reunion": 40}[name]
    records = list(record_games(name, ["random"], games=8, players=3, max_cycles=limit))
    assert {record.result for record in records} == {"won", "truncated"}
    export_minari(records, "addams/test-v0")
    dataset = minari.load_dataset("addams/test-v0")
    assert list(minari.list_local_datasets()) == ["addams/test-v0"]
    assert dataset.total_episodes == 3 * len(records)
    assert dataset.total_steps == sum(len(record.actions) for record in records)
    for episode in dataset:
        (about,) = dataset.storage.get_episode_metadata([episode.id])
        record = records[episode.id // 3]
        actions = iter(record.actions)
        env = dataset.recover_environment(opponents=scripted(actions))
        observation, info = env.reset(seed=about["seed"], options=about["options"])
        assert observation.dtype == episode.observations.dtype == np.uint8
        assert np.array_equal(observation, episode.observations[0])
        for step, action in enumerate(episode.actions):
            assert action == next(actions)
            assert np.array_equal(info["action_mask"], episode.infos["action_mask"][step])
            observation, *outcome, info = env.step(action)
            assert np.array_equal(observation, episode.observations[step + 1])
            stored = episode.rewards, episode.terminations, episode.truncations
            assert outcome == [column[step] for column in stored]
        assert next(actions, None) is None


def fields_of(dataset):
    """Every array and attribute in its file, with its type."""
    found = {}

    def keep(name, item):
        values = {"": item[()]} if isinstance(item, h5py.Dataset) else item.attrs
        for key, value in values.items():
            kind = "integer" if key == "seed" else np.asarray(value).dtype  # ours has 64 bits
            found[name, key] = kind, np.asarray(value).tolist()

    with h5py.File(dataset.storage.data_path / "main_data.hdf5") as file:
        file.visititems(keep)
    return found


@pytest.mark.filterwarnings("ignore::UserWarning:minari")
def test_our_writer_agrees_with_minaris_own_field_by_field():
    records = list(record_games("card_game_hand", ["random"], games=4, max_cycles=50))
    assert {record.result for record in records} == {"won", "truncated"}
    export_minari(records, "ours-v0")
    ours, buffers = minari.load_dataset("ours-v0"), []
    for record, seat in ((record, seat) for record in records for seat in range(2)):
        actions, options = iter(record.actions), {"seat": seat, "policy": "random-v1"}
        env = ours.recover_environment(opponents=scripted(actions))
        observation, info = env.reset(seed=record.seed, options=options)
        steps = [(action, *env.step(action)) for action in actions]
        chosen, seen, *outcomes, infos = zip(*steps, strict=True)
        masks = {"action_mask": np.array([each["action_mask"] for each in (info, *infos)])}
        columns = np.array([observation, *seen]), np.array(chosen), *map(list, outcomes), masks
        buffers.append(EpisodeBuffer(None, record.seed, options, *columns))
    theirs = minari.create_dataset_from_buffers("theirs-v0", buffers, env=ours.env_spec)
    statistics = theirs.storage.apply(minari.EpisodeMetadataCallback())  # as DataCollector does
    theirs.storage.update_episode_metadata(list(statistics))
    assert fields_of(ours) == fields_of(theirs)
    for key in theirs.storage.metadata.keys() - {"dataset_id", "dataset_size"}:
        assert ours.storage.metadata[key] == theirs.storage.metadata[key], key


def test_a_dataset_that_release_0_3_exported_still_loads(datasets):
    with tarfile.open(Path(__file__).parent / "data" / "minari-0.3.tar.gz") as archive:
        for member in archive:
            if member.isfile():
                (datasets / member.name).parent.mkdir(parents=True, exist_ok=True)
                (datasets / member.name).write_bytes(archive.extractfile(member).read())
    export_minari(record_games("card_game_hand", ["random"], seed=0, max_cycles=3), "new-v0")
    old, new = (minari.load_dataset(name) for name in ("old-v0", "new-v0"))
    assert len(old) == 2 and old.recover_environment().observation_space == old.observation_space
    for before, now in zip(old, new, strict=True):
        assert np.array_equal(before.observations, now.observations)
        assert np.array_equal(before.actions, now.actions)


def test_a_seat_that_was_never_asked_still_gets_its_result():
    records = list(record_games("card_game_pickup", ["random"], games=20, players=4))
    export_minari(records, "all-v0")
    episodes = list(minari.load_dataset("all-v0"))
    assert len(episodes) == 80 and sum(e.rewards.sum() for e in episodes) == pytest.approx(0)
    assert any(episode.actions.tolist() == [0] for episode in episodes)


@pytest.mark.parametrize("name", ["heuristic", "heuristic-v1"])
def test_the_command_keeps_one_policys_seats_and_overwrites_nothing(tmp_path, name):
    file = tmp_path / "games.jsonl"
    write_records(file, record_games("card_game_hand", ["random", "heuristic"], games=3))
    command = ["export", str(file), "best-v1", "--policy", name]
    assert CliRunner().invoke(main, command).exit_code == 0
    assert "already exists" in CliRunner().invoke(main, command).output
    about = minari.load_dataset("best-v1").storage.get_episode_metadata(range(3))
    assert [episode["options"]["seat"] for episode in about] == [1, 1, 1]


def test_an_abandoned_game_is_truncated_and_a_seat_that_never_acted_is_left_out():
    export_minari([Record.from_actions(addams_env.game("card_game"), 2**64 - 1, [1])], "one-v0")
    (episode,) = minari.load_dataset("one-v0")
    assert (episode.truncations.tolist(), episode.terminations.tolist()) == ([True], [False])


def test_a_failed_export_leaves_nothing_behind(datasets):
    (good,) = record_games("card_game", ["random"])
    with pytest.raises(RecordError, match="step 1"):
        export_minari([good, dataclasses.replace(good, checks="")], "addams/bad-v0")
    with pytest.raises(AddamsError, match="no decision"):
        export_minari([Record.from_actions(good.game, 0, [])], "addams/empty-v0")
    with pytest.raises(AddamsError, match="Did you mean 'random-v1'"):
        export_minari([good], "addams/bad-v0", policy="randon-v1")
    for bad_id in "no version", "plain", "../up-v0", "":
        with pytest.raises(AddamsError, match="NAME-vN"):
            export_minari([good], bad_id)
    assert not list(datasets.iterdir())


def test_a_write_that_fails_names_the_dataset_and_keeps_no_part_of_it(datasets):
    file = datasets.with_name("games")
    write_records(file, record_games("card_game", ["random"], games=30))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, before[1]))
    try:
        result = CliRunner().invoke(main, ["export", str(file), "full-v0"], catch_exceptions=False)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert result.stderr == f"Error: {datasets / 'full-v0'}: File too large\n"
    assert not list(datasets.iterdir())


@pytest.mark.slow
def test_a_limit_that_strikes_late_in_a_large_export_is_a_plain_error(datasets):
    """By then HDF5 is reading back what it has written."""
    records = list(record_games("family_reunion", ["random"], games=2500))
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (15_000_000, before[1]))
    try:
        with pytest.raises((AddamsError, OSError), match="File too large"):
            export_minari(records, "late-v0")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(datasets.iterdir())


def test_minari_can_combine_and_extend_a_dataset_in_a_relative_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MINARI_DATASETS_PATH", "relative")
    records = [Record.from_actions(addams_env.game("card_game"), 2**64 - 1, [1], ["Zoë", "b"])]
    export_minari(records, "first-v0")
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path / "relative"))
    first = minari.load_dataset("first-v0")
    (about,) = first.storage.get_episode_metadata([0])
    options = {"seat": 0, "policy": "Zoë"}
    assert about.items() >= {"id": 0, "seed": 2**64 - 1, "options": options}.items()
    twice = minari.combine_datasets([first, first], "twice-v0")
    first.storage.update_from_storage(twice.storage)
    episodes = list(minari.load_dataset("first-v0"))
    assert len(episodes) == 3
    assert np.array_equal(episodes[0].observations, episodes[2].observations)
