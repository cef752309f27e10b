"""The rules in words, for one game's options."""

from addams_env.games.cards.deck import Deck

_ORDERS = {
    "random": "They are shuffled first.",
    "winner_first": "The winner's own cards go first, in the order played, and then the loser's.",
    "loser_first": "The loser's cards go first, in the order played, and then the winner's.",
    None: "The taker chooses whose cards go first. Each player's stay in the order played.",
}


def rulebook(players: int, deck: Deck, hand_size: int | None, pickup: str | None) -> str:
    """`hand_size` is None where cards are flipped, and `pickup` where the order is chosen."""
    if hand_size is None:
        playing = "In a duel, two players each turn over the top card of their pile."
    else:
        playing = (
            f"Each player holds a secret hand of {hand_size}, refilled from the top of their pile. "
            "In a duel, two players each choose a card from their hand, and show them together. "
            "A card that everyone saw go under a pile is still known when it enters a hand."
        )
    rules = [
        f"The deck has {deck.gomez} Gomez, {deck.morticia} Morticia, {deck.children} Children and "
        f"{deck.wild} Wild cards. All are shuffled and dealt into face-down piles.",
        playing,
        "Gomez beats Morticia, Morticia beats the Children, and the Children beat Gomez. A Wild "
        "beats all three. The stronger card takes the cards on the table.",
        "Two cards of the same kind start a battle. Both players go on playing a card at a time, "
        "until exactly one of them shows that kind and takes the table. In a battle no other card "
        "wins, not even a Wild.",
        f"Taken cards go under the taker's pile. {_ORDERS[pickup]} Everyone sees the order.",
        "A player whose last card doesn't win is out, also in a battle, and the other takes the "
        "table.",
    ]
    if players > 2:
        rules.append(
            "Duels go round the table: player_0 meets player_1, then player_1 meets player_2, and "
            "so on, skipping those who are out. If both run out together, their cards go to the "
            "last player left, or else join the next duel's table."
        )
    rules.append("A ? is a card that you haven't seen.")
    aim = (
        f"This is a card game for {players} players. Win by taking every card. What follows "
        "joins the printed rules with this library's rulings and inventions."
    )
    return "\n- ".join([aim, *rules])
