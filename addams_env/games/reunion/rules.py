"""The rules of Family Reunion: set-up, turns, spaces and the race.

A turn can stop for a choice at any depth, so what remains of it is kept in the state, and
`play_on` does the next outstanding thing until somebody has to be asked.
"""

from addams_env.engine import bits, contract
from addams_env.engine.chance import FIRST_SEAT_STREAM, TABLE_STREAM, roll, shuffle
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.contract import NOBODY, NONE, PLAYING, Play, implements, left_of
from addams_env.engine.events import note
from addams_env.games.reunion import events, guests
from addams_env.games.reunion import state as pieces
from addams_env.games.reunion.actions import (
    DECLINE,
    FIRST_ACTION,
    FOOD_INSTEAD,
    options_of,
    split_pair,
)
from addams_env.games.reunion.state import GUESTS, LUCKY_SPIN, MAX_SPIN, MOVERS, RACE_PRIZE, STATE


@implements(contract.deal, STATE)
@kernel
def deal(game: Play) -> None:
    state, rules = game.state, game.rules
    undealt = (1 << rules.invitation_count) - 1
    for seat in range(rules.players):
        card = bits.nth(undealt, roll(state, TABLE_STREAM, bits.count(undealt)))
        undealt &= ~(1 << card)
        state.invitation[seat] = rules.invitations[card]
        state.position[seat], state.mover[seat] = rules.start, NONE
    for guest in range(GUESTS):
        for _ in range(rules.guest_copies[guest]):
            guests.return_guest(state, guest, 0)
    shuffle(state, state.guest_pile, 0, state.guests_left)
    for kind in range(rules.thing_kinds):
        state.unread[kind] = rules.thing_copies[kind]
        for _ in range(rules.thing_copies[kind]):
            state.thing_pile[state.things_unread] = kind
            state.things_unread += 1
    shuffle(state, state.thing_pile, 0, state.things_unread)
    state.food = state.rival = NOBODY
    ask(game, pieces.PICK_MOVER)


@implements(contract.act, STATE)
@inlined
def play_on(game: Play, action: int) -> None:
    """Carry out an answer, then play until a choice has two or more options."""
    state = game.state
    state.options = 1 << action - FIRST_ACTION[state.choice]
    while state.status == PLAYING:
        if state.choice != NONE:
            if bits.without_lowest(state.options):
                return
            choice, state.choice = state.choice, NONE
            if state.options:
                carry_out(game, choice, bits.lowest(state.options))
            if state.choice == pieces.PICK_MOVER:  # asked even when one mover is left
                return
        elif state.landed:
            follow_space(game)
        elif state.crowd and state.rival == NOBODY:
            ask(game, pieces.CROWD)
        else:
            spin_next(game)
    state.choice = NONE


@inlined
def ask(game: Play, choice: int) -> None:
    game.state.choice = choice
    game.state.options = options_of(game, choice)


@inlined
def carry_out(game: Play, choice: int, option: int) -> None:
    state, seat = game.state, game.state.player
    if choice == pieces.THIRTEEN:
        if option == FOOD_INSTEAD:
            guests.take_food(game, seat)
        else:
            use_spin(game, LUCKY_SPIN)
    elif choice == pieces.PICK_MOVER:
        pick_mover(game, option)
    elif choice == pieces.PICK_SQUARE:
        land(game, option)
    elif choice == pieces.PICK_RIVAL:
        start_race(game, left_of(game, seat, option + 1))
    elif choice == pieces.SEARCH:
        guests.take_from_pile(game, seat, option)
    elif choice == pieces.LOSE:
        note(game.log, events.LOSE, seat, option, 0)
        guests.discard(state, seat, option)
    else:
        take_or_bury(game, choice, option)


