"""From all that one seat has witnessed back to a deal that would have shown it the same."""

from collections import Counter, deque

import numpy as np

from addams_env.engine.events import UNSEEN
from addams_env.games.cards import events
from addams_env.games.cards.deck import Deck
from addams_env.games.cards.view import View


def redeal(
    deck: Deck, has_hands: bool, view: View, log: np.ndarray, rng: np.random.Generator
) -> list[int]:
    """The kinds in the order dealt. A card played from a hidden hand may be any that it drew."""
    players, dealt = len(view.seats), {}
    # Each seat's places in the deal: those still in its pile, and those drawn in secret.
    piles = [deque(range(seat, sum(deck), players)) for seat in range(players)]
    hidden: list[list[int]] = [[] for _ in range(players)]
    known: list[Counter[int]] = [Counter() for _ in range(players)]
    leaves_pile = events.DRAW if has_hands else events.FLIP
    for kind, seat, card in log[["kind", "seat", "value"]].tolist():
        if kind == leaves_pile:
            if not piles[seat]:
                known[seat][card] += 1
            elif card == UNSEEN:
                hidden[seat].append(piles[seat].popleft())
            else:
                dealt[piles[seat].popleft()] = card
        elif kind == events.FLIP and seat != view.viewer:
            if known[seat][card]:
                known[seat][card] -= 1
            else:
                dealt[hidden[seat].pop(rng.integers(len(hidden[seat])))] = card
    left = Counter(dict(enumerate(deck))) - Counter(dealt.values())
    rest = iter(rng.permutation(list(left.elements())).tolist())
    return [dealt[place] if place in dealt else next(rest) for place in range(sum(deck))]
