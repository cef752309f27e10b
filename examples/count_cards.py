"""A policy with memory that counts cards. It reads events and its mask, and no observation."""

from collections import Counter, deque

import numpy as np

import addams_env
from addams_agents import evaluate

GAME = addams_env.game("card_game_hand")
KINDS = GOMEZ, MORTICIA, CHILDREN, WILD = range(4)  # in the order of the `play_` actions
PREY = {
    GOMEZ: [MORTICIA],
    MORTICIA: [CHILDREN],
    CHILDREN: [GOMEZ],
    WILD: [GOMEZ, MORTICIA, CHILDREN],
}
DECK, UNKNOWN = 39, -1


class Count:
    """Where one seat knows the cards of one game to be."""

    def __init__(self, players: int) -> None:
        self.piles = [deque([UNKNOWN] * len(range(seat, DECK, players))) for seat in range(players)]
        self.hands = [Counter[int]() for _ in range(players)]
        self.battle: int | None = None

    def follow(self, events: np.ndarray) -> None:
        for kind, seat, card in events[["kind", "seat", "value"]].tolist():
            match GAME.event_names[kind]:
                case "draw":
                    self.piles[seat].popleft()
                    self.hands[seat][card] += 1
                case "flip":
                    self.hands[seat][card if self.hands[seat][card] else UNKNOWN] -= 1
                case "put_under":
                    self.piles[seat].append(card)
                case "battle":
                    self.battle = card
                case "take" | "out":
                    self.battle = None

    def edge(self, card: int, rival: int) -> float:
        """How many of the rival's known cards this one beats, less those that beat it."""
        if self.battle is not None:
            return card == self.battle
        hand = self.hands[rival]
        edge = sum(hand[k] * ((k in PREY[card]) - (card in PREY[k])) for k in KINDS)
        return edge + hand[UNKNOWN] * (card == WILD)


class CardCounter:
    """For two players."""

    def __init__(self) -> None:
        self.counts: dict[int, Count] = {}

    def act(self, turns: addams_env.Turns, rng: np.random.Generator) -> np.ndarray:
        edges = np.zeros((len(turns), len(KINDS)))
        for row, slot in enumerate(turns.slot.tolist()):
            if turns.is_first[row]:
                self.counts[slot] = Count(GAME.players)
            self.counts[slot].follow(turns.events(row))
            edges[row] = [self.counts[slot].edge(card, 1 - turns.seat(row)) for card in KINDS]
        in_hand = turns.action_mask[:, 1:]  # action 0 is `wait`
        return 1 + np.where(in_hand, edges + rng.random(edges.shape) / 2, -np.inf).argmax(axis=1)


def main() -> None:
    result = evaluate(GAME, CardCounter(), "random", games=2000)
    print(f"wins {result.win_rate:.1%} of {result.games} games against random")


if __name__ == "__main__":
    main()
