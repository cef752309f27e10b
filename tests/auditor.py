"""A policy with memory that fails unless each slot holds one seat's one game of cards."""

import numpy as np

import addams_env

GAME = addams_env.game("card_game_hand", players=3, max_cycles=12)


class Auditor:
    """It counts each seat's cards from a slot's events, and each observation must agree.

    Its choices depend on its memory and its generator.
    """

    def __init__(self):
        self.memory = {}
        self.games = self.decisions = 0

    def act(self, turns, rng):
        assert (np.diff(turns.slot) > 0).all() and turns.slot.min() >= 0
        read, actions = GAME.observation_layout.read, []
        shown = read(turns.observation, "pile_size") + read(turns.observation, "hand_size")
        for row, slot in enumerate(turns.slot.tolist()):
            events = [(GAME.event_names[e["kind"]], int(e["seat"])) for e in turns.events(row)]
            assert [kind for kind, _ in events].count("deal") == turns.is_first[row]
            if turns.is_first[row]:
                self.memory[slot] = {"seat": turns.seat(row), "cards": [13] * 3, "last": None}
                self.games += 1
            memory = self.memory[slot]
            for kind, seat in events:
                memory["cards"][seat] += (kind == "put_under") - (kind == "flip")
            assert memory["seat"] == turns.seat(row)
            assert (np.roll(memory["cards"], -memory["seat"]) == shown[row]).all()
            own = [e["value"] for e, what in zip(turns.events(row), events, strict=True)
                   if what == ("flip", memory["seat"])]  # fmt: skip
            assert own == ([] if memory["last"] is None else [memory["last"] - 1])
            legal = np.flatnonzero(turns.action_mask[row])
            memory["last"] = legal[((memory["last"] or 0) + rng.integers(2)) % len(legal)]
            actions.append(memory["last"])
        self.decisions += len(turns)
        return actions


auditor = Auditor()
