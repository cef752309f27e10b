"""Family Reunion, a test for each printed rule. reunion.py says whom each seat needs."""

import numpy as np
import pytest
from play import random_positions
from reunion import (
    ARM,
    BOARD,
    DEXTER,
    IT,
    LOIS,
    LUMPY,
    MOVER_NAMES,
    OPHELIA,
    Reunion,
    at,
    landing_on,
    reading,
    scene,
)

import addams_env


def dealt(seed=0, **options):
    return Reunion(next(random_positions(addams_env.game("family_reunion", **options), seed)))


class TestSetUp:
    @pytest.mark.parametrize("players", range(2, 7))
    def test_everyone_is_on_start_with_an_invitation_and_granny_has_the_food(self, players):
        game = dealt(players=players)
        assert [(seat.position, seat.guests) for seat in game.seats] == [(0, ())] * players
        invitations = {frozenset(seat.invitation) for seat in game.seats}
        assert len(invitations) == players
        assert invitations <= set(map(frozenset, game.table.game.edition.invitations))
        assert game.food is None

    def test_both_piles_lie_face_down(self):
        view = dealt().view(0)
        assert (view.guest_pile, view.thing_pile) == ((None,) * 24, (None,) * 20)

    def test_both_piles_are_shuffled(self):
        games = addams_env.batch("family_reunion", 4000, seed=0)
        games.reset()
        things = [card.copies for card in games.game.edition.thing_kinds]
        for field, copies in (("guest_order", [4] * 6), ("thing_order", things)):
            pile = games.game.state_layout.read(games.state(), field)
            for kind, count in enumerate(copies):
                assert np.abs((pile == kind).mean(axis=0) - count / sum(copies)).max() < 0.03

    def test_each_player_chooses_a_different_family_member(self):
        game = dealt(players=2).play("mover_lurch")
        assert game.offered(1) == {f"mover_{name}" for name in MOVER_NAMES if name != "lurch"}
        assert [seat.mover for seat in game.play("mover_fester").seats] == ["lurch", "fester"]


class TestPlaying:
    @pytest.mark.parametrize("seed", range(10))
    def test_the_lowest_spin_goes_first_and_those_tied_for_it_spin_again(self, seed):
        game = dealt(seed, players=6).play(*(f"mover_{name}" for name in MOVER_NAMES))
        spins, tied = game.events("opening_spin"), list(range(6))
        while len(tied) > 1:
            values = {seat: value for _, seat, value, _ in spins[: len(tied)]}
            assert list(values) == tied
            spins = spins[len(tied) :]
            tied = [seat for seat in tied if values[seat] == min(values.values())]
        assert not spins
        assert game.who("spin")[0] == tied[0]

    def test_a_player_moves_as_far_as_the_spin_and_play_goes_on_to_the_left(self):
        game = scene({0: [3, 4], 1: [5], 2: [6]}, top=[OPHELIA, OPHELIA, DEXTER])
        assert game.who("spin") == [0, 1, 2, 0]
        assert [seat.position for seat in game.seats] == [7, 5, 6]

    def test_the_board_is_a_loop(self):
        assert scene({0: [4]}, squares={0: len(BOARD) - 1}).seats[0].position == 3

    def test_stairs_to_cellar_and_cellar_count_one_space_each(self):
        game = scene({0: [3]}, squares={0: at("bury_guest")})
        assert game.seats[0].position == at("bed_of_nails")


class TestGuestCards:
    @pytest.mark.parametrize("member", MOVER_NAMES[1:])
    def test_a_family_members_space_gives_the_top_card_which_is_kept_if_needed(self, member):
        game = landing_on(member, top=[IT, LUMPY])
        assert (game.guests(0), game.pile()[0]) == ({IT}, LUMPY)

    def test_a_guest_who_is_not_invited_goes_to_the_bottom(self):
        game = landing_on("lurch", top=[LOIS])
        assert (game.guests(0), game.pile()[-1], len(game.pile())) == (set(), LOIS, 24)

    def test_a_guest_already_held_goes_to_the_bottom(self):
        game = landing_on("lurch", top=[IT], guests={0: [IT]})
        assert (game.guests(0), game.pile()[-1], len(game.pile())) == ({IT}, IT, 23)

    @pytest.mark.parametrize("space", ["gomez", "cemetery"])
    def test_your_own_space_and_the_cemetery_give_any_one_card_that_you_need(self, space):
        game = landing_on(space, guests={0: [LUMPY]})
        assert game.offered(0) == {f"guest_{guest}" for guest in (DEXTER, IT, ARM)}
        assert game.play(f"guest_{ARM}").guests(0) == {LUMPY, ARM}


class TestLucky13:
    def test_a_13_offers_the_move_or_the_food(self):
        game = scene({0: [13]})
        assert game.offered(0) == {"move_13", "take_food"}
        assert (game.play("move_13").seats[0].position, game.food) == (13, None)

    @pytest.mark.parametrize("holder", [None, 2])
    def test_the_food_comes_from_granny_or_from_its_holder(self, holder):
        assert scene({0: [13]}, food=holder).play("take_food").food == 0


