"""The `edition` option: one edition, a list of them, or a benchmark set. See docs/boards.md."""

import functools
import hashlib
import itertools
import os
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import PlainSerializer, PlainValidator

from addams_env.errors import AddamsError
from addams_env.games.reunion.edition import Edition, load_edition
from addams_env.games.reunion.generator import random_edition
from addams_env.options import FILE
from addams_env.support.checks import one_of, whole_number
from addams_env.support.files import exists, read_toml

MAX_EDITIONS = 10_000
BENCHMARK = Path(__file__).with_name("benchmark.toml")
_SET_NAME = re.compile(r"((?:train|test)-v\d+)(?::(\d{1,9}))?")


class Editions(tuple[Edition, ...]):
    """A list of editions, each of them checked. A benchmark set is stored by its name alone."""

    benchmark: str | None = None

    def __new__(cls, sources: Iterable[Any]) -> Self:
        return super().__new__(cls, itertools.starmap(_load_entry, enumerate(sources)))

    @functools.cached_property
    def digest(self) -> str:
        return hashlib.sha256(" ".join(each.digest for each in self).encode()).hexdigest()[:16]

    def __repr__(self) -> str:
        name = f"{self.benchmark}:{len(self)}" if self.benchmark else f"{len(self):,} editions"
        return f"{name} ({self.digest})"


def _named_set(given: Any) -> re.Match[str] | None:
    """A file of the same name comes first. A recipe puts its folder in front of the name."""
    is_name = isinstance(given, str | os.PathLike) and not exists(given)
    return _SET_NAME.fullmatch(Path(given).name) if is_name else None


def _load_entry(index: int, source: Any) -> Edition:
    if named := _named_set(source):
        raise AddamsError(
            f"edition[{index}]: {named[0]} is a benchmark set, which can't be an entry of a list. "
            "Give it alone, or list the editions from benchmark_editions()"
        )
    try:
        edition = load_edition(source)
    except AddamsError as error:
        raise AddamsError(f"edition[{index}]: {str(error).removeprefix('edition: ')}") from None
    return source if source == edition else edition  # copies would double a long list's memory


def benchmark_editions(name: str, count: int | None = None) -> Editions:
    """Return a fixed set of generated editions, to pass as the option `edition`.

    Args:
        name: `"train-v1"`, which has 1,000 editions, or `"test-v1"`, which has 100.
        count: Take only this many from the start of the set.
    """
    sets = read_toml(BENCHMARK)
    chosen = sets[one_of("benchmark", name, sets)]
    count = chosen["count"] if count is None else whole_number("count", count, 1, chosen["count"])
    return _generate(name, chosen["first_seed"], frozenset(chosen["left_out"]), count)


@functools.lru_cache(maxsize=4)
def _generate(name: str, first_seed: int, left_out: frozenset[int], count: int) -> Editions:
    seeds = (seed for seed in itertools.count(first_seed) if seed not in left_out)
    editions = Editions(map(random_edition, itertools.islice(seeds, count)))
    editions.benchmark = name
    return editions


def _read(given: Any) -> Edition | Editions:
    """A list of one is that edition."""
    if named := _named_set(given):
        given = benchmark_editions(named[1], int(named[2]) if named[2] else None)
    elif isinstance(given, dict) and given.keys() == {"benchmark", "count"}:
        given = benchmark_editions(given["benchmark"], given["count"])
    if not isinstance(given, list | tuple):
        return load_edition(given)
    if not 1 <= len(given) <= MAX_EDITIONS:
        wanted = f"1 to {MAX_EDITIONS:,} editions"
        raise AddamsError(
            f"edition: a list needs {wanted}, and this one has {len(given) or 'none'}"
        )
    editions = given if isinstance(given, Editions) else Editions(given)
    return editions if len(editions) > 1 else editions[0]


def _write(value: Edition | Editions) -> Any:
    if isinstance(value, Edition):
        return value.to_dict()
    if value.benchmark:
        return {"benchmark": value.benchmark, "count": len(value)}
    return [edition.to_dict() for edition in value]


EditionOption = Annotated[Any, PlainValidator(_read), PlainSerializer(_write), FILE]
