"""Arranges positions for tests. No other test file knows how a game's state is stored."""

import collections

import numba
import numpy as np

import addams_env
from addams_env.engine import chance
from addams_env.engine.contract import NOBODY, NONE
from addams_env.games.cards import state as cards
from addams_env.games.cards.piles import cards_of
from addams_env.games.reunion import actions as reunion_actions
from addams_env.games.reunion import state as reunion

LETTERS = "GMCW"  # Gomez, Morticia, Children, Wild
DECK = collections.Counter(G=11, M=11, C=11, W=6)


def card_table(name, piles, hands=(), first=0, **options):
    """A card game at the start of a duel, with every card in the piles and hands unseen.

    Piles are letters from the top, with one `*` somewhere for the rest of the deck.
    """
    table = addams_env.Table(addams_env.game(name, players=len(piles), **options), events=True)
    table.reset(0)
    state = table._states[0]
    rest = DECK - collections.Counter("".join([*piles, *hands]))
    piles = [pile.replace("*", "".join(rest.elements())) for pile in piles]
    hands = hands or [""] * len(piles)
    live = [seat for seat in range(len(piles)) if piles[seat] or hands[seat]]
    state["battle"], state["table_size"], state["left_over"], state["cycles"] = NONE, 0, 0, 0
    state["first"] = state["player"] = table.player = first
    state["second"] = live[(live.index(first) + 1) % len(live)]
    if name == "card_game_pickup":
        # Its flips follow only a pick-up, so the longest pile's last two cards are picked up.
        taker = max(live, key=lambda seat: len(piles[seat]))
        piles[taker], state["table"][:2] = piles[taker][:-2], _kinds(piles[taker][-2:])
        state["table_size"], state["left_over"], state["cycles"] = 2, 2, -1
        state["first"], state["second"] = live[live.index(first) - 1], first
        state["taker"] = state["player"] = table.player = taker
    for seat, (pile, hand) in enumerate(zip(piles, hands, strict=True)):
        _write_pile(state, seat, _kinds(pile))
        state["unseen"][seat] = len(pile)
        _write_hand(state, seat, _kinds(hand))
    state["on_table"] = np.bincount(state["table"][: state["table_size"]], minlength=cards.KINDS)
    assert table.as_batch().is_sound().all()
    table._history.clear()
    if name == "card_game_pickup":
        table.step(table.game.action_names.index("winner_first"))
        flips = table.events[table.events["kind"] == table.game.event_names.index("flip")]
        start = table.events.tolist().index(flips[0].item())
        table._history[:] = [(None, table.events[start:])]
    return table


def _kinds(letters):
    return [LETTERS.index(letter) for letter in letters]


def _write_pile(state, seat, kinds):
    state["pile_size"][seat] = len(kinds)
    cards = sum(kind + 1 << 3 * depth for depth, kind in enumerate(kinds))
    state["pile"][seat] = cards % 2**60, cards >> 60


def _write_hand(state, seat, kinds):
    state["hand"][seat] = [kinds.count(kind) for kind in range(cards.KINDS)]
    state["hand_size"][seat] = len(kinds)


