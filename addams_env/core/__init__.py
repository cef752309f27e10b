"""What every game is built from: the compiler, luck, events, layouts and the engine's contract."""
