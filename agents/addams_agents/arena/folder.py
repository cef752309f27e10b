"""A tournament's folder. Chunks are saved as they arrive, under a digest of what decides them."""

import functools
import hashlib
import json
import uuid
from pathlib import Path
from typing import Any

from addams_agents.arena.match import Chunk, Match
from addams_agents.policies.weights import load_tensors, save_tensors
from addams_env import AddamsError, Game
from addams_env.support.files import PathLike, Schema

RESULTS = "results.json"
CHUNKS = "chunks"
_DECIDING_SETTINGS = ("format", "game", "game_version", "options", "seed", "versions")


class _ChunkHeader(Schema):
    policies: list[str]
    index: int


class Folder:
    def __init__(
        self, path: PathLike, game: Game, settings: dict[str, Any], policies: dict[str, Any]
    ) -> None:
        self.path = Path(path)
        # A game's author may edit its kernels or its settings, and not say so.
        rules = game.code.label, hashlib.sha256(game.rules.tobytes()).hexdigest()
        self._settings = [*rules, *(settings[key] for key in _DECIDING_SETTINGS)]
        self._this_run = uuid.uuid4().hex  # stands in for the digest of a policy that has none
        self._match_key = functools.cache(self._digest)
        # This tournament's results as other versions found them, which these wouldn't repeat.
        self.stored_results: dict[str, Any] | None = None
        is_begun = (self.path / CHUNKS).is_dir()
        if (self.path / RESULTS).exists():
            self._read_results(game, settings, policies)
        elif self.path.is_file() or (any(self.path.glob("[!.]*")) and not is_begun):
            raise AddamsError(f"{self.path} exists and is not a tournament's folder")

    def load(self, match: Match, index: int) -> Chunk | None:
        """None for a chunk that is missing or damaged, which is then played again."""
        try:
            return Chunk(**load_tensors(self._chunk_path(match, index), _ChunkHeader)[0])
        except AddamsError:
            return None

    def save(self, match: Match, index: int, chunk: Chunk) -> None:
        header = _ChunkHeader(policies=[entrant.name for entrant in match.entrants], index=index)
        save_tensors(self._chunk_path(match, index), chunk._asdict(), header, replace=True)

    def _chunk_path(self, match: Match, index: int) -> Path:
        name = f"{index}-{match.deals_in(index)}.safetensors"
        return self.path / CHUNKS / self._match_key(match) / name

    def _digest(self, match: Match) -> str:
        entrants = [(e.digest or self._this_run, e.mode) for e in match.entrants]
        value = match.value and [weights.tolist() for weights in match.value.weights]
        content = self._settings, entrants, match.chunk_deals, match.is_mixed, match.stream, value
        return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:16]

    def _read_results(self, game: Game, settings: dict[str, Any], policies: dict[str, Any]) -> None:
        """Finished results may be written again only by a run that is sure to repeat them."""
        try:
            results = json.loads((self.path / RESULTS).read_bytes())
            earlier = results["settings"]
            asked = earlier | {key: settings[key] for key in ("format", "versions", "options")}
            is_same = (asked, _identities(results["policies"])) == (settings, _identities(policies))
            is_same = is_same and type(game)(**earlier["options"]) == game
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            is_same = False
        if not (is_same and all(policy["digest"] for policy in policies.values())):
            why = ", whose policies can't be shown to be the same" * is_same
            raise AddamsError(
                f"{self.path} holds the results of another run{why}; choose another folder, or "
                f"remove its {RESULTS} to replace them and reuse the matches that still apply"
            )
        if earlier != settings:
            self.stored_results = results


def _identities(policies: dict[str, Any]) -> dict[str, Any]:
    """Where a policy was loaded from makes no difference."""
    return {name: (p["method"], p["digest"], p["mode"]) for name, p in policies.items()}
