"""The card table as one seat or a spectator may see it: the source of text and pictures."""

from dataclasses import dataclass

import numpy as np

from addams_env.engine.contract import NOBODY, NONE, PLAYING, WON
from addams_env.game import agent_name
from addams_env.games.cards.events import CARD_WORDS
from addams_env.games.cards.piles import cards_of
from addams_env.games.cards.state import KIND_NAMES

Card = str | None  # a kind, or None where the viewer can't know
ACTION_WORDS = {
    "flip": "flip the top card",
    "winner_first": "the winner's cards go under first",
    "loser_first": "the loser's cards go under first",
    **{f"play_{kind}": f"play {words}" for kind, words in CARD_WORDS.items()},
}


@dataclass(frozen=True)
class SeatView:
    pile: tuple[Card, ...]  # from the top
    hand: tuple[Card, ...]
    known_hand: tuple[str, ...]  # those of the hand that everyone knows
    chosen: Card  # a choice not yet revealed
    played: tuple[str, ...]  # in this duel, in order
    is_out: bool


@dataclass(frozen=True)
class View:
    viewer: int | None
    seats: tuple[SeatView, ...]
    duellists: tuple[int, int]
    battle: str | None  # the kind that wins it
    left_over: tuple[str, ...]  # from a duel that put both players out
    taker: int | None  # who is choosing the pick-up order
    duels: int  # finished so far
    is_over: bool
    winner: int | None

    @property
    def headline(self) -> str:
        if self.is_over:
            return "No winner" if self.winner is None else f"{agent_name(self.winner)} has won"
        if self.taker is not None:
            return f"{agent_name(self.taker)} takes the table and chooses the order"
        duel = " against ".join(map(agent_name, self.duellists))
        return f"{duel}, in a battle for {CARD_WORDS[self.battle]}" if self.battle else duel

    def __str__(self) -> str:
        lines = [f"Duel {self.duels + (not self.is_over)}: {self.headline}"]
        for number, seat in enumerate(self.seats):
            name = agent_name(number) + (" (you)" if number == self.viewer else "")
            if seat.is_out:
                lines.append(f"{name}: out")
                continue
            lines += [f"{name}:", f"  pile ({len(seat.pile)}): {_letters(seat.pile)}".rstrip()]
            if seat.hand:
                chosen = f", has chosen {_letters((seat.chosen,))}" if seat.chosen else ""
                lines.append(f"  hand: {_letters(seat.hand)}{chosen}")
            if seat.known_hand and number == self.viewer:
                lines.append(f"  known to all: {_letters(seat.known_hand)}")
            if seat.played:
                lines.append(f"  played: {_letters(seat.played)}")
        if self.left_over:
            lines.append(f"Left on the table: {_letters(self.left_over)}")
        lines.append("G(omez) > M(orticia) > C(hildren) > G, W(ild) > all. Piles are top first.")
        return "\n".join(lines)


def _letters(cards: tuple[Card, ...]) -> str:
    return " ".join(card[0].upper() if card else "?" for card in cards)


def view(state: np.void, players: int, has_hands: bool, viewer: int | None) -> View:
    table = [KIND_NAMES[card] for card in state["table"][: state["table_size"]]]
    left_over = int(state["left_over"])
    duellists = int(state["first"]), int(state["second"])
    played = {seat: tuple(table[left_over + side :: 2]) for side, seat in enumerate(duellists)}
    return View(
        viewer=viewer,
        seats=tuple(
            _seat_view(state, seat, played.get(seat, ()), has_hands, viewer)
            for seat in range(players)
        ),
        duellists=duellists,
        battle=None if state["battle"] == NONE else KIND_NAMES[state["battle"]],
        left_over=tuple(table[:left_over]),
        taker=None if state["taker"] == NOBODY else int(state["taker"]),
        duels=int(state["cycles"]),
        is_over=bool(state["status"] != PLAYING),
        winner=int(state["winner"]) if state["status"] == WON else None,
    )


def _seat_view(
    state: np.void, seat: int, played: tuple[str, ...], has_hands: bool, viewer: int | None
) -> SeatView:
    cards = cards_of(state, seat)
    hidden = 0 if viewer is None else int(state["unseen"][seat])
    pile = (None,) * hidden + tuple(KIND_NAMES[c] for c in cards[hidden:])
    sees_hand = viewer in (None, seat)
    known = _kinds(state["known_hand"][seat])
    seen = _kinds(state["hand"][seat]) if sees_hand else known
    hand = seen + (None,) * int(state["hand_size"][seat] - len(seen))
    choice = state["chosen"][seat]
    chosen = KIND_NAMES[choice] if has_hands and sees_hand and choice != NONE else None
    return SeatView(pile, hand, known, chosen, played, is_out=not (pile or hand or played))


def _kinds(counts: np.ndarray) -> tuple[str, ...]:
    pairs = zip(KIND_NAMES, counts.tolist(), strict=True)
    return tuple(kind for kind, count in pairs for _ in range(count))
