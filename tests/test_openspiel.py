"""The games inside OpenSpiel, judged by its own checks and solvers."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import evaluate_bots, expected_game_score, exploitability
from open_spiel.python.observation import make_observation
from play import SMALLEST, each_game, short

import addams_env
from addams_agents import evaluate, exploit_exactly, load_policy, solve
from addams_agents.solving.openspiel import from_openspiel, to_openspiel
from addams_env import AddamsError
from addams_env.openspiel import as_bot, load_game

OPTIONS = {"deck": "2-1-1-1", "hand_size": 2, "max_cycles": 3}
TINY = pyspiel.load_game("addams_card_game_hand", OPTIONS)
TINIER = load_game(TINY.game, max_cycles=2)


def played(game, moves, rng):
    state = game.new_initial_state()
    while moves and not state.is_terminal():
        moves -= not state.is_chance_node()
        state.apply_action(rng.choice(state.legal_actions()))
    while state.is_chance_node():
        state.apply_action(rng.choice(state.legal_actions()))
    return state


@each_game
def test_openspiels_own_checks_pass(game):
    pyspiel.random_sim_test(load_game(short(game, 3)), num_sims=1, serialize=True, verbose=False)


@pytest.mark.slow
@pytest.mark.parametrize("name", addams_env.GAMES)
def test_openspiels_own_checks_pass_on_whole_games(name):
    game = pyspiel.load_game(f"addams_{name}")
    pyspiel.random_sim_test(game, num_sims=3, serialize=False, verbose=False)


@pytest.mark.parametrize(
    "game",
    [TINY, load_game("family_reunion", players=2, edition=SMALLEST)],
    ids=["deck", "edition"],
)
def test_games_and_states_survive_being_written_down(game):
    state = played(game, 3, np.random.default_rng(0))
    assert pyspiel.load_game(str(game)).game == pickle.loads(pickle.dumps(game)).game == game.game
    _, written = pyspiel.deserialize_game_and_state(pyspiel.serialize_game_and_state(game, state))
    for twin in written, pickle.loads(pickle.dumps(state)), state.clone():
        assert (twin.history(), str(twin)) == (state.history(), str(state))
        assert twin.child(twin.legal_actions()[0]).history()[:-1] == state.history()
    assert state.clone().node is state.node


def test_an_edition_is_given_as_a_path_and_bad_options_are_named(tmp_path):
    edition = addams_env.random_edition(1)
    addams_env.save_edition(tmp_path / "mine.toml", edition)
    game = pyspiel.load_game("addams_family_reunion", {"edition": str(tmp_path / "mine.toml")})
    assert game.game.edition == edition
    with pytest.raises(AddamsError, match="the total must be odd"):
        pyspiel.load_game("addams_card_game", {"deck": "1-1-1-1"})


def test_tensors_are_our_observations_field_by_field():
    state, observer = played(TINY, 2, np.random.default_rng(1)), make_observation(TINY)
    for seat in range(2):
        observer.set_from(state, seat)
        assert state.observation_tensor(seat) == state.node.observe(seat)[0].tolist()
        assert observer.dict["hand"].sum() == len(state.node.view(seat).seats[seat].hand)
    assert len(rl_environment.Environment(TINY).reset().observations["info_state"]) == 2
    public = pyspiel.IIGObservationType(True, False, pyspiel.PrivateInfoType.NONE)
    with pytest.raises(AddamsError, match="all that one seat knows"):
        make_observation(TINY, public)


def test_a_resampled_state_hides_what_the_first_did():
    state = played(load_game("card_game_hand"), 3, np.random.default_rng(0))
    twin = state.resample_from_infostate(1, pyspiel.UniformProbabilitySampler(7, 0.0, 1.0))
    assert twin.information_state_string(1) == state.information_state_string(1)
    assert twin.information_state_string(0) != state.information_state_string(0)
    assert twin.history() == list(twin.node.history)


@pytest.mark.parametrize(
    "game",
    [
        TINIER,
        load_game("card_game_pickup", deck="2-1-1-1", max_cycles=3),
        load_game(TINY.game, players=3, deck="2-1-1-1", max_cycles=1),
        pytest.param(load_game(TINIER.game, players=3), marks=pytest.mark.slow),
        pytest.param(TINY, marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_openspiel_measures_policies_as_we_do(game):
    theirs = {
        "random": spiel_policy.UniformRandomPolicy(game),
        "heuristic": to_openspiel("heuristic", game),
    }
    for name, policy in theirs.items():
        ours, seats = exploit_exactly(game.game, name), [policy] * game.num_players()
        assert exploitability.nash_conv(game, policy) == pytest.approx(ours.nash_conv)
        values = expected_game_score.policy_value(game.new_initial_state(), seats)
        assert values == pytest.approx(ours.values)


@pytest.mark.parametrize(
    ("game", "rounds"), [(TINIER, 10), pytest.param(TINY, 40, marks=pytest.mark.slow)], ids=str
)
def test_cfr_plus_nears_our_equilibrium_and_its_policy_enters_the_arena(game, rounds):
    solver = pyspiel.CFRPlusSolver(game)
    for _ in range(rounds):
        solver.evaluate_and_update_policy()
    policy = from_openspiel(solver.average_policy(), game)
    result = exploit_exactly(game.game, policy)
    assert result.nash_conv == pytest.approx(pyspiel.nash_conv(game, solver.average_policy()))
    assert result.nash_conv < (0.01 if game is TINY else 0.05)
    assert result.value == pytest.approx(solve(game.game).value, abs=result.nash_conv)
    assert evaluate(game.game, policy, "random", games=200).games == 200


def test_our_policies_play_as_bots():
    game, rng = load_game("card_game_pickup", max_cycles=10), np.random.default_rng(0)
    heuristic = load_policy("heuristic", game.game)
    state = played(game, 3, rng)
    observation, mask = state.node.observe(state.current_player())
    bots = [as_bot(heuristic, game, seat) for seat in range(2)]
    assert bots[state.current_player()].step(state) == heuristic(observation[None], mask[None], rng)
    with pytest.raises(AddamsError, match="plays only seat"):
        bots[1 - state.current_player()].step(state)
    assert sum(pyspiel.evaluate_bots(game.new_initial_state(), bots, 0)) == 0


@pytest.mark.parametrize("game", [TINY.game, pyspiel.load_game("kuhn_poker")], ids=str)
def test_a_game_that_is_not_ours_in_openspiel_is_refused(game):
    for convert in to_openspiel, from_openspiel, lambda *both: as_bot(*both, 0):
        with pytest.raises(AddamsError, match="game must be one of ours"):
            convert(addams_env.random_policy, game)


def test_a_bot_with_memory_keeps_each_game_apart():
    """A tabular policy refuses any past that isn't one seat's one game."""
    equilibrium, rng = solve(TINY.game).policy, np.random.default_rng(0)
    bots = [as_bot(equilibrium, TINY, seat, seed=0) for seat in range(2)]
    rewards = [evaluate_bots.evaluate_bots(TINY.new_initial_state(), bots, rng) for _ in range(300)]
    assert np.mean(rewards, axis=0)[0] == pytest.approx(0.2125, abs=0.15)
