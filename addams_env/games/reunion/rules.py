"""The rules of Family Reunion: set-up, turns, spaces and the race.

A turn can stop for a choice at any depth, so what remains of it is kept in the state, and
`act` does the next outstanding thing until somebody has to be asked.
"""

from addams_env.engine import bits, chance, contract
from addams_env.engine.compile import inlined, kernel
from addams_env.engine.compile.intrinsics import prefetch
from addams_env.engine.contract import NOBODY, NONE, PLAYING, Play, left_of, replaceable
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
from addams_env.games.reunion.state import GUESTS, LUCKY_SPIN, MAX_SPIN, MOVERS, RACE_PRIZE


@kernel
def deal(play: Play) -> None:
    state, rules = play.state, play.rules
    undealt = bits.below(rules.invitation_count)
    for seat in range(rules.players):
        card = chance.pick(play, undealt, events.INVITATION)
        undealt = bits.without(undealt, card)
        state.invitation[seat] = rules.invitations[card]
        state.position[seat], state.mover[seat] = rules.start, NONE
    for guest in range(GUESTS):
        for _ in range(rules.guest_copies[guest]):
            guests.return_guest(state, guest, 0)
    chance.shuffle(play, state.guest_pile, 0, state.guests_left, events.GUEST_PILE)
    for kind in range(rules.thing_kinds):
        state.unread[kind] = rules.thing_copies[kind]
        for _ in range(rules.thing_copies[kind]):
            state.thing_pile[state.things_unread] = kind
            state.things_unread += 1
    chance.shuffle(play, state.thing_pile, 0, state.things_unread, events.THING_PILE)
    state.food = state.rival = NOBODY
    ask(play, pieces.PICK_MOVER)


@inlined
def act(play: Play, action: int) -> None:
    """Carry out an answer, then play until a choice has two or more options."""
    if play.rules.board_count > 1:  # it will be observed next, and many don't fit in the cache
        prefetch(play.rules.edition, 0, pieces.EDITION_SIZE)
    play.state.options = 1 << action - FIRST_ACTION[play.state.choice]
    play_to_choice(play)


@inlined
def play_to_choice(play: Play) -> None:
    state = play.state
    while state.status == PLAYING:
        if state.choice != NONE:
            if bits.count(state.options) > 1:
                return
            choice, state.choice = state.choice, NONE
            if state.options:
                carry_out(play, choice, bits.lowest(state.options))
            if state.choice == pieces.PICK_MOVER:  # asked even when one mover is left
                return
        elif state.landed:
            follow_space(play)
        elif state.crowd and state.rival == NOBODY:
            ask(play, pieces.CROWD)
        else:
            spin_next(play)
    state.choice = NONE


@inlined
def ask(play: Play, choice: int) -> None:
    play.state.choice = choice
    play.state.options = options_of(play, choice)


@inlined
def carry_out(play: Play, choice: int, option: int) -> None:
    state, seat = play.state, play.state.player
    if choice == pieces.THIRTEEN:
        if option == FOOD_INSTEAD:
            guests.take_food(play, seat)
        else:
            use_spin(play, LUCKY_SPIN)
    elif choice == pieces.PICK_MOVER:
        pick_mover(play, option)
    elif choice == pieces.PICK_SQUARE:
        land(play, option)
    elif choice == pieces.PICK_RIVAL:
        start_race(play, left_of(play, seat, option + 1))
    elif choice == pieces.SEARCH:
        guests.take_from_pile(play, seat, option)
    elif choice == pieces.LOSE:
        note(play.log, events.LOSE, seat, option, 0)
        guests.discard(state, seat, option)
    else:
        take_or_bury(play, choice, option)


@inlined
def take_or_bury(play: Play, choice: int, option: int) -> None:
    state, seat = play.state, play.state.player
    places, guest = split_pair(option)
    owner = left_of(play, seat, places)
    if choice == pieces.BURY:
        note(play.log, events.BURY, seat, guest, owner)
        guests.discard(state, owner, guest)
    elif option != DECLINE:
        guests.steal(play, seat, owner, guest)
    elif options_of(play, choice) != 1 << DECLINE:
        note(play.log, events.DECLINE, seat, 0, 0)
    if choice == pieces.CROWD:
        state.crowd = 0


