"""Family Reunion, a test for each of our rulings. reunion.py says whom each seat needs."""

import numpy as np
import pytest
from play import SMALLEST, random_positions, random_steps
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
    edition,
    landing_on,
    reading,
    scene,
)

import addams_env

PICK_UP = at("pick_up_guest")
SECOND_THING = at("thing") + 2
ONE_OF_EACH = dict.fromkeys([DEXTER, LUMPY, IT, ARM, LOIS, OPHELIA], 1)
ALL_BUT_ARM = {0: [DEXTER, LUMPY, IT]}


def move(spaces):
    return {"effect": "move", "spaces": spaces}


def go_to(space):
    return {"effect": "go_to", "space": space}


def draw(count):
    return {"effect": "draw_guests", "count": count}


class TestAsking:
    def test_every_seat_is_asked_for_a_mover_in_order_even_for_the_last_one(self):
        game = Reunion(next(random_positions(addams_env.game("family_reunion", players=6), 0)))
        for seat, name in enumerate(MOVER_NAMES):
            assert (game.table.player, len(game.offered(seat))) == (seat, 6 - seat)
            game.play(f"mover_{name}")

    def test_after_that_only_a_choice_of_two_or_more_is_asked(self):
        games = addams_env.batch("family_reunion", 50, seed=0, players=2)
        assert min(step.action_mask.sum(axis=1).min() for step in random_steps(games, 200)) == 2

    def test_a_forced_choice_plays_itself(self):
        assert landing_on("lose_guest", guests={0: [IT]}).guests(0) == set()
        assert landing_on("bury_guest", guests={2: [IT]}).guests(2) == set()
        assert ARM in landing_on("cemetery", guests=ALL_BUT_ARM).guests(0)
        assert landing_on("go_to_stairs", players=2).who("race") == [0]

    @pytest.mark.parametrize("effect", ["lose_guest", "bury_guest", "steal_guest"])
    def test_with_no_option_nothing_happens(self, effect):
        game = reading(effect)
        assert game.table.truncated
        assert not game.events("lose", "bury", "steal", "decline")


class TestSetUpAndEnd:
    def test_invitations_are_dealt_at_random(self):
        games = addams_env.batch("family_reunion", 6000, seed=0)
        hands = games.game.observation_layout.read(games.reset().observation, "invitation")
        for seat in range(4):
            counts = np.unique(hands[:, seat], axis=0, return_counts=True)[1]
            assert len(counts) == 6 and counts.min() > 900

    def test_opening_spins_do_nothing_else_and_are_not_counted(self):
        thirteens = 0
        for seed in range(20):
            described = addams_env.game("family_reunion", players=2, max_cycles=1)
            game = Reunion(next(random_positions(described, seed)))
            game.play("mover_gomez", "mover_lurch")
            thirteens += game.values("opening_spin").count(13)
            order = game.order_of("opening_spin", "spin", "land", "food")
            assert (order.count("spin"), order.index("spin")) == (1, order.count("opening_spin"))
        assert thirteens

    def test_the_last_spin_of_max_cycles_is_played_out_and_nobody_is_rewarded(self):
        game = landing_on("trap_door").fall_to(at("cemetery")).play(f"guest_{IT}")
        assert (game.table.truncated, game.guests(0), game.table.rewards()) == (True, {IT}, [0] * 3)

    def test_race_spins_count_towards_max_cycles(self):
        game = landing_on("go_to_stairs", {0: [1], 1: [1]}, players=2)
        assert (game.table.truncated, game.view().spins) == (True, 3)

    def test_the_winner_gets_1_and_the_others_share_minus_1(self):
        game = landing_on("granny", players=5, guests={0: [DEXTER, LUMPY, IT, ARM]})
        assert (game.table.rewards(), game.table.truncated) == ([1, *[-0.25] * 4], False)

    def test_a_win_in_mid_move_ends_the_move(self):
        game = scene({0: [3]}, squares={0: PICK_UP - 1}, guests=ALL_BUT_ARM, food=0, top=[ARM])
        assert (game.table.winner, game.seats[0].position, game.events("land")) == (0, PICK_UP, [])

    def test_a_win_in_mid_draw_ends_the_draw(self):
        game = reading(draw(3), guests=ALL_BUT_ARM, food=0, top=[LOIS, ARM, LOIS])
        assert game.order_of("keep", "return", "win") == ["return", "keep", "win"]

    def test_a_rival_can_win_with_the_prize_or_with_a_13(self):
        race = {"players": 2, "race_length": 6, "top": [LOIS]}
        guests = {1: [LUMPY, IT, ARM]}
        game = landing_on("go_to_stairs", {0: [1], 1: [6]}, guests=guests, food=1, **race)
        assert game.table.winner == 1
        guests = {1: [LUMPY, IT, ARM, LOIS]}
        game = landing_on("go_to_stairs", {0: [1], 1: [13]}, guests=guests, **race)
        assert game.play("take_food").table.winner == 1

    def test_a_guest_taken_from_another_player_can_win(self):
        game = landing_on("start", guests={**ALL_BUT_ARM, 1: [ARM]}, food=0)
        assert game.play(f"{ARM}_of_left_1").table.winner == 0