@inlined
def take_or_bury(game: Play, choice: int, option: int) -> None:
    state, seat = game.state, game.state.player
    places, guest = split_pair(option)
    owner = left_of(game, seat, places)
    if choice == pieces.BURY:
        note(game.log, events.BURY, seat, guest, owner)
        guests.discard(state, owner, guest)
    elif option != DECLINE:
        guests.steal(game, seat, owner, guest)
    elif options_of(game, choice) != 1 << DECLINE:
        note(game.log, events.DECLINE, seat, 0, 0)
    if choice == pieces.CROWD:
        state.crowd = 0


@inlined
def pick_mover(game: Play, mover: int) -> None:
    state = game.state
    note(game.log, events.MOVER, state.player, mover, 0)
    state.mover[state.player] = mover
    state.turn = state.player = left_of(game, state.player, 1)
    if state.mover[state.player] == NONE:
        ask(game, pieces.PICK_MOVER)
    else:
        state.turn = lowest_opening_spin(game)
        state.spin_again = True  # so the first turn is theirs


@inlined
def lowest_opening_spin(game: Play) -> int:
    """Everyone spins, and those tied for lowest spin again."""
    tied = (1 << game.rules.players) - 1
    while bits.count(tied) > 1:
        spinning, lowest = tied, MAX_SPIN + 1
        for seat in range(game.rules.players):
            if bits.has(spinning, seat):
                value = spin(game, seat)
                note(game.log, events.OPENING_SPIN, seat, value, 0)
                if value < lowest:
                    tied, lowest = 0, value
                tied |= (value == lowest) << seat
    return bits.lowest(tied)


@inlined
def spin(game: Play, seat: int) -> int:
    return game.rules.spinner[roll(game.state, FIRST_SEAT_STREAM + seat, game.rules.spinner_size)]


@inlined
def spin_next(game: Play) -> None:
    """The other racer spins, or else a new turn starts."""
    state = game.state
    if state.cycles >= game.rules.max_cycles:
        contract.truncate(game)
        return
    if state.rival != NOBODY:
        state.player = state.turn + state.rival - state.player
    else:
        state.turn = state.player = left_of(game, state.turn, 1 - state.spin_again)
        state.used_thing = state.used_trap_door = state.spin_again = False
    seat = state.player
    state.cycles += 1
    value = spin(game, seat)
    note(game.log, events.SPIN, seat, value, 0)
    was_nailed = bits.has(state.nailed, seat)
    state.nailed &= ~(1 << seat)
    if value == LUCKY_SPIN:
        ask(game, pieces.THIRTEEN)
    elif was_nailed:
        note(game.log, events.STUCK, seat, 0, 0)
    else:
        use_spin(game, value)


@inlined
def use_spin(game: Play, value: int) -> None:
    if game.state.rival != NOBODY:
        run_down_stairs(game, value)
    else:
        move(game, value)


@inlined
def move(game: Play, steps: int) -> None:
    """Each Pick Up 1 Guest passed on the way forwards draws a card."""
    state, rules, seat = game.state, game.rules, game.state.turn
    square = state.position[seat]
    while rules.to_pick_up[square] < steps:
        steps -= rules.to_pick_up[square]
        square = state.position[seat] = ahead(game, square, rules.to_pick_up[square])
        note(game.log, events.PASS, seat, square, 0)
        guests.draw_guests(game, seat, 1)
        if state.status != PLAYING:
            return
    land(game, ahead(game, square, steps))


@inlined
def ahead(game: Play, square: int, steps: int) -> int:
    square += steps + game.rules.spaces * (steps < 0)
    while square >= game.rules.spaces:
        square -= game.rules.spaces
    return square


@inlined
def land(game: Play, square: int) -> None:
    state, seat = game.state, game.state.turn
    note(game.log, events.LAND, seat, square, 0)
    space = game.rules.board[square]
    others_here = 0
    for places in range(1, game.rules.players):
        other = left_of(game, seat, places)
        others_here |= (state.position[other] == square) << other
    state.crowd |= 0 if space in (pieces.STAIRS, pieces.CELLAR) else others_here
    state.position[seat] = square
    state.landed = True