@inlined
def pick_mover(play: Play, mover: int) -> None:
    state = play.state
    note(play.log, events.MOVER, state.player, mover, 0)
    state.mover[state.player] = mover
    state.turn = state.player = left_of(play, state.player, 1)
    if state.mover[state.player] == NONE:
        ask(play, pieces.PICK_MOVER)
    else:
        state.turn = lowest_opening_spin(play)
        state.spin_again = True  # so the first turn is theirs


@inlined
def lowest_opening_spin(play: Play) -> int:
    """Everyone spins, and those tied for lowest spin again."""
    tied = bits.below(play.rules.players)
    while bits.count(tied) > 1:
        spinning, lowest = tied, MAX_SPIN + 1
        for seat in range(play.rules.players):
            if bits.has(spinning, seat):
                value = spin(play, seat)
                note(play.log, events.OPENING_SPIN, seat, value, 0)
                if value < lowest:
                    tied, lowest = 0, value
                if value == lowest:
                    tied |= 1 << seat
    return bits.lowest(tied)


@inlined
def spin(play: Play, seat: int) -> int:
    return chance.spin(play, seat, play.rules.spinner, play.rules.spinner_size, events.SPINNER)


@inlined
def spin_next(play: Play) -> None:
    """The other racer spins, or else a new turn starts."""
    state = play.state
    if state.cycles >= play.max_cycles:
        contract.truncate(play)
        return
    if state.rival != NOBODY:
        state.player = state.rival if state.player == state.turn else state.turn
    else:
        if not state.spin_again:
            state.turn = left_of(play, state.turn, 1)
        state.player = state.turn
        state.used_thing = state.used_trap_door = state.spin_again = False
    seat = state.player
    state.cycles += 1
    value = spin(play, seat)
    note(play.log, events.SPIN, seat, value, 0)
    was_nailed = bits.has(state.nailed, seat)
    state.nailed = bits.without(state.nailed, seat)
    if value == LUCKY_SPIN:
        ask(play, pieces.THIRTEEN)
    elif was_nailed:
        note(play.log, events.STUCK, seat, 0, 0)
    else:
        use_spin(play, value)


@inlined
def use_spin(play: Play, value: int) -> None:
    if play.state.rival != NOBODY:
        run_down_stairs(play, value)
    else:
        move(play, value)


@inlined
def move(play: Play, steps: int) -> None:
    """Each Pick Up 1 Guest passed on the way forwards draws a card."""
    state, rules, seat = play.state, play.rules, play.state.turn
    square = state.position[seat]
    while rules.to_pick_up[square] < steps:
        steps -= rules.to_pick_up[square]
        square = state.position[seat] = ahead(play, square, rules.to_pick_up[square])
        note(play.log, events.PASS, seat, square, 0)
        guests.draw_guests(play, seat, 1)
        if state.status != PLAYING:
            return
    land(play, ahead(play, square, steps))


@inlined
def ahead(play: Play, square: int, steps: int) -> int:
    square += steps if steps >= 0 else steps + play.rules.spaces
    while square >= play.rules.spaces:
        square -= play.rules.spaces
    return square


@inlined
def land(play: Play, square: int) -> None:
    state, seat = play.state, play.state.turn
    note(play.log, events.LAND, seat, square, 0)
    if play.rules.board[square] not in (pieces.STAIRS, pieces.CELLAR):
        state.crowd |= bits.without(seats_on(play, square), seat)
    state.position[seat] = square
    state.landed = True


@inlined
def seats_on(play: Play, square: int) -> int:
    seats = 0
    for seat in range(pieces.MAX_PLAYERS):  # a fixed count compiles to quicker code
        if play.state.position[seat] == square:
            seats |= 1 << seat
    return seats & bits.below(play.rules.players)


