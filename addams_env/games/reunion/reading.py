"""From an observation back to the part of a position that it shows."""

import numpy as np

from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play
from addams_env.engine.fields import read_flags, read_level, read_one_hot
from addams_env.games.reunion.observation import squares_shown, stairs_shown
from addams_env.games.reunion.state import CHOICES, GUESTS, MOVERS


@kernel
def read_choice(play: Play, observation: np.ndarray) -> None:
    state, at, players = play.state, play.rules.at, play.rules.players
    state.choice = read_one_hot(observation, at.choice, CHOICES)
    state.player = read_one_hot(observation, at.asked, players)
    state.turn = read_one_hot(observation, at.turn, players)
    state.used_thing = observation[at.this_spin]
    state.used_trap_door = observation[at.this_spin + 1]
    state.spin_again = observation[at.this_spin + 2]
    state.crowd = read_flags(observation, at.crowd, players)
    state.rival = read_one_hot(observation, at.rival, players)
    stairs, row = play.rules.race_length - 1, stairs_shown(play)
    for side in range(2):
        state.race_steps[side] = read_level(observation, at.race_steps + side * row, stairs)


@kernel
def read_seats(play: Play, observation: np.ndarray) -> None:
    state, rules, at = play.state, play.rules, play.rules.at
    state.food = read_one_hot(observation, at.food, rules.players)
    state.nailed = read_flags(observation, at.nailed, rules.players)
    for seat in range(rules.players):
        square = read_one_hot(observation, at.position + seat * squares_shown(play), rules.spaces)
        state.position[seat] = max(square, 0)
        state.mover[seat] = read_one_hot(observation, at.mover + seat * MOVERS, MOVERS)
        state.invitation[seat] = read_flags(observation, at.invitation + seat * GUESTS, GUESTS)
        state.guests[seat] = read_flags(observation, at.guests + seat * GUESTS, GUESTS)
