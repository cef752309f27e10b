"""Weights files: whole and for this game, or refused by name."""

import json
import pickle
import shutil

import numpy as np
import pytest
import safetensors.numpy

import addams_env
from addams_agents import evaluate, load_policy
from addams_agents.policies import weights
from addams_agents.policies.champions import CHAMPIONS
from addams_env import AddamsError


@pytest.fixture
def file(tmp_path):
    return shutil.copy(
        CHAMPIONS / "family_reunion-4p-v1.safetensors", tmp_path / "mine.safetensors"
    )


def test_weights_fit_any_max_cycles_and_any_spelling_of_their_edition(file):
    renamed = addams_env.load_edition().to_dict() | {"name": "my copy"}
    assert load_policy(file, "family_reunion", max_cycles=50, edition=renamed)


@pytest.mark.parametrize(
    ("name", "options", "cause"),
    [
        ("card_game_hand", {}, "game family_reunion, not card_game_hand"),
        ("family_reunion", {"players": 3}, "players 4, not 3"),
        (
            "family_reunion",
            {"edition": addams_env.load_edition().to_dict() | {"spinner": [1, 2, 13]}},
            f"edition {addams_env.load_edition().digest}, not",
        ),
    ],
)
def test_weights_for_something_else_are_refused(file, name, options, cause):
    with pytest.raises(AddamsError, match=f"mine.safetensors was trained for {cause}"):
        load_policy(file, name, **options)


def test_a_champion_refuses_options_that_it_was_not_trained_on():
    with pytest.raises(AddamsError, match="champion-v1 was trained for hand_size 3, not 4"):
        load_policy("champion-v1", "card_game_hand", hand_size=4)


def test_any_damage_is_refused_by_name(file):
    rng, whole = np.random.default_rng(0), file.read_bytes()
    header_size = 8 + int.from_bytes(whole[:8], "little")
    for _ in range(400):
        damaged = bytearray(whole)
        at = int(rng.integers(header_size - 8 if rng.random() < 0.7 else len(whole)))
        if rng.random() < 0.2:
            del damaged[at:]
        else:
            damaged[at] ^= 1 << int(rng.integers(8))
        file.write_bytes(damaged)
        with pytest.raises(AddamsError, match=r"mine\.safetensors"):
            load_policy(file, "family_reunion")


@pytest.mark.parametrize(
    ("tensor", "metadata"),
    [({"dtype": "F8_E4M3"}, {}), ({}, {"format": float("inf")}), ({}, {"header": '"\ud800"'})],
    ids=["number type", "format", "surrogate"],
)
def test_a_header_that_python_or_numpy_cannot_hold_is_refused(file, tensor, metadata):
    ours = json.dumps({"format": "1", "header": "{}", "sha256": ""} | metadata)
    entry = {"dtype": "U8", "shape": [1], "data_offsets": [0, 1]} | tensor
    header = json.dumps({"__metadata__": {"addams": ours}, "only": entry}).encode()
    file.write_bytes(len(header).to_bytes(8, "little") + header + b"\0")
    with pytest.raises(AddamsError, match="corrupt or not a weights file"):
        load_policy(file, "family_reunion")


def test_weights_that_overflow_are_blamed_rather_than_an_illegal_action(file):
    tensors, header = weights.load_tensors(file, weights.WeightsHeader)
    huge = {name: np.full_like(tensor, 1e30) for name, tensor in tensors.items()}
    weights.save_tensors(file, huge, header, replace=True)
    with pytest.raises(AddamsError, match="outputs overflow"):
        evaluate("family_reunion", file, games=4, adjust_luck=False)


def test_a_pickle_is_never_run(file, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "ran").touch, ()

    file.write_bytes(pickle.dumps(Trap()))
    with pytest.raises(AddamsError, match="corrupt or not a weights file"):
        load_policy(file, "family_reunion")
    assert not (tmp_path / "ran").exists()


def test_other_peoples_safetensors_and_empty_folders_are_refused(file, tmp_path):
    safetensors.numpy.save_file({"weight": np.zeros(3)}, file)
    with pytest.raises(AddamsError, match="was not written by addams"):
        load_policy(file, "family_reunion")
    with pytest.raises(AddamsError, match=r"best\.safetensors: No such file"):
        load_policy(tmp_path, "family_reunion")


@pytest.mark.parametrize(
    "spoil",
    [
        lambda tensors: tensors.pop("trunk.1.bias"),
        lambda tensors: tensors.update({"trunk.0.weight": tensors["trunk.0.weight"][:, :-1]}),
        lambda tensors: tensors.update({"head.bias": tensors["head.bias"] * np.nan}),
        lambda tensors: tensors.update({k: v[:-1] for k, v in tensors.items() if "head" in k}),
        lambda tensors: tensors.update({"head.bias": tensors["head.bias"].astype(np.complex64)}),
    ],
)
def test_layers_that_do_not_fit_are_refused_despite_a_good_checksum(file, spoil):
    tensors, header = weights.load_tensors(file, weights.WeightsHeader)
    spoil(tensors)
    weights.save_tensors(file, tensors, header, replace=True)
    with pytest.raises(AddamsError, match=r"mine\.safetensors: .*layer"):
        load_policy(file, "family_reunion")


def test_a_newer_format_asks_for_an_upgrade(file, monkeypatch):
    loaded = weights.load_tensors(file, weights.WeightsHeader)
    with monkeypatch.context() as patch:
        patch.setattr(weights, "FORMAT", weights.FORMAT + 1)
        weights.save_tensors(file, *loaded, replace=True)
    with pytest.raises(AddamsError, match="upgrade addams-env"):
        load_policy(file, "family_reunion")


def test_saving_never_overwrites(file):
    with pytest.raises(AddamsError, match="already exists"):
        load_policy(file, "family_reunion").save(file)
