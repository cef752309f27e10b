"""What the AEC, Parallel and Gymnasium environments share: options, views and search support."""

import copy
from typing import Any, Self

import numpy as np
from gymnasium import logger, spaces
from numpy.typing import ArrayLike, DTypeLike

from addams_env import catalog
from addams_env.adapters.observations import ObservationForm, flattened
from addams_env.errors import AddamsError
from addams_env.game import Game, agent_name
from addams_env.rendering import watching
from addams_env.runtime.batch import ON_ILLEGAL, Batch
from addams_env.runtime.table import Table
from addams_env.support.checks import one_of

RENDER_MODES = ["ansi", "rgb_array", "human"]
METADATA: dict[str, Any] = {"render_modes": RENDER_MODES, "render_fps": 2}
NO_RENDER_MODE = "You are calling render method without specifying any render mode."


class SingleGame:
    """The methods that the AEC, Parallel and Gymnasium environments all have.

    `addams_env.env` describes the arguments.

    Attributes:
        game: The `Game` that is played.
        table: The `Table` that holds the game in progress.
        action_names: The name of each action.
        max_cycles: The time limit. You may change it.
        state_space: The space of `state()`.
    """

    def __init__(
        self,
        game: str | Game,
        *,
        render_mode: str | None = None,
        view: str | None = None,
        events: bool = False,
        on_illegal: str = "raise",
        dtype: DTypeLike = "float32",
        flatten: bool = True,
        **options: Any,
    ) -> None:
        described = catalog.game(game, **options)
        if render_mode is not None:
            one_of("render_mode", render_mode, RENDER_MODES)
        if render_mode in ("rgb_array", "human"):
            watching.renderer("frames")  # a missing extra is reported now, not mid-game
        self.render_mode = render_mode
        self._is_watched = render_mode == "human"  # so each reset and step is drawn
        self.metadata = {**METADATA, "name": f"{described.name}_v{described.version}"}
        self.table = Table(described, events=events or render_mode is not None)
        self.state_space = described.state_layout.space()
        self._seats = {agent_name(seat): seat for seat in range(described.players)}
        self._view = None if view is None else one_of("view", view, ["spectator", *self._seats])
        self._replaces_illegal = one_of("on_illegal", on_illegal, ON_ILLEGAL) == "random"
        self._form = form = ObservationForm(described, dtype, flatten)
        self._dtype, self._named = form.dtype, form.named if form.is_named else None
        self._needs_reset = True

    @property
    def game(self) -> Game:
        return self.table.game

    @property
    def action_names(self) -> tuple[str, ...]:
        return self.game.action_names

    @property
    def max_cycles(self) -> int:
        return self.game.max_cycles

    @max_cycles.setter
    def max_cycles(self, limit: int) -> None:
        self.table.game = catalog.game(self.game, max_cycles=limit)

    def state(self) -> np.ndarray:
        """Return everything, hidden cards included, as `game.state_layout` lays it out in int8."""
        return self.table.as_batch().state()[0]

    def text_view(self, agent: str) -> str:
        """Return what `agent` knows, in words. It starts with recent events if they are kept."""
        return self.table.text(self._seat_of(agent))

    def render(self) -> Any:
        """Return text for the mode `ansi`, or a uint8 picture for `rgb_array`. `human` draws it."""
        if self.render_mode is None:
            logger.warn(NO_RENDER_MODE)
            return None
        if self.render_mode == "ansi":
            return self.table.text(self._viewer())
        pixels = watching.picture(self.table, self._viewer())
        if self.render_mode == "rgb_array":
            return pixels
        watching.show(self, self.game.name, pixels, seconds=1 / self.metadata["render_fps"])
        return None

    def close(self) -> None:
        watching.close_window(self)

    def clone(self, seed: int | None = None) -> Self:
        """Return a cheap, independent copy. With a `seed`, it gets other spins and shuffles."""
        twin = copy.copy(self)
        twin._copy_position(self, seed)
        twin._is_watched = False  # clones are for search, and mustn't each open a window
        return twin

    def restore(self, snapshot: Self) -> None:
        """Go back to `snapshot`, which is an earlier clone. You can use the clone again later."""
        if type(snapshot) is not type(self) or snapshot.game != self.game:
            raise AddamsError(f"restore takes a clone of a {type(self).__name__} of {self.game!r}")
        is_unusable, self._needs_reset = snapshot._needs_reset, True  # until it is whole again
        self._copy_position(snapshot, None)
        self._needs_reset = is_unusable

    def playouts(self, count: int = 1, seed: int | None = None) -> np.ndarray:
        """Return each seat's mean reward over `count` random games from here.

        `seed` decides their moves, spins and shuffles. The hidden cards stay where they really are.
        """
        return self.table.as_batch().playouts(count, seed)[0]

    def sample_state(self, observation: ArrayLike | dict, rng: np.random.Generator) -> Batch:
        """Return a batch with a game that fits each `observation`. `rng` draws the hidden cards.

        It takes one observation or many, flat or named. See `Batch.sample_state`.
        """
        return Batch(self.game, 1, seed=0).sample_state(flattened(self.game, observation), rng)

    def _copy_position(self, source: Self, seed: int | None) -> None:
        """Adapters extend this with their own record of the game."""
        self.table = source.table.clone(seed)

    def _viewer(self) -> int | None:
        if self._view is None:
            return self._default_viewer()
        return None if self._view == "spectator" else self._seats[self._view]

    def _default_viewer(self) -> int:
        return self.table.player

    def _seat_of(self, agent: str) -> int:
        return self._seats[one_of("agent", agent, self._seats)]


class ManyAgents(SingleGame):
    """The agents and spaces of a PettingZoo environment."""

    def __init__(self, game: str | Game, **options: Any) -> None:
        super().__init__(game, **options)
        self.possible_agents = list(self._seats)
        self.agents: list[str] = []
        actions = len(self.action_names)
        self.action_spaces: dict[str, Any] = {a: spaces.Discrete(actions) for a in self._seats}
        self.observation_spaces: dict[str, Any] = {
            agent: spaces.Dict(
                observation=self._form.space(),
                action_mask=spaces.MultiBinary(actions),  # a Box would get normalised
            )
            for agent in self._seats
        }

    def _blank_infos(self) -> dict[str, dict[str, Any]]:
        """Infos with the same keys as after any step."""
        if self._replaces_illegal:
            return {agent: {"illegal_action": False} for agent in self.agents}
        return {agent: {} for agent in self.agents}

    def observation_space(self, agent: str) -> spaces.Dict:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Discrete:
        return self.action_spaces[agent]

    def _copy_position(self, source: Self, seed: int | None) -> None:
        super()._copy_position(source, seed)
        self.agents = source.agents.copy()