class TestGuests:
    def test_a_draw_keeps_or_returns_each_card_in_order(self):
        game = reading(draw(4), top=[LOIS, IT, IT, OPHELIA])
        assert (game.guests(0), game.pile()[-3:]) == ({IT}, [LOIS, IT, OPHELIA])

    def test_a_short_pile_gives_fewer_and_no_card_is_drawn_twice(self):
        guests = {0: [DEXTER, LUMPY], 2: [IT, ARM]}
        game = reading(draw(3), guest_cards=ONE_OF_EACH, guests=guests)
        assert (len(game.events("return")), game.pile()) == (2, [LOIS, OPHELIA])

    def test_an_empty_pile_gives_nothing(self):
        guests = {0: [DEXTER, LUMPY], 2: [IT, ARM, LOIS, OPHELIA]}
        game = landing_on("lurch", guest_cards=ONE_OF_EACH, guests=guests)
        assert (game.events("keep", "return"), game.pile()) == ([], [])

    def test_a_search_takes_the_topmost_copy_and_does_not_shuffle(self):
        game = landing_on("cemetery", top=[LOIS, ARM, IT, OPHELIA, IT])
        before = game.pile()
        assert game.play(f"guest_{IT}").pile() == before[:2] + before[3:]

    def test_a_search_offers_only_what_is_in_the_pile(self):
        game = landing_on("cemetery", guest_cards=ONE_OF_EACH, guests={1: [IT, ARM]})
        assert game.offered(0) == {f"guest_{DEXTER}", f"guest_{LUMPY}"}

    def test_on_your_own_space_the_search_replaces_the_draw(self):
        assert landing_on("gomez", top=[IT]).play(f"guest_{ARM}").guests(0) == {ARM}


class TestThirteen:
    def test_taking_the_food_spends_the_spin_and_lands_nowhere(self):
        game = scene({0: [13]}, squares={0: 3, 1: 3}, guests={1: [IT]}).play("take_food")
        assert (game.seats[0].position, game.events("land"), game.table.truncated) == (3, [], True)

    def test_the_foods_holder_just_moves(self):
        assert scene({0: [13]}, food=0).seats[0].position == 13

    def test_it_offers_the_food_on_the_bed_of_nails_and_the_next_turn_is_normal(self):
        game = scene({0: [13, 3], 1: [4]}, players=2, nailed=[0]).play("take_food")
        assert (game.food, game.seats[0].position) == (0, 3)

    @pytest.mark.parametrize(("racer", "spins"), [(0, {0: [13]}), (1, {0: [2], 1: [13]})])
    def test_it_offers_either_racer_the_steps_or_the_food(self, racer, spins):
        assert landing_on("go_to_stairs", spins, players=2).play("move_13").who("race_won") == [
            racer
        ]
        game = landing_on("go_to_stairs", spins, players=2).play("take_food")
        assert (game.food, game.seats[racer].race_steps) == (racer, 0)