@inlined
def follow_space(play: Play) -> None:
    state, rules = play.state, play.rules
    state.landed = False
    instruction, amount = rules.board[state.position[state.turn]], 0
    if instruction == pieces.THING and not state.used_thing:
        card = read_thing(play)
        instruction, amount = rules.thing_effect[card], rules.thing_amount[card]
    obey(play, instruction, amount)


@inlined
def read_thing(play: Play) -> int:
    """The top Thing card is read aloud and goes to the bottom."""
    state = play.state
    card = state.thing_pile[state.thing_top]
    note(play.log, events.THING, state.turn, card, 0)
    state.used_thing = True
    state.thing_top = state.thing_top + 1 if state.thing_top + 1 < play.rules.thing_count else 0
    if state.things_unread > 0:
        state.things_unread -= 1
        state.unread[card] -= 1
    return card


@replaceable
def obey(play: Play, instruction: int, amount: int) -> None:
    """Do what a space or a Thing card says. Start, Stairs to Cellar and Cellar say nothing."""
    state, seat = play.state, play.state.turn
    if instruction == state.mover[seat] or instruction == pieces.CEMETERY:
        guests.look_through_pile(play, seat)
        ask(play, pieces.SEARCH)
    elif instruction < MOVERS or instruction == pieces.PICK_UP_GUEST:
        guests.draw_guests(play, seat, 1)
    elif instruction == pieces.DRAW_GUESTS:
        guests.draw_guests(play, seat, amount)
    elif instruction == pieces.FLIP_COIN:
        heads = 1 + chance.roll(play, 2, events.COIN_SIDE)
        note(play.log, events.COIN, seat, heads, 0)
        guests.draw_guests(play, seat, heads)
    elif instruction in (pieces.GRANNY, pieces.TAKE_FOOD):
        guests.take_food(play, seat)
    elif instruction == pieces.RETURN_FOOD:
        guests.return_food(play, seat)
    elif instruction == pieces.TRAP_DOOR and not state.used_trap_door:
        state.used_trap_door = True
        ask(play, pieces.PICK_SQUARE)
    elif instruction == pieces.LOSE_GUEST:
        ask(play, pieces.LOSE)
    elif instruction == pieces.BURY_GUEST:
        ask(play, pieces.BURY)
    elif instruction == pieces.STEAL_GUEST:
        ask(play, pieces.STEAL)
    elif instruction == pieces.GO_TO_STAIRS:
        ask(play, pieces.PICK_RIVAL)
    elif instruction == pieces.BED_OF_NAILS:
        note(play.log, events.NAILED, seat, 0, 0)
        state.nailed |= 1 << seat
    elif instruction == pieces.SPIN_AGAIN:
        state.spin_again = True
    elif instruction == pieces.MOVE:
        use_spin(play, amount)
    elif instruction == pieces.GO_TO:
        jump_to_next(play, amount)


@inlined
def jump_to_next(play: Play, space: int) -> None:
    square = ahead(play, play.state.position[play.state.turn], 1)
    while play.rules.board[square] != space:
        square = ahead(play, square, 1)
    land(play, square)


@inlined
def start_race(play: Play, rival: int) -> None:
    """The stairs aren't board spaces, so both racers count as on the Cellar from the start."""
    state = play.state
    note(play.log, events.RACE, state.turn, 0, rival)
    state.position[state.turn] = state.position[rival] = play.rules.cellar
    state.nailed = bits.without(state.nailed, rival)
    state.rival = state.player = rival  # as if the rival had just spun, so the other is next


@inlined
def run_down_stairs(play: Play, steps: int) -> None:
    state, seat = play.state, play.state.player
    side = 1 if seat == state.rival else 0
    if state.race_steps[side] + steps < play.rules.race_length:
        state.race_steps[side] += steps
        note(play.log, events.RACE_STEP, seat, state.race_steps[side], 0)
        return
    note(play.log, events.RACE_WON, seat, 0, 0)
    state.race_steps[0] = state.race_steps[1] = 0
    state.rival, state.player = NOBODY, state.turn
    guests.draw_guests(play, seat, RACE_PRIZE)
