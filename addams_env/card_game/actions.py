"""The actions of each variant, and which of them are legal."""

from addams_env.card_game.state import KIND_NAMES, KINDS, STATE
from addams_env.core import contract
from addams_env.core.compiler import inlined
from addams_env.core.contract import NOBODY, NONE, Play, implements

ACTION_NAMES = {
    "card_game": ("wait", "flip"),
    "card_game_pickup": ("wait", "winner_first", "loser_first"),  # numbered as the orders are
    "card_game_hand": ("wait", *(f"play_{kind}" for kind in KIND_NAMES)),
}
FIRST_CHOICE = 1
_FLIP = 0b1
_EITHER_ORDER = 0b11


@implements(contract.legal_actions, STATE)
@inlined
def legal_actions(game: Play, seat: int) -> tuple[int, int]:
    """Both duellists are asked at once, and each stays asked until it has chosen."""
    state = game.state
    if state.taker != NOBODY:
        return FIRST_CHOICE, _EITHER_ORDER if seat == state.taker else 0
    is_duelling = (seat == state.first) | (seat == state.second)
    if not is_duelling or state.chosen[seat] != NONE:
        return FIRST_CHOICE, 0
    if game.rules.hand_size == 0:
        return FIRST_CHOICE, _FLIP
    kinds_held = 0
    for kind in range(KINDS):
        kinds_held |= (state.hand[seat, kind] > 0) << kind
    return FIRST_CHOICE, kinds_held
