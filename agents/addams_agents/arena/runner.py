"""Plays matches chunk by chunk. Chunks finish in any order, and are counted in their own."""

import itertools
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import NamedTuple

from addams_agents.arena.folder import Folder
from addams_agents.arena.match import Chunk, Match
from addams_agents.arena.tally import Tally
from addams_env.runtime.threads import checked_threads

OnProgress = Callable[[int, int], None]  # (games played, games expected)


class Workers(NamedTuple):
    submit: Callable[[Match, int], Future[Chunk]]
    capacity: int  # chunks in play at once


@contextmanager
def local_workers(threads: int | None) -> Iterator[Workers]:
    """The chunks of a policy that isn't thread-safe are played on the calling thread."""
    count, stop = checked_threads(threads), threading.Event()
    with ThreadPoolExecutor(count, thread_name_prefix="arena") as pool:

        def submit(match: Match, index: int) -> Future[Chunk]:
            if count > 1 and all(entrant.policy.is_thread_safe for entrant in match.entrants):
                return pool.submit(match.play, index, stop)
            played: Future[Chunk] = Future()
            played.set_result(match.play(index))
            return played

        try:
            yield Workers(submit, count)
        finally:
            stop.set()  # so that Ctrl-C needn't wait for whole chunks


def run(
    matches: Sequence[Match],
    precision: float | None,
    workers: Workers,
    folder: Folder | None = None,
    progress: OnProgress | None = None,
) -> list[Tally]:
    """Where a match stops depends on its own chunks alone; any played beyond that are ignored."""
    tallies = [Tally(match, precision) for match in matches]
    early: dict[tuple[Tally, int], tuple[Chunk, bool]] = {}
    playing: dict[Future[Chunk], tuple[Tally, int]] = {}
    games, expected = 0, sum(tally.expected_games for tally in tallies)

    def count(tally: Tally, index: int, chunk: Chunk, was_saved: bool = False) -> None:
        nonlocal games, expected  # running totals, since there may be very many matches
        games, expected = games - tally.games, expected - tally.expected_games
        early[tally, index] = chunk, was_saved
        while not tally.is_finished and (tally, tally.chunks) in early:
            tally.add(*early.pop((tally, tally.chunks)))
        games, expected = games + tally.games, expected + tally.expected_games
        if progress:
            progress(games, expected)

    def collect(timeout: float | None) -> None:
        done = wait(playing, timeout, FIRST_COMPLETED).done
        for future in sorted(done, key=lambda future: future.exception() is not None):
            tally, index = playing.pop(future)
            chunk = future.result()  # a failure comes last, after the others are saved
            if folder:
                folder.save(tally.match, index, chunk)
            count(tally, index, chunk)

    for tally, index in _wanted(tallies):
        saved = folder.load(tally.match, index) if folder else None
        if saved:
            count(tally, index, saved, was_saved=True)
        else:
            playing[workers.submit(tally.match, index)] = tally, index
            collect(None if len(playing) >= workers.capacity else 0)
    while not all(tally.is_finished for tally in tallies):
        collect(None)
    return tallies


def _wanted(tallies: list[Tally]) -> Iterator[tuple[Tally, int]]:
    """Every match's first chunk comes first, so that a faulty policy shows itself at once."""
    for index in itertools.count():
        tallies = [t for t in tallies if index < t.match.chunks and not t.is_finished]
        if not tallies:
            return
        yield from ((tally, index) for tally in tallies if not tally.is_finished)
