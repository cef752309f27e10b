"""Importing this registers each game with OpenSpiel, as `addams_GAME`. See docs/exact.md."""

import contextlib
import functools
import json
from collections.abc import Iterable
from typing import Any, ClassVar
from urllib.parse import quote, unquote

import numpy as np

from addams_env import catalog
from addams_env.adapters.recall import RecallEncoding
from addams_env.engine.contract import losers_reward
from addams_env.engine.scripts import MAX_OUTCOMES
from addams_env.engine.seeds import checked_seed
from addams_env.errors import AddamsError
from addams_env.game import Game
from addams_env.options import allowed_values
from addams_env.runtime.nodes import Node
from addams_env.seating.opponents import Opponents
from addams_env.seating.policy import AnyPolicy
from addams_env.support.checks import quoted, whole_number
from addams_env.support.extras import import_extra

pyspiel = import_extra("pyspiel", "openspiel")

_MOVES_PER_CYCLE = 64  # OpenSpiel wants a bound on a game's length, and a loose one will do
_CYCLES_FOR_THE_DEAL = 4
_MAX_TENSOR_SIZE = 2**16  # of an information state
_PACKED = '"', quote("{"), quote("[")
# Solvers walk a small game's tree again and again, so the nodes near its root are kept.
_KEPT_DEPTH = 32
_kept_child = functools.lru_cache(maxsize=2**16, typed=True)(Node.child)


def load_game(game: str | Game, **options: Any) -> "SpielGame":
    """Return a game as an OpenSpiel game.

    Args:
        game: A `Game`, or the name of one. It may be a game of your own.
        **options: The game's own options, as every other interface takes them.
    """
    game = catalog.game(game, **options)
    Node(game)  # which refuses a position more clearly than OpenSpiel would
    return pyspiel.load_game(_register(game.name), _parameters(game))


def as_bot(policy: AnyPolicy, game: "SpielGame", player: int, seed: int | None = None) -> "Bot":
    """Return one of our policies as an OpenSpiel bot, which sees only what its player knows.

    Args:
        policy: Any of our policies.
        game: An OpenSpiel game from `load_game` or `pyspiel.load_game`.
        player: The number of the player that the bot plays.
        seed: It decides the policy's random choices.
    """
    return Bot(policy, our_game(game), player, seed)


def our_game(game: "SpielGame") -> Game:
    """The `Game` behind one that OpenSpiel has loaded."""
    if not isinstance(game, SpielGame):
        raise AddamsError(f"game must be one of ours that `load_game` gave, not {quoted(game)}")
    return game.game


class SpielGame(pyspiel.Game):  # type: ignore[name-defined]
    """`game` is our own description of it."""

    game_name: ClassVar[str]

    def __init__(self, parameters: dict[str, Any] | None = None) -> None:
        options = {key: _unpacked(text) for key, text in (parameters or {}).items() if text != ""}
        self.game = game = catalog.game(self.game_name, **options)
        info = pyspiel.GameInfo(
            num_distinct_actions=len(game.action_names),
            max_chance_outcomes=MAX_OUTCOMES,
            num_players=game.players,
            min_utility=losers_reward(game.players),
            max_utility=1.0,
            utility_sum=0.0,
            max_game_length=_MOVES_PER_CYCLE * (game.max_cycles + _CYCLES_FOR_THE_DEAL),
        )
        self._start = Node(game)
        self._recall = RecallEncoding(self._start)
        has_tensor = self._recall.size <= _MAX_TENSOR_SIZE
        super().__init__(_game_type(game.name, has_tensor), info, _parameters(game))

    def new_initial_state(self) -> "SpielState":
        return SpielState(self, self._start)

    def state_after(self, history: Iterable[int]) -> "SpielState":
        state = self.new_initial_state()
        for move in history:
            state.apply_action(move)
        return state

    def make_py_observer(self, kind: Any = None, parameters: Any = None) -> Any:
        if isinstance(kind, dict):  # OpenSpiel leaves the kind out when it has none
            kind, parameters = None, kind
        own = pyspiel.PrivateInfoType.SINGLE_PLAYER
        if parameters or (kind and not (kind.public_info and kind.private_info == own)):
            raise AddamsError("an observer shows all that one seat knows, and takes no parameters")
        has_recall = kind and kind.perfect_recall
        return _RecallObserver(self._recall) if has_recall else _Observer(self.game)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_game, (self.game,)


class SpielState(pyspiel.State):  # type: ignore[name-defined]
    """Its clones share `node`, which never changes."""

    def __init__(self, game: SpielGame, node: Node) -> None:
        super().__init__(game)
        self.node = node

    def current_player(self) -> int:
        if self.node.player is not None:
            return self.node.player
        return pyspiel.PlayerId.CHANCE if self.node.is_chance else pyspiel.PlayerId.TERMINAL

    def is_terminal(self) -> bool:
        return self.node.is_over

    def returns(self) -> list[float]:
        return self.node.rewards()

    def chance_outcomes(self) -> list[tuple[int, float]]:
        return list(self.node.chances().items())

    def resample_from_infostate(self, player: int, sampler: Any) -> "SpielState":
        rng = np.random.default_rng(int(sampler() * 2**53))
        return self.get_game().state_after(self.node.resample(player, rng).history)

    def _legal_actions(self, player: int) -> list[int]:
        return list(self.node.moves)

    def _apply_action(self, move: int) -> None:
        is_early = self.node.depth < _KEPT_DEPTH
        self.node = _kept_child(self.node, move) if is_early else self.node.child(move)

    def _action_to_string(self, player: int, move: int) -> str:
        if player != pyspiel.PlayerId.CHANCE:
            return self.node.game.action_names[move]
        is_next = self.node.is_chance and move in self.node.moves
        return self.node.move_name(move) if is_next else f"outcome {move}"

    def __str__(self) -> str:
        """It ends with the history, since OpenSpiel's tools tell states apart by this text."""
        table = f"{self.node.view(None)}\n" if self.node.is_dealt else ""
        return f"{table}History: {list(self.node.history)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return SpielGame.state_after, (self.get_game(), self.node.history)