@inlined
def follow_space(game: Play) -> None:
    state, rules = game.state, game.rules
    state.landed = False
    instruction, amount = rules.board[state.position[state.turn]], 0
    if instruction == pieces.THING and not state.used_thing:
        card = read_thing(game)
        instruction, amount = rules.thing_effect[card], rules.thing_amount[card]
    obey(game, instruction, amount)


@inlined
def read_thing(game: Play) -> int:
    """The top Thing card is read aloud and goes to the bottom."""
    state = game.state
    card = state.thing_pile[state.thing_top]
    note(game.log, events.THING, state.turn, card, 0)
    state.used_thing = True
    state.thing_top = state.thing_top + 1 if state.thing_top + 1 < game.rules.thing_count else 0
    if state.things_unread > 0:
        state.things_unread -= 1
        state.unread[card] -= 1
    return card


@inlined
def obey(game: Play, instruction: int, amount: int) -> None:
    """Do what a space or a Thing card says. Start, Stairs to Cellar and Cellar say nothing."""
    state, seat = game.state, game.state.turn
    if instruction == state.mover[seat] or instruction == pieces.CEMETERY:
        guests.look_through_pile(game, seat)
        ask(game, pieces.SEARCH)
    elif instruction < MOVERS or instruction == pieces.PICK_UP_GUEST:
        guests.draw_guests(game, seat, 1)
    elif instruction == pieces.DRAW_GUESTS:
        guests.draw_guests(game, seat, amount)
    elif instruction == pieces.FLIP_COIN:
        heads = 1 + roll(state, TABLE_STREAM, 2)
        note(game.log, events.COIN, seat, heads, 0)
        guests.draw_guests(game, seat, heads)
    elif instruction in (pieces.GRANNY, pieces.TAKE_FOOD):
        guests.take_food(game, seat)
    elif instruction == pieces.RETURN_FOOD:
        guests.return_food(game, seat)
    elif instruction == pieces.TRAP_DOOR and not state.used_trap_door:
        state.used_trap_door = True
        ask(game, pieces.PICK_SQUARE)
    elif instruction == pieces.LOSE_GUEST:
        ask(game, pieces.LOSE)
    elif instruction == pieces.BURY_GUEST:
        ask(game, pieces.BURY)
    elif instruction == pieces.STEAL_GUEST:
        ask(game, pieces.STEAL)
    elif instruction == pieces.GO_TO_STAIRS:
        ask(game, pieces.PICK_RIVAL)
    elif instruction == pieces.BED_OF_NAILS:
        note(game.log, events.NAILED, seat, 0, 0)
        state.nailed |= 1 << seat
    elif instruction == pieces.SPIN_AGAIN:
        state.spin_again = True
    elif instruction == pieces.MOVE:
        use_spin(game, amount)
    elif instruction == pieces.GO_TO:
        jump_to_next(game, amount)


@inlined
def jump_to_next(game: Play, space: int) -> None:
    square = ahead(game, game.state.position[game.state.turn], 1)
    while game.rules.board[square] != space:
        square = ahead(game, square, 1)
    land(game, square)


@inlined
def start_race(game: Play, rival: int) -> None:
    """The stairs aren't board spaces, so both racers count as on the Cellar from the start."""
    state = game.state
    note(game.log, events.RACE, state.turn, 0, rival)
    state.position[state.turn] = state.position[rival] = game.rules.cellar
    state.nailed &= ~(1 << rival)
    state.rival = state.player = rival  # as if the rival had just spun, so the mover is next


@inlined
def run_down_stairs(game: Play, steps: int) -> None:
    state, seat = game.state, game.state.player
    side = int(seat == state.rival)
    if state.race_steps[side] + steps < game.rules.race_length:
        state.race_steps[side] += steps
        note(game.log, events.RACE_STEP, seat, state.race_steps[side], 0)
        return
    note(game.log, events.RACE_WON, seat, 0, 0)
    state.race_steps[0] = state.race_steps[1] = 0
    state.rival, state.player = NOBODY, state.turn
    guests.draw_guests(game, seat, RACE_PRIZE)