class TestSpaces:
    @pytest.mark.parametrize("space", ["start", "stairs", "cellar"])
    def test_three_spaces_do_nothing(self, space):
        game = landing_on(space)
        assert game.order_of(*game.table.game.event_names) == ["spin", "land", "truncate"]

    @pytest.mark.parametrize(("start", "spin", "draws"), [(-2, 1, 0), (-1, 1, 1), (0, 1, 0)])
    def test_pick_up_draws_once_for_landing_and_never_for_leaving(self, start, spin, draws):
        game = scene({0: [spin]}, squares={0: PICK_UP + start})
        assert len(game.events("keep", "return")) == draws

    def test_pick_up_draws_before_the_landing_is_followed(self):
        game = scene({0: [4]}, squares={0: PICK_UP - 1}, top=[IT])
        assert game.offered(0) == {f"guest_{guest}" for guest in (DEXTER, LUMPY, ARM)}

    def test_a_move_of_more_than_a_lap_passes_pick_up_each_time(self):
        game = scene({0: [13]}, squares={0: 2}, food=0, **SMALLEST, thing_cards=[])
        assert game.values("pass") == [3, 3]

    def test_jumps_and_backward_moves_pass_nothing(self):
        for game in (landing_on("trap_door").fall_to(0), reading(go_to("start"))):
            assert (game.seats[0].position, game.events("pass")) == (0, [])
        game = reading(move(-21))
        assert (game.seats[0].position, game.events("pass")) == (PICK_UP - 1, [])

    def test_a_jump_onto_pick_up_draws(self):
        assert landing_on("trap_door", top=[IT]).fall_to(PICK_UP).guests(0) == {IT}

    def test_the_coin_and_the_spinner_are_fair(self):
        games = addams_env.batch("family_reunion", 1000, seed=0, events=True)
        events = np.concatenate([step.events for step in random_steps(games, 60)])
        for kind, sides in (("coin", [1, 2]), ("spin", [1, 2, 3, 4, 5, 6, 13])):
            values = events["value"][events["kind"] == games.game.event_names.index(kind)]
            for side in sides:
                assert abs((values == side).mean() - 1 / len(sides)) < 2 / len(values) ** 0.5

    def test_a_trap_door_leads_anywhere_but_to_a_trap_door(self):
        exits = {f"go_to_{n}_{space}" for n, space in enumerate(BOARD) if space != "trap_door"}
        assert landing_on("trap_door").offered(0) == exits

    def test_one_spin_uses_at_most_one_thing_card(self):
        game = reading(move(2))
        assert (game.seats[0].position, len(game.events("thing"))) == (SECOND_THING, 1)

    def test_one_spin_uses_at_most_one_trap_door(self):
        game = landing_on("trap_door", thing_cards=[go_to("trap_door")]).fall_to(at("thing"))
        assert (BOARD[game.seats[0].position], game.table.truncated) == ("trap_door", True)

    def test_the_next_spin_may_use_both_again(self):
        squares = {1: at("trap_door") - 1}
        game = landing_on("trap_door", {1: [1]}, squares, thing_cards=[{"effect": "take_food"}])
        assert game.fall_to(at("thing")).fall_to(SECOND_THING).who("food") == [0, 1]

    @pytest.mark.parametrize(("spin", "is_won"), [(4, False), (5, True), (6, True)])
    def test_a_race_is_won_by_reaching_or_passing_its_length(self, spin, is_won):
        game = landing_on("go_to_stairs", {0: [spin]}, players=2, race_length=5)
        assert game.who("race_won") == [0] * is_won

    def test_steps_of_the_race_are_not_board_spaces(self):
        game = landing_on("go_to_stairs", {0: [6, 6], 1: [6]}, players=2)
        assert (len(game.events("land")), game.events("pass")) == (1, [])
        assert [seat.position for seat in game.seats] == [at("cellar")] * 2

    def test_a_race_frees_the_rival_from_the_bed_of_nails(self):
        game = landing_on("go_to_stairs", {0: [6], 1: [5]}, players=2, race_length=6, nailed=[1])
        assert game.seats[1].position == at("cellar") + 5

    def test_after_a_race_play_goes_on_to_the_movers_left(self):
        game = landing_on("go_to_stairs", {0: [1], 1: [3], 2: [6]}, race_length=6)
        assert game.play("race_left_2").who("spin") == [0, 0, 2, 1]


