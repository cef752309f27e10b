"""The three card games' declarations."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np
import pydantic

from addams_env.engine.layout import Field
from addams_env.errors import AddamsError
from addams_env.game import Game, Properties, Statistic, Topic
from addams_env.games.cards import (
    actions,
    counts,
    events,
    invariants,
    observation,
    position,
    redealing,
    rulebook,
    rules,
    sampling,
    state,
    unstated,
    view,
)
from addams_env.games.cards.deck import PRINTED_DECK, DeckOption
from addams_env.games.cards.view import ACTION_WORDS
from addams_env.options import Options


class TableOptions(Options):
    players: int = pydantic.Field(
        2, ge=state.MIN_PLAYERS, le=state.MAX_PLAYERS, description="The number of players."
    )
    deck: DeckOption = pydantic.Field(
        PRINTED_DECK,
        repr=False,
        description="The numbers of Gomez, Morticia, Children and Wild cards.",
    )
    observation: Literal["standard", "compact"] = pydantic.Field(
        "standard", repr=False, description="`compact` gives each card of a pile as one number."
    )

    @pydantic.model_validator(mode="after")
    def _check_cards(self) -> Self:
        if sum(self.deck) < self.players:
            raise AddamsError(
                f"deck {self.deck} doesn't have a card for each of {self.players} players"
            )
        return self


class PrintedOptions(TableOptions):
    pickup: Literal["random", "winner_first", "loser_first"] = pydantic.Field(
        "random", description="The order in which taken cards go under a pile."
    )


class HandOptions(PrintedOptions):
    hand_size: int = pydantic.Field(
        3, ge=1, le=state.MAX_HAND, description="The number of cards in a hand."
    )


class Cards(Game):
    """What the three share. Their settings alone tell the rules apart."""

    state_type = state.STATE
    setting_fields = state.SETTINGS
    event_names = events.EVENT_NAMES
    counted_events = ("flip", "battle", "take", "out")
    deal_sentence = "The cards are dealt."
    cycle_name = "duels"
    drawing_module = "addams_env.games.cards.drawing"
    position_type = position.CardPosition

    deal, act = staticmethod(rules.deal), staticmethod(rules.act)
    deal_rest = staticmethod(unstated.deal_rest)
    is_asked, legal_actions = staticmethod(actions.is_asked), staticmethod(actions.legal_actions)
    clear_observation = staticmethod(observation.clear_observation)
    write_observation = staticmethod(observation.write_observation)
    write_secrets = staticmethod(observation.write_secrets)
    imagine, is_sound = staticmethod(sampling.imagine), staticmethod(invariants.is_sound)

    @property
    def is_standard(self) -> bool:
        return self.options["deck"] == PRINTED_DECK  # trying out decks never compiles

    def settings(self) -> dict[str, Any]:
        order = self.options.get("pickup")
        pickup = state.CHOSEN if order is None else state.PICKUP_NAMES.index(order)
        return {
            "deck": counts.packed(self.options["deck"]),
            "cards": sum(self.options["deck"]),
            "hand_size": self.options.get("hand_size", 0),
            "pickup": pickup,
            "is_compact": self.options["observation"] == "compact",
        }

    def topics(self) -> list[Topic]:
        return [
            Topic(name, state.KIND_NAMES, changes_no_result=topic == events.PICKING_UP)
            for topic, name in enumerate(events.TOPIC_NAMES)
        ]

    def redeal(
        self, view: Any, log: np.ndarray, rng: np.random.Generator
    ) -> dict[int, Sequence[int]]:
        has_hands = "hand_size" in self.options
        return {events.DEALING: redealing.redeal(self.options["deck"], has_hands, view, log, rng)}

    def observation_fields(self) -> list[Field]:
        settings = self.settings()
        return observation.observation_fields(
            self.players, settings["hand_size"], settings["pickup"], settings["is_compact"]
        )

    def secret_fields(self) -> list[Field]:
        return observation.secret_fields(self.players, self.settings()["hand_size"])

    def view(self, state: np.void, viewer: int | None) -> view.View:
        return view.view(state, self.players, "hand_size" in self.options, viewer)

    def is_out(self, state: np.void, seat: int) -> bool:
        return self.view(state, None).seats[seat].is_out

    def menu(self, view: Any, actions: Sequence[str]) -> dict[int, str]:
        return super().menu(view, [ACTION_WORDS[action] for action in actions])

    def rulebook(self) -> str:
        option = self.options.get
        deck = self.options["deck"]
        return rulebook.rulebook(self.players, deck, option("hand_size"), option("pickup"))

    def describe_own_event(self, kind: int, who: str, value: int | None, detail: int) -> str:
        return events.describe(kind, who, value)

    def statistics(self, log: np.ndarray, games: int) -> dict[str, Statistic]:
        flips, battles, takes, outs = (
            log["kind"] == kind for kind in (events.FLIP, events.BATTLE, events.TAKE, events.OUT)
        )
        # A duel ends when its table is taken, or when both players go out and nobody takes it.
        ends = takes | (outs & np.roll(flips | battles, 1))
        pairs = np.diff(np.cumsum(flips)[ends], prepend=0) // 2
        fought = pairs[np.diff(np.cumsum(battles)[ends], prepend=0) > 0]
        return {
            "battles_per_game": Statistic("per_game", "Battles", fought),
            "battle_length": Statistic("lengths", "Battle length", fought, ["pairs of cards"]),
        }


class CardGame(Cards):
    name = "card_game"
    options_type = PrintedOptions
    properties = Properties(has_choices=False, is_simultaneous=True, hides_information=True)

    def choices(self) -> list[str]:
        return ["flip"]


class CardGamePickup(Cards):
    name = "card_game_pickup"
    options_type = TableOptions
    properties = Properties(hides_information=True)

    def choices(self) -> list[str]:
        return ["winner_first", "loser_first"]  # numbered as the orders are


class CardGameHand(Cards):
    name = "card_game_hand"
    options_type = HandOptions
    properties = Properties(is_simultaneous=True, hides_information=True, has_secrets=True)

    def choices(self) -> list[str]:
        return list(self.targets())

    def targets(self) -> dict[str, dict[str, int]]:
        return {f"play_{name}": {observation.KIND: n} for n, name in enumerate(state.KIND_NAMES)}
