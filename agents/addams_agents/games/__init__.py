"""What our agents know about the games, computed from one seat's observation alone.

A clue measures one thing about one legal action, such as the chance that a card wins. The
heuristic adds up the quick clues with fixed weights. A trained network gets the deep clues too,
and a summary of the position from which it works out weights of its own.
"""