class TestTwosACrowd:
    def test_you_take_one_guest_from_one_of_them(self):
        game = landing_on("start", guests={1: [IT, ARM], 2: [ARM]})
        offers = {"decline", f"{IT}_of_left_1", f"{ARM}_of_left_1", f"{ARM}_of_left_2"}
        assert game.offered(0) == offers
        assert (game.play(f"{ARM}_of_left_2").guests(0), game.table.truncated) == ({ARM}, True)

    def test_you_may_decline(self):
        game = landing_on("start", guests={1: [IT]}).play("decline")
        assert (game.guests(0), game.guests(1), game.table.truncated) == (set(), {IT}, True)

    def test_every_space_landed_on_counts_jumps_and_grannys_too(self):
        squares = {1: at("trap_door"), 2: at("granny")}
        game = landing_on("trap_door", squares=squares, guests={1: [IT], 2: [ARM]}, food=0)
        game.fall_to(at("granny"))
        assert game.offered(0) == {"decline", f"{IT}_of_left_1", f"{ARM}_of_left_2"}

    def test_it_waits_for_the_end_of_a_race(self):
        position = {"squares": {1: at("go_to_stairs")}, "guests": {1: [IT, ARM]}, "top": [IT] * 3}
        game = landing_on("go_to_stairs", {0: [6]}, players=2, race_length=6, **position)
        assert game.offered(0) == {"decline", f"{ARM}_of_left_1"}


class TestThingCards:
    def test_they_are_read_aloud_and_go_to_the_bottom(self):
        cards = [{"effect": "take_food"}, {"effect": "return_food"}]
        squares = dict.fromkeys([1, 2], at("thing") - 1)
        assert landing_on("thing", thing_cards=cards).view(1).thing_pile == (None, "Take the Food")
        game = landing_on("thing", {1: [1], 2: [1]}, squares, thing_cards=cards)
        assert (game.values("thing"), game.observed(0)["next_thing"]) == ([0, 1, 0], "return_food")

    @pytest.mark.parametrize("space", sorted(set(BOARD) - {"thing", "trap_door", "go_to_stairs"}))
    def test_an_effect_named_like_a_space_does_what_it_does_without_the_move(self, space):
        position = {"guests": {0: [IT, ARM], 1: [LOIS]}, "squares": {1: 22, 2: 22}, "coins": [2]}
        card, landed = reading(space, **position), landing_on(space, **position)
        effects = set(card.table.game.event_names) - {"land", "thing"}
        assert (card.events(*effects), card.offered(0)) == (
            landed.events(*effects),
            landed.offered(0),
        )
        assert card.seats[0].position == at("thing")

    def test_a_trap_door_card_is_a_trap_door(self):
        assert reading("trap_door").offered(0) == landing_on("trap_door").offered(0)

    def test_draw_guests_draws_its_count(self):
        assert reading(draw(2), top=[IT, ARM, LUMPY]).guests(0) == {IT, ARM}

    def test_steal_guest_takes_a_needed_guest_from_anyone_or_declines(self):
        game = reading("steal_guest", guests={1: [IT, LOIS], 2: [ARM]})
        assert game.offered(0) == {"decline", f"{IT}_of_left_1", f"{ARM}_of_left_2"}

    @pytest.mark.parametrize("answer", ["decline", f"{IT}_of_left_1"])
    def test_steal_guest_is_separate_from_twos_a_crowd(self, answer):
        game = reading("steal_guest", squares={1: at("thing")}, guests={1: [IT, ARM]})
        assert ARM in game.play(answer, f"{ARM}_of_left_1").guests(0)

    @pytest.mark.parametrize(("before", "after"), [(0, None), (1, 1)])
    def test_return_food_gives_it_back_to_granny_if_you_hold_it(self, before, after):
        assert reading("return_food", food=before).food == after

    @pytest.mark.parametrize("spaces", [1, -11])
    def test_move_goes_either_way_and_follows_the_space(self, spaces):
        game = reading(move(spaces))
        assert (game.seats[0].position, game.food) == (at("thing") + spaces, 0)

    def test_a_move_forwards_passes_pick_up(self):
        assert reading(move(7), top=[IT]).guests(0) == {IT}

    def test_a_move_of_13_is_no_spin_of_13(self):
        assert reading(move(13)).table.truncated

    def test_go_to_jumps_to_the_next_such_space_ahead_and_follows_it(self):
        game = reading(go_to("granny"))
        assert (game.seats[0].position, game.food) == (at("thing") + 1, 0)
        assert reading(go_to("thing")).seats[0].position == SECOND_THING

    def test_spin_again_gives_one_more_turn_after_this_one(self):
        game = reading("spin_again", {0: [1], 1: [1]}, squares={1: at("thing")}, guests={1: [IT]})
        assert game.who("spin") == [0]  # Two's a Crowd comes first
        assert game.play("decline").who("spin") == [0, 0, 1]


