"""The rules of the card game and its two variants."""

from addams_env.engine import bits, contract
from addams_env.engine.chance import shuffle
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, PLAYING, Play, State, implements, left_of
from addams_env.engine.events import EVERYONE, note, note_secret
from addams_env.engine.fields import write_zeros
from addams_env.games.cards import events, tallies
from addams_env.games.cards.actions import FIRST_CHOICE
from addams_env.games.cards.piles import put_under, take_top
from addams_env.games.cards.state import (
    CARDS,
    CHILDREN,
    CHOSEN,
    COPIES,
    GOMEZ,
    KINDS,
    LOSER_FIRST,
    MAX_PLAYERS,
    MORTICIA,
    SHUFFLED,
    STATE,
    WILD,
)

PREY = {  # the kinds that each kind takes
    GOMEZ: [MORTICIA],
    MORTICIA: [CHILDREN],
    CHILDREN: [GOMEZ],
    WILD: [GOMEZ, MORTICIA, CHILDREN],
}
_TAKES = sum(1 << card * KINDS + other for card in PREY for other in PREY[card])


@implements(contract.deal, STATE)
@kernel
def deal(game: Play) -> None:
    """The last seat deals every card, starting with seat 0."""
    state = game.state
    deck = state.table
    dealt = 0
    for kind in range(KINDS):
        for _ in range(COPIES[kind]):
            deck[dealt] = kind
            dealt += 1
    shuffle(state, deck, 0, CARDS)
    seat = 0
    for card in range(CARDS):
        put_under(state, seat, deck[card])
        state.unseen[seat] += 1
        seat = left_of(game, seat, 1)
    for seat in range(game.rules.players):
        refill_hand(game, seat)
    for seat in range(MAX_PLAYERS):
        state.chosen[seat] = NONE
    state.taker, state.battle = NOBODY, NONE
    start_duel(game, 0)
    flip_until_taken(game)


@implements(contract.act, STATE)
@inlined
def act(game: Play, action: int) -> None:
    state = game.state
    if game.rules.pickup == CHOSEN:
        take_table(game, action)
        flip_until_taken(game)
        return
    seat = state.player
    opponent = state.first + state.second - seat
    is_waiting = state.chosen[opponent] == NONE
    state.chosen[seat] = action - FIRST_CHOICE
    if is_waiting:
        state.player = opponent
        return
    reveal(game)
    if state.taker != NOBODY:
        take_table(game, game.rules.pickup)


@inlined
def flip_until_taken(game: Play) -> None:
    """Where the pick-up order is the choice, flips play themselves."""
    while game.rules.pickup == CHOSEN and game.state.status == PLAYING:
        reveal(game)
        if game.state.taker != NOBODY:
            break


@inlined
def takes(card: int, other: int) -> bool:
    return bits.has(_TAKES, card * KINDS + other)


@inlined
def wins(card: int, other: int, battle: int) -> bool:
    """In a battle, only the kind that started it counts, and only if one player shows it."""
    return (battle == NONE) & takes(card, other) | (card == battle) & (other != battle)


@inlined
def reveal(game: Play) -> None:
    """Both duellists show a card. Name the taker, if that settles the duel."""
    state = game.state
    first, second = state.first, state.second
    first_card, second_card = play_card(game, first), play_card(game, second)
    state.player = first
    put_on_table(state, first_card)
    put_on_table(state, second_card)
    first_wins = wins(first_card, second_card, state.battle)
    if first_wins | wins(second_card, first_card, state.battle):
        award_table(state, first if first_wins else second)
        return
    if state.battle == NONE:
        note(game.log, events.BATTLE, NOBODY, first_card, 0)
    state.battle = first_card if state.battle == NONE else state.battle
    if is_live(state, first) != is_live(state, second):
        award_table(state, first if is_live(state, first) else second)
    elif not is_live(state, first):
        leave_table(game)


