"""Family Reunion's kinds of event and of chance, and a sentence for each event."""

import functools

from addams_env.engine.contract import NOBODY
from addams_env.engine.events import COMMON_EVENTS
from addams_env.game import Topic, agent_name
from addams_env.games.reunion.edition import Edition, ThingCard
from addams_env.games.reunion.state import GUEST_NAMES, MOVER_NAMES

# name: (what `value` is, sentence). `detail` is another seat, or in `find` a depth.
_SENTENCES = {
    "mover": ("mover", "{who} plays as {value}."),
    "opening_spin": ("number", "{who} spins {value} to see who starts."),
    "spin": ("number", "{who} spins {value}."),
    "stuck": ("number", "{who} stays on the Bed of Nails."),
    "land": ("square", "{who} lands on {value}."),
    "pass": ("square", "{who} passes {value}."),
    "thing": ("thing", "{who} reads a Thing card: {value}."),
    "coin": ("coin", "{who} flips the coin: {value}."),
    "keep": ("guest", "{who} draws and keeps {value}."),
    "return": ("guest", "{who} draws {value} and puts it back at the bottom."),
    "search": ("number", "{who} looks through the Guest pile."),
    "find": ("guest", "{who} takes {value} from {depth}."),
    "lose": ("guest", "{who} loses {value}."),
    "bury": ("guest", "{who} buries {other}'s {value}."),
    "steal": ("guest", "{who} takes {value} from {other}."),
    "decline": ("number", "{who} declines to take a guest."),
    "food": ("number", "{who} takes the Food from {other}."),
    "return_food": ("number", "{who} gives the Food back to Granny."),
    "nailed": ("number", "{who} will need a 13 to move next turn."),
    "race": ("number", "{who} races {other} down the stairs."),
    "race_step": ("steps", "{who} is {value} down the stairs."),
    "race_won": ("number", "{who} reaches the Cellar first."),
}
EVENT_NAMES = (*COMMON_EVENTS, *_SENTENCES)
(
    MOVER, OPENING_SPIN, SPIN, STUCK, LAND, PASS, THING, COIN, KEEP, RETURN, SEARCH, FIND,
    LOSE, BURY, STEAL, DECLINE, FOOD, RETURN_FOOD, NAILED, RACE, RACE_STEP, RACE_WON,
) = range(len(COMMON_EVENTS), len(EVENT_NAMES))  # fmt: skip

INVITATION, GUEST_PILE, THING_PILE, SPINNER, COIN_SIDE = range(5)  # as in `topics`

_COIN_SIDES = {1: "Head, for one card", 2: "Heads, for two cards"}
_TITLES = {
    "fester": "Uncle Fester",
    "donald_and_dexter": "Donald & Dexter",
    "stairs": "Stairs to Cellar",
    "pick_up_guest": "Pick Up 1 Guest",
    "lose_guest": "Lose One Guest",
    "take_food": "Take the Food",
    "bury_guest": "Bury a Guest",
    "steal_guest": "Steal a Guest",
    "return_food": "Return the Food",
}


@functools.lru_cache
def title(name: str) -> str:
    """`bed_of_nails` as `Bed of Nails`."""
    words = (w if w in ("of", "to") else w.title() for w in name.split("_"))
    return _TITLES.get(name) or " ".join(words)


def counted(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def thing_title(card: ThingCard) -> str:
    if card.spaces:
        return f"Move {abs(card.spaces)} {'Ahead' if card.spaces > 0 else 'Back'}"
    if card.count:
        return f"Draw {counted(card.count, 'Guest')}"
    return f"Jump to {title(card.space)}" if card.space else title(card.effect)


def topics(edition: Edition) -> list[Topic]:
    return [
        Topic("invitation", [" + ".join(invited) for invited in edition.invitations]),
        Topic("guest_pile", GUEST_NAMES),
        Topic("thing_pile", [thing_title(card) for card in edition.thing_kinds]),
        Topic("spin"),
        Topic("coin", list(_COIN_SIDES.values())),
    ]


def describe(edition: Edition, kind: int, who: str, value: int | None, detail: int) -> str:
    meaning, sentence = _SENTENCES[EVENT_NAMES[kind]]
    if value is None:
        shown = "a card"
    elif meaning == "square":
        shown = f"{title(edition.board[value])} (square {value})"
    elif meaning == "thing":
        shown = thing_title(edition.thing_kinds[value])
    elif meaning == "coin":
        shown = _COIN_SIDES[value]
    elif meaning == "steps":
        shown = counted(value, "step")
    elif meaning == "number":
        shown = str(value)
    else:
        shown = title((GUEST_NAMES if meaning == "guest" else MOVER_NAMES)[value])
    other = "Granny" if detail == NOBODY else agent_name(detail)
    depth = f"under {counted(detail, 'other card')}" if detail else "the top of the pile"
    return sentence.format(who=who, value=shown, depth=depth, other=other)
