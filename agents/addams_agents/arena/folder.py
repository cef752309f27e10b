"""A tournament's folder. Chunks are saved as they arrive, under a digest of what decides them."""

import dataclasses
import functools
import hashlib
import json
import uuid
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.results import MatchResult
from addams_agents.arena.tally import Tally
from addams_agents.policies.weights import load_tensors, save_tensors
from addams_env import AddamsError, Game
from addams_env.seating.policy import digest_of
from addams_env.support.files import PathLike, Schema

RESULTS = "results.json"
CHUNKS = "chunks"
_DECIDING_SETTINGS = ("format", "game", "game_version", "options", "seed", "versions")
_COMPARED_APART = ("format", "versions", "options", "rules")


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
        self.results: dict[str, Any] | None = None  # of this tournament, if it has finished
        is_begun = (self.path / CHUNKS).is_dir()
        if (self.path / RESULTS).exists():
            self.results = self._read_results(game, settings, policies)
        elif self.path.is_file() or (any(self.path.glob("[!.]*")) and not is_begun):
            raise AddamsError(f"{self.path} exists and is not a tournament's folder")

    def holds_play_of(self, matches: Iterable[Match]) -> bool:
        """Whether this very code played these matches here, so that it would repeat them."""
        return all(self._chunk_path(match, 0).parent.is_dir() for match in matches)

    def load(self, match: Match, index: int) -> Chunk | None:
        """None for a chunk that is missing or damaged, which is then played again."""
        return _read_chunk(self._chunk_path(match, index))[0]

    def recount(self, results: dict[str, Any], matches: Iterable[Match]) -> list[Tally]:
        """The matches behind results that other code wrote, found by what their chunks hold."""
        folders: dict[tuple[str, ...], set[Path]] = {}
        for path in (self.path / CHUNKS).glob("*/0-*.safetensors"):
            folders.setdefault(_read_chunk(path)[1], set()).add(path.parent)
        tallies: list[Tally] = []
        for match in matches:
            names = tuple(entrant.name for entrant in match.entrants)
            if match.is_mixed:
                stored = results["mixed"][names[0]]
                deals = sum(results["lengths"].values()) // match.game.players
                deals -= sum(tally.deals for tally in tallies)  # the mixed tables come last
            else:
                stored = results["matches"][names[0]][names[1]]
                deals = stored["deals"]
            chunk_deals = stored["chunk_games"] // match.game.players
            played = dataclasses.replace(match, deals=deals, chunk_deals=chunk_deals)
            found = (_count(played, folder) for folder in folders.get(names, ()))
            if not (tally := next((t for t in found if _agrees(t, stored)), None)):
                raise AddamsError(
                    f"{self.path} is from an older release, and can't be rated again: its {CHUNKS} "
                    f"folder lacks games of {match.title}. Choose another folder"
                )
            tallies.append(tally)
        return tallies

    def save(self, match: Match, index: int, chunk: Chunk) -> None:
        header = _ChunkHeader(policies=[entrant.name for entrant in match.entrants], index=index)
        save_tensors(self._chunk_path(match, index), chunk._asdict(), header, replace=True)

    def _chunk_path(self, match: Match, index: int) -> Path:
        return self.path / CHUNKS / self._match_key(match) / _chunk_name(match, index)

    def _digest(self, match: Match) -> str:
        entrants = [(e.digest or self._this_run, e.policy.mode) for e in match.entrants]
        value = match.value and [weights.tolist() for weights in match.value.weights]
        content = self._settings, entrants, match.chunk_deals, match.is_mixed, match.stream, value
        return digest_of(json.dumps(content).encode())

    def _read_results(self, game: Game, settings: dict[str, Any], policies: dict[str, Any]) -> Any:
        """Finished results are only ever taken for those of the same tournament."""
        try:
            results = json.loads((self.path / RESULTS).read_bytes())
            earlier = results["settings"]
            asked = earlier | {key: settings[key] for key in _COMPARED_APART}
            is_same = (asked, _identities(results["policies"])) == (settings, _identities(policies))
            is_same = is_same and type(game)(**earlier["options"]) == game
            is_same = is_same and earlier["format"] <= settings["format"]
        except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
            is_same = False
        if not is_same:
            why = ""
        elif earlier.get("rules", settings["rules"]) != settings["rules"]:
            why = f", played under other rules of {game.name}"
        elif not all(policy["digest"] for policy in policies.values()):
            why = ", or of a policy that has no digest to recognise it by"
        else:
            return results
        raise AddamsError(
            f"{self.path} holds the results of another run{why}. Choose another folder, or "
            f"remove its {RESULTS} to replace them. Saved games that still fit are then reused"
        )


def _chunk_name(match: Match, index: int) -> str:
    return f"{index}-{match.deals_in(index)}.safetensors"


def _read_chunk(path: Path) -> tuple[Chunk | None, tuple[str, ...]]:
    """And the names of its policies."""
    try:
        tensors, header = load_tensors(path, _ChunkHeader)
    except AddamsError:
        return None, ()
    tensors.setdefault("answers", np.zeros((len(header.policies), 3), np.int64))  # for format 1
    return Chunk(**tensors), tuple(header.policies)


def _count(match: Match, folder: Path) -> Tally:
    """As far as the chunks go."""
    tally = Tally(match)
    while chunk := _read_chunk(folder / _chunk_name(match, tally.chunks))[0]:
        tally.add(chunk, was_saved=True)
    return tally


def _agrees(tally: Tally, stored: dict[str, Any]) -> bool:
    """A folder may also hold play from before a change of a policy or a setting."""
    if not tally.is_finished:
        return False
    found = MatchResult.of(tally)
    figures = [found.win_rate, found.mean_length], [stored["win_rate"], stored["mean_length"]]
    return found.by_deal == stored["by_deal"] and np.allclose(*figures)


def _identities(policies: dict[str, Any]) -> dict[str, Any]:
    """Where a policy was loaded from makes no difference."""
    return {name: (p["method"], p["digest"], p["mode"]) for name, p in policies.items()}