@inlined
def play_card(game: Play, seat: int) -> int:
    state = game.state
    card = state.chosen[seat] if game.rules.hand_size > 0 else take_top(state, seat)
    state.chosen[seat] = NONE
    note(game.log, events.FLIP, seat, card, 0)
    if game.rules.hand_size > 0:
        is_known = tallies.count(tallies.read(state.known_hand[seat]), card) > 0
        add_to_hand(state, seat, card, -1, is_known)
        if state.pile_size[seat] > 0:
            draw(game, seat)
    return card


@inlined
def put_on_table(state: State, card: int) -> None:
    size = state.table_size
    tallies.add(state.on_table, tallies.one(card))
    state.table_size, state.table[size] = size + 1, card


@inlined
def award_table(state: State, seat: int) -> None:
    state.taker = state.player = seat
    state.battle = NONE


@kernel
def leave_table(game: Play) -> None:
    """Both duellists ran out. The table goes to the only player left, or into the next duel."""
    state = game.state
    state.left_over = state.table_size
    state.battle = NONE
    survivor = next_live(game, state.first)
    if next_live(game, survivor) == survivor:
        award_table(state, survivor)
    else:
        end_duel(game)


@inlined
def take_table(game: Play, order: int) -> None:
    """The taker puts the table under their pile, in everyone's sight."""
    state = game.state
    note(game.log, events.TAKE, state.taker, state.table_size, 0)
    if order == SHUFFLED:
        shuffle(state, state.table, 0, state.table_size)
        take_cards(game, 0, state.table_size, 1)
    else:
        leading_side = int((state.taker == state.second) != (order == LOSER_FIRST))
        take_cards(game, state.left_over + leading_side, state.table_size, 2)
        take_cards(game, state.left_over + 1 - leading_side, state.table_size, 2)
        take_cards(game, 0, state.left_over, 2)
        take_cards(game, 1, state.left_over, 2)
    refill_hand(game, state.taker)
    state.table_size = state.left_over = 0
    write_zeros(state.on_table, 0, KINDS)
    state.taker = NOBODY
    end_duel(game)


@inlined
def take_cards(game: Play, start: int, stop: int, stride: int) -> None:
    state, taker = game.state, game.state.taker
    while start < stop:
        put_under(state, taker, state.table[start])
        note(game.log, events.PUT_UNDER, taker, state.table[start], 0)
        start += stride


@inlined
def end_duel(game: Play) -> None:
    state = game.state
    for duellist in (state.first, state.second):
        if not is_live(state, duellist):
            note(game.log, events.OUT, duellist, 0, 0)
    state.cycles += 1
    start_duel(game, next_live(game, state.first))
    if state.first == state.second:
        contract.win(game, state.first)
    elif state.cycles >= game.rules.max_cycles:
        contract.truncate(game)


@inlined
def start_duel(game: Play, first: int) -> None:
    game.state.first = game.state.player = first
    game.state.second = next_live(game, first)


@inlined
def next_live(game: Play, seat: int) -> int:
    seat = left_of(game, seat, 1)
    while not is_live(game.state, seat):
        seat = left_of(game, seat, 1)
    return seat


@inlined
def is_live(state: State, seat: int) -> bool:
    return state.pile_size[seat] + state.hand_size[seat] > 0


@inlined
def refill_hand(game: Play, seat: int) -> None:
    while game.state.hand_size[seat] < game.rules.hand_size and game.state.pile_size[seat] > 0:
        draw(game, seat)


@inlined
def draw(game: Play, seat: int) -> None:
    """A card that went under the pile in public stays known when it enters the hand."""
    state = game.state
    is_known = state.unseen[seat] == 0
    card = take_top(state, seat)
    add_to_hand(state, seat, card, 1, is_known)
    note_secret(game.log, events.DRAW, seat, card, 0, EVERYONE if is_known else 1 << seat)


@inlined
def add_to_hand(state: State, seat: int, card: int, copies: int, is_known: bool) -> None:
    state.hand_size[seat] += copies
    tallies.add(state.hand[seat], copies * tallies.one(card))
    tallies.add(state.known_hand[seat], is_known * copies * tallies.one(card))
