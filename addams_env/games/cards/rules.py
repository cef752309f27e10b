"""The rules of the card game and its two variants."""

import numpy as np

from addams_env.engine import contract
from addams_env.engine.chance import shuffle
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, PLAYING, Play, State, left_of, replaceable
from addams_env.engine.events import EVERYONE, note, note_secret
from addams_env.engine.fields import write_zeros
from addams_env.games.cards import counts, events
from addams_env.games.cards.actions import FIRST_CHOICE
from addams_env.games.cards.piles import put_under, take_top
from addams_env.games.cards.state import (
    CHILDREN,
    CHOSEN,
    GOMEZ,
    KINDS,
    LOSER_FIRST,
    MAX_PLAYERS,
    MORTICIA,
    SHUFFLED,
    WILD,
)

PREY = {  # the kinds that each kind takes
    GOMEZ: [MORTICIA],
    MORTICIA: [CHILDREN],
    CHILDREN: [GOMEZ],
    WILD: [GOMEZ, MORTICIA, CHILDREN],
}
TAKES = np.array([[other in PREY[card] for other in range(KINDS)] for card in range(KINDS)])
FIRST, SECOND, PAIR = range(3)  # the table holds pairs: the first duellist's card, then the other's


@kernel
def deal(play: Play) -> None:
    """The last seat deals every card, starting with seat 0."""
    state = play.state
    deck = state.table
    dealt = 0
    for kind in range(KINDS):
        for _ in range(counts.count(play.rules.deck, kind)):
            deck[dealt] = kind
            dealt += 1
    shuffle(play, deck, 0, play.rules.cards, events.DEALING)
    seat = 0
    for card in range(play.rules.cards):
        put_under(state, seat, deck[card])
        state.unseen[seat] += 1
        seat = left_of(play, seat, 1)
    for seat in range(play.rules.players):
        refill_hand(play, seat)
    for seat in range(MAX_PLAYERS):
        state.chosen[seat] = NONE
    state.taker, state.battle = NOBODY, NONE
    start_duel(play, 0)
    flip_until_taken(play)


@inlined
def act(play: Play, action: int) -> None:
    state = play.state
    if play.rules.pickup == CHOSEN:
        take_table(play, action)
        flip_until_taken(play)
        return
    seat = state.player
    opponent = state.second if seat == state.first else state.first
    is_waiting = state.chosen[opponent] == NONE
    state.chosen[seat] = action - FIRST_CHOICE
    if is_waiting:
        state.player = opponent
        return
    reveal(play)
    if state.taker != NOBODY:
        take_table(play, play.rules.pickup)


@inlined
def flip_until_taken(play: Play) -> None:
    """Where the pick-up order is the choice, flips play themselves."""
    while play.rules.pickup == CHOSEN and play.state.status == PLAYING:
        reveal(play)
        if play.state.taker != NOBODY:
            break


@replaceable
def wins(play: Play, card: int, other: int, battle: int) -> bool:
    """In a battle, only the kind that started it counts, and only if one player shows it."""
    if battle == NONE:
        return TAKES[card, other]
    return card == battle and other != battle


@inlined
def reveal(play: Play) -> None:
    """Both duellists show a card. Name the taker, if that settles the duel."""
    state = play.state
    first, second = state.first, state.second
    first_card, second_card = play_card(play, first), play_card(play, second)
    state.player = first
    put_on_table(state, first_card)
    put_on_table(state, second_card)
    first_wins = wins(play, first_card, second_card, state.battle)
    second_wins = wins(play, second_card, first_card, state.battle)
    if first_wins or second_wins:
        award_table(state, first if first_wins else second)
        return
    if state.battle == NONE:
        note(play.log, events.BATTLE, NOBODY, first_card, 0)
        state.battle = first_card
    if is_live(state, first) != is_live(state, second):
        award_table(state, first if is_live(state, first) else second)
    elif not is_live(state, first):
        leave_table(play)


