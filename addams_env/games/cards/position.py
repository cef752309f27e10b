"""A card game's position as plain data."""

import collections
import itertools
from collections.abc import Sequence
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ValidationInfo, model_validator

from addams_env.engine.contract import NOBODY, NONE, agent_name
from addams_env.games.cards import rules
from addams_env.games.cards.piles import set_cards
from addams_env.games.cards.state import CARDS, CHOSEN, KIND_NAMES, KINDS, STATE
from addams_env.position import ANY, Position, Seat, game_of, pieces, require
from addams_env.support.checks import tidy_name, unknown
from addams_env.support.files import Schema

_LETTERS = {name[0]: name for name in KIND_NAMES}  # as the text view shows them


def _read_card(typed: Any) -> str:
    name = tidy_name(typed) if isinstance(typed, str) else ""
    name = _LETTERS.get(name, name)
    if name not in KIND_NAMES:
        raise ValueError(unknown("card", typed, KIND_NAMES))
    return name


def _split(typed: Any) -> Any:
    if not isinstance(typed, str):
        return typed
    return [int(word) if word.isdecimal() else word for word in typed.replace(",", " ").split()]


Card = Annotated[str, BeforeValidator(_read_card)]
CardOrAny = Annotated[str, BeforeValidator(lambda c: ANY if c == ANY else _read_card(c))]
Named = Annotated[tuple[Card, ...], pieces("cards", CARDS), BeforeValidator(_split)]
Cards = Annotated[
    tuple[CardOrAny, ...], pieces("cards", CARDS, may_be_dealt=True), BeforeValidator(_split)
]


class SeatCards(Schema):
    hand: Cards | None = None
    known_hand: Named = ()
    chosen: Card | None = None
    played: Named = ()
    unseen_pile: Cards | None = None
    seen_pile: Cards | None = None


class CardPosition(Position):
    state_type = STATE

    first: Seat = 0
    second: Seat | None = None
    left_over: Named = ()
    player_0: SeatCards | None = None
    player_1: SeatCards | None = None
    player_2: SeatCards | None = None
    player_3: SeatCards | None = None

    @model_validator(mode="after")
    def _end_at_the_limit(self, info: ValidationInfo) -> Self:
        """`cycles` counts the duels that are over, so after `max_cycles` of them none goes on."""
        if self.cycles != game_of(info).max_cycles or self.is_over or self.plays_past_limit:
            return self
        return self.model_copy(update={"truncated": True})

    @classmethod
    def describe_pieces(cls, game: Any, state: np.void) -> dict[str, Any]:
        view = game.view(state, None)
        data = dict(zip(("first", "second"), map(agent_name, view.duellists), strict=True))
        seats: dict[str, dict[str, Any]] = {}
        for number, seat in enumerate(view.seats):
            unseen, known = state["unseen"][number], state["known_hand"][number]
            hand = {"hand": list(seat.hand), "known_hand": np.repeat(KIND_NAMES, known).tolist()}
            seats[agent_name(number)] = {
                **(hand if seat.hand else {}),
                **({"chosen": seat.chosen} if seat.chosen else {}),
                "played": list(seat.played),
                "unseen_pile": list(seat.pile[:unseen]),
                "seen_pile": list(seat.pile[unseen:]),
            }
        return {**data, "left_over": list(view.left_over), **seats}

    def arrange(self, game: Any, state: np.void) -> None:
        seats = [getattr(self, agent_name(n)) or SeatCards() for n in range(game.players)]
        seats = self._share_out(game, seats)
        state["chosen"], state["taker"], state["battle"] = NONE, NOBODY, NONE
        for number, seat in enumerate(seats):
            _arrange_seat(game, state, number, seat)
        if self.winner is None:
            self._arrange_duel(game, state, seats)
        else:
            held = state["pile_size"][self.winner] + state["hand_size"][self.winner]
            require(held == sum(_deck(game).values()), "winner", "must hold every card")
            state["first"] = state["second"] = state["player"] = self.winner

    def _share_out(self, game: Any, seats: list[SeatCards]) -> list[SeatCards]:
        """The seats with every hand and pile given. Those with no pile are evened out."""
        deck, hand_size = _deck(game), game.settings()["hand_size"]
        hands = [list(seat.known_hand if seat.hand is None else seat.hand) for seat in seats]
        unseen = [list(seat.unseen_pile or ()) for seat in seats]
        cards = collections.Counter(self.left_over)
        for seat, hand, top in zip(seats, hands, unseen, strict=True):
            if seat.hand is None and (top or seat.seen_pile):
                hand += [ANY] * (hand_size - len(hand))
            cards.update([*hand, *top, *(seat.seen_pile or ()), *seat.played])
        for kind, copies in deck.items():
            require(
                cards[kind] <= copies, "cards", f"{cards[kind]} are {kind}, of a deck's {copies}"
            )
        spare = sum(deck.values()) - cards.total()
        takers = [n for n, s in enumerate(seats) if s.unseen_pile is None and s.seen_pile is None]
        cause = (
            f"hands, piles and table hold {cards.total()}, and the deck has {sum(deck.values())}"
        )
        require(spare == 0 or (spare > 0 and takers), "cards", cause)
        for _ in range(spare):
            number = min(takers, key=lambda n: len([*hands[n], *unseen[n], *seats[n].played]))
            has_room = seats[number].hand is None and len(hands[number]) < hand_size
            (hands if has_room else unseen)[number].append(ANY)
        return [
            seat.model_copy(update={"hand": tuple(hand), "unseen_pile": tuple(top)})
            for seat, hand, top in zip(seats, hands, unseen, strict=True)
        ]

    def _arrange_duel(self, game: Any, state: np.void, seats: list[SeatCards]) -> None:
        live = np.flatnonzero(state["pile_size"] + state["hand_size"]).tolist()
        present = [n for n, seat in enumerate(seats) if n in live or seat.played]
        first, second = self._duellists(game.players, present)
        for number, seat in enumerate(seats):
            key, is_duelling = agent_name(number), number in (first, second)
            require(is_duelling or not seat.played, f"{key}.played", "this seat is not in a duel")
            cause = "only the first duellist can have a choice that is not yet revealed"
            require(not seat.chosen or (is_duelling and number == first), f"{key}.chosen", cause)
        ours, theirs = seats[first].played, seats[second].played
        cause = f"must be as many cards as {agent_name(first)} has played, which is {len(ours)}"
        require(len(ours) == len(theirs), f"{agent_name(second)}.played", cause)
        if self.left_over:
            cause = "must be the pairs of a duel that settled nothing and put both players out"
            is_pairs = len(self.left_over) % 2 == 0 and _outcome(game, self.left_over) is None
            require(is_pairs and len(present) <= game.players - 2, "left_over", cause)
        duel = [card for pair in zip(ours, theirs, strict=True) for card in pair]
        table = _kinds([*self.left_over, *duel])
        state["table"][: len(table)], state["table_size"] = table, len(table)
        state["on_table"], state["left_over"] = _counted(table), len(self.left_over)
        state["first"], state["second"] = first, second
        ended_between_duels = self.is_over and not duel and len(live) > 1
        if game.settings()["pickup"] == CHOSEN and not ended_between_duels:
            state["taker"] = state["player"] = self._taker(game, duel, (first, second), live)
            return
        key = f"{agent_name(first)}.played"
        require(_outcome(game, duel) is None, key, "these cards have settled the duel already")
        for key, duellist in (("first", first), ("second", second)):
            require(duellist in live, key, f"{agent_name(duellist)} has no card to play")
        state["battle"] = KIND_NAMES.index(duel[0]) if duel else NONE
        waiting = [second] if seats[first].chosen else [first, second]
        state["player"] = self._checked_player(waiting)

    def _duellists(self, players: int, present: list[int]) -> tuple[int, int]:
        to_the_left = [(self.first + places) % players for places in range(1, players)]
        following = next((seat for seat in to_the_left if seat in present), to_the_left[0])
        second = following if self.second is None else self.second
        passed = itertools.takewhile(lambda seat: seat != second, to_the_left)
        cause = f"must be the next seat to the left of `first` with cards: {agent_name(following)}"
        require(second != self.first and set(passed).isdisjoint(present), "second", cause)
        return self.first, second

    def _taker(
        self, game: Any, duel: list[str], duellists: tuple[int, int], live: list[int]
    ) -> int:
        key, outcome = f"{agent_name(self.first)}.played", _outcome(game, duel)
        left = [seat for seat in duellists if seat in live]
        if outcome is not None:
            require(outcome >= len(duel) - 2, key, "the duel was settled before these cards' end")
            takers = [duellists[outcome % 2]]
        elif duel and hasattr(game, "wins"):
            takers = list(duellists)
        else:  # by running out of cards
            takers = left if duel else live if self.left_over and not left else []
            cause = "the only choice follows a duel, so give the cards that have settled one"
            require(len(takers) == 1, key, cause)
        return self._checked_player(takers)

    def _checked_player(self, possible: list[int]) -> int:
        cause = f"the seat to act here is {' or '.join(map(agent_name, possible))}"
        require(self.player in (None, *possible), "player", cause)
        return possible[0] if self.player is None else self.player


