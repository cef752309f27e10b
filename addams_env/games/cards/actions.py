"""The actions of each variant, and which of them are legal."""

from addams_env.engine.compile import inlined
from addams_env.engine.contract import NONE, Play
from addams_env.games.cards import counts
from addams_env.games.cards.state import CHOSEN

FIRST_CHOICE = 1
_FLIP = 0b1
_EITHER_ORDER = 0b11


@inlined
def is_asked(play: Play, seat: int) -> bool:
    """Both duellists are asked at once, and each stays asked until it has chosen."""
    state = play.state
    if play.rules.pickup == CHOSEN:
        return seat == state.taker
    return (seat == state.first or seat == state.second) and state.chosen[seat] == NONE


@inlined
def legal_actions(play: Play, seat: int) -> tuple[int, int]:
    if play.rules.pickup == CHOSEN:
        return FIRST_CHOICE, _EITHER_ORDER
    if play.rules.hand_size == 0:
        return FIRST_CHOICE, _FLIP
    return FIRST_CHOICE, counts.kinds_in(play.state.hand[seat])
