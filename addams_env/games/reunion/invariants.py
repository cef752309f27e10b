"""What is true of every position."""

from addams_env.engine import bits
from addams_env.engine.compile import kernel
from addams_env.engine.contract import NOBODY, NONE, Play
from addams_env.games.reunion.actions import options_of
from addams_env.games.reunion.guests import has_won, index_at
from addams_env.games.reunion.state import GUESTS, INVITED, PICK_MOVER, THIRTEEN


@kernel
def is_sound(play: Play) -> bool:
    state = play.state
    if not (guests_add_up(play) and seats_are_sound(play)):
        return False
    if state.choice == NONE or state.options != options_of(play, state.choice):
        return False
    if bits.count(state.options) < (1 if state.choice == PICK_MOVER else 2):
        return False
    if state.rival == NOBODY:
        return state.player == state.turn
    is_racing = state.player == state.turn or state.player == state.rival
    return is_racing and state.rival != state.turn and state.choice == THIRTEEN


@kernel
def guests_add_up(play: Play) -> bool:
    state = play.state
    for guest in range(GUESTS):
        held = in_pile = 0
        for seat in range(play.rules.players):
            held += bits.has(state.guests[seat], guest)
        for depth in range(state.guests_left):
            in_pile += state.guest_pile[index_at(state, depth)] == guest
        if in_pile != state.in_pile[guest] or in_pile + held != play.rules.guest_copies[guest]:
            return False
    return True


@kernel
def seats_are_sound(play: Play) -> bool:
    state = play.state
    movers = 0
    for seat in range(play.rules.players):
        invited, mover = state.invitation[seat], state.mover[seat]
        if bits.count(invited) != INVITED or state.guests[seat] & ~invited or has_won(play, seat):
            return False
        if not 0 <= state.position[seat] < play.rules.spaces:
            return False
        if mover != NONE:
            if bits.has(movers, mover):
                return False
            movers |= 1 << mover
    if state.choice == PICK_MOVER:
        return state.mover[state.player] == NONE
    return bits.count(movers) == play.rules.players
