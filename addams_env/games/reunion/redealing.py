"""From all that one seat has witnessed back to piles that would have shown it the same."""

from typing import Any

import numpy as np

from addams_env.engine.compile import compiled
from addams_env.engine.events import EVERYONE, UNSEEN
from addams_env.games.reunion import events
from addams_env.games.reunion.state import GUEST_NAMES, GUESTS
from addams_env.games.reunion.view import View

_SWAPS_PER_CARD = 20


def thing_pile(view: View, log: np.ndarray, rng: np.random.Generator) -> list[int]:
    """The Thing cards as shuffled: those read so far, and then the rest."""
    copies = np.array([card.copies for card in view.edition.thing_kinds], int)
    read = log["value"][log["kind"] == events.THING][: copies.sum()]
    unread = np.repeat(range(len(copies)), copies - np.bincount(read, minlength=len(copies)))
    return [*read.tolist(), *rng.permutation(unread).tolist()]


def guest_pile(view: View, log: np.ndarray, rng: np.random.Generator) -> list[int]:
    """The Guest cards as shuffled."""
    return _orders(view.edition.guest_copies, _possible_guests(view, log)[0], 1, rng)[0].tolist()


def restore_piles(
    worlds: np.ndarray, state: np.void, view: View, log: np.ndarray, rng: np.random.Generator
) -> None:
    """Lay both piles of imagined worlds as the viewer knows them. It is the worlds' seat 0."""
    size, players, seat = len(view.guest_pile), len(view.seats), int(state["player"])
    fits = _possible_guests(view, log)[1]
    worlds["guest_pile"][:, :size] = _orders(state["in_pile"], fits, len(worlds), rng)
    seen_by = np.roll(state["seen_by"], -int(state["guest_top"]))[:size].astype(int)  # all know it
    turned = (seen_by >> seat | seen_by << players - seat) & (1 << players) - 1
    worlds["seen_by"][:, :size] = np.where(seen_by == EVERYONE, EVERYONE, turned)
    things = np.roll(state["thing_pile"][: len(view.thing_pile)], -int(state["thing_top"]))
    unread = state["things_unread"]
    worlds["thing_pile"][:, unread : len(things)] = things[unread:]


def _orders(copies: Any, fits: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Piles of those `copies` of each guest, drawn about evenly from the orders that fit."""
    from scipy.optimize import linear_sum_assignment  # here, since it is slow to import

    cards = np.repeat(np.arange(GUESTS), copies)
    size, is_allowed = len(cards), fits[:, cards]
    orders = np.empty((count, size), np.int64)
    for order in orders:
        costs = np.where(is_allowed, rng.random((size, size)), np.inf)
        order[:] = cards[linear_sum_assignment(costs)[1]]
        # That order fits, but some are likelier than others. Random swaps even them out.
        compiled(_swap)(order, fits, rng.integers(size, size=(_SWAPS_PER_CARD * size, 2)))
    return orders


def _swap(order: np.ndarray, fits: np.ndarray, places: np.ndarray) -> None:
    """`fits` is places x guests, and `places` is swaps x 2."""
    for swap in range(len(places)):
        one, two = places[swap, 0], places[swap, 1]
        if fits[one, order[two]] and fits[two, order[one]]:
            order[one], order[two] = order[two], order[one]


def _possible_guests(view: View, log: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which guests could lie at each place of the pile: before the log's events, and now.

    It undoes the events, the last first. Each may tell more of the cards that it moved.
    """
    names, only = np.array(GUEST_NAMES), np.eye(GUESTS, dtype=bool)
    now = np.ones((len(view.guest_pile), GUESTS), bool)
    pile = list(now)  # from the top; writing to one of these writes to its row of `now`
    for card, seen in zip(pile, view.guest_pile, strict=True):
        card &= seen is None or names == seen
    needs = np.array([np.isin(names, s.invitation) & ~np.isin(names, s.guests) for s in view.seats])
    for kind, seat, guest, detail in log[["kind", "seat", "value", "detail"]].tolist()[::-1]:
        if kind == events.RETURN:
            pile.insert(0, pile.pop())
            pile[0] &= ~needs[seat] if guest == UNSEEN else only[guest]
        elif kind in (events.KEEP, events.FIND):
            for above in pile[:detail]:  # a search takes the topmost copy
                above[guest] = False
            pile.insert(detail, only[guest].copy())
            needs[seat, guest] = True
        elif kind in (events.LOSE, events.BURY):
            pile.pop()
            needs[seat if kind == events.LOSE else detail, guest] = False
        elif kind == events.STEAL:
            needs[seat, guest], needs[detail, guest] = True, False
    return np.array(pile, bool).reshape(-1, GUESTS), now
