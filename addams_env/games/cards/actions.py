"""The actions of each variant, and which of them are legal."""

from addams_env.engine import contract
from addams_env.engine.compile import inlined
from addams_env.engine.contract import NONE, Play, implements
from addams_env.games.cards import tallies
from addams_env.games.cards.state import CHOSEN, KIND_NAMES, STATE

ACTION_NAMES = {
    "card_game": ("wait", "flip"),
    "card_game_pickup": ("wait", "winner_first", "loser_first"),  # numbered as the orders are
    "card_game_hand": ("wait", *(f"play_{kind}" for kind in KIND_NAMES)),
}
FIRST_CHOICE = 1
_FLIP = 0b1
_EITHER_ORDER = 0b11


@implements(contract.is_asked, STATE)
@inlined
def is_asked(game: Play, seat: int) -> bool:
    """Both duellists are asked at once, and each stays asked until it has chosen."""
    state = game.state
    if game.rules.pickup == CHOSEN:
        return seat == state.taker
    return (seat == state.first or seat == state.second) and state.chosen[seat] == NONE


@implements(contract.legal_actions, STATE)
@inlined
def legal_actions(game: Play, seat: int) -> tuple[int, int]:
    if game.rules.pickup == CHOSEN:
        return FIRST_CHOICE, _EITHER_ORDER
    if game.rules.hand_size == 0:
        return FIRST_CHOICE, _FLIP
    return FIRST_CHOICE, tallies.kinds_in(tallies.read(game.state.hand[seat]))
