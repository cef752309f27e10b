"""The card game, a test for each rule. Cards are G(omez), M(orticia), C(hildren) and W(ild)."""

import collections

import numpy as np
import pytest
from play import Scene, first_legal, random_positions
from positions import card_table

import addams_env

NAMES = {"G": "gomez", "M": "morticia", "C": "children", "W": "wild"}


class Cards(Scene):
    def flip(self, pairs=1):
        return self.play(*["flip"] * 2 * pairs)

    def choose(self, letters):
        return self.play(*(f"play_{NAMES[letter]}" for letter in letters))

    def pile(self, seat, viewer=None):
        return spell(self.view(viewer).seats[seat].pile)

    def hand(self, seat, viewer=None):
        return spell(self.view(viewer).seats[seat].hand)


def spell(cards):
    return "".join(card[0].upper() if card else "?" for card in cards)


def printed(*piles, pickup="winner_first", **options):
    """Piles are spelled from the top, and `*` stands for the rest of the deck."""
    return Cards(card_table("card_game", piles, pickup=pickup, **options))


def with_pickup(*piles, **options):
    return Cards(card_table("card_game_pickup", piles, **options))


def with_hands(hands, piles, pickup="winner_first", **options):
    return Cards(card_table("card_game_hand", piles, hands, pickup=pickup, **options))


def dealt(name="card_game", seed=0, **options):
    return Cards(next(random_positions(addams_env.game(name, **options), seed)))


class TestPrintedRules:
    def test_the_deck_has_eleven_of_each_character_and_six_wilds(self):
        game = dealt()
        assert collections.Counter(game.pile(0) + game.pile(1)) == {
            "G": 11,
            "M": 11,
            "C": 11,
            "W": 6,
        }

    @pytest.mark.parametrize("sizes", [[20, 19], [13, 13, 13], [10, 10, 10, 9]])
    def test_all_cards_are_dealt_and_the_dealer_may_have_one_less(self, sizes):
        assert [len(seat.pile) for seat in dealt(players=len(sizes)).view().seats] == sizes

    def test_the_cards_are_shuffled(self):
        games = addams_env.batch("card_game", 4000, seed=0)
        games.reset()
        piles = games.game.state_layout.read(games.state(), "all_piles")[:, :, :19]
        for kind, copies in enumerate([11, 11, 11, 6]):
            assert np.abs((piles == kind).mean(axis=0) - copies / 39).max() < 0.03

    def test_nobody_may_look_at_a_pile(self):
        assert dealt().pile(0, viewer=0) == dealt().pile(0, viewer=1) == "?" * 20

    @pytest.mark.parametrize("winner", [0, 1])
    @pytest.mark.parametrize(("strong", "weak"), ["GM", "MC", "CG", "WG", "WM", "WC"])
    def test_the_more_powerful_card_takes_both_to_the_bottom(self, strong, weak, winner):
        piles = [f"{weak}*", f"{weak}*"]
        piles[winner] = f"{strong}W"
        assert printed(*piles).flip().pile(winner) == f"W{strong}{weak}"

    def test_matching_cards_stay_face_up_and_start_a_battle(self):
        view = printed("GM", "G*").flip().view()
        assert view.battle == "gomez"
        assert [seat.played for seat in view.seats] == [("gomez",), ("gomez",)]

    @pytest.mark.parametrize(("piles", "winner"), [(("GGC", "GW*"), 0), (("GCC", "GG*"), 1)])
    def test_a_lone_match_of_the_bottom_pair_takes_the_table(self, piles, winner):
        game = printed(*piles).flip(2)
        assert game.events("take") == [("take", winner, 4, 0)]
        assert game.view().battle is None

    @pytest.mark.parametrize("pair", ["MC", "CM", "WM", "CW"])
    def test_in_a_battle_no_other_card_has_value_not_even_a_wild(self, pair):
        game = printed(f"G{pair[0]}C", f"G{pair[1]}*").flip(2)
        assert not game.events("take")
        assert game.view().battle == "gomez"

    @pytest.mark.parametrize("card", "GMW")
    def test_a_second_matching_pair_leaves_the_battle_as_it_was(self, card):
        game = printed(f"G{card}MC", f"G{card}G*").flip(2)
        assert game.view().battle == "gomez"
        assert game.flip().events("take") == [("take", 1, 6, 0)]

    def test_a_player_with_no_cards_is_out_and_the_holder_of_all_wins(self):
        game = printed("M", "G*").flip()
        assert (game.who("out"), game.table.winner, len(game.pile(1))) == ([0], 1, 39)

    def test_running_out_during_a_battle_loses_too(self):
        game = printed("GM*", "GC").flip(2)
        assert (game.who("out"), game.table.winner, len(game.pile(0))) == ([1], 0, 39)

    def test_three_play_in_pairs_around_the_table(self):
        game = printed("GGG", "MMM", "CC*").flip(4)
        assert game.who("flip") == [0, 1, 1, 2, 2, 0, 0, 1]

    def test_four_play_in_pairs_around_the_table(self):
        game = printed("GGG", "MMM", "CCC", "WW*").flip(5)
        assert game.who("flip") == [0, 1, 1, 2, 2, 3, 3, 0, 0, 1]

    def test_the_others_play_on_until_one_has_every_card(self):
        game = printed("GG*", "M", "M").flip()
        assert game.table.is_playing
        assert game.flip().table.winner == 0


