"""Pgx's interface to any game. JAX calls back to the compiled rules, which run on the CPU.

A whole `vmap` is one call. See docs/jax.md.
"""

import dataclasses
import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import ArrayLike

from addams_env import catalog
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.jax import loops
from addams_env.jax.loops import WORD
from addams_env.runtime import arrays
from addams_env.support.extras import import_extra

if TYPE_CHECKING:
    import jax
    from jax.experimental import buffer_callback
else:
    jax = import_extra("jax", "jax")
    buffer_callback = import_extra("jax.experimental.buffer_callback", "jax")

__all__ = ["Env", "State", "keys_of", "make"]
_KEPT = 5  # a call reads this many of a state's arrays, and works out the rest anew
_jit_method = functools.partial(jax.jit, static_argnums=0)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class State:
    """One game, with the same fields as Pgx's state. `jax.vmap` adds a first axis to each.

    The fields whose names start with an underscore hold hidden cards, so don't read them.

    Attributes:
        current_player: The player who acts next, as int32.
        observation: That player's observation: int8, of the environment's `observation_shape`.
        legal_action_mask: A boolean for each action.
        rewards: A float32 for each player, from the last step.
        terminated: Whether the game has ended by a win or an illegal action.
        truncated: Whether the game has reached `max_cycles`.
    """

    _env_id: str = dataclasses.field(metadata={"static": True})
    _record: jax.Array  # from here on, in the order of `loops.Games`
    _checksum: jax.Array
    terminated: jax.Array
    truncated: jax.Array
    _step_count: jax.Array
    current_player: jax.Array
    rewards: jax.Array
    observation: jax.Array
    legal_action_mask: jax.Array

    @property
    def env_id(self) -> str:
        return self._env_id

    def replace(self, **changes: Any) -> Self:
        """Return a copy in which the fields in `changes` have new values."""
        return dataclasses.replace(self, **changes)


class Env:
    """A game with the methods and attributes of `pgx.Env`. Make one with `make`.

    Each method handles one `state`, so use `jax.vmap` for many.

    Attributes:
        game: The `Game`, which has `action_names` and `observation_layout`.
        num_players: The number of players.
        num_actions: The length of an action mask.
        observation_shape: The shape of one flat observation.
        id: The game's name.
        version: Its version, such as `"v0"`.
    """

    def __init__(self, game: Game, autoreset: bool) -> None:
        self.game, self.id, self.version = game, game.name, f"v{game.version}"
        self.num_players, self.num_actions = game.players, len(game.action_names)
        self.observation_shape = (game.observation_layout.size,)
        self._autoreset, self._factors = np.bool_(autoreset), loops.checksum_factors(game)
        shaped = jax.ShapeDtypeStruct
        self._shapes = (
            shaped(self._factors.shape, WORD),
            shaped((2,), WORD),
            shaped((), np.bool_),
            shaped((), np.bool_),
            shaped((), np.int32),
            shaped((), np.int32),
            shaped((self.num_players,), np.float32),
            shaped(self.observation_shape, np.int8),
            shaped((self.num_actions,), np.bool_),
        )

    @_jit_method
    def init(self, key: jax.Array) -> State:
        """Return the `State` of a new game. The 64 bits of `key` are its seed."""
        empty = State(self.id, *map(jax.numpy.zeros_like, self._shapes))
        return self._call(loops.deal, empty, _words(key))

    @_jit_method
    def step(self, state: State, action: jax.Array, key: jax.Array | None = None) -> State:
        """Return the `State` after the current player plays `action`, which is an integer.

        A `key` decides the spins and shuffles from now on. Without one, the game's seed does. An
        illegal action ends the game, and that player gets -1.
        """
        words = None if key is None else _words(key)
        return self._call(loops.step, state, _integer("action", action), self._autoreset, words)

    @_jit_method
    def observe(self, state: State, player_id: jax.Array | None = None) -> jax.Array:
        """Return the observation of `player_id`, or by default of the current player."""
        seat = state.current_player if player_id is None else player_id
        return self._call(loops.choose_viewers, state, _integer("player_id", seat)).observation

    @_jit_method
    def sample_state(self, state: State, key: jax.Array) -> State:
        """Return a `State` that looks the same to the current player, who becomes player 0.

        `key` decides the cards that the player can't see, and the spins and shuffles to come. A
        finished game is returned as it is.
        """
        if not hasattr(self.game, "imagine"):
            raise AddamsError(f"{self.id} can't sample states: its class defines no `imagine`")
        return self._call(loops.imagine, state, _words(key))

    def _call(self, loop: Callable[..., None], state: State, *args: Any) -> State:
        if not isinstance(state, State) or state.env_id != self.id:
            raise AddamsError(f"expected a State of {self.id}")
        leaves = zip(jax.tree.leaves(state)[:_KEPT], self._shapes, strict=False)
        kept = [_shaped("state", leaf, like.shape).astype(like.dtype) for leaf, like in leaves]
        run = functools.partial(loops.run, loop, self.game, self._factors)
        in_place = functools.partial(_call_in_place, run, self._shapes)
        copying = functools.partial(_call_copying, run, self._shapes)
        after = jax.lax.platform_dependent(*kept, *args, cpu=in_place, default=copying)
        # Under `shard_map`, JAX would take a callback's results to be the same on every device.
        types = map(jax.typeof, jax.tree.leaves((kept, args)))
        mesh_axes = {axis for kind in types for axis in kind.manual_axis_type.varying}
        return State(self.id, *jax.lax.pcast(after, tuple(mesh_axes), to="varying"))