class TestWhatIsKnown:
    def test_invitations_guests_positions_and_the_food_are_public(self):
        game = landing_on("granny", guests={0: [IT], 2: [LOIS]})
        assert game.view(1).seats == game.view(None).seats

    def test_a_lost_or_buried_card_is_public(self):
        assert landing_on("lose_guest", guests={0: [IT]}).pile(viewer=2)[-1] == IT
        assert landing_on("bury_guest", guests={1: [IT]}).pile(viewer=2)[-1] == IT

    def test_a_drawn_card_that_goes_back_is_seen_by_its_drawer_alone(self):
        game = landing_on("lurch", top=[LOIS])
        assert (game.pile(viewer=0)[-1], any(game.pile(viewer=1))) == (LOIS, False)
        assert "player_0 draws Lois and puts it back at the bottom." in game.table.news(0)
        assert "player_0 draws a card and puts it back at the bottom." in game.table.news(1)

    def test_a_searcher_sees_and_remembers_the_whole_pile(self):
        game = landing_on("cemetery", {1: [3]}, top=[OPHELIA, IT, LOIS, ARM, DEXTER])
        game.play(f"guest_{IT}")
        assert (game.pile(viewer=0), any(game.pile(viewer=2))) == (game.pile(), False)
        assert game.observed(0)["next_guests"] == [LOIS, ARM, DEXTER]
        assert game.observed(1)["next_guests"] == [None] * 3

    def test_a_searcher_looks_even_with_nothing_to_take(self):
        game = landing_on("cemetery", guests={0: [DEXTER, LUMPY, IT, ARM]})
        assert game.pile(viewer=0) == game.pile()

    def test_everyone_sees_from_how_deep_the_card_was_taken(self):
        game = landing_on("cemetery", top=[LOIS, ARM, IT]).play(f"guest_{IT}")
        assert "player_0 takes Cousin It from under 2 other cards." in game.table.news(2)


def without(*spaces):
    return [space for space in BOARD if space not in spaces]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"board": without("start")}, "exactly one start"),
        ({"board": [*BOARD, "start"]}, "exactly one start"),
        ({"board": without("cellar")}, "exactly one cellar"),
        ({"board": without("cellar", "go_to_stairs")}, "exactly one cellar"),  # a card races
        ({"board": [*BOARD, "cellar"]}, "exactly one cellar"),
        ({"thing_cards": []}, "thing spaces need some"),
        ({"thing_cards": [{"effect": "thing"}]}, "unknown effect"),
        ({"board": without("bed_of_nails")}, "has no bed_of_nails"),
        ({"board": without("granny", "take_food", "thing"), "spinner": [1, 2]}, "gives the Food"),
        ({"board": ["start", *["granny"] * 7], "thing_cards": []}, "gives Guest cards"),
        ({"spinner": [3, 3]}, "two different values"),
        ({"spinner": [0, 1]}, r"spinner\[0\]"),
        ({"thing_cards": [move(0)]}, "non-zero and under a lap"),
        ({"thing_cards": [move(-len(BOARD))]}, "non-zero and under a lap"),
        ({"invitations": [[IT, ARM, LOIS, LUMPY]] * 3}, "4 players need 4 Invitations"),
        ({"invitations": [[IT, IT, LOIS, LUMPY]] * 4}, "four different guests"),
        ({"guest_cards": {**ONE_OF_EACH, IT: 0}}, "has no cousin_it"),
        ({"board": BOARD[:7]}, "8 to 64"),
        ({"board": [*BOARD, *["lurch"] * (65 - len(BOARD))]}, "8 to 64"),
        ({"guest_cards": {**ONE_OF_EACH, IT: 60}}, "has 65 cards"),
        ({"thing_cards": [{**move(1), "copies": 64}, move(2)]}, "has 65 cards"),
        ({"invitations": [[IT, ARM, LOIS, LUMPY]] * 16}, "has 16"),
    ],
)
def test_an_edition_that_is_not_valid_is_refused_with_the_cause(changes, cause):
    with pytest.raises(addams_env.AddamsError, match=cause):
        addams_env.game("family_reunion", edition=edition(**changes))
