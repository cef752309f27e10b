"""From all that one seat has witnessed back to piles that would have shown it the same."""

import numpy as np

from addams_env.engine.events import UNSEEN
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
    """The Guest cards as shuffled, drawn about evenly from the orders that fit."""
    from scipy.optimize import linear_sum_assignment  # here, since it is slow to import

    copies = [view.edition.guest_cards.get(guest, 0) for guest in GUEST_NAMES]
    cards = np.repeat(range(GUESTS), copies)
    fits = _possible_guests(view, log, len(cards))
    costs = np.where(fits[:, cards], rng.random((len(cards), len(cards))), np.inf)
    order, allowed = cards[linear_sum_assignment(costs)[1]].tolist(), fits.tolist()
    # That order fits, but some are likelier than others. Random swaps even them out.
    for one, two in rng.integers(len(cards), size=(_SWAPS_PER_CARD * len(cards), 2)).tolist():
        if allowed[one][order[two]] and allowed[two][order[one]]:
            order[one], order[two] = order[two], order[one]
    return order


def _possible_guests(view: View, log: np.ndarray, count: int) -> np.ndarray:
    """For each place of the shuffled pile, which guests could have lain there."""
    fits, only = np.ones((count, GUESTS), bool), np.eye(GUESTS, dtype=bool)
    pile = list(fits)  # from the top; writing to one of these writes to its row of `fits`
    needs = np.array([np.isin(GUEST_NAMES, seat.invitation) for seat in view.seats])
    for kind, seat, guest, detail in log[["kind", "seat", "value", "detail"]].tolist():
        if kind == events.RETURN:
            pile.append(pile.pop(0))
            pile[-1] &= ~needs[seat] if guest == UNSEEN else only[guest]
        elif kind in (events.KEEP, events.FIND):
            for above in pile[:detail]:  # a search takes the topmost copy
                above[guest] = False
            pile.pop(detail)[~only[guest]] = False
            needs[seat, guest] = False
        elif kind in (events.LOSE, events.BURY):
            pile.append(only[guest].copy())
            needs[seat if kind == events.LOSE else detail, guest] = True
        elif kind == events.STEAL:
            needs[seat, guest], needs[detail, guest] = False, True
    for card, seen in zip(pile, view.guest_pile, strict=True):
        if seen is not None:
            card[~only[GUEST_NAMES.index(seen)]] = False
    return fits