def make(name: str | Game, *, autoreset: bool = False, **options: Any) -> Env:
    """Make a JAX environment.

    Args:
        name: The name of a game, or a `Game`.
        autoreset: Whether the step that ends a game returns a new game. That state keeps the old
            game's `rewards`, `terminated` and `truncated`, as with Pgx's `auto_reset`.
        **options: The game's own options, such as `players`.
    """
    return Env(catalog.game(name, **options), bool(autoreset))


def keys_of(seeds: ArrayLike) -> jax.Array:
    """Return a JAX key for each of `seeds`, which is a number or an array.

    From that key, `init` starts the same game as every other interface does from that seed.
    """
    given = np.asarray(seeds, object)  # since NumPy would round large and small seeds to floats
    checked = arrays.seeds(given.ravel(), given.size).reshape(given.shape)
    halves = np.stack([checked >> 32, checked], axis=-1).astype(WORD)
    return jax.random.wrap_key_data(jax.numpy.asarray(halves), impl="threefry2x32")


def _call_in_place(run: Callable[..., None], shapes: Any, *args: Any) -> Any:
    """On the CPU, the rules write straight into JAX's arrays."""

    def callback(context: Any, out: Any, *given: Any) -> None:
        run(out, *given[_KEPT:])

    aliases = {index: index for index in range(_KEPT)}
    return buffer_callback.buffer_callback(
        callback, shapes, vmap_method="broadcast_all", input_output_aliases=aliases
    )(*args)


def _call_copying(run: Callable[..., None], shapes: Any, *args: Any) -> Any:
    """From an accelerator, the arrays travel to the CPU and back."""

    def callback(*given: Any) -> Any:
        copies = jax.tree.map(functools.partial(np.array, order="C"), given)
        axes = copies[0].shape[:-1]
        out = *copies[:_KEPT], *(np.empty(axes + like.shape, like.dtype) for like in shapes[_KEPT:])
        run(out, *copies[_KEPT:])
        return out

    return jax.pure_callback(callback, shapes, *args, vmap_method="broadcast_all")


def _shaped(name: str, value: Any, shape: tuple[int, ...]) -> jax.Array:
    array = jax.numpy.asarray(value)
    if array.shape != shape:
        raise AddamsError(f"{name} has shape {array.shape}, not {shape}: for a batch, use jax.vmap")
    return array


def _integer(name: str, value: jax.Array) -> jax.Array:
    number = _shaped(name, value, ())
    if number.dtype.kind not in "iu":
        raise AddamsError(f"{name} must be an integer, not {number.dtype}")
    return number.astype(int)


def _words(key: jax.Array) -> jax.Array:
    return _shaped("key", jax.random.key_data(key)[..., :2], (2,))