def reunion_table(game, *, squares, guests, food, nailed, top_guests, spins, coins):
    """Family Reunion, played on from the start of seat 0's turn to the first question.

    Seat n has the n-th mover and the n-th Invitation, and the Thing cards lie as the edition lists
    them. `spins` has each seat's next spins, and `coins` the heads that the coin will show.
    """
    table, edition = addams_env.Table(game, events=True), game.edition
    table.reset(0)
    state = table._states[0]
    pile = collections.Counter(edition.guest_cards)
    for seat in range(game.players):
        held = guests.get(seat, ())
        pile.subtract(held)
        state["position"][seat], state["mover"][seat] = squares.get(seat, 0), seat
        state["invitation"][seat] = _guest_set(edition.invitations[seat])
        state["guests"][seat] = _guest_set(held)
        wanted = [edition.spinner.index(value) for value in spins.get(seat, ())]
        _wind(
            table._states, chance.FIRST_SEAT_STREAM + seat, len(edition.spinner), np.int64(wanted)
        )
    _wind(table._states, chance.TABLE_STREAM, 2, np.int64(coins) - 1)
    state["in_pile"] = [pile[guest] for guest in reunion.GUEST_NAMES]
    pile.subtract(top_guests)
    assert min(pile.values()) >= 0
    order = [reunion.GUEST_NAMES.index(guest) for guest in [*top_guests, *pile.elements()]]
    state["guest_pile"][: len(order)], state["guests_left"] = order, len(order)
    things = [kind for kind, card in enumerate(edition.thing_kinds) for _ in range(card.copies)]
    state["thing_pile"][: len(things)] = things
    state["food"] = NOBODY if food is None else food
    state["nailed"] = sum(1 << seat for seat in nailed)
    # The last seat's turn ends with nothing to take, which leaves no trace.
    state["turn"] = state["player"] = table.player = game.players - 1
    state["choice"], state["options"] = reunion.CROWD, 1 << reunion_actions.DECLINE
    table._history.clear()
    table.step(game.action_names.index("decline"))
    return table


def _guest_set(names):
    return sum(1 << reunion.GUEST_NAMES.index(name) for name in names)


@numba.njit
def _wind(states, stream, sides, wanted):
    """Wind a stream of luck on to where it gives the `wanted` rolls."""
    state = states[0]
    start = matched = 0
    while matched < len(wanted):
        start += 1
        chance.seek(state, stream, start)
        matched = 0
        while matched < len(wanted) and chance.next_below(state, stream, sides) == wanted[matched]:
            matched += 1
    chance.seek(state, stream, start)


def with_other_secrets(table, viewer, rng):
    """A copy with new luck, in which all that `viewer` can't know is shuffled."""
    twin = table.clone(seed=int(rng.integers(2**32)))
    shuffle = _shuffle_reunion if table.game.name == "family_reunion" else _shuffle_cards
    shuffle(twin._states[0], twin.game.players, viewer, rng)
    assert twin.as_batch().is_sound().all()
    return twin


def _shuffle_cards(state, players, viewer, rng):
    kinds = np.arange(cards.KINDS)
    others = [seat for seat in range(players) if seat != viewer and state["hand_size"][seat]]
    piles = [cards_of(state, seat) for seat in range(players)]
    hidden = [card for seat, pile in enumerate(piles) for card in pile[: state["unseen"][seat]]]
    for seat in others:
        hidden += kinds.repeat(state["hand"][seat] - state["known_hand"][seat]).tolist()
    rng.shuffle(hidden)
    for seat, pile in enumerate(piles):
        unseen = state["unseen"][seat]
        _write_pile(state, seat, [hidden.pop() for _ in range(unseen)] + pile[unseen:])
    for seat in others:
        hand = kinds.repeat(state["known_hand"][seat]).tolist()
        hand += [hidden.pop() for _ in range(state["hand_size"][seat] - len(hand))]
        _write_hand(state, seat, hand)
        if state["chosen"][seat] != NONE:
            state["chosen"][seat] = rng.choice(hand)


def _shuffle_reunion(state, _players, viewer, rng):
    slots = (int(state["guest_top"]) + np.arange(state["guests_left"])) % reunion.MAX_CARDS
    hidden = slots[state["seen_by"][slots] >> viewer & 1 == 0]
    state["guest_pile"][hidden] = rng.permutation(state["guest_pile"][hidden])
    unread = int(state["thing_top"]) + np.arange(state["things_unread"])
    state["thing_pile"][unread] = rng.permutation(state["thing_pile"][unread])


def table_with_an_index_out_of_bounds():
    """Its next step reads past the end of an array, inside a kernel."""
    game = addams_env.game("family_reunion")
    table = addams_env.Table(game)
    table.reset(0)
    table._states["player"] = table.player = reunion.MAX_PLAYERS
    return table
