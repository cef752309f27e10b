"""The card game's kinds of event and of chance, and a sentence for each event."""

from addams_env.engine.events import COMMON_EVENTS
from addams_env.games.cards.state import KIND_NAMES

# name: sentence. `value` is a kind of card, except in `take`, where it is a number of cards.
_SENTENCES = {
    "flip": "{who} shows {card}.",
    "battle": "Battle! It takes {card} to win.",
    "take": "{who} takes {value} cards.",
    "put_under": "{who} puts {card} under the pile.",
    "draw": "{who} draws {card}.",
    "out": "{who} is out.",
}
EVENT_NAMES = (*COMMON_EVENTS, *_SENTENCES)
FLIP, BATTLE, TAKE, PUT_UNDER, DRAW, OUT = range(len(COMMON_EVENTS), len(EVENT_NAMES))

TOPIC_NAMES = ("deal", "pick_up")  # of chance
DEALING, PICKING_UP = range(len(TOPIC_NAMES))

CARD_WORDS = dict(zip(KIND_NAMES, ("Gomez", "Morticia", "the Children", "a Wild"), strict=True))


def describe(kind: int, who: str, value: int | None) -> str:
    card = "a card" if value is None or kind == TAKE else CARD_WORDS[KIND_NAMES[value]]
    return _SENTENCES[EVENT_NAMES[kind]].format(who=who, card=card, value=value)
