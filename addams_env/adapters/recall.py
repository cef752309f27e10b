"""All that a seat has seen and done, as a tensor of one size for the whole game."""

import numpy as np

from addams_env.engine.events import UNSEEN
from addams_env.errors import AddamsError
from addams_env.runtime.nodes import Node

# In one cycle a card is at most played, replaced, put under and drawn, and one choice is made.
_ENTRIES_PER_PIECE = 5
_BYTE = 8


class RecallEncoding:
    """The seat, its observation, and then an entry for each event that it saw or action it took.

    An event is its kind and seat, one-hot, and the bits of its value and detail. An action is
    one-hot. The room for entries grows with `max_cycles` and with the pieces that are dealt.
    """

    def __init__(self, start: Node) -> None:
        self._game, dealt, pieces = start.game, start, 1  # the last piece is left to no chance
        while not dealt.is_dealt:
            dealt, pieces = dealt.child(dealt.moves[0]), pieces + 1
        game = self._game
        self._widths = len(game.action_names), len(game.event_names), game.players, 2 * _BYTE
        self._length = _ENTRIES_PER_PIECE * pieces * (game.max_cycles + 1)  # with the deal
        self.size = game.players + game.observation_layout.size + self._length * sum(self._widths)

    def encode(self, node: Node, seat: int) -> np.ndarray:
        """Shape (size,). Two nodes give the same values if `node.information(seat)` is the same."""
        game, choices = self._game, node.choices(seat)
        if not node.is_dealt:
            return np.zeros(self.size, np.int8)
        events = node.witnessed(seat, since_deal=True)
        if len(events) + len(choices) > self._length:
            raise AddamsError(
                f"this game of {game.name} has outgrown its information-state tensor, which holds "
                f"{self._length:,} events and actions: use observation_tensor"
            )
        entries = np.zeros((self._length, sum(self._widths)), np.int8)
        actions, kinds, seats, numbers = np.split(entries, np.cumsum(self._widths[:-1]), axis=1)
        seen, chosen = slice(len(events)), len(events) + np.arange(len(choices))
        kinds[seen] = events["kind"][:, None] == np.arange(kinds.shape[1])
        seats[seen] = events["seat"][:, None] == np.arange(game.players)
        pairs = np.column_stack([events["value"] - UNSEEN, events["detail"]])
        numbers[seen] = np.unpackbits(pairs.astype(np.uint8), axis=1)
        actions[chosen, [action for _, action in choices]] = 1
        own_seat = np.arange(game.players) == seat
        return np.concatenate([own_seat, node.observe(seat)[0], entries.ravel()])
