"""An outside game registers its clues and its search."""

from typing import ClassVar, NamedTuple

import numpy as np
import pytest

import addams_env
from addams_agents import evaluate, load_policy, register_knowledge
from addams_agents.games import catalog
from addams_agents.games.knowledge import Knowledge, put
from addams_agents.games.reunion.knowledge import ReunionKnowledge
from addams_agents.planning.planner import Planner
from addams_agents.planning.value import Value, number_rows
from addams_agents.policies.clues import ClueReader
from addams_agents.policies.tree_search import TreeSearch
from addams_env import AddamsError
from addams_env.engine import chance, contract
from addams_env.engine.fields import read_one_hot, write_one_hot
from addams_env.engine.layout import Field
from addams_env.games.reunion.game import FamilyReunion

DOORS = 3


class Doors(addams_env.Game):
    """Seat 0 sees which door hides the prize. It wins by opening that one, and else loses."""

    name = "doors"
    state_type = contract.state_type(("prize", np.int8))

    def choices(self):
        return [f"door_{door}" for door in range(DOORS)]

    def observation_fields(self):
        return [Field("prize", (DOORS,), "one-hot", "Where it is.")]

    def view(self, state, viewer):
        return state["prize"]

    @staticmethod
    def deal(play):
        play.state.prize = chance.roll(play, DOORS)

    @staticmethod
    def legal_actions(play, seat):
        return 1, 0b111

    @staticmethod
    def act(play, action):
        contract.win(play, int(action - 1 != play.state.prize))

    @staticmethod
    def write_observation(play, viewer, out):
        write_one_hot(out, 0, DOORS, play.state.prize)

    @staticmethod
    def imagine(play, observation):
        play.state.prize = read_one_hot(observation, 0, DOORS)
        return True


class Mirrored(Doors):
    """It has the same rules, and so the same compiled code."""

    name = "mirrored"


class Space(NamedTuple):
    value: Value


class DoorsPlanner(Planner):
    row_count, feature_count = DOORS, 1

    def workspace(self, value, nodes):
        return Space(value)

    @staticmethod
    def search(space, play, observation, nodes, probabilities, values):
        probabilities[1 + play.state.prize] = values[1 + play.state.prize] = 1

    @staticmethod
    def write_example(space, play, found):
        space.value.features[0] = play.state.prize
        return found


class MirroredPlanner(DoorsPlanner):
    @staticmethod
    def search(space, play, observation, nodes, probabilities, values):
        probabilities[DOORS - play.state.prize] = 1


class DoorsKnowledge(Knowledge):
    clues: ClassVar = {"prize": 1.0}
    summary_size = 1
    planner = DoorsPlanner

    @staticmethod
    def read_position(play, observation):
        play.state.prize = read_one_hot(observation, 0, DOORS)
        return True

    @staticmethod
    def measure_clues(play, observation, is_deep, scratch, clues):
        clues[1 + play.state.prize, 0] = 1

    @staticmethod
    def write_summary(play, observation, out):
        put(out, 0, 1.0)


class MirroredKnowledge(DoorsKnowledge):
    planner = MirroredPlanner

    @staticmethod
    def measure_clues(play, observation, is_deep, scratch, clues):
        clues[DOORS - play.state.prize, 0] = 1


SEEN, MASKS = np.eye(DOORS, dtype=np.int8), np.array([[0, 1, 1, 1]] * DOORS, np.int8)
LAYERS = {
    "rows.weight": np.zeros((DOORS, 1)),
    **dict.fromkeys(["hidden.weight", "head.weight"], np.zeros((1, 1))),
    **dict.fromkeys(["hidden.bias", "head.bias"], np.zeros(1)),
}


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    monkeypatch.setattr(catalog, "KNOWLEDGE", dict(catalog.KNOWLEDGE))
    register_knowledge(Doors)(DoorsKnowledge)
    register_knowledge(Mirrored)(MirroredKnowledge)


@pytest.mark.parametrize(("kind", "doors"), [(Doors, [1, 2, 3]), (Mirrored, [3, 2, 1])])
def test_each_class_plays_by_its_own_clues_and_planner(kind, doors):
    assert kind().code is Doors().code
    for policy in load_policy("heuristic", kind()), TreeSearch(kind(), LAYERS, 1):
        assert policy(SEEN, MASKS, np.random.default_rng(0)).tolist() == doors


@pytest.mark.slow
def test_a_batch_runs_each_heuristic_and_the_playouts_overrule_a_wrong_one():
    def as_seat_0(kind, policy):
        return evaluate(kind(), policy, "heuristic", games=600).by_seat[0]

    assert as_seat_0(Doors, "heuristic") == as_seat_0(Mirrored, "search") == 1
    assert as_seat_0(Mirrored, "heuristic") == pytest.approx(1 / DOORS, abs=0.1)


def test_a_summary_cannot_pass_its_size(monkeypatch):
    assert ClueReader(Doors()).features(SEEN, MASKS)[0].tolist() == [50, 0, 50, 0, 0]
    monkeypatch.setattr(DoorsKnowledge, "summary_size", 0)
    with pytest.raises(AddamsError, match="more numbers than its summary_size"):
        ClueReader(Doors()).features(SEEN, MASKS)


@pytest.mark.parametrize(
    ("owner", "name", "size"),
    [
        (DoorsKnowledge, "summary_size", -1),
        (DoorsKnowledge, "more_summary", 0.5),
        (DoorsKnowledge, "scratch_shape", (4, 0)),
        (DoorsPlanner, "feature_count", 129),
        (DoorsPlanner, "row_count", 2**16 + 1),
    ],
)
def test_a_bad_size_is_refused_before_any_kernel_runs(owner, name, size, monkeypatch):
    monkeypatch.setattr(owner, name, size)
    build = catalog.planner_of if owner is DoorsPlanner else ClueReader
    with pytest.raises(AddamsError, match=f"{owner.__name__}.{name} must be a whole number"):
        build(Doors())


def test_row_numbers_never_wrap_round():
    assert number_rows((256, 256))[0][0][-1, -1] == 2**16 - 1
    with pytest.raises(AddamsError, match="number of rows"):
        number_rows((256, 256), (1,))


@pytest.mark.parametrize(
    ("kind", "base", "body", "cause"),
    [
        ("doors", Knowledge, {}, "must be a subclass of Game"),
        (Doors, object, {}, "must be a subclass of Knowledge"),
        (Doors, Knowledge, {"clues": {"a": 1}}, "must define read_position, measure_clues"),
        (Doors, Knowledge, {"planner": Planner}, "must define workspace, search, write_example"),
        (Doors, ReunionKnowledge, {"clues": {"a": 1}}, "fewer clues than ReunionKnowledge"),
        (FamilyReunion, Knowledge, {}, "has ReunionKnowledge: register a variant"),
    ],
)
def test_a_bad_registration_is_explained(kind, base, body, cause):
    with pytest.raises(AddamsError, match=cause):
        register_knowledge(kind)(type("Mine", (base,), body))