class TestRulings:
    def test_the_first_duel_is_seat_0_against_seat_1(self):
        assert dealt(players=4).view().duellists == (0, 1)

    @pytest.mark.parametrize(
        ("piles", "duellists"),
        [
            (("GG", "MM", "C", "*"), (1, 2)),
            (("MM", "GG", "C", "*"), (1, 2)),
            (("M", "GG", "C", "*"), (1, 2)),
            (("GG", "M", "C", "*"), (2, 3)),
            (("GG", "MM", "", "*"), (1, 3)),
            (("GG", "M", "", "*"), (3, 0)),
        ],
    )
    def test_the_next_duel_starts_left_of_the_first_player_whoever_won(self, piles, duellists):
        assert printed(*piles).flip().view().duellists == duellists

    def test_two_wilds_start_a_battle_that_only_a_wild_wins(self):
        game = printed("WGMC", "WMW*").flip(2)
        assert game.view().battle == "wild"
        assert game.flip().who("take") == [1]

    @pytest.mark.parametrize(("piles", "pairs"), [(("G", "M*"), 1), (("GG", "GM*"), 2)])
    def test_a_player_whose_last_card_wins_stays_in(self, piles, pairs):
        game = printed(*piles).flip(pairs)
        assert game.table.is_playing
        assert len(game.pile(0)) == 2 * pairs

    def test_a_last_card_that_only_matches_gives_the_opponent_the_table(self):
        game = printed("G", "GM", "*").flip()
        assert (game.who("out"), game.pile(1)) == ([0], "MGG")

    def test_if_both_run_out_the_only_player_left_takes_the_table_and_wins(self):
        game = printed("GM", "GC", "*").flip(2)
        assert (game.who("out"), game.table.winner) == ([0, 1], 2)
        assert game.pile(2).endswith("GM" + "GC")

    @pytest.mark.parametrize(("pickup", "own"), [("winner_first", "WC"), ("loser_first", "CW")])
    def test_with_two_left_the_table_goes_last_to_the_next_duels_winner(self, pickup, own):
        game = printed("GM", "GC", "C*", "W", pickup=pickup).flip(2)
        assert (game.who("out"), game.view().duellists) == ([0, 1], (2, 3))
        assert game.view().battle is None
        assert game.observed(2)["table"] == {"gomez": 2, "morticia": 1, "children": 1, "wild": 0}
        assert game.flip().pile(3) == own + "GM" + "GC"

    def test_a_table_left_over_is_shuffled_with_the_next(self):
        game = printed("G", "G", "C*", "W", pickup="random").flip()
        piles = {Cards(game.table.clone(seed)).flip().pile(3) for seed in range(100)}
        assert len(piles) == 12  # every order of G G C W

    @pytest.mark.parametrize("winner", [0, 1])
    @pytest.mark.parametrize(
        ("pickup", "pile"), [("winner_first", "GMG" + "GCW"), ("loser_first", "GCW" + "GMG")]
    )
    def test_a_fixed_order_keeps_each_players_cards_as_a_block(self, pickup, pile, winner):
        piles = ["GCW*", "GCW*"]
        piles[winner] = "GMG"
        assert printed(*piles, pickup=pickup).flip(3).pile(winner) == pile

    def test_by_default_the_whole_table_is_shuffled_evenly(self):
        assert addams_env.game("card_game").options["pickup"] == "random"
        game = printed("GG", "GM*", pickup="random").flip()
        piles = [Cards(game.table.clone(seed)).flip().pile(0) for seed in range(400)]
        counts = collections.Counter(piles)
        assert len(counts) == 4
        assert min(counts.values()) > 70

    def test_everyone_sees_the_order_in_which_cards_go_under(self):
        game = printed("GGC", "GM*", "W", pickup="random").flip(2)
        for viewer in range(3):
            assert game.pile(0, viewer) == "?" + game.pile(0)[1:]

    def test_a_fixed_order_can_loop_until_max_cycles_ends_it(self):
        game = addams_env.game("card_game", pickup="loser_first")
        positions = []
        for table in random_positions(game, seed=17922943198487148836):
            positions.append(table.observe(0)[0].tobytes())
        assert table.truncated and table.view(None).duels == 2000
        assert positions[-1] in positions[:-1]

    def test_max_cycles_counts_duels_and_the_last_is_played_out(self):
        game = printed("GGMG", "MGCC*", max_cycles=2).flip(3)
        assert game.table.is_playing
        game.flip()
        assert (game.table.truncated, game.table.terminated) == (True, False)
        assert (game.values("take"), game.table.rewards()) == ([2, 6], [0, 0])

    def test_a_win_in_the_last_duel_counts(self):
        table = printed("M", "G*", max_cycles=1).flip().table
        assert (table.terminated, table.truncated) == (True, False)

    def test_the_winner_gets_1_and_the_others_share_minus_1_at_the_end(self):
        game = printed("M", "GG*", "", "M").flip()
        assert game.table.rewards() == [0, 0, 0, 0]
        assert game.flip().table.rewards() == [-1 / 3, 1, -1 / 3, -1 / 3]

    def test_a_player_who_is_out_stays_among_the_agents_and_is_never_asked(self):
        env = addams_env.env("card_game", players=3)
        env.reset(seed=0)
        while not (out := [n for n, seat in enumerate(env.table.view(None).seats) if seat.is_out]):
            env.step(1)
        agent, steps = f"player_{out[0]}", 0
        while env.table.is_playing:
            assert agent in env.agents and agent != env.agent_selection
            assert not any(env.terminations.values())
            env.step(1)
            steps += 1
        assert steps and all(env.terminations.values())

    def test_each_duellist_is_asked_to_flip_every_card(self):
        game = printed("GM", "GC*", "W")
        assert game.table.game.action_names == ("wait", "flip")
        for seat in (0, 1, 0, 1):
            assert (game.table.player, game.offered(seat)) == (seat, {"flip"})
            assert game.offered(2) == {"wait"}
            game.play("flip")

    @pytest.mark.parametrize("players", [2, 3, 4])
    def test_the_printed_game_is_the_same_whatever_the_policies(self, players):
        def guesser(observations, masks, rng):
            return rng.integers(0, 2, len(masks))

        states = []
        for policy in (first_legal, addams_env.random_policy, guesser):
            games = addams_env.batch("card_game", 8, seed=0, players=players, on_illegal="random")
            step, rng = games.reset(), np.random.default_rng(0)
            for _ in range(400):
                step = games.step(policy(step.observation, step.action_mask, rng))
            states.append(games.state())
        assert (states[0] == states[1]).all() and (states[0] == states[2]).all()


