"""Policies that are stored as a weights file, and the table of their kinds."""

from pathlib import Path
from typing import Any, ClassVar, Self

import addams_env
from addams_agents.policies.weights import Fit, Tensors, WeightsHeader, load_tensors, save_tensors
from addams_env import AddamsError, BasePolicy, Game
from addams_env.seating.policy import digest_of
from addams_env.support.checks import quoted
from addams_env.support.files import PathLike

KINDS: dict[str, type["StoredPolicy"]] = {}  # by the `inputs` in a file's header


class StoredPolicy(BasePolicy):
    """A subclass lists its `kinds`, and its files can then be saved and loaded by name."""

    kinds: ClassVar[tuple[str, ...]]
    game: Game

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        KINDS.update(dict.fromkeys(vars(cls).get("kinds", ()), cls))

    def __init__(self, game: Game, tensors: Tensors, *, deterministic: bool = False) -> None:
        self.game, self.tensors, self.deterministic = game, tensors, deterministic
        self.kind = self.kinds[0]

    @classmethod
    def from_file(
        cls, game: Game, tensors: Tensors, header: WeightsHeader, **settings: Any
    ) -> Self:
        """`settings` are `load_policy`'s `deterministic`, `threads` and `nodes`."""
        return cls(game, tensors, deterministic=settings["deterministic"])

    @classmethod
    def free_options(cls, game: Game, header: WeightsHeader, move: bool) -> set[str]:
        """The options in which `game` may differ from the one that the file was made for."""
        return set()

    def save(self, path: PathLike, *, replace: bool = False) -> None:
        version = addams_env.__version__
        header = WeightsHeader(fit=Fit.of(self.game), inputs=self.kind, library_version=version)
        save_tensors(path, self.tensors, header, replace=replace)

    def digest_as(self, source: str) -> str | None:
        """Its weights decide how it plays, unless a subclass plays them in another way."""
        if KINDS[self.kind] is not type(self):
            return super().digest_as(source)
        return digest_of(b"".join(tensor.tobytes() for _, tensor in sorted(self.tensors.items())))


def load_weights(path: Path, game: Game, *, move: bool, **settings: Any) -> StoredPolicy:
    tensors, header = load_tensors(path, WeightsHeader)
    if header.inputs not in KINDS:
        raise AddamsError(
            f"{path} holds a policy of the unknown kind {quoted(header.inputs)}: "
            "import the module that defines it, or upgrade addams-env"
        )
    kind = KINDS[header.inputs]
    header.fit.require(game, path, kind.free_options(game, header, move))
    try:
        policy = kind.from_file(game, tensors, header, **settings)
    except AddamsError as error:
        raise AddamsError(f"{path}: {error}") from None
    if settings["nodes"] not in (None, policy.nodes):
        raise AddamsError(f"{path}: only a search's weights take a budget")
    return policy


def fits(header: WeightsHeader, game: Game) -> bool:
    """Whether its weights were trained for this game."""
    try:
        header.fit.require(game, "it", KINDS[header.inputs].free_options(game, header, move=False))
    except AddamsError:
        return False
    return True
