"""Scenes of Family Reunion, on a board with every kind of space."""

from play import Scene
from positions import reunion_table

import addams_env
from addams_env.games.reunion.state import GUEST_NAMES, MOVER_NAMES

DEXTER, LUMPY, IT, ARM, LOIS, OPHELIA = GUEST_NAMES
# Seat 0 plays Gomez and needs DEXTER, LUMPY, IT and ARM.
# Seat 1 plays Morticia and needs LUMPY, IT, ARM and LOIS.
# Seat 2 plays Fester and needs IT, ARM, LOIS and OPHELIA.
BOARD = (
    *("start", *MOVER_NAMES, "granny", "take_food", "flip_coin", "lose_guest", "cemetery"),
    *("bury_guest", "stairs", "cellar", "bed_of_nails", "go_to_stairs", "trap_door", "thing"),
    *("granny", "thing", "trap_door", "stairs", "stairs", "pick_up_guest", "stairs"),
)
at = BOARD.index


class Reunion(Scene):
    @property
    def seats(self):
        return self.view().seats

    @property
    def food(self):
        return next((number for number, seat in enumerate(self.seats) if seat.has_food), None)

    def guests(self, seat):
        return set(self.seats[seat].guests)

    def pile(self, viewer=None):
        return list(self.view(viewer).guest_pile)

    def fall_to(self, square):
        return self.play(f"go_to_{square}_{BOARD[square]}")


def edition(**changes):
    return {**addams_env.load_edition().to_dict(), "board": BOARD, **changes}


def scene(
    spins, *, players=3, squares=(), guests=(), food=None, nailed=(), top=(), coins=(), **changes
):
    """Seat 0 is to spin. The game stops once the `spins`, listed by seat, are played out."""
    cycles = sum(map(len, spins.values()))
    game = addams_env.game(
        "family_reunion", players=players, max_cycles=cycles, edition=edition(**changes)
    )
    arranged = {"squares": dict(squares), "guests": dict(guests), "food": food, "nailed": nailed}
    return Reunion(reunion_table(game, top_guests=top, spins=spins, coins=coins, **arranged))


def landing_on(space, then=(), squares=(), **position):
    """Seat 0 spins a 1 and lands on the first such space. `then` has each seat's later spins."""
    spins = {**dict(then), 0: [1, *dict(then).get(0, ())]}
    return scene(spins, squares={0: (at(space) - 1) % len(BOARD), **dict(squares)}, **position)


def reading(effect, then=(), **position):
    """Seat 0 lands on a Thing space and reads a card, given as its effect or as a dict."""
    card = {"effect": effect} if isinstance(effect, str) else effect
    return landing_on("thing", then, thing_cards=[card], **position)