class TestPickupVariant:
    def test_flips_are_automatic_and_only_the_taker_is_asked(self):
        game = with_pickup("GCW*", "GMG")
        assert game.who("flip") == [0, 1] * 3
        assert (game.offered(0), game.offered(1)) == ({"wait"}, {"winner_first", "loser_first"})

    @pytest.mark.parametrize(("order", "end"), [("winner_first", "GM"), ("loser_first", "MG")])
    def test_the_taker_chooses_whose_cards_go_under_first(self, order, end):
        assert with_pickup("MC*", "GW").play(order).pile(1) == end

    def test_the_last_taking_is_asked_too(self):
        game = with_pickup("M", "G*")
        assert game.table.is_playing
        assert game.play("loser_first").table.winner == 1

    def test_even_a_bystander_is_asked(self):
        game = with_pickup("GM", "GC", "*")
        assert game.offered(2) == {"winner_first", "loser_first"}
        assert game.play("loser_first").pile(2).endswith("GM" + "GC")

    def test_a_table_left_over_goes_under_last(self):
        game = with_pickup("GM", "GC", "C*", "W").play("loser_first")
        assert spell(game.view().seats[3].played) + game.pile(3) == "CW" + "GM" + "GC"


class TestHandVariant:
    @pytest.mark.parametrize("size", range(1, 7))
    def test_each_player_holds_a_private_hand(self, size):
        game = dealt("card_game_hand", hand_size=size)
        assert (len(game.hand(0)), len(game.pile(0))) == (size, 20 - size)
        assert (game.hand(0, viewer=0), game.hand(0, viewer=1)) == (game.hand(0), "?" * size)

    def test_a_hand_has_three_cards_by_default(self):
        assert len(dealt("card_game_hand").hand(0)) == 3

    def test_a_duellist_chooses_among_the_kinds_in_hand(self):
        assert with_hands(["GGW", "MMM"], ["", "*"]).offered(0) == {"play_gomez", "play_wild"}

    def test_a_duellist_with_one_kind_is_still_asked(self):
        game = with_hands(["GGW", "MMM"], ["", "*"]).choose("G")
        assert (game.table.player, game.offered(1)) == (1, {"play_morticia"})

    def test_a_hand_is_refilled_after_each_reveal_and_battles_are_chosen_too(self):
        game = with_hands(["GGC", "GMM"], ["W", "C*"]).choose("GG")
        assert (game.hand(0), game.hand(1)) == ("GCW", "MMC")
        assert game.choose("GM").who("take") == [0]

    def test_a_hand_is_refilled_after_a_pick_up(self):
        game = with_hands(["G", "MMM"], ["", "*"]).choose("GM")
        assert (game.hand(0), game.pile(0)) == ("GM", "")

    def test_out_means_no_hand_and_no_pile(self):
        game = with_hands(["MM", "GGG"], ["", "*"]).choose("MG")
        assert game.table.is_playing
        assert game.choose("GM").table.winner == 1  # seat 1 chooses first in the second duel

    @pytest.mark.parametrize("choice", "GW")
    def test_nothing_that_the_others_see_changes_until_both_have_chosen(self, choice):
        game = with_hands(["GGW", "MMC", "CCC"], ["M", "*", ""])

        def seen():
            return [(game.observed(n), game.offered(n), game.table.text(n)) for n in (1, 2)]

        before = seen()
        game.choose(choice)
        assert seen() == before

    def test_a_card_that_went_under_in_public_stays_known_in_a_hand(self):
        game = with_hands(["GCC", "MMM"], ["", "*"]).choose("GM")
        assert game.hand(0, viewer=1) == "G??"

    def test_the_known_card_of_a_kind_counts_as_the_one_played(self):
        game = with_hands(["GGC", "MCC"], ["", "*"]).choose("GM")
        assert (game.hand(0), game.hand(0, viewer=1)) == ("GGC", "G??")
        game.choose("CG")  # seat 1 chooses first in the second duel
        assert (game.hand(0), game.hand(0, viewer=1)) == ("GMC", "M??")
