"""The rules in words, for one edition. They leave out the spaces and cards that it lacks."""

from addams_env.games.reunion.edition import Edition, ThingCard
from addams_env.games.reunion.events import counted, thing_title, title
from addams_env.games.reunion.state import LUCKY_SPIN, MOVER_NAMES

_SEARCH = "You see the whole Guest pile, and pick out one guest whom you need."
_FOOD = "Take the Food from whoever has it."
_INSTRUCTIONS = {
    "thing": "The next Thing card is shown, acts on you, and goes under its pile. Once a spin.",
    "pick_up_guest": "Draw a Guest card, also when you pass this space forwards.",
    "flip_coin": "Draw one Guest card or two, with even chances.",
    "granny": _FOOD,
    "take_food": _FOOD,
    "trap_door": "You choose where to land next, except on a Trap Door. Once a spin.",
    "lose_guest": "You must give up a guest, who goes under the pile.",
    "bury_guest": "You must pick a guest of another player, who goes under the pile.",
    "cemetery": _SEARCH,
    "bed_of_nails": "On your next turn, you move only if you spin 13.",
    "go_to_stairs": (
        "Choose a rival. You spin in turn, you first, and the first to go {steps} down the stairs "
        "draws three Guest cards. Both then stand on the Cellar."
    ),
    "steal_guest": "You may take a guest whom you need from any player.",
    "return_food": "If you have the Food, it goes back to Granny.",
    "spin_again": "Take another turn after this one.",
}


def rulebook(players: int, edition: Edition) -> str:
    guests = ", ".join(f"{copies} {title(name)}" for name, copies in edition.guest_cards.items())
    rules = [
        "Each player first chooses a family member to play as. The lowest spin starts.",
        f"On your turn you spin one of {', '.join(map(str, edition.spinner))}, each as likely. "
        "You move that far round the board, towards the higher numbers, and follow the space.",
        f"The shuffled Guest pile starts with {guests}. You keep a drawn guest only if you need "
        "them: they are on your Invitation, and not yet yours. Any other goes to the bottom, "
        "seen by you alone.",
        "Two's a Crowd: if you land where another player stands, follow the space, and then you "
        "may take a guest whom you need from them. Not on Stairs to Cellar or the Cellar.",
    ]
    if LUCKY_SPIN in edition.spinner:
        rules.append("On a 13, in a race too, you may take the Food instead of moving.")
    if things := [f"{card.copies} x {thing_title(card)}" for card in _in_play(edition)]:
        rules.append(
            f"The shuffled Thing pile has {', '.join(things)}. A jump goes to the next such space "
            "ahead, and passes nothing. After a move or a jump, follow the space. A card that is "
            "named after a space acts as that space does, but you don't go there."
        )
    rules.append("Spins, draws and forced choices play themselves. A ? is a card you haven't seen.")
    aim = (
        f"This is a board game for {players} players. Win by being the first to hold both the Food "
        "and the four guests on your Invitation. Granny has the Food at first. What follows "
        "joins the printed rules with this library's rulings. The board, spinner and cards are "
        "those of the edition in play, and may not be those of the real box."
    )
    spaces = "\n- ".join(["What the spaces and cards do:", *_instructions(edition)])
    return "\n- ".join([aim, *rules]) + "\n" + spaces


def _in_play(edition: Edition) -> list[ThingCard]:
    return edition.thing_kinds if "thing" in edition.board else []


def _instructions(edition: Edition) -> list[str]:
    used = {*edition.board, *(card.effect for card in _in_play(edition))}
    steps = counted(edition.race_length, "step")
    lines = [f"{title(n)}: {w.format(steps=steps)}" for n, w in _INSTRUCTIONS.items() if n in used]
    if family := [title(name) for name in MOVER_NAMES if name in used]:
        lines.insert(0, f"{', '.join(family)}: Draw a Guest card, unless you play as them.")
        lines.insert(1, f"The family member whom you play as: {_SEARCH}")
    return [*lines, "The other spaces do nothing."]