class TestTwosACrowd:
    def test_you_may_take_a_guest_from_the_player_you_land_on_but_only_one_you_need(self):
        game = landing_on("start", guests={0: [ARM], 1: [IT, ARM, LOIS]})
        assert game.offered(0) == {"decline", f"{IT}_of_left_1"}
        game.play(f"{IT}_of_left_1")
        assert (game.guests(0), game.guests(1)) == ({IT, ARM}, {ARM, LOIS})

    def test_the_space_is_followed_first(self):
        game = landing_on("lurch", squares={1: at("lurch")}, guests={1: [IT, ARM]}, top=[IT])
        assert game.offered(0) == {"decline", f"{ARM}_of_left_1"}

    @pytest.mark.parametrize("space", ["stairs", "cellar"])
    def test_it_does_not_hold_on_the_cellar_stair_spaces(self, space):
        game = landing_on(space, squares={1: at(space)}, guests={1: [IT]})
        assert (game.table.is_playing, game.guests(1)) == (False, {IT})

    def test_passing_a_player_is_not_landing_on_them(self):
        game = scene({0: [3]}, squares={1: 2}, guests={1: [IT]})
        assert not game.table.is_playing


class TestSpaces:
    def test_thing_gives_the_top_thing_card_to_follow(self):
        cards = [{"effect": "take_food"}, {"effect": "cemetery"}]
        assert landing_on("thing", thing_cards=cards).food == 0

    @pytest.mark.parametrize(("top", "held"), [(IT, {IT}), (LOIS, set())])
    def test_passing_pick_up_1_guest_draws_the_top_card(self, top, held):
        game = scene({0: [2]}, squares={0: at("pick_up_guest") - 1}, top=[top, LUMPY])
        assert (game.guests(0), game.pile()[0]) == (held, LUMPY)

    @pytest.mark.parametrize(("heads", "held"), [(1, {IT}), (2, {IT, ARM})])
    def test_the_coin_draws_a_card_for_each_head(self, heads, held):
        assert landing_on("flip_coin", coins=[heads], top=[IT, ARM, LUMPY]).guests(0) == held

    @pytest.mark.parametrize("holder", [None, 0, 1])
    @pytest.mark.parametrize("space", ["granny", "take_food"])
    def test_granny_and_take_the_food_give_the_food_and_end_the_turn(self, space, holder):
        game = landing_on(space, then={1: [3]}, food=holder)
        assert (game.food, game.who("spin")) == (0, [0, 1])
        assert len(game.events("food")) == (holder != 0)

    def test_a_trap_door_leads_to_a_space_of_your_choice_which_is_followed(self):
        game = landing_on("trap_door").fall_to(at("granny"))
        assert (game.seats[0].position, game.food) == (at("granny"), 0)

    def test_lose_one_guest_puts_any_one_of_yours_at_the_bottom(self):
        game = landing_on("lose_guest", guests={0: [IT, ARM]})
        assert game.offered(0) == {f"guest_{IT}", f"guest_{ARM}"}
        assert (game.play(f"guest_{IT}").guests(0), game.pile()[-1]) == ({ARM}, IT)

    def test_bury_a_guest_puts_any_other_players_at_the_bottom(self):
        game = landing_on("bury_guest", guests={0: [ARM], 1: [LOIS], 2: [IT]})
        assert game.offered(0) == {f"{LOIS}_of_left_1", f"{IT}_of_left_2"}
        game.play(f"{IT}_of_left_2")
        assert (game.guests(0), game.guests(2), game.pile()[-1]) == ({ARM}, set(), IT)

    def test_the_bed_of_nails_costs_one_turn_and_no_more(self):
        then = {0: [2, 4], 1: [3, 1]}
        game = landing_on("bed_of_nails", then, players=2)
        assert (game.who("spin"), game.who("stuck")) == ([0, 1, 0, 1, 0], [0])
        assert game.seats[0].position == at("bed_of_nails") + 4

    def test_a_13_moves_off_the_bed_of_nails(self):
        game = landing_on("bed_of_nails", {0: [13], 1: [3]}, players=2).play("move_13")
        assert game.seats[0].position == (at("bed_of_nails") + 13) % len(BOARD)


@pytest.mark.parametrize("start", [landing_on, reading], ids=["space", "card"])
class TestGoToStairs:
    def test_the_mover_picks_a_rival_and_they_spin_in_turn_the_mover_first(self, start):
        game = start("go_to_stairs", {0: [2, 3], 2: [4, 1]})
        assert game.offered(0) == {"race_left_1", "race_left_2"}
        game.play("race_left_2")
        assert (game.who("race_step"), game.values("race_step")) == ([0, 2, 0, 2], [2, 4, 5, 5])

    @pytest.mark.parametrize(("spins", "winner"), [({0: [6]}, 0), ({0: [1], 1: [6]}, 1)])
    def test_the_first_down_keeps_what_they_need_of_the_top_three(self, start, spins, winner):
        top = [IT, OPHELIA, ARM, LUMPY]
        game = start("go_to_stairs", spins, players=2, race_length=6, top=top)
        assert (game.guests(winner), game.guests(1 - winner)) == ({IT, ARM}, set())
        assert (game.pile()[0], game.pile()[-1]) == (LUMPY, OPHELIA)

    def test_both_start_their_next_turn_from_the_cellar(self, start):
        game = start("go_to_stairs", {0: [6, 5], 1: [1]}, players=2, race_length=6)
        assert [seat.position - at("cellar") for seat in game.seats] == [5, 1]


class TestWinning:
    def test_four_guests_and_the_food_win_in_either_order(self):
        assert landing_on("granny", guests={0: [DEXTER, LUMPY, IT, ARM]}).table.winner == 0
        game = landing_on("lurch", guests={0: [DEXTER, LUMPY, IT]}, food=0, top=[ARM])
        assert game.table.winner == 0

    def test_neither_wins_alone(self):
        assert landing_on("granny", guests={0: [DEXTER, LUMPY, IT]}).table.winner is None
        game = landing_on("lurch", guests={0: [DEXTER, LUMPY, IT]}, food=1, top=[ARM])
        assert (len(game.guests(0)), game.table.winner) == (4, None)