def _arrange_seat(game: Any, state: np.void, number: int, seat: SeatCards) -> None:
    hand, unseen, name = seat.hand or (), seat.unseen_pile or (), agent_name(number)
    pile, size = [*unseen, *(seat.seen_pile or ())], game.settings()["hand_size"]
    limit = f"holds {size} at most" if size else "is not part of this game"
    require(len(hand) <= size, f"{name}.hand", f"has {len(hand)} cards, and a hand {limit}")
    cause = f'must be full while there is a pile: give {size} cards, with "?" for any, or no pile'
    require(len(hand) == size or not pile, f"{name}.hand", cause)
    is_held = collections.Counter(seat.known_hand) <= collections.Counter(hand)
    require(is_held, f"{name}.known_hand", "must be cards that `hand` names")
    require(seat.chosen in (None, *hand), f"{name}.chosen", "must be a card that `hand` names")
    set_cards(state, number, _kinds(pile))
    state["unseen"][number], state["hand_size"][number] = len(unseen), len(hand)
    state["hand"][number] = _counted(_kinds(hand))
    state["known_hand"][number] = _counted(_kinds(seat.known_hand))
    state["chosen"][number] = KIND_NAMES.index(seat.chosen) if seat.chosen else NONE


def _outcome(game: Any, duel: Sequence[str]) -> int | None:
    """Which card first wins its pair. Python can't ask a variant that has its own `wins`."""
    cards = [] if hasattr(game, "wins") else _kinds(duel)
    for index, card in enumerate(cards):
        battle = cards[0] if index >= rules.PAIR else NONE
        if rules.wins(None, card, cards[index ^ 1], battle):  # type: ignore[arg-type]
            return index
    return None


def _deck(game: Any) -> dict[str, int]:
    return dict(zip(KIND_NAMES, game.options["deck"], strict=True))


def _kinds(names: Sequence[str]) -> list[int]:
    return [NONE if name == ANY else KIND_NAMES.index(name) for name in names]


def _counted(kinds: list[int]) -> list[int]:
    return [kinds.count(kind) for kind in range(KINDS)]