@inlined
def play_card(play: Play, seat: int) -> int:
    state = play.state
    card = state.chosen[seat] if play.rules.hand_size > 0 else take_top(state, seat)
    state.chosen[seat] = NONE
    note(play.log, events.FLIP, seat, card, 0)
    if play.rules.hand_size > 0:
        remove_from_hand(state, seat, card)
        if state.pile_size[seat] > 0:
            draw(play, seat)
    return card


@inlined
def put_on_table(state: State, card: int) -> None:
    size = state.table_size
    counts.add(state.on_table, card, 1)
    state.table_size, state.table[size] = size + 1, card


@inlined
def award_table(state: State, seat: int) -> None:
    state.taker = state.player = seat
    state.battle = NONE


@kernel
def leave_table(play: Play) -> None:
    """Both duellists ran out. The table goes to the only player left, or into the next duel."""
    state = play.state
    state.left_over = state.table_size
    state.battle = NONE
    survivor = next_live(play, state.first)
    if next_live(play, survivor) == survivor:
        award_table(state, survivor)
    else:
        end_duel(play)


@replaceable
def take_table(play: Play, order: int) -> None:
    """The taker puts the table under their pile, in everyone's sight."""
    state = play.state
    note(play.log, events.TAKE, state.taker, state.table_size, 0)
    if order == SHUFFLED:
        shuffle(play, state.table, 0, state.table_size, events.PICKING_UP)
        take_cards(play, 0, state.table_size, 1)
    else:
        winner, loser = (SECOND, FIRST) if state.taker == state.second else (FIRST, SECOND)
        upper, lower = (loser, winner) if order == LOSER_FIRST else (winner, loser)
        take_cards(play, state.left_over + upper, state.table_size, PAIR)
        take_cards(play, state.left_over + lower, state.table_size, PAIR)
        take_cards(play, FIRST, state.left_over, PAIR)
        take_cards(play, SECOND, state.left_over, PAIR)
    refill_hand(play, state.taker)
    state.table_size = state.left_over = 0
    write_zeros(state.on_table, 0, KINDS)
    state.taker = NOBODY
    end_duel(play)


@inlined
def take_cards(play: Play, start: int, stop: int, stride: int) -> None:
    state, taker = play.state, play.state.taker
    while start < stop:
        put_under(state, taker, state.table[start])
        note(play.log, events.PUT_UNDER, taker, state.table[start], 0)
        start += stride


@inlined
def end_duel(play: Play) -> None:
    state = play.state
    for duellist in (state.first, state.second):
        if not is_live(state, duellist):
            note(play.log, events.OUT, duellist, 0, 0)
    state.cycles += 1
    start_duel(play, next_live(play, state.first))
    if state.first == state.second:
        contract.win(play, state.first)
    elif state.cycles >= play.max_cycles:
        contract.truncate(play)


@inlined
def start_duel(play: Play, first: int) -> None:
    play.state.first = play.state.player = first
    play.state.second = next_live(play, first)


@inlined
def next_live(play: Play, seat: int) -> int:
    seat = left_of(play, seat, 1)
    while not is_live(play.state, seat):
        seat = left_of(play, seat, 1)
    return seat


@inlined
def is_live(state: State, seat: int) -> bool:
    return state.pile_size[seat] + state.hand_size[seat] > 0


@inlined
def refill_hand(play: Play, seat: int) -> None:
    while play.state.hand_size[seat] < play.rules.hand_size and play.state.pile_size[seat] > 0:
        draw(play, seat)


@inlined
def draw(play: Play, seat: int) -> None:
    """A card that went under the pile in public stays known when it enters the hand."""
    state = play.state
    is_known = state.unseen[seat] == 0
    card = take_top(state, seat)
    state.hand_size[seat] += 1
    counts.add(state.hand[seat], card, 1)
    if is_known:
        counts.add(state.known_hand[seat], card, 1)
    note_secret(play.log, events.DRAW, seat, card, 0, EVERYONE if is_known else 1 << seat)


@inlined
def remove_from_hand(state: State, seat: int, card: int) -> None:
    """Of a known and an unknown card of one kind, the known one counts as played."""
    state.hand_size[seat] -= 1
    counts.add(state.hand[seat], card, -1)
    if counts.holds(state.known_hand[seat], card):
        counts.add(state.known_hand[seat], card, -1)
