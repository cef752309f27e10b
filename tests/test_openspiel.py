"""The games inside OpenSpiel, judged by its own checks and solvers."""

import pickle

import numpy as np
import pyspiel
import pytest
from open_spiel.python import policy as spiel_policy
from open_spiel.python import rl_environment
from open_spiel.python.algorithms import evaluate_bots, expected_game_score, exploitability
from open_spiel.python.algorithms.best_response import BestResponsePolicy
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


def every_state(state):
    yield state
    for move in state.legal_actions():
        yield from every_state(state.child(move))


@pytest.mark.parametrize(
    "game",
    [
        load_game(TINY.game, deck="1-1-1-0", max_cycles=3),
        load_game("card_game_pickup", deck="2-1-1-1", max_cycles=2),
        pytest.param(TINY, marks=pytest.mark.slow),
        pytest.param(load_game(TINIER.game, players=3), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_information_tensor_tells_apart_just_what_the_string_does(game):
    observer = make_observation(game, pyspiel.IIGObservationType(perfect_recall=True))
    pairs = set()
    for state in every_state(game.new_initial_state()):
        for seat in range(game.num_players()):
            observer.set_from(state, seat)
            pairs.add((state.information_state_string(seat), hash(observer.tensor.tobytes())))
    strings, tensors = map(set, zip(*pairs, strict=True))
    assert len(strings) == len(tensors) == len(pairs) > 50


@each_game
def test_the_information_tensor_shows_no_hidden_card(game):
    game, rng = load_game(short(game, 1)), np.random.default_rng(0)
    for moves in 1, 2, 100:
        state = played(game, moves, rng)
        seat = moves % game.num_players()
        twin, tensor = (
            state.resample_from_infostate(seat, rng.random),
            state.information_state_tensor,
        )
        assert twin.history() != state.history()
        assert twin.information_state_tensor(seat) == tensor(seat) != tensor((seat + 1) % 2)
        assert len(tensor(seat)) == game.information_state_tensor_size()


def test_a_long_game_refuses_an_information_tensor_and_learners_get_its_observation():
    game = load_game("card_game_hand")
    with pytest.raises(AddamsError, match="lower max_cycles"):
        game.new_initial_state().information_state_tensor(0)
    sizes = [rl_environment.Environment(g).observation_spec()["info_state"] for g in (game, TINY)]
    assert sizes == [(game.observation_tensor_size(),), (TINY.information_state_tensor_size(),)]


def test_a_policy_that_lacks_a_seat_is_explained():
    game = load_game(TINY.game, max_cycles=1)
    responder = BestResponsePolicy(game, 0, spiel_policy.UniformRandomPolicy(game))
    table = spiel_policy.TabularPolicy(game, players=[0])
    for policy in table, responder, pyspiel.TabularPolicy(table.to_dict()):
        with pytest.raises(AddamsError, match="no move for seat 1"):
            from_openspiel(policy, game)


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


@pytest.mark.parametrize("scale", [0.5, -1.0, np.nan])
def test_probabilities_that_fall_short_of_1_are_scaled_and_nonsense_is_refused(scale):
    class Scaled(spiel_policy.UniformRandomPolicy):
        def action_probabilities(self, state, player_id=None):
            return {a: scale * p for a, p in super().action_probabilities(state).items()}

    game = load_game(TINY.game, max_cycles=1)
    if scale > 0:
        ours = exploit_exactly(game.game, from_openspiel(Scaled(game), game))
        assert ours.values == pytest.approx(exploit_exactly(game.game, "random").values)
    else:
        with pytest.raises(AddamsError):
            from_openspiel(Scaled(game), game)
