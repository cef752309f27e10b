"""The worlds of a card game: how many a budget buys, and how far on each is."""

import numpy as np

from addams_agents.planning.planner import next_world
from addams_env.engine.compile import kernel
from addams_env.engine.contract import Play
from addams_env.games.cards.invariants import cards_in


@kernel
def cards_never_shown(play: Play, first_seat: int) -> int:
    """In any pile, and in the hands from `first_seat` on."""
    state, hidden = play.state, 0
    for seat in range(play.rules.players):
        hidden += state.unseen[seat]
        if seat >= first_seat:
            hidden += state.hand_size[seat] - cards_in(state.known_hand[seat])
    return hidden


@kernel
def world_count(play: Play, nodes: int) -> int:
    """Pick-ups are public, so one will do once the dealt cards have been played."""
    return int(np.sqrt(nodes)) if cards_never_shown(play, 1) else 1


@kernel
def enter_world(play: Play, observation: np.ndarray, number: int) -> None:
    """An observation doesn't count duels, so each pair of cards seen taken stands for one."""
    if number:
        next_world(play, observation)
    taken = play.rules.cards - cards_never_shown(play, 0) - play.state.table_size
    play.state.cycles = min((taken + 1) // 2, play.max_cycles - 1)
