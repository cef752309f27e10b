"""A digest of a game's rules, which outlasts upgrades and edits of the engine."""

import ast
import functools
import hashlib
from pathlib import Path

import numpy as np

import addams_env
from addams_env import Game
from addams_env.engine.contract import REPLACEABLE

_GAMES, _STEPS = 128, 200


@functools.lru_cache(maxsize=16)
def rules_digest(game: Game) -> str:
    """Of how some random games go, and of any kernels that aren't ours, comments apart.

    The games show an edit wherever it was made, and the code shows one that they never reach.
    """
    digest = hashlib.sha256()
    kernels = (getattr(game, name) for name in REPLACEABLE if hasattr(game, name))
    files = {Path(kernel.__code__.co_filename) for kernel in kernels}
    ours = Path(addams_env.__file__).parent
    own_code = (f.read_bytes() for f in files if f.is_file() and not f.is_relative_to(ours))
    digest.update(repr(sorted(ast.unparse(ast.parse(code)) for code in own_code)).encode())
    batch = addams_env.batch(game, _GAMES, seed=0, threads=1)
    step, rng = batch.reset(), np.random.RandomState(0)  # whose numbers NumPy never changes
    for _ in range(_STEPS):
        step = batch.step((step.action_mask * (1 + rng.rand(*step.action_mask.shape))).argmax(1))
        for seen in step.observation, step.action_mask, step.player, np.sign(step.rewards):
            digest.update(seen.astype(np.int8).tobytes())
    return digest.hexdigest()[:16]