class _Observer:
    def __init__(self, game: Game) -> None:
        layout = game.observation_layout
        self.tensor = np.zeros(layout.size, np.float32)
        self.dict = {
            name: self.tensor[layout.slices[name]].reshape(field.shape)
            for name, field in layout.fields.items()
        }

    def set_from(self, state: SpielState, player: int) -> None:
        self.tensor[:] = state.node.observe(player)[0] if state.node.is_dealt else 0

    def string_from(self, state: SpielState, player: int) -> str:
        return str(state.node.view(player)) if state.node.is_dealt else ""


class _RecallObserver:
    """Every game has information strings, but only a short one has the tensor."""

    def __init__(self, encoding: RecallEncoding) -> None:
        self._encoding, fits = encoding, encoding.size <= _MAX_TENSOR_SIZE
        self.tensor = np.zeros(encoding.size, np.float32) if fits else None
        self.dict = {"info_state": self.tensor} if fits else {}

    def set_from(self, state: SpielState, player: int) -> None:
        if self.tensor is None:
            raise AddamsError(
                f"an information-state tensor would have {self._encoding.size:,} values, over the "
                f"limit of {_MAX_TENSOR_SIZE:,}: lower max_cycles, or use observation_tensor"
            )
        self.tensor[:] = self._encoding.encode(state.node, player)

    def string_from(self, state: SpielState, player: int) -> str:
        return state.node.information(player)


class Bot(pyspiel.Bot):  # type: ignore[name-defined]
    def __init__(self, policy: AnyPolicy, game: Game, player: int, seed: int | None) -> None:
        super().__init__()
        self._player = whole_number("player", player, 0, game.players - 1)
        self._game, self._policy = game, Opponents(game, 1, policy, None)
        self._seeds = np.array([checked_seed(seed)], np.uint64)
        self._policy.reseed([*self._seeds, self._player])
        self.restart()

    def player_id(self) -> int:
        return self._player

    def restart(self) -> None:
        self._policy.take_seats(np.array([0]), self._seeds)

    def restart_at(self, state: SpielState) -> None:
        self.restart()

    def step(self, state: SpielState) -> int:
        node: Any = state.node
        if node.player != self._player or node.game.fit != self._game.fit:
            raise AddamsError(f"this bot plays only seat {self._player} of {self._game!r}")
        if not node.choices(self._player):  # many of OpenSpiel's loops never call restart
            self.restart()
        observation, mask = node.observe(self._player)
        seen, seats = (observation[None], mask[None]), np.array([self._player])
        return self._policy.choose(np.array([0]), seats, seen, lambda _: node).item()


def _parameters(game: Game) -> dict[str, Any]:
    """Options as OpenSpiel can write them into a game's name and read them back.

    It would take 2-1-1-1 for a broken number and a comma for a new option, so they are quoted.
    """
    defaults = _defaults(game.name)
    return {
        key: value if isinstance(value, int | float) else quote(json.dumps(value), safe='"')
        for key, value in game.json_options().items()
        if isinstance(value, int | float) or value != defaults.get(key)
    }


def _unpacked(parameter: Any) -> Any:
    if isinstance(parameter, str) and parameter.startswith(_PACKED):
        with contextlib.suppress(ValueError):  # then the game refuses the text itself
            return json.loads(unquote(parameter))
    return parameter


def _defaults(name: str) -> dict[str, Any]:
    return catalog.game_class(name).options_type.model_validate({}).model_dump(mode="json")


def _game_type(name: str, has_recall_tensor: bool = False) -> Any:
    kind, defaults, types = catalog.game_class(name), _defaults(name), pyspiel.GameType
    limits = allowed_values(kind.options_type.model_fields["players"])
    is_imperfect = kind.properties.hides_information or kind.properties.is_simultaneous
    return types(
        short_name=f"addams_{name}",
        long_name=f"addams/{name}-v{kind.version}",
        dynamics=types.Dynamics.SEQUENTIAL,
        chance_mode=types.ChanceMode.EXPLICIT_STOCHASTIC,
        information=(
            types.Information.IMPERFECT_INFORMATION
            if is_imperfect
            else types.Information.PERFECT_INFORMATION
        ),
        utility=types.Utility.ZERO_SUM,
        reward_model=types.RewardModel.TERMINAL,
        min_num_players=min(limits, default=defaults["players"]),
        max_num_players=max(limits, default=defaults["players"]),
        provides_information_state_string=True,
        provides_information_state_tensor=has_recall_tensor,
        provides_observation_string=True,
        provides_observation_tensor=True,
        parameter_specification={
            key: value if isinstance(value, int | float | str) else ""
            for key, value in defaults.items()
            if key != "position"  # explicit chance starts at the deal
        },
    )


def _register(name: str) -> str:
    game_type = _game_type(name)
    pyspiel.register_game(game_type, type(SpielGame.__name__, (SpielGame,), {"game_name": name}))
    return game_type.short_name


for _name in catalog.REGISTERED:
    _register(_name)
