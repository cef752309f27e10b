"""What the learned value sees of a card game. The choice of features is hand-made.

Gomez, Morticia and Children take each other in a ring, so the ring is turned to start at the kind
that matters most, and positions that differ only by a turn share their features.
"""

import numpy as np

from addams_agents.planning.value import number_rows, put_feature
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NONE, Play, State, left_of, places_left
from addams_env.games.cards.piles import FAR_DOWN, card_at, copies_in_pile, depth_of
from addams_env.games.cards.rules import is_live
from addams_env.games.cards.state import CARDS, COPIES, KINDS, MAX_PLAYERS, WILD

_RING = WILD  # the kinds before it
_TURNED = np.array([[*np.roll(range(_RING), -turn), WILD] for turn in range(_RING)])
_PLACE_IN_RING = np.array([[KINDS, *np.argsort(kinds)] for kinds in _TURNED])  # NONE comes first
_CARDS_IN_BAND = 4
_COPIES_SEEN = 3  # of each kind: a tie spends one, and then the next decides the battle
_LATEST, _WIDEST_GAP = 6, 5  # in flips
_MOST_PAIRS, _MOST_WILDS = 5, 2  # on the table
_HANDS = 1 << KINDS

_HOLDING_SHAPES = (
    (MAX_PLAYERS, MAX_PLAYERS),
    (MAX_PLAYERS, CARDS + 1),
    (MAX_PLAYERS, CARDS // _CARDS_IN_BAND + 1, COPIES[WILD] + 1),
    (MAX_PLAYERS, _RING, max(COPIES) + 1),
)
_DUEL_SHAPES = (
    (3, _MOST_PAIRS + 1, _MOST_WILDS + 1),  # no battle, one of a kind in the ring, or of Wilds
    (2, _HANDS, _HANDS),  # these three begin with whether seat 0 is in a battle
    (2, 2, KINDS + 1, KINDS + 1),
    (2, KINDS, _COPIES_SEEN, _LATEST + 1, 2 * _WIDEST_GAP + 1),
)
(_DUELLISTS, _CARDS, _WILDS, _COPIES), PICKUP_ROWS = number_rows(*_HOLDING_SHAPES)
(*_, _STAKE, _KINDS_IN_HANDS, _NEXT_CARDS, _RACE), HAND_ROWS = number_rows(
    *_HOLDING_SHAPES, *_DUEL_SHAPES
)
DUEL_FEATURES = 4 + KINDS * _COPIES_SEEN


def holding_features(players: int) -> int:
    return 1 + players * (2 + _RING)


@inlined
def copies_held(state: State, seat: int, kind: int) -> int:
    taken = state.on_table[kind] if state.taker == seat else 0
    return state.hand[seat, kind] + copies_in_pile(state, seat, kind) + taken


@inlined
def holdings_key(play: Play) -> int:
    """Never 0. While a table is being taken, it settles all that `write_holdings` writes."""
    key = play.state.first * MAX_PLAYERS + play.state.second
    for seat in range(play.rules.players - 1):  # the last seat has the rest
        for kind in range(KINDS):
            key = key * (COPIES[kind] + 1) + copies_held(play.state, seat, kind)
    return key


@kernel
def write_holdings(play: Play, viewer: int, turn: int, out: np.ndarray) -> int:
    """Who duels, and the cards that each seat has. Returns the number of features."""
    state = play.state
    first, second = places_left(play, viewer, state.first), places_left(play, viewer, state.second)
    at = put_feature(out, 0, _DUELLISTS[first, second])
    for places in range(play.rules.players):
        seat = left_of(play, viewer, places)
        cards = wilds = copies_held(state, seat, WILD)
        for place in range(_RING):
            copies = copies_held(state, seat, _TURNED[turn, place])
            at = put_feature(out, at, _COPIES[places, place, copies])
            cards += copies
        at = put_feature(out, at, _CARDS[places, cards])
        at = put_feature(out, at, _WILDS[places, cards // _CARDS_IN_BAND, wilds])
    return at


@kernel
def write_hand_features(play: Play, out: np.ndarray) -> int:
    """The holdings, and how seat 0's coming cards stand against its opponent's."""
    state, opponent = play.state, opponent_of_first_seat(play)
    is_fighting = int(state.battle != NONE and (state.first == 0 or state.second == 0))
    turn = _leading_kind(state, opponent)
    at = write_holdings(play, 0, turn, out)
    battle = int(state.battle != NONE) + int(state.battle == WILD)
    pairs, wilds = min(state.table_size // 2, _MOST_PAIRS), min(state.on_table[WILD], _MOST_WILDS)
    at = put_feature(out, at, _STAKE[battle, pairs, wilds])
    own_kinds = other_kinds = 0
    for place in range(KINDS):
        kind = _TURNED[turn, place]
        own_kinds |= (state.hand[0, kind] > 0) << place
        other_kinds |= (state.hand[opponent, kind] > 0) << place
        for copy in range(_COPIES_SEEN):
            own, other = _arrival(state, 0, kind, copy), _arrival(state, opponent, kind, copy)
            gap = min(max(other - own, -_WIDEST_GAP), _WIDEST_GAP) + _WIDEST_GAP
            race = _RACE[is_fighting, place, copy, min(own, other, _LATEST), gap]
            at = put_feature(out, at, race)
    at = put_feature(out, at, _KINDS_IN_HANDS[is_fighting, own_kinds, other_kinds])
    for side in range(2):
        seat = opponent * side
        top, second = _known_card(state, seat, 0, turn), _known_card(state, seat, 1, turn)
        at = put_feature(out, at, _NEXT_CARDS[is_fighting, side, top, second])
    return at


@inlined
def opponent_of_first_seat(play: Play) -> int:
    """In this duel, or else in its next."""
    state = play.state
    if state.first == 0:
        return state.second
    seat = left_of(play, 0, play.rules.players - 1)
    while seat > 0 and not is_live(state, seat):
        seat -= 1
    return seat


@inlined
def _leading_kind(state: State, opponent: int) -> int:
    """The battle's, or else the one that the two hands hold most of."""
    if state.battle != NONE and state.battle != WILD:
        return state.battle
    leader = most = 0
    for turn in range(_RING):
        weight = 0
        for seat in (0, opponent):
            for place in range(_RING):
                weight = weight * KINDS + state.hand[seat, _TURNED[turn, place]]
        if weight > most:
            leader, most = turn, weight
    return leader


@inlined
def _arrival(state: State, seat: int, kind: int, copy: int) -> int:
    """The flips until that copy of a kind is in the hand. Unseen cards never come."""
    in_hand = state.hand[seat, kind]
    if copy < in_hand:
        return 0
    return 1 + (FAR_DOWN if state.unseen[seat] else depth_of(state, seat, kind, copy - in_hand))


@inlined
def _known_card(state: State, seat: int, depth: int, turn: int) -> int:
    card = NONE if depth < state.unseen[seat] else card_at(state, seat, depth)
    return _PLACE_IN_RING[turn, card + 1]
